"""Training a small network, written as a function of named weights, with Keras."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from astrosift import load_keras

Arrays = Mapping[str, Any]
Dropout = Callable[[Any], Any]

WEIGHT_DECAY = 0.1
DROPOUT = 0.1


def dense(weights: Arrays, name: str, x: Any) -> Any:
    """Apply one of the layers."""
    return x @ weights[f"{name}.kernel"] + weights[f"{name}.bias"]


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
