"""Polish the best comb, and find its errors from the scatter of its own modes."""

from typing import NamedTuple

import numpy as np

from ._dipoles import Comb, Dipoles

# The priors on the fitted values: the slope and offset of the comb, in cycles, the
# logarithm of the coupling, the dipole phase, and the splitting, in cycles.
PRIOR_WIDTHS = np.array([3, 3, 0.6, 0.02, 0.3])
ITERATIONS = 12
DRIFT = 0.004  # how far the dipole phase may change with each order; it is not fitted
SPACING_FLOOR = 0.0008  # as a share; unrecognised rotation moves a spacing this much
COUPLING_BIAS = 0.05  # broad modes raise the coupling by this share in simulated stars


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
    signals = np.array(weights) * dipoles.signal
    pivot = float(np.average(dipoles.period, weights=weights[0] ** 2))
    spread = np.average((dipoles.period - pivot) ** 2, weights=weights[0] ** 2) ** 0.5
    prior = np.diag(PRIOR_WIDTHS**-2.0)
    for iteration in range(ITERATIONS + 1):
        slopes = _slopes(dipoles, comb, pivot, spread)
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
    return Refined(
        comb,
        spacing_err=float(
            np.hypot(errors[0] * comb.spacing / spread, SPACING_FLOOR) * comb.spacing
        ),
        coupling_err=float(np.hypot(errors[2], COUPLING_BIAS) * comb.coupling),
        modes=float(match.sum() ** 2 / (match @ match)),
    )


def _match(dipoles: Dipoles, comb: Comb, signals: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return each bin's match, and its derivatives by the cycles of each component."""
    cycles = (dipoles.cycles(comb) % 1).astype(np.float32)
    cycles = cycles + _components(comb) * dipoles.split(comb).astype(np.float32)
    outer = (1 - comb.weight) / 2
    shares = np.where(_components(comb) == 0, comb.weight, outer).astype(np.float32)
    rate = 2 * np.pi * np.array([1, 2], np.float32)[:, None, None]
    angle, signal = rate * cycles, signals[:, None] * shares
    match = signal * np.cos(angle)
    pull = -np.sum(rate * signal * np.sin(angle), axis=0)
    return match.sum(axis=(0, 1)), pull, np.sum(rate**2 * match, axis=0)


def _components(comb: Comb) -> np.ndarray:
    return np.array([[0]] if comb.weight == 1 else [[-1], [0], [1]], np.float32)


def _slopes(dipoles: Dipoles, comb: Comb, pivot: float, spread: float) -> np.ndarray:
    """Return the derivatives of each component's cycles by the fitted values."""
    angle = np.pi * (dipoles.phase - comb.dipole_phase)
    sine, cosine = np.sin(angle), np.cos(angle)
    steepness = comb.coupling / (sine**2 + (comb.coupling * cosine) ** 2)
    components = _components(comb)
    slopes = np.empty((components.size, PRIOR_WIDTHS.size, angle.size), np.float32)
    slopes[:, 0] = (dipoles.period - pivot) / spread
    slopes[:, 1] = -1
    slopes[:, 2] = steepness * sine * cosine / np.pi
    slopes[:, 3] = steepness
    slopes[:, 4] = components * (dipoles.period / pivot) ** 2
    return slopes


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
