"""What the shipped model measures of an object."""

import functools

import numpy as np
from scipy.ndimage import gaussian_filter

from astrosift import AstrosiftError

from ...steps.pictures._plates import PIXELS
from ...steps.pictures._rings import ANGLES, CLOSE_UP, CLOSE_UP_PIXELS, SKY_LEVEL
from ._architectures import early_mobilenet_v2
from ._backbones import BACKBONES, Backbone
from ._numpy_layers import NumpyLayers

_REGIONS = np.s_[:, :], np.s_[2:4, 2:4]  # of 6 x 6 places
_PATCH = CLOSE_UP // 4
_SLOPE = np.add.outer(np.arange(CLOSE_UP), 0.4 * np.arange(CLOSE_UP))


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


def appearance(close_up: np.ndarray, turns: int) -> np.ndarray:
    """Return MobileNetV2's features of the whole close-up and of its middle.

    They are averaged over some of its eight turns and reflections. Those are chosen by
    where the light lies, so a picture that comes turned gives the same features.
    """
    return _appearance(close_up.astype(np.float32).tobytes(), turns)


@functools.lru_cache(maxsize=128)  # A model's heads share the work.
def _appearance(pixels: bytes, turns: int) -> np.ndarray:
    close_up = np.frombuffer(pixels, np.float32).reshape(CLOSE_UP, CLOSE_UP, 3)
    views = [np.rot90(one, k) for one in (close_up, close_up[::-1]) for k in range(4)]
    views.sort(key=lambda view: np.sum(view[..., 1] * _SLOPE))
    return np.mean([_features(view) for view in views[:: 8 // turns]], axis=0)


def evidence_map(close_up: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return how far a weighted sum of `appearance` moves when each place is hidden."""
    from scipy.interpolate import griddata

    starts = np.arange(0, CLOSE_UP - _PATCH + 1, _PATCH // 2)[:, None]
    strips = (np.arange(CLOSE_UP) - starts) // _PATCH == 0
    patches = np.array([np.outer(one, other) for one in strips for other in strips])
    hidden = np.where(patches[..., None], SKY_LEVEL, close_up).astype(close_up.dtype)
    change = abs((np.array([*map(_features, hidden)]) - _features(close_up)) @ weights)
    evidence = np.tensordot(change, patches, 1) / patches.sum(axis=0)
    evidence = gaussian_filter(evidence - np.median(evidence), _PATCH / 6)
    # The outer places cover far more sky, and would otherwise fill the map.
    (yy, yx), (xy, xx) = map(np.gradient, CLOSE_UP_PIXELS)
    evidence /= yy * xx - yx * xy

    places = CLOSE_UP_PIXELS.reshape(2, -1).T
    # Pictures are shown with their top row first.
    grid = tuple(np.mgrid[PIXELS - 1 : -1 : -2, :PIXELS:2])
    return griddata(places[::7], evidence.ravel()[::7], grid, fill_value=0).clip(0)


def _features(close_up: np.ndarray) -> np.ndarray:
    backbone, layers = _network()
    maps = early_mobilenet_v2(layers, backbone.scaled(close_up))
    return np.sqrt(np.hstack([maps[region].mean(axis=(0, 1)) for region in _REGIONS]))


@functools.cache
def _network() -> tuple[Backbone, NumpyLayers]:
    backbone = BACKBONES["mobilenetv2"]
    assert isinstance(backbone, Backbone)
    layers = NumpyLayers(backbone.read().tensors, backbone.epsilon)
    if "blocks.5.0.conv_pw" not in layers:
        raise AstrosiftError(f"These are not the weights of {backbone.repository}.")
    return backbone, layers
