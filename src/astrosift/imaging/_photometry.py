"""Adding up the target's light, with errors that come from the sky around it."""

import functools
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from astrosift import NoDataError, OutOfRangeError

from ._band import Band
from ._outline import region_within, sky_plane
from ._pixels import mirrored, sky_and_noise

MAX_UNSEEN = 0.3
"""The share of the target that gaps and bright stars may hide."""
MIN_SKY = 30
LEAST_HALO = 0.35
"""In σ a pixel. The real fields of the benchmark hold fainter glows of their own."""


class Sum(NamedTuple):
    """Light in σ of a pixel, and its error."""

    value: float
    error: float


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
        points = (outline.points + 0.5 + 0.5j) * zoom - 0.5 - 0.5j
        if band.around_star and zoom * outline.shape.major > 5 * band.fwhm:
            band = (
                band.around_star
            )  # another band shows that it is only the central star
        self.band, self.region = band, region_within(points, band.starless.shape)
        self.beyond = ndimage.distance_transform_edt(~self.region)
        self.unseen = band.missing | flat_top(band) | band.hidden
        if is_saturated(band, self.region):
            raise OutOfRangeError(
                "its brightest pixels are saturated or missing", cause="saturated"
            )
        if (share := self.unseen[self.region].mean()) > MAX_UNSEEN:
            raise OutOfRangeError(
                f"gaps or bright stars hide {share:.0%} of it", cause="hidden"
            )
        self.plane = self._without_intruders(points.mean())
        blur = np.sqrt(max(band.fwhm**2 - (zoom * reference.fwhm) ** 2, 0)) * bool(
            band.profile
        )
        self.least_margin = max(
            np.hypot(1.1 * zoom * outline.softness, blur), band.fwhm / 3
        )

    @functools.cached_property
    def total(self) -> tuple[Sum, float]:
        """All of the light, and the margin around the outline that holds it.

        That is the narrowest to which no wider one adds significantly, since the sky's
        error grows with the area. A level halo adds nothing until its rim is passed.
        """
        radius, fwhm = np.sqrt(self.region.sum() / np.pi), self.band.fwhm
        # The brighter the nebula, the wider the halos that can show.
        widest = radius * np.clip(self.plane[self.region].mean() / 4, 3, 10) + 4 * fwhm
        margins, weights = [self.least_margin], [self.weights(self.least_margin)]
        with suppress(NoDataError):  # the sky runs out
            while (
                margin := margins[-1] + max(0.15 * (radius + margins[-1]), fwhm / 3)
            ) < widest:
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
        return Sum(value, np.hypot(doubt, step)), margins[best]

    def weights(self, margin: float, aperture: np.ndarray | None = None) -> np.ndarray:
        """Return weights that add up an aperture, less a plane through the sky beyond a margin."""
        inside = self.beyond <= margin
        width = max(1.5 * self.band.fwhm, np.sqrt(inside.sum() / np.pi) * 0.4)
        ring = ~inside & ~self.unseen & (self.beyond < margin + width)
        if ring.sum() < max(0.2 * inside.sum(), MIN_SKY):
            raise NoDataError("there is too little sky around it", cause="too_small")
        weights = 1.0 * (inside if aperture is None else aperture)
        design, inner = (
            np.insert(np.nonzero(one), 0, 1, axis=0) for one in (ring, weights)
        )
        # Under uneven sky, the ring's inner edge says most about what lies within it.
        trust = np.exp(-2 * (self.beyond[ring] - margin) / width)
        terms = np.linalg.lstsq(design * trust @ design.T, inner.sum(axis=1))[0]
        weights[ring] = -trust * (terms @ design)
        return weights

    def sky_error(self, weights: np.ndarray, margin: float) -> float:
        """Return the scatter of a weighted sum over blank sky, from the sky's power spectrum."""
        size = np.sqrt((weights > 0).sum() / np.pi)
        blank = ~self.unseen & (self.beyond > margin)
        blank &= self.beyond < margin + 2 * size + 8 * self.band.fwhm
        sky, noise = sky_plane(self.plane, blank)
        rest = np.where(blank, self.plane - sky, 0).clip(-5 * noise, 5 * noise)
        power = abs(fft.fft2(rest) * fft.fft2(weights)) ** 2
        return float(np.sqrt(power.mean() / blank.sum()))

    def sum(self, weights: np.ndarray, margin: float) -> Sum:
        """Return a weighted sum, whose error allows for what was modelled or filled in."""
        band, inside, ring = self.band, weights.clip(0), weights < 0
        value, variance = (
            np.vdot(weights, self.plane),
            self.sky_error(weights, margin) ** 2,
        )
        if (stated := band.image.uncertainty.get(band.name)) is not None:
            stated = (stated / band.noise) ** 2
            variance += max(
                np.nansum(inside**2 * (stated - np.nanmedian(stated[ring]))), 0
            )
            variance = max(variance, np.nansum(inside**2 * stated))
        light = self.plane - np.median(self.plane[ring])
        # Where a star lies on the nebula, the fainter of the two may pass for the other.
        shared = np.minimum(
            band.starlight, max(np.percentile(light[self.region], 90), 0)
        )
        doubts = (
            0.05 * np.sum(inside * band.starlight, where=~band.hidden),
            0.3 * np.sum(inside * light, where=self.unseen),
            0.3 * np.sum(inside * shared, where=self.region),
            0.02 * value,
        )
        return Sum(float(value), float(np.sqrt(variance + np.sum(np.square(doubts)))))

    def _without_intruders(self, middle: complex) -> np.ndarray:
        """Replace what is far brighter or darker than the wings by what lies opposite."""
        band, centre = self.band, (middle.real, middle.imag)
        smooth = ndimage.gaussian_filter(band.starless, band.fwhm / 3)
        sky, noise = sky_and_noise(smooth, 4000)
        rings = self.beyond.round().astype(int)
        usual = ndimage.median(smooth, rings, np.arange(rings.max() + 1))[rings]
        oddness = abs(smooth - usual)
        odd = oddness > 2 * mirrored(oddness, centre) + 4 * noise + 0.3 * abs(
            usual - sky
        )
        odd = ndimage.binary_dilation(
            odd & ~self.region, iterations=round(band.fwhm / 2) + 1
        )
        return np.where(
            odd & ~self.region, mirrored(band.starless, centre), band.starless
        )


def flat_top(band: Band) -> np.ndarray:
    """Return the pixels that were clipped, although no header says so."""
    top = band.original.max()
    clipped = band.original >= top * (1 - 1e-5)
    # Only a simulation without noise is flat for another reason.
    has_noise = np.median(abs(np.diff(band.original[~band.missing]))) > 0.02
    return clipped & (clipped.sum() > 4 and top > 8 and has_noise)


def is_saturated(band: Band, region: np.ndarray) -> bool:
    """Return whether the brightest part of the target is missing or clipped."""
    peak = band.starless[region].max()
    lost = region & (band.missing | flat_top(band)) & ~band.hidden
    is_bright = peak > min(30, 0.5 * band.original.max())
    return bool(is_bright and (band.starless[lost] > 0.5 * peak).any())
