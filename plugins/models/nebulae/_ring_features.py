"""What the shipped model measures of an object."""

import functools
from typing import Any

import numpy as np
from scipy.interpolate import griddata
from scipy.ndimage import gaussian_filter

from astrosift import load_keras

from ...steps.pictures._plates import PIXELS
from ...steps.pictures._rings import ANGLES, CLOSE_UP, CLOSE_UP_PIXELS, SKY_LEVEL
from ._backbones import BACKBONES

_REGIONS = np.s_[:, :], np.s_[2:4, 2:4]  # of 6 x 6 places
_PATCH = CLOSE_UP // 4


def profile(rings: np.ndarray) -> np.ndarray:
    """Measure each ring's light, shape and colour, in ways that no rotation changes.

    Quantiles tell a shell from stars, and low harmonics find elongation and spikes.
    """
    light, colour = rings.mean(axis=3), rings[..., 0] - rings[..., 1]
    ranks = np.intp(ANGLES * np.array([0.05, 0.25, 0.5, 0.75, 0.95]))
    quantiles = np.sort(light, axis=2)[..., ranks]
    median = quantiles[..., 2]
    power = abs(np.fft.rfft(light, axis=2, norm="forward")) ** 2
    harmonics = np.add.reduceat(power, [1, 2, 3, 4, 5, 10], axis=2) ** 0.25
    slope = np.diff(median, axis=1, prepend=1)
    others = colour.mean(axis=2), colour.std(axis=2), slope, np.arcsinh(median / 0.03)
    measured = np.concatenate([quantiles, harmonics, np.stack(others, axis=2)], axis=2)
    return measured.reshape(len(rings), -1)


def appearance(close_up: np.ndarray, *, every_way: bool) -> np.ndarray:
    """Return MobileNetV2's features of the whole close-up and of its middle.

    With ``every_way`` they are averaged over the eight turns and reflections.
    """
    views = [close_up]
    if every_way:
        views = [
            np.rot90(one, k) for one in (close_up, close_up[::-1]) for k in range(4)
        ]
    return np.vstack([_features(view[None]) for view in views]).mean(axis=0)


def evidence_map(close_up: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return how far a weighted sum of `appearance` moves when each place is hidden."""
    starts = np.arange(0, CLOSE_UP - _PATCH + 1, _PATCH // 2)[:, None]
    strips = (np.arange(CLOSE_UP) - starts) // _PATCH == 0
    patches = np.array([np.outer(one, other) for one in strips for other in strips])
    hidden = np.where(patches[..., None], SKY_LEVEL, close_up).astype(close_up.dtype)
    change = abs((_features(hidden) - _features(close_up[None])) @ weights)
    evidence = np.tensordot(change, patches, 1) / patches.sum(axis=0)
    evidence = gaussian_filter(evidence - np.median(evidence), _PATCH / 6)

    places = CLOSE_UP_PIXELS.reshape(2, -1).T
    # Pictures are shown with their top row first.
    grid = tuple(np.mgrid[PIXELS - 1 : -1 : -2, :PIXELS:2])
    return griddata(places[::7], evidence.ravel()[::7], grid, fill_value=0).clip(0)


def _features(close_ups: np.ndarray) -> np.ndarray:
    maps = _network()(close_ups).numpy()
    pooled = [maps[:, *region].mean(axis=(1, 2)) for region in _REGIONS]
    return np.sqrt(np.hstack(pooled))


@functools.cache
def _network() -> Any:
    """Cut MobileNetV2 before its last stride: later layers tell of dogs and cars."""
    keras = load_keras()
    import tensorflow

    whole = BACKBONES["mobilenetv2"].build(CLOSE_UP)
    *_, last = (one for one in whole.layers if one.output.shape[1:] == (6, 6, 576))
    # For so small an image, Keras's own predict would take longer than the network.
    return tensorflow.function(keras.Model(whole.input, last.output), autograph=False)
