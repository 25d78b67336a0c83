"""Combining the views' answers into one.

``answers`` holds each view's probabilities, shape (n, classes), NaN where it has none.
"""

from collections.abc import Mapping

import numpy as np

from .._recipe.recipe import Recipe


def mean_probabilities(recipe: Recipe, answers: Mapping[str, np.ndarray]) -> np.ndarray:
    """Return the weighted mean over the views that answered; NaN if none did."""
    weights, views = _ballots(recipe, answers)
    with np.errstate(invalid="ignore"):
        return (weights * views).sum(axis=0) / weights.sum(axis=0)


def decide(
    recipe: Recipe, answers: Mapping[str, np.ndarray], probabilities: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each source's class index, and whether a majority vote was tied."""
    if recipe.vote == "mean":
        return probabilities.argmax(axis=1), np.zeros(len(probabilities), bool)
    weights, views = _ballots(recipe, answers)
    tally = (weights * np.eye(views.shape[-1])[views.argmax(axis=-1)]).sum(axis=0)
    leaders = np.isclose(tally, tally.max(axis=1, keepdims=True))
    tied = (leaders.sum(axis=1) > 1) & tally.any(axis=1)
    return np.where(leaders, probabilities, -1).argmax(axis=1), tied


def _ballots(
    recipe: Recipe, answers: Mapping[str, np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    views = np.array([answers[name] for name in recipe.voters])
    weights = np.reshape(list(recipe.voters.values()), (-1, 1, 1))
    return weights * np.isfinite(views[..., :1]), np.nan_to_num(views)
