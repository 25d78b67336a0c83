"""Keras or NumPy layers, made from the tensors of a PyTorch checkpoint."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from astrosift import load_keras

_CEILINGS = {"relu": np.inf, "relu6": 6}


@dataclass(frozen=True)
class Layers:
    """Applies layers whose weights are taken from ``tensors`` by name.

    Batch normalisation becomes a fixed scale and offset, inside the preceding
    convolution where there is one. That is faster, and no training can move its
    statistics.
    """

    tensors: Mapping[str, np.ndarray]
    epsilon: float

    def __contains__(self, name: str) -> bool:
        return f"{name}.weight" in self.tensors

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
    ) -> Any:
        """Apply a convolution, then the batch normalisation called ``norm``."""
        layers = load_keras().layers
        kernel, bias = self.folded(name, norm, gain)
        height, width, inputs, outputs = kernel.shape
        if pad and stride > 1 and height > 1:
            # With a stride, Keras's "same" pads one side where PyTorch pads both.
            x = layers.ZeroPadding2D(height // 2)(x)
        options = {
            "kernel_size": (height, width),
            "strides": stride,
            "padding": "same" if pad and stride == 1 else "valid",
            "activation": activation,
        }
        if inputs < x.shape[-1]:
            layer = layers.DepthwiseConv2D(depthwise_initializer="zeros", **options)
            kernel = kernel.transpose(0, 1, 3, 2)
        else:
            layer = layers.Conv2D(outputs, kernel_initializer="zeros", **options)
        return _apply(layer, x, kernel, bias)

    def folded(
        self, name: str, norm: str | None, gain: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return a convolution's kernel and bias, with its normalisation inside."""
        kernel = self.tensors[f"{name}.weight"].transpose(2, 3, 1, 0)
        bias = self.tensors.get(f"{name}.bias", np.zeros(kernel.shape[3], np.float32))
        scale, offset = self._affine(norm) if norm else (1.0, 0.0)
        return gain * kernel * scale, gain * (bias * scale + offset)

    def dense(
        self, x: Any, name: str, *, activation: str | None = None, gain: Any = 1.0
    ) -> Any:
        """Apply a fully connected layer to the last axis."""
        bias = self.tensors[f"{name}.bias"]
        kernel = self.tensors[f"{name}.weight"].reshape(len(bias), -1).T
        layer = load_keras().layers.Dense(
            len(bias), activation=activation, kernel_initializer="zeros"
        )
        return _apply(layer, x, gain * kernel, gain * bias)

    def normalise_and_rectify(self, x: Any, name: str) -> Any:
        """Apply a batch normalisation that follows no convolution, then ReLU."""
        scale, offset = self._affine(name)
        return load_keras().ops.relu(x * scale + offset)

    def layer_norm(self, x: Any, name: str) -> Any:
        """Apply layer normalisation."""
        layer = load_keras().layers.LayerNormalization(epsilon=self.epsilon)
        return _apply(
            layer, x, self.tensors[f"{name}.weight"], self.tensors[f"{name}.bias"]
        )

    def _affine(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        weight, bias, mean, variance = (
            self.tensors[f"{name}.{part}"]
            for part in ("weight", "bias", "running_mean", "running_var")
        )
        scale = weight / np.sqrt(variance + self.epsilon)
        return scale, bias - mean * scale


def _apply(layer: Any, x: Any, *weights: np.ndarray) -> Any:
    result = layer(x)
    layer.set_weights(weights)
    return result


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
