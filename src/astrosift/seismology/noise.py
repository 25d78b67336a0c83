"""Weigh the parts of a light curve by their noise.

Blocks of points are given by their bounds: each one's first row, then the total count.
"""

import numpy as np

from .relations import DAY, HIGHEST_NUMAX

ORBIT_DAYS = 14  # the scatter may change from one of TESS's orbits to the next
EDGES = 2 ** np.arange(1.5, 10.1, 0.5)  # µHz; half octaves
BAND = 2.8  # the noise that matters lies within this factor of the star's frequency
BLOCK_BINS = 24  # independent bins in a block's band
SHORTEST_BLOCK, QUIET_DAYS = 3, 20
SIGNIFICANCE = 4.0
BURST_DAYS = 0.75
BURST = 12.0  # over the root of a count, the least excess of variance; about six sigma
MOST_BURSTS = 0.25  # of the time
SPIKE = 7.0  # sigma
SAMPLE = 20_000  # points enough for all the blocks' medians


def median(values: np.ndarray) -> np.ndarray:
    """Return the median of finite values along the last axis, thrice as fast as numpy."""
    ordered, count = np.sort(values), values.shape[-1]
    return (ordered[..., (count - 1) // 2] + ordered[..., count // 2]) / 2


def local_scatter(
    time: np.ndarray, values: np.ndarray, piece: np.ndarray
) -> np.ndarray:
    """Return the robust standard deviation about zero, in the two weeks of each point."""
    bounds = _blocks(time, piece, ORBIT_DAYS)
    points = np.diff(bounds)
    count = min(points.max(), max(SAMPLE // points.size, 100))
    rows = bounds[:-1, None] + points[:, None] * np.arange(count) // count
    medians = median(np.abs(values[rows]))
    is_brief = time[bounds[1:] - 1] - time[bounds[:-1]] < ORBIT_DAYS / 4
    if is_brief.any():
        usual = np.median(np.abs(values[:: values.size // 2000 | 1]))
        medians[is_brief] = np.maximum(medians[is_brief], usual)
    return np.repeat(1.4826 * medians, points)


def jitter_ratio(time: np.ndarray, flux: np.ndarray, piece: np.ndarray) -> np.ndarray:
    """Return how many times the usual jitter each point's two weeks have, at least 1.

    A noisy sector may scatter that much more. An eclipse, which adds no jitter, may not.
    """
    jitter = local_scatter(time, np.diff(flux, prepend=flux[0]), piece)
    return np.maximum(jitter / (np.median(jitter[:: time.size // 500 + 1]) + 1e-30), 1)


def star_frequency(
    time: np.ndarray, flux: np.ndarray, piece: np.ndarray, cadence: float
) -> float | None:
    """Return roughly where the star's power lies, in µHz: near νmax, for a giant."""
    bounds = _blocks(time, piece, ORBIT_DAYS)
    jitter = block_means(np.abs(np.diff(flux, append=flux[-1])), bounds)
    order = np.argsort(jitter)
    order = order[np.diff(bounds)[order] > 100][:10]
    if not order.size:
        return None
    # The quietest data show it best.
    quiet = order[jitter[order] <= 1.5 * jitter[order[:2]].max()]
    parts = [slice(*bounds[n : n + 2]) for n in quiet]
    frequency, power = np.hstack([_density(time[n], flux[n], cadence) for n in parts])
    white = power[frequency > 0.7 * frequency.max()].mean()
    bins = np.maximum(np.histogram(frequency, EDGES)[0], 1)
    level = np.histogram(frequency, EDGES, weights=power)[0] / bins
    centres = np.sqrt(EDGES[:-1] * EDGES[1:])
    excess = (level * np.exp(-3 / np.sqrt(bins)) - 1.5 * white) * centres**1.5
    excess[EDGES[:-1] > 1.3 * HIGHEST_NUMAX] = 0
    return float(centres[excess.argmax()]) if excess.max() > 0 else None


def burst_weights(
    time: np.ndarray, flux: np.ndarray, piece: np.ndarray, cadence: float
) -> np.ndarray:
    """Return weights that are 0 for spikes, and low in hours of unusual jitter.

    Both show in each point's distance from its two neighbours, even where the star's
    slow variations are far larger.
    """
    weight = np.ones(time.size)
    half = max(round(BURST_DAYS / cadence / 2), 12)
    rows = 1 + np.flatnonzero(time[2:] - time[:-2] < 2.5 * cadence)
    if rows.size < max(8 * half, time.size / 4):
        return weight
    jitter = np.abs(np.diff(flux, 2)[rows - 1])
    jitter /= local_scatter(time[rows], jitter, piece[rows]) + 1e-30
    variance = running_mean(np.minimum(jitter, 5) ** 2, half)
    if (bursts := variance > 1 + BURST / np.sqrt(2 * half)).any():
        # Bad pointing adds more slow noise than jitter, hence the square.
        loss = bursts * (1 - 1 / np.maximum(variance, 1) ** 2)
        smooth = running_mean(loss, half // 3).round(6)
        weight -= np.interp(np.arange(time.size), rows, smooth)
    weight[rows[jitter > SPIKE]] = 0
    # What happens this often is the star's own doing, as in an RR Lyrae star.
    return weight if weight.mean() > 1 - MOST_BURSTS else np.ones(time.size)


def noise_weights(
    time: np.ndarray, flux: np.ndarray, piece: np.ndarray, cadence: float
) -> np.ndarray:
    """Return a weight for each point, which is 1 unless its block is surely noisier.

    The weight is the inverse of the power, signal and noise together, at the star's own
    frequencies. That makes the best estimate of a spectrum that the parts share.
    """
    centre = star_frequency(time, flux, piece, cadence) or 100.0
    period = max(1 / (centre * DAY * cadence), 4)  # in points
    bins_per_point = 1.2 / period
    bounds = _blocks(
        time, piece, max(BLOCK_BINS / bins_per_point * cadence, SHORTEST_BLOCK)
    )
    fast, slow = (running_mean(flux, int(period * x / 4)) for x in (1 / BAND, BAND))
    powers, points = block_means((fast - slow) ** 2, bounds), np.diff(bounds)
    limit = np.exp(SIGNIFICANCE / np.sqrt(points * bins_per_point + 1))

    # Low power alone may mean that a pipeline filtered the star out. So the level is
    # the usual one among the blocks that also have about the least jitter.
    jitter = block_means(
        np.abs(np.diff(flux, 2, prepend=flux[0], append=flux[-1])), bounds
    )
    enough = min(QUIET_DAYS / cadence, 0.4 * time.size)
    steady = jitter <= 1.4 * _level_reached(jitter, points, enough)
    level = _level_reached(powers[steady], points[steady], 0.45 * points[steady].sum())
    for _ in range(3):
        quiet = powers <= level * np.maximum(limit, 2)
        level = np.average(powers[quiet & steady], weights=points[quiet & steady])
    weight = np.where(quiet, 1, level / (powers + 1e-30))
    # Within one orbit, a pulsator whose modes beat may seem quiet by chance.
    if points @ weight**2 * cadence < ORBIT_DAYS + 2:
        return np.ones(time.size)
    return np.repeat(weight, points)


def _level_reached(values: np.ndarray, points: np.ndarray, count: float) -> float:
    """Return the value below which the blocks hold so many points."""
    order = np.argsort(values)
    return float(values[order[np.searchsorted(np.cumsum(points[order]), count)]])


def _blocks(time: np.ndarray, piece: np.ndarray, days: float) -> np.ndarray:
    """Cut each piece into equal blocks of about so many days, and return their bounds."""
    starts = np.unique(np.searchsorted(piece, np.arange(piece[-1] + 1)))
    ends = np.append(starts[1:], time.size)
    counts = np.maximum(np.rint((time[ends - 1] - time[starts]) / days), 1).astype(int)
    owner = np.repeat(np.arange(starts.size), counts)
    nth = np.arange(owner.size) - np.searchsorted(owner, owner)
    cuts = starts[owner] + (ends - starts)[owner] * nth // counts[owner]
    return np.unique(np.append(cuts, time.size))


def block_means(values: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Return the mean in each block."""
    return np.add.reduceat(values, bounds[:-1]) / np.diff(bounds)


def running_mean(values: np.ndarray, half: int) -> np.ndarray:
    """Return the mean of each value and ``half`` more on either side."""
    sums = np.cumsum(np.pad(values, (half + 1, half), "reflect"))
    return (sums[2 * half + 1 :] - sums[: -2 * half - 1]) / (2 * half + 1)


def _density(time: np.ndarray, flux: np.ndarray, cadence: float) -> np.ndarray:
    """Return frequencies and power density, with the gaps bridged and the ends tapered."""
    grid = np.arange(time[0], time[-1] + cadence / 2, cadence)
    size = 2 ** int(np.log2(grid.size) + 1)
    ends = np.minimum(np.arange(1, grid.size + 1), np.arange(grid.size, 0, -1))
    taper = np.minimum(10 * ends / grid.size, 1)
    even = np.interp(grid, time, flux)
    power = np.abs(np.fft.rfft((even - even.mean()) * taper, size)) ** 2 / grid.size
    return np.array([np.fft.rfftfreq(size, cadence * DAY), power])
