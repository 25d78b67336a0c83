"""Framing the target, and making colour pictures of its bands."""

from collections.abc import Iterable, Sequence
from typing import Any

import astropy.units as u
import numpy as np
from astropy.visualization import AsinhStretch

from astrosift import ImageResource, NoDataError, OutOfRangeError

from ._pixels import in_pixels, measured, sky_and_noise

MIN_PIXELS = 4
MIN_COVERAGE = 0.25
NOTABLE_GAPS = 0.05


def crop(
    image: Any,
    *,
    pixels: int | None = None,
    field: float | u.Quantity | None = None,
    diameters: float = 0,
    shrink: bool = False,
) -> ImageResource:
    """Cut out a square centred on the target, marking what lies beyond the image.

    Parameters
    ----------
    image : `~astrosift.ImageResource`, or an object that converts to one
    pixels : int, optional
        Its width in pixels.
    field : float or `~astropy.units.Quantity`, optional
        Its width on the sky, in arcseconds if a number.
    diameters : float, optional
        Widen ``field`` to this many times the source's diameter, if that is known.
    shrink : bool, optional
        Make it no wider than the image. An image of unknown scale is then kept whole.
    """
    image = ImageResource.from_object(image)
    if pixels is None and shrink and image.pixel_scale is None:
        pixels = min(image.shape)
    elif pixels is None:
        field = u.Quantity(field, u.arcsec)
        if image.size is not None:
            field = max(field, diameters * image.size)
        pixels = round(in_pixels(field, image))
    if shrink:
        pixels = min(pixels, *image.shape)
    if pixels < MIN_PIXELS:
        raise OutOfRangeError(
            f"the field spans only {pixels} pixels of the image", cause="too_coarse"
        )
    share = image.shape[0] * image.shape[1] / pixels**2
    if share >= MIN_COVERAGE:  # else it is not worth the memory
        image = image.cutout(pixels)
        share = image.coverage.mean()
    if share < MIN_COVERAGE:
        raise NoDataError(
            f"the image covers only {share:.0%} of the field needed",
            cause="too_small",
        )
    if share < 1 - NOTABLE_GAPS:
        return image.with_note(f"{1 - share:.0%} of the field has no data")
    return image


def colour_composite(
    image: Any,
    *,
    bands: Sequence[str] = (),
    white_percentile: float = 99.5,
    softening: float = 0.2,
) -> ImageResource:
    """Make a red, green and blue picture of any bands.

    Each band is shown on an asinh stretch, with black one σ below its sky. One band
    gives a grey picture. With two bands, green is their mean. An image that is already a
    picture keeps its values.

    Parameters
    ----------
    image : `~astrosift.ImageResource`, or an object that converts to one
    bands : list of str, optional
        The bands to show as blue, green and red. By default, the image's first, middle
        and last.
    white_percentile : float, optional
        The percentile of each band that is white. White is at least 10 σ above the
        sky, so that an empty field stays dark.
    softening : float, optional
        The share of the range over which the stretch is linear.
    """
    image = ImageResource.from_object(image)

    def stretch(band: np.ndarray) -> np.ndarray:
        sky, noise = sky_and_noise(band)
        white = max(np.percentile(measured(band), white_percentile), sky + 10 * noise)
        return AsinhStretch(softening)((band - sky + noise) / (white - sky + noise))

    if image.is_picture:
        planes = list(image.bands.values())
        return _picture(image, planes * (3 // len(planes)))
    planes = list((image.select(*bands) if bands else image).bands.values())
    if len(planes) > 3:
        planes = [planes[0], planes[len(planes) // 2], planes[-1]]
    planes = [stretch(plane) for plane in planes]
    blue, red = planes[0], planes[-1]
    return _picture(image, [red, planes[1] if planes[2:] else (red + blue) / 2, blue])


def plain_picture(
    image: Any, *, clip_percent: float = 2.5, pixels: int = 512
) -> ImageResource:
    """Make the five-band picture of Awang Iskandar et al. (2020, equation 1).

    The brightest pixels of each band are clipped. Blue is then g + r/2, green is
    r/2 + i + z/2 and red is z/2 + y, each scaled to 256 levels. Pixels that a mask set
    to zero in every band take no part in the scaling, and are black.

    Parameters
    ----------
    image : `~astrosift.ImageResource`, or an object that converts to one
    clip_percent : float, optional
        The share of pixels to clip.
    pixels : int, optional
        The width to which a wider picture is cropped, about the target.
    """
    image = ImageResource.from_object(image)
    cube = image.select(*"grizy").data
    shown = cube.any(axis=0) & np.isfinite(cube).all(axis=0)
    channels = np.zeros((3, *image.shape), np.float32)
    if shown.any():
        values = cube[:, shown]
        white = np.percentile(values, 100 - clip_percent, axis=1, keepdims=True)
        g, r, i, z, y = np.minimum(values, white)
        mixed = np.array([z / 2 + y, r / 2 + i + z / 2, g + r / 2])
        mixed -= mixed.min(axis=1, keepdims=True)
        span = mixed.max(axis=1, keepdims=True)
        channels[:, shown] = np.round(255 * mixed / np.where(span, span, 1)) / 255
    channels[:, np.isnan(cube).any(axis=0)] = np.nan
    picture = _picture(image, channels)
    return picture.cutout(pixels) if min(image.shape) > pixels else picture


def _picture(image: ImageResource, channels: Iterable[np.ndarray]) -> ImageResource:
    colours = dict(zip(("red", "green", "blue"), channels, strict=True))
    return image.replace(bands=colours, unit=None, uncertainty={}, calibration={})
