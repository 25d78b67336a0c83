"""Find several series that were put into one light curve."""

import numpy as np

HOUR = 1 / 24


def overlapping_share(
    time: np.ndarray, flux: np.ndarray, first: np.ndarray, rank: np.ndarray
) -> float:
    """Return the share of a light curve that is covered again with another flux.

    ``first`` and ``rank`` are the index and the inverse of `numpy.unique` for ``time``.
    """
    twins = _twins(time[first])
    if not twins.size and np.all(time[1:] > time[:-1]):
        return 0
    flux = flux.astype(float)
    ordered = flux[first]
    # A copy that was written with fewer digits is still the same flux.
    tolerance = 0.05 * np.median(np.abs(np.diff(ordered[:: first.size // 2000 + 1])))
    repeated = np.unique(rank[np.abs(flux - ordered[rank]) > tolerance]).size
    unequal = np.count_nonzero(np.abs(ordered[twins + 1] - ordered[twins]) > tolerance)
    extra = max(float(unequal), _interleaved(time, rank) / 2)
    return min((repeated + extra) / max(first.size - extra, 1), 1)


def _twins(times: np.ndarray) -> np.ndarray:
    """Return which times the next all but repeats, as another star's barycentric one does."""
    four_steps = times[4:] - times[:-4]
    around = np.minimum(four_steps[:-5], four_steps[5:])
    return 4 + np.flatnonzero(np.diff(times)[4:-4] < 0.05 * around)


def _interleaved(time: np.ndarray, rank: np.ndarray) -> int:
    """Count the rows that sorting separates from both their neighbours in the file."""
    split = (np.diff(rank) > 1) & (np.diff(time) < HOUR)
    return int(np.count_nonzero(split[1:] & split[:-1]))
