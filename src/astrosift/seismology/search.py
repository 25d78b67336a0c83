"""Find a star's oscillations: the hump most like a giant's, and any second giant."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import astropy.units as u
import numpy as np

from astrosift import LightCurveResource, OutOfRangeError, SpectrumResource

from .background import (
    FILTERED,
    ONE_STAR,
    Cells,
    Envelope,
    find_humps,
    find_knee,
    fit_envelope,
    fit_giant,
    giant_covariance,
    giant_parameters,
    maximise,
    typical_background,
    without_hump,
)
from .checks import objection, require_unflattened
from .hints import Hints, check_numax
from .light_curves import clean_light_curve
from .oscillations import CLEAR_HUMP, Oscillations
from .pattern import Pattern, match_pattern
from .relations import HIGHEST_NUMAX, LOWEST_NUMAX, SHORT_SERIES, in_ppm, typical_height
from .spectra import power_spectrum, standardise, thin
from .stretches import Eclipses

MIN_DAYS = 15
NARROW = 3  # the ratio of a spectrum's ends; a luminous giant's hump alone spans this
FAR_APART = 2.2  # the ratio of νmax from which two giants' modes do not overlap
LEAST_RATIO = 1.35  # of the two values of νmax; closer humps look like one broad one
FAINTEST = 0.05  # the fainter star's power, as a share of the other's at the same νmax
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
    series = _as_series(data)
    if isinstance(series, LightCurveResource):
        series = power_spectrum(clean_light_curve(series))
    given = {"numax": numax, "dnu": dnu, "radius": radius, "teff": teff}
    given["power_convention"] = power_convention
    if given := {name: one for name, one in given.items() if one is not None}:
        series = series.with_given(**given)
    _, found = _divide(series)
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
    return _divide(SpectrumResource.from_object(spectrum))[0]


def _as_series(data: Any) -> LightCurveResource | SpectrumResource:
    if isinstance(data, LightCurveResource | SpectrumResource):
        return data
    try:
        return LightCurveResource.from_object(data)
    except TypeError:
        return SpectrumResource.from_object(data)


def _divide(spectrum: SpectrumResource) -> tuple[SpectrumResource, Oscillations]:
    """Return the divided spectrum and its fit. An earlier fit with these hints is kept."""
    eclipses = spectrum.result(Eclipses)
    if (found := spectrum.result(Oscillations)) is not None:
        if found.hints == Hints.of(spectrum):
            return spectrum, found
        eclipses = found.eclipses
        background = found.background(spectrum.frequency.value)
        raw = spectrum.power * background * found.spectrum.power.unit
        spectrum = spectrum.replace(power=raw)
    spectrum = standardise(spectrum)
    hints = Hints.of(spectrum)
    if (days := u.Quantity(spectrum.duration).value) < MIN_DAYS:
        raise OutOfRangeError(
            f"the data amount to {days:.3g} d; at least {MIN_DAYS} d are needed to "
            "resolve a giant's oscillations",
            cause="too_short",
        )
    found = _best_hump(independent := thin(spectrum), hints)
    if hints.disputes(found.envelope.numax, found.envelope.numax_err):
        # A fit that set out from a wrong νmax can end apart from one without it.
        unhinted = _best_hump(independent, replace(hints, numax=None, dnu=None))
        found = replace(unhinted, hints=hints)
    if eclipses:
        found = replace(found, eclipses=eclipses)
    check_numax(spectrum, found.envelope.numax)
    require_unflattened(found)
    if days < SHORT_SERIES:
        ratio = spectrum.power.value / found.background(spectrum.frequency.value)
        divided = spectrum.replace(power=ratio)
    else:
        frequency = independent.frequency
        divided = spectrum.replace(
            frequency=frequency, power=found.ratio, oversampling=1
        )
    return divided.with_result(found), found


def _best_hump(spectrum: SpectrumResource, hints: Hints) -> Oscillations:
    """Fit the likely humps and keep the most like a giant's, even if it is not one."""
    days = u.Quantity(spectrum.duration).value
    cells = Cells.average(spectrum.frequency.value, spectrum.power.value, days)
    humps = find_humps(cells)
    starts = _starting_numax(cells, humps, hints)
    fitted = [_fit_hump(spectrum, cells, numax, hints) for numax in starts]
    candidates = [found for found in fitted if found.stands_out and not _is_edge(found)]
    if len(candidates) > 1:
        candidates.sort(key=_rank, reverse=True)
    # Of two giants, neither may stand out in a fit that allows for only one.
    best = (candidates or fitted)[0]
    others = [one for one, score in humps[:4] if score > 2 and one < HIGHEST_NUMAX]
    may_be_two = not best.was_divided and (candidates or len(others) > 1)
    if may_be_two and (pair := _second_giant(best, others)):
        if pair.margin >= 0:
            return _choose_from_pair(pair.numax, best, cells)
        if _hinted_numax(pair.numax, hints) != pair.numax[0]:
            best = replace(best, suspected_blend=pair.numax)
    low, high = spectrum.frequency.value[[0, -1]]
    if not candidates and high < NARROW * low:
        raise OutOfRangeError(
            f"the spectrum runs only from {low:.3g} to {high:.3g} µHz, too little to tell "
            "a hump from its background; give the whole spectrum, or the light curve",
            cause="not_covered",
        )
    if not candidates:
        raise OutOfRangeError(
            "no oscillations stand out from the background: the star is not a red "
            "giant, it oscillates above the Nyquist frequency, or the data are too short "
            "or noisy",
            cause="no_oscillations",
        )
    return best


def _starting_numax(
    cells: Cells, humps: list[tuple[float, float]], hints: Hints
) -> list[float]:
    """Return the highest humps, the knee, and any hump where the hints expect one."""
    starts = [
        numax
        for rank, (numax, score) in enumerate(humps)
        if rank == 0 or (rank < 3 and score > 0.4 * humps[0][1])
    ]
    further = [find_knee(cells)]
    further += [numax for numax, _ in humps if hints.radius_agrees(numax)][:1]
    if hints.numax is not None:
        further += [numax for numax, _ in humps if hints.is_near(numax)] or [
            hints.numax
        ]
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
        shape = typical_background(cells.frequency, numax)
        cells, restored_for = cells._replace(power=cells.power * shape), numax
    envelope = fit_envelope(cells, numax)
    scale = in_ppm(spectrum.power.unit)
    likeness = fit_giant(cells, numax, scale and scale * hints.to_parseval)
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


def _choose_from_pair(
    pair: tuple[float, float], best: Oscillations, cells: Cells
) -> Oscillations:
    """Return the one of two giants that the hints point to, or else mark the blend."""
    if (hinted := _hinted_numax(pair, best.hints)) is None:
        return replace(best, blend=pair)
    if hinted == pair[0]:
        return replace(best, neighbour=pair[1])
    other = _fit_hump(best.spectrum, cells, hinted, best.hints)
    return replace(other, neighbour=pair[0])


def _hinted_numax(pair: tuple[float, float], hints: Hints) -> float | None:
    """Return the νmax that the hints point to, if the two humps are far apart."""
    hinted = [one for one in pair if hints.is_near(one)]
    hinted = hinted or [one for one in pair if hints.radius_agrees(one)]
    are_far_apart = max(pair) >= FAR_APART * min(pair)
    return hinted[0] if len(hinted) == 1 and are_far_apart else None


class Pair(NamedTuple):
    """Two giants that may share a spectrum."""

    numax: tuple[float, float]
    """That of the giant found first, then that of the other."""
    margin: float
    """The log-odds beyond those that prove a blend. If negative, it is only suspected."""


def _second_giant(found: Oscillations, others: list[float]) -> Pair | None:
    """Return this giant and another, if the spectrum may hold two.

    ``others`` are the frequencies of other humps that are worth a fit.
    """
    # Long series show small departures from any model, and two stars very clearly.
    needed = np.interp(found.days, [30, 100, 1000], [4, 5, 12])
    # Two stars dilute each other, so a weak hump is suspect and a strong one is not.
    strength = found.strength or DILUTED
    needed += np.clip(4 * np.log(strength / DILUTED), -2, 4)
    suspected = None
    for other in _second_starting_numax(found, others):
        if pair := _fit_pair(found, other, needed):
            if pair.margin >= 0:
                return pair
            if pair.margin > -SUSPECT and strength <= DILUTED:
                suspected = suspected or pair
    return suspected


def _second_starting_numax(found: Oscillations, others: list[float]) -> Iterator[float]:
    numax, frequency = found.envelope.numax, found.cells.frequency
    # A far higher hump may be too low above the white noise to be among the others.
    steps = [1, -1, 2, 3, 4] if (found.strength or 1) < 0.8 * DILUTED else [1, -1]
    tried = [numax]
    for other in *others, *numax * USUAL_RATIO ** np.array(steps):
        is_new = np.abs(np.log(other / np.array(tried))).min() > 0.3
        if is_new and max(frequency[0], FILTERED) * 1.3 < other < frequency[-1] / 1.1:
            tried.append(other)
            yield other


def _fit_pair(found: Oscillations, other: float, needed: float) -> Pair | None:
    """Fit two giants, and return them if each hump is likelier than not."""
    starts = found.envelope.numax, other
    # Resampled light curves lose power at the very top, which would make a hump below.
    top = min(max(starts) * 3, 0.94 * found.cells.frequency[-1])
    cells = found.cells.between(max(min(starts) / 3, FILTERED), top)
    centres = [_diluted_giant(cells, numax) for numax in starts]
    centre = np.concatenate(centres)
    each = giant_covariance(1, 0.15)
    both = maximise(cells, centre, centre, _block_diagonal(each, each))
    fitted = both.parameters.reshape(2, ONE_STAR)
    stars = [Envelope(one, each, 0, 0) for one in fitted]
    low, high = sorted(star.numax for star in stars)
    weak, strong = sorted(star.height / typical_height(star.numax) for star in stars)
    if high < LEAST_RATIO * low or weak < FAINTEST * strong:
        return None
    if low < max(LOWEST_NUMAX, 15 * found.resolution):
        return None

    # The rival is one giant on extra red noise, such as instruments make.
    rival = _block_diagonal(
        giant_covariance(1, 0.25), giant_covariance(1.5, 0.35)[:6, :6]
    )
    odds = np.inf
    for kept, lost in (0, 1), (1, 0):
        start = np.append(fitted[kept], without_hump(fitted[lost]))
        one = maximise(cells, start, np.append(centres[kept], centres[lost][:6]), rival)
        if (odds := min(odds, both.evidence - one.evidence)) < 0:
            return None
    if _is_spike(found, stars[1]) or _lacks_granulation(found, low):
        return None
    pattern = _second_pattern(found, *stars)
    if pattern.evidence < np.interp(pattern.expected, [8, 30], [-3, 0]):
        return None  # data that would show a giant's modes do not
    # Red noise can stand in for a low hump, but not for its modes. Those of the first
    # star reach the humps near it.
    if high > USUAL_RATIO * low:
        odds += max(pattern.evidence - 3, 0)
    return Pair((stars[0].numax, stars[1].numax), odds - needed)


def _diluted_giant(cells: Cells, numax: float) -> np.ndarray:
    peak, floor = cells.levels(numax)
    return giant_parameters(numax, 0.7 * (peak - floor), 0.35 * floor)


def _block_diagonal(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the covariance of two independent sets of parameters."""
    zeros = np.zeros((len(first), len(second)))
    return np.block([[first, zeros], [zeros.T, second]])


def _second_pattern(found: Oscillations, first: Envelope, second: Envelope) -> Pattern:
    """Match a giant's pattern to the second hump."""
    ends = second.numax + 3 * second.width * np.array([-1, 1])
    frequency = found.spectrum.frequency.value
    frequency = frequency[slice(*np.searchsorted(frequency, ends))]
    beneath = sum(one.background(frequency) for one in (first, second))
    beneath += first.hump(frequency)
    ratio, hump = found.fitted_power(*ends) / beneath, second.hump(frequency) / beneath
    return match_pattern(frequency, ratio, hump, second.numax, found.days)


def _is_spike(found: Oscillations, hump: Envelope) -> bool:
    """Return whether a hump is made of a few peaks, as of spots or thrusters."""
    power = found.fitted_power(*hump.numax + 1.5 * hump.width * np.array([-1, 1]))
    if power.size < 8:
        return True
    return (
        np.sort(power)[-2:].sum() / power.sum() > 0.55 * min(1, 40 / power.size) ** 0.3
    )


def _lacks_granulation(found: Oscillations, numax: float) -> bool:
    """Return whether a hump is a high-pass filter's edge, or a bump on a steep slope."""
    level = found.fitted_power(numax / 1.2, numax * 1.2)
    below = found.fitted_power(max(numax / 6, FILTERED), numax / 3)
    far_below = found.fitted_power(numax / 12, numax / 4)
    if min(below.size, far_below.size, level.size) < 4:
        return False
    return below.mean() < 0.3 * level.mean() or far_below.mean() > 15 * level.mean()
