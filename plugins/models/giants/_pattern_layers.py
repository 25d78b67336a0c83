"""The network that judges trial folds: trained with Keras, and run with numpy alone."""

from functools import partial
from typing import Any

import numpy as np

from ._training import Arrays, Dropout, dense, minimise

INPUTS = "folds", "trials", "texture"
BATCH = 128
FEWEST_STEPS = 150
LEARNING_RATE = 0.004


def forward(
    weights: Arrays, inputs: Arrays, ops: Any = np, dropout: Dropout = lambda x: x
) -> Any:
    """Return the logits of the classes. ``ops`` is `numpy` or ``keras.ops``.

    The same two layers read each trial fold, and each feature is taken from the trial
    that shows it best. That joins the texture, which does not depend on the trial.
    """
    layer = partial(dense, weights)

    def relu(x: Any) -> Any:
        return np.maximum(x, 0) if ops is np else ops.relu(x)

    folds, trials, texture = (inputs[name] for name in INPUTS)
    count, width = trials.shape[1], weights["fold.kernel"].shape[1]
    x = layer("fold", ops.reshape(folds, (-1, weights["fold.kernel"].shape[0])))
    x = relu(x + layer("trial", ops.reshape(trials, (-1, trials.shape[2]))))
    best = ops.max(ops.reshape(relu(layer("match", x)), (-1, count, width)), axis=1)
    fine = relu(layer("texture", dropout(texture)))
    joined = dropout(ops.concatenate([best, fine], axis=1))
    x = relu(layer("join", joined) + layer("star", trials[:, count // 2]))
    return layer("logits", x)


def _loss(weights: Arrays, batch: Arrays, ops: Any, dropout: Dropout) -> Any:
    logits = forward(weights, batch, ops, dropout)
    return -ops.sum(batch["truth"] * ops.log_softmax(logits), axis=1)


def _layer_shapes(data: Arrays, width: int) -> dict[str, tuple[int, int]]:
    folds, trials, texture = (data[name] for name in INPUTS)
    return {
        "fold": (folds[0, 0].size, width),
        "trial": (trials.shape[2], width),
        "match": (width, width),
        "texture": (texture.shape[1], 32),
        "join": (width + 32, 48),
        "star": (trials.shape[2], 48),
        "logits": (48, data["truth"].shape[1]),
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
