"""Networks that each learn without some stars, and are calibrated on those."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from functools import partial
from types import SimpleNamespace
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import expit, logit, softmax

from astrosift import Classifier, find_field, fit_calibration, load_keras

from .._common import Arrays

# A TESS sector, a K2 campaign, a year, and all of Kepler: each has its own temperature.
CALIBRATED_DAYS = (27, 82, 365, 1400)
USUAL_DOUBT = 0.002
WEIGHT_DECAY, DROPOUT = 0.1, 0.1

Dropout = Callable[[Any], Any]

# What the networks need of keras.ops.
NUMPY = SimpleNamespace(
    concatenate=np.concatenate,
    exp=np.exp,
    log=np.log,
    logsumexp=np.logaddexp.reduce,
    max=np.max,
    relu=lambda x: np.maximum(x, 0),
    reshape=np.reshape,
    transpose=np.transpose,
)


def field(X: np.ndarray, name: str) -> np.ndarray:
    """Return one of the arrays, whichever view it comes from."""
    return X[find_field(X, name)]


def dense(weights: Arrays, name: str, x: Any) -> Any:
    """Apply the layer of this name, to an array or to a Keras tensor."""
    return x @ weights[f"{name}.kernel"] + weights[f"{name}.bias"]


class Ensemble(Classifier):
    """What `PatternNetwork` and `ScanNetwork` share."""

    members: int
    epochs: int
    random_state: int

    _batch: ClassVar[int]
    _fewest_steps: ClassVar[int]
    _learning_rate: ClassVar[float]
    _saved: ClassVar[tuple[str, ...]]  # attributes, less their final underscore

    @abstractmethod
    def _prepare(self, X: np.ndarray, truth: np.ndarray, star: np.ndarray) -> Arrays:
        """Learn what needs no network, and return the networks' inputs and targets."""

    @abstractmethod
    def _layer_shapes(self, data: Arrays) -> dict[str, tuple[int, int]]:
        """Return the inputs and outputs of each dense layer."""

    @abstractmethod
    def _loss(self, weights: Arrays, batch: Arrays, ops: Any, dropout: Dropout) -> Any:
        """Return a loss for each row of a batch. ``ops`` is ``keras.ops``."""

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
            seed = int(rng.integers(2**31))
            self.weights_.append(self._train(data, np.flatnonzero(~unseen), seed))
            rows = np.flatnonzero(unseen)
            for some in np.array_split(rows, rows.size // 2048 + 1):
                held_out[some] = self._logits(self.weights_[-1], X[some])
        days = field(X, "duration")
        self.temperatures_, self.doubt_ = fit_temperatures(held_out, truth, days)
        return self

    def _train(self, data: Arrays, rows: np.ndarray, seed: int) -> Arrays:
        """Return the weights of one member, learned from some rows."""
        keras = load_keras()
        keras.utils.set_random_seed(seed)
        shapes, loss = self._layer_shapes(data), self._loss

        class Network(keras.Model):  # type: ignore[name-defined]
            def __init__(self) -> None:
                super().__init__()
                self.dropout = keras.layers.Dropout(DROPOUT)
                named = {}
                for name, shape in shapes.items():
                    named[f"{name}.kernel"] = self.add_weight(shape, "glorot_uniform")
                    named[f"{name}.bias"] = self.add_weight(shape[1:], "zeros")
                self.named = named

            def call(self, arrays: Arrays) -> Any:
                dropout = partial(self.dropout, training=True)
                return loss(self.named, arrays, keras.ops, dropout)

        network, batch = Network(), self._batch
        steps = max(self.epochs * rows.size // batch, self._fewest_steps)
        schedule = keras.optimizers.schedules.CosineDecay(self._learning_rate, steps)
        optimizer = keras.optimizers.AdamW(schedule, weight_decay=WEIGHT_DECAY)
        network.compile(optimizer, lambda _, losses: losses, jit_compile=False)
        rng = np.random.default_rng(seed)
        order = [rng.permutation(rows) for _ in range(steps * batch // rows.size + 1)]
        for some in np.resize(order, (steps, batch)):
            arrays = {name: one[some] for name, one in data.items()}
            network.train_on_batch(arrays, some)
        return {name: weight.numpy() for name, weight in network.named.items()}

    def get_state(self) -> dict[str, np.ndarray]:
        state = {name: np.array(getattr(self, f"{name}_")) for name in self._saved}
        return state | {
            name: _stacked([weights[name] for weights in self.weights_])
            for name in self.weights_[0]
        }

    def set_state(self, state: Mapping[str, np.ndarray]) -> None:
        for name in self._saved:
            setattr(self, f"{name}_", state[name][()])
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


def calibrated(
    logits: np.ndarray,
    days: np.ndarray,
    temperatures: np.ndarray,
    doubt: float,
    evidence: np.ndarray | float = 0,
) -> np.ndarray:
    """Return probabilities, of which the share ``doubt`` is spread over all classes.

    Each example's logits are divided by the temperature for its length, and then gain
    the log-likelihood of any other ``evidence``.
    """
    temperature = np.interp(np.log(days), np.log(CALIBRATED_DAYS), temperatures)
    probabilities = softmax(logits / temperature[:, None] + evidence, axis=1)
    return (1 - doubt) * probabilities + doubt / logits.shape[1]


def fit_temperatures(
    logits: np.ndarray, truth: np.ndarray, days: np.ndarray
) -> tuple[np.ndarray, float]:
    """Return the temperatures and the doubt that best explain held-out answers."""

    def unpack(logs: np.ndarray) -> tuple[np.ndarray, float]:
        return np.exp(logs[1:]), float(expit(logit(USUAL_DOUBT) + 2 * logs[0]))

    def log_probabilities(logs: np.ndarray) -> np.ndarray:
        return np.log(calibrated(logits, days, *unpack(logs)))

    start, targets = np.zeros(1 + len(CALIBRATED_DAYS)), np.eye(logits.shape[1])[truth]
    return unpack(fit_calibration(log_probabilities, start, targets, penalty=2))
