"""Dividing objects between fitting, calibration and testing, never within a group."""

from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from .._recipe.sections import Training

FIT, CALIBRATE, TEST = range(3)


@dataclass
class Splits:
    """Each source's part in each repeat, shape (repeats, sources); -1 for none.

    In cross-validation the parts are the folds. With a holdout there is one repeat,
    whose parts are FIT, CALIBRATE and TEST.
    """

    parts: np.ndarray
    is_holdout: bool

    def folds(self, repeat: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """Return, for each fit, masks of the sources that it learns from and judges."""
        parts = self.parts[repeat]
        if self.is_holdout:
            return [(parts == FIT, parts > FIT)]
        return [
            ((parts >= 0) & (parts != fold), parts == fold)
            for fold in range(parts.max() + 1)
        ]

    def tests(self, repeat: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """Return masks of the sources that calibrate, and of those that then score."""
        parts = self.parts[repeat]
        return (
            [(parts == CALIBRATE, parts == TEST)]
            if self.is_holdout
            else self.folds(repeat)
        )

    @property
    def fitted(self) -> np.ndarray:
        """The sources that the final model is fitted on."""
        return self.parts[0] == FIT if self.is_holdout else self.parts[0] >= 0

    @property
    def calibrating(self) -> np.ndarray:
        """The sources whose held-out answers calibrate the final model."""
        return self.parts[0] == CALIBRATE if self.is_holdout else self.parts[0] >= 0

    @property
    def tested(self) -> np.ndarray:
        """The sources that the figures are measured on."""
        return self.parts[0] == TEST if self.is_holdout else self.parts[0] >= 0


def split(
    training: Training, truth: np.ndarray, groups: np.ndarray, usable: np.ndarray
) -> Splits:
    """Divide the usable sources, keeping the shares of the classes alike."""
    rng = np.random.default_rng(training.seed)
    rows = np.flatnonzero(usable)

    repeats = 1 if training.holdout else training.repeats
    parts = np.full((repeats, len(truth)), -1)
    if training.holdout:
        parts[0, rows] = _hold_out(truth[rows], groups[rows], training.holdout, rng)
        return Splits(parts, is_holdout=True)
    for repeat in range(repeats):
        # Its own shuffle would undo the stratification in older scikit-learn.
        shuffled = rng.permutation(groups.max() + 1)[groups[rows]]
        folds = StratifiedGroupKFold(training.folds).split(rows, truth[rows], shuffled)
        for fold, (_, held_out) in enumerate(folds):
            parts[repeat, rows[held_out]] = fold
    return Splits(parts, is_holdout=False)


def _hold_out(
    truth: np.ndarray,
    groups: np.ndarray,
    shares: tuple[float, float],
    rng: np.random.Generator,
) -> np.ndarray:
    names, first, group_of = np.unique(groups, return_index=True, return_inverse=True)
    parts = np.full(len(names), FIT)
    for index in np.unique(truth):
        members = rng.permutation(np.flatnonzero(truth[first] == index))
        calibrating, testing = (max(round(share * len(members)), 1) for share in shares)
        parts[members[:calibrating]] = CALIBRATE
        parts[members[calibrating : calibrating + testing]] = TEST
    return parts[group_of]
