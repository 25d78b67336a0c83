"""Choose the hump of power that is most like a giant's oscillations."""

import astropy.units as u
import numpy as np

from astrosift import OutOfRangeError, SpectrumResource

from ._envelope import Cells, Envelope, find_humps, fit_envelope, typical_background
from ._hints import Hints
from ._oscillations import CLEAR_HUMP, Oscillations
from ._vetting import objection

MIN_SUPPORT = 5.0


def best_hump(spectrum: SpectrumResource, hints: Hints) -> Oscillations:
    """Fit the highest humps and any at the given νmax; keep the most like a giant's."""
    days, given = u.Quantity(spectrum.duration).value, hints.numax
    cells = Cells.average(spectrum.frequency.value, spectrum.power.value, days)
    humps = find_humps(cells)
    starts = [
        numax
        for rank, (numax, score) in enumerate(humps)
        if rank == 0 or (rank < 3 and score > 0.4 * humps[0][1])
    ]
    if given is not None and not any(map(hints.is_near, starts)):
        starts += [numax for numax, _ in humps if hints.is_near(numax)] or [given]
    candidates = [
        Oscillations(spectrum, *_fit(cells, numax, spectrum.power.unit), hints)
        for numax in starts
    ]
    likely = [one for one in candidates if one.envelope.significance > 3] or candidates

    def merit(found: Oscillations) -> tuple[bool, float]:
        expected = hints.is_near(found.envelope.numax)
        return not objection(found), found.support + 3 * expected

    if len(likely) > 1:
        likely.sort(key=merit, reverse=True)
    if likely and (
        likely[0].envelope.significance > CLEAR_HUMP or likely[0].support > MIN_SUPPORT
    ):
        return likely[0]
    raise OutOfRangeError(
        "no oscillations stand out from the background: the star is not a red giant, "
        "it oscillates above the Nyquist frequency, or the data are too short or noisy",
        cause="no_oscillations",
    )


def _fit(cells: Cells, numax: float, unit: u.UnitBase) -> tuple[Envelope, float | None]:
    """Fit a hump; also return the νmax whose background was put back first, if any.

    Dividing by a falling background moves the hump's peak up by several per cent, so
    a divided spectrum would otherwise give another νmax than the raw one.
    """
    beside = np.abs(np.abs(np.log(cells.frequency / numax)) - 0.6) < 0.35
    levels = cells.power[beside] if beside.any() else cells.power
    low, high = np.percentile(levels, [20, 70])
    if unit == u.one and low > 0.3 and high < 5:
        shape = typical_background(cells.frequency, numax)
        return fit_envelope(cells._replace(power=cells.power * shape), numax), numax
    return fit_envelope(cells, numax), None
