"""A Keras layer for `FoldNetwork`. Importing this module imports TensorFlow."""

from typing import Any

import numpy as np

from astrosift import load_keras

keras = load_keras()
ops = keras.ops

WIDTH = 32
POOL = 4


class ConvolveAndPool(keras.layers.Layer):  # type: ignore[name-defined]
    """``Conv1D(maps, 32, padding="same", activation="relu")``, then ``MaxPool1D(4)``.

    With only 2 to 8 feature maps, Keras's convolution leaves a processor's vector units
    idle. Multiplying blocks of the input by a banded matrix gives the same numbers and
    trains several times faster.
    """

    def __init__(self, maps: int, constraint: Any = None) -> None:
        super().__init__()
        self.maps, self.constraint = maps, constraint

    def build(self, shape: tuple[int, ...]) -> None:
        self.kernel = self.add_weight(
            (WIDTH, shape[-1], self.maps), "glorot_uniform", constraint=self.constraint
        )
        self.bias = self.add_weight((self.maps,), "zeros")

    def call(self, x: Any) -> Any:
        length, channels = x.shape[1:]
        block = WIDTH if channels < 4 else WIDTH // 2
        blocks, reach = -(-length // block), WIDTH // block + 1
        before = WIDTH // 2 - 1
        after = (blocks + reach - 1) * block - length - before
        x = ops.pad(x, [[0, 0], [before, after], [0, 0]])
        x = ops.reshape(x, (-1, blocks + reach - 1, block * channels))
        windows = ops.concatenate([x[:, i : i + blocks] for i in range(reach)], axis=-1)
        windows = ops.reshape(windows, (-1, reach * block * channels))

        lag = np.arange(reach * block)[:, None] - np.arange(block)
        band = (lag[..., None] == np.arange(WIDTH)).astype(np.float32)
        matrix = ops.einsum("ijw,wcm->icjm", band, self.kernel)
        pooled, *others = [
            windows @ ops.reshape(matrix[:, :, i::POOL], (windows.shape[1], -1))
            for i in range(POOL)
        ]
        for other in others:
            pooled += ops.relu(other - pooled)  # a maximum, with a cheaper gradient
        pooled = ops.relu(pooled + ops.tile(self.bias, [block // POOL]))
        pooled = ops.reshape(pooled, (-1, blocks * block // POOL, self.maps))
        return pooled[:, : length // POOL]
