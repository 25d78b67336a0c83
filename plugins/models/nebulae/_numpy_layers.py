"""Convolutions in NumPy. A small network is done before TensorFlow has been imported."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ._layers import Layers

_CEILINGS = {"relu": np.inf, "relu6": 6}


@dataclass(frozen=True)
class NumpyLayers(Layers):
    """Layers whose `convolve` computes on one image, of shape (height, width, bands)."""

    _ready: dict[str, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)

    def convolve(
        self,
        x: Any,
        name: str,
        *,
        norm: str | None = None,
        activation: str | None = None,
        stride: int = 1,
        pad: bool = True,
        gain: float = 1.0,
    ) -> np.ndarray:
        if name not in self._ready:
            kernel, bias = self.folded(name, norm, gain)
            self._ready[name] = np.ascontiguousarray(kernel), bias
        kernel, bias = self._ready[name]
        size, _, inputs, outputs = kernel.shape
        if size == 1:
            windows = x[::stride, ::stride]
        else:
            windows = _windows(x, size, size // 2 if pad else 0)[::stride, ::stride]
        if inputs < x.shape[-1]:
            result = np.einsum("yxijc,ijc->yxc", windows, kernel[:, :, 0])
        else:
            flat = windows.reshape(-1, size * size * inputs)
            result = flat @ kernel.reshape(-1, outputs)
        result = result.reshape(*windows.shape[:2], outputs)
        result += bias
        return result.clip(0, _CEILINGS[activation], result) if activation else result


def _windows(x: np.ndarray, size: int, margin: int) -> np.ndarray:
    """Return each pixel's surroundings, of shape (height, width, size, size, bands)."""
    height, width, bands = x.shape
    padded = np.zeros((height + 2 * margin, width + 2 * margin, bands), x.dtype)
    padded[margin : margin + height, margin : margin + width] = x
    places = np.subtract(padded.shape[:2], size - 1)
    strides = padded.strides[:2] + padded.strides
    return np.ndarray((*places, size, size, bands), x.dtype, padded, strides=strides)
