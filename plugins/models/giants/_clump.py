"""Telling the red clump from the secondary clump, and knowing where that fails."""

from collections.abc import Mapping
from typing import ClassVar, Self

import numpy as np
from numpy.lib.recfunctions import repack_fields

from astrosift import Classifier, OutOfRangeError, find_field

from .._common import require_fitted
from ._ensemble import field
from ._scan_layers import longest_of_each

ARRAYS = "numax", "numax_err", "duration"
NEAR = 0.04  # in ln νmax


class NumaxNeighbours(Classifier):
    """Give each class its share among the training stars of about the same νmax.

    The larger the error of νmax, the further away a star still counts. It reads the
    arrays ``numax``, ``numax_err`` and ``duration`` of `ModeScan`.

    Parameters
    ----------
    undecided : str, optional
        The class of the stars whose label could not be settled. It is never the answer.
    least_probability : float, optional
        A star is refused unless another class is this probable.

    Examples
    --------
    >>> from astrosift import stack_arrays
    >>> numax = [30, 31, 32, 80, 82, 84]
    >>> X = stack_arrays([{"numax": x, "numax_err": 1, "duration": 27} for x in numax])
    >>> NumaxNeighbours().fit(X, ["RC"] * 3 + ["2CL"] * 3).predict(X[[0, 5]]).tolist()
    ['RC', '2CL']
    """

    rows_per_batch: ClassVar[int] = 4
    adjustable = ("least_probability",)

    def __init__(self, *, undecided: str = "", least_probability: float = 0) -> None:
        self.undecided = undecided
        self.least_probability = least_probability

    def encode(self, X: np.ndarray) -> np.ndarray:
        return repack_fields(X[[find_field(X, name) for name in ARRAYS]])

    def fit(
        self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None
    ) -> Self:
        self.classes_, truth = np.unique(y, return_inverse=True)
        rows = longest_of_each(X, np.arange(len(X)) if groups is None else groups)
        self.numax_, self.truth_ = field(X, "numax")[rows], truth[rows].astype(np.int8)
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        require_fitted(self)
        numax = field(X, "numax").clip(self.numax_.min(), self.numax_.max())[:, None]
        reach = np.hypot(field(X, "numax_err")[:, None] / numax, NEAR)
        nearness = np.exp(-0.5 * (np.log(numax / self.numax_) / reach) ** 2)
        # Half a star of each class keeps a few neighbours from giving certainty.
        counts = 0.5 + nearness @ np.eye(self.classes_.size)[self.truth_]
        return counts / counts.sum(axis=1, keepdims=True)

    def screen(self, X: np.ndarray) -> list[str | OutOfRangeError]:
        p = self.predict_proba(X)
        is_settled = self.classes_[p.argmax(axis=1)] != self.undecided
        is_clear = is_settled & (p.max(axis=1) >= self.least_probability)
        names = " and ".join(name for name in self.classes_ if name != self.undecided)
        return [
            ""
            if clear
            else OutOfRangeError(
                f"a νmax of {numax:.3g} µHz does not separate {names}",
                cause="undecided",
            )
            for clear, numax in zip(is_clear, field(X, "numax"), strict=True)
        ]

    def get_state(self) -> dict[str, np.ndarray]:
        return {"numax": self.numax_, "truth": self.truth_}

    def set_state(self, state: Mapping[str, np.ndarray]) -> None:
        self.numax_, self.truth_ = state["numax"], state["truth"]
