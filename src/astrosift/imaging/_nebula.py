"""Measuring a nebula's position, size, shape and fluxes, with no model."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import astropy.units as u
import numpy as np

from astrosift import ImageResource, NoDataError, SourceError

from ._band import Band
from ._masks import NebulaMask
from ._matching import CONTINUA, match_bands, registered
from ._outline import LEVEL, Outline, region_within
from ._photometry import Photometry
from ._pixels import MARK, Point, distances
from ._seeing import measure_seeing
from ._size import allowing_for_saturation, clearest, is_clipped, why_no_size

if TYPE_CHECKING:
    from astropy.coordinates import SkyCoord
    from matplotlib.axes import Axes

WINDOW = 640
"""The most pixels across that are measured at once. A wider field is binned."""
MIN_STARS = 4


class Measured(NamedTuple):
    """A value and its standard error, as Quantities."""

    value: u.Quantity
    error: u.Quantity

    def __repr__(self) -> str:
        return (
            f"{self.value.value:.4g} ± {self.error.value:.2g} {self.value.unit}".strip()
        )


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
        return NebulaMask(
            self.image, region_within([1, 1j] @ self.outline, self.image.shape)
        )

    def columns(self) -> dict[str, Any]:
        """Return the measurements by the names of their columns in a results table."""
        names = (
            "position_err",
            "axis_ratio",
            "axis_ratio_err",
            "position_angle",
            "position_angle_err",
        )
        values = {name: getattr(self, name) for name in names}
        if self.coord is not None:
            values["ra"], values["dec"] = (
                u.Quantity(one) for one in (self.coord.ra, self.coord.dec)
            )
        if self.diameter is not None:
            length = self.diameter.value
            if (scale := self.image.pixel_scale) is not None:
                values["diameter"], values["diameter_err"] = self.diameter
                length = float(length / scale) * u.pix
            values |= {"diameter_pixels": length, "diameter_band": self.band}
        pairs = {f"flux_{band}": one for band, one in self.flux.items()}
        pairs |= {
            f"surface_brightness_{k}": one for k, one in self.surface_brightness.items()
        }
        pairs |= {
            f"ratio_{top}_{bottom}": one for (top, bottom), one in self.ratios.items()
        }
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
        angle = self.position_angle
        lines: dict[str, Any] = {
            f"diameter in {self.band}": self.diameter,
            "axis ratio": self.axis_ratio
            and f"{self.axis_ratio:.2f} ± {self.axis_ratio_err:.2f}",
            "position angle": None
            if angle is None
            else Measured(angle, self.position_angle_err),
            **{f"flux in {band}": one for band, one in self.flux.items()},
            **{f"brightness in {k}": one for k, one in self.surface_brightness.items()},
            **{" / ".join(bands): one for bands, one in self.ratios.items()},
            "Ha excess": self.ha_excess,
        }
        return "\n".join(
            [*(f"{k:20} {v}" for k, v in lines.items() if v is not None), *self.notes]
        )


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
        window, bands, notes = _prepared(window, (centre.real, centre.imag))
        if best := clearest(bands):
            band, outline = best
            if not outline.is_cut and outline.shape.major < min(band.image.shape) / 2:
                break
    if not bands:
        raise NoDataError(
            "; ".join(notes),
            cause="too_small" if image.coverage.any() else "blank_image",
        )
    if not best:
        raise NoDataError(
            "nothing at the target stands out from the rest of the image",
            cause="not_detected",
        )
    points = corner + step * (
        (np.append(outline.points, outline.middle) + 0.5 + 0.5j) / band.zoom
        - 0.5
        - 0.5j
    )
    found = NebulaMeasurements(
        image=image,
        band="picture" if image.is_picture else band.name,
        outline=np.array([points.real, points.imag])[:, :-1],
        centre=(float(points[-1].real), float(points[-1].imag)),
    )
    found = _with_shape(found, band, outline, step / band.zoom, notes)
    if not all(one.is_linear for one in bands):
        notes.append("no fluxes from a picture or a photographic plate")
    if (linear := [one for one in bands if one.is_linear]) and outline.is_cut:
        notes.append("no fluxes: it reaches the edge of the image")
    elif linear:
        found = _with_fluxes(found, window, linear, band, notes)
    return replace(found, notes=tuple(notes))


def _windows(image: ImageResource) -> Iterator[tuple[ImageResource, complex, float]]:
    """Yield ever wider fields about the target, with their first pixel and its width."""
    side = float(WINDOW)
    if image.size is not None and image.pixel_scale is not None:
        side = np.fmax(side, 2.5 * float(image.size / image.pixel_scale))
    is_whole = False
    while not is_whole:
        is_whole, width = side >= max(image.shape), round(side)
        low = np.maximum(np.round(np.array(image.centre) - side / 2), 0) * (
            not is_whole
        )
        part = image if is_whole else image.cutout(width, tuple(low + (width - 1) / 2))
        step = max(max(part.shape) / WINDOW, 1)
        yield (
            part.resize(WINDOW) if step > 1 else part,
            complex(*(low + (step - 1) / 2)),
            step,
        )
        side *= 3


def _prepared(
    image: ImageResource, centre: Point
) -> tuple[ImageResource, list[Band], list[str]]:
    """Return the image registered on the stars of Hα or its first band, its bands, and notes."""
    image, slack = image.replace(notes=()), 0.0
    if image.is_picture:
        image = image.replace(bands={"grey": image.data.mean(axis=0)})
    if len(names := [name.lower() for name in image.bands]) > 1:
        seeings = [measure_seeing(plane, centre) for plane in image.bands.values()]
        image, slack = registered(
            image, seeings, names.index("ha") if "ha" in names else 0
        )
    bands, notes = [], list(image.notes)
    for name in image.bands:
        try:
            bands.append(allowing_for_saturation(Band.of(image, name, centre, slack)))
        except NoDataError as error:
            notes.append(f"{name} is not measured: {error}")
    return image, bands, notes


def _with_shape(
    found: NebulaMeasurements,
    band: Band,
    outline: Outline,
    step: float,
    notes: list[str],
) -> NebulaMeasurements:
    """Add the position, size and shape. A pixel of the band is ``step`` of the user's."""
    (major, ratio, angle), errors, image = outline.shape, outline.errors, found.image
    pixel = step * (
        u.pix if image.pixel_scale is None else image.pixel_scale.to(u.arcsec)
    )
    if image.wcs is not None:
        axis = complex(*found.centre) + np.array([0, np.exp(1j * np.nan_to_num(angle))])
        ends = image.wcs.pixel_to_world(axis.real, axis.imag).icrs
        if not outline.is_cut:
            error = np.hypot(outline.middle_error, band.slack) * pixel
            found = replace(found, coord=ends[0], position_err=error)
    if (offset := abs(outline.middle - complex(*band.centre))) > max(
        0.15 * major, band.reach
    ):
        notes.append(
            f"its middle is {offset * pixel:.3g} from the target's position, so the outline "
            "may hold a neighbour"
        )
    if reason := why_no_size(band, outline):
        notes.append(f"no diameter: {reason}")
        return found
    if outline.level != LEVEL:
        notes.append(
            "the nebula is saturated, so its edge is put at "
            f"{outline.level:.0%} of the recorded height"
        )
    elif is_clipped(band, outline):
        notes.append("the nebula's core may be saturated, and its diameter too large")
    elif band.profile and (blur := band.profile.width_at(LEVEL) / major) > 0.4:
        notes.append(f"the diameter includes the blur: a star is {blur:.0%} as wide")
    if image.pixel_scale is None:
        notes.append("the diameter is in pixels only: give the column pixel_scale")
    diameter = Measured(major * pixel, errors.major * pixel)
    found = replace(
        found, diameter=diameter, axis_ratio=ratio, axis_ratio_err=errors.ratio
    )
    if np.isnan(angle):
        return found
    if image.wcs is None:
        notes.append("no position angle: the image has no WCS to say where north is")
        return found
    on_sky = ends[0].position_angle(ends[1]).deg % 180 * u.deg
    return replace(
        found,
        position_angle=on_sky,
        position_angle_err=np.degrees(errors.angle) * u.deg,
    )


def _with_fluxes(
    found: NebulaMeasurements,
    image: ImageResource,
    bands: list[Band],
    reference: Band,
    notes: list[str],
) -> NebulaMeasurements:
    """Add the fluxes around the reference's outline, and each band over Hα or the band before."""
    flux, brightness, ratios, usable = {}, {}, {}, {}
    for band in bands:
        try:
            light = Photometry(band, reference)
            total, margin = light.total
        except SourceError as error:
            notes.append(f"no flux in {band.name}: {error}")
            continue
        usable[band.name], sigma = light, _physical_scale(band)
        flux[band.name] = Measured(total.value * sigma, total.error * sigma)
        if found.diameter and (scale := band.image.pixel_scale) is not None:
            inside = light.sum(light.weights(margin, light.region), margin)
            sigma = sigma / light.region.sum() / scale.to(u.arcsec) ** 2
            brightness[band.name] = Measured(inside.value * sigma, inside.error * sigma)
    ha = next((name for name in flux if name.lower() == "ha"), None)
    pairs = (
        [(ha, name) for name in flux if name != ha] if ha else itertools.pairwise(flux)
    )
    for bottom, top in pairs:
        if flux[bottom].value > 3 * flux[bottom].error:
            try:
                ratios[top, bottom] = _ratio(
                    image, [usable[top], usable[bottom]], reference
                )
            except SourceError as error:
                notes.append(f"no ratio {top}/{bottom}: {error}")
    over_ha = {
        top.lower(): one for (top, bottom), one in ratios.items() if bottom == ha
    }
    share = next(
        (over_ha[k] for k in map(str.lower, CONTINUA["ha"]) if k in over_ha), None
    )
    excess = share and Measured(1 - share.value, share.error)
    return replace(
        found, flux=flux, surface_brightness=brightness, ratios=ratios, ha_excess=excess
    )


def _ratio(image: ImageResource, parts: list[Photometry], reference: Band) -> Measured:
    """Return the ratio of two bands at one seeing and in one aperture, over the stars' ratio."""
    assert reference.outline is not None
    top, bottom = (one.band for one in parts)
    coarse = min(top, bottom, key=lambda band: band.zoom)
    pair = image.select(bottom.name, top.name).resize(max(coarse.image.shape))
    spare = 0.75 * reference.outline.shape.major * coarse.zoom / reference.zoom
    matched = match_bands(pair, target=coarse.centre, spare=spare, aperture=2)
    if matched.star_count < MIN_STARS:
        raise NoDataError("there are too few field stars to set its scale")
    worst = max(band.fwhm / band.zoom for band in (top, bottom))
    for number, band in enumerate([top, bottom]):
        if band.fwhm / band.zoom < 0.85 * worst:
            blurred = matched.image.select(band.name)
            again = Band.of(
                blurred.replace(calibration={}), band.name, coarse.centre, coarse.slack
            )
            parts[number] = Photometry(
                replace(again, zoom=again.zoom * coarse.zoom), reference
            )
    margin = parts[1].total[1] / parts[1].band.zoom
    # A nucleus that is taken for a star in one band alone would pass for a colour.
    has_nucleus = any(
        one.band.central_star and not one.band.around_star for one in parts
    )
    hole = min(1.5 * worst, spare / coarse.zoom / 3) * has_nucleus
    sums = []
    for light in parts:
        own, radius = (
            margin * light.band.zoom,
            distances(light.plane.shape, light.band.centre),
        )
        weights = light.weights(
            own, (light.beyond <= own) & (radius >= hole * light.band.zoom)
        )
        factor = light.band.noise * matched.scales[light.band.name] / light.band.zoom**2
        sums.append(np.multiply(light.sum(weights, own), factor))
    (above, above_error), (below, below_error) = sums
    relative = np.linalg.norm(
        [below_error / below, *matched.scale_errors.values(), 0.02]
    )
    return Measured(
        above / below * u.one,
        np.hypot(above_error, above * relative) / abs(below) * u.one,
    )


def _physical_scale(band: Band) -> u.Quantity:
    """Return what a sum of 1 σ is, in Jy if that is known and else in the band's unit."""
    meaning, scale = band.image.calibration_of(band.name), band.image.pixel_scale
    sigma = band.noise * meaning.pixel_area * (meaning.unit or u.one)
    powers = dict(zip((si := sigma.unit.decompose()).bases, si.powers, strict=True))
    if powers.get(u.rad) == -2 and scale is not None:  # a surface brightness
        sigma = sigma / meaning.pixel_area * scale.to(u.arcsec) ** 2
    elif powers.get(u.pix) == -1:
        sigma = sigma * u.pix
    if sigma.unit.is_equivalent(u.Jy):
        return sigma.to(u.Jy)
    return sigma.value * meaning.jansky * u.Jy if meaning.jansky else sigma
