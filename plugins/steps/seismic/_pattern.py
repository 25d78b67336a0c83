"""Match the pattern of a giant's modes to a spectrum, to find Δν and ε.

Folding a spectrum at Δν keeps the harmonics of 1/Δν in its Fourier transform, so one
transform gives the match to a template at every Δν and every phase.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import fft

from ._relations import DAY, typical_dnu, typical_epsilon
from ._templates import HARMONICS, epsilon_prior, prior, templates

CELLS_PER_ORDER = 64
PHASES = np.arange(64) / 64  # of the radial mode above νmax, in orders
TRANSFORM_SIZE = 2**14
# Transform indices of the trial values of 1/Δν, from 0.75 to 1.35 times the typical Δν.
TRIALS = np.arange(190, 342)
STAR_TO_STAR = 0.012  # the scatter of a harmonic about the template, without noise
# How probable a Δν must be, to within 3%, without the prior on Δν. In one sector of the
# training stars, 96% of the values that reach this are right.
CERTAINTY = 0.55


class Pattern(NamedTuple):
    """The best match of a giant's pattern, as in `Oscillations.pattern`. In µHz.

    Examples
    --------
    >>> from astrosift.datasets import SimulatedGiant
    >>> from astrosift.plugins.steps.seismic import MeasureOscillations, Oscillations
    >>> spectrum = SimulatedGiant("RGB", numax=60).spectrum(duration=365, seed=1)
    >>> pattern = MeasureOscillations()(spectrum).result(Oscillations).pattern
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


def match_pattern(
    frequency: np.ndarray,
    ratio: np.ndarray,
    hump: np.ndarray,
    numax: float,
    duration: float,
) -> Pattern:
    """Find the most probable Δν and radial modes.

    The values are means over the best match. The errors take in every match, so they
    are large where the data allow several.

    Parameters
    ----------
    frequency, ratio, hump : `numpy.ndarray`
        Frequency, power over background, and the envelope over the background.
    numax : float
        The envelope's centre.
    duration : float
        The length of the series, in days.
    """
    dnu = typical_dnu(numax) * TRANSFORM_SIZE / CELLS_PER_ORDER / TRIALS
    epsilon = numax / dnu[:, None] + PHASES
    likelihood, expected = _log_likelihood(frequency, ratio, hump, numax, duration)
    match = np.exp(likelihood - likelihood.max())
    offset = _wrap(epsilon - typical_epsilon(dnu)[:, None])
    joint = match * prior(numax, dnu, offset)
    evidence = likelihood.max() + np.log(joint.sum())
    unprejudiced = np.sum(match * epsilon_prior(dnu, offset), axis=(0, 2))
    posterior = joint.sum(axis=0) / joint.sum()
    best_dnu, best_phase = _best_match(dnu, posterior)
    certainty = (
        unprejudiced[np.abs(dnu / best_dnu - 1) < 0.03].sum() / unprejudiced.sum()
    )
    radial_mode = numax + best_phase * best_dnu
    best_epsilon = unwrap_epsilon(radial_mode, best_dnu)
    return Pattern(
        dnu=best_dnu,
        dnu_err=float(np.sqrt(posterior.sum(axis=1) @ (dnu - best_dnu) ** 2)),
        epsilon=best_epsilon,
        epsilon_err=float(
            np.sum(posterior * _wrap(epsilon - best_epsilon) ** 2) ** 0.5
        ),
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


def unwrap_epsilon(radial_mode: float, dnu: float) -> float:
    """Return the ε of a radial mode, within half an order of what giants have."""
    usual = typical_epsilon(dnu) - 0.1
    return float(usual + _wrap(radial_mode / dnu - usual))


def _wrap(orders: Any) -> Any:
    return orders - np.floor(orders + 0.5)  # several times faster than %


def _log_likelihood(
    frequency: np.ndarray,
    ratio: np.ndarray,
    hump: np.ndarray,
    numax: float,
    duration: float,
) -> tuple[np.ndarray, float]:
    """Return the gain over no pattern, for each template, trial Δν and phase.

    Also return the gain to expect from the fainter template, where it is the true one.
    """
    spacing = typical_dnu(numax)
    weight = hump / (1 + hump)
    # Logarithms favour broad pressure modes over tall, narrow mixed modes and spikes.
    signal = 1.5 * np.log1p(ratio / (1 + hump) / 2)
    signal -= np.average(signal, weights=weight)
    folds = _fold(frequency - numax, weight * signal / weight.sum(), spacing, numax)

    step = frequency[1] - frequency[0]
    resolution = max(1 / (duration * DAY), step)
    noise = weight @ weight / weight.sum() ** 2 * resolution / step
    variance = STAR_TO_STAR**2 + noise * np.average(signal**2, weights=weight)
    # Noise weakens the pattern, and a short series blurs it.
    strength = np.average(weight, weights=weight) / 0.65
    blur = np.clip(1 - HARMONICS * resolution / spacing, 0, 1)
    expected = strength * blur * templates(spacing)

    products = np.zeros((2, TRIALS.size, PHASES.size // 2 + 1), np.complex64)
    products[..., HARMONICS] = expected[:, None].conj() * folds
    match = fft.irfft(products, PHASES.size, norm="forward")
    gain = np.sum(np.abs(expected) ** 2, axis=1) / variance
    return match / variance - gain[:, None, None], float(gain.min())


def _fold(
    offset: np.ndarray, signal: np.ndarray, spacing: float, numax: float
) -> np.ndarray:
    """Return the harmonics of the folded signal, for each trial Δν."""
    order = offset / spacing
    order -= 0.038 * spacing / numax * order**2  # straightens the curved ridges
    cell = np.rint(order * CELLS_PER_ORDER).astype(int) % TRANSFORM_SIZE
    transform = fft.rfft(np.bincount(cell, signal, TRANSFORM_SIZE).astype(np.float32))
    return transform[np.outer(TRIALS, HARMONICS)]
