"""Any DSS2 cutout, at the scale that the model knows."""

from dataclasses import dataclass

import astropy.units as u
import numpy as np

from astrosift import ImageResource, NoDataError, OutOfRangeError, SourceError, Step

PIXELS = 225
PIXEL_SCALE = 2.4 * u.arcsec
COARSEST_SCALE = 5 * u.arcsec
SMALLEST_FIELD = 2 * u.arcmin
FETCH = "leave out the file, and a DSS2 picture is fetched by name or position"
_OTHER_BANDS = "FUV NUV u g OIII V cont Ha z y J H K W1 W2 W3 W4".split()  # noqa: SIM905


@dataclass(frozen=True)
class Plates(Step):
    """Make a colour picture 9 arcmin wide, of 225 pixels, centred on the target.

    It takes a colour or grey picture, or the plate densities of DSS2's B, R or I. What
    lies beyond a smaller cutout is marked as missing. Other bands, pixels above
    5 arcsec and fields below 2 arcmin are out of range.

    Examples
    --------
    >>> from astrosift.datasets import make_nebula_picture
    >>> Plates()(make_nebula_picture(seed=0).resize(540))
    <ImageResource red, green, blue: 225 x 225 pixels of 2.4 arcsec>
    """

    takes = ImageResource

    def apply(self, image: ImageResource) -> ImageResource:
        if others := [band for band in _OTHER_BANDS if band in image]:
            raise OutOfRangeError(
                f"the model knows only DSS2 plates, not the band {others[0]}; {FETCH}",
                cause="not_dss2",
            )
        if (scale := image.pixel_scale) is None:
            raise NoDataError(
                "the image has no sky coordinates to give its scale", cause="no_scale"
            )
        if scale > COARSEST_SCALE:
            raise OutOfRangeError(
                f"the pixels are {scale:.3g} wide; the model needs {COARSEST_SCALE:g} or less",
                cause="coarse_pixels",
            )
        if (field := (min(image.shape) * scale).to(u.arcmin)) < SMALLEST_FIELD * 0.99:
            raise OutOfRangeError(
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
            raise OutOfRangeError(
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
