"""Old names, until their last users have moved."""

from typing import Any

from .calibration import with_prior as with_prior


def combine(recipe: Any, answers: Any) -> Any:
    """Return the joint probabilities."""
    return recipe.build_vote().combine(answers)


def decide(recipe: Any, answers: Any, probabilities: Any) -> Any:
    """Return the winners."""
    return recipe.build_vote().decide(answers, probabilities)
