"""What the model families share: scaling, layers and unfamiliar input.

What a classifier has learned is kept as plain arrays. They open under any later
scikit-learn or Keras, and predicting with them imports neither. They all calibrate
with `astrosift.fit_calibration`.
"""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from astrosift import Classifier, OutOfRangeError, SourceError

Arrays = Mapping[str, Any]
Layer = tuple[np.ndarray, np.ndarray]  # a kernel and a bias

EXAMPLES_PER_CLASS = 200
MARGIN = 1.15


def require_fitted(classifier: Classifier) -> None:
    """Do as scikit-learn's ``check_is_fitted`` does, without its slow import."""
    if not hasattr(classifier, "classes_"):
        from sklearn.utils.validation import check_is_fitted

        check_is_fitted(classifier)


def side_by_side(X: np.ndarray, without: Iterable[str] = ()) -> np.ndarray:
    """Return the named arrays as columns, flattened and in the order of their names."""
    if X.dtype.names is None:
        raise ValueError("X must be a structured array, as stack_arrays gives.")
    names = sorted(set(X.dtype.names).difference(without))
    none = np.empty((len(X), 0), np.float32)
    return np.hstack([none, *(X[name].reshape(len(X), -1) for name in names)])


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
    def fit(
        cls,
        columns: np.ndarray,
        *,
        scaled: np.ndarray | bool = True,
        flagged: bool = False,
        floor: float = 0,
    ) -> Self:
        """Learn from training rows. ``floor`` is added to each column's scatter."""
        known = np.ma.masked_invalid(columns)
        mean = known.mean(axis=0).filled(0)
        scatter = known.std(axis=0).filled(0) + floor
        return cls(
            mean,
            np.where(scaled, mean, 0),
            np.where(scaled & (scatter > 1e-6 * abs(mean)), scatter, 1),
            np.flatnonzero(scaled & flagged & np.isnan(columns).any(axis=0)),
        )

    @classmethod
    def of(cls, mean: np.ndarray, scale: np.ndarray) -> Self:
        """Return the scaling that centres every column and flags none."""
        return cls(mean, mean, scale, np.arange(0))

    @classmethod
    def from_state(cls, state: Arrays) -> Self:
        return cls(state["mean"], state["centre"], state["scale"], state["gaps"])

    def state(self) -> dict[str, np.ndarray]:
        return dict(vars(self))

    def __call__(self, columns: np.ndarray) -> np.ndarray:
        is_known = np.isfinite(columns)
        scaled = (np.where(is_known, columns, self.mean) - self.centre) / self.scale
        flags = np.where(is_known[:, self.gaps], -1, 1)
        return np.hstack([scaled, flags], dtype=columns.dtype)


def fit_perceptron(
    estimator: Any, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None
) -> list[Layer]:
    """Fit an ``MLPClassifier`` or a ``LogisticRegression``, and return its layers."""
    from sklearn.exceptions import ConvergenceWarning

    # Stopping early is part of its restraint.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        estimator.fit(X, y, weights)
    if hasattr(estimator, "coef_"):
        return [(estimator.coef_.T, estimator.intercept_)]
    return list(zip(estimator.coefs_, estimator.intercepts_, strict=True))


def perceptron(layers: Sequence[Layer], x: np.ndarray) -> np.ndarray:
    """Return the logits of a perceptron, or of several whose layers are stacked."""
    for index, (kernel, bias) in enumerate(layers):
        x = (x.clip(0) if index else x) @ kernel + bias
    return x


def for_each_class(logits: np.ndarray) -> np.ndarray:
    """Add the first of two classes, for which scikit-learn keeps no logit."""
    return np.hstack([0 * logits, logits]) if logits.shape[1] == 1 else logits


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
            return cls.anything(features.shape[1])
        by_class = [rows[y[rows] == name] for name in np.unique(y[rows])]
        kept = np.concatenate(list(map(_spread, by_class)))
        examples = _unit(features[kept]).astype(np.float16)
        likeness = _unit(features[rows]) @ _unit(examples).T
        likeness[groups[rows, None] == groups[kept]] = -1
        # A few objects show only part of the range.
        margin = MARGIN + 2 / objects
        return cls(examples, margin * float(np.quantile(_distance(likeness), 0.99)))

    @classmethod
    def anything(cls, width: int) -> Self:
        """Return one to which no picture of so many features is strange."""
        return cls(np.ones((1, width), np.float16), np.inf)

    @classmethod
    def from_state(cls, state: Arrays, name: str) -> Self:
        return cls(state[f"{name}_examples"], state[f"{name}_limit"].item())

    def state(self, name: str) -> dict[str, np.ndarray]:
        limit = np.array(self.limit)
        return {f"{name}_examples": self.examples, f"{name}_limit": limit}

    def is_strange(self, features: np.ndarray) -> np.ndarray:
        """Return which rows lie beyond the limit. A missing picture does not."""
        return _distance(_unit(features) @ self._directions.T) > self.limit

    @cached_property
    def _directions(self) -> np.ndarray:
        return _unit(self.examples)


def beyond(values: np.ndarray, ranges: np.ndarray) -> np.ndarray:
    """Return how far values lie outside the training ``ranges``: lows, then highs."""
    return abs(values - values.clip(*ranges))


def refusals(
    is_strange: np.ndarray,
    reason: str = "the picture is unlike those that the model learned from",
) -> list[str | SourceError]:
    """Return what `Classifier.screen` should, for rows that are strange or not."""
    refusal = OutOfRangeError(reason, cause="unfamiliar")
    return [refusal if one else "" for one in is_strange.tolist()]


def _spread(rows: np.ndarray) -> np.ndarray:
    count = min(len(rows), EXAMPLES_PER_CLASS)
    return rows[np.linspace(0, len(rows) - 1, count).astype(int)]


def _unit(features: np.ndarray) -> np.ndarray:
    features = features.astype(np.float32)
    return features / (np.linalg.norm(features, axis=1, keepdims=True) + 1e-12)


def _distance(likeness: np.ndarray) -> np.ndarray:
    return np.sqrt((2 - 2 * likeness.max(axis=1)).clip(0))
