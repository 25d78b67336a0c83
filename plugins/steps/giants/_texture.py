"""The fine structure that mode widths and period spacings leave in a spectrum."""

import numpy as np

from ..seismic import DAY
from ._spectrum import average

PERIOD_SPACINGS = np.geomspace(450, 40, 25) * 1e-6  # in 1/µHz, like the lags
LAGS = np.geomspace(2, 150, 13) * DAY
SAMPLES = 1024
NOISE_LEVEL = 0.596  # the mean of ln(1 + power) for noise


def texture(
    frequency: np.ndarray, power: np.ndarray, numax: float, dnu: float, days: float
) -> np.ndarray:
    """Return 43 numbers that do not depend on the exact Δν.

    The first 7 are the power in each order. The next 12 are the spectrum's own
    spectrum, which shows mode widths. The last 24 are the same against period, which
    shows period spacings.
    """
    resolution = 1 / (days * DAY)
    level = np.log1p(power) - NOISE_LEVEL
    by_order = average(frequency, power - 1, numax + dnu * np.arange(-3.5, 4))
    window = np.exp(-0.5 * ((frequency - numax) / (2 * dnu)) ** 2)
    ripple = window * (level - np.average(level, weights=window))
    ends = max(numax - 3.5 * dnu, 0.4 * numax), numax + 3.5 * dnu
    parts = [
        logarithm(by_order),
        _ripples_in_frequency(frequency, ripple, ends, resolution),
        _ripples_in_period(frequency, ripple, ends, resolution / numax**2),
    ]
    return np.concatenate(parts)


def logarithm(excess: np.ndarray) -> np.ndarray:
    """Return the logarithm of the power, given its excess over the background."""
    return np.log1p(np.maximum(excess, -0.9))


def _ripples_in_frequency(
    frequency: np.ndarray,
    ripple: np.ndarray,
    ends: tuple[float, float],
    resolution: float,
) -> np.ndarray:
    edges, step = np.linspace(*ends, SAMPLES + 1, retstep=True)
    strength = _band_power(average(frequency, ripple, edges), step, LAGS) / resolution
    resolved = LAGS[1:] < 0.5 / max(resolution, step)
    return np.log(3 * strength + 0.05) * resolved


def _ripples_in_period(
    frequency: np.ndarray,
    ripple: np.ndarray,
    ends: tuple[float, float],
    resolution: float,
) -> np.ndarray:
    periods, step = np.linspace(1 / ends[0], 1 / ends[1], SAMPLES + 1, retstep=True)
    samples = average(frequency, ripple, 1 / periods)
    strength = _band_power(samples, -step, 1 / PERIOD_SPACINGS)
    strength /= np.mean(samples**2) * -step + np.finfo(float).tiny
    resolved = PERIOD_SPACINGS[1:] > max(1.5 * resolution, -2 * step)
    return np.log(strength + 0.05) * resolved


def _band_power(samples: np.ndarray, step: float, bands: np.ndarray) -> np.ndarray:
    """Return the mean power density of evenly spaced samples in each band."""
    density = np.abs(np.fft.rfft(samples, 2 * SAMPLES)) ** 2 * step / SAMPLES
    return average(np.fft.rfftfreq(2 * SAMPLES, step), density, bands)
