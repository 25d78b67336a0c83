"""Find a star's oscillations: the hump most like a giant's, and any second giant."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import astropy.units as u
import numpy as np

from astrosift import LightCurveResource, OutOfRangeError, SpectrumResource

from . import background
from .background import FILTERED, Cells, Envelope
from .checks import objection, require_unflattened
from .hints import Hints, check_numax
from .light_curves import clean_light_curve
from .noise import Eclipses
from .oscillations import CLEAR_HUMP, Oscillations
from .pattern import match_pattern
from .relations import HIGHEST_NUMAX, LOWEST_NUMAX, SHORT_SERIES
from .spectra import power_spectrum, standardise

Pair = tuple[float, float]  # the νmax of the giant found first, then of the other

MIN_DAYS = 15
NARROW = 3  # the ratio of a spectrum's ends; a luminous giant's hump alone spans this
FAR_APART = 2.2  # the ratio of νmax from which two giants' modes do not overlap
USUAL_RATIO = 1.8  # where to look for a hump that has merged with the first
DILUTED = 0.65  # of a Kepler giant's power; two equal stars leave each a quarter
SUSPECT = 1.0  # log-odds by which a pair may fall short, and still cast doubt


def measure_oscillations(
    data: Any,
    *,
    numax: u.Quantity | float | None = None,
    dnu: u.Quantity | float | None = None,
    radius: u.Quantity | float | None = None,
    teff: u.Quantity | float | None = None,
    power_convention: str | None = None,
) -> Oscillations:
    """Measure νmax, Δν and ε of a red giant.

    Values that you give help to choose between answers, but never supply one. If the
    data contradict one, it is ignored, and the result's ``notes`` say so.

    Parameters
    ----------
    data : light curve or power spectrum
        One of astrosift's or lightkurve's, or a table. A light curve goes through
        `clean_light_curve` and `power_spectrum`. A spectrum may be raw or divided by a
        fitted background, whole or only the oscillating part, on any regular grid.
    numax, dnu : `~astropy.units.Quantity`, optional
        What you expect, in µHz if plain. Δν is only compared with the measured one.
    radius, teff : `~astropy.units.Quantity`, optional
        In solar radii and K if plain. They say roughly where νmax must lie.
    power_convention : {"parseval", "syd"}, optional
        Whether a raw spectrum integrates to the variance of the flux, or to twice that
        as the SYD pipeline's do. Amplitudes and levels of noise depend on it.

    Raises
    ------
    ~astrosift.SourceError
        If the data are unusable, or do not show one oscillating giant. Its ``cause``
        says why.

    Examples
    --------
    >>> from astrosift.datasets import SimulatedGiant
    >>> curve = SimulatedGiant("RGB", numax=60).light_curve(duration=365, seed=1)
    >>> print(f"{measure_oscillations(curve).dnu:.1f}")
    6.0 uHz
    """
    try:
        curve = LightCurveResource.from_object(data)
    except TypeError:
        spectrum = SpectrumResource.from_object(data)
    else:
        spectrum = power_spectrum(clean_light_curve(curve))
    given = {"numax": numax, "dnu": dnu, "radius": radius, "teff": teff}
    given["power_convention"] = power_convention
    given = {name: one for name, one in given.items() if one is not None}
    found = remove_background(spectrum.with_given(**given)).result(Oscillations)
    assert found is not None
    if error := objection(found):
        if error.cause == "no_pattern" and found.is_plainly_a_giant:
            names = "numax", "numax_err", "duration"
            error.measured = {name: found.measured[name] for name in names}
        raise error
    return found


def remove_background(spectrum: Any) -> SpectrumResource:
    """Divide a spectrum by the background beneath its likeliest hump of oscillations.

    In the result, noise near the hump has a mean of 1, and ``result(Oscillations)`` holds
    the fit. Only `measure_oscillations` checks that the hump is a giant's. Oversampling
    is kept only for series under 200 days.

    Parameters
    ----------
    spectrum : power spectrum
        As for `measure_oscillations`.

    Examples
    --------
    >>> from astrosift.datasets import SimulatedGiant
    >>> spectrum = SimulatedGiant("RGB", numax=60).spectrum(duration=365, seed=1)
    >>> ratio = remove_background(spectrum)
    >>> print(f"{ratio.power[ratio.frequency.value > 100].mean():.1f}")
    1.0
    """
    spectrum = SpectrumResource.from_object(spectrum)
    eclipses = spectrum.result(Eclipses)
    if (found := spectrum.result(Oscillations)) is not None:
        if found.hints == Hints.of(spectrum):
            return spectrum  # an earlier fit with these hints is kept
        eclipses = found.eclipses
        raw = spectrum.power * found.background(spectrum.frequency.value)
        spectrum = spectrum.replace(power=raw * found.spectrum.power.unit)
    spectrum = standardise(spectrum)
    hints = Hints.of(spectrum)
    if (days := u.Quantity(spectrum.duration).value) < MIN_DAYS:
        raise OutOfRangeError(
            f"the data amount to {days:.3g} d; at least {MIN_DAYS} d are needed to "
            "resolve a giant's oscillations",
            cause="too_short",
        )
    kept = slice(spectrum.oversampling - 1, None, spectrum.oversampling)
    independent = spectrum.replace(
        frequency=spectrum.frequency[kept], power=spectrum.power[kept], oversampling=1
    )
    found = _best_hump(independent, hints)
    fit = found.envelope
    if hints.contradictions({"numax": fit.numax, "numax_err": fit.numax_err}):
        # A fit that set out from a wrong νmax can end apart from one without it.
        unhinted = _best_hump(independent, replace(hints, numax=None, dnu=None))
        found = replace(unhinted, hints=hints)
    if eclipses:
        found = replace(found, eclipses=eclipses)
    check_numax(spectrum, found.envelope.numax)
    require_unflattened(found)
    if days >= SHORT_SERIES:
        return independent.replace(power=found.ratio).with_result(found)
    ratio = spectrum.power.value / found.background(spectrum.frequency.value)
    return spectrum.replace(power=ratio).with_result(found)


def _best_hump(spectrum: SpectrumResource, hints: Hints) -> Oscillations:
    """Fit the likely humps and keep the most like a giant's, even if it is not one."""
    days = u.Quantity(spectrum.duration).value
    cells = Cells.average(spectrum.frequency.value, spectrum.power.value, days)
    humps = background.find_humps(cells)
    starts = _starting_numax(cells, humps, hints)
    fitted = [_fit_hump(spectrum, cells, numax, hints) for numax in starts]
    candidates = [found for found in fitted if found.stands_out and not _is_edge(found)]
    if len(candidates) > 1:
        candidates.sort(key=_rank, reverse=True)
    # Of two giants, neither may stand out in a fit that allows for only one.
    best = (candidates or fitted)[0]
    others = [one for one, score in humps[:4] if score > 2 and one < HIGHEST_NUMAX]
    if not best.was_divided and (candidates or len(others) > 1):
        best = _with_second_giant(best, others)
    if candidates or best.blend or best.neighbour:
        return best
    low, high = spectrum.frequency.value[[0, -1]]
    if high < NARROW * low:
        raise OutOfRangeError(
            f"the spectrum runs only from {low:.3g} to {high:.3g} µHz, too little to tell "
            "a hump from its background; give the whole spectrum, or the light curve",
            cause="not_covered",
        )
    raise OutOfRangeError(
        "no oscillations stand out from the background: the star is not a red giant, it "
        "oscillates above the Nyquist frequency, or the data are too short or noisy",
        cause="no_oscillations",
    )


def _starting_numax(
    cells: Cells, humps: list[tuple[float, float]], hints: Hints
) -> list[float]:
    """Return the highest humps, the knee, and any hump where the hints expect one."""
    starts = [humps[0][0]] if humps else []
    starts += [numax for numax, score in humps[1:3] if score > 0.4 * humps[0][1]]
    further = [background.find_knee(cells)]
    further += [numax for numax, _ in humps if hints.radius_agrees(numax)][:1]
    if hints.numax is not None:
        near = [numax for numax, _ in humps if hints.is_near(numax)]
        further += near or [hints.numax]
    for numax in further:
        if all(abs(np.log(numax / start)) > 0.2 for start in starts):
            starts.append(numax)
    return starts


def _is_edge(found: Oscillations) -> bool:
    """Return whether a slight hump is only the upturn at the spectrum's end."""
    top = min(found.cells.frequency[-1] / 1.03, HIGHEST_NUMAX)
    return found.envelope.numax > top and found.envelope.significance < CLEAR_HUMP


def _rank(found: Oscillations) -> tuple[bool, bool, float]:
    """Prefer a hump that passes the checks, then one in range, then the best supported."""
    numax, hints = found.envelope.numax, found.hints
    expected = 3 * hints.is_near(numax) + 3 * hints.radius_agrees(numax)
    return not objection(found), numax < 1.5 * HIGHEST_NUMAX, found.support + expected


def _fit_hump(
    spectrum: SpectrumResource, cells: Cells, numax: float, hints: Hints
) -> Oscillations:
    """Fit one hump. A spectrum that came divided first gets a typical background back.

    Dividing by a falling background moves the hump's peak up by several per cent, so
    a divided spectrum would otherwise give another νmax than the raw one.
    """
    beside = np.abs(np.abs(np.log(cells.frequency / numax)) - 0.6) < 0.35
    levels = cells.power[beside] if beside.any() else cells.power
    low, high = np.percentile(levels, [20, 70])
    restored_for = None
    if spectrum.power.unit == u.one and low > 0.3 and high < 5:
        shape = background.typical_background(cells.frequency, numax)
        cells, restored_for = cells._replace(power=cells.power * shape), numax
    envelope = background.fit_envelope(cells, numax)
    likeness = background.fit_giant(cells, numax, hints.to_ppm(spectrum.power.unit))
    # A weak hump cannot settle a free fit, unless the background is not a giant's.
    if envelope.significance < CLEAR_HUMP and likeness.over_background > -4:
        envelope = likeness.envelope
    return Oscillations(
        spectrum,
        envelope,
        cells=cells,
        likeness=likeness,
        restored_for=restored_for,
        hints=hints,
    )


def _with_second_giant(found: Oscillations, others: list[float]) -> Oscillations:
    """Mark a proved or suspected blend, or take the giant that the hints point to.

    ``others`` are the frequencies of other humps that are worth a fit.
    """
    # Long series show small departures from any model, and two stars very clearly.
    needed = np.interp(found.days, [30, 100, 1000], [4, 5, 12])
    # Two stars dilute each other, so a weak hump is suspect and a strong one is not.
    strength = found.strength or DILUTED
    needed += np.clip(4 * np.log(strength / DILUTED), -2, 4)
    suspected = None
    for pair, odds in _pairs(found, others):
        if odds >= needed:
            if (hinted := _hinted_numax(pair, found.hints)) is None:
                return replace(found, blend=pair)
            if hinted == pair[0]:
                return replace(found, neighbour=pair[1])
            other = _fit_hump(found.spectrum, found.cells, hinted, found.hints)
            return replace(other, neighbour=pair[0])
        if odds > needed - SUSPECT and strength <= DILUTED:
            suspected = suspected or pair
    if suspected and _hinted_numax(suspected, found.hints) != suspected[0]:
        return replace(found, suspected_blend=suspected)
    return found


def _hinted_numax(pair: Pair, hints: Hints) -> float | None:
    """Return the νmax that the hints point to, if the two humps are far apart."""
    hinted = [one for one in pair if hints.is_near(one)]
    hinted = hinted or [one for one in pair if hints.radius_agrees(one)]
    are_far_apart = max(pair) >= FAR_APART * min(pair)
    return hinted[0] if len(hinted) == 1 and are_far_apart else None


def _pairs(found: Oscillations, others: list[float]) -> Iterator[tuple[Pair, float]]:
    """Yield the pairs of giants that may share the spectrum, with their log-odds."""
    numax, frequency = found.envelope.numax, found.cells.frequency
    lowest = max(LOWEST_NUMAX, 15 * found.resolution)
    # A far higher hump may be too low above the white noise to be among the others.
    steps = [1, -1, 2, 3, 4] if (found.strength or 1) < 0.8 * DILUTED else [1, -1]
    tried = [numax]
    for other in *others, *numax * USUAL_RATIO ** np.array(steps):
        is_new = np.abs(np.log(other / np.array(tried))).min() > 0.3
        if is_new and max(frequency[0], FILTERED) * 1.3 < other < frequency[-1] / 1.1:
            tried.append(other)
            if fit := background.fit_two_giants(found.cells, (numax, other), lowest):
                first, second, odds = fit
                odds += _mode_odds(found, first, second)
                yield (first.numax, second.numax), odds


def _mode_odds(found: Oscillations, first: Envelope, second: Envelope) -> float:
    """Return the log-odds that a second hump's modes add, or -inf if it is no giant's."""
    low, high = sorted([first.numax, second.numax])
    if _is_spike(found, second) or _is_on_a_slope(found, low):
        return -np.inf
    ends = second.numax + 3 * second.width * np.array([-1, 1])
    frequency = found.spectrum.frequency.value
    frequency = frequency[slice(*np.searchsorted(frequency, ends))]
    beneath = first.background(frequency) + second.background(frequency)
    beneath += first.hump(frequency)
    ratio, hump = found.fitted_power(*ends) / beneath, second.hump(frequency) / beneath
    pattern = match_pattern((frequency, ratio, hump), second.numax, found.days)
    if pattern.evidence < np.interp(pattern.expected, [8, 30], [-3, 0]):
        return -np.inf  # data that would show a giant's modes do not
    # Red noise can stand in for a low hump, but not for its modes. Those of the first
    # star reach the humps near it.
    return max(pattern.evidence - 3, 0) if high > USUAL_RATIO * low else 0


def _is_spike(found: Oscillations, hump: Envelope) -> bool:
    """Return whether a hump is made of a few peaks, as of spots or thrusters."""
    power = found.fitted_power(*hump.numax + 1.5 * hump.width * np.array([-1, 1]))
    if power.size < 8:
        return True
    top_share = np.sort(power)[-2:].sum() / power.sum()
    return top_share > 0.55 * min(1, 40 / power.size) ** 0.3


def _is_on_a_slope(found: Oscillations, numax: float) -> bool:
    """Return whether a hump is a high-pass filter's edge, or a bump on a steep slope."""
    level = found.fitted_power(numax / 1.2, numax * 1.2)
    below = found.fitted_power(max(numax / 6, FILTERED), numax / 3)
    far_below = found.fitted_power(numax / 12, numax / 4)
    if min(below.size, far_below.size, level.size) < 4:
        return False
    return below.mean() < 0.3 * level.mean() or far_below.mean() > 15 * level.mean()
