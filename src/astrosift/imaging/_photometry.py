"""Adding up the target's light, with errors that come from the sky around it."""

import functools
import itertools
from contextlib import suppress
from typing import Any, NamedTuple

import astropy.units as u
import numpy as np
from scipy import fft, ndimage

from astrosift import ImageResource, NoDataError, OutOfRangeError, SourceError

from . import _pixels as pixels
from ._band import Band
from ._matching import CONTINUA, match_bands
from ._outline import region_within, sky_plane
from ._pixels import mirrored, radius_of, sky_and_noise

MAX_UNSEEN = 0.3
"""The share of the target that gaps and bright stars may hide."""
MIN_SKY = 30
MIN_STARS = 4
LEAST_HALO = 0.35
"""In σ a pixel. The real fields of the benchmark hold fainter glows of their own."""


class Measured(NamedTuple):
    """A value and its standard error, as Quantities."""

    value: u.Quantity
    error: u.Quantity

    def __repr__(self) -> str:
        value, error = self
        return f"{value.value:.4g} ± {error.value:.2g} {value.unit}".strip()


class Photometry:
    """Sums of a band's light in apertures that follow an outline.

    Parameters
    ----------
    band : Band
    reference : Band
        The band whose outline it is, which may be sharper or on another grid.
    """

    def __init__(self, band: Band, reference: Band) -> None:
        outline, zoom = reference.outline, band.zoom / reference.zoom
        assert outline is not None
        points = pixels.zoomed(outline.points, zoom)
        if band.around_star and zoom * outline.shape.major > 5 * band.fwhm:
            # Another band shows that it is only the central star.
            band = band.around_star
        self.band, self.region = band, region_within(points, band.starless.shape)
        self.beyond = pixels.distances_beyond(self.region)
        self.unseen = band.lost | band.hidden
        if band.is_saturated(self.region):
            raise OutOfRangeError(
                "its brightest pixels are saturated or missing", cause="saturated"
            )
        if (share := self.unseen[self.region].mean()) > MAX_UNSEEN:
            raise OutOfRangeError(
                f"gaps or bright stars hide {share:.0%} of it", cause="hidden"
            )
        self.plane = self._without_intruders(points.mean())
        blur = np.sqrt(max(band.fwhm**2 - (zoom * reference.fwhm) ** 2, 0))
        spread = np.hypot(1.1 * zoom * outline.softness, blur if band.profile else 0)
        self.least_margin = max(spread, band.fwhm / 3)

    @functools.cached_property
    def total(self) -> tuple[np.ndarray, float]:
        """All of the light with its error, and the margin around the outline that holds it.

        That is the narrowest to which no wider one adds significantly, since the sky's
        error grows with the area. A level halo adds nothing until its rim is passed.
        """
        radius, fwhm = radius_of(self.region), self.band.fwhm
        # The brighter the nebula, the wider the halos that can show.
        widest = radius * np.clip(self.plane[self.region].mean() / 4, 3, 10) + 4 * fwhm
        margin = self.least_margin
        margins, weights = [margin], [self.weights(margin)]
        with suppress(NoDataError):  # the sky runs out
            while (margin := margin + max(0.15 * (radius + margin), fwhm / 3)) < widest:
                weights.append(self.weights(margin))
                margins.append(margin)
        sums = np.array([np.vdot(one, self.plane) for one in weights])
        areas = np.array([np.sum(self.beyond <= one) for one in margins])
        error = functools.cache(lambda n: self.sky_error(weights[n], margins[n]))
        best, last = 0, len(sums) - 1
        while any(
            sums[n] - sums[best] > LEAST_HALO * (areas[n] - areas[best])
            and sums[n] - sums[best] > 3 * error(n)
            for n in range(best + 1, last + 1)
        ):
            best += 1
        # Wings go on past the last gain that was clear.
        while 0 < best < last and sums[best + 1] - sums[best] > error(best + 1):
            best += 1
        step = np.diff(sums)[min(best, last - 1)] if last else 0
        value, doubt = self.sum(weights[best], margins[best])
        return np.array([value, np.hypot(doubt, step)]), margins[best]

    def weights(self, margin: float, aperture: np.ndarray | None = None) -> np.ndarray:
        """Return weights that add up an aperture, less a plane through the sky beyond a margin."""
        inside = self.beyond <= margin
        width = max(1.5 * self.band.fwhm, 0.4 * radius_of(inside))
        ring = ~inside & ~self.unseen & (self.beyond < margin + width)
        if ring.sum() < max(0.2 * inside.sum(), MIN_SKY):
            raise NoDataError("there is too little sky around it", cause="too_small")
        weights = 1.0 * (inside if aperture is None else aperture)
        design = np.insert(np.nonzero(ring), 0, 1, axis=0)
        inner = np.insert(np.nonzero(weights), 0, 1, axis=0)
        # Under uneven sky, the ring's inner edge says most about what lies within it.
        trust = np.exp(-2 * (self.beyond[ring] - margin) / width)
        terms = np.linalg.lstsq(design * trust @ design.T, inner.sum(axis=1))[0]
        weights[ring] = -trust * (terms @ design)
        return weights

    def sky_error(self, weights: np.ndarray, margin: float) -> float:
        """Return the scatter of a weighted sum over blank sky, from the sky's power spectrum."""
        furthest = margin + 2 * radius_of(weights > 0) + 8 * self.band.fwhm
        blank = ~self.unseen & (self.beyond > margin) & (self.beyond < furthest)
        sky, noise = sky_plane(self.plane, blank)
        rest = np.where(blank, self.plane - sky, 0).clip(-5 * noise, 5 * noise)
        power = abs(fft.fft2(rest) * fft.fft2(weights)) ** 2
        return float(np.sqrt(power.mean() / blank.sum()))

    def sum(self, weights: np.ndarray, margin: float) -> np.ndarray:
        """Return a weighted sum and its error, which allows for what was modelled or filled in."""
        band, inside, ring = self.band, weights.clip(0), weights < 0
        value = np.vdot(weights, self.plane)
        variance = self.sky_error(weights, margin) ** 2
        if (stated := band.image.uncertainty.get(band.name)) is not None:
            stated = (stated / band.noise) ** 2
            extra = np.nansum(inside**2 * (stated - np.nanmedian(stated[ring])))
            variance = max(variance + max(extra, 0), np.nansum(inside**2 * stated))
        light = self.plane - np.median(self.plane[ring])
        # Where a star lies on the nebula, the fainter of the two may pass for the other.
        shared = band.starlight.clip(max=max(np.percentile(light[self.region], 90), 0))
        doubts = (
            0.05 * np.sum(inside * band.starlight, where=~band.hidden),
            0.3 * np.sum(inside * light, where=self.unseen),
            0.3 * np.sum(inside * shared, where=self.region),
            0.02 * value,
        )
        return np.array([value, np.sqrt(variance + np.sum(np.square(doubts)))])

    def _without_intruders(self, middle: complex) -> np.ndarray:
        """Replace what is far brighter or darker than the wings by what lies opposite."""
        plane, fwhm, outside = self.band.starless, self.band.fwhm, ~self.region
        smooth = ndimage.gaussian_filter(plane, fwhm / 3)
        sky, noise = sky_and_noise(smooth, 4000)
        rings = self.beyond.round().astype(int)
        usual = ndimage.median(smooth, rings, np.arange(rings.max() + 1))[rings]
        oddness = abs(smooth - usual)
        limit = 2 * mirrored(oddness, middle) + 4 * noise + 0.3 * abs(usual - sky)
        odd = outside & (oddness > limit)
        odd = ndimage.binary_dilation(odd, iterations=round(fwhm / 2) + 1)
        return np.where(odd & outside, mirrored(plane, middle), plane)


def measure_fluxes(
    image: ImageResource,
    bands: list[Band],
    reference: Band,
    has_size: bool,
    notes: list[str],
) -> dict[str, Any]:
    """Return the fluxes around the reference's outline, and each band over Hα or the one before."""
    flux, brightness, ratios, sums = {}, {}, {}, {}
    for band in bands:
        try:
            light = Photometry(band, reference)
            total, margin = light.total
        except SourceError as error:
            notes.append(f"no flux in {band.name}: {error}")
            continue
        sums[band.name], sigma = light, _physical_scale(band)
        flux[band.name] = Measured(*total * sigma)
        if has_size and (scale := band.image.pixel_scale) is not None:
            inside = light.sum(light.weights(margin, light.region), margin)
            sigma = sigma / light.region.sum() / scale.to(u.arcsec) ** 2
            brightness[band.name] = Measured(*inside * sigma)
    ha = next((name for name in flux if name.lower() == "ha"), None)
    pairs = [(ha, one) for one in flux if one != ha] if ha else itertools.pairwise(flux)
    found: dict[str, Any] = {"flux": flux, "surface_brightness": brightness}
    for bottom, top in pairs:
        if flux[bottom].value > 3 * flux[bottom].error:
            try:
                ratios[top, bottom] = _ratio(image, sums[top], sums[bottom], reference)
            except SourceError as error:
                notes.append(f"no ratio {top}/{bottom}: {error}")
    over_ha = {top.lower(): ratios[top, over] for top, over in ratios if over == ha}
    for continuum in CONTINUA["ha"]:
        if share := over_ha.get(continuum.lower()):
            found.setdefault("ha_excess", Measured(1 - share.value, share.error))
    return found | {"ratios": ratios}


def _ratio(
    image: ImageResource, top: Photometry, bottom: Photometry, reference: Band
) -> Measured:
    """Return the ratio of two bands at one seeing and in one aperture, over the stars' ratio."""
    assert reference.outline is not None
    coarse = min(top.band, bottom.band, key=lambda band: band.zoom)
    pair = image.select(bottom.band.name, top.band.name).resize(max(coarse.image.shape))
    target = coarse.centre.real, coarse.centre.imag
    spare = 0.75 * reference.outline.shape.major * coarse.zoom / reference.zoom
    matched = match_bands(pair, target=target, spare=spare, aperture=2)
    if matched.star_count < MIN_STARS:
        raise NoDataError("there are too few field stars to set its scale")
    worst = max(one.band.fwhm / one.band.zoom for one in (top, bottom))

    def at_worst_seeing(light: Photometry) -> Photometry:
        if light.band.fwhm / light.band.zoom >= 0.85 * worst:
            return light
        blurred = matched.image.replace(calibration={})
        band = Band(blurred, light.band.name, coarse.centre, coarse.slack)
        band.zoom *= coarse.zoom
        return Photometry(band.with_only_the_target(), reference)

    top, bottom = at_worst_seeing(top), at_worst_seeing(bottom)
    # A nucleus that is taken for a star in one band alone would pass for a colour.
    bands = top.band, bottom.band
    has_nucleus = any(band.central_star and not band.around_star for band in bands)
    hole = min(1.5 * worst, spare / coarse.zoom / 3) * has_nucleus

    def scaled_sum(light: Photometry) -> np.ndarray:
        band = light.band
        margin = bottom.total[1] / bottom.band.zoom * band.zoom
        aperture = pixels.distances(band.image.shape, band.centre) >= hole * band.zoom
        weights = light.weights(margin, aperture & (light.beyond <= margin))
        factor = band.noise * matched.scales[band.name] / band.zoom**2
        return factor * light.sum(weights, margin)

    (above, above_error), (below, below_error) = scaled_sum(top), scaled_sum(bottom)
    doubt = np.linalg.norm([below_error / below, *matched.scale_errors.values(), 0.02])
    error = np.hypot(above_error, above * doubt) / abs(below)
    return Measured(above / below * u.one, error * u.one)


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
