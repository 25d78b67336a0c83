"""Recognise a spectrum divided by its own running median or mean, as lightkurve's are.

Both rise with the oscillations, so dividing by them takes most of the hump away. What
remains, narrow peaks on a flat floor, makes a clump star look like an RGB star.
"""

import numpy as np

from ._oscillations import Oscillations
from ._relations import typical_width


def _typical_hump(numax: float) -> float:
    """Return a Kepler giant's hump over its background; none where no star burns helium."""
    return float(np.interp(numax, [60, 110, 130], [3, 1.8, 0]))


def is_divided_by_mean(found: Oscillations) -> bool:
    """Return whether the power between the modes lies below the background.

    Modes only add power, so over a true background the geometric mean rises, by 4% or
    more in the training stars. A running mean holds the modes too, and pushes it down.
    """
    frequency, power = found.spectrum.frequency.value, found.spectrum.power.value
    if found.restored_for is None:
        return False
    means = power[: power.size // 8 * 8].reshape(8, -1).mean(axis=1)
    if means[0] > 2.5 * means[-1]:  # raw, on a scale that happens to be near 1
        return False
    # In an excerpt the modes raise every mean, and the background can only be 1.
    background = min(float(np.median(means)), 1)
    numax, reach = found.envelope.numax, 3 * typical_width(found.envelope.numax)
    edges = np.searchsorted(frequency, numax + np.array([-reach, reach, reach + 10]))
    _, near, above, _ = np.split(power, edges)
    # A window much wider than the hump leaves the hump, but a trough beside it.
    trough = above.size > 200 and _floor(above) < 0.65 * background
    return trough or _floor(near) < background


def _floor(power: np.ndarray) -> float:
    """Return the geometric mean, scaled to equal the mean for noise."""
    return float(np.exp(np.log(power).mean() + np.euler_gamma))


def is_flattened(found: Oscillations) -> bool:
    """Return whether the survey says so, or the medians hardly vary across the hump."""
    numax = found.envelope.numax
    if found.restored_for is None or found.hump(np.array(numax)) > _typical_hump(numax):
        return False
    if found.spectrum.flattened:
        return True
    edges = numax * np.exp(np.linspace(-0.9, 0.9, 19))
    starts = np.searchsorted(found.spectrum.frequency.value, edges)
    parts = np.split(found.spectrum.power.value, starts)[1:-1]
    parts = [part for part in parts if part.size > 5]
    if len(parts) < 5:
        return False
    levels = np.log([np.median(part) for part in parts])
    variance = 1 / (np.log(2) ** 2 * np.array([part.size for part in parts])) + 0.02**2
    unevenness = np.mean((levels - np.median(levels)) ** 2 / variance)
    # In a short series a weak hump leaves them level too, but not more so than noise.
    return bool(unevenness < np.interp(found.days, [50, 150, 1500], [0.3, 0.85, 2.2]))
