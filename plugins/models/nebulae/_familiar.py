"""What a model's own pictures look like, so that it can refuse all others."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from astrosift import OutOfRangeError

EXAMPLES_PER_CLASS = 200
MARGIN = 1.15


@dataclass(frozen=True)
class Familiar:
    """The features of some training pictures, and how far from them a new one may be.

    The distance is that to the nearest of them, after each is scaled to unit length.
    The limit lies a little beyond 99% of the training pictures, each measured against
    other objects only, as a new picture will be.
    """

    examples: np.ndarray
    limit: float

    @classmethod
    def fit(
        cls, features: np.ndarray, y: np.ndarray, groups: np.ndarray | None
    ) -> Self:
        """Learn from rows of features. A row that is NaN is a missing picture."""
        groups = np.arange(len(y)) if groups is None else np.asarray(groups)
        rows = np.flatnonzero(np.isfinite(features).all(axis=1))
        if (objects := len(set(groups[rows]))) < 2:
            return cls(np.ones((1, features.shape[1]), np.float16), np.inf)
        kept = np.concatenate(
            [_spread(rows[y[rows] == name]) for name in np.unique(y[rows])]
        )
        examples = _unit(features[kept]).astype(np.float16)
        likeness = _unit(features[rows]) @ _unit(examples).T
        likeness[groups[rows, None] == groups[kept]] = -1
        # A few objects show only part of the range.
        margin = MARGIN + 2 / objects
        return cls(examples, margin * float(np.quantile(_distance(likeness), 0.99)))

    @classmethod
    def from_state(cls, state: Mapping[str, np.ndarray], name: str) -> Self:
        return cls(state[f"{name}_examples"], state[f"{name}_limit"].item())

    def state(self, name: str) -> dict[str, np.ndarray]:
        return {
            f"{name}_examples": self.examples,
            f"{name}_limit": np.array(self.limit),
        }

    def is_strange(self, features: np.ndarray) -> np.ndarray:
        """Return which rows lie beyond the limit. A missing picture does not."""
        return _distance(_unit(features) @ self._directions.T) > self.limit

    @cached_property
    def _directions(self) -> np.ndarray:
        return _unit(self.examples)


def refusals(is_strange: np.ndarray) -> list[str | OutOfRangeError]:
    """Return what `Classifier.screen` should, for rows that are strange or not."""
    reason = "the picture is unlike those that the model learned from"
    return [
        OutOfRangeError(reason, cause="unfamiliar") if one else "" for one in is_strange
    ]


def _spread(rows: np.ndarray) -> np.ndarray:
    count = min(len(rows), EXAMPLES_PER_CLASS)
    return rows[np.linspace(0, len(rows) - 1, count).astype(int)]


def _unit(features: np.ndarray) -> np.ndarray:
    features = features.astype(np.float32)
    return features / (np.linalg.norm(features, axis=1, keepdims=True) + 1e-12)


def _distance(likeness: np.ndarray) -> np.ndarray:
    return np.sqrt((2 - 2 * likeness.max(axis=1)).clip(0))
