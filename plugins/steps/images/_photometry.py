"""The target's flux in one band."""

from typing import NamedTuple

import numpy as np
from astropy.stats import mad_std
from scipy import ndimage

from astrosift import NoDataError, OutOfRangeError

from ._band import Band
from ._outline import region_within
from ._sky import smooth_sky
from ._stars import mirrored

MAX_UNSEEN = 0.3
"""The share of the target that gaps and bright stars may hide."""
CONFUSION_TAILS = 1.35
"""How far a robust spread understates confusion, as found on simulated nebulae."""


class Flux(NamedTuple):
    """Sums of pixels, in σ of their band."""

    total: float
    error: float
    mean: float  # within the outline
    mean_error: float


def flux_within(band: Band, reference: Band) -> Flux:
    """Add up a band's light in the outline of another, and in the wings around it."""
    points, softness = _outline_in(band, reference)
    region = region_within(points, band.starless.shape)
    if band.around_star and np.ptp(points, axis=1).max() > 5 * band.fwhm:
        band = band.around_star  # another band shows that it is only the central star
    gaps = band.missing | flat_top(band)
    beyond = ndimage.distance_transform_edt(~region)
    radius = np.sqrt(region.sum() / np.pi)
    _check_gaps(band, gaps, region)
    plane, blank = _without_intruders(band, points, beyond), ~(gaps | band.hidden)
    step = max(softness, band.fwhm / 2, radius / 8)

    def net(margin: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the light above the sky that lies just outside a margin, and that sky."""
        inner = margin + softness / 2
        outer = np.hypot(1.3 * (radius + inner), 2.5 * band.fwhm) - radius
        ring = blank & (beyond > inner) & (beyond < outer)
        if ring.sum() < max(0.2 * (beyond <= margin).sum(), 30):
            raise NoDataError("there is too little sky around it", cause="too_small")
        return plane - _plane_through(plane, ring), ring

    # Widen the aperture for as long as that adds light.
    margin, gain, left_out = softness, 0.0, 0.0
    light, ring = net(margin)
    scatter = _Scatter(band.starless, blank & (beyond > step))
    while margin < max(plane.shape):
        try:
            wider, wider_ring = net(margin + step)
        except NoDataError:
            left_out = 2 * gain  # it was still growing when the sky ran out
            break
        inner, total = beyond <= margin, wider[beyond <= margin + step].sum()
        added = (beyond <= margin + step) & ~inner
        gain = total - light[inner].sum()
        least = 0.003 if margin < max(radius, 3 * band.fwhm) else 0.02
        if gain < max(3 * scatter.of_sum(added.sum()), least * abs(total)):
            break
        margin, light, ring = margin + step, wider, wider_ring
    aperture = beyond <= margin

    def summed(area: np.ndarray, doubt: float = 0) -> tuple[float, float]:
        total, count = light[area].sum(), area.sum()
        variance = scatter.variance(count) * (1 + count / ring.sum())
        if (stated := band.image.uncertainty.get(band.name)) is not None:
            stated = (stated / band.noise) ** 2
            variance += max(
                np.nansum(stated[area]) - count * np.nanmedian(stated[ring]), 0
            )
            variance = max(variance, np.nansum(stated[area]))
        modelled = band.starlight[area & ~band.hidden].sum()
        guessed = light[area & (gaps | band.hidden)].sum()
        doubts = doubt, 0.05 * modelled, 0.3 * guessed, 0.02 * total
        return float(total), float(np.sqrt(variance + np.sum(np.square(doubts))))

    return Flux(
        *summed(aperture, left_out), *np.divide(summed(region), region.sum()).tolist()
    )


def _outline_in(band: Band, reference: Band) -> tuple[np.ndarray, float]:
    """Return an outline and its softness as they would be at a band's resolution."""
    assert reference.outline is not None
    if reference.outline.is_cut:
        raise NoDataError("it reaches the edge of the image", cause="too_small")
    points = band.from_image(reference.to_image(reference.outline.points))
    zoom = band.zoom[0] / reference.zoom[0]
    blur = max(band.fwhm**2 - (zoom * reference.fwhm) ** 2, 0) if band.profile else 0
    middle = points.mean(axis=1, keepdims=True)
    growth = np.sqrt(1 + blur / np.hypot(*(points - middle)).clip(0.1) ** 2)
    softness = np.sqrt((zoom * reference.outline.softness) ** 2 + 0.1 * blur)
    return middle + (points - middle) * growth, max(softness, band.fwhm / 4)


class _Scatter:
    """How sums over blank sky scatter, which includes confusion and shared noise."""

    def __init__(self, plane: np.ndarray, blank: np.ndarray) -> None:
        self.sides, self.levels = [1], [smooth_sky(plane[blank])[1]]
        values = np.where(blank, plane, 0)
        while (side := 2 * self.sides[-1]) <= min(plane.shape) / 6:
            share = ndimage.uniform_filter(1.0 * blank, side, mode="constant")
            means = ndimage.uniform_filter(values, side, mode="constant")
            means = means / np.where(share > 0.7, share, np.nan)
            # The sky's slope is fitted, so only its curvature counts.
            bends = np.concatenate(
                [(m[2 * side :] - 2 * m[side:-side] + m[: -2 * side])[::2, ::2].ravel()
                 for m in (means, means.T)]
            )  # fmt: skip
            if np.isfinite(bends).sum() < side**2:
                break
            self.sides.append(side)
            self.levels.append(side * mad_std(bends, ignore_nan=True) / np.sqrt(6))

    def of_sum(self, pixels: int) -> float:
        """Return the standard deviation of a sum over a compact patch."""
        side = np.sqrt(pixels)
        levels = np.maximum.accumulate(self.levels)
        return float(side * np.interp(side, self.sides, levels))

    def variance(self, pixels: int) -> float:
        """Return that sum's variance, allowing for the long tails of confusion."""
        white = pixels * self.levels[0] ** 2
        return white + CONFUSION_TAILS**2 * (self.of_sum(pixels) ** 2 - white)


def _plane_through(plane: np.ndarray, sky: np.ndarray) -> np.ndarray:
    y, x = np.nonzero(sky)
    terms = np.linalg.lstsq(np.column_stack([np.ones(len(x)), x, y]), plane[sky])[0]
    rows, columns = np.ogrid[: plane.shape[0], : plane.shape[1]]
    return terms[0] + terms[1] * columns + terms[2] * rows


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
