"""Turn a light curve as a mission delivers it into one fit for a power spectrum."""

from dataclasses import dataclass

import astropy.units as u
import numpy as np
from astropy.units import cds

from astrosift import LightCurveResource, NoDataError, OutOfRangeError, Step

from ._overlap import overlapping_share

MIN_POINTS = 100
MAX_SPAN = 30 * u.yr
MAX_OVERLAP = 0.1  # files of one star that overlap at their ends have less
LONGEST_UNBROKEN_GAP = 0.6  # days; the flux may jump across a longer one
NODES_PER_SIGMA = 8


@dataclass(frozen=True, kw_only=True)
class CleanLightCurve(Step):
    """Drop bad points, stitch, detrend and clip a light curve, and give it in ppm.

    A point is bad if it is not finite, is exactly zero, or has a flag in
    ``meta["quality_mask"]``; with no mask, any flag counts. Flux without a unit may be in counts,
    relative, in magnitudes, or about zero; the notes say how it was taken. Of points
    at the same time the first is kept, and the curve is refused if many disagree.

    Parameters
    ----------
    trend_days : float, optional
        The standard deviation of the Gaussian window that finds the trend. The default
        keeps everything above 2 µHz.
    clip_sigma : float, optional
        Points this many robust standard deviations from the trend are dropped.
    cadence_minutes : float, optional
        Faster data are averaged to this cadence, or to that of the slowest part.
    """

    takes = LightCurveResource

    trend_days: float = 2.5
    clip_sigma: float = 5.0
    cadence_minutes: float = 10.0

    def apply(self, resource: LightCurveResource) -> LightCurveResource:
        rows = _good_rows(resource)
        time = resource.time.value[rows].astype(float)
        breaks = np.diff(time) > LONGEST_UNBROKEN_GAP
        if resource.segment is not None:
            breaks |= np.diff(resource.segment[rows]) != 0
        piece = np.concatenate([[0], np.cumsum(breaks)])
        if np.median(np.diff(time)) > 1.05 / 24:
            raise OutOfRangeError(
                f"the points are {np.median(np.diff(time)):.3g} d apart; a giant's "
                "oscillations need at least one an hour (is the time in days?)"
            )
        flux, assumption = _in_ppm(resource.flux[rows], piece)

        kept = np.ones(time.size, bool)
        for _ in range(2):  # so that outliers do not bend the final trend
            residual = flux - _trend(time, flux, kept, piece, self.trend_days)
            scatter = 1.4826 * np.median(np.abs(residual[kept]))
            kept = np.abs(residual) <= self.clip_sigma * scatter
        if scatter < 1e-3:
            raise OutOfRangeError("the flux is constant: there are no oscillations")

        time, flux = _average(
            time[kept], residual[kept], piece[kept], self.cadence_minutes / 1440
        )
        cleaned = LightCurveResource(time << u.day, flux << cds.ppm, **resource.context)
        if assumption:
            cleaned = cleaned.with_note(f"the flux has no unit; taken as {assumption}")
        if (clipped := 1 - kept.mean()) > 0.01:
            cleaned = cleaned.with_note(f"{clipped:.0%} of the points were outliers")
        return cleaned


def _good_rows(curve: LightCurveResource) -> np.ndarray:
    """Return the usable rows in order of time, each time once."""
    good = curve.replace(
        quality_mask=curve.meta.get("quality_mask", curve.quality_mask)
    ).usable
    time, flux = curve.time.value[good], curve.flux.value[good]
    times, first, rank = np.unique(time, return_index=True, return_inverse=True)
    if times.size < MIN_POINTS:
        raise NoDataError(
            f"the light curve has {times.size} points that are finite and not flagged; "
            f"at least {MIN_POINTS} are needed"
        )
    if (span := np.ptp(times) * u.day) > MAX_SPAN:
        raise OutOfRangeError(
            f"the light curve spans {span:.4g}; the limit is {MAX_SPAN:.0f} "
            "(are all times in days, from one origin?)"
        )
    if (share := overlapping_share(time, flux, first, rank)) > MAX_OVERLAP:
        raise OutOfRangeError(
            f"{share:.0%} of the time is covered again with another flux, as when a file "
            "holds several stars, or several versions of one; give only one"
        )
    return np.flatnonzero(good)[first]


def _in_ppm(flux: u.Quantity, piece: np.ndarray) -> tuple[np.ndarray, str]:
    """Return the flux in ppm, and what had to be assumed for that."""
    values = flux.value.astype(float)
    low, middle, high = np.percentile(values, [16, 50, 84])
    about_zero = low <= 0
    if flux.unit.is_equivalent(u.mag):
        return _from_magnitudes((values - middle) * flux.unit.to(u.mag)), ""
    if flux.unit == u.one and 2 < middle < 25 and high - low < 0.2 * middle:
        return _from_magnitudes(values - middle), "magnitudes"
    if not about_zero:
        level = np.bincount(piece, values) / np.bincount(piece)
        return (values / np.where(level > 0, level, middle)[piece] - 1) * 1e6, ""
    if flux.unit != u.one and flux.unit.is_equivalent(u.one):
        return values * flux.unit.to(cds.ppm), ""
    # Giants vary by 80 to 8,000 ppm, so the scatter tells these three apart.
    scatter = (high - low) / 2
    if scatter < 0.03:
        return values * 1e6, "relative"
    return (values * 1e3, "parts per thousand") if scatter < 15 else (values, "ppm")


def _from_magnitudes(difference: np.ndarray) -> np.ndarray:
    return (10 ** (-0.4 * np.clip(difference, -20, 20)) - 1) * 1e6


def _trend(
    time: np.ndarray,
    flux: np.ndarray,
    kept: np.ndarray,
    piece: np.ndarray,
    sigma: float,
) -> np.ndarray:
    """Return a Gaussian-weighted running line, fitted to each piece by itself."""
    # Pieces are set further apart than the window reaches, so one pass does them all.
    steps = np.where(np.diff(piece) > 0, 5 * sigma, np.diff(time))
    x = np.concatenate([[0], np.cumsum(steps)]) * NODES_PER_SIGMA / sigma
    node = np.rint(x).astype(int)
    reach = 4 * NODES_PER_SIGMA
    window = np.exp(-0.5 * (np.arange(-reach, reach + 1) / NODES_PER_SIGMA) ** 2)

    def smooth(values: np.ndarray) -> np.ndarray:
        sums = np.bincount(node, values * kept, node[-1] + 2)
        return np.convolve(sums, window)[reach:-reach]

    total = smooth(np.ones_like(x)) + 1e-30
    mean_x, mean_flux = smooth(x) / total, smooth(flux) / total
    spread = np.abs(smooth(x * x) / total - mean_x**2)
    slope = (smooth(x * flux) / total - mean_x * mean_flux) / (spread + 0.1)
    nodes = np.arange(total.size)
    return np.interp(x, nodes, mean_flux + slope * (nodes - mean_x))


def _average(
    time: np.ndarray, flux: np.ndarray, piece: np.ndarray, cadence: float
) -> tuple[np.ndarray, np.ndarray]:
    """Average neighbouring points, so that every part has about one cadence."""
    steps = np.diff(time, prepend=-np.inf)
    pieces = np.split(steps, np.flatnonzero(np.diff(piece)) + 1)
    slowest = max([cadence, *(np.median(part) for part in pieces if part.size > 50)])
    shares = 1 / np.maximum(np.rint(slowest / steps), 1)
    group = (np.cumsum(shares) - 1 + 1e-6).astype(int)
    group = np.cumsum(np.diff(group, prepend=group[0]) > 0)
    count = np.bincount(group)
    return np.bincount(group, time) / count, np.bincount(group, flux) / count
