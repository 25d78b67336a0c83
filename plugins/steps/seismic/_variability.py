"""Recognise the power of other variable stars, and of filtered noise.

Each check returns its objection, or nothing.
"""

import numpy as np
from scipy import fft

from ._oscillations import Oscillations
from ._relations import DAY

DETRENDED = 0.8  # µHz; ordinary detrending removes the power below
VARIABLES = "a classical pulsator, an eclipsing binary or a spotted star"


def no_granulation(found: Oscillations) -> str | None:
    """Look below the hump for granulation, which in a giant is about twice as high.

    A high-pass filter turns any red noise into a hump. Where some power is missing,
    only the pattern can vouch for a giant; where nearly all is, the filter sets νmax.
    """
    frequency, numax = found.spectrum.frequency.value, found.envelope.numax

    def level(low: float, high: float) -> float:
        return np.mean(found.fitted_power(low, high))

    low = max(numax / 6, DETRENDED, frequency[0])
    high = max(numax / 3.3, 1.6 * low, low + 3 * found.resolution)
    if high > numax / 1.8 or numax / 1.22 > frequency[-1]:
        return None
    remaining = level(low, high) / level(numax / 1.22, numax * 1.22)
    if remaining < 0.04 or (remaining < 0.3 and found.pattern.evidence < 5):
        return (
            "lacks a giant's granulation below it: the star is not a giant, or a "
            "high-pass filter such as flatten() has cut into its oscillations"
        )
    return None


def few_peaks(found: Oscillations) -> str | None:
    """Check that the power is spread over many modes, as convection spreads it."""
    _, ratio, hump = found.modes
    core = hump > 0.3 * hump.max()
    power = np.sort(ratio[core])
    bins_per_element = max(round(power.size / found.elements), 1)
    top_share = power[-2 * bins_per_element :].sum() / power.sum()
    between_peaks = np.exp(np.mean(np.log(ratio / (1 + hump))[core]) + np.euler_gamma)
    # The fewer the bins, the more of the power chance puts into the top two.
    allowed = max(min(0.42, 1.7 * found.elements**-0.25), 2.3 * power.size**-0.5)
    if (
        top_share > allowed
        or between_peaks < 0.4
        or found.hump(np.array(found.envelope.numax)) > 12
    ):
        return f"lies in a few tall peaks, as for {VARIABLES}, not in a giant's modes"
    return None


def wrong_amplitude(found: Oscillations) -> str | None:
    """Compare the hump with a giant's, if its scale is known: that is, in ppm²."""
    if (factor := found.strength) is None:
        return None
    if factor > 10:
        return f"is {factor:,.0f} times a giant's, as for {VARIABLES}"
    if factor < 0.07:
        return (
            f"is {1 / factor:,.0f} times weaker than a giant's: the star is not one, "
            "another star's light dominates, or the flux has the wrong unit"
        )
    return None


def harmonics(found: Oscillations) -> str | None:
    """Look beside the hump for the peaks that eclipses and spots leave."""
    frequency, numax = found.spectrum.frequency.value, found.envelope.numax
    wide = slice(*np.searchsorted(frequency, [numax / 3.5, numax * 3.5]))
    frequency = frequency[wide]
    hump = found.hump(frequency)
    ratio = found.ratio[wide] / (1 + hump)
    beside = ratio[hump < 0.03 * hump.max()]
    evidence = max(found.pattern.evidence, 0)
    if beside.size >= 30:
        lumpiness = beside.mean() / np.exp(np.log(beside).mean() + np.euler_gamma)
        if lumpiness > 1.3 + evidence / 100:
            return f"is one of many peaks, as for {VARIABLES}"

    # Harmonics of one frequency raise the whitened autocorrelation at its period.
    weight = 1 / (1 + hump)
    signal = np.log1p(ratio)
    signal = weight * (signal - np.average(signal, weights=weight))
    step, cell = frequency[1] - frequency[0], numax / 1024
    binned = np.bincount(np.rint(frequency / cell).astype(int), signal)
    lag = 1 / (2**15 * cell)
    first, last = int(4 / numax / lag) + 1, int(0.5 / step / lag)
    scores = fft.rfft(binned.astype(np.float32), 2**15).real[first : last + 1]
    # In a long series, the star's own structure scatters the score more than noise does.
    variance = signal @ signal * found.resolution / step * (1 + found.elements / 1000)
    periodicity = scores.max(initial=0) ** 2 / variance
    if periodicity > 10 + evidence:
        # Multiples of the period score as well as the period does.
        days = (first + np.argmax(scores > 0.7 * scores.max())) * lag / DAY
        return (
            f"belongs to harmonics that repeat every {days:.3g} d, as for an "
            "eclipsing binary or a spotted star"
        )
    return None
