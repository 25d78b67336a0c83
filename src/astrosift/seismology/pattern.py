"""Match the pattern of a giant's modes to a spectrum, to find Δν and ε.

Folding a spectrum at Δν keeps the harmonics of 1/Δν in its Fourier transform, so one
transform gives the match to a template at every Δν and every phase. The templates and the
priors describe the Kepler giants of the training split, folded on their published radial
modes. Arrays hold the RGB template first.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import fft

from .relations import CURVATURE, DAY, typical_dnu, typical_epsilon

Bins = tuple[np.ndarray, np.ndarray, np.ndarray]  # as in `Oscillations.modes`

CELLS_PER_ORDER = 64
PHASES = np.arange(64) / 64  # of the radial mode above νmax, in orders
TRANSFORM_SIZE = 2**14
# Transform indices of the trial values of 1/Δν, from 0.75 to 1.35 times the typical Δν.
TRIALS = np.arange(190, 342)
STAR_TO_STAR = 0.012  # the scatter of a harmonic about the template, without noise
# How probable a Δν must be, to within 3%, without the prior on Δν. In one sector of the
# training stars, 96% of the values that reach this are right.
CERTAINTY = 0.55
# From where the pattern puts a mode, in Δν. Single precision halves the time.
OFFSETS = np.linspace(-0.08, 0.08, 33, dtype=np.float32)
MODE_SCATTER = 0.022  # of real modes about the pattern, in Δν
HARMONICS = np.arange(1, 21)

# Each ridge is a Lorentzian. Its position and half-width, in orders, and its height are
# tabulated at these values of Δν, in µHz.
_DNU = np.array([1.2, 3, 5, 10, 16])
_BRANCH = {
    0: (0, [0.034, 0.028, 0.022, 0.017, 0.015], [0.8, 0.9, 1.1, 1.4, 1.45]),
    1: (
        [0.57, 0.54, 0.53, 0.52, 0.515],
        [0.045, 0.038, 0.038, 0.05, 0.06],
        [0.6, 0.8, 0.87, 0.55, 0.4],
    ),
    2: (
        [-0.15, -0.143, -0.135, -0.13, -0.127],
        [0.037, 0.031, 0.025, 0.02, 0.018],
        [0.45, 0.65, 0.85, 0.9, 0.85],
    ),
    3: (0.21, 0.025, [0, 0.07, 0.1, 0.15, 0.17]),
}
_CLUMP = {
    0: (0, 0.031, [0.6, 0.65, 0.75, 0.75, 0.75]),
    1: ([0.56, 0.56, 0.535, 0.52, 0.52], 0.1, 0.33),
    2: ([-0.155, -0.155, -0.145, -0.11, -0.11], 0.04, 0.42),
    3: (0.21, 0.025, 0),
}
_RIDGES = np.array(
    [
        [np.broadcast_arrays(_DNU, *ridge)[1:] for ridge in by_degree.values()]
        for by_degree in (_BRANCH, _CLUMP)
    ]
)


class Pattern(NamedTuple):
    """The best match of a giant's pattern, as in `Oscillations.pattern`. In µHz.

    Examples
    --------
    >>> from astrosift.datasets import SimulatedGiant
    >>> from astrosift.seismology import measure_oscillations
    >>> spectrum = SimulatedGiant("RGB", numax=60).spectrum(duration=365, seed=1)
    >>> pattern = measure_oscillations(spectrum).pattern
    >>> round(pattern.dnu, 1), pattern.is_shown
    (6.0, True)
    """

    dnu: float
    dnu_err: float
    epsilon: float
    epsilon_err: float
    radial_mode: float
    is_shown: bool
    """Whether the data decide Δν. If not, the values above come from the priors."""
    evidence: float
    """The log-odds of a giant's pattern against modes without one."""
    expected: float
    """The gain in log-likelihood that a typical giant would show in such data."""


def match_pattern(bins: Bins, numax: float, duration: float) -> Pattern:
    """Find the most probable Δν and radial modes.

    The values are means over the best match. The errors take in every match, so they
    are large where the data allow several.

    Parameters
    ----------
    bins : tuple of `numpy.ndarray`
        Frequency, power over background, and the envelope over the background.
    numax : float
        The envelope's centre.
    duration : float
        The length of the series, in days.
    """
    dnu = typical_dnu(numax) * TRANSFORM_SIZE / CELLS_PER_ORDER / TRIALS
    epsilon = numax / dnu[:, None] + PHASES
    likelihood, expected = _log_likelihood(bins, numax, duration)
    match = np.exp(likelihood - likelihood.max())
    offset = _wrap(epsilon - typical_epsilon(dnu)[:, None])
    joint = match * _prior(numax, dnu, offset)
    evidence = likelihood.max() + np.log(joint.sum())
    posterior = joint.sum(axis=0) / joint.sum()
    best_dnu, best_phase = _best_match(dnu, posterior)
    without_dnu_prior = np.sum(match * _epsilon_prior(dnu, offset), axis=(0, 2))
    certainty = np.average(np.abs(dnu / best_dnu - 1) < 0.03, weights=without_dnu_prior)
    radial_mode = numax + best_phase * best_dnu
    best_epsilon = _unwrap_epsilon(radial_mode, best_dnu)
    epsilon_variance = np.sum(posterior * _wrap(epsilon - best_epsilon) ** 2)
    return Pattern(
        dnu=best_dnu,
        dnu_err=float(np.sqrt(posterior.sum(axis=1) @ (dnu - best_dnu) ** 2)),
        epsilon=best_epsilon,
        epsilon_err=float(epsilon_variance**0.5),
        radial_mode=radial_mode,
        is_shown=bool(certainty > CERTAINTY and evidence > 0),
        evidence=float(evidence),
        expected=expected,
    )


def _best_match(dnu: np.ndarray, posterior: np.ndarray) -> tuple[float, float]:
    """Return the mean Δν and phase over the posterior's highest peak."""
    row, column = np.unravel_index(posterior.argmax(), posterior.shape)
    shift = _wrap(PHASES - PHASES[column])
    best = posterior * np.outer(np.abs(dnu / dnu[row] - 1) < 0.04, np.abs(shift) < 0.1)
    phase = _wrap(PHASES[column] + np.average(shift, weights=best.sum(axis=0)))
    return float(np.average(dnu, weights=best.sum(axis=1))), float(phase)


def _unwrap_epsilon(radial_mode: float, dnu: float) -> float:
    """Return the ε of a radial mode, within half an order of what giants have."""
    usual = typical_epsilon(dnu) - 0.1
    return float(usual + _wrap(radial_mode / dnu - usual))


def _wrap(orders: Any) -> Any:
    return orders - np.floor(orders + 0.5)  # several times faster than %


def _log_likelihood(bins: Bins, numax: float, days: float) -> tuple[np.ndarray, float]:
    """Return the gain over no pattern, for each template, trial Δν and phase.

    Also return the gain to expect from the fainter template, where it is the true one.
    """
    frequency, ratio, hump = bins
    spacing = typical_dnu(numax)
    weight = hump / (1 + hump)
    # Logarithms favour broad pressure modes over tall, narrow mixed modes and spikes.
    signal = 1.5 * np.log1p(ratio / (1 + hump) / 2)
    signal -= np.average(signal, weights=weight)
    order = (frequency - numax) / spacing
    order -= CURVATURE * spacing / numax * order**2  # straightens the ridges
    cell = np.rint(order * CELLS_PER_ORDER).astype(int) % TRANSFORM_SIZE
    binned = np.bincount(cell, weight * signal / weight.sum(), TRANSFORM_SIZE)
    # The harmonics of the folded signal, for each trial Δν.
    folds = fft.rfft(binned.astype(np.float32))[np.outer(TRIALS, HARMONICS)]

    step = frequency[1] - frequency[0]
    resolution = max(1 / (days * DAY), step)
    noise = weight @ weight / weight.sum() ** 2 * resolution / step
    variance = STAR_TO_STAR**2 + noise * np.average(signal**2, weights=weight)
    # Noise weakens the pattern, and a short series blurs it.
    strength = np.average(weight, weights=weight) / 0.65
    blur = np.clip(1 - HARMONICS * resolution / spacing, 0, 1)
    expected = strength * blur * _templates(spacing)

    products = np.zeros((2, TRIALS.size, PHASES.size // 2 + 1), np.complex64)
    products[..., HARMONICS] = expected[:, None].conj() * folds
    match = fft.irfft(products, PHASES.size, norm="forward")
    gain = np.sum(np.abs(expected) ** 2, axis=1) / variance
    return match / variance - gain[:, None, None], float(gain.min())


def _templates(dnu: float) -> np.ndarray:
    """Return the harmonics of each template."""
    shares = [np.interp(np.log(dnu), np.log(_DNU), row) for row in np.eye(_DNU.size)]
    position, width, height = (_RIDGES @ shares).transpose(2, 0, 1)[..., None]
    decay = np.exp(-2 * np.pi * HARMONICS * (1.1 * width + 1j * position))
    return np.sum(np.pi * width * height * decay, axis=1)


def _prior(numax: float, dnu: np.ndarray, epsilon_offset: np.ndarray) -> np.ndarray:
    """Return the probability of each template, Δν and offset from `typical_epsilon`."""
    x, dnu = np.log(numax / 50), dnu[:, None]
    off_branch = np.log(dnu) - (1.646 + 0.765 * x)
    off_clump = np.log(dnu) - (1.601 + 0.589 * x + 0.126 * min(x**2, 0.6))
    branch = _student_t(off_branch, 0.042 * (1 + 2 / numax**0.7))
    branch = branch * _student_t(epsilon_offset, 0.04 * (1 + 2 / dnu))
    clump = _student_t(off_clump, 0.038) * _student_t(epsilon_offset + 0.1, 0.08)
    density = np.array([branch, clump])
    share = np.interp(numax, [18, 30, 40, 55, 100, 130], [0, 0.8, 0.7, 0.15, 0.1, 0])
    return density * ([1 - share, share] / density.sum(axis=(1, 2)))[:, None, None]


def _epsilon_prior(dnu: np.ndarray, epsilon_offset: np.ndarray) -> np.ndarray:
    """Return a wide prior on the offset from `typical_epsilon`, with every Δν alike."""
    branch = _student_t(epsilon_offset, 0.05 * (1 + 2 / dnu[:, None]))
    clump = _student_t(epsilon_offset + 0.12, 0.11)
    return np.array([branch / branch.sum(), clump / clump.sum()])


def _student_t(x: np.ndarray, width: np.ndarray | float) -> np.ndarray:
    """Return Student's t, whose tails leave room for odd stars."""
    return 1 / np.square(np.square(1 + (x / width) ** 2 / 7))


class CentralModes(NamedTuple):
    """The central radial mode, and the Δν and ε that it and its neighbours give.

    Examples
    --------
    >>> from astrosift.datasets import SimulatedGiant
    >>> from astrosift.seismology import measure_oscillations
    >>> spectrum = SimulatedGiant("RGB", numax=60).spectrum(duration=365, seed=1)
    >>> round(measure_oscillations(spectrum).central.dnu)
    6
    """

    radial_mode: float
    dnu: float
    dnu_err: float
    epsilon: float
    epsilon_err: float


def central_modes(bins: Bins, pattern: Pattern, resolution: float) -> CentralModes:
    """Locate the three central radial modes, as Kallinger et al. (2012) do.

    A mode that the data do not show stays where the pattern puts it.
    """
    frequency, ratio, hump = bins
    width = 0.018 * (4 / pattern.dnu) ** 0.5 + 0.4 * resolution / pattern.dnu
    phase = (frequency - pattern.radial_mode) / pattern.dnu
    ratio, hump = ratio.astype(np.float32), hump.astype(np.float32)
    modes, variances = [], []
    for order in -1, 0, 1:
        near = slice(*np.searchsorted(phase, [order - 0.13, order + 0.13]))
        x = (phase[near] - order).astype(np.float32)
        profile = 1 / (1 + ((x - OFFSETS[:, None]) / width) ** 2)
        quadrupole = 0.5 / (1 + ((x + 0.14) / (width + 0.015)) ** 2)
        model = 1 + hump[near] * (0.15 + 0.08 / width * (profile + quadrupole))
        # A Lomax law in place of the exponential, so that mixed modes count for less.
        cost = np.sum(np.log(model) + 4 * np.log1p(ratio[near] / (3 * model)), axis=1)
        cost *= (frequency[1] - frequency[0]) / resolution
        cost += 0.5 * (OFFSETS / MODE_SCATTER) ** 2
        weights = np.exp(cost.min() - cost)
        offset = float(np.average(OFFSETS, weights=weights))
        variances.append(float(np.average((OFFSETS - offset) ** 2, weights=weights)))
        modes.append(pattern.radial_mode + (order + offset) * pattern.dnu)
    dnu = (modes[2] - modes[0]) / 2
    # The less the outer modes show, the more of the pattern's own error remains.
    unseen = min((variances[0] + variances[2]) / (2 * MODE_SCATTER**2), 1)
    spread = (variances[0] + variances[2]) / 4 + (unseen * pattern.dnu_err / dnu) ** 2
    epsilon_err = np.sqrt(variances[1] + (modes[1] / dnu) ** 2 * spread)
    return CentralModes(
        radial_mode=modes[1],
        dnu=dnu,
        dnu_err=dnu * float(np.sqrt(spread)),
        epsilon=_unwrap_epsilon(modes[1], dnu),
        epsilon_err=float(epsilon_err),
    )
