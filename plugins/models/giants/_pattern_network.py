"""An ensemble that classifies the mode pattern of a series of any length."""

from collections.abc import Mapping
from typing import Self

import numpy as np
from scipy.special import softmax

from astrosift import Classifier, find_field

from ._calibration import calibrated, fit_calibration, share_out
from ._fitted import require_fitted
from ._occlusion import occlusion_map
from ._pattern_layers import Weights, forward, train_weights

SHORT_DAYS = 50
RANGE_TAIL = 0.05  # how fast, in ln Δν, a class fades beyond its stars
ROWS_AT_ONCE = 2048


class PatternNetwork(Classifier):
    """Small networks that read the arrays of `ModePattern`, calibrated at each length.

    Each member learns without one share of the stars. Its answers for those stars fit
    a temperature that depends on the length of the series, and the share of labels that
    even the clearest pattern gets wrong, so a recipe needs no calibration of its own.
    Beyond the values of Δν that a class had in training, its probability falls steeply,
    whatever the pattern. Prediction needs no TensorFlow.

    Parameters
    ----------
    members : int, optional
        The number of networks, at least 2.
    width : int, optional
        The size of the layers that read a fold.
    epochs : int, optional
        Passes through the examples, augmented copies included.
    least_probability : float, optional
        A series shorter than 50 days is refused unless a class is this probable. Many
        such series simply do not show the state. The default refuses none.
    random_state : int, optional
        The same seed gives the same networks.

    Attributes
    ----------
    temperatures_ : `numpy.ndarray`
        What the logits are divided by at 27, 82, 365 and 1,400 days.
    doubt_ : float
        The probability that is spread evenly over the classes, whatever the pattern.
    dnu_ranges_ : `numpy.ndarray`, shape (2, classes)
        The least and the greatest Δν of each class, in µHz.
    """

    def __init__(
        self,
        *,
        members: int = 4,
        width: int = 96,
        epochs: int = 8,
        least_probability: float = 0,
        random_state: int = 0,
    ) -> None:
        self.members = members
        self.width = width
        self.epochs = epochs
        self.least_probability = least_probability
        self.random_state = random_state

    def fit(
        self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None
    ) -> Self:
        self.classes_, truth = np.unique(y, return_inverse=True)
        rng = np.random.default_rng(self.random_state)
        groups = np.arange(len(X)) if groups is None else groups
        _, share = share_out(groups, self.members, rng)

        by_class = [X[find_field(X, "dnu")][truth == one] for one in np.unique(truth)]
        self.dnu_ranges_ = np.array([(dnu.min(), dnu.max()) for dnu in by_class]).T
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
        self.temperatures_, self.doubt_ = fit_calibration(
            held_out, truth, X[find_field(X, "duration")]
        )
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        require_fitted(self)
        logits = np.mean([_logits(weights, X) for weights in self.weights_], axis=0)
        days = X[find_field(X, "duration")]
        logits = calibrated(logits, days, self.temperatures_, self.doubt_)
        dnu = X[find_field(X, "dnu")][:, None]
        beyond = np.log(dnu / dnu.clip(*self.dnu_ranges_))
        return softmax(logits - 0.5 * (beyond / RANGE_TAIL) ** 2, axis=1)

    def screen(self, X: np.ndarray) -> list[str]:
        reasons = [""] * len(X)
        days = X[find_field(X, "duration")]
        if (short := np.flatnonzero(days < SHORT_DAYS)).size:
            for row, p in zip(short, self.predict_proba(X[short]), strict=True):
                if p.max() < self.least_probability:
                    reasons[row] = (
                        f"{days[row]:.0f} d of data do not show the state "
                        f"({self.classes_[p.argmax()]} has a probability of only "
                        f"{p.max():.2f}); a longer series is needed"
                    )
        return reasons

    def explain(self, X: np.ndarray) -> dict[str, np.ndarray]:
        folds = find_field(X, "folds")
        return {folds: occlusion_map(self, X, folds, axis=1, parts=16)}

    def get_state(self) -> dict[str, np.ndarray]:
        return {
            "temperatures": self.temperatures_,
            "doubt": np.array(self.doubt_),
            "dnu_ranges": self.dnu_ranges_,
        } | {
            name: np.stack([weights[name] for weights in self.weights_])
            for name in self.weights_[0]
        }

    def set_state(self, state: Mapping[str, np.ndarray]) -> None:
        layers = dict(state)
        self.temperatures_ = layers.pop("temperatures")
        self.doubt_ = float(layers.pop("doubt"))
        self.dnu_ranges_ = layers.pop("dnu_ranges")
        self.weights_ = [
            {name: stacked[member] for name, stacked in layers.items()}
            for member in range(self.members)
        ]


def _inputs(X: np.ndarray) -> list[np.ndarray]:
    return [X[find_field(X, name)] for name in ("folds", "trials", "texture")]


def _logits(weights: Weights, X: np.ndarray) -> np.ndarray:
    batches = np.split(X, range(ROWS_AT_ONCE, len(X), ROWS_AT_ONCE))
    logits = [forward(weights, _inputs(batch)) for batch in batches]
    return np.concatenate(logits, dtype=float)
