"""The network that judges a scan of folds: trained with Keras, run with numpy alone."""

from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from astrosift import load_keras

Arrays = Mapping[str, Any]

BATCH = 256
FEWEST_STEPS = 100
LEARNING_RATE = 0.006
WEIGHT_DECAY = 0.1
DROPOUT = 0.1
FEATURES, HIDDEN = 24, 48
TAILS = (
    4  # degrees of freedom of Student's t, so that an odd temperature decides little
)
WARMTH_UNIT = 100  # K

# What the network needs of keras.ops.
NUMPY = SimpleNamespace(
    concatenate=np.concatenate,
    exp=np.exp,
    log=np.log,
    logsumexp=np.logaddexp.reduce,
    relu=lambda x: np.maximum(x, 0),
    reshape=np.reshape,
    transpose=np.transpose,
)


class Judgement(NamedTuple):
    """What one network makes of some examples.

    The last three have shape (examples, 2, classes). They answer first for Kepler's
    mix of stars, then for a mix in which νmax and Δν do not tell the classes apart.
    """

    trials: Any
    """The log-probability of each trial Δν and class, up to a constant."""
    logits: Any
    warmth: Any
    """The warmth that the star should have in each class."""
    spread: Any
    """How far its true warmth may lie from that."""


def forward(
    weights: Arrays,
    inputs: Arrays,
    ops: Any = NUMPY,
    dropout: Callable[[Any], Any] = lambda x: x,
) -> Judgement:
    """Judge some examples. ``ops`` is `NUMPY` or ``keras.ops``.

    The same layers score each trial fold for each class. A class's scores are summed
    as probabilities are, and its likeliest trials pass their features on.
    """

    def dense(name: str, x: Any) -> Any:
        return x @ weights[f"{name}.kernel"] + weights[f"{name}.bias"]

    _, count, size = inputs["folds"].shape
    classes = weights["score.bias"].shape[0]
    x = ops.relu(dense("fold", ops.reshape(inputs["folds"], (-1, size))))
    x = ops.relu(dense("match", x))
    trials = ops.reshape(dense("score", x), (-1, count, classes))
    total = ops.logsumexp(trials, axis=1)
    shares = ops.transpose(ops.exp(trials - total[:, None]), (0, 2, 1))
    best = shares @ ops.reshape(x, (-1, count, FEATURES))
    best = ops.reshape(best, (-1, classes * FEATURES))
    odds = total - ops.logsumexp(total, axis=1)[:, None]

    fine = dense("texture", dropout(inputs["texture"])) + dense("scale", inputs["star"])
    joined = dropout(ops.concatenate([best, ops.relu(fine)], axis=1))
    x = ops.relu(
        dense("join", ops.concatenate([joined, odds / 3, inputs["star"]], axis=1))
    )
    out = ops.reshape(dense("out", x), (-1, 3, 2, classes))
    spread = 0.3 + 0.3 * ops.exp(out[:, 2] / 2)
    return Judgement(trials, out[:, 0] + odds[:, None], out[:, 1], spread)


def warmth_likelihood(
    judged: Judgement, warmth: Any, error: Any, ops: Any = NUMPY
) -> Any:
    """Return the log-likelihood of a measured warmth, in each mix and class."""
    variance = judged.spread**2 + error[:, None, None] ** 2
    distance = (warmth[:, None, None] - judged.warmth) ** 2 / variance
    return -0.5 * ops.log(variance) - (TAILS + 1) / 2 * ops.log(1 + distance / TAILS)


def _loss(judged: Judgement, batch: Arrays, ops: Any) -> Any:
    """Score the class, the true Δν and the temperature, where the last two are known."""
    truth = batch["truth"][:, None]
    of_class = ops.sum(truth * ops.log_softmax(judged.logits), axis=2)
    exact = ops.zeros_like(batch["warmth"])
    of_warmth = ops.sum(
        truth * warmth_likelihood(judged, batch["warmth"], exact, ops), 2
    )
    fit = ops.sum(batch["weight"] * (of_class + batch["has_warmth"] * of_warmth / 2), 1)
    of_dnu = ops.logsumexp(
        ops.sum(truth * judged.trials, 2) + batch["nearness"], axis=1
    )
    of_dnu -= ops.logsumexp(judged.trials, axis=(1, 2))
    return -fit - of_dnu


def _layer_shapes(data: Arrays, width: int) -> dict[str, tuple[int, int]]:
    classes, star = data["truth"].shape[1], data["star"].shape[1]
    return {
        "fold": (data["folds"].shape[2], width),
        "match": (width, FEATURES),
        "score": (FEATURES, classes),
        "texture": (data["texture"].shape[1], HIDDEN),
        "scale": (star, HIDDEN),
        "join": (classes * (FEATURES + 1) + HIDDEN + star, HIDDEN),
        "out": (HIDDEN, 3 * 2 * classes),
    }


def train_weights(
    data: Arrays, rows: np.ndarray, *, width: int, epochs: int, seed: int
) -> dict[str, np.ndarray]:
    """Train one network on some rows of the inputs and targets, and return its weights."""
    keras = load_keras()
    keras.utils.set_random_seed(seed)

    class Network(keras.Model):  # type: ignore[name-defined]
        def __init__(self) -> None:
            super().__init__()
            self.dropout = keras.layers.Dropout(DROPOUT)
            self.named = {
                f"{name}.{part}": self.add_weight(size, initializer)
                for name, shape in _layer_shapes(data, width).items()
                for part, size, initializer in [
                    ("kernel", shape, "glorot_uniform"),
                    ("bias", shape[1:], "zeros"),
                ]
            }

        def call(self, batch: Arrays) -> Any:
            judged = forward(
                self.named, batch, keras.ops, lambda x: self.dropout(x, training=True)
            )
            return _loss(judged, batch, keras.ops)

    network = Network()
    steps = max(epochs * rows.size // BATCH, FEWEST_STEPS)
    schedule = keras.optimizers.schedules.CosineDecay(LEARNING_RATE, steps)
    network.compile(
        keras.optimizers.AdamW(schedule, weight_decay=WEIGHT_DECAY),
        lambda _, loss: loss,
        jit_compile=False,
    )
    rng = np.random.default_rng(seed)
    order = np.concatenate([rng.permutation(rows) for _ in range(epochs)])
    for batch in np.resize(order, (steps, BATCH)):
        network.train_on_batch({name: one[batch] for name, one in data.items()}, batch)
    return {name: weight.numpy() for name, weight in network.named.items()}
