"""Hot pixels, and what viewers and people draw on pictures."""

import functools
from dataclasses import dataclass

import astropy.units as u
import numpy as np
from scipy import ndimage

from astrosift import ImageResource, OutOfRangeError, Step

from ._filters import median, opened
from ._plates import PIXEL_SCALE, PIXELS

_THICKEST_LINE = 6 * u.arcsec
_SHORTEST_LINE = 24 * u.arcsec
_KEEP_CLEAR = 60 * u.arcsec
_CLEAR_RETICLE = 0.8  # above that of every NGC object


@dataclass(frozen=True)
class RemoveMarks(Step):
    """Repair hot pixels and paint out thin drawn lines, or abstain if they hide the target.

    Run it before `Plates`, while the marks are still sharp. A line is a mark if it is
    pure white or black, or of a colour that a red and a blue plate cannot give.

    Raises
    ------
    ~astrosift.OutOfRangeError
        With the cause ``marked``, if a line comes within an arcminute of the target.

    Examples
    --------
    >>> plate = np.random.default_rng(0).normal(3000, 50, (99, 99))
    >>> plate[10, 10] = 650_000
    >>> bool(RemoveMarks()(ImageResource({"R": plate}))["R"].max() < 4000)
    True
    """

    takes = ImageResource

    def apply(self, image: ImageResource) -> ImageResource:
        scale = PIXEL_SCALE if image.pixel_scale is None else image.pixel_scale
        x, y = image.centre
        # Only this much of a large image is ever looked at.
        reach = int(PIXELS * PIXEL_SCALE / scale / 2) + 2
        rows, columns = (slice(max(int(v) - reach, 0), int(v) + reach) for v in (y, x))
        planes = image.data
        part = planes[:, rows, columns]
        if not np.isfinite(part).any(axis=(1, 2)).all():
            return image
        for plane in part:
            _cool(plane)
        if image.is_picture and (marks := _lines(part, scale)).any():
            places = np.argwhere(marks) - np.array([y - rows.start, x - columns.start])
            if np.hypot(*places.T).min() * scale < _KEEP_CLEAR:
                raise marked()
            nearest = ndimage.distance_transform_edt(
                ndimage.binary_dilation(marks, iterations=2),
                return_distances=False,
                return_indices=True,
            )
            part[:] = part[:, nearest[0], nearest[1]]
            image = image.with_note("lines drawn on the picture were painted out")
        return image.with_data(planes)


def marked(**measured: u.Quantity) -> OutOfRangeError:
    """Return the refusal of a picture that has been drawn on."""
    return OutOfRangeError(
        "a reticle or another mark is drawn over the target; save the picture without it",
        cause="marked",
        **measured,
    )


def _cool(plane: np.ndarray) -> None:
    """Replace, in place, the pixels that are too sharp or too bright for any star."""
    is_known = np.isfinite(plane)
    sky = median(plane[is_known][::7])
    light = np.where(is_known, plane - sky, 0)
    height, width = light.shape
    padded = np.pad(light, 1, "reflect")
    around = [padded[y : y + height, x : x + width] for y, x in np.ndindex(3, 3)]
    white = functools.reduce(np.minimum, around).max()
    beside = functools.reduce(np.maximum, around[1::2])
    is_hot = (light > 0.5 * white) & (light > 6 * beside)
    if is_hot.any() or light.max() > 4 * white:
        broad = opened(light, 3)
        is_hot |= (light > 4 * white) & (light > 20 * broad)
        plane[is_hot & is_known] = sky + broad[is_hot & is_known]


def _lines(planes: np.ndarray, scale: u.Quantity) -> np.ndarray:
    """Return where thin lines of ink are."""
    width = 2 * max(round(float(_THICKEST_LINE / scale) / 2), 1) + 1
    length = float(_SHORTEST_LINE / scale)
    light = planes.mean(axis=0)
    marks = _strokes(light, 0.98, width, length)
    marks |= _strokes(1 - light, 0.98, width, length)
    if len(planes) == 3:
        green_excess = abs(planes[1] - (planes[0] + planes[2]) / 2)
        marks |= _strokes(green_excess, 0.25, width + 2, length / 4)
    return marks


def _strokes(ink: np.ndarray, level: float, width: int, length: float) -> np.ndarray:
    """Return the long, narrow places in which the ink stands out and is above a level."""
    found = ink > level
    if found.any():
        ink = np.where(np.isfinite(ink), ink, 0)
        found &= ink - opened(ink, width) > 0.25
    if not found.any():
        return found
    pieces, _ = ndimage.label(found, np.ones((3, 3)))
    is_long = [max(ink[box].shape) >= length for box in ndimage.find_objects(pieces)]
    return np.array([False, *is_long])[pieces]


def has_reticle(light: np.ndarray) -> bool:
    """Return whether four bright or dark arms run from the middle along the axes.

    It finds a reticle that is too short or blurred to pass for a line. A star's spikes
    look the same.
    """
    radii = np.arange(2.0, 25)
    # Along circles, a round object has no ridges.
    aside = np.multiply.outer([0, -1, 1], 1.6 / radii)[:, None]
    angles = np.pi / 2 * np.arange(4)[:, None] + aside
    offsets = radii * np.array([np.sin(angles), np.cos(angles)])
    middles = (len(light) - 1) / 2 + np.mgrid[-0.5:1:0.5, -0.5:1:0.5].reshape(2, -1)
    places = middles[:, None, :, None, None] + offsets[:, :, None]
    arm, *sides = np.nan_to_num(ndimage.map_coordinates(light, places, order=1))
    ridges = np.array([arm - np.maximum(*sides), np.minimum(*sides) - arm])
    lasting = (ridges[..., 1:] + ridges[..., :-1]) / 2
    grain = median(abs(sides[0] - sides[1])) + 0.03
    return bool(lasting.min(axis=2).max() > _CLEAR_RETICLE * grain)
