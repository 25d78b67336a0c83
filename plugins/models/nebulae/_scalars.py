"""Numbers that stand beside a picture's features, such as a size or a magnitude."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Scaling:
    """Puts columns on one scale, and says where they are missing.

    A missing value takes the training mean. It may be a non-detection, which is
    evidence too, so each column in ``gaps`` gains a flag: 1 if missing, else -1.
    """

    mean: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    gaps: np.ndarray

    @classmethod
    def fit(cls, columns: np.ndarray, is_scalar: np.ndarray) -> Self:
        """Learn from training rows. Columns that are not scalars keep their scale."""
        known = np.ma.masked_invalid(columns)
        mean, scatter = known.mean(axis=0).filled(0), known.std(axis=0).filled(0)
        return cls(
            mean,
            np.where(is_scalar, mean, 0),
            np.where(is_scalar & (scatter > 1e-6 * abs(mean)), scatter, 1),
            np.flatnonzero(is_scalar & np.isnan(columns).any(axis=0)),
        )

    @classmethod
    def from_state(cls, state: Mapping[str, np.ndarray]) -> Self:
        """Return what `state` saved. The first release's models saved only the mean."""
        unscaled = {"centre": np.zeros(1), "scale": np.ones(1), "gaps": np.arange(0)}
        return cls(state["mean"], **{k: state.get(k, v) for k, v in unscaled.items()})

    def state(self) -> dict[str, np.ndarray]:
        return dict(vars(self))

    def __call__(self, columns: np.ndarray) -> np.ndarray:
        is_missing = np.isnan(columns)
        scaled = (np.where(is_missing, self.mean, columns) - self.centre) / self.scale
        flags = np.where(is_missing[:, self.gaps], 1, -1)
        return np.hstack([scaled, flags], dtype=np.float32)
