"""Match a comb of mixed modes at every period spacing.

The stretch does not depend on the spacing, so for each coupling, pressure mode and
rotational splitting, one Fourier transform over period tries every spacing.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from ._dipoles import Comb, Dipoles, Family, stretch

# Real modes stray from any comb, so a match is worth less than noise alone would make
# it. These log-odds per unit of signal-to-noise ratio suit the training stars.
ODDS_PER_SIGMA = 3.6
COUPLING_STEP, COUPLING_SCATTER = 0.2, 0.15  # in its logarithm
CENTRAL_WEIGHTS = np.array([0.05, 0.4], np.float32)  # nearly a doublet, and a triplet
MAX_SPLITTINGS = 40
SPLITTING_COST = 2.0  # in log-odds, because one of many trials always matches a little
HARMONICS = 1, 2


@dataclass(frozen=True, eq=False)
class Search:
    """How well each spacing of one family matches, and the best comb of all."""

    spacing: np.ndarray
    log_odds: np.ndarray
    best: Comb
    snr: float


def search(dipoles: Dipoles, family: Family) -> Search | None:
    """Try one family's combs; return `None` if the data cannot resolve any."""
    weights = dipoles.weights(family)
    if np.count_nonzero(weights[0] * dipoles.signal) < 20:
        return None
    pivot = float(np.average(dipoles.period, weights=weights[0] ** 2))
    period = dipoles.period - pivot
    spread = np.average(period**2, weights=weights[0] ** 2) ** 0.5
    couplings, phases, costs = _shapes(family)
    splittings = _splittings(family, dipoles.orders.numax)

    # Only a band of 1 / spacing is wanted. Moved to zero, it needs few cells.
    high, low = 1 / np.array(family.spacings)
    centre, cell = float(high + low) / 2, 1 / (3 * float(high - low))
    size = fft.next_fast_len(int(max(2 * np.ptp(period), spread / 0.06) / cell) + 3)
    trials = np.arange(-(size // 6), size // 6 + 1)
    spacing = 1 / (centre + trials / (size * cell))
    cycles = centre * period - stretch(dipoles.phase - phases, couplings)

    sums, variance = [], np.zeros((CENTRAL_WEIGHTS.size, splittings.size), np.float32)
    for harmonic, weight in zip(HARMONICS, weights, strict=True):
        signal = weight * dipoles.signal
        cells = np.rint(harmonic * period / cell).astype(int)
        starts = np.flatnonzero(np.diff(cells, prepend=cells[0] + 1))
        cells, angle = cells[starts], 2 * np.pi * harmonic * cycles
        waves = np.zeros((costs.size, size), np.complex64)
        for part, wave in (waves.real, np.cos), (waves.imag, np.sin):
            part[:, cells] = np.add.reduceat(signal * wave(angle), starts, axis=1)
        # This turn moves the first trial to the start of the transform.
        waves *= np.exp(2j * np.pi * trials[0] * np.arange(size) / size)
        split = np.zeros(size, np.float32)
        split[cells] = 1e-6 * dipoles.period[starts] ** 2 / family.typical_spacing
        beats = np.cos(2 * np.pi * harmonic * np.outer(splittings, split))
        # One at a time, the transforms stay in the processor's cache.
        sums.append([_transform(beat * waves)[:, : trials.size] for beat in beats])
        shares = beats[:, cells] + CENTRAL_WEIGHTS[:, None, None] * (
            1 - beats[:, cells]
        )
        # The floor keeps a splitting that cancels the comb from magnifying noise.
        variance += (shares**2 + 0.03) @ np.add.reduceat(signal**2, starts)

    def matches(weight: int, splitting: int) -> list[np.ndarray]:
        """Return each harmonic's match to a triplet, for every shape and spacing."""
        central = CENTRAL_WEIGHTS[weight]
        return [(1 - central) * one[splitting] + central * one[0] for one in sums]

    snr = np.empty((*variance.shape, costs.size, trials.size), np.float32)
    for triplet in np.ndindex(variance.shape):
        first, second = matches(*triplet)
        snr[triplet] = (np.abs(first) + np.abs(second)) / variance[triplet] ** 0.5
    rarity = np.maximum(splittings / family.usual_splitting, 1) ** 0.8 * (
        splittings > 0
    )
    costs = costs + SPLITTING_COST * rarity[:, None, None]
    log_odds = ODDS_PER_SIGMA * snr - costs
    profile = log_odds.max(axis=(0, 1, 2)) - _rarity(spacing, dipoles.orders.dnu)

    trial = profile.argmax()
    best = (*np.unravel_index(log_odds[..., trial].argmax(), snr.shape[:3]), trial)
    central, splitting, shape, _ = map(int, best)
    comb = Comb(
        family,
        spacing=float(spacing[trial]),
        offset=_offset(*(one[shape, trial] for one in matches(central, splitting)))
        + pivot / spacing[trial],
        coupling=float(couplings[shape, 0]),
        dipole_phase=float(phases[shape, 0]),
        splitting=splittings[splitting] * spacing[trial] / family.typical_spacing,
        weight=float(CENTRAL_WEIGHTS[central]) if splitting else 1.0,
    )
    return Search(spacing, profile, comb, float(snr[best]))


def _transform(waves: np.ndarray) -> np.ndarray:
    return fft.ifft(waves, norm="forward", overwrite_x=True)


def _shapes(family: Family) -> np.ndarray:
    """Return columns of trial couplings and dipole phases, and the log-odds against."""
    strength, shift = np.meshgrid(COUPLING_STEP * np.arange(-1, 3), [-1.2, 0, 1.2])
    cost = 2 * np.log1p((strength / COUPLING_SCATTER) ** 2 / 4) + 0.5 * shift**2
    coupling = family.coupling * np.exp(strength)
    phase = family.dipole_phase + family.dipole_scatter * shift
    return np.array([coupling, phase, cost], np.float32).reshape(3, -1, 1)


def _splittings(family: Family, numax: float) -> np.ndarray:
    """Return trial splittings, about a twelfth of a mode spacing apart."""
    widest = family.widest_splitting
    steps = np.ceil(12 * widest / (1e-6 * numax**2 * family.typical_spacing))
    return np.linspace(0, widest, int(min(steps, MAX_SPLITTINGS)) + 1, dtype=np.float32)


def _rarity(spacing: np.ndarray, dnu: float) -> np.ndarray:
    """Return the log-odds against spacings that few giants have. They are mild."""
    branch, clump = 42.5 * dnu**0.256, np.interp(dnu, [5, 8], [235, 150])
    knots = [0.85 * branch, 0.95 * branch, 1.05 * branch, 1.15 * branch]
    knots += [clump - 30, clump, 335, 375]
    return np.interp(spacing, knots, [3, 0, 0, 4, 4, 0.8, 0, 4])


def _offset(first: complex, second: complex) -> float:
    """Return the offset, in cycles, at which both harmonics match best."""
    offsets = np.arange(32) / 32
    turn = np.exp(-2j * np.pi * offsets)
    return float(offsets[np.argmax((first * turn + second * turn**2).real)])
