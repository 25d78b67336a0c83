"""The centre of a picture at every crop size at once."""

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy import ndimage

from astrosift import ArrayResource, ImageResource, Step

from ._plates import PIXELS, require_plates

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from scipy.sparse import csr_array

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
        planes, rank = resource.data.reshape(3, -1), sky_pixels.size // 5
        sky = np.partition(planes[:, sky_pixels], rank)[:, [rank]]
        span = np.nanmax(planes, axis=1, keepdims=True) - sky + 1e-6
        levels = np.where(covered, (planes - sky) / span, 0)
        close_up = [
            ndimage.map_coordinates(band, CLOSE_UP_PIXELS, order=1)
            for band in levels.reshape(3, PIXELS, PIXELS)
        ]
        lifted = SKY_LEVEL + (1 - SKY_LEVEL) * np.stack(close_up, axis=-1)
        rings = _rings(levels[0], levels[2], covered)
        arrays = {"close_up": lifted.clip(0, 1), "rings": rings}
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
def _weights() -> "csr_array":
    """Return the Gaussian weight of each pixel in each cell of the grid."""
    from scipy import sparse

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
