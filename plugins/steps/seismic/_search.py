"""Choose the hump of power that is most like a giant's oscillations."""

from dataclasses import replace

import astropy.units as u
import numpy as np

from astrosift import OutOfRangeError, SpectrumResource

from ._blend import second_giant
from ._cells import Cells, find_humps, find_knee
from ._envelope import fit_envelope, typical_background
from ._hints import Hints
from ._likeness import weigh
from ._oscillations import CLEAR_HUMP, Oscillations
from ._relations import HIGHEST_NUMAX, in_ppm
from ._vetting import objection

FAR_APART = 2.2  # the ratio of νmax at which one giant leaves the other's modes alone


def best_hump(spectrum: SpectrumResource, hints: Hints) -> Oscillations:
    """Fit the likely humps and keep the most like a giant's, even if it is not one."""
    found = _best_hump(spectrum, hints)
    if not hints.disputes(found.envelope.numax, found.envelope.numax_err):
        return found
    # A fit that set out from a wrong νmax can end a little apart from the blind one.
    blind = _best_hump(spectrum, replace(hints, numax=None, dnu=None))
    return replace(blind, hints=hints)


def _best_hump(spectrum: SpectrumResource, hints: Hints) -> Oscillations:
    days = u.Quantity(spectrum.duration).value
    cells = Cells.average(spectrum.frequency.value, spectrum.power.value, days)
    humps = find_humps(cells)
    fitted = [_fit(spectrum, cells, one, hints) for one in _starts(cells, humps, hints)]
    candidates = [found for found in fitted if found.stands_out and not _is_edge(found)]
    if len(candidates) > 1:
        candidates.sort(key=_merit, reverse=True)
    # Of two giants, neither may stand out in a fit that allows for only one.
    best = (candidates or fitted)[0]
    others = [one for one, score in humps[:4] if score > 2 and one < HIGHEST_NUMAX]
    may_be_two = not best.was_divided and (candidates or len(others) > 1)
    if may_be_two and (pair := second_giant(best, others)):
        if pair.margin >= 0:
            return _one_of(pair.numax, best, cells)
        if _meant(pair.numax, hints) != pair.numax[0]:
            best = replace(best, suspected_blend=pair.numax)
    if not candidates:
        raise OutOfRangeError(
            "no oscillations stand out from the background: the star is not a red "
            "giant, it oscillates above the Nyquist frequency, or the data are too short "
            "or noisy",
            cause="no_oscillations",
        )
    return best


def _starts(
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


def _merit(found: Oscillations) -> tuple[bool, bool, float]:
    numax, hints = found.envelope.numax, found.hints
    expected = 3 * hints.is_near(numax) + 3 * hints.radius_agrees(numax)
    return not objection(found), numax < 1.5 * HIGHEST_NUMAX, found.support + expected


def _fit(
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
    likeness = weigh(cells, numax, in_ppm(spectrum.power.unit))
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


def _one_of(
    pair: tuple[float, float], best: Oscillations, cells: Cells
) -> Oscillations:
    """Return the one of two giants that the hints point to, or else mark the blend."""
    if (meant := _meant(pair, best.hints)) is None:
        return replace(best, blend=pair)
    found = best if meant == pair[0] else _fit(best.spectrum, cells, meant, best.hints)
    return replace(found, neighbour=pair[meant == pair[0]])


def _meant(pair: tuple[float, float], hints: Hints) -> float | None:
    """Return the νmax that the hints point to, if the other giant leaves it alone."""
    meant = [one for one in pair if hints.is_near(one)]
    meant = meant or [one for one in pair if hints.radius_agrees(one)]
    return meant[0] if len(meant) == 1 and max(pair) >= FAR_APART * min(pair) else None
