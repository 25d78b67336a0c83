"""Divide a spectrum by its granulation background."""

from dataclasses import dataclass
from typing import ClassVar

import astropy.units as u
import numpy as np

from astrosift import OutOfRangeError, SpectrumResource, Step

from ._envelope import Cells, Envelope, find_humps, fit_envelope, typical_background
from ._flattening import is_divided_by_mean, is_flattened, restore_hump
from ._given import check_given, check_numax, given_value
from ._oscillations import CLEAR_HUMP, Oscillations
from ._relations import SHORT_SERIES
from ._sampling import standardise, thin
from ._vetting import objection

MIN_DAYS = 15
MIN_SUPPORT = 5.0


@dataclass(frozen=True, kw_only=True)
class RemoveBackground(Step):
    """Find the oscillations, and divide the spectrum by the background beneath them.

    The spectrum may be raw or already divided, whole or only the oscillating part, on
    any regular grid. Oversampling is kept only for series under 200 days. In the
    result, noise near the oscillations has a mean of 1. A given ``numax`` only helps to
    choose between humps, and stays as it is. ``meta`` gains ``duration``,
    ``oversampling``, and ``oscillations`` for `MeasureOscillations`.
    """

    takes = SpectrumResource
    uses: ClassVar = {"numax": "uHz", "dnu": "uHz"}

    def apply(self, resource: SpectrumResource) -> SpectrumResource:
        spectrum = standardise(resource)
        check_given(spectrum)
        if (days := spectrum.meta["duration"].value) < MIN_DAYS:
            raise OutOfRangeError(
                f"the data amount to {days:.3g} d; at least {MIN_DAYS} d are needed to "
                "resolve a giant's oscillations"
            )
        found = _best_hump(thin(spectrum))
        check_numax(spectrum, found.envelope.numax)
        if is_divided_by_mean(found):
            raise OutOfRangeError(
                "the spectrum seems divided by a running mean, which takes away the "
                "hump of the oscillations; give the raw spectrum or the light curve"
            )
        if is_flattened(found):
            found = restore_hump(found)
        elif days < SHORT_SERIES:
            ratio = spectrum.power.value / found.background(spectrum.frequency.value)
            return spectrum.replace(power=ratio << u.one).with_meta(oscillations=found)
        divided = found.spectrum.replace(power=found.ratio << u.one)
        return divided.with_meta(oscillations=found)


def _best_hump(spectrum: SpectrumResource) -> Oscillations:
    """Fit the highest humps and any at the given νmax; keep the most like a giant's."""
    days, given = spectrum.meta["duration"].value, given_value(spectrum, "numax")
    cells = Cells.average(spectrum.frequency.value, spectrum.power.value, days)
    humps = find_humps(cells)

    def near_given(numax: float) -> bool:
        return given is not None and 0.75 < numax / given < 1.33

    starts = [
        numax
        for rank, (numax, score) in enumerate(humps)
        if rank == 0 or (rank < 3 and score > 0.4 * humps[0][1])
    ]
    if given is not None and not any(map(near_given, starts)):
        starts += [numax for numax, _ in humps if near_given(numax)] or [given]
    candidates = [
        Oscillations(spectrum, *_fit(cells, numax, spectrum.power.unit))
        for numax in starts
    ]
    likely = [one for one in candidates if one.envelope.significance > 3] or candidates

    def merit(found: Oscillations) -> tuple[bool, float]:
        expected = near_given(found.envelope.numax)
        return not objection(found), found.support + 3 * expected

    if len(likely) > 1:
        likely.sort(key=merit, reverse=True)
    if likely and (
        likely[0].envelope.significance > CLEAR_HUMP or likely[0].support > MIN_SUPPORT
    ):
        return likely[0]
    raise OutOfRangeError(
        "no oscillations stand out from the background: the star is not a red giant, "
        "it oscillates above the Nyquist frequency, or the data are too short or noisy"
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
