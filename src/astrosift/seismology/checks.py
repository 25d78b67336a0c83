"""Refuse humps of power that are not a red giant's oscillations.

Each check yields its objections, as a cause and a fault. The bounds lie outside the spread
of the Kepler giants in the training split, at lengths from 27 days to four years.
"""

from collections.abc import Iterator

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
# Stars that hide this much of each other are of a size, and both give light. The eclipses
# of KIC 9246715's two giants are 12% and 19% deep; a dwarf before a giant hides 2% at most.
LIKE_STARS = 0.05


def objection(found: Oscillations) -> OutOfRangeError | None:
    """Return the first reason why a hump is not one giant's oscillations, if any."""
    for check in _other_variable, _other_source, _other_star, _too_little_evidence:
        for cause, fault in check(found):
            reason = f"the power around {found.envelope.numax:.3g} µHz {fault}"
            return OutOfRangeError(reason, cause=cause)
    return None


def _other_variable(found: Oscillations) -> Iterator[tuple[str, str]]:
    """Look for the marks of eclipses, filters, classical pulsations and spots."""
    depths = found.eclipses.depths if found.eclipses else ()
    if depths and np.percentile(depths, 25) > LIKE_STARS:  # the shallower kind too
        yield (
            "eclipsing_pair",
            f"may come from either of two stars: eclipses up to {max(depths):.0%} deep "
            "show a companion that is about as bright",
        )
    if not found.is_resolved or found.elements < 10:
        fault = f"cannot be resolved in {found.days:.0f} d; more data are needed"
        yield "unresolved", fault
    if _lacks_granulation(found):
        yield (
            "no_granulation",
            "lacks a giant's granulation below it: the star is not a giant, or a "
            "high-pass filter such as flatten() has cut into its oscillations",
        )
    if _has_few_peaks(found):
        fault = f"lies in a few tall peaks, as for {VARIABLES}, not in a giant's modes"
        yield "coherent_peaks", fault
    strength = found.strength or 1  # which is unknown unless the power is in ppm²
    if strength > 10:
        yield "amplitude", f"is {strength:,.0f} times a giant's, as for {VARIABLES}"
    if strength < 0.07:
        yield (
            "amplitude",
            f"is {1 / strength:,.0f} times weaker than a giant's: the star is not one, "
            "another star's light dominates, or the flux has the wrong unit",
        )
    if fault := _harmonics(found):
        yield "harmonics", fault


def _other_source(found: Oscillations) -> Iterator[tuple[str, str]]:
    """Look for power that comes from a neighbour, the instrument or other frequencies."""
    if found.blend:
        yield (
            "blend",
            f"seems to come from two stars, with νmax near {min(found.blend):.3g} and "
            f"{max(found.blend):.3g} µHz; a smaller aperture may separate them",
        )
    if found.pattern.evidence <= CLEAR_PATTERN and _has_much_power_below(found):
        yield (
            "not_this_star",
            "is a bump on the tail of much stronger variations, as when the instrument "
            "disturbs a luminous giant",
        )
    if _is_per_day(found):
        fault = f"lacks the spacing of modes that a giant has there: {UNIT_ADVICE}"
        yield "frequency_unit", fault
    if origin := _reflected_from(found):
        yield (
            "above_nyquist",
            f"may be reflected from {origin:.3g} µHz, above the Nyquist frequency; a "
            "faster cadence is needed",
        )


def _other_star(found: Oscillations) -> Iterator[tuple[str, str]]:
    """Compare the hump with the star's radius and temperature, if they are known."""
    hints, mass = found.hints, found.hints.mass(found.envelope.numax)
    if mass and mass > HEAVIEST:
        whose = "in the file's header" if hints.radius_from_header else "given"
        yield (
            "not_this_star",
            f"would imply {mass:,.1f} solar masses for the radius {whose}, "
            f"{hints.radius:.3g} solar radii: it is the instrument's or another star's, "
            "or that radius is wrong",
        )
    # Only a clear pattern outweighs a radius or temperature that is not a giant's.
    if found.pattern.evidence <= CLEAR_PATTERN:
        fault = "cannot be the oscillations of a star"
        if mass and mass < 0.15:
            yield "not_this_star", f"{fault} of {hints.radius:.3g} solar radii"
        if hints.teff and hints.teff > HOTTEST:
            yield "not_this_star", f"{fault} as hot as {hints.teff:.0f} K"


def _too_little_evidence(found: Oscillations) -> Iterator[tuple[str, str]]:
    """Ask for a giant's shape, odds that the hump is real, and a pattern of modes."""
    # The shape counts for less if the pattern is clear.
    if (evidence := found.pattern.evidence) > CLEAR_PATTERN:
        is_misshapen = found.envelope.misfit > 3 + evidence / 4
    else:
        is_misshapen = found.likeness.envelope.misfit > 1.8 + max(evidence, 0) / 5
    if is_misshapen:
        fault = "does not have the shape of a giant's hump and granulation"
        yield "not_giant_like", fault
    # More is needed where no radius says that the star is such a giant.
    needed = 3.0
    if found.hints.radius_agrees(found.envelope.numax):
        needed = 1.5
    elif found.hints.teff is not None:  # and so too cool for a classical pulsator
        needed = 2.0
    if found.odds < needed:
        fault = "is too weak to be sure that it is a giant's; more data are needed"
        yield "weak_hump", fault
    # The pattern is needed as far as these data could show it.
    if evidence < np.interp(found.pattern.expected, [8, 30], [-1.3, 3.3]):
        yield "no_pattern", "lacks the regular pattern of a red giant's modes"


def _lacks_granulation(found: Oscillations) -> bool:
    """Look below the hump for granulation, which in a giant is about twice as high.

    A high-pass filter turns any red noise into a hump. Where some power is missing,
    only the pattern can prove a giant; where nearly all is, the filter sets νmax.
    """
    frequency, numax = found.spectrum.frequency.value, found.envelope.numax
    low = max(numax / 6, DETRENDED, frequency[0])
    high = max(numax / 3.3, 1.6 * low, low + 3 * found.resolution)
    if high > numax / 1.8 or numax / 1.22 > frequency[-1]:
        return False
    level = found.fitted_power(numax / 1.22, numax * 1.22).mean()
    remaining = found.fitted_power(low, high).mean() / level
    return remaining < 0.04 or (remaining < 0.3 and found.pattern.evidence < 5)


def _has_much_power_below(found: Oscillations) -> bool:
    """Look below the hump for far more power than a giant's granulation has."""
    fit = found.likeness.envelope
    power = found.fitted_power(fit.numax / 12, fit.numax / 4)
    peak = fit.background(np.array(fit.numax)) + fit.height
    return power.size > 3 and np.median(power) / np.log(2) > 12 * peak


def _has_few_peaks(found: Oscillations) -> bool:
    """Check that the power is spread over many modes, as convection spreads it."""
    _, ratio, hump = found.modes
    core = hump > 0.3 * hump.max()
    power = np.sort(ratio[core])
    bins_per_element = max(round(power.size / found.elements), 1)
    top_share = power[-2 * bins_per_element :].sum() / power.sum()
    between_peaks = _level_between_peaks((ratio / (1 + hump))[core])
    # The fewer the bins, the more of the power chance puts into the top two.
    allowed = max(min(0.42, 1.7 * found.elements**-0.25), 2.3 * power.size**-0.5)
    return top_share > allowed or between_peaks < 0.4 or found.envelope.snr > 12


def _harmonics(found: Oscillations) -> str:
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
    return ""


def _is_per_day(found: Oscillations) -> bool:
    """Try the pattern as if the frequencies were in cycles per day.

    A clump star then looks like a luminous RGB star with 11.6 times the data.
    Δν goes as νmax**0.76, so in the wrong unit it is only 0.56 of what νmax implies.
    """
    numax, top = found.envelope.numax / DAY, found.spectrum.frequency.value[-1]
    # In µHz, a cadence of half an hour ends the spectrum near 280.
    is_known = found.spectrum.unit_known or 275 < top < 285
    if is_known or numax > HIGHEST_NUMAX or found.pattern.evidence > UNIT_PROVED:
        return False
    frequency, ratio, hump = found.modes
    per_day = match_pattern((frequency / DAY, ratio, hump), numax, found.days * DAY)
    # A month in cycles per day looks like a year that stops at a low frequency. A real
    # year shows its pattern clearly, so there it is µHz that has to be proved.
    needed = -3.5 if found.days > 170 and top < 75 else 2
    return per_day.evidence - max(found.pattern.evidence, 0) > needed


def _reflected_from(found: Oscillations) -> float | None:
    """Try the pattern in mirror order, as modes above the Nyquist frequency show it."""
    numax, top = found.envelope.numax, found.spectrum.frequency.value[-1]
    nyquist = top if top > 275 else KEPLER_NYQUIST
    if found.spectrum.nyquist is not None:
        nyquist = found.spectrum.nyquist.value
    if numax < 0.55 * nyquist:
        return None
    frequency, ratio, hump = (array[::-1] for array in found.modes)
    origin, bins = 2 * nyquist - numax, (2 * nyquist - frequency, ratio, hump)
    mirrored = match_pattern(bins, origin, found.days).evidence
    direct, margin = found.pattern.evidence, 4 if numax > 0.8 * nyquist else 0
    is_direct = direct > max(mirrored, 0) + margin or max(direct, mirrored) < 0
    return None if is_direct else origin


def require_unflattened(found: Oscillations) -> None:
    """Refuse a spectrum divided by its own running median or mean, as lightkurve's are.

    Both rise with the oscillations, so dividing by them takes most of the hump away. What
    remains, narrow peaks on a flat floor, makes a clump star look like an RGB star.
    """
    if not found.was_divided:
        return
    if (by_mean := _is_divided_by_mean(found)) or _is_divided_by_median(found):
        raise OutOfRangeError(
            f"the spectrum seems divided by a running {'mean' if by_mean else 'median'}"
            ", which takes away the hump of the oscillations; give the raw spectrum "
            "or the light curve",
            cause="flattened",
        )


def _is_divided_by_mean(found: Oscillations) -> bool:
    """Return whether the power between the modes lies below the background.

    Modes only add power, so over a true background the geometric mean rises, by 4% or
    more in the training stars. A running mean holds the modes too, and pushes it down.
    """
    frequency, power = found.spectrum.frequency.value, found.spectrum.power.value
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
    # A Kepler giant's hump over its background; none where no star burns helium.
    if found.envelope.snr > np.interp(numax, [60, 110, 130], [3, 1.8, 0]):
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
