"""An ensemble that classifies the mode pattern of a series of any length."""

from collections.abc import Mapping
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from astrosift import Classifier

from ._occlusion import occlusion_map
from ._pattern_layers import Weights, forward, train_weights

# A TESS sector, a K2 campaign, a year, and all of Kepler: each has its own temperature.
CALIBRATED_DAYS = (27, 82, 365, 1400)
ROWS_AT_ONCE = 2048


class PatternNetwork(Classifier):
    """Small networks that read the arrays of `ModePattern`, calibrated at each length.

    Each member learns without one share of the stars. Its answers for those stars fit
    a temperature that depends on the length of the series, so a recipe needs no
    calibration of its own. Prediction does not import TensorFlow.

    Parameters
    ----------
    members : int, optional
        The number of networks, at least 2.
    width : int, optional
        The size of the layers that read a fold.
    epochs : int, optional
        Passes through the examples, augmented copies included.
    random_state : int, optional
        The same seed gives the same networks.

    Attributes
    ----------
    temperatures_ : `numpy.ndarray`
        What the logits are divided by at 27, 82, 365 and 1,400 days.
    """

    def __init__(
        self,
        *,
        members: int = 4,
        width: int = 96,
        epochs: int = 8,
        random_state: int = 0,
    ) -> None:
        self.members = members
        self.width = width
        self.epochs = epochs
        self.random_state = random_state

    def fit(
        self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None
    ) -> Self:
        self.classes_, truth = np.unique(y, return_inverse=True)
        stars, star = np.unique(
            np.arange(len(X)) if groups is None else groups, return_inverse=True
        )
        if min(self.members, stars.size) < 2:
            raise ValueError("Calibration needs at least 2 members and 2 stars.")
        rng = np.random.default_rng(self.random_state)
        share = rng.permutation(stars.size)[star] % self.members

        self.weights_ = []
        held_out = np.empty((len(X), self.classes_.size))
        for member in range(self.members):
            weights = train_weights(
                _inputs(X),
                truth,
                np.flatnonzero(share != member),
                width=self.width,
                epochs=self.epochs,
                seed=int(rng.integers(2**31)),
            )
            self.weights_.append(weights)
            held_out[share == member] = _logits(weights, X[share == member])
        self.temperatures_ = _fit_temperatures(
            held_out, truth, X[_field(X, "duration")]
        )
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        logits = np.mean([_logits(weights, X) for weights in self.weights_], axis=0)
        days = X[_field(X, "duration")]
        return softmax(logits / _temperature(self.temperatures_, days), axis=1)

    def explain(self, X: np.ndarray) -> dict[str, np.ndarray]:
        folds = _field(X, "folds")
        return {folds: occlusion_map(self, X, folds, axis=1, parts=16)}

    def get_state(self) -> dict[str, np.ndarray]:
        return {"temperatures": self.temperatures_} | {
            name: np.stack([weights[name] for weights in self.weights_])
            for name in self.weights_[0]
        }

    def set_state(self, state: Mapping[str, np.ndarray]) -> None:
        self.temperatures_ = state["temperatures"]
        self.weights_ = [
            {name: state[name][member] for name in state.keys() - {"temperatures"}}
            for member in range(self.members)
        ]


def _field(X: np.ndarray, name: str) -> str:
    """Return a field's full name, which starts with its view's in an extra output."""
    for field in X.dtype.names or ():
        if field.rpartition(".")[2] == name:
            return field
    raise ValueError(f"There is no array '{name}'; end the view with 'mode-pattern'.")


def _inputs(X: np.ndarray) -> list[np.ndarray]:
    return [X[_field(X, name)] for name in ("folds", "trials", "texture")]


def _logits(weights: Weights, X: np.ndarray) -> np.ndarray:
    batches = np.split(X, range(ROWS_AT_ONCE, len(X), ROWS_AT_ONCE))
    logits = [forward(weights, _inputs(batch)) for batch in batches]
    return np.concatenate(logits, dtype=float)


def _temperature(temperatures: np.ndarray, days: np.ndarray) -> np.ndarray:
    return np.interp(np.log(days), np.log(CALIBRATED_DAYS), temperatures)[:, None]


def _fit_temperatures(
    logits: np.ndarray, truth: np.ndarray, days: np.ndarray
) -> np.ndarray:
    def cost(logs: np.ndarray) -> float:
        scaled = log_softmax(logits / _temperature(np.exp(logs), days), axis=1)
        # The prior settles lengths that have few examples, or no mistakes.
        return 2 * logs @ logs - scaled[np.arange(truth.size), truth].sum()

    start = np.zeros(len(CALIBRATED_DAYS))
    return np.exp(minimize(cost, start, method="L-BFGS-B").x)
