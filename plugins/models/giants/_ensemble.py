"""Networks that each learn without some stars, and are calibrated on those."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Self

import numpy as np

from astrosift import Classifier, find_field

from ._calibration import fit_calibration
from ._training import Arrays


class Ensemble(Classifier):
    """What `PatternNetwork` and `ScanNetwork` share."""

    members: int
    random_state: int

    @abstractmethod
    def _prepare(self, X: np.ndarray, truth: np.ndarray, star: np.ndarray) -> Arrays:
        """Learn what needs no network, and return the networks' inputs and targets."""

    @abstractmethod
    def _train(
        self, data: Arrays, rows: np.ndarray, seed: int
    ) -> dict[str, np.ndarray]:
        """Return the weights of one member."""

    @abstractmethod
    def _logits(self, weights: Arrays, X: np.ndarray) -> np.ndarray:
        """Return one member's logits."""

    def fit(
        self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None
    ) -> Self:
        self.classes_, truth = np.unique(y, return_inverse=True)
        groups = np.arange(len(X)) if groups is None else groups
        stars, star = np.unique(groups, return_inverse=True)
        if min(self.members, stars.size) < 2:
            raise ValueError("Calibration needs at least 2 members and 2 stars.")
        rng = np.random.default_rng(self.random_state)
        left_out_by = rng.permutation(stars.size)[star] % self.members
        data = self._prepare(X, truth, star)

        self.weights_ = []
        held_out = np.empty((len(X), self.classes_.size))
        for member in range(self.members):
            unseen = left_out_by == member
            weights = self._train(
                data, np.flatnonzero(~unseen), int(rng.integers(2**31))
            )
            self.weights_.append(weights)
            rows = np.flatnonzero(unseen)
            for some in np.array_split(rows, rows.size // 2048 + 1):
                held_out[some] = self._logits(weights, X[some])
        self.temperatures_, self.doubt_ = fit_calibration(
            held_out, truth, X[find_field(X, "duration")]
        )
        return self

    def get_state(self) -> dict[str, np.ndarray]:
        state = {"temperatures": self.temperatures_, "doubt": np.array(self.doubt_)}
        return state | {
            name: _stacked([weights[name] for weights in self.weights_])
            for name in self.weights_[0]
        }

    def set_state(self, state: Mapping[str, np.ndarray]) -> None:
        self.temperatures_, self.doubt_ = state["temperatures"], float(state["doubt"])
        self.weights_ = [
            {name: stacked[member] for name, stacked in state.items() if "." in name}
            for member in range(self.members)
        ]


def _stacked(arrays: list[np.ndarray]) -> np.ndarray:
    """Stack arrays, with rows of zeros after the shorter ones."""
    shape = len(arrays), max(map(len, arrays)), *arrays[0].shape[1:]
    stacked = np.zeros(shape, arrays[0].dtype)
    for place, array in zip(stacked, arrays, strict=True):
        place[: len(array)] = array
    return stacked
