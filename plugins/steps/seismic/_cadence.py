"""The times of a light curve: how often it is sampled, and how finely written."""

import numpy as np

from astrosift import LightCurveResource, OutOfRangeError

COARSEST_ROUNDING = 0.035  # days; this allows two decimals


def usual_step(time: np.ndarray) -> float:
    """Return the cadence of points in order of time."""
    stride = time.size // 2000 | 1
    return float(np.median(time[1::stride] - time[:-1:stride]))


def unrounded(curve: LightCurveResource) -> LightCurveResource:
    """Return a light curve whose times were written with few digits, evenly spaced again."""
    rows = np.flatnonzero(np.isfinite(curve.time.value))
    time = curve.time.value[rows].astype(float)
    steps = np.diff(time)
    if steps.size < 100 or steps.min() < 0 or not (digit := _last_digit(steps)):
        return curve
    _, first, counts = np.unique(time, return_index=True, return_counts=True)
    if counts.mean() < 1.1:
        restored = _on_grid(time, digit)
    elif counts.mean() < 3.5 and np.ptp(np.percentile(counts, [5, 95])) == 0:
        return curve  # rounding would not put the same few points at every time
    elif digit > COARSEST_ROUNDING:
        raise OutOfRangeError(
            f"the times are rounded to {digit:.2g} d, so that {counts.mean():.0f} points "
            "share each; write them with five decimals, in double precision",
            cause="rounded_times",
        )
    else:
        place = np.arange(time.size) - np.repeat(first, counts) + 0.5
        spread = time + digit * (place / np.repeat(counts, counts) - 0.5)
        restored = _on_grid(spread, digit)
    note = f"the times are rounded to {digit:.2g} d; spaced evenly again"
    return curve[rows].replace(time=restored).with_note(note)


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
        wavers = odd.size > 20 and np.ptp(np.percentile(np.diff(odd), [20, 80])) <= 1
        if is_whole and (repeats or wavers):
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


def cadences(time: np.ndarray, piece: np.ndarray) -> np.ndarray:
    """Return the cadence of each piece, or zero where it has too few points to tell."""
    pieces = np.split(time, np.flatnonzero(piece[1:] != piece[:-1]) + 1)
    return np.array([usual_step(one) if one.size > 50 else 0 for one in pieces])


def averaged(curve: LightCurveResource, cadence: float) -> LightCurveResource:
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
    errors = curve.flux_err
    return curve[opens].replace(
        time=np.bincount(group, curve.time.value) / count,
        flux=np.bincount(group, curve.flux.value) / count << curve.flux.unit,
        flux_err=None
        if errors is None
        else np.sqrt(np.bincount(group, errors.value**2)) / count,
    )
