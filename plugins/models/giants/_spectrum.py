"""Reading a measured spectrum, averaging it over other bins, and its fine structure."""

import astropy.units as u
import numpy as np

from astrosift import OutOfRangeError, SourceError, SpectrumResource
from astrosift.seismology.relations import DAY

HIGHEST_PEAK = 300  # over the background; a stray spike must not rule a fold

PERIOD_SPACINGS = np.geomspace(450, 40, 25) * 1e-6  # in 1/µHz, like the lags
LAGS = np.geomspace(2, 150, 13) * DAY
SAMPLES = 1024
NOISE_LEVEL = 0.596  # the mean of ln(1 + power) for noise


def measured(spectrum: SpectrumResource, name: str, unit: u.UnitBase = u.uHz) -> float:
    """Return a value that an earlier step, or the user, left in ``meta``."""
    if spectrum.meta.get(name) is None:
        raise SourceError(
            f"{name} is not known; put 'measure-oscillations' earlier in the recipe",
            cause="bad_recipe",
        )
    value = float(u.Quantity(spectrum.meta[name], unit).value)
    if not 0 <= value < np.inf:
        raise OutOfRangeError(
            f"{name} of {value:g} {unit} is impossible", cause="bad_value"
        )
    return value


def days_observed(spectrum: SpectrumResource) -> float:
    """Return the length of the series behind a spectrum, without its gaps."""
    if spectrum.duration is None:
        return measured(spectrum, "duration", u.day)
    return float(spectrum.duration.value)


def numax_and_dnu(spectrum: SpectrumResource) -> tuple[float, float]:
    """Return νmax and Δν in µHz, if the spectrum can be folded on them."""
    numax, dnu = measured(spectrum, "numax"), measured(spectrum, "dnu")
    if not 2 * dnu < numax < 40 * dnu:
        raise OutOfRangeError(
            f"Δν of {dnu:g} µHz is impossible for νmax of {numax:g} µHz",
            cause="bad_value",
        )
    low, high = spectrum.frequency.value[[0, -1]]
    if not low + dnu / 2 <= numax <= high - dnu / 2:
        raise OutOfRangeError(
            f"the spectrum runs from {low:.4g} to {high:.4g} µHz and does not cover "
            f"a radial order around νmax of {numax:.4g} µHz",
            cause="not_covered",
        )
    return numax, dnu


def between(
    spectrum: SpectrumResource, low: float, high: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return frequency and power from the bin below ``low`` to that above ``high``."""
    first, last = np.searchsorted(spectrum.frequency.value, [low, high])
    near = slice(max(first - 1, 0), last + 1)
    return spectrum.frequency.value[near], spectrum.power.value[near]


def near_numax(
    spectrum: SpectrumResource, numax: float, dnu: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return frequency and power within five orders of νmax, with spikes cut down."""
    frequency, power = between(spectrum, numax - 5 * dnu, numax + 5 * dnu)
    if not np.all(power >= 0):
        raise OutOfRangeError(
            "the power around νmax is negative or NaN", cause="bad_spectrum"
        )
    return frequency, np.minimum(power, HIGHEST_PEAK)


def integrate(
    frequency: np.ndarray, values: np.ndarray, edges: np.ndarray
) -> np.ndarray:
    """Integrate a spectrum between ``edges``, along their last axis.

    Each value fills its own bin, so the result holds for any resolution, finer or
    coarser than ``edges``. Beyond the spectrum's ends the values count as zero.
    """
    middles = (frequency[1:] + frequency[:-1]) / 2
    first, last = 2 * frequency[0] - middles[0], 2 * frequency[-1] - middles[-1]
    own_edges = np.concatenate([[first], middles, [last]])
    cumulative = np.append(0, np.cumsum(values * np.diff(own_edges)))
    return np.diff(np.interp(edges, own_edges, cumulative))


def average(frequency: np.ndarray, values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Average a spectrum between ``edges``; see `integrate`."""
    return integrate(frequency, values, edges) / np.diff(edges)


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
    low, high = max(numax - 3.5 * dnu, 0.4 * numax), numax + 3.5 * dnu

    edges, step = np.linspace(low, high, SAMPLES + 1, retstep=True)
    strength = _band_power(average(frequency, ripple, edges), step, LAGS) / resolution
    resolved = LAGS[1:] < 0.5 / max(resolution, step)
    in_frequency = np.log(3 * strength + 0.05) * resolved

    periods, step = np.linspace(1 / low, 1 / high, SAMPLES + 1, retstep=True)
    samples = average(frequency, ripple, 1 / periods)
    strength = _band_power(samples, -step, 1 / PERIOD_SPACINGS)
    strength /= np.mean(samples**2) * -step + np.finfo(float).tiny
    resolved = PERIOD_SPACINGS[1:] > max(1.5 * resolution / numax**2, -2 * step)
    in_period = np.log(strength + 0.05) * resolved
    return np.concatenate([logarithm(by_order), in_frequency, in_period])


def logarithm(excess: np.ndarray) -> np.ndarray:
    """Return the logarithm of the power, given its excess over the background."""
    return np.log1p(np.maximum(excess, -0.9))


def _band_power(samples: np.ndarray, step: float, bands: np.ndarray) -> np.ndarray:
    """Return the mean power density of evenly spaced samples in each band."""
    density = np.abs(np.fft.rfft(samples, 2 * SAMPLES)) ** 2 * step / SAMPLES
    return average(np.fft.rfftfreq(2 * SAMPLES, step), density, bands)
