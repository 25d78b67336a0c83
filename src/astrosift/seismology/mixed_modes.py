"""Match a comb of dipole mixed modes to the power between the pairs of even modes.

A dipole mixed mode of period P lies where ``P / spacing - stretch(phase)`` is a whole
number plus a constant (Mosser et al. 2015). Periods are in seconds.
"""

from typing import NamedTuple

import numpy as np
from scipy import fft

from .modes import Orders

SEARCHED_PHASES = 0.065, 0.775
COMPONENTS = np.array([[-1], [0], [1]], np.float32)
TALL = 12  # peaks above this ratio count only by their logarithm

# Real modes stray from any comb, so a match is worth less than noise alone would make
# it. These log-odds per unit of signal-to-noise ratio suit the training stars.
ODDS_PER_SIGMA = 3.6
COUPLING_STEP, COUPLING_SCATTER = 0.2, 0.15  # in its logarithm
CENTRAL_WEIGHTS = np.array([0.05, 0.4], np.float32)  # nearly a doublet, and a triplet
MAX_SPLITTINGS = 40
SPLITTING_COST = 2.0  # in log-odds, because one of many trials always matches a little
HARMONICS = 1, 2

# The priors on the fitted values: the slope and offset of the comb, in cycles, the
# logarithm of the coupling, the dipole phase, and the splitting, in cycles.
PRIOR_WIDTHS = np.array([3, 3, 0.6, 0.02, 0.3])
ITERATIONS = 12
DRIFT = 0.004  # how far the dipole phase may change with each order; it is not fitted
SPACING_FLOOR = 0.0008  # as a share; unrecognised rotation moves a spacing this much
COUPLING_BIAS = 0.05  # broad modes raise the coupling by this share in simulated stars


class Family(NamedTuple):
    """What is usual in one kind of core, and how its stars are searched."""

    state: str
    spacings: tuple[float, float]
    typical_spacing: float
    coupling: float
    dipole_phase: float
    """Where a pure pressure dipole mode would lie."""
    dipole_scatter: float
    usual_splitting: float
    """Most stars' rotational splitting is below this, in µHz."""
    widest_splitting: float
    """The widest that is tried."""
    tilt: float
    """How fast weights fall with each order, as the modes grow broader."""
    second_harmonic: float
    """Its weight in the comb, which is higher where modes are narrow."""


def families(numax: float, dnu: float) -> tuple[Family, Family]:
    """Return both families, with numbers chosen on Kepler giants of the training split."""
    branch = Family(
        "RGB",
        spacings=(45, 110),
        typical_spacing=72,
        coupling=float(np.interp(dnu, [5, 12], [0.1, 0.135])),
        dipole_phase=float(np.interp(dnu, [10, 17], [0.521, 0.498])),
        dipole_scatter=0.007,
        usual_splitting=0.7,
        widest_splitting=float(np.interp(numax, [50, 100], [0.7, 2.5])),
        tilt=0.0,
        second_harmonic=0.35,
    )
    clump = Family(
        "HeB",
        spacings=(110, 1000),
        typical_spacing=280,
        coupling=float(np.interp(dnu, [5, 9], [0.23, 0.2])),
        dipole_phase=float(np.interp(dnu, [4, 7], [0.535, 0.524])),
        dipole_scatter=0.011,
        usual_splitting=0.002 * numax,
        widest_splitting=0.006 * numax,
        tilt=0.25,
        second_harmonic=0.15,
    )
    return branch, clump


class Comb(NamedTuple):
    """One pattern of mixed modes.

    ``weight`` is the share of the power in the central peak of each rotational triplet.
    ``offset`` is in cycles, and ``splitting`` in µHz.
    """

    family: Family
    spacing: float
    offset: float
    coupling: float
    dipole_phase: float
    splitting: float
    weight: float

    @property
    def components(self) -> np.ndarray:
        """A column of the azimuthal orders."""
        return COMPONENTS[1:2] if self.weight == 1 else COMPONENTS


def stretch(distance: np.ndarray, coupling: np.ndarray | float) -> np.ndarray:
    """Return the cycles that coupling adds, at a distance from the pressure mode."""
    angle = np.pi * distance
    return np.arctan2(np.sin(angle), coupling * np.cos(angle)) / np.pi


class Dipoles:
    """The bins in which dipole modes may lie.

    ``signal`` is the power less its local mean, with tall peaks cut down.
    """

    def __init__(self, orders: Orders) -> None:
        phase, hump = orders.phase, orders.hump
        kept = (hump > 0.04 * hump.max()) & orders.between(SEARCHED_PHASES)
        ratio = orders.ratio / (1 + orders.even_modes)
        signal = np.log1p(ratio / TALL)
        reach = max(round(0.075 * orders.dnu / orders.step), 2)
        mean = _smooth(signal * kept, reach)[kept] / _smooth(kept, reach)[kept]
        self.orders = orders
        # Single precision makes the search several times faster.
        self.period = (1e6 / orders.frequency[kept]).astype(np.float32)
        self.phase = phase[kept].astype(np.float32)
        self.ratio = ratio[kept].astype(np.float32)
        self.hump = hump[kept].astype(np.float32)
        self.signal = (signal[kept] - mean).astype(np.float32)

    def weights(self, family: Family) -> np.ndarray:
        """Return each bin's weight, for the first and second harmonic of the comb."""
        orders, frequency = self.orders, 1e6 / self.period
        order = (frequency - orders.numax) / orders.dnu
        weight = self.hump**0.45
        weight *= np.exp(-family.tilt * order * (1 + 0.08 * order))
        blur = orders.resolution * self.period / frequency / family.typical_spacing
        first, second = (np.maximum(1 - harmonic * blur, 0) for harmonic in HARMONICS)
        return np.array([weight * first, family.second_harmonic * weight * second])

    def cycles(self, comb: Comb) -> np.ndarray:
        """Return each bin's place in a comb, whose modes lie at whole numbers."""
        stretched = stretch(self.phase - comb.dipole_phase, comb.coupling)
        return self.period.astype(float) / comb.spacing - stretched - comb.offset

    def split(self, comb: Comb) -> np.ndarray:
        """Return the cycles by which rotation moves each component of the comb."""
        share = 1e-6 * comb.splitting * comb.components * self.period
        return self.period / comb.spacing * share / (1 - share)

    def stretch_slopes(self, comb: Comb) -> tuple[np.ndarray, np.ndarray]:
        """Return the derivatives of `cycles` by the log coupling and the dipole phase."""
        angle = np.pi * (self.phase - comb.dipole_phase)
        sine, cosine = np.sin(angle), np.cos(angle)
        steepness = comb.coupling / (sine**2 + (comb.coupling * cosine) ** 2)
        return steepness * sine * cosine / np.pi, steepness


def _smooth(values: np.ndarray, reach: int) -> np.ndarray:
    """Sum under a triangle, which unlike a box favours no mode spacing."""
    for _ in range(2):
        total = np.cumsum(np.pad(values, (reach + 1, reach)), dtype=float)
        values = total[2 * reach + 1 :] - total[: values.size]
    return values


class Search(NamedTuple):
    """How well each spacing of one family matches, and the best comb of all."""

    spacing: np.ndarray
    log_odds: np.ndarray
    comb: Comb
    snr: float


def search(dipoles: Dipoles, family: Family) -> Search | None:
    """Try one family's combs; return `None` if the data cannot resolve any.

    The stretch does not depend on the spacing, so for each coupling, pressure mode and
    rotational splitting, one Fourier transform over period tries every spacing.
    """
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
        transforms = (
            fft.ifft(beat * waves, norm="forward", overwrite_x=True) for beat in beats
        )
        sums.append([one[:, : trials.size] for one in transforms])
        outer = beats[:, cells]
        shares = outer + CENTRAL_WEIGHTS[:, None, None] * (1 - outer)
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
    rarity = np.maximum(splittings / family.usual_splitting, 1) ** 0.8
    costs = costs + SPLITTING_COST * (rarity * (splittings > 0))[:, None, None]
    log_odds = ODDS_PER_SIGMA * snr - costs
    profile = log_odds.max(axis=(0, 1, 2)) - _rarity(spacing, dipoles.orders.dnu)

    trial = profile.argmax()
    best = (*np.unravel_index(log_odds[..., trial].argmax(), snr.shape[:3]), trial)
    central, splitting, shape, _ = map(int, best)
    comb = Comb(
        family,
        spacing=float(spacing[trial]),
        offset=best_offset(np.array(matches(central, splitting))[:, shape, trial])
        + pivot / spacing[trial],
        coupling=float(couplings[shape, 0]),
        dipole_phase=float(phases[shape, 0]),
        splitting=splittings[splitting] * spacing[trial] / family.typical_spacing,
        weight=float(CENTRAL_WEIGHTS[central]) if splitting else 1.0,
    )
    return Search(spacing, profile, comb, float(snr[best]))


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


def best_offset(matches: np.ndarray) -> float:
    """Return the offset, in cycles, at which the harmonics' matches add up best."""
    offsets = np.arange(32) / 32
    turns = np.exp(-2j * np.pi * np.outer(offsets, 1 + np.arange(matches.size)))
    return float(offsets[np.argmax((turns @ matches).real)])


class Refined(NamedTuple):
    """A fitted comb.

    ``modes`` says how many modes of equal height would agree with it as well.
    """

    comb: Comb
    spacing_err: float
    coupling_err: float
    modes: float


def refine(dipoles: Dipoles, comb: Comb) -> Refined:
    """Climb to the top of the match by Newton's method."""
    family, weights = comb.family, dipoles.weights(comb.family)
    signals = weights * dipoles.signal
    pivot = float(np.average(dipoles.period, weights=weights[0] ** 2))
    spread = np.average((dipoles.period - pivot) ** 2, weights=weights[0] ** 2) ** 0.5
    prior = np.diag(PRIOR_WIDTHS**-2.0)
    # The derivatives of each component's cycles by the fitted values.
    shape = comb.components.size, PRIOR_WIDTHS.size, dipoles.period.size
    slopes = np.empty(shape, np.float32)
    slopes[:, 0], slopes[:, 1] = (dipoles.period - pivot) / spread, -1
    slopes[:, 4] = comb.components * (dipoles.period / pivot) ** 2
    for iteration in range(ITERATIONS + 1):
        slopes[:, 2], slopes[:, 3] = dipoles.stretch_slopes(comb)
        match, pull, bend = _match(dipoles, comb, signals)
        scale = 2 * abs(match.sum()) / np.sum(signals**2)  # to a log-likelihood
        forces = scale * np.einsum("mpb,mb->pb", slopes, pull)
        if iteration == ITERATIONS:
            break
        strays = np.log(comb.coupling / family.coupling), comb.dipole_phase
        gradient = forces.sum(axis=1)
        gradient -= prior @ [0, 0, strays[0], strays[1] - family.dipole_phase, 0]
        # Leaving out the bins that bend the wrong way keeps every step uphill.
        curvature = scale * _product(slopes, np.maximum(bend, 0)) + prior
        step = 1.3 * np.linalg.solve(curvature, gradient)
        comb = _moved(comb, step, pivot, spread)

    # The bins of one mode rise and fall together, so each mode is one measurement.
    mode = np.rint(dipoles.cycles(comb))
    starts = np.flatnonzero(np.diff(mode, prepend=mode[0] + 1))
    forces, match = np.add.reduceat(forces, starts, 1), np.add.reduceat(match, starts)
    curvature = scale * _product(slopes, bend) + prior
    most = scale * _product(slopes, np.maximum(bend, 0)) + prior
    if np.linalg.eigvals(np.linalg.solve(most, curvature)).real.min() < 0.05:
        curvature = most / 3  # noise has flattened the top; this is the usual ratio
    inverse = np.linalg.inv(curvature)
    variance = np.diag(inverse @ (forces @ forces.T + prior) @ inverse)
    order = (1e6 / dipoles.period - 1e6 / pivot) / dipoles.orders.dnu
    drift = scale * np.einsum("mpb,mb->p", slopes, bend * slopes[:, 3] * order)
    errors = np.sqrt(variance + (DRIFT * inverse @ drift) ** 2)
    relative_err = np.hypot(errors[0] * comb.spacing / spread, SPACING_FLOOR)
    spacing_err = relative_err * comb.spacing
    coupling_err = np.hypot(errors[2], COUPLING_BIAS) * comb.coupling
    modes = match.sum() ** 2 / (match @ match)
    return Refined(comb, float(spacing_err), float(coupling_err), float(modes))


def _match(dipoles: Dipoles, comb: Comb, signals: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return each bin's match, and its derivatives by the cycles of each component."""
    cycles = (dipoles.cycles(comb) % 1).astype(np.float32)
    cycles = cycles + dipoles.split(comb)
    outer = (1 - comb.weight) / 2
    shares = np.where(comb.components == 0, comb.weight, outer).astype(np.float32)
    rate = 2 * np.pi * np.array(HARMONICS, np.float32)[:, None, None]
    angle, signal = rate * cycles, signals[:, None] * shares
    match = signal * np.cos(angle)
    pull = -np.sum(rate * signal * np.sin(angle), axis=0)
    return match.sum(axis=(0, 1)), pull, np.sum(rate**2 * match, axis=0)


def _product(slopes: np.ndarray, weight: np.ndarray) -> np.ndarray:
    return np.sum(slopes * weight[:, None] @ slopes.transpose(0, 2, 1), 0, dtype=float)


def _moved(comb: Comb, step: np.ndarray, pivot: float, spread: float) -> Comb:
    slope, offset, coupling, dipole_phase, splitting = map(float, step)
    spacing = 1 / (1 / comb.spacing + slope / spread)
    split = comb.splitting / comb.spacing + 1e6 * splitting / pivot**2
    return comb._replace(
        spacing=float(spacing),
        offset=float(comb.offset + offset + slope * pivot / spread),
        coupling=float(np.clip(comb.coupling * np.exp(coupling), 0.02, 0.9)),
        dipole_phase=comb.dipole_phase + dipole_phase,
        splitting=float(abs(split) * spacing),
    )
