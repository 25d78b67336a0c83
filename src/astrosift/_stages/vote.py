"""The interface of the rules by which views combine."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from .._base.exceptions import SourceError


@dataclass(frozen=True)
class Vote(ABC):
    """A rule that makes one answer out of the views' answers.

    Its methods take ``answers``: the probabilities of each voting view, shape
    (n, classes), which are NaN for the sources on which it abstains.

    Parameters
    ----------
    classes : sequence of str
        The recipe's classes.
    weights : dict
        The weight of each voting view.
    settings : dict
        For each view, those of the `view_settings` that the recipe gives it.

    Examples
    --------
    >>> class Keenest(Vote):
    ...     def combine(self, answers):
    ...         sought = np.fmax.reduce([one[:, 1] for one in answers.values()])
    ...         return np.column_stack([1 - sought, sought])
    >>> vote = Keenest(["mimic", "PN"], {"a": 1, "b": 1}, {})
    >>> vote.combine({"a": np.array([[0.9, 0.1]]), "b": np.array([[0.25, 0.75]])})
    array([[0.25, 0.75]])
    """

    classes: Sequence[str]
    weights: Mapping[str, float]
    settings: Mapping[str, Mapping[str, Any]]

    view_settings: ClassVar[Mapping[str, Any]] = {}
    """The further settings that a recipe may give each view, with their types."""

    at_even_odds: ClassVar[bool] = False
    """Whether there are two classes, and each view answers as if they were equally
    common. The result is then not calibrated again, so views can be trained apart."""

    can_tie: ClassVar[bool] = False
    """Whether `decide` may find a tie, which the column ``tied`` then marks."""

    @abstractmethod
    def combine(self, answers: Mapping[str, np.ndarray]) -> np.ndarray:
        """Return the views' joint probabilities; NaN where all of them abstain."""

    def decide(
        self, answers: Mapping[str, np.ndarray], probabilities: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the index of each source's class, and whether the vote was tied.

        ``probabilities`` is the result of `combine`, calibrated. By default, the
        likeliest class wins.
        """
        return probabilities.argmax(axis=1), np.zeros(len(probabilities), bool)

    def objection(
        self,
        view: str,
        answer: np.ndarray,
        values: Mapping[str, Any],
        units: Mapping[str, Any],
    ) -> SourceError | None:
        """Return why one view's answer for one source must not count, or `None`.

        ``values`` holds the source's ``size`` and what was measured of it, in ``units``.
        """
        return None
