"""Turning the images among a classifier's arrays into a backbone's features."""

import functools
from typing import Any

import numpy as np

from astrosift import AstrosiftError, stack_arrays


def is_image(field: np.ndarray) -> bool:
    return field.ndim > 2


def pool(X: np.ndarray, network: Any) -> np.ndarray:
    """Replace each image by its mean features."""
    names = X.dtype.names or ()
    if not (images := [name for name in names if is_image(X[name])]):
        return X
    return stack_arrays(
        [
            {name: row[name] for name in names}
            | {name: feature_map(row[name], network).mean((0, 1)) for name in images}
            for row in X
        ]
    )


def feature_map(image: np.ndarray, network: Any) -> np.ndarray:
    """Return an image's map of features; NaN for a view that is missing."""
    if np.isnan(image).any():
        return np.full(network.output_shape[1:], np.nan, np.float32)
    pixels = as_input(image, network.input_shape[1]).astype(np.float32).tobytes()
    return _run(network, pixels)


def as_input(image: np.ndarray, pixels: int) -> np.ndarray:
    """Return a picture in three colours, at a backbone's size."""
    image = np.atleast_3d(np.nan_to_num(image))
    if image.shape[2] not in (1, 3) or image.min() < -0.01 or image.max() > 1.01:
        raise AstrosiftError(
            "A backbone takes colour or grey pictures with values from 0 to 1; "
            "add the step 'colour-composite' to the view."
        )
    if image.shape[:2] != (pixels, pixels):
        from skimage.transform import resize

        image = resize(image, (pixels, pixels))
    return np.broadcast_to(image, (pixels, pixels, 3))


def columns(pooled: np.ndarray) -> dict[str, slice]:
    """Return where each field's features lie once they are joined."""
    names = sorted(pooled.dtype.names or ())
    edges = np.cumsum([0, *(pooled[name][0].size for name in names)])
    return {name: slice(*edges[i : i + 2]) for i, name in enumerate(names)}


def join(pooled: np.ndarray) -> np.ndarray:
    return np.column_stack([pooled[name] for name in sorted(pooled.dtype.names or ())])


@functools.lru_cache(maxsize=4)
def shared_network(backbone: Any, pixels: int, folder: str | None) -> Any:
    return backbone.build(pixels, folder)


@functools.lru_cache(maxsize=128)
def _run(network: Any, pixels: bytes) -> np.ndarray:
    """Run one image, which is fastest. Classifiers that share a view share the work."""
    image = np.frombuffer(pixels, np.float32).reshape(1, *network.input_shape[1:])
    return network.predict_on_batch(image)[0]
