"""The steps. Each passes its parameters to a function of `astrosift.imaging`."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

import astropy.units as u
import numpy as np

from astrosift import ImageResource, Step, imaging
from astrosift.imaging import FieldStars as FieldStars
from astrosift.imaging import NebulaMask as NebulaMask
from astrosift.imaging import NebulaMeasurements as NebulaMeasurements
from astrosift.imaging import disk_median as disk_median

Length: TypeAlias = float | u.Quantity
MIN_PIXELS, MAX_PIXELS, MAX_RADIUS = 4, 4096, 200
# The parameters that are in pixels or angles, and those that are kept as percentages.
LENGTHS = "spare", "neighbourhoods", "max_radii", "radius", "smoothing", "reach"
PERCENTS = "percentile", "white_percentile", "clip_percent"


class _ImageStep(Step):
    takes = ImageResource

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if name in LENGTHS:
                _check_lengths(name, value)
            elif name in PERCENTS and isinstance(value, u.Quantity):
                vars(self)[name] = value.to_value(u.percent)
            elif name == "pixels" and isinstance(value, u.Quantity):
                count = value.to_value(u.pix)
                vars(self)[name] = round(count) if count == round(count) else count


def _check_lengths(name: str, value: Any) -> None:
    for one in value if isinstance(value, list | tuple) else [value]:
        if not getattr(one, "unit", u.pix).is_equivalent((u.pix, u.arcsec)):
            raise ValueError(f"{name} must be in pixels or an angle, not {one}.")


def _check_pixels(pixels: int) -> None:
    if not (isinstance(pixels, int) and MIN_PIXELS <= pixels <= MAX_PIXELS):
        raise ValueError(
            f"pixels must be a whole number, {MIN_PIXELS} to {MAX_PIXELS}."
        )


@dataclass(frozen=True, kw_only=True)
class Crop(_ImageStep):
    """Cut out a square centred on the target; see `~astrosift.imaging.crop`.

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

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.pixels is None) == (self.field is None):
            raise ValueError("Give either pixels or field.")
        if self.pixels is not None:
            _check_pixels(self.pixels)
        elif not u.Quantity(self.field, u.arcsec) > 0:
            raise ValueError("field must be above 0.")

    def apply(self, image: ImageResource) -> ImageResource:
        return imaging.crop(image, **vars(self))


@dataclass(frozen=True, kw_only=True)
class Resize(_ImageStep):
    """Resample to a square ``pixels`` wide. An oblong is first cropped about the target."""

    pixels: int = 224

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_pixels(self.pixels)

    def apply(self, image: ImageResource) -> ImageResource:
        if image.shape[0] != image.shape[1]:
            image = image.cutout(min(image.shape))
        return image.resize(self.pixels)


@dataclass(frozen=True, kw_only=True)
class ColourComposite(_ImageStep):
    """Make a colour picture of any bands; see `~astrosift.imaging.colour_composite`."""

    bands: Sequence[str] = ()
    white_percentile: float = 99.5
    softening: float = 0.2

    def apply(self, image: ImageResource) -> ImageResource:
        return imaging.colour_composite(image, **vars(self))


@dataclass(frozen=True, kw_only=True)
class Plain(_ImageStep):
    """Make the paper's five-band picture; see `~astrosift.imaging.plain_picture`."""

    clip_percent: float = 2.5
    pixels: int = 512

    def apply(self, image: ImageResource) -> ImageResource:
        return imaging.plain_picture(image, **vars(self))


@dataclass(frozen=True, kw_only=True)
class Quotient(_ImageStep):
    """Divide a line by the continuum; see `~astrosift.imaging.quotient`."""

    on: str | None = None
    continuum: Sequence[str] = ()
    softening: float = 10

    def __post_init__(self) -> None:
        if bool(self.on) != bool(self.continuum) or isinstance(self.continuum, str):
            raise ValueError("Give both on and a list of continuum bands, or neither.")
        if not self.softening > 0:
            raise ValueError("softening must be above 0.")

    def apply(self, image: ImageResource) -> ImageResource:
        return imaging.quotient(image, **vars(self))


@dataclass(frozen=True, kw_only=True)
class SubtractStars(_ImageStep):
    """Fit and subtract each star; see `~astrosift.imaging.subtract_stars`.

    The result holds the `FieldStars` that were found.
    """

    threshold: float = 3
    spare: Length = 2

    def apply(self, image: ImageResource) -> ImageResource:
        stars = imaging.subtract_stars(image, **vars(self))
        return stars.starless.with_result(stars)


@dataclass(frozen=True, kw_only=True)
class RemoveStars(_ImageStep):
    """Remove stars by the paper's median filter; see `~astrosift.imaging.remove_stars`.

    The result holds the `FieldStars` that were found.
    """

    neighbourhoods: Sequence[Length] = (15, 13, 11, 9)
    max_radii: Sequence[Length] = (25, 20, 15, 10)
    tolerances: Sequence[float] = (1.01, 1.02, 1.03, 1.04)
    top_percents: Sequence[float] = (0.3, 0.7, 1.0, 2.5)
    hardnesses: Sequence[float] = (7, 5, 3, 1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if len({len(values) for values in vars(self).values()}) > 1:
            raise ValueError("Every parameter needs one value for each pass.")
        radii = *self.neighbourhoods, *self.max_radii
        if not all(isinstance(r, u.Quantity) or 1 <= r <= MAX_RADIUS for r in radii):
            raise ValueError(f"Radii must be between 1 and {MAX_RADIUS} pixels.")

    def apply(self, image: ImageResource) -> ImageResource:
        stars = imaging.remove_stars(image, **vars(self))
        return stars.starless.with_result(stars)


class _Mask(_ImageStep):
    def region(self, image: Any) -> np.ndarray:
        """Return where the target is, as booleans of the image's shape."""
        return self._mask(image).region

    @abstractmethod
    def _mask(self, image: Any) -> imaging.NebulaMask: ...

    def apply(self, image: ImageResource) -> ImageResource:
        mask = self._mask(image)
        return mask.masked.with_result(mask)


@dataclass(frozen=True, kw_only=True)
class ContiguityMask(_Mask):
    """Set to zero what lies outside the paper's `~astrosift.imaging.contiguity_mask`.

    The result holds the `NebulaMask`.
    """

    radius: Length = 21
    percentile: float = 2.5
    min_bands: int | None = None

    def _mask(self, image: Any) -> imaging.NebulaMask:
        return imaging.contiguity_mask(image, **vars(self))


@dataclass(frozen=True, kw_only=True)
class SegmentMask(_Mask):
    """Set to zero what lies outside the target's `~astrosift.imaging.segment_mask`.

    The result holds the `NebulaMask`.
    """

    threshold: float = 1.2
    smoothing: Length = 1.5
    reach: Length = 5
    deblend: bool = True

    version = 2

    @classmethod
    def upgrade(cls, version: int, parameters: dict[str, Any]) -> dict[str, Any]:
        return parameters | {"deblend": False}

    def _mask(self, image: Any) -> imaging.NebulaMask:
        return imaging.segment_mask(image, **vars(self))


@dataclass(frozen=True)
class MeasureNebula(_ImageStep):
    """Report the target's position, size and fluxes; see `~astrosift.imaging.measure_nebula`.

    The pixels are returned unchanged, with a `NebulaMeasurements` and a `NebulaMask`.
    """

    reports: ClassVar = {
        "ra": "deg",
        "dec": "deg",
        "position_err": "arcsec",
        "diameter": "arcsec",
        "diameter_err": "arcsec",
        "diameter_pixels": "pix",
        "diameter_band": str,
        "axis_ratio": "",
        "axis_ratio_err": "",
        "position_angle": "deg",
        "position_angle_err": "deg",
        "ha_excess": "",
        "ha_excess_err": "",
        "flux_*_unit": str,
        "flux_*": "",
        "surface_brightness_*": "",
        "ratio_*": "",
    }
    descriptions: ClassVar = {
        "ra": "Right ascension (ICRS) of the middle of the outline",
        "dec": "Declination (ICRS) of the middle of the outline",
        "position_err": "Standard error of the measured position, apart from the WCS's",
        "diameter": "Major axis of the contour at a tenth of the peak",
        "diameter_pixels": "Major axis of the outline in the image's pixels",
        "diameter_band": "Band in which the outline was traced",
        "axis_ratio": "Minor axis of the outline over its major axis",
        "position_angle": "Direction of the major axis, from north through east",
        "ha_excess": "Share of the light in the H-alpha filter that is not continuum",
        "flux_*_unit": "Unit of the flux in the band {}",
        "flux_*": "Flux in the band {}, without stars",
        "surface_brightness_*": "Mean flux per square arcsecond inside the outline in {}",
        "ratio_*": "Flux ratio {}, over that of the typical field star",
    }

    def apply(self, image: ImageResource) -> ImageResource:
        found = imaging.measure_nebula(image)
        image = image.with_meta(**found.columns()).with_result(found)
        return image.with_result(found.mask).replace(notes=(*image.notes, *found.notes))
