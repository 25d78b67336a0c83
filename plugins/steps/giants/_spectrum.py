"""Reading a measured spectrum, and averaging it over bins that are not its own."""

import astropy.units as u
import numpy as np

from astrosift import OutOfRangeError, SourceError, SpectrumResource

HIGHEST_PEAK = 300  # over the background; a stray spike must not rule a fold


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
