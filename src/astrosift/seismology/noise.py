"""Find the parts of a light curve that hide the giant: filled gaps, eclipses and noise.

Blocks of points are given by their bounds: each one's first row, then the total count. So
are *pieces*, the unbroken stretches.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from astrosift import LightCurveResource

from .relations import DAY, HIGHEST_NUMAX

LONGEST_UNBROKEN_GAP = 0.6  # days; the flux may jump across a longer one

# Filled gaps
BIN_DAYS = 1 / 48
BLOCK = 144  # bins, or three days
LAGS = 6
WHITE = 25  # χ² of six autocorrelations, which white noise passes but for 1 in 3,000
LEAST_BLOCKS = 5  # that show the star; fewer could not be measured
STRAIGHT = 2e-6  # of the flux; the brightest giants jitter several times more

# Eclipses
SHORTEST_ECLIPSE = 2 / 24  # days
CLOSEST_ECLIPSES = 5  # days; no giant fits inside so small an orbit
SHALLOWEST = 0.003  # of the flux

# Noise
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
LEAST_WEIGHT = 0.1  # lighter points would add under 1% of their share to the power
SAMPLE = 20_000  # points enough for all the blocks' medians


def median(values: np.ndarray) -> np.ndarray:
    """Return the median of finite values along the last axis, thrice as fast as numpy."""
    ordered, count = np.sort(values), values.shape[-1]
    return (ordered[..., (count - 1) // 2] + ordered[..., count // 2]) / 2


def block_means(values: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Return the mean in each block."""
    return np.add.reduceat(values, bounds[:-1]) / np.diff(bounds)


def running_mean(values: np.ndarray, half: int) -> np.ndarray:
    """Return the mean of each value and ``half`` more on either side."""
    sums = np.cumsum(np.pad(values, (half + 1, half), "reflect"))
    return (sums[2 * half + 1 :] - sums[: -2 * half - 1]) / (2 * half + 1)


def usual_step(time: np.ndarray) -> float:
    """Return the cadence of points in order of time."""
    stride = time.size // 2000 | 1
    return float(np.median(time[1::stride] - time[:-1:stride]))


def find_pieces(curve: LightCurveResource) -> np.ndarray:
    """Return the bounds of the unbroken stretches."""
    breaks = np.diff(curve.time.value) > LONGEST_UNBROKEN_GAP
    if curve.segment is not None:
        breaks |= curve.segment[1:] != curve.segment[:-1]
    return np.flatnonzero(np.concatenate([[True], breaks, [True]]))


def without_filler(curve: LightCurveResource) -> LightCurveResource:
    """Leave out points made up to fill gaps, with straight lines or white noise."""
    flux, cadence = curve.flux.value, usual_step(curve.time.value)
    points = max(round(BIN_DAYS / cadence), 1)
    bins = flux[: flux.size // points * points].reshape(-1, points).mean(axis=1)
    if bins.size < (LEAST_BLOCKS + 1) * BLOCK:
        return curve
    bend = np.abs(np.diff(bins, 2, prepend=bins[0], append=bins[-1]))
    bend /= np.abs(bins) + 1e-30  # sectors may lie at very different levels
    is_straight = running_mean(bend, 5) < min(STRAIGHT, bend.mean() / 20)
    if (filler := is_straight).any():
        filler = running_mean(is_straight, 5) > 0.01
    elif np.diff(curve.time.value).max() < 1:  # filling leaves no gap
        filler = _white_noise(bins)
    if not filler.any() or np.count_nonzero(~filler) < LEAST_BLOCKS * BLOCK:
        return curve
    filler = np.pad(np.repeat(filler, points), (0, flux.size % points), "edge")
    return curve[~filler].with_note(
        f"left out {filler.sum() * cadence:.1f} d of gaps that seem filled, with noise or "
        "straight lines"
    )


def _white_noise(bins: np.ndarray) -> np.ndarray:
    """Return which bins hold one pure white noise, as lightkurve's ``fill_gaps`` draws.

    Noisy data are white too, but they do not lack the slow variations of the rest.
    """
    blocks = bins[: bins.size // BLOCK * BLOCK].reshape(-1, BLOCK)
    centred = blocks - blocks.mean(axis=1, keepdims=True)
    lags = range(LAGS + 1)
    sums = np.array([np.vecdot(centred[:, n:], centred[:, : BLOCK - n]) for n in lags])
    correlations = sums[1:] / (sums[0] + 1e-30) + 1 / BLOCK  # centring lowers them
    shows_star = BLOCK * np.sum(correlations**2, axis=0) > WHITE
    nothing = np.zeros(bins.size, bool)
    if shows_star.sum() < LEAST_BLOCKS:
        return nothing
    slow = centred.reshape(len(blocks), -1, LAGS).mean(axis=2).var(axis=1)
    empty = ~shows_star & (slow < np.median(slow[shows_star]) / 3)
    # A faint star does not show in three days, but does in all such days together.
    together = correlations[:, empty].sum(axis=1)
    if empty.sum() < 2 or BLOCK * together @ together / empty.sum() > WHITE:
        return nothing
    if BLOCK * blocks[empty].mean(axis=1).var() > 4 * blocks[empty].var():
        return nothing  # they drift, as real data do
    # Each bin is judged by whether the noise or the star's past predicts it better.
    scaled = (bins - blocks[empty].mean()) / blocks[empty].std()
    past = sliding_window_view(np.pad(scaled, (LAGS, 0)), LAGS)[:-1]
    rows = np.flatnonzero(np.repeat(shows_star, BLOCK))
    surprise = scaled - past @ np.linalg.lstsq(past[rows], scaled[rows])[0]
    variance = (1.4826 * median(np.abs(surprise[rows]))) ** 2
    odds = (surprise**2 / variance + np.log(variance) - scaled**2) / 2
    return running_mean(np.clip(odds, -3, 3), 18) > 0


class Eclipses(NamedTuple):
    """The eclipses that were left out of a light curve."""

    depths: tuple[float, ...]
    """The share of the light that each one hides."""


def without_eclipses(
    curve: LightCurveResource,
) -> tuple[LightCurveResource, Eclipses | None]:
    """Leave out eclipses: deep dips that last, and then recover."""
    time, flux, pieces = curve.time.value, curve.flux.value, find_pieces(curve)
    parts = np.split(flux, pieces[1:-1])
    levels = np.array([median(one[:: one.size // 200 + 1]) for one in parts])
    loss = 1 - flux / np.repeat(np.where(levels > 0, levels, np.inf), np.diff(pieces))
    scatter = 1.4826 * median(np.abs(loss[:: loss.size // 2000 + 1]))
    edges = np.flatnonzero(np.diff(loss > 3 * scatter, prepend=False, append=False))
    starts, ends = edges[::2], edges[1::2]
    is_long = (time[ends - 1] - time[starts] > SHORTEST_ECLIPSE) & (ends - starts > 3)
    eclipsed, depths = np.zeros(time.size, bool), []
    for start, end in zip(starts[is_long], ends[is_long], strict=True):
        margin = (end - start) // 10 + 1
        start, end = start - margin, end + margin
        # The instrument's own dips lie next to a gap.
        if not np.any((start < pieces) & (pieces <= end)):
            depth = float(np.sort(loss[start:end])[-3])
            beside = np.append(loss[:start][-24:], loss[end:][:24])
            if depth > max(8 * scatter, 5 * beside.std(), SHALLOWEST):
                eclipsed[start:end] = True
                depths.append(depth)
    # Dips that come more often are left for the checks to name.
    if not 0 < (count := len(depths)) <= np.ptp(time) / CLOSEST_ECLIPSES:
        return curve, None
    note = f"left out {count} eclipse{'s' * (count > 1)}, up to {max(depths):.1%} deep"
    return curve[~eclipsed].with_note(note), Eclipses(tuple(depths))


def local_scatter(
    time: np.ndarray, values: np.ndarray, pieces: np.ndarray
) -> np.ndarray:
    """Return the robust standard deviation about zero, in the two weeks of each point."""
    bounds = _blocks(time, pieces, ORBIT_DAYS)
    points = np.diff(bounds)
    count = min(points.max(), max(SAMPLE // points.size, 100))
    rows = bounds[:-1, None] + points[:, None] * np.arange(count) // count
    medians = median(np.abs(values[rows]))
    is_brief = time[bounds[1:] - 1] - time[bounds[:-1]] < ORBIT_DAYS / 4
    if is_brief.any():
        usual = np.median(np.abs(values[:: values.size // 2000 | 1]))
        medians[is_brief] = np.maximum(medians[is_brief], usual)
    return np.repeat(1.4826 * medians, points)


def jitter_ratio(time: np.ndarray, flux: np.ndarray, pieces: np.ndarray) -> np.ndarray:
    """Return how many times the usual jitter each point's two weeks have, at least 1.

    A noisy sector may scatter that much more. An eclipse, which adds no jitter, may not.
    """
    jitter = local_scatter(time, np.diff(flux, prepend=flux[0]), pieces)
    return np.maximum(jitter / (np.median(jitter[:: time.size // 500 + 1]) + 1e-30), 1)


def star_frequency(
    time: np.ndarray, flux: np.ndarray, pieces: np.ndarray, cadence: float
) -> float | None:
    """Return roughly where the star's power lies, in µHz: near νmax, for a giant."""
    bounds = _blocks(time, pieces, ORBIT_DAYS)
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


def with_weights(curve: LightCurveResource) -> LightCurveResource:
    """Give bursts and noisy blocks less weight, and leave out the lightest points."""
    time, flux, pieces = curve.time.value, curve.flux.value, find_pieces(curve)
    cadence = usual_step(time)
    weight = _burst_weights(time, flux, pieces, cadence)
    rows = np.flatnonzero(weight > 0)
    kept = time[rows], (flux * weight)[rows], rows.searchsorted(pieces)
    by_noise = _noise_weights(*kept, cadence)
    weight[rows] *= by_noise
    if by_noise.min() < LEAST_WEIGHT:
        # The ends of a noisy part stand out only once the rest of it has gone.
        rows = np.flatnonzero(weight >= LEAST_WEIGHT)
        kept = time[rows], flux[rows], rows.searchsorted(pieces)
        weight[rows] *= _burst_weights(*kept, cadence)
    if curve.weight is not None:
        weight = np.minimum(weight, curve.weight / curve.weight.max())
    if np.mean(weight < 0.8) > 0.05:
        days = np.count_nonzero(weight < 0.8) * cadence
        curve = curve.with_note(f"{days:.0f} d of noisier data count for less")
    return curve.replace(weight=weight)[weight >= LEAST_WEIGHT]


def _burst_weights(
    time: np.ndarray, flux: np.ndarray, pieces: np.ndarray, cadence: float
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
    jitter /= local_scatter(time[rows], jitter, rows.searchsorted(pieces)) + 1e-30
    variance = running_mean(np.minimum(jitter, 5) ** 2, half)
    if (bursts := variance > 1 + BURST / np.sqrt(2 * half)).any():
        # Bad pointing adds more slow noise than jitter, hence the square.
        loss = bursts * (1 - 1 / np.maximum(variance, 1) ** 2)
        smooth = running_mean(loss, half // 3).round(6)
        weight -= np.interp(np.arange(time.size), rows, smooth)
    weight[rows[jitter > SPIKE]] = 0
    # What happens this often is the star's own doing, as in an RR Lyrae star.
    return weight if weight.mean() > 1 - MOST_BURSTS else np.ones(time.size)


def _noise_weights(
    time: np.ndarray, flux: np.ndarray, pieces: np.ndarray, cadence: float
) -> np.ndarray:
    """Return a weight for each point, which is 1 unless its block is surely noisier.

    The weight is the inverse of the power, signal and noise together, at the star's own
    frequencies. That makes the best estimate of a spectrum that the parts share.
    """
    centre = star_frequency(time, flux, pieces, cadence) or 100.0
    period = max(1 / (centre * DAY * cadence), 4)  # in points
    bins_per_point = 1.2 / period
    days = max(BLOCK_BINS / bins_per_point * cadence, SHORTEST_BLOCK)
    bounds = _blocks(time, pieces, days)
    fast, slow = (running_mean(flux, int(period * x / 4)) for x in (1 / BAND, BAND))
    powers, points = block_means((fast - slow) ** 2, bounds), np.diff(bounds)
    limit = np.exp(SIGNIFICANCE / np.sqrt(points * bins_per_point + 1))

    # Low power alone may mean that a pipeline filtered the star out. So the level is
    # the usual one among the blocks that also have about the least jitter.
    bends = np.diff(flux, 2, prepend=flux[0], append=flux[-1])
    jitter = block_means(np.abs(bends), bounds)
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


def _blocks(time: np.ndarray, pieces: np.ndarray, days: float) -> np.ndarray:
    """Cut each piece into equal blocks of about so many days, and return their bounds."""
    pieces = np.unique(pieces)  # some may be empty
    starts, ends = pieces[:-1], pieces[1:]
    counts = np.maximum(np.rint((time[ends - 1] - time[starts]) / days), 1).astype(int)
    owner = np.repeat(np.arange(starts.size), counts)
    nth = np.arange(owner.size) - np.searchsorted(owner, owner)
    cuts = starts[owner] + (ends - starts)[owner] * nth // counts[owner]
    return np.unique(np.append(cuts, time.size))


def _density(time: np.ndarray, flux: np.ndarray, cadence: float) -> np.ndarray:
    """Return frequencies and power density, with the gaps bridged and the ends tapered."""
    grid = np.arange(time[0], time[-1] + cadence / 2, cadence)
    size = 2 ** int(np.log2(grid.size) + 1)
    ends = np.minimum(np.arange(1, grid.size + 1), np.arange(grid.size, 0, -1))
    taper = np.minimum(10 * ends / grid.size, 1)
    even = np.interp(grid, time, flux)
    power = np.abs(np.fft.rfft((even - even.mean()) * taper, size)) ** 2 / grid.size
    return np.array([np.fft.rfftfreq(size, cadence * DAY), power])
