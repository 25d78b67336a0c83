"""Hot pixels, and what viewers and people draw on pictures."""

import functools
from dataclasses import dataclass

import astropy.units as u
import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from astrosift import Augmentation, ImageResource, OutOfRangeError, Step

from ._plates import PIXEL_SCALE, PIXELS

_THICKEST_LINE = 6 * u.arcsec
_SHORTEST_LINE = 24 * u.arcsec
_KEEP_CLEAR = 60 * u.arcsec
_INKS = "white", "white", "black", "grey", "red", "lime", "cyan", "yellow", "magenta"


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
        if image.is_picture and (marks := _lines(np.nan_to_num(part), scale)).any():
            places = np.argwhere(marks) - np.array([y - rows.start, x - columns.start])
            if np.hypot(*places.T).min() * scale < _KEEP_CLEAR:
                raise OutOfRangeError(
                    "a reticle or another mark is drawn over the target; save the "
                    "picture without it",
                    cause="marked",
                )
            nearest = ndimage.distance_transform_edt(
                ndimage.binary_dilation(marks, iterations=2),
                return_distances=False,
                return_indices=True,
            )
            part[:] = part[:, nearest[0], nearest[1]]
            image = image.with_note("lines drawn on the picture were painted out")
        return image.with_data(planes)


def _cool(plane: np.ndarray) -> None:
    """Replace, in place, the pixels that are too sharp or too bright for any star."""
    is_known = np.isfinite(plane)
    sky = np.median(plane[is_known][::7])
    light = np.where(is_known, plane - sky, 0)
    height, width = light.shape
    padded = np.pad(light, 1, "reflect")
    around = [padded[y : y + height, x : x + width] for y, x in np.ndindex(3, 3)]
    white = functools.reduce(np.minimum, around).max()
    beside = functools.reduce(np.maximum, around[1::2])
    is_hot = (light > 0.5 * white) & (light > 6 * beside)
    if is_hot.any() or light.max() > 4 * white:
        broad = ndimage.grey_opening(light, 3)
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
        found &= ndimage.white_tophat(ink, width) > 0.25
    if not found.any():
        return found
    pieces, _ = ndimage.label(found, np.ones((3, 3)))
    is_long = [max(ink[box].shape) >= length for box in ndimage.find_objects(pieces)]
    return np.array([False, *is_long])[pieces]


@dataclass(frozen=True, kw_only=True)
class DrawMarks(Augmentation):
    """Draw a reticle, circle, box or dot about the middle of a colour picture.

    `RemoveMarks` misses marks that are faint or blurred. These copies teach a model
    that such marks mean nothing.

    Parameters
    ----------
    share : float
        The share of copies that are marked.

    Examples
    --------
    >>> from astrosift.datasets import make_nebula_picture
    >>> DrawMarks(share=1)(make_nebula_picture(seed=0), np.random.default_rng(0))
    <ImageResource red, green, blue: 225 x 225 pixels of 2.4 arcsec>
    """

    share: float = 0.2

    takes = ImageResource

    def augment(
        self, resource: ImageResource, rng: np.random.Generator
    ) -> ImageResource:
        if rng.random() >= self.share:
            return resource
        height, width = resource.shape
        # Drawn at three times the size, as a viewer would before the picture is shrunk.
        canvas = Image.new("F", (3 * width, 3 * height))
        pen, thickness = ImageDraw.Draw(canvas), int(rng.integers(1, 6))
        x, y = np.array(canvas.size) / 2 + rng.normal(0, 4, 2)
        radius = 12 * 12 ** rng.random()
        box = [x - radius, y - radius, x + radius, y + radius]
        match rng.choice(["reticle", "circle", "box", "dot"], p=[0.45, 0.4, 0.1, 0.05]):
            case "reticle":
                start = radius * rng.choice([0, 0.3])
                end = radius * rng.choice([1, 1, 30])
                for dx, dy in (1, 0), (-1, 0), (0, 1), (0, -1):
                    ends = [(x + dx * r, y + dy * r) for r in (start, end)]
                    pen.line(ends, 1, thickness)
            case "circle":
                pen.ellipse(box, None, 1, thickness)
            case "box":
                pen.rectangle(box, None, 1, thickness)
            case _:
                pen.circle((x, y), thickness, 1)
        cover = np.asarray(canvas.reduce(3))
        ink = np.asarray(Image.new("RGB", (1, 1), str(rng.choice(_INKS))))[0, 0] / 255
        return resource.with_data(
            plane + cover * (np.float32(value) - plane)
            for plane, value in zip(resource.bands.values(), ink, strict=False)
        )
