"""The centre of a picture at every crop size at once, and what the model measures of it."""

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy import ndimage, sparse
from scipy.ndimage import gaussian_filter

from astrosift import ArrayResource, ImageResource, Step

from ._architectures import early_mobilenet_v2
from ._backbones import BACKBONES, Backbone
from ._layers import NumpyLayers
from ._plates import PIXELS, require_plates

if TYPE_CHECKING:
    from matplotlib.axes import Axes

RADII = np.concatenate([[0.6, 1.4, 2.3, 3.2, 4.2, 5.3], np.geomspace(6.5, 100, 16)])
ANGLES = 48
CLOSE_UP = 96
SKY_LEVEL = 0.05

_MIDDLE = PIXELS // 2
_OFFSETS = np.indices((CLOSE_UP, CLOSE_UP)) - (CLOSE_UP - 1) / 2
CLOSE_UP_PIXELS = _MIDDLE + _OFFSETS * (
    0.4 + 0.7 * (2 * np.hypot(*_OFFSETS) / CLOSE_UP) ** 2
)
"""The row and column in the picture of each pixel of the close-up."""

_CIRCLE = np.flatnonzero(np.hypot(*np.indices((PIXELS, PIXELS)) - _MIDDLE) < 105)

_REGIONS = np.s_[:, :], np.s_[2:4, 2:4]  # of 6 x 6 places
_PATCH = CLOSE_UP // 4
_SLOPE = np.add.outer(np.arange(CLOSE_UP), 0.4 * np.arange(CLOSE_UP))


@dataclass(frozen=True)
class Rings(Step):
    """Sample a picture about its centre, with each band's sky at 0 and white at 1.

    Run it after `Plates`. It gives `RingNetwork` its arrays:

    ``close_up``
        The central 4 arcmin, as through a fisheye lens that enlarges the middle.
    ``rings``
        The red and blue plates on a log-polar grid, of shape (radii, angles, 2).
    ``diameter``
        The object's size in arcseconds, if `FindTarget` has measured it.

    Examples
    --------
    >>> from astrosift.datasets import make_nebula_picture
    >>> Rings()(make_nebula_picture(seed=0))
    <ArrayResource close_up(96, 96, 3), rings(22, 48, 2)>
    """

    takes = ImageResource

    def apply(self, resource: ImageResource) -> ArrayResource:
        require_plates(resource, "rings")
        covered = resource.coverage.ravel()
        sky_pixels = _CIRCLE[covered[_CIRCLE]][::3]
        levels = []
        for band in "red", "green", "blue":
            pixels = resource[band].ravel()
            sky = np.partition(pixels[sky_pixels], sky_pixels.size // 5)[
                sky_pixels.size // 5
            ]
            span = np.nanmax(pixels) - sky + 1e-6
            levels.append(np.where(covered, (pixels - sky) / span, 0))
        close_up = [
            ndimage.map_coordinates(
                band.reshape(PIXELS, PIXELS), CLOSE_UP_PIXELS, order=1
            )
            for band in levels
        ]
        lifted = SKY_LEVEL + (1 - SKY_LEVEL) * np.stack(close_up, axis=-1)
        arrays = {
            "close_up": lifted.clip(0, 1),
            "rings": _rings(levels[0], levels[2], covered),
        }
        if (diameter := resource.measured.get("picture_diameter")) is not None:
            arrays["diameter"] = diameter.to_value("arcsec")
        return _Sampled(arrays, **resource.context)


class _Sampled(ArrayResource):
    def draw(self, ax: "Axes") -> None:
        ax.imshow(self.data["close_up"], origin="lower")
        ax.set(xticks=[], yticks=[], xlabel="The centre, through a fisheye lens")


def _rings(red: np.ndarray, blue: np.ndarray, covered: np.ndarray) -> np.ndarray:
    weight = _weights() @ covered.astype(np.float32)
    rings = np.column_stack([_weights() @ red, _weights() @ blue])
    rings /= np.maximum(weight, 1e-3)[:, None]
    missing = weight < 0.3
    # Beyond a small cutout's edge, continue the sky of its outermost part.
    rings[missing] = np.median(rings[~missing][-3 * ANGLES :], axis=0)
    return rings.reshape(len(RADII), ANGLES, 2).clip(-0.2, 1)


@functools.cache
def _weights() -> sparse.csr_array:
    """Return the Gaussian weight of each pixel in each cell of the grid."""
    y, x = (np.indices((PIXELS, PIXELS)) - _MIDDLE).reshape(2, -1)
    angles = np.linspace(0, 2 * np.pi, ANGLES, endpoint=False)[:, None]
    cos, sin, distance = np.cos(angles), np.sin(angles), np.hypot(x, y)
    rings = []
    for radius, spacing in zip(RADII, np.gradient(RADII), strict=True):
        depth = max(0.35 * spacing, 0.5)
        width = max(0.4 * 2 * np.pi * radius / ANGLES, 0.5)
        near = np.flatnonzero(abs(distance - radius) < 3 * depth)
        along = x[near] * cos + y[near] * sin - radius
        across = y[near] * cos - x[near] * sin
        weights = np.exp(-((along / depth) ** 2 + (across / width) ** 2) / 2)
        weights[weights < 0.02] = 0
        weights /= weights.sum(axis=1, keepdims=True)
        cell, pixel = np.nonzero(weights)
        entries = weights[cell, pixel], (cell, near[pixel])
        rings.append(sparse.csr_array(entries, (ANGLES, PIXELS**2), np.float32))
    return sparse.vstack(rings, "csr")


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
    return backbone, NumpyLayers(backbone.read().tensors, backbone.epsilon)
