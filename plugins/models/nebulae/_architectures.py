"""The pretrained networks, each as a function from pixels to a map of features.

Depths and widths are read from the checkpoint, so one function serves a whole family.
"""

from collections.abc import Iterator
from itertools import count, takewhile
from typing import Any

import numpy as np

from astrosift import load_keras

from ._layers import Layers


def densenet(net: Layers, x: Any) -> Any:
    """DenseNet (Huang et al. 2017)."""
    layers = load_keras().layers
    x = _stem(net, x, "features.conv0", "features.norm0")
    for block in range(1, 5):
        pattern = f"features.denseblock{block}.denselayer{{}}"
        for name in _numbered(net, pattern, "conv1", start=1):
            new = net.normalise_and_rectify(x, f"{name}.norm1")
            new = net.convolve(
                new, f"{name}.conv1", norm=f"{name}.norm2", activation="relu"
            )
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
        for index, name in enumerate(_numbered(net, f"blocks.{stage}.{{}}", "conv_dw")):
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
        for index, name in enumerate(_numbered(net, f"layer{stage}.{{}}", "conv1")):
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
                x = net.convolve(
                    x, shortcut, norm=f"{name}.downsample.1", stride=stride
                )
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
        return net.convolve(
            x, f"{name}.conv", norm=f"{name}.bn", activation="relu", **options
        )

    def branches(x: Any, block: str, number: int, **last: Any) -> Iterator[Any]:
        for name in (f"{block}.branch{index}" for index in range(number)):
            chain = _numbered(net, f"{name}.{{}}", "conv") or [name]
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
        for block in _numbered(net, f"{repeat}.{{}}", "conv2d"):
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
    for name in _numbered(net, "encoder.layer.{}", "norm1"):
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


def _numbered(net: Layers, pattern: str, member: str, start: int = 0) -> list[str]:
    """Return the names that fit ``pattern``, for as long as each has a ``member``."""
    names = map(pattern.format, count(start))
    return list(takewhile(lambda name: f"{name}.{member}" in net, names))
