"""Fluxes in physical units, and their ratios on the scale of the field stars."""

import itertools
from dataclasses import replace

import astropy.units as u
import numpy as np
from astropy.stats import mad_std
from photutils.aperture import ApertureStats, CircularAnnulus, CircularAperture
from scipy import spatial

from astrosift import SourceError

from ._band import Band
from ._edge import edge_of
from ._nebula import Measured, NebulaMeasurements
from ._photometry import Flux, flat_top, flux_within

MIN_STARS = 4
CONTINUA = "cont", "sr", "r"


def with_fluxes(
    found: NebulaMeasurements, bands: list[Band], reference: Band, notes: list[str]
) -> NebulaMeasurements:
    """Add the fluxes within the outline of a band, and a note for any that is left out."""
    linear = [one for one in bands if one.image.calibration_of(one.name).linear]
    if len(linear) < len(bands):
        notes.append("no fluxes from a picture or a photographic plate")
    if not linear:
        return found
    if reference.outline and reference.outline.is_cut:
        notes.append("no fluxes: it reaches the edge of the image")
        return found
    edge = edge_of(reference)
    sums: dict[str, Flux] = {}
    flux, brightness = {}, {}
    for band in linear:
        try:
            sums[band.name] = one = flux_within(band, edge.in_band(band, reference))
        except SourceError as error:
            notes.append(f"no flux in {band.name}: {error}")
            continue
        factor, unit = _physical_scale(band)
        sigma = factor * (unit or u.one)
        flux[band.name] = Measured(one.total * sigma, one.error * sigma)
        if found.diameter and (scale := band.image.pixel_scale) is not None:
            sigma = sigma / scale.to(u.arcsec) ** 2
            brightness[band.name] = Measured(one.mean * sigma, one.mean_error * sigma)
    ratios = _ratios({band.name: band for band in linear}, sums, notes)
    continua = {top.lower(): v for (top, ha), v in ratios.items() if ha.lower() == "ha"}
    share = next((continua[name] for name in CONTINUA if name in continua), None)
    excess = share and Measured(1 - share.value, share.error)
    return replace(
        found, flux=flux, surface_brightness=brightness, ratios=ratios, ha_excess=excess
    )


def _ratios(
    bands: dict[str, Band], sums: dict[str, Flux], notes: list[str]
) -> dict[tuple[str, str], Measured]:
    """Return each band over Hα, or without Hα, over the band before it."""
    pairs = [(later, earlier) for earlier, later in itertools.pairwise(sums)]
    for ha in (name for name in sums if name.lower() == "ha"):
        pairs = [(name, ha) for name in sums if name != ha]
    ratios, unscaled = {}, []
    for top, bottom in pairs:
        if sums[bottom].total < 3 * sums[bottom].error:
            continue
        if (stars := _star_ratio(bands[top], bands[bottom])) is None:
            unscaled.append(f"{top}/{bottom}")
            continue
        divisor = sums[bottom].total * stars[0]
        ratio = sums[top].total / divisor
        relative = np.hypot(sums[bottom].error / sums[bottom].total, stars[1])
        error = np.hypot(sums[top].error / divisor, ratio * relative)
        ratios[top, bottom] = Measured(ratio * u.one, error * u.one)
    if unscaled:
        notes.append(f"too few field stars to set the scale of {', '.join(unscaled)}")
    return ratios


def _physical_scale(band: Band) -> tuple[float, u.UnitBase | None]:
    """Return what a sum of 1 σ is, in Jy if that is known and else in the band's unit."""
    meaning, scale = band.image.calibration_of(band.name), band.image.pixel_scale
    unit, factor = meaning.unit, band.noise * meaning.pixel_area
    if unit is not None:
        powers = dict(zip((si := unit.decompose()).bases, si.powers, strict=True))
        if powers.get(u.rad) == -2 and scale is not None:  # a surface brightness
            unit, factor = (
                unit * u.arcsec**2,
                band.noise * scale.to_value("arcsec") ** 2,
            )
        elif powers.get(u.pix) == -1:
            unit = unit * u.pix
        if unit.is_equivalent(u.Jy):
            return factor * unit.to(u.Jy), u.Jy
    return (factor * meaning.jansky, u.Jy) if meaning.jansky else (factor, unit)


def _star_ratio(first: Band, second: Band) -> tuple[float, float] | None:
    """Return the field stars' median flux in one band over another, and its error."""
    if min(len(first.field_stars), len(second.field_stars)) < MIN_STARS:
        return None
    here, there = (
        band.to_image(np.array([(s.x, s.y) for s in band.field_stars]).T)
        for band in (first, second)
    )
    distance, match = spatial.KDTree(there.T).query(here.T)
    same = distance < max(first.fwhm / first.zoom[0], second.fwhm / second.zoom[0]) / 2
    if same.sum() < MIN_STARS:
        return None
    fluxes = np.array(
        [
            _star_fluxes(first, here[:, same]),
            _star_fluxes(second, there[:, match[same]]),
        ]
    )
    usable = np.flatnonzero((fluxes > 0).all(axis=0))
    if len(usable) < MIN_STARS:
        return None
    brightest = usable[np.argsort(-fluxes[:, usable].prod(axis=0))[:30]]
    logarithms = np.log(fluxes[0, brightest] / fluxes[1, brightest])
    error = 1.25 * mad_std(logarithms) / np.sqrt(len(brightest))
    return float(np.exp(np.median(logarithms))), float(np.hypot(error, 0.02))


def _star_fluxes(band: Band, points: np.ndarray) -> np.ndarray:
    """Return the fluxes of stars; NaN for those that are faint or have gaps."""
    places, radius = band.from_image(points).T, 2.5 * band.fwhm
    circles = CircularAperture(places, radius)
    plane = np.where(band.missing | flat_top(band), np.nan, band.original)
    sky = ApertureStats(band.starless, CircularAnnulus(places, radius, 1.6 * radius))
    stars = ApertureStats(plane, circles)
    fluxes = stars.sum - sky.median * circles.area
    is_whole = np.isclose(stars.sum_aper_area.value, circles.area)
    return np.where(is_whole & (fluxes > 8 * np.sqrt(circles.area)), fluxes, np.nan)
