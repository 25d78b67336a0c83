"""Find the splitting of the dipole modes by the rotation of the core.

In stretched periods the peaks of each azimuthal order lie on a ridge of their own (Gehan
et al. 2018). The comb blurs ridges that are close, so here each peak is fitted singly.
Places and distances are in cycles of the comb.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from .mixed_modes import COMPONENTS, Comb, Dipoles, best_offset

# Chosen on Kepler giants of the training split. Noise makes half of the peaks that are
# LIKELY_PEAK times the background, and other degrees make some of the taller ones.
LOWEST_PEAK, LIKELY_PEAK, MOST_PEAKS = 6, 9, 250
DIPOLE_PEAKS = 0.85
CYCLE_SCATTER, PHASE_SCATTER = 0.012, 0.006  # of gravity and of pressure modes

USUAL, WIDEST = 0.01, 0.1  # splittings over νmax: of most giants, and the widest tried
CENTRAL_WEIGHTS = 0.03, 0.35  # nearly a doublet, and a triplet
STARTS = 4  # for each of these
GRID = 0.025  # the step of the search
ITERATIONS = 12
LEAST_PEAKS = 8
TIGHTEST = 0.7  # looseness, so that no fit collapses on a few peaks
# The priors on the comb's slope, offset, log coupling, dipole phase and its change with
# each order, and on the splittings by the envelope and the core, in µHz.
PRIOR_WIDTHS = np.array([1, 99, 0.2, 0.008, 0.003, 0.04, 99])


class Peaks(NamedTuple):
    """The single peaks among the dipole modes, placed in a comb.

    ``scatter`` is how far a peak may lie from its mode, in cycles. The peaks of one broad
    mode share a ``weight`` of 1, and ``genuine`` is the probability that a peak is a
    dipole mode. The last three are the derivatives of ``cycles``.
    """

    period: np.ndarray
    height: np.ndarray
    cycles: np.ndarray
    scatter: np.ndarray
    weight: np.ndarray
    genuine: np.ndarray
    by_coupling: np.ndarray
    by_phase: np.ndarray
    by_splitting: np.ndarray


def tallest_peaks(dipoles: Dipoles, comb: Comb) -> Peaks:
    """Return the peaks that may be dipole modes."""
    ratio, orders = dipoles.ratio, dipoles.orders
    is_top = (ratio > np.roll(ratio, 1)) & (ratio > np.roll(ratio, -1))
    tops = np.flatnonzero(is_top & (ratio > LOWEST_PEAK))
    tops = tops[np.argsort(-ratio[tops])[:MOST_PEAKS]]
    period, cycles = dipoles.period[tops].astype(float), dipoles.cycles(comb)[tops]
    by_coupling, by_phase = (one[tops] for one in dipoles.stretch_slopes(comb))
    by_splitting = 1e-6 * period**2 / comb.spacing
    one_bin = orders.resolution * (by_splitting + by_phase / orders.dnu)
    scatter = np.sqrt(
        CYCLE_SCATTER**2 + (PHASE_SCATTER * by_phase) ** 2 + (0.4 * one_bin) ** 2
    )
    near = np.exp(-0.5 * ((cycles - cycles[:, None]) / scatter) ** 2).sum(axis=1)
    # The wings of other modes raise the noise.
    height = ratio[tops] / np.sqrt(1 + 0.15 * dipoles.hump[tops])
    genuine = DIPOLE_PEAKS * expit(height - LIKELY_PEAK)
    slopes = by_coupling, by_phase, by_splitting
    return Peaks(period, ratio[tops], cycles, scatter, 1 / near, genuine, *slopes)


class Ridges(NamedTuple):
    """The best fit with rotation.

    ``gain`` is its log-odds against a single ridge, and ``margin`` against any other
    splitting. ``looseness`` is the peaks' scatter about it, over what is expected.
    ``crowding`` is the splitting as a share of the distance between gravity modes.
    """

    comb: Comb
    splitting_err: float
    gain: float
    margin: float
    looseness: float
    crowding: float


def fit_ridges(dipoles: Dipoles, comb: Comb) -> Ridges | None:
    """Fit doublets and triplets near this comb; return `None` if peaks are too few."""
    peaks = tallest_peaks(dipoles, comb)
    if peaks.weight @ peaks.genuine < LEAST_PEAKS:
        return None
    pivot = float(np.average(peaks.period, weights=peaks.weight * peaks.genuine))
    place = (peaks.period - pivot) / comb.spacing
    order = (1e6 / peaks.period - 1e6 / pivot) / dipoles.orders.dnu
    shape = peaks.by_coupling, peaks.by_phase, peaks.by_phase * order
    rotation = peaks.by_phase / dipoles.orders.dnu, peaks.by_splitting
    columns = place, 1, *shape, *(COMPONENTS * one for one in rotation)
    slopes = np.stack(np.broadcast_arrays(*columns), axis=-1)

    values, central = _starts(peaks, pivot, comb.spacing)
    log_odds, variance, looseness = _climb(peaks, slopes, values, central)
    splitting = np.abs(values[:, -1])
    log_odds -= _rarity(splitting, pivot)
    best = log_odds[1:].argmax() + 1
    is_rival = np.abs(splitting[1:] - splitting[best]) > 0.1 * splitting[best]
    slope, offset, coupling, phase = values[best, :4].tolist()
    fitted = comb._replace(
        spacing=comb.spacing / (1 + slope),
        offset=comb.offset - offset + slope * pivot / comb.spacing,
        coupling=comb.coupling * float(np.exp(coupling)),
        dipole_phase=comb.dipole_phase + phase,
        splitting=float(splitting[best] / (1 + slope)),
        weight=float(central[best]),
    )
    return Ridges(
        fitted,
        splitting_err=float(np.sqrt(variance[best])),
        gain=float(log_odds[best] - log_odds[0]),
        margin=float(log_odds[best] - log_odds[1:][is_rival].max(initial=-np.inf)),
        looseness=float(looseness[best]),
        crowding=1e-6 * fitted.splitting * pivot**2 / fitted.spacing,
    )


def _rarity(splitting: np.ndarray, period: float) -> np.ndarray:
    """Return the log-odds against wide splittings, which are rare and have many trials."""
    return 4 * np.log1p((1e-6 * splitting * period / USUAL) ** 2)


def _starts(
    peaks: Peaks, pivot: float, spacing: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the values and central weights of the best matches on a grid.

    The first has no splitting. The comb may have followed an outer ridge, whose spacing
    is off by twice the splitting over the frequency, so the slope is searched too.
    """
    weight, place = peaks.weight * peaks.genuine, (peaks.period - pivot) / spacing
    spread = np.average(place**2, weights=weight) ** 0.5
    slopes = np.arange(-2 * WIDEST, 2 * WIDEST, 2 * GRID / spread)
    splittings = 1e6 / pivot * np.arange(0, WIDEST, GRID * spacing / pivot)
    # Four harmonics of each ridge. Single precision makes this several times faster.
    turn = 2 * np.pi * np.arange(1, 5, dtype=np.float32)[:, None, None]
    weight = np.float32(weight * np.exp(-0.5 * turn**2 * (peaks.scatter**2 + GRID**2)))
    angle = turn * np.float32(peaks.cycles[:, None] % 1 + np.outer(place, slopes))
    waves = (np.cos(angle) + 1j * np.sin(angle)).view(np.float32)
    beats = weight * np.cos(turn * np.float32(np.outer(splittings, peaks.by_splitting)))
    outer = (beats @ waves).view(np.complex64)

    starts = []
    for central in 1, *CENTRAL_WEIGHTS:
        tried = slice(1 if central == 1 else None)
        sums = (1 - central) * outer[:, tried] + central * outer[:, :1]
        shares = (1 - central) * beats[:, tried] + central * weight
        match = np.abs(sums).sum(axis=0)
        snr = match.max(axis=1) / np.sum(shares**2 + 0.03 * weight**2, (0, 2)) ** 0.5
        snr -= _rarity(splittings[tried], pivot) / 8  # in units of the noise
        rise = np.sign(np.diff(snr, prepend=-9, append=-9))
        tops = np.flatnonzero(np.diff(rise) < 0)
        for top in tops[np.argsort(-snr[tops])[:STARTS]]:
            slope = match[top].argmax()
            # The grid left out the second order, which moves both outer ridges alike.
            bend = (1e-6 * splittings[top] * pivot) ** 2
            offset = -best_offset(sums[:, top, slope]) - bend * pivot / spacing
            line = slopes[slope] - 3 * bend, offset
            starts.append([*line, 0, 0, 0, 0, splittings[top], central])
    return np.array(starts)[:, :-1], np.array(starts)[:, -1]


def _climb(
    peaks: Peaks, slopes: np.ndarray, values: np.ndarray, central: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Share the peaks among the ridges and fit those, in turn, from every start.

    ``values`` and ``central`` change in place. Return each fit's log-odds, the variance
    of its splitting, and its looseness.
    """
    prior, flat = np.diag(PRIOR_WIDTHS**-2.0), slopes.reshape(-1, PRIOR_WIDTHS.size)
    # Each fit has its own scatter, so that one broad ridge does not pass for two.
    looseness = np.full(central.size, 2.0)
    for _ in range(ITERATIONS):
        shift = COMPONENTS * values[:, -1, None, None]
        share = 1e-6 * shift * peaks.period / (1 + values[:, :1, None])
        miss = peaks.cycles + shift * peaks.by_splitting * share / (1 - share)
        miss += (values @ flat.T).reshape(miss.shape)
        miss -= np.rint(miss)
        scatter = looseness[:, None, None] * peaks.scatter
        shares = np.column_stack([1 - central, 2 * central, 1 - central]) / 2
        # Student's law with six degrees of freedom.
        excess = 1 + (miss / scatter) ** 2 / 6
        density = peaks.genuine * shares[..., None] * 0.383 / scatter * excess**-3.5
        total = density.sum(axis=1) + 1 - peaks.genuine
        log_odds = np.log(total) @ peaks.weight - values**2 @ np.diag(prior) / 2
        member = peaks.weight * density / total[:, None]
        weight = member * 7 / 6 / excess / scatter**2
        curvature = flat.T * weight.reshape(central.size, 1, -1) @ flat + prior
        pull = (weight * miss).reshape(central.size, -1) @ flat + values @ prior
        values -= np.linalg.solve(curvature, pull[..., None])[..., 0]
        count = member.sum(axis=(1, 2))
        central[1:] = np.clip(member[:, 1].sum(axis=1) / count, 0.02, 0.8)[1:]
        looseness *= np.sqrt(np.sum(weight * miss**2, axis=(1, 2)) / count)
        looseness = np.maximum(looseness, TIGHTEST)
    return log_odds, np.linalg.inv(curvature)[:, -1, -1], looseness
