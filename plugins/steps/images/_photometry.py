"""The target's flux in one band."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from astrosift import OutOfRangeError

from ._aperture import Surroundings, widest_needed
from ._band import Band
from ._edge import Edge, distance_outside
from ._local_sky import Sum
from ._outline import region_within
from ._sky import smooth_sky
from ._stars import mirrored

MAX_UNSEEN = 0.3
"""The share of the target that gaps and bright stars may hide."""
LONG_TAILS = 1.15
"""How far a clipped spread understates the sky's error, as found on simulated nebulae."""


class Flux(NamedTuple):
    """Sums of pixels, in σ of their band."""

    total: float
    error: float
    mean: float  # within the outline
    mean_error: float


def flux_within(band: Band, edge: Edge) -> Flux:
    """Add up a band's light within an outline, and in the wings around it."""
    region = region_within(edge.points, band.starless.shape)
    if band.around_star and np.ptp(edge.points, axis=1).max() > 5 * band.fwhm:
        band = band.around_star  # another band shows that it is only the central star
    gaps = band.missing | flat_top(band)
    _check_gaps(band, gaps, region)
    beyond, unseen = distance_outside(region), gaps | band.hidden
    plane = _without_intruders(band, edge.points, beyond.clip(0))
    aperture, missed = widest_needed(
        Surroundings(plane, ~unseen, beyond, edge, band.fwhm)
    )
    ring = aperture.sky.ring
    light = plane - np.median(plane[ring])
    # Where a star lies on the nebula, the fainter of the two may pass for the other.
    shared = np.minimum(band.starlight, max(np.percentile(light[region], 90), 0))

    def summed(net: Sum, doubt: float = 0) -> tuple[float, float]:
        total, inside = np.vdot(net.weights, plane), net.weights * aperture.pixels
        variance = LONG_TAILS**2 * net.variance
        if (stated := band.image.uncertainty.get(band.name)) is not None:
            stated = (stated / band.noise) ** 2
            excess = stated - np.nanmedian(stated[ring])
            variance += max(np.nansum(inside**2 * excess), 0)
            variance = max(variance, np.nansum(inside**2 * stated))
        modelled = np.sum(inside * band.starlight, where=~band.hidden)
        guessed = np.sum(inside * light, where=unseen)
        mixed = np.sum(inside * shared, where=region)
        doubts = doubt, 0.05 * modelled, 0.3 * guessed, 0.3 * mixed, 0.02 * total
        return float(total), float(np.sqrt(variance + np.sum(np.square(doubts))))

    mean = np.divide(summed(aperture.sky.sum_of(region)), region.sum()).tolist()
    return Flux(*summed(aperture.whole, missed), *mean)


def _without_intruders(
    band: Band, points: np.ndarray, beyond: np.ndarray
) -> np.ndarray:
    """Replace what is far brighter or darker than the wings by what lies opposite."""
    middle = tuple(points.mean(axis=1))
    smooth = ndimage.gaussian_filter(band.starless, band.fwhm / 3)
    sky, noise = smooth_sky(smooth)
    rings = np.round(beyond).astype(int)
    near = np.arange(
        min(rings.max(), 4 * np.ptp(points[0]) + 8 * band.fwhm) + 1, dtype=int
    )
    usual = np.interp(beyond, near, ndimage.median(smooth, rings, near))
    oddness = abs(smooth - usual)
    odd = oddness > 2 * mirrored(oddness, middle) + 4 * noise + 0.3 * abs(usual - sky)
    odd = ndimage.binary_dilation(
        odd & (beyond > 0), iterations=round(band.fwhm / 2) + 1
    )
    return np.where(odd & (beyond > 0), mirrored(band.starless, middle), band.starless)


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


def _check_gaps(band: Band, gaps: np.ndarray, region: np.ndarray) -> None:
    if is_saturated(band, region):
        raise OutOfRangeError(
            "its brightest pixels are saturated or missing", cause="saturated"
        )
    if (share := (gaps | band.hidden)[region].mean()) > MAX_UNSEEN:
        raise OutOfRangeError(
            f"gaps or bright stars hide {share:.0%} of it", cause="hidden"
        )
