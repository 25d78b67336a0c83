"""The network that judges trial folds: trained with Keras, and run with numpy alone."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from astrosift import load_keras

Weights = Mapping[str, Any]

BATCH = 128
FEWEST_STEPS = 150
LEARNING_RATE = 0.004
WEIGHT_DECAY = 0.1
DROPOUT = 0.1


def forward(
    weights: Weights,
    inputs: Sequence[Any],
    ops: Any = np,
    dropout: Callable[[Any], Any] = lambda x: x,
) -> Any:
    """Return the logits of the classes. ``ops`` is `numpy` or ``keras.ops``.

    The same two layers read each trial fold, and each feature is taken from the trial
    that shows it best. That joins the texture, which does not depend on the trial.
    """

    def dense(name: str, x: Any) -> Any:
        return x @ weights[f"{name}.kernel"] + weights[f"{name}.bias"]

    def relu(x: Any) -> Any:
        return np.maximum(x, 0) if ops is np else ops.relu(x)

    folds, trials, texture = inputs
    count, width = trials.shape[1], weights["fold.kernel"].shape[1]
    x = dense("fold", ops.reshape(folds, (-1, weights["fold.kernel"].shape[0])))
    x = relu(x + dense("trial", ops.reshape(trials, (-1, trials.shape[2]))))
    best = ops.max(ops.reshape(relu(dense("match", x)), (-1, count, width)), axis=1)
    fine = relu(dense("texture", dropout(texture)))
    joined = dropout(ops.concatenate([best, fine], axis=1))
    x = relu(dense("join", joined) + dense("star", trials[:, count // 2]))
    return dense("logits", x)


def _layer_shapes(
    inputs: Sequence[np.ndarray], width: int, classes: int
) -> dict[str, tuple[int, int]]:
    folds, trials, texture = inputs
    return {
        "fold": (folds[0, 0].size, width),
        "trial": (trials.shape[2], width),
        "match": (width, width),
        "texture": (texture.shape[1], 32),
        "join": (width + 32, 48),
        "star": (trials.shape[2], 48),
        "logits": (48, classes),
    }


def train_weights(
    inputs: Sequence[np.ndarray],
    truth: np.ndarray,
    rows: np.ndarray,
    *,
    width: int,
    epochs: int,
    seed: int,
) -> dict[str, np.ndarray]:
    """Train one network on some rows of the inputs, and return its weights."""
    keras = load_keras()
    keras.utils.set_random_seed(seed)

    class Network(keras.Model):  # type: ignore[name-defined]
        def __init__(self, shapes: Mapping[str, tuple[int, int]]) -> None:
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

        def call(self, batch: Sequence[Any]) -> Any:
            return forward(
                self.named, batch, keras.ops, lambda x: self.dropout(x, training=True)
            )

    network = Network(_layer_shapes(inputs, width, truth.max() + 1))
    steps = max(epochs * rows.size // BATCH, FEWEST_STEPS)
    schedule = keras.optimizers.schedules.CosineDecay(LEARNING_RATE, steps)
    network.compile(
        keras.optimizers.AdamW(schedule, weight_decay=WEIGHT_DECAY),
        keras.losses.SparseCategoricalCrossentropy(from_logits=True),
        jit_compile=False,
    )
    rng = np.random.default_rng(seed)
    order = np.concatenate([rng.permutation(rows) for _ in range(epochs)])
    for batch in np.resize(order, (steps, BATCH)):
        network.train_on_batch([array[batch] for array in inputs], truth[batch])
    return {name: weight.numpy() for name, weight in network.named.items()}
