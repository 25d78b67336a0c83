"""Measuring a nebula's position, size, shape and fluxes, with no model."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import astropy.units as u
import numpy as np
from scipy import ndimage

from astrosift import ImageResource, NoDataError

from ._band import Band
from ._masks import NebulaMask
from ._matching import registered
from ._outline import LEVEL, Outline, region_within
from ._photometry import Measured, measure_fluxes
from ._pixels import MARK, Point, directions, values_at, widest_disk, zoomed

if TYPE_CHECKING:
    from astropy.coordinates import SkyCoord
    from matplotlib.axes import Axes

WINDOW = 640
"""The most pixels across that are measured at once. A wider field is binned."""
RESOLVED = 1.25
"""How many times wider than a star the target must be."""
MAX_ERROR, MAX_ERROR_IN_GLARE = 0.2, 1 / 3
LEAST_ON_A_PLATE, SPREAD_ON_A_PLATE = 30 * u.arcsec, 1.7
"""DSS2 shows saturated nebulae under 30″ as 1.7 times larger than OpenNGC has them."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class NebulaMeasurements:
    """What `measure_nebula` found. What it could not measure is `None`, or absent.

    The diameter, fluxes, surface brightnesses, ratios and Hα excess are each a pair of
    Quantities, ``value`` and ``error``.

    Attributes
    ----------
    image : `~astrosift.ImageResource`
    band : str
        The band in which the outline was traced.
    outline : `~numpy.ndarray`
        The x and y, in ``image``, of the contour at a tenth of the peak.
    centre : tuple of float
        The pixel (x, y) in its middle.
    coord, position_err : `~astropy.coordinates.SkyCoord`, `~astropy.units.Quantity`
        That place on the sky, and its error apart from the WCS's own.
    diameter
        The length of the major axis; in pixels if the image has no scale.
    axis_ratio, axis_ratio_err : float
        The minor axis over the major.
    position_angle, position_angle_err : `~astropy.units.Quantity`
        The direction of the major axis, from north through east. It needs a WCS.
    flux, surface_brightness : dict
        By band. The surface brightness is the mean within the outline.
    ratios : dict
        By pair of bands, on a scale on which the typical field star has 1.
    ha_excess
        The share of the light in the Hα filter that is not continuum.
    notes : tuple of str
        What was left out or looks doubtful, and why.
    """

    image: ImageResource
    band: str
    outline: np.ndarray
    centre: Point
    coord: SkyCoord | None = None
    position_err: u.Quantity | None = None
    diameter: Measured | None = None
    axis_ratio: float | None = None
    axis_ratio_err: float | None = None
    position_angle: u.Quantity | None = None
    position_angle_err: u.Quantity | None = None
    flux: Mapping[str, Measured] = field(default_factory=dict)
    surface_brightness: Mapping[str, Measured] = field(default_factory=dict)
    ratios: Mapping[tuple[str, str], Measured] = field(default_factory=dict)
    ha_excess: Measured | None = None
    notes: tuple[str, ...] = ()

    @property
    def mask(self) -> NebulaMask:
        """The pixels inside the outline."""
        region = region_within([1, 1j] @ self.outline, self.image.shape)
        return NebulaMask(self.image, region)

    def columns(self) -> dict[str, Any]:
        """Return the measurements by the names of their columns in a results table."""
        shape = "axis_ratio", "axis_ratio_err", "position_angle", "position_angle_err"
        values = {name: getattr(self, name) for name in ("position_err", *shape)}
        if (coord := self.coord) is not None:
            values |= {"ra": u.Quantity(coord.ra), "dec": u.Quantity(coord.dec)}
        if self.diameter is not None:
            length = self.diameter.value
            if (scale := self.image.pixel_scale) is not None:
                values["diameter"], values["diameter_err"] = self.diameter
                length = float(length / scale) * u.pix
            values |= {"diameter_pixels": length, "diameter_band": self.band}
        pairs = {f"flux_{band}": one for band, one in self.flux.items()}
        for band, one in self.surface_brightness.items():
            pairs[f"surface_brightness_{band}"] = one
        pairs |= {f"ratio_{a}_{b}": v for (a, b), v in self.ratios.items()}
        pairs |= {"ha_excess": self.ha_excess} if self.ha_excess else {}
        for name, (value, error) in pairs.items():
            name = re.sub(r"\W+", "_", name, flags=re.ASCII)
            values[name], values[f"{name}_err"] = float(value.value), float(error.value)
            if name.startswith("flux_"):
                values[f"{name}_unit"] = str(value.unit) or "pixel values"
        return {name: value for name, value in values.items() if value is not None}

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the outline on the image, on ``ax`` or in a new figure."""
        ax = self.image.plot(ax)
        ax.fill(*self.outline, fill=False, color=MARK, linewidth=1)
        ax.set_title(f"{self.diameter or 'no size'} in {self.band}")
        return ax

    def __repr__(self) -> str:
        return f"<NebulaMeasurements: {self.diameter or 'no size'} in {self.band}>"

    def __str__(self) -> str:
        ratio, angle = self.axis_ratio, self.position_angle
        angle = None if angle is None else Measured(angle, self.position_angle_err)
        values: dict[str, Any] = {
            f"diameter in {self.band}": self.diameter,
            "axis ratio": ratio and f"{ratio:.2f} ± {self.axis_ratio_err:.2f}",
            "position angle": angle,
            **{f"flux in {band}": one for band, one in self.flux.items()},
            **{f"brightness in {k}": one for k, one in self.surface_brightness.items()},
            **{" / ".join(bands): one for bands, one in self.ratios.items()},
            "Ha excess": self.ha_excess,
        }
        lines = [f"{name:20} {one}" for name, one in values.items() if one is not None]
        return "\n".join([*lines, *self.notes])


def measure_nebula(image: Any) -> NebulaMeasurements:
    """Measure the target's position, size and shape, and its flux in each band, without stars.

    The diameter is the major axis of the contour at a tenth of the peak. A target that
    is no wider than a star has fluxes but no size. A picture or a photographic plate
    gives a size but no fluxes. Raises `~astrosift.NoDataError` if nothing is there.

    Parameters
    ----------
    image : `~astrosift.ImageResource`, or an object that converts to one
        The target is at its ``coord``, or else in its middle.

    Examples
    --------
    >>> from astrosift.datasets import make_nebula_image
    >>> found = measure_nebula(make_nebula_image("round", bands=["r", "Ha"], seed=1))
    >>> found.band, bool(found.ha_excess.value > 0.8)
    ('Ha', True)
    """
    image = ImageResource.from_object(image)
    for window, corner, step in _windows(image):
        centre = (complex(*image.centre) - corner) / step
        window, bands, notes = _prepared(window, centre)
        if best := _clearest(bands):
            band, outline = best
            if not outline.is_cut and outline.shape.major < min(band.image.shape) / 2:
                break
    if not bands:
        cause = "too_small" if image.coverage.any() else "blank_image"
        raise NoDataError("; ".join(notes), cause=cause)
    if not best:
        reason = "nothing at the target stands out from the rest of the image"
        raise NoDataError(reason, cause="not_detected")
    points = corner + step * zoomed(outline.points, 1 / band.zoom)
    middle = complex(corner + step * zoomed(outline.middle, 1 / band.zoom))
    found = _shape(image, middle, band, step / band.zoom, notes)
    if not all(one.is_linear for one in bands):
        notes.append("no fluxes from a picture or a photographic plate")
    if (linear := [one for one in bands if one.is_linear]) and outline.is_cut:
        notes.append("no fluxes: it reaches the edge of the image")
    elif linear:
        found |= measure_fluxes(window, linear, band, "diameter" in found, notes)
    return NebulaMeasurements(
        image=image,
        band="picture" if image.is_picture else band.name,
        outline=np.array([points.real, points.imag]),
        centre=(middle.real, middle.imag),
        notes=tuple(notes),
        **found,
    )


def _windows(image: ImageResource) -> Iterator[tuple[ImageResource, complex, float]]:
    """Yield ever wider fields about the target, with their first pixel and its width."""

    def binned(part: ImageResource, low: Any) -> tuple[ImageResource, complex, float]:
        step = max(max(part.shape) / WINDOW, 1)
        part = part.resize(WINDOW) if step > 1 else part
        return part, complex(*(low + (step - 1) / 2)), step

    side = float(WINDOW)
    if image.size is not None and image.pixel_scale is not None:
        side = np.fmax(side, 2.5 * float(image.size / image.pixel_scale))
    while side < max(image.shape):
        low, width = np.round(np.array(image.centre) - side / 2).clip(0), round(side)
        yield binned(image.cutout(width, tuple(low + (width - 1) / 2)), low)
        side *= 3
    yield binned(image, np.zeros(2))


def _prepared(
    image: ImageResource, centre: complex
) -> tuple[ImageResource, list[Band], list[str]]:
    """Return the image registered on the stars of Hα or its first band, its bands, and notes."""
    image, slack = image.replace(notes=()), 0.0
    if image.is_picture:
        image = image.replace(bands={"grey": image.data.mean(axis=0)})
    if len(names := [name.lower() for name in image.bands]) > 1:
        first = names.index("ha") if "ha" in names else 0
        image, _, slack = registered(image, (centre.real, centre.imag), first)
    bands, notes = [], list(image.notes)
    for name in image.bands:
        try:
            bands.append(Band(image, name, centre, slack).with_only_the_target())
        except NoDataError as error:
            notes.append(f"{name} is not measured: {error}")
    return image, bands, notes


def _shape(
    image: ImageResource, middle: complex, band: Band, step: float, notes: list[str]
) -> dict[str, Any]:
    """Return the position, size and shape. A pixel of the band is ``step`` of the user's."""
    assert band.outline is not None
    outline, scale = band.outline, image.pixel_scale
    found: dict[str, Any] = {}
    (major, ratio, angle), errors = outline.shape, outline.errors
    pixel = step * (u.pix if scale is None else scale.to(u.arcsec))
    if image.wcs is not None:
        axis = middle + np.array([0, np.exp(1j * np.nan_to_num(angle))])
        ends = image.wcs.pixel_to_world(axis.real, axis.imag).icrs
        if not outline.is_cut:
            error = np.hypot(outline.middle_error, band.slack) * pixel
            found |= {"coord": ends[0], "position_err": error}
    if (offset := abs(outline.middle - band.centre)) > max(0.15 * major, band.reach):
        notes.append(
            f"its middle is {offset * pixel:.3g} from the target's position, so the outline "
            "may hold a neighbour"
        )
    if reason := _why_no_size(band, outline):
        notes.append(f"no diameter: {reason}")
        return found
    if outline.level != LEVEL:
        notes.append(
            "the nebula is saturated, so its edge is put at "
            f"{outline.level:.0%} of the recorded height"
        )
    elif band.is_saturated(outline.region):
        notes.append("the nebula's core may be saturated, and its diameter too large")
    elif band.profile and (blur := band.profile.width_at(LEVEL) / major) > 0.4:
        notes.append(f"the diameter includes the blur: a star is {blur:.0%} as wide")
    if scale is None:
        notes.append("the diameter is in pixels only: give the column pixel_scale")
    found["diameter"] = Measured(major * pixel, errors.major * pixel)
    found |= {"axis_ratio": ratio, "axis_ratio_err": errors.ratio}
    if np.isfinite(angle) and image.wcs is None:
        notes.append("no position angle: the image has no WCS to say where north is")
    elif np.isfinite(angle):
        found["position_angle"] = ends[0].position_angle(ends[1]).deg % 180 * u.deg
        found["position_angle_err"] = np.degrees(errors.angle) * u.deg
    return found


def _clearest(bands: Sequence[Band]) -> tuple[Band, Outline] | None:
    """Return the band that shows the target best. Catalogues' sizes are from Hα."""
    shown = [(band, band.outline) for band in bands if band.outline]
    sized = [pair for pair in shown if not _why_no_size(*pair)] or shown
    if not shown:
        return None
    size = np.median([outline.shape.major / band.zoom for band, outline in sized])

    def clarity(pair: tuple[Band, Outline]) -> tuple[bool, float, float]:
        band, outline = pair
        # Remains of stars make an outline uncertain, and unlike the other bands'.
        oddness = abs(np.log(outline.shape.major / band.zoom / size))
        score = min(np.exp(0.5 - oddness), 1) / (0.13 + outline.errors.ratio)
        score *= min(outline.significance, 50) * min(size * band.zoom / band.fwhm, 6)
        favour = 2 if band.name.lower() == "ha" else 1
        is_whole = not band.is_saturated(outline.region)
        return is_whole, favour * score, outline.significance

    return max(sized, key=clarity)


def _why_no_size(band: Band, outline: Outline) -> str:
    """Return why a band that shows the target cannot give its size; empty if it can."""
    major, region, scale = outline.shape.major, outline.region, band.image.pixel_scale
    clipped = band.is_saturated(region)
    if outline.is_cut:
        return "it reaches the edge of the image"
    if clipped and _is_like_a_bright_star(band, outline):
        return "it is saturated, and cannot be told from a bright star"
    if band.profile is None:
        half = outline.widths[0.5]
        if half < 12 and not (outline.widths[0.8] > 0.7 * half and half > 6):
            return "there are no field stars to show that it is resolved"
    else:
        width = band.profile.width_at(outline.level)
        doubt = 2 * outline.errors.major * (outline.level == LEVEL)
        # Two or three stars in a row are long, but nowhere thicker than one.
        is_thick = outline.thickness > RESOLVED * band.fwhm or major > 8 * band.fwhm
        if not is_thick or major < max(RESOLVED * width, width + doubt):
            return "it is unresolved"
    is_broad_glare = outline.level != LEVEL and outline.thickness > 5 * band.fwhm
    most_error = MAX_ERROR_IN_GLARE if is_broad_glare else MAX_ERROR
    is_vague = outline.errors.major > most_error * major
    if clipped and (is_vague or (outline.level == LEVEL and not band.is_linear)):
        return "its edge is lost in the glare of its saturated core"
    if is_vague:
        return "its edge is lost in the noise"
    if band.is_linear:
        return ""
    own_light = (band.starless[region] - np.median(band.starless)).sum()
    if band.starlight[region].sum() > own_light:
        return "it cannot be told from the glow of a neighbour"
    least = LEAST_ON_A_PLATE * (SPREAD_ON_A_PLATE if clipped else 1)
    # A picture whose stars are sharper than a plate's spreads a nebula less.
    shortest = major - outline.errors.major
    if scale is not None and shortest * scale < least and shortest < 15 * band.fwhm:
        return "it may be under 30″, and a plate or a picture spreads so small a nebula"
    return ""


def _is_like_a_bright_star(band: Band, outline: Outline) -> bool:
    """Return whether a saturated target is small, or round with a halo, or has four spikes."""
    major, ratio, _ = outline.shape
    has_halo = outline.level >= 0.5 and outline.widths[0.3] > 2.2 * outline.widths[0.8]
    is_small = outline.thickness < 2.7 * band.fwhm and major < 12 * band.fwhm
    # A neighbour may draw the outline aside, but not the widest disk within it.
    middle, _ = widest_disk(outline.region)
    spokes = directions(180)[:, None] * outline.thickness * np.linspace(0.7, 1.5, 12)
    values = values_at(band.original, middle + spokes)
    between = np.maximum(np.roll(values, 10, axis=0), np.roll(values, -10, axis=0))
    rays = ndimage.maximum_filter1d(np.median(values - between, axis=1), 5, mode="wrap")
    has_spikes = rays.reshape(4, -1).min(axis=0).max() > max(0.03 * outline.peak, 0.5)
    return is_small or (ratio > 0.8 and has_halo) or has_spikes
