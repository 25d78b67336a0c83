"""Turn a light curve as a mission delivers it into one fit for a power spectrum."""

from collections.abc import Callable
from typing import Any

import astropy.units as u
import numpy as np
from astropy.units import cds

from astrosift import LightCurveResource, NoDataError, OutOfRangeError

from . import noise
from .prediction import without_sawtooth
from .relations import DAY

MIN_POINTS = 100
FEWEST_FOR_SPECTRUM = 8  # points, once averaged
MAX_SPAN = 30 * u.yr
MAX_OVERLAP = 0.1  # files of one star that overlap at their ends have less
LONGEST_DAILY_GAP = 0.23  # days; the spectrum can fill ten half-hour points
MOST_K2_DAYS = 270  # no star is in more than three campaigns
COARSEST_ROUNDING = 0.035  # days; this allows two decimals
HOUR = 1 / 24
DAILY_GAPS = (
    "data with a long gap every day, which copies each mode to false frequencies; "
    "unbroken data are needed"
)
NODES_PER_SIGMA = 8  # of the window that finds the trend


def clean_light_curve(
    light_curve: Any,
    *,
    trend: float | u.Quantity = 2.5 * u.day,
    clip_sigma: float = 5.0,
    cadence: float | u.Quantity = 10 * u.min,
    weigh_noise: bool = True,
    remove_sawtooth: bool = True,
) -> LightCurveResource:
    """Drop bad points, level, detrend, clip and weigh a light curve, and give it in ppm.

    A point is bad if it is not finite, is exactly zero, or has a flag in the curve's
    ``quality_mask``. Eclipses are left out, as are gaps that another program filled.
    Errors are scaled and averaged with the flux. If several points share a time the first
    is kept, and the curve is refused if many of them disagree.

    Parameters
    ----------
    light_curve : `~astrosift.LightCurveResource`, table or ``lightkurve.LightCurve``
        The light curve as the mission delivers it.
    trend : `~astropy.units.Quantity`, optional
        The standard deviation of the Gaussian window that finds the trend; in days if
        plain. The default keeps everything above 2 µHz.
    clip_sigma : float, optional
        Points this many robust standard deviations from the trend are dropped.
    cadence : `~astropy.units.Quantity`, optional
        Faster data are averaged to this cadence, or to that of the slowest part; in
        minutes if plain.
    weigh_noise : bool, optional
        Whether to judge each part by its own noise: to clip it by its own scatter, and
        to give it less ``weight``, or leave it out, if it would spoil the others.
    remove_sawtooth : bool, optional
        Whether to look for the jumps that K2's thrusters cause, and remove them.

    Examples
    --------
    >>> from astrosift.datasets import SimulatedGiant
    >>> raw = SimulatedGiant("RGB").light_curve(duration=27, seed=1)
    >>> clean_light_curve(raw, trend=36 * u.hour).flux.unit
    Unit("ppm")
    """
    window = float(u.Quantity(trend, u.day).value)
    fastest = float(u.Quantity(cadence, u.min).to_value(u.day))
    if not (window > 0 and clip_sigma > 0 and fastest >= 0):
        raise ValueError("The trend, the clip and the cadence must be positive.")
    curve = _usable_part(_with_even_times(LightCurveResource.from_object(light_curve)))
    curve, eclipses = noise.without_eclipses(noise.without_filler(curve.normalized()))
    curve = _detrended(curve, window, clip_sigma, weigh_noise)
    curve = _at_one_cadence(curve, fastest, weigh_noise)
    if remove_sawtooth:
        curve = _sawtooth_removed(curve)
    if weigh_noise:
        curve = noise.with_weights(curve)
    return curve.with_result(eclipses) if eclipses else curve


def _usable_part(curve: LightCurveResource) -> LightCurveResource:
    """Return the usable points in order of time, each time once."""
    good = curve.usable
    time, flux = (one.value[good].astype(float) for one in (curve.time, curve.flux))
    if np.all(time[1:] > time[:-1]):  # as is usual, and sorting is slow
        times, first, rank = time, np.arange(time.size), np.arange(time.size)
    else:
        times, first, rank = np.unique(time, return_index=True, return_inverse=True)
    if times.size < MIN_POINTS:
        raise NoDataError(
            f"the light curve has {times.size} points that are finite and not flagged; "
            f"at least {MIN_POINTS} are needed",
            cause="too_few_points",
        )
    if (span := np.ptp(times) * u.day) > MAX_SPAN:
        raise OutOfRangeError(
            f"the light curve spans {span:.4g}; the limit is {MAX_SPAN:.0f} "
            "(are all times in days, from one origin?)",
            cause="too_long",
        )
    if (share := _overlapping_share(time, flux, first, rank)) > MAX_OVERLAP:
        raise OutOfRangeError(
            f"{share:.0%} of the time is covered again with another flux, as when a file "
            "holds several stars, or several versions of one; give only one",
            cause="several_stars",
        )
    if (step := noise.usual_step(times)) > 1.05 * HOUR:
        raise OutOfRangeError(
            f"the points are {step:.3g} d apart; a giant's oscillations need at least "
            "one an hour (is the time in days?)",
            cause="slow_cadence",
        )
    if np.count_nonzero(np.diff(times) > LONGEST_DAILY_GAP) > times.size * step / 2:
        raise OutOfRangeError(f"these are {DAILY_GAPS}", cause="daily_gaps")
    return curve[np.flatnonzero(good)[first]].replace(time=times, quality=None)


def _overlapping_share(
    time: np.ndarray, flux: np.ndarray, first: np.ndarray, rank: np.ndarray
) -> float:
    """Return the share of a light curve that is covered again with another flux.

    ``first`` and ``rank`` are the index and the inverse of `numpy.unique` for ``time``.
    """
    # Rows whose time the next nearly repeats, as when two stars are mixed.
    times = time[first]
    four_steps = times[4:] - times[:-4]
    around = np.minimum(four_steps[:-5], four_steps[5:])
    repeats = 4 + np.flatnonzero(np.diff(times)[4:-4] < 0.05 * around)
    if not repeats.size and np.all(time[1:] > time[:-1]):
        return 0
    ordered = flux[first]
    # A copy that was written with fewer digits is still the same flux.
    tolerance = 0.05 * np.median(np.abs(np.diff(ordered[:: first.size // 2000 + 1])))
    repeated = np.unique(rank[np.abs(flux - ordered[rank]) > tolerance]).size
    unequal = np.count_nonzero(np.abs(np.diff(ordered)[repeats]) > tolerance)
    # Rows that sorting separates from both their neighbours in the file.
    split = (np.diff(rank) > 1) & (np.diff(time) < HOUR)
    extra = max(float(unequal), np.count_nonzero(split[1:] & split[:-1]) / 2)
    return min((repeated + extra) / max(first.size - extra, 1), 1)


def _with_even_times(curve: LightCurveResource) -> LightCurveResource:
    """Return a light curve whose times were written with few digits, evenly spaced again."""
    rows = np.flatnonzero(np.isfinite(curve.time.value))
    time = curve.time.value[rows].astype(float)
    steps = np.diff(time)
    if steps.size < MIN_POINTS or steps.min() < 0 or not (digit := _last_digit(steps)):
        return curve
    _, first, counts = np.unique(time, return_index=True, return_counts=True)
    if counts.mean() >= 1.1:
        if counts.mean() < 3.5 and np.ptp(np.percentile(counts, [5, 95])) == 0:
            return curve  # rounding would not put the same few points at every time
        if digit > COARSEST_ROUNDING:
            raise OutOfRangeError(
                f"the times are rounded to {digit:.2g} d, so that {counts.mean():.0f} "
                "points share each; write them with five decimals, in double precision",
                cause="rounded_times",
            )
        place = np.arange(time.size) - np.repeat(first, counts) + 0.5
        time += digit * (place / np.repeat(counts, counts) - 0.5)
    note = f"the times are rounded to {digit:.2g} d; spaced evenly again"
    return curve[rows].replace(time=_on_grid(time, digit)).with_note(note)


def _last_digit(steps: np.ndarray) -> float | None:
    """Return the power of ten or two to which times are rounded, if that spoils them."""
    moves = steps[:2000][steps[:2000] > 0]
    if not moves.size:
        return None
    usual = np.median(moves)
    repeats = moves.size < 0.9 * steps[:2000].size
    for base in 10.0, 2.0:
        digit = base ** np.floor(np.log(1.01 * usual) / np.log(base))
        digits = moves / digit
        is_whole = np.mean(np.abs(digits - np.rint(digits)) < 1e-4) > 0.9
        # Rounding makes every so-many-th step a digit longer or shorter. Gaps are uneven.
        odd = np.flatnonzero(np.abs(np.abs(moves - usual) / digit - 1) < 1e-4)
        recurs = odd.size > 20 and np.ptp(np.percentile(np.diff(odd), [20, 80])) <= 1
        if is_whole and (repeats or recurs):
            return float(digit)
    return None


def _on_grid(time: np.ndarray, digit: float) -> np.ndarray:
    """Return the even steps that the times scatter about, gaps kept."""
    steps = np.diff(time)
    usual = np.median(steps)
    is_gap = steps > usual + 1.01 * digit
    cadence = steps[~is_gap].mean()
    counted = np.where(is_gap, np.maximum(np.rint(steps / cadence), 1), 1)
    grid = cadence * np.append(0, np.cumsum(counted))
    offset = np.pad(time - grid, 25, "edge")
    return grid + np.convolve(offset, np.ones(51) / 51, "valid")


def _detrended(
    curve: LightCurveResource, window: float, clip_sigma: float, by_parts: bool
) -> LightCurveResource:
    """Return the flux in ppm about its trend, without outliers."""
    time, pieces = curve.time.value, noise.find_pieces(curve)
    level = noise.block_means(curve.flux.value.astype(float), pieces)
    scale = np.repeat(1e6 / np.where(level > 0, level, 1), np.diff(pieces))
    flux = curve.flux.value * scale - 1e6

    leeway = noise.jitter_ratio(time, flux, pieces) if by_parts else 1
    kept = np.ones(time.size, bool)
    trend = _running_line(time, flux, pieces, window)
    for is_last in False, True:  # so that outliers do not bend the final trend
        residual = flux - trend(kept)
        scatter = 1.4826 * noise.median(np.abs(residual[kept])) * leeway
        if by_parts and is_last:
            scatter = np.minimum(scatter, noise.local_scatter(time, residual, pieces))
        kept = (np.abs(residual) <= clip_sigma * scatter) & (scatter > 1e-3)
        if np.count_nonzero(kept) < MIN_POINTS / 2:
            raise OutOfRangeError(
                "the flux is constant: there are no oscillations", cause="constant_flux"
            )
    if (clipped := 1 - kept.mean()) > 0.01:
        curve = curve.with_note(f"{clipped:.0%} of the points were outliers")
    errors = None if curve.flux_err is None else curve.flux_err.value * scale
    return curve.replace(flux=residual << cds.ppm, flux_err=errors)[kept]


def _running_line(
    time: np.ndarray, flux: np.ndarray, pieces: np.ndarray, sigma: float
) -> Callable[[np.ndarray], np.ndarray]:
    """Return a function from the points to keep to a Gaussian-weighted running line.

    The line is fitted to each piece by itself.
    """
    # Pieces are set further apart than the window reaches, so one pass does them all.
    steps = np.diff(time, prepend=time[0])
    steps[pieces[1:-1]] = 5 * sigma
    x = np.cumsum(steps) * NODES_PER_SIGMA / sigma
    node = np.rint(x).astype(int)
    starts = np.append(0, np.flatnonzero(node[1:] != node[:-1]) + 1)
    reach = 4 * NODES_PER_SIGMA
    window = np.exp(-0.5 * (np.arange(-reach, reach + 1) / NODES_PER_SIGMA) ** 2)
    terms = np.ones_like(x), x, flux, x * x, x * flux
    totals = np.zeros((len(terms), node[-1] + 2))
    totals[:, node[starts]] = [np.add.reduceat(term, starts) for term in terms]
    nodes = np.arange(node[-1] + 2)

    def line(kept: np.ndarray) -> np.ndarray:
        lost = np.flatnonzero(~kept)
        sums = totals - [
            np.bincount(node[lost], one[lost], nodes.size) for one in terms
        ]
        sums *= sums[0] > 0  # so that an empty node holds no rounding error
        total, *others = (np.convolve(one, window)[reach:-reach] for one in sums)
        mean_x, mean_flux, square, product = others / (total + 1e-30)
        slope = (product - mean_x * mean_flux) / (np.abs(square - mean_x**2) + 0.1)
        return np.interp(x, nodes, mean_flux + slope * (nodes - mean_x))

    return line


def _at_one_cadence(
    curve: LightCurveResource, fastest: float, by_parts: bool
) -> LightCurveResource:
    """Average to the slowest cadence, or drop slow pieces if that would lose the star."""
    pieces = noise.find_pieces(curve)
    times = np.split(curve.time.value, pieces[1:-1])
    # A piece with few points cannot tell its cadence.
    own_steps = [noise.usual_step(one) if one.size > 50 else 0 for one in times]
    steps = np.repeat(np.maximum(own_steps, fastest), np.diff(pieces))
    slowest = steps.max()
    is_fast = steps < 0.6 * slowest
    if by_parts and np.count_nonzero(is_fast) >= MIN_POINTS:
        fast = _averaged(curve[is_fast], cadence := steps[is_fast].max())
        time, flux = fast.time.value, fast.flux.value
        if time.size * cadence >= noise.QUIET_DAYS / 2:
            centre = noise.star_frequency(time, flux, noise.find_pieces(fast), cadence)
            if centre and centre >= 0.7 * 0.5 / (slowest * DAY):
                note = f"left out the data at {slowest * 1440:.0f} minutes"
                return fast.with_note(f"{note}, too slow for this star")
    if (averaged := _averaged(curve, slowest)).time.size < FEWEST_FOR_SPECTRUM:
        raise OutOfRangeError(
            f"the data amount to under {FEWEST_FOR_SPECTRUM} steps of "
            f"{slowest * 1440:.3g} minutes (is the time in days?)",
            cause="too_short",
        )
    return averaged


def _averaged(curve: LightCurveResource, cadence: float) -> LightCurveResource:
    """Average neighbouring points, so that every part has about one cadence."""
    steps = np.diff(curve.time.value, prepend=-np.inf)
    if cadence < 1.49 * steps[1:].min():
        return curve
    shares = 1 / np.maximum(np.rint(cadence / steps), 1)
    group = (np.cumsum(shares) - 1 + 1e-6).astype(int)
    opens = np.diff(group, prepend=group[0] - 1) > 0
    if opens.all():
        return curve
    group = np.cumsum(opens) - 1
    count = np.bincount(group)
    time = np.bincount(group, curve.time.value) / count
    flux = np.bincount(group, curve.flux.value) / count << curve.flux.unit
    if (errors := curve.flux_err) is not None:
        errors = np.sqrt(np.bincount(group, errors.value**2)) / count
    return curve[opens].replace(time=time, flux=flux, flux_err=errors)


def _sawtooth_removed(curve: LightCurveResource) -> LightCurveResource:
    time = curve.time.value
    cadence = noise.usual_step(time)
    if curve.mission == "TESS" or time.size * cadence > MOST_K2_DAYS:
        return curve
    if (flux := without_sawtooth(time, curve.flux.value, cadence)) is None:
        return curve
    removed = np.nanstd(curve.flux.value - flux)
    return curve.replace(flux=flux << cds.ppm)[np.isfinite(flux)].with_note(
        f"removed a sawtooth of {removed:.0f} ppm, as K2's thrusters leave"
    )
