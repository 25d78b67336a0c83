"""The pretrained networks, each as a function from pixels to a map of features.

Their layers take the tensors of a PyTorch checkpoint. Depths and widths are read from it,
so one function serves a whole family.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count, takewhile
from typing import Any

import numpy as np

from astrosift import load_keras

from .._common import Layer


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

    def numbered(self, pattern: str, member: str, start: int = 0) -> list[str]:
        """Return the names that fit ``pattern``, for as long as each has a ``member``."""
        names = map(pattern.format, count(start))
        return list(takewhile(lambda name: f"{name}.{member}" in self, names))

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

    def folded(self, name: str, norm: str | None, gain: float = 1.0) -> Layer:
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
        layers = load_keras().layers
        layer = layers.Dense(len(bias), activation, kernel_initializer="zeros")
        return _apply(layer, x, gain * kernel, gain * bias)

    def normalise_and_rectify(self, x: Any, name: str) -> Any:
        """Apply a batch normalisation that follows no convolution, then ReLU."""
        scale, offset = self._affine(name)
        return load_keras().ops.relu(x * scale + offset)

    def layer_norm(self, x: Any, name: str) -> Any:
        """Apply layer normalisation."""
        layer = load_keras().layers.LayerNormalization(epsilon=self.epsilon)
        weight, bias = self.tensors[f"{name}.weight"], self.tensors[f"{name}.bias"]
        return _apply(layer, x, weight, bias)

    def _affine(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        parts = "weight", "bias", "running_mean", "running_var"
        weight, bias, mean, variance = (self.tensors[f"{name}.{one}"] for one in parts)
        scale = weight / np.sqrt(variance + self.epsilon)
        return scale, bias - mean * scale


def _apply(layer: Any, x: Any, *weights: np.ndarray) -> Any:
    result = layer(x)
    layer.set_weights(weights)
    return result


@dataclass(frozen=True)
class NumpyLayers(Layers):
    """MobileNetV2's layers, whose activation is always ReLU6, computed without Keras.

    They take one image, of shape (height, width, bands).
    """

    _ready: dict[str, Layer] = field(default_factory=dict)

    def convolve(  # type: ignore[override]
        self, x: Any, name: str, *, norm: str, activation: str | None, stride: int = 1
    ) -> np.ndarray:
        if name not in self._ready:
            kernel, bias = self.folded(name, norm)
            self._ready[name] = np.ascontiguousarray(kernel), bias
        kernel, bias = self._ready[name]
        size, _, inputs, outputs = kernel.shape
        windows = (x if size == 1 else _windows(x, size))[::stride, ::stride]
        if inputs < x.shape[-1]:
            result = np.einsum("yxijc,ijc->yxc", windows, kernel[:, :, 0])
        else:
            flat = windows.reshape(-1, size * size * inputs)
            result = flat @ kernel.reshape(-1, outputs)
        result = result.reshape(*windows.shape[:2], outputs)
        result += bias
        return result.clip(0, 6, result) if activation else result


def _windows(x: np.ndarray, size: int) -> np.ndarray:
    """Return each pixel's surroundings, of shape (height, width, size, size, bands)."""
    (height, width, bands), margin = x.shape, size // 2
    padded = np.zeros((height + 2 * margin, width + 2 * margin, bands), x.dtype)
    padded[margin:-margin, margin:-margin] = x
    strides = padded.strides[:2] + padded.strides
    return np.ndarray((height, width, size, size, bands), x.dtype, padded, 0, strides)


def densenet(net: Layers, x: Any) -> Any:
    """DenseNet (Huang et al. 2017)."""
    layers = load_keras().layers
    x = _stem(net, x, "features.conv0", "features.norm0")
    for block in range(1, 5):
        pattern = f"features.denseblock{block}.denselayer{{}}"
        for name in net.numbered(pattern, "conv1", start=1):
            new = net.normalise_and_rectify(x, f"{name}.norm1")
            norm = f"{name}.norm2"
            new = net.convolve(new, f"{name}.conv1", norm=norm, activation="relu")
            x = layers.concatenate([x, net.convolve(new, f"{name}.conv2")])
        if block < 4:
            name = f"features.transition{block}"
            x = net.normalise_and_rectify(x, f"{name}.norm")
            # Pooling commutes with a 1x1 convolution, which then has 1/4 of the work.
            x = net.convolve(layers.AveragePooling2D(2)(x), f"{name}.conv")
    return net.normalise_and_rectify(x, "features.norm5")


def mobilenet_v2(net: Layers, x: Any) -> Any:
    """MobileNetV2 (Sandler et al. 2018)."""
    x = _mobilenet_stages(net, x, [1, 2, 2, 2, 1, 2, 1])
    return net.convolve(x, "conv_head", norm="bn2", activation="relu6")


def early_mobilenet_v2(net: Layers, x: Any) -> Any:
    """MobileNetV2 up to its last stride. Later layers tell of dogs and cars."""
    x = _mobilenet_stages(net, x, [1, 2, 2, 2, 1])
    name = "blocks.5.0"
    return net.convolve(x, f"{name}.conv_pw", norm=f"{name}.bn1", activation="relu6")


def _mobilenet_stages(net: Layers, x: Any, strides: list[int]) -> Any:
    x = net.convolve(x, "conv_stem", norm="bn1", activation="relu6", stride=2)
    for stage, stride in enumerate(strides):
        parts = ["conv_pw", "conv_dw", "conv_pwl"] if stage else ["conv_dw", "conv_pw"]
        for index, name in enumerate(net.numbered(f"blocks.{stage}.{{}}", "conv_dw")):
            new = x
            for number, part in enumerate(parts, 1):
                new = net.convolve(
                    new,
                    f"{name}.{part}",
                    norm=f"{name}.bn{number}",
                    activation="relu6" if number < len(parts) else None,
                    stride=stride if part == "conv_dw" and index == 0 else 1,
                )
            x = x + new if index else new
    return x


def resnet(net: Layers, x: Any) -> Any:
    """ResNet (He et al. 2016), with the stride in the first 3x3 convolution."""
    x = _stem(net, x, "conv1", "bn1")
    for stage in range(1, 5):
        for index, name in enumerate(net.numbered(f"layer{stage}.{{}}", "conv1")):
            stride = 2 if stage > 1 and index == 0 else 1
            depth = 3 if f"{name}.conv3" in net else 2
            new = x
            for number in range(1, depth + 1):
                new = net.convolve(
                    new,
                    f"{name}.conv{number}",
                    norm=f"{name}.bn{number}",
                    activation="relu" if number < depth else None,
                    stride=stride if number == depth - 1 else 1,
                )
            if (shortcut := f"{name}.downsample.0") in net:
                norm = f"{name}.downsample.1"
                x = net.convolve(x, shortcut, norm=norm, stride=stride)
            x = load_keras().ops.relu(x + new)
    return x


def vgg(net: Layers, x: Any) -> Any:
    """VGG (Simonyan & Zisserman 2015), without its fully connected layers."""
    index = 0
    while f"features.{index}" in net:
        x = net.convolve(x, f"features.{index}", activation="relu")
        index += 2
        if f"features.{index}" not in net:
            x = load_keras().layers.MaxPooling2D(2)(x)
            index += 1
    return x


def inception_resnet_v2(net: Layers, x: Any) -> Any:
    """Inception-ResNet-v2 (Szegedy et al. 2017)."""
    keras = load_keras()
    layers = keras.layers

    def unit(x: Any, name: str, **options: Any) -> Any:
        norm = f"{name}.bn"
        return net.convolve(x, f"{name}.conv", norm=norm, activation="relu", **options)

    def branches(x: Any, block: str, number: int, **last: Any) -> Iterator[Any]:
        for name in (f"{block}.branch{index}" for index in range(number)):
            chain = net.numbered(f"{name}.{{}}", "conv") or [name]
            new = x
            for link in chain[:-1]:
                new = unit(new, link)
            yield unit(new, chain[-1], **last)

    def residual(x: Any, block: str, number: int, gain: float) -> Any:
        mixed = layers.concatenate(list(branches(x, block, number)))
        return x + net.convolve(mixed, f"{block}.conv2d", gain=gain)

    x = unit(x, "conv2d_1a", stride=2, pad=False)
    x = layers.MaxPooling2D(3, 2)(unit(unit(x, "conv2d_2a", pad=False), "conv2d_2b"))
    x = layers.MaxPooling2D(3, 2)(unit(unit(x, "conv2d_3b"), "conv2d_4a", pad=False))
    pooled = unit(layers.AveragePooling2D(3, 1, "same")(x), "mixed_5b.branch3.1")
    x = layers.concatenate([*branches(x, "mixed_5b", 3), pooled])
    for repeat, width, gain, reduction, reduced_width in [
        ("repeat", 3, 0.17, "mixed_6a", 2),
        ("repeat_1", 2, 0.10, "mixed_7a", 3),
        ("repeat_2", 2, 0.20, "", 0),
    ]:
        for block in net.numbered(f"{repeat}.{{}}", "conv2d"):
            x = keras.ops.relu(residual(x, block, width, gain))
        if reduction:
            reduced = branches(x, reduction, reduced_width, stride=2, pad=False)
            x = layers.concatenate([*reduced, layers.MaxPooling2D(3, 2)(x)])
    return unit(residual(x, "block8", 2, 1.0), "conv2d_7b")


def dinov2(net: Layers, x: Any) -> Any:
    """DINOv2 (Oquab et al. 2024). Each patch's features are joined by the class token."""
    ops = load_keras().ops
    x = net.convolve(x, "embeddings.patch_embeddings.projection", stride=14, pad=False)
    _, rows, columns, width = x.shape
    positions = net.tensors["embeddings.position_embeddings"][0]
    side = round(np.sqrt(len(positions) - 1))
    grid = positions[1:].reshape(side, side, width)
    grid = ops.convert_to_numpy(ops.image.resize(grid, (rows, columns), "bicubic"))
    first = net.tensors["embeddings.cls_token"][0] + positions[:1]
    x = ops.pad(ops.reshape(x, (-1, rows * columns, width)), [(0, 0), (1, 0), (0, 0)])
    x = x + np.vstack([first, grid.reshape(-1, width)])
    tokens = x.shape[1]
    for name in net.numbered("encoder.layer.{}", "norm1"):
        normalised = net.layer_norm(x, f"{name}.norm1")
        query, key, value = (
            ops.reshape(
                net.dense(normalised, f"{name}.attention.attention.{part}"),
                (-1, tokens, width // 64, 64),
            )
            for part in ("query", "key", "value")
        )
        attention = ops.softmax(ops.einsum("nqhd,nkhd->nhqk", query, key) / 8)
        new = ops.einsum("nhqk,nkhd->nqhd", attention, value)
        gains = [net.tensors[f"{name}.layer_scale{step}.lambda1"] for step in (1, 2)]
        new = ops.reshape(new, (-1, tokens, width))
        x = x + net.dense(new, f"{name}.attention.output.dense", gain=gains[0])
        new = net.layer_norm(x, f"{name}.norm2")
        new = net.dense(new, f"{name}.mlp.fc1", activation="gelu")
        x = x + net.dense(new, f"{name}.mlp.fc2", gain=gains[1])
    x = net.layer_norm(x, "layernorm")
    x = ops.concatenate([x[:, 1:], ops.repeat(x[:, :1], tokens - 1, axis=1)], axis=-1)
    return ops.reshape(x, (-1, rows, columns, 2 * width))


def _stem(net: Layers, x: Any, name: str, norm: str) -> Any:
    layers = load_keras().layers
    x = net.convolve(x, name, norm=norm, activation="relu", stride=2)
    return layers.MaxPooling2D(3, 2)(layers.ZeroPadding2D(1)(x))
