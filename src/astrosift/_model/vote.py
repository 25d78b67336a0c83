"""Combining the views' answers into one.

``answers`` holds each view's probabilities, shape (n, classes), NaN where it has none.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import expit, logit

from .._recipe.recipe import Recipe

_SUREST = 1e-12


def combine(recipe: Recipe, answers: Mapping[str, np.ndarray]) -> np.ndarray:
    """Return the probabilities that the views give together; NaN if none answered."""
    if recipe.vote == "evidence":
        return _multiply_odds(recipe, answers)
    weights, views = _ballots(recipe, answers)
    with np.errstate(invalid="ignore"):
        return (weights * views).sum(axis=0) / weights.sum(axis=0)


def decide(
    recipe: Recipe, answers: Mapping[str, np.ndarray], probabilities: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each source's class index, and whether a majority vote was tied."""
    if recipe.vote != "majority":
        return probabilities.argmax(axis=1), np.zeros(len(probabilities), bool)
    weights, views = _ballots(recipe, answers)
    tally = (weights * np.eye(views.shape[-1])[views.argmax(axis=-1)]).sum(axis=0)
    leaders = np.isclose(tally, tally.max(axis=1, keepdims=True))
    tied = (leaders.sum(axis=1) > 1) & tally.any(axis=1)
    return np.where(leaders, probabilities, -1).argmax(axis=1), tied


def with_prior(
    probabilities: np.ndarray, assumed: Sequence[float], prior: float
) -> np.ndarray:
    """Return probabilities for a sample in which the last class has the share ``prior``.

    ``assumed`` holds the number or share of each class that they assume now.
    """
    share = assumed[-1] / sum(assumed)
    shifted = np.array(probabilities, float)
    shifted[..., -1] *= prior * (1 - share) / (share * (1 - prior))
    return shifted / shifted.sum(axis=-1, keepdims=True)


def _multiply_odds(recipe: Recipe, answers: Mapping[str, np.ndarray]) -> np.ndarray:
    """Multiply likelihood ratios, but let no view rule out a rival that it never saw."""
    evidence = {
        name: weight * logit(answers[name][:, -1].clip(_SUREST, 1 - _SUREST))
        for name, weight in recipe.voters.items()
    }
    total = np.nansum(list(evidence.values()), axis=0)
    views = {name: recipe.views[name] for name in evidence}
    for rival in {rival for view in views.values() for rival in view.knows}:
        informed = [
            evidence[name].clip(0) if view.may_be_outvoted else evidence[name]
            for name, view in views.items()
            if rival in view.knows or not view.knows  # with no list, it knows them all
        ]
        against = np.nansum(informed, axis=0)
        total = np.where(against < 0, np.minimum(total, against), total)
    total[np.isnan(list(evidence.values())).all(axis=0)] = np.nan
    return np.column_stack([expit(-total), expit(total)])


def _ballots(
    recipe: Recipe, answers: Mapping[str, np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    views = np.array([answers[name] for name in recipe.voters])
    weights = np.reshape(list(recipe.voters.values()), (-1, 1, 1))
    return weights * np.isfinite(views[..., :1]), np.nan_to_num(views)
