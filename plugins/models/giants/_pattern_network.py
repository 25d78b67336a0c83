"""An ensemble that classifies the mode pattern of a series of any length."""

from collections.abc import Mapping

import numpy as np
from scipy.special import softmax

from astrosift import find_field

from ._calibration import calibrated
from ._ensemble import Ensemble
from ._fitted import require_fitted
from ._occlusion import occlusion_map
from ._pattern_layers import INPUTS, forward, train_weights
from ._training import Arrays

SHORT_DAYS = 50
RANGE_TAIL = 0.05  # how fast, in ln Δν, a class fades beyond its stars
ROWS_AT_ONCE = 2048


class PatternNetwork(Ensemble):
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

    Examples
    --------
    It reads what the step ``mode-pattern`` makes:

    >>> from astrosift import Recipe
    >>> steps = ["measure-oscillations", "mode-pattern"]
    >>> classifier = {"use": "pattern-network", "members": 2}
    >>> view = {"surveys": ["series-file"], "steps": steps, "classifier": classifier}
    >>> recipe = Recipe(name="mine", classes=["RGB", "HeB"], views={"main": view})
    >>> recipe.build_classifier("main").members
    2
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

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        require_fitted(self)
        logits = np.mean([self._logits(one, X) for one in self.weights_], axis=0)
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
        return super().get_state() | {"dnu_ranges": self.dnu_ranges_}

    def set_state(self, state: Mapping[str, np.ndarray]) -> None:
        super().set_state(state)
        self.dnu_ranges_ = state["dnu_ranges"]

    def _prepare(self, X: np.ndarray, truth: np.ndarray, star: np.ndarray) -> Arrays:
        by_class = [X[find_field(X, "dnu")][truth == one] for one in np.unique(truth)]
        self.dnu_ranges_ = np.array([(dnu.min(), dnu.max()) for dnu in by_class]).T
        return _inputs(X) | {"truth": np.eye(len(by_class), dtype=np.float32)[truth]}

    def _train(
        self, data: Arrays, rows: np.ndarray, seed: int
    ) -> dict[str, np.ndarray]:
        return train_weights(
            data, rows, width=self.width, epochs=self.epochs, seed=seed
        )

    def _logits(self, weights: Arrays, X: np.ndarray) -> np.ndarray:
        batches = np.split(X, range(ROWS_AT_ONCE, len(X), ROWS_AT_ONCE))
        logits = [forward(weights, _inputs(batch)) for batch in batches]
        return np.concatenate(logits, dtype=float)


def _inputs(X: np.ndarray) -> dict[str, np.ndarray]:
    return {name: X[find_field(X, name)] for name in INPUTS}
