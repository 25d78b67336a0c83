"""Choosing the field and the number of pixels."""

from dataclasses import dataclass

import astropy.units as u

from astrosift import ImageResource, NoDataError, OutOfRangeError, Step

from ._lengths import drop_unit

MIN_PIXELS, MAX_PIXELS = 4, 4096
MIN_COVERAGE = 0.25
NOTABLE_GAPS = 0.05


@dataclass(frozen=True, kw_only=True)
class Crop(Step):
    """Cut out a square centred on the target, marking what lies beyond the image.

    Parameters
    ----------
    pixels : int, optional
        Its width in pixels.
    field : float or `~astropy.units.Quantity`, optional
        Its width on the sky, in arcseconds if a number.
    diameters : float, optional
        Widen ``field`` to this many times the source's diameter, if that is known.
    shrink : bool, optional
        Make it no wider than the image. An image of unknown scale is then kept whole.

    Examples
    --------
    >>> from astrosift.datasets import make_nebula_image
    >>> Crop(field=1 * u.arcmin)(make_nebula_image(bands=["r"])).shape
    (64, 64)
    """

    pixels: int | None = None
    field: float | u.Quantity | None = None
    diameters: float = 0
    shrink: bool = False

    takes = ImageResource

    def __post_init__(self) -> None:
        drop_unit(self, u.pix, "pixels")
        if (self.pixels is None) == (self.field is None):
            raise ValueError("Give either pixels or field.")
        if self.pixels is not None:
            _check_pixels(self.pixels)
        elif not u.Quantity(self.field, u.arcsec) > 0:
            raise ValueError("field must be above 0.")

    def apply(self, image: ImageResource) -> ImageResource:
        pixels = self.pixels or self._pixels_in_field(image)
        if self.shrink:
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

    def _pixels_in_field(self, image: ImageResource) -> int:
        if image.pixel_scale is None:
            if self.shrink:
                return min(image.shape)
            raise NoDataError("the image has no WCS to give its scale", cause="no_wcs")
        field = u.Quantity(self.field, u.arcsec)
        if image.size is not None:
            field = max(field, self.diameters * image.size)
        return round(float(field / image.pixel_scale))


@dataclass(frozen=True, kw_only=True)
class Resize(Step):
    """Resample to a square. An oblong image is first cropped about the target.

    Parameters
    ----------
    pixels : int, optional
        Its width.

    Examples
    --------
    >>> from astrosift.datasets import make_nebula_image
    >>> Resize(pixels=32)(make_nebula_image(bands=["r"])).shape
    (32, 32)
    """

    pixels: int = 224

    takes = ImageResource

    def __post_init__(self) -> None:
        drop_unit(self, u.pix, "pixels")
        _check_pixels(self.pixels)

    def apply(self, image: ImageResource) -> ImageResource:
        if image.shape[0] != image.shape[1]:
            image = image.cutout(min(image.shape))
        return image.resize(self.pixels)


def _check_pixels(pixels: int) -> None:
    if not (isinstance(pixels, int) and MIN_PIXELS <= pixels <= MAX_PIXELS):
        raise ValueError(
            f"pixels must be a whole number, {MIN_PIXELS} to {MAX_PIXELS}."
        )
