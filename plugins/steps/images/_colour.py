"""Bands made into colour pictures."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import astropy.units as u
import numpy as np
from astropy.visualization import AsinhStretch

from astrosift import ImageResource, Step

from ._lengths import drop_unit
from ._sky import measured, sky_and_noise


@dataclass(frozen=True, kw_only=True)
class ColourComposite(Step):
    """Make a red, green and blue picture of any bands.

    Each band is shown on an asinh stretch, with black one σ below its sky. One band
    gives a grey picture. With two bands, green is their mean. An image that is already a
    picture keeps its values.

    Parameters
    ----------
    bands : list of str, optional
        The bands to show as blue, green and red. By default, the image's first, middle
        and last.
    white_percentile : float, optional
        The percentile of each band that is white. White is at least 10 σ above the
        sky, so that an empty field stays dark.
    softening : float, optional
        The share of the range over which the stretch is linear.

    Examples
    --------
    >>> from astrosift.datasets import make_nebula_image
    >>> list(ColourComposite()(make_nebula_image()).bands)
    ['red', 'green', 'blue']
    """

    bands: Sequence[str] = ()
    white_percentile: float = 99.5
    softening: float = 0.2

    takes = ImageResource

    def __post_init__(self) -> None:
        drop_unit(self, u.percent, "white_percentile")

    def apply(self, image: ImageResource) -> ImageResource:
        if image.is_picture:
            planes = list(image.bands.values())
            return _picture(image, planes * (3 // len(planes)))
        planes = list(
            (image.select(*self.bands) if self.bands else image).bands.values()
        )
        if len(planes) > 3:
            planes = [planes[0], planes[len(planes) // 2], planes[-1]]
        planes = [self._stretch(plane) for plane in planes]
        blue, red = planes[0], planes[-1]
        return _picture(
            image, [red, planes[1] if planes[2:] else (red + blue) / 2, blue]
        )

    def _stretch(self, band: np.ndarray) -> np.ndarray:
        sky, noise = sky_and_noise(band)
        white = max(
            np.percentile(measured(band), self.white_percentile), sky + 10 * noise
        )
        return AsinhStretch(self.softening)(
            (band - sky + noise) / (white - sky + noise)
        )


@dataclass(frozen=True, kw_only=True)
class Plain(Step):
    """Make the five-band picture of Awang Iskandar et al. (2020, equation 1).

    The brightest pixels of each band are clipped. Blue is then g + r/2, green is
    r/2 + i + z/2 and red is z/2 + y, each scaled to 256 levels. Pixels that a mask set
    to zero in every band take no part in the scaling, and are black.

    Parameters
    ----------
    clip_percent : float, optional
        The share of pixels to clip.
    pixels : int, optional
        The width to which a wider picture is cropped, about the target.

    Examples
    --------
    >>> from astrosift.datasets import make_nebula_image
    >>> Plain()(make_nebula_image(bands=list("grizy"))).is_picture
    True
    """

    clip_percent: float = 2.5
    pixels: int = 512

    takes = ImageResource

    def __post_init__(self) -> None:
        drop_unit(self, u.percent, "clip_percent")
        drop_unit(self, u.pix, "pixels")

    def apply(self, image: ImageResource) -> ImageResource:
        cube = image.select(*"grizy").data
        shown = cube.any(axis=0) & np.isfinite(cube).all(axis=0)
        channels = np.zeros((3, *image.shape), np.float32)
        if shown.any():
            values = cube[:, shown]
            white = np.percentile(
                values, 100 - self.clip_percent, axis=1, keepdims=True
            )
            g, r, i, z, y = np.minimum(values, white)
            mixed = np.array([z / 2 + y, r / 2 + i + z / 2, g + r / 2])
            mixed -= mixed.min(axis=1, keepdims=True)
            span = mixed.max(axis=1, keepdims=True)
            channels[:, shown] = np.round(255 * mixed / np.where(span, span, 1)) / 255
        channels[:, np.isnan(cube).any(axis=0)] = np.nan
        picture = _picture(image, channels)
        return (
            picture.cutout(self.pixels) if min(image.shape) > self.pixels else picture
        )


def _picture(image: ImageResource, channels: Iterable[np.ndarray]) -> ImageResource:
    colours = dict(zip(("red", "green", "blue"), channels, strict=True))
    return image.replace(bands=colours, unit=None, uncertainty={}, calibration={})
