"""Any DSS2 cutout, without what was drawn on it, at the scale that the model knows."""

import functools
from dataclasses import dataclass

import astropy.units as u
import numpy as np
from scipy import ndimage

from astrosift import (
    ImageResource,
    NoDataError,
    OutOfRangeError,
    SourceError,
    Step,
    UnsuitableDataError,
)

from ._filters import median, opened

PIXELS = 225
PIXEL_SCALE = 2.4 * u.arcsec
COARSEST_SCALE = 5 * u.arcsec
SMALLEST_FIELD = 2 * u.arcmin
FETCH = "with a position and a network, DSS2 is fetched for the class"
_OTHER_BANDS = "FUV NUV u g Hb OIII V cont Ha NII SII z y J H K W1 W2 W3 W4".split()  # noqa: SIM905

_THICKEST_LINE = 6 * u.arcsec
_SHORTEST_LINE = 24 * u.arcsec
_KEEP_CLEAR = 60 * u.arcsec
_CLEAR_RETICLE = 0.8  # above that of every NGC object


@dataclass(frozen=True)
class Plates(Step):
    """Make a colour picture 9 arcmin wide, of 225 pixels, centred on the target.

    It takes a colour or grey picture, or the plate densities of DSS2's B, R or I. What
    lies beyond a smaller cutout is marked as missing. Other instruments and bands,
    pixels above 5 arcsec and fields below 2 arcmin are out of range, and the view then
    tries its next survey.

    Examples
    --------
    >>> from astrosift.datasets import make_nebula_picture
    >>> Plates()(make_nebula_picture(seed=0).resize(540))
    <ImageResource red, green, blue: 225 x 225 pixels of 2.4 arcsec>
    """

    takes = ImageResource

    def apply(self, image: ImageResource) -> ImageResource:
        others = [f"the band {band}" for band in _OTHER_BANDS if band in image]
        if image.instrument not in ("", "DSS2"):
            others.append(f"images from {image.instrument}")
        if others:
            raise UnsuitableDataError(
                f"the model knows only DSS2 plates, not {others[0]}; {FETCH}",
                cause="not_dss2",
            )
        if (scale := image.pixel_scale) is None:
            raise NoDataError(
                "the image has no sky coordinates to give its scale", cause="no_scale"
            )
        if scale > COARSEST_SCALE:
            raise UnsuitableDataError(
                f"the pixels are {scale:.3g} wide; the model needs {COARSEST_SCALE:g} or less",
                cause="coarse_pixels",
            )
        if (field := (min(image.shape) * scale).to(u.arcmin)) < SMALLEST_FIELD * 0.99:
            raise UnsuitableDataError(
                f"the field is {field:.2g} wide; the model needs {SMALLEST_FIELD:g} or more",
                cause="small_field",
            )
        zoom = float(scale / PIXEL_SCALE)
        image = image if image.coverage.all() else image.filled()
        image = _without_black_border(image) if image.is_picture else image
        # An odd number of pixels keeps the target on the middle one.
        pixels = min(2 * round(max(image.shape) * zoom) + 1, PIXELS)
        image = image.cutout(round(pixels / zoom))
        if image.shape != (PIXELS, PIXELS):
            image = image.resize(pixels).cutout(PIXELS)
        if image.coverage.sum() < 0.9 * float(SMALLEST_FIELD / PIXEL_SCALE) ** 2:
            raise UnsuitableDataError(
                "too little of the picture shows any sky", cause="small_field"
            )
        return _in_colour(image)


def require_plates(
    picture: ImageResource, step: str, *, any_size: bool = False
) -> None:
    """Raise unless the picture is as `Plates` leaves it."""
    fits = any_size or picture.shape == (PIXELS, PIXELS)
    if not fits or tuple(picture.bands) != ("red", "green", "blue"):
        raise SourceError(f"the step '{step}' must follow 'plates'", cause="bad_recipe")


def _without_black_border(picture: ImageResource) -> ImageResource:
    """Mark as missing the rows and columns of pure black that pad a picture."""
    planes = picture.data
    lit = planes.max(axis=0) > 0
    rows, columns = (
        np.logical_or.accumulate(line) & np.logical_or.accumulate(line[::-1])[::-1]
        for line in (lit.any(axis=1), lit.any(axis=0))
    )
    if rows.all() and columns.all():
        return picture
    return picture.with_data(np.where(np.outer(rows, columns), planes, np.nan))


def _in_colour(image: ImageResource) -> ImageResource:
    planes = list(image.bands.values())
    if image.is_picture:
        colours = planes * (3 // len(planes))
    else:
        red = image["R"] if "R" in image else planes[-1]
        red, blue = (_from_0_to_1(plane) for plane in (red, planes[0]))
        colours = [red, (red + blue) / 2, blue]
    bands = dict(zip(("red", "green", "blue"), colours, strict=True))
    return image.replace(bands=bands, unit=None)


def _from_0_to_1(plate: np.ndarray) -> np.ndarray:
    black, white = np.nanpercentile(plate, [0.1, 100])
    return ((plate - black) / ((white - black) or 1)).clip(0, 1)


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
