"""Refuse humps of power that are not a red giant's oscillations.

Each check returns its objection, or nothing. The bounds lie outside the spread of the
Kepler giants in the training split, at lengths from 27 days to four years.
"""

import numpy as np
from scipy import fft

from astrosift import OutOfRangeError

from .hints import HEAVIEST
from .oscillations import CLEAR_PATTERN, Oscillations
from .pattern import match_pattern
from .relations import DAY, HIGHEST_NUMAX, typical_width
from .spectra import UNIT_ADVICE

KEPLER_NYQUIST = 283.2
HOTTEST = 6200  # K; a hotter star has no convection deep enough to oscillate as a giant
DETRENDED = 0.8  # µHz; ordinary detrending removes the power below
VARIABLES = "a classical pulsator, an eclipsing binary or a spotted star"
UNIT_PROVED = 35.0  # evidence of a pattern that the wrong unit does not reach


def objection(found: Oscillations) -> OutOfRangeError | None:
    """Return why a hump is not one giant's oscillations, unless it is."""
    checks = (
        ("eclipsing_pair", _eclipsing_pair),
        ("unresolved", _unresolved),
        ("no_granulation", _no_granulation),
        ("coherent_peaks", _few_peaks),
        ("amplitude", _wrong_amplitude),
        ("harmonics", _harmonics),
        ("blend", _blended),
        ("not_this_star", _much_power_below),
        ("frequency_unit", _wrong_unit),
        ("above_nyquist", _above_nyquist),
        ("not_this_star", _too_heavy),
        ("not_this_star", _too_small_or_hot),
        ("not_giant_like", _wrong_shape),
        ("weak_hump", _weak_hump),
        ("no_pattern", _no_pattern),
    )
    for cause, check in checks:
        if fault := check(found):
            reason = f"the power around {found.envelope.numax:.3g} µHz {fault}"
            return OutOfRangeError(reason, cause=cause)
    return None


def _eclipsing_pair(found: Oscillations) -> str | None:
    if found.eclipses is None or not found.eclipses.are_of_like_stars:
        return None
    return (
        f"may come from either of two stars: eclipses up to {max(found.eclipses.depths):.0%} "
        "deep show a companion that is about as bright"
    )


def _unresolved(found: Oscillations) -> str | None:
    if found.is_resolved and found.elements >= 10:
        return None
    return f"cannot be resolved in {found.days:.0f} d; more data are needed"


def _no_granulation(found: Oscillations) -> str | None:
    """Look below the hump for granulation, which in a giant is about twice as high.

    A high-pass filter turns any red noise into a hump. Where some power is missing,
    only the pattern can prove a giant; where nearly all is, the filter sets νmax.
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


def _few_peaks(found: Oscillations) -> str | None:
    """Check that the power is spread over many modes, as convection spreads it."""
    _, ratio, hump = found.modes
    core = hump > 0.3 * hump.max()
    power = np.sort(ratio[core])
    bins_per_element = max(round(power.size / found.elements), 1)
    top_share = power[-2 * bins_per_element :].sum() / power.sum()
    between_peaks = _level_between_peaks((ratio / (1 + hump))[core])
    # The fewer the bins, the more of the power chance puts into the top two.
    allowed = max(min(0.42, 1.7 * found.elements**-0.25), 2.3 * power.size**-0.5)
    if top_share > allowed or between_peaks < 0.4 or found.envelope.snr > 12:
        return f"lies in a few tall peaks, as for {VARIABLES}, not in a giant's modes"
    return None


def _wrong_amplitude(found: Oscillations) -> str | None:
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


def _harmonics(found: Oscillations) -> str | None:
    """Look beside the hump for the peaks that eclipses and spots leave."""
    frequency, numax = found.spectrum.frequency.value, found.envelope.numax
    wide = slice(*np.searchsorted(frequency, [numax / 3.5, numax * 3.5]))
    frequency = frequency[wide]
    hump = found.hump(frequency)
    ratio = found.ratio[wide] / (1 + hump)
    beside = ratio[hump < 0.03 * hump.max()]
    evidence = max(found.pattern.evidence, 0)
    if beside.size >= 30:
        peakiness = beside.mean() / _level_between_peaks(beside)
        if peakiness > 1.3 + evidence / 100:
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


def _wrong_unit(found: Oscillations) -> str | None:
    """Try the pattern as if the frequencies were in cycles per day.

    A clump star then looks like a luminous RGB star with 11.6 times the data.
    Δν goes as νmax**0.76, so in the wrong unit it is only 0.56 of what νmax implies.
    """
    numax = found.envelope.numax / DAY
    if numax > HIGHEST_NUMAX or found.spectrum.unit_known:
        return None
    top = found.spectrum.frequency.value[-1]
    ends_at_nyquist = 275 < top < 285  # in µHz, at a cadence of half an hour
    if ends_at_nyquist or found.pattern.evidence > UNIT_PROVED:
        return None
    frequency, ratio, hump = found.modes
    per_day = match_pattern(frequency / DAY, ratio, hump, numax, found.days * DAY)
    odds = per_day.evidence - max(found.pattern.evidence, 0)
    # A month in cycles per day looks like a year that stops at a low frequency. A real
    # year shows its pattern clearly, so there it is µHz that has to be proved.
    suspect = found.days > 170 and top < 75
    if odds > (-3.5 if suspect else 2):
        return f"lacks the spacing of modes that a giant has there: {UNIT_ADVICE}"
    return None


def _above_nyquist(found: Oscillations) -> str | None:
    """Try the pattern in mirror order, as modes above the Nyquist frequency show it."""
    top = found.spectrum.frequency.value[-1]
    nyquist = top if top > 275 else KEPLER_NYQUIST
    if found.spectrum.nyquist is not None:
        nyquist = found.spectrum.nyquist.value
    numax = found.envelope.numax
    if numax < 0.55 * nyquist:
        return None
    frequency, ratio, hump = (array[::-1] for array in found.modes)
    mirrored = match_pattern(
        2 * nyquist - frequency, ratio, hump, 2 * nyquist - numax, found.days
    )
    margin = 4 if numax > 0.8 * nyquist else 0
    direct = found.pattern.evidence
    if (
        direct > max(mirrored.evidence, 0) + margin
        or max(direct, mirrored.evidence) < 0
    ):
        return None
    return (
        f"may be reflected from {2 * nyquist - numax:.3g} µHz, above the Nyquist "
        "frequency; a faster cadence is needed"
    )


def _blended(found: Oscillations) -> str | None:
    if found.blend is None:
        return None
    return (
        "seems to come from two stars, with νmax near {:.3g} and {:.3g} µHz; a smaller "
        "aperture may separate them".format(*sorted(found.blend))
    )


def _too_heavy(found: Oscillations) -> str | None:
    hints = found.hints
    if (mass := hints.mass(found.envelope.numax)) is None or mass <= HEAVIEST:
        return None
    whose = "in the file's header" if hints.radius_from_header else "given"
    return (
        f"would imply {mass:,.1f} solar masses for the radius {whose}, {hints.radius:.3g} "
        "solar radii: it is the instrument's or another star's, or that radius is wrong"
    )


def _too_small_or_hot(found: Oscillations) -> str | None:
    """Let only a clear pattern outweigh a radius or temperature that is not a giant's."""
    hints, mass = found.hints, found.hints.mass(found.envelope.numax)
    if found.pattern.evidence > CLEAR_PATTERN:
        return None
    if mass is not None and mass < 0.15:
        return f"cannot be the oscillations of a star of {hints.radius:.3g} solar radii"
    if hints.teff is not None and hints.teff > HOTTEST:
        return f"cannot be the oscillations of a star as hot as {hints.teff:.0f} K"
    return None


def _no_pattern(found: Oscillations) -> str | None:
    """Ask for the pattern as far as these data could show it."""
    pattern = found.pattern
    if pattern.evidence < np.interp(pattern.expected, [8, 30], [-1.3, 3.3]):
        return "lacks the regular pattern of a red giant's modes"
    return None


def _much_power_below(found: Oscillations) -> str | None:
    """Look below the hump for far more power than a giant's granulation has."""
    if found.pattern.evidence > CLEAR_PATTERN:
        return None
    fit = found.likeness.envelope
    power = found.fitted_power(fit.numax / 12, fit.numax / 4)
    peak = fit.background(np.array(fit.numax)) + fit.height
    if power.size > 3 and np.median(power) / np.log(2) > 12 * peak:
        return (
            "is a bump on the tail of much stronger variations, as when the instrument "
            "disturbs a luminous giant"
        )
    return None


def _wrong_shape(found: Oscillations) -> str | None:
    """Ask for a giant's shape of hump and granulation, less so if the pattern is clear."""
    evidence = max(found.pattern.evidence, 0)
    if evidence > CLEAR_PATTERN:
        is_wrong = found.envelope.misfit > 3 + evidence / 4
    else:
        is_wrong = found.likeness.envelope.misfit > 1.8 + evidence / 5
    if is_wrong:
        return "does not have the shape of a giant's hump and granulation"
    return None


def _weak_hump(found: Oscillations) -> str | None:
    """Ask for more evidence where no radius says that the star is such a giant."""
    needed = 3.0
    if found.hints.radius_agrees(found.envelope.numax):
        needed = 1.5
    elif found.hints.teff is not None:  # and so too cool for a classical pulsator
        needed = 2.0
    if found.odds < needed:
        return "is too weak to be sure that it is a giant's; more data are needed"
    return None


def require_unflattened(found: Oscillations) -> None:
    """Refuse a spectrum divided by its own running median or mean, as lightkurve's are.

    Both rise with the oscillations, so dividing by them takes most of the hump away. What
    remains, narrow peaks on a flat floor, makes a clump star look like an RGB star.
    """
    if (by_mean := _is_divided_by_mean(found)) or _is_divided_by_median(found):
        raise OutOfRangeError(
            f"the spectrum seems divided by a running {'mean' if by_mean else 'median'}"
            ", which takes away the hump of the oscillations; give the raw spectrum "
            "or the light curve",
            cause="flattened",
        )


def _typical_hump(numax: float) -> float:
    """Return a Kepler giant's hump over its background; none where no star burns helium."""
    return float(np.interp(numax, [60, 110, 130], [3, 1.8, 0]))


def _is_divided_by_mean(found: Oscillations) -> bool:
    """Return whether the power between the modes lies below the background.

    Modes only add power, so over a true background the geometric mean rises, by 4% or
    more in the training stars. A running mean holds the modes too, and pushes it down.
    """
    frequency, power = found.spectrum.frequency.value, found.spectrum.power.value
    if not found.was_divided:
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
    trough = above.size > 200 and _level_between_peaks(above) < 0.65 * background
    return trough or _level_between_peaks(near) < background


def _level_between_peaks(power: np.ndarray) -> float:
    """Return the geometric mean, scaled to equal the mean for noise."""
    return float(np.exp(np.log(power).mean() + np.euler_gamma))


def _is_divided_by_median(found: Oscillations) -> bool:
    """Return whether the survey says so, or the medians hardly vary across the hump."""
    numax = found.envelope.numax
    if not found.was_divided or found.envelope.snr > _typical_hump(numax):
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
