"""Match the pattern of a giant's modes to a spectrum, to find Δν and ε.

Folding a spectrum at Δν keeps the harmonics of 1/Δν in its Fourier transform, so one
transform gives the match to a template at every Δν and every phase.
"""

from typing import NamedTuple

import numpy as np

from ._relations import DAY, typical_dnu

CELLS_PER_ORDER = 64
PHASES = 64
TRANSFORM_SIZE = 2**14
HARMONICS = np.arange(1, 21)
# Transform indices of the trial values of 1/Δν, from 0.75 to 1.35 times the typical Δν.
TRIALS = np.arange(190, 342)
STAR_TO_STAR = 0.012  # the scatter of a harmonic about the template, without noise


class Pattern(NamedTuple):
    """The best match of the pattern. Frequencies are in µHz."""

    dnu: float
    dnu_err: float
    epsilon: float
    epsilon_err: float
    radial_mode: float
    evidence: float
    """The log-odds of a giant's pattern against modes without one."""
    confidence: float
    """The probability that the radial modes are the ones chosen."""
    clump_odds: float
    """The log-odds of the clump's template against the giant branch's."""


def typical_epsilon(dnu: np.ndarray | float) -> np.ndarray:
    """Return ε on the red-giant branch."""
    return 0.64 + 0.26 * np.log(dnu)


def match_pattern(
    frequency: np.ndarray,
    ratio: np.ndarray,
    hump: np.ndarray,
    numax: float,
    duration: float,
    dnu_given: float | None = None,
) -> Pattern:
    """Find the most probable Δν and radial modes.

    Parameters
    ----------
    frequency, ratio, hump : `numpy.ndarray`
        Frequency, power over background, and the envelope over the background.
    numax : float
        The envelope's centre.
    duration : float
        The length of the series, in days.
    dnu_given : float, optional
        Settles which match is chosen where the data cannot. It adds no evidence.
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
    strength = np.average(weight, weights=weight) / 0.65
    blur = np.clip(1 - HARMONICS * resolution / spacing, 0, 1)
    templates = strength * blur * _templates(spacing)

    products = np.zeros((2, TRIALS.size, PHASES // 2 + 1), np.complex64)
    products[..., HARMONICS] = templates[:, None].conj() * folds
    match = PHASES * np.fft.irfft(products, PHASES)
    expected = np.sum(np.abs(templates) ** 2, axis=1)[:, None, None]
    likelihood = (match - expected) / variance

    dnu = spacing * TRANSFORM_SIZE / CELLS_PER_ORDER / TRIALS
    phase = np.arange(PHASES) / PHASES
    usual = typical_epsilon(dnu)[:, None]
    epsilon_offset = (numax / dnu[:, None] + phase - usual + 0.5) % 1 - 0.5
    prior = _prior(numax, dnu, epsilon_offset)
    peak = likelihood.max()
    by_template = np.exp(likelihood - peak) * prior
    evidence = peak + np.log(by_template.sum())
    if dnu_given is not None:
        by_template *= 0.01 + 1 / (1 + (np.log(dnu / dnu_given)[:, None] / 0.04) ** 12)
    posterior = by_template.sum(axis=0)
    posterior /= posterior.sum()

    row, column = np.unravel_index(posterior.argmax(), posterior.shape)
    shift = (phase - phase[column] + 0.5) % 1 - 0.5
    chosen = (
        posterior * (np.abs(shift) < 0.1) * (np.abs(dnu / dnu[row] - 1) < 0.04)[:, None]
    )
    confidence = chosen.sum()
    best_dnu = chosen.sum(axis=1) @ dnu / confidence
    best_phase = (
        phase[column] + chosen.sum(axis=0) @ shift / confidence + 0.5
    ) % 1 - 0.5
    radial_mode = numax + best_phase * best_dnu
    epsilon = unwrap_epsilon(radial_mode, best_dnu)
    strays = (usual + epsilon_offset - epsilon + 0.5) % 1 - 0.5
    return Pattern(
        dnu=float(best_dnu),
        dnu_err=float(np.sqrt(posterior.sum(axis=1) @ (dnu - best_dnu) ** 2)),
        epsilon=epsilon,
        epsilon_err=float(np.sqrt(np.sum(posterior * strays**2))),
        radial_mode=float(radial_mode),
        evidence=float(evidence),
        confidence=float(confidence),
        clump_odds=float(
            np.diff(np.log(by_template.sum(axis=(1, 2)) + 1e-9 * by_template.sum()))[0]
        ),
    )


def unwrap_epsilon(radial_mode: float, dnu: float) -> float:
    """Return the ε of a radial mode, within half an order of what giants have."""
    usual = typical_epsilon(dnu) - 0.1
    return float((radial_mode / dnu - usual + 0.5) % 1 - 0.5 + usual)


def _fold(
    offset: np.ndarray, signal: np.ndarray, spacing: float, numax: float
) -> np.ndarray:
    """Return the harmonics of the folded signal, for each trial Δν."""
    order = offset / spacing
    order -= 0.038 * spacing / numax * order**2  # straightens the ridges (Mosser 2013)
    cell = np.rint(order * CELLS_PER_ORDER).astype(int) % TRANSFORM_SIZE
    transform = np.fft.rfft(np.bincount(cell, signal, TRANSFORM_SIZE))
    return transform[np.outer(TRIALS, HARMONICS)]


def _templates(dnu: float) -> np.ndarray:
    """Return the harmonics of the mean fold of RGB stars and of clump stars.

    Each ridge is a Lorentzian with a position, a half-width and a height.
    """

    def at(*values: float) -> float:
        return float(np.interp(np.log(dnu), np.log([1.2, 3, 5, 10, 16]), values))

    narrow = at(0.034, 0.028, 0.022, 0.017, 0.015)
    branch = [
        (0, narrow, at(0.8, 0.9, 1.1, 1.4, 1.45)),
        (
            at(-0.15, -0.143, -0.135, -0.13, -0.127),
            narrow + 0.003,
            at(0.45, 0.65, 0.85, 0.9, 0.85),
        ),
        (
            at(0.57, 0.54, 0.53, 0.52, 0.515),
            at(0.045, 0.038, 0.038, 0.05, 0.06),
            at(0.6, 0.8, 0.87, 0.55, 0.4),
        ),
        (0.21, 0.025, at(0, 0.07, 0.1, 0.15, 0.17)),
    ]
    clump = [
        (0, 0.031, at(0.6, 0.65, 0.75, 0.75, 0.75)),
        (at(-0.155, -0.155, -0.145, -0.11, -0.11), 0.04, 0.42),
        (at(0.56, 0.56, 0.535, 0.52, 0.52), 0.1, 0.33),
        (0.21, 0.025, 0),
    ]
    position, width, height = np.array([branch, clump]).transpose(2, 0, 1)[..., None]
    decay = np.exp(-2 * np.pi * HARMONICS * (1.1 * width + 1j * position))
    return np.sum(np.pi * width * height * decay, axis=1)


def _prior(numax: float, dnu: np.ndarray, epsilon_offset: np.ndarray) -> np.ndarray:
    """Return how common each Δν and ε is, among RGB stars and among clump stars."""

    def bell(x: np.ndarray) -> np.ndarray:
        return 1 / np.square(np.square(1 + x**2 / 7))  # Student's t: odd stars exist

    x = np.log(numax / 50)
    luminous = 1 + 2 / numax**0.7
    branch = np.log(dnu) - (1.646 + 0.765 * x)
    clump = np.log(dnu) - (1.601 + 0.589 * x + 0.126 * min(x**2, 0.6))
    prior = np.array(
        [
            bell(branch / (0.042 * luminous))[:, None]
            * bell(epsilon_offset / (0.04 * (1 + 2 / dnu[:, None]))),
            bell(clump / (0.038))[:, None] * bell((epsilon_offset + 0.1) / (0.08)),
        ]
    )
    clump_share = np.interp(
        numax, [18, 30, 40, 55, 100, 130], [0, 0.8, 0.7, 0.15, 0.1, 0]
    )
    shares = np.array([1 - clump_share, clump_share]) / prior.sum(axis=(1, 2))
    return prior * shares[:, None, None]
