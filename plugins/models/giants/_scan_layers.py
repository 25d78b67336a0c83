"""The network that judges a scan of folds: trained with Keras, run with numpy alone."""

from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from ._training import Arrays, Dropout, dense, minimise

BATCH = 256
FEWEST_STEPS = 100
LEARNING_RATE = 0.006
FEATURES, HIDDEN, GATES = 32, 48, 8
# Degrees of freedom of Student's t, so that an odd temperature decides little.
TAILS = 4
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
    weights: Arrays, inputs: Arrays, ops: Any = NUMPY, dropout: Dropout = lambda x: x
) -> Judgement:
    """Judge some examples. ``ops`` is `NUMPY` or ``keras.ops``.

    The same layers score each trial fold for each class. A class's scores are summed
    as probabilities are, and its likeliest trials pass their features on.
    """
    layer = partial(dense, weights)
    _, count, size = inputs["folds"].shape
    classes = weights["score.bias"].shape[0]
    x = layer("fold", ops.reshape(inputs["folds"], (-1, size)))
    # How much a match means depends on the length of the series and on its noise.
    gain = 1 + layer("gain", ops.relu(layer("quality", inputs["star"]))) / 2
    width = gain.shape[1]
    x = ops.reshape(ops.reshape(x, (-1, count, width)) * gain[:, None], (-1, width))
    x = ops.relu(layer("match", ops.relu(x)))
    trials = ops.reshape(layer("score", x), (-1, count, classes))
    total = ops.logsumexp(trials, axis=1)
    shares = ops.transpose(ops.exp(trials - total[:, None]), (0, 2, 1))
    best = shares @ ops.reshape(x, (-1, count, FEATURES))
    best = ops.reshape(best, (-1, classes * FEATURES))
    odds = total - ops.logsumexp(total, axis=1)[:, None]

    fine = layer("texture", dropout(inputs["texture"])) + layer("scale", inputs["star"])
    joined = dropout(ops.concatenate([best, ops.relu(fine)], axis=1))
    x = ops.relu(
        layer("join", ops.concatenate([joined, odds / 3, inputs["star"]], axis=1))
    )
    out = ops.reshape(layer("out", x), (-1, 3, 2, classes))
    spread = 0.3 + 0.3 * ops.exp(out[:, 2] / 2)
    return Judgement(trials, out[:, 0] + odds[:, None], out[:, 1], spread)


def warmth_likelihood(
    judged: Judgement, warmth: Any, error: Any, ops: Any = NUMPY
) -> Any:
    """Return the log-likelihood of a measured warmth, in each mix and class."""
    variance = judged.spread**2 + error[:, None, None] ** 2
    distance = (warmth[:, None, None] - judged.warmth) ** 2 / variance
    return -0.5 * ops.log(variance) - (TAILS + 1) / 2 * ops.log(1 + distance / TAILS)


def _loss(weights: Arrays, batch: Arrays, ops: Any, dropout: Dropout) -> Any:
    """Score the class, the true Δν and the temperature, where the last two are known."""
    judged = forward(weights, batch, ops, dropout)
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
        "quality": (star, GATES),
        "gain": (GATES, width),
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
    return minimise(
        _loss,
        _layer_shapes(data, width),
        data,
        rows,
        steps=max(epochs * rows.size // BATCH, FEWEST_STEPS),
        batch=BATCH,
        learning_rate=LEARNING_RATE,
        seed=seed,
    )
