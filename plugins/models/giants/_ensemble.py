"""Networks that each learn without some stars, and are calibrated on those."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
from scipy.special import expit, logit, softmax

from astrosift import Classifier, find_field, load_keras

from .._common import Arrays, fit_calibration

# A TESS sector, a K2 campaign, a year, and all of Kepler: each has its own temperature.
CALIBRATED_DAYS = (27, 82, 365, 1400)
USUAL_DOUBT = 0.002

Dropout = Callable[[Any], Any]

WEIGHT_DECAY = 0.1
DROPOUT = 0.1


def field(X: np.ndarray, name: str) -> np.ndarray:
    """Return one of the arrays, whichever view it comes from."""
    return X[find_field(X, name)]


class Ensemble(Classifier):
    """What `PatternNetwork` and `ScanNetwork` share."""

    members: int
    random_state: int

    @abstractmethod
    def _prepare(self, X: np.ndarray, truth: np.ndarray, star: np.ndarray) -> Arrays:
        """Learn what needs no network, and return the networks' inputs and targets."""

    @abstractmethod
    def _train(self, data: Arrays, rows: np.ndarray, seed: int) -> Arrays:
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
        self.temperatures_, self.doubt_ = fit_temperatures(
            held_out, truth, field(X, "duration")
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


def tempered(
    logits: np.ndarray, days: np.ndarray, temperatures: np.ndarray
) -> np.ndarray:
    """Divide each example's logits by the temperature for its length."""
    temperature = np.interp(np.log(days), np.log(CALIBRATED_DAYS), temperatures)
    return logits / temperature[:, None]


def doubted(logits: np.ndarray, doubt: float) -> np.ndarray:
    """Return probabilities, of which the share ``doubt`` is spread over all classes."""
    return (1 - doubt) * softmax(logits, axis=1) + doubt / logits.shape[1]


def calibrated(
    logits: np.ndarray, days: np.ndarray, temperatures: np.ndarray, doubt: float
) -> np.ndarray:
    """Return the logarithms of calibrated probabilities."""
    return np.log(doubted(tempered(logits, days, temperatures), doubt))


def fit_temperatures(
    logits: np.ndarray, truth: np.ndarray, days: np.ndarray
) -> tuple[np.ndarray, float]:
    """Return the temperatures and the doubt that best explain held-out answers."""

    def unpack(logs: np.ndarray) -> tuple[np.ndarray, float]:
        return np.exp(logs[1:]), float(expit(logit(USUAL_DOUBT) + 2 * logs[0]))

    fitted = fit_calibration(
        lambda logs: calibrated(logits, days, *unpack(logs)),
        1 + len(CALIBRATED_DAYS),
        truth,
    )
    return unpack(fitted)


def minimise(
    loss: Callable[[Arrays, Arrays, Any, Dropout], Any],
    shapes: Mapping[str, tuple[int, int]],
    data: Arrays,
    rows: np.ndarray,
    *,
    steps: int,
    batch: int,
    learning_rate: float,
    seed: int,
) -> dict[str, np.ndarray]:
    """Return the weights of dense layers of these shapes, learned from some rows.

    ``loss(weights, batch, keras.ops, dropout)`` gives a loss for each row of a batch.
    """
    keras = load_keras()
    keras.utils.set_random_seed(seed)

    class Network(keras.Model):  # type: ignore[name-defined]
        def __init__(self) -> None:
            super().__init__()
            self.dropout = keras.layers.Dropout(DROPOUT)
            self.named = {
                f"{name}.{part}": self.add_weight(size, initializer)
                for name, shape in shapes.items()
                for part, size, initializer in [
                    ("kernel", shape, "glorot_uniform"),
                    ("bias", shape[1:], "zeros"),
                ]
            }

        def call(self, arrays: Arrays) -> Any:
            return loss(
                self.named, arrays, keras.ops, lambda x: self.dropout(x, training=True)
            )

    network = Network()
    schedule = keras.optimizers.schedules.CosineDecay(learning_rate, steps)
    network.compile(
        keras.optimizers.AdamW(schedule, weight_decay=WEIGHT_DECAY),
        lambda _, losses: losses,
        jit_compile=False,
    )
    rng = np.random.default_rng(seed)
    order = [rng.permutation(rows) for _ in range(steps * batch // rows.size + 1)]
    for some in np.resize(order, (steps, batch)):
        network.train_on_batch({name: one[some] for name, one in data.items()}, some)
    return {name: weight.numpy() for name, weight in network.named.items()}
