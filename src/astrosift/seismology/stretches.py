"""Find the stretches of a light curve that do not show the giant: filled gaps and eclipses."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .noise import median, running_mean

BIN_DAYS = 1 / 48
BLOCK = 144  # bins, or three days
LAGS = 6
WHITE = 25  # χ² of six autocorrelations, which white noise passes but for 1 in 3,000
LEAST_BLOCKS = 5  # that show the star; fewer could not be measured
STRAIGHT = 2e-6  # of the flux; the brightest giants jitter several times more
SHORTEST_ECLIPSE = 2 / 24  # days
CLOSEST_ECLIPSES = 5  # days; no giant fits inside so small an orbit
SHALLOWEST = 0.003  # of the flux
# Stars that hide this much of each other are of a size, and both give light. The eclipses
# of KIC 9246715's two giants are 12% and 19% deep; a dwarf before a giant hides 2% at most.
LIKE_STARS = 0.05


class Eclipses(NamedTuple):
    """The eclipses that were left out of a light curve."""

    depths: tuple[float, ...]
    """The share of the light that each one hides."""

    @property
    def are_of_like_stars(self) -> bool:
        """Whether even the shallower kind of eclipse is deep."""
        return bool(np.percentile(self.depths, 25) > LIKE_STARS)


def find_eclipses(
    time: np.ndarray, flux: np.ndarray, piece: np.ndarray
) -> tuple[np.ndarray, Eclipses]:
    """Return which points are eclipsed: those in deep dips that last, and then recover."""
    pieces = np.split(flux, np.searchsorted(piece, np.arange(1, piece[-1] + 1)))
    levels = np.array([median(one[:: one.size // 200 + 1]) for one in pieces])
    loss = 1 - flux / np.where(levels > 0, levels, np.inf)[piece]
    scatter = 1.4826 * median(np.abs(loss[:: loss.size // 2000 + 1]))
    edges = np.flatnonzero(np.diff(loss > 3 * scatter, prepend=False, append=False))
    starts, ends = edges[::2], edges[1::2]
    is_long = (time[ends - 1] - time[starts] > SHORTEST_ECLIPSE) & (ends - starts > 3)
    eclipsed, depths = np.zeros(time.size, bool), []
    for start, end in zip(starts[is_long], ends[is_long], strict=True):
        margin = (end - start) // 10 + 1
        start, end = start - margin, end + margin
        # The instrument's own dips lie next to a gap.
        if start >= 0 and end < time.size and piece[start] == piece[end]:
            depth = float(np.sort(loss[start:end])[-3])
            beside = np.append(loss[:start][-24:], loss[end:][:24])
            if depth > max(8 * scatter, 5 * beside.std(), SHALLOWEST):
                eclipsed[start:end] = True
                depths.append(depth)
    if len(depths) > np.ptp(time) / CLOSEST_ECLIPSES:
        return np.zeros(time.size, bool), Eclipses(())  # left for the checks to name
    return eclipsed, Eclipses(tuple(depths))


def find_filler(time: np.ndarray, flux: np.ndarray, cadence: float) -> np.ndarray:
    """Return which points were made up to fill gaps, with straight lines or white noise."""
    points = max(round(BIN_DAYS / cadence), 1)
    bins = flux[: flux.size // points * points].reshape(-1, points).mean(axis=1)
    if bins.size < (LEAST_BLOCKS + 1) * BLOCK:
        return np.zeros(flux.size, bool)
    bend = np.abs(np.diff(bins, 2, prepend=bins[0], append=bins[-1]))
    bend /= np.abs(bins) + 1e-30  # sectors may lie at very different levels
    is_straight = running_mean(bend, 5) < min(STRAIGHT, bend.mean() / 20)
    if (filler := is_straight).any():
        filler = running_mean(is_straight, 5) > 0.01
    elif np.diff(time).max() < 1:  # filling leaves no gap
        filler = _noise(bins)
    if not filler.any() or np.count_nonzero(~filler) < LEAST_BLOCKS * BLOCK:
        return np.zeros(flux.size, bool)
    return np.pad(np.repeat(filler, points), (0, flux.size % points), "edge")


def _noise(bins: np.ndarray) -> np.ndarray:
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
