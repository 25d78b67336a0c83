"""A backbone and its head as one Keras model, for training both."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from astrosift import load_keras


def free_last_layers(network: Any, count: int) -> Any:
    """Freeze all of a network but its last convolutions or dense layers."""
    free = [layer for layer in network.layers if hasattr(layer, "kernel")][-count:]
    for layer in network.layers:
        layer.trainable = layer in free
    return network


def end_to_end(
    network: Any, head: Any, widths: Mapping[str, int], images: Sequence[str]
) -> Any:
    """Return a model of `as_inputs` in which every image passes through ``network``.

    ``widths`` counts each field's features, in the order that ``head`` takes them. A
    field that is no image, or that an example lacks, keeps its fixed features.
    """
    keras = load_keras()
    fixed = keras.Input((sum(widths.values()),))
    inputs, parts, start = [fixed], [], 0
    for name, width in widths.items():
        part, start = fixed[:, start : start + width], start + width
        if name in images:
            image, absent = keras.Input(network.input_shape[1:]), keras.Input((1,))
            seen = keras.ops.mean(network(image), axis=(1, 2))
            part = absent * part + (1 - absent) * seen
            inputs += [image, absent]
        parts.append(part)
    return keras.Model(inputs, head(keras.ops.concatenate(parts, axis=1)))


def as_inputs(
    features: np.ndarray,
    views: Sequence[np.ndarray],
    prepare: Callable[[np.ndarray], np.ndarray],
) -> list[np.ndarray]:
    """Return a batch's fixed features, then each view's images and which are absent."""
    arrays = [features]
    for images in views:
        absent = np.isnan(images).reshape(len(images), -1).max(axis=1, keepdims=True)
        arrays += [np.stack([*map(prepare, images)]), absent.astype(np.float32)]
    return arrays
