"""Divide a spectrum by its granulation background."""

from dataclasses import dataclass
from typing import ClassVar

import astropy.units as u

from astrosift import OutOfRangeError, SpectrumResource, Step

from ._flattening import is_divided_by_mean, is_flattened
from ._hints import USES, Hints, check_numax, note_placeholders
from ._relations import SHORT_SERIES
from ._sampling import standardise, thin
from ._search import best_hump

MIN_DAYS = 15


@dataclass(frozen=True, kw_only=True)
class RemoveBackground(Step):
    """Find the oscillations, and divide the spectrum by the background beneath them.

    The spectrum may be raw or already divided, whole or only the oscillating part, on
    any regular grid. In the result, noise near the oscillations has a mean of 1, and
    ``result(Oscillations)`` holds the fit. Oversampling is kept only for series under
    200 days. A given ``numax``, ``radius`` or ``teff`` only helps to choose between humps.

    Examples
    --------
    >>> from astrosift.datasets import SimulatedGiant
    >>> spectrum = SimulatedGiant("RGB", numax=60).spectrum(duration=365, seed=1)
    >>> ratio = RemoveBackground()(spectrum)
    >>> print(f"{ratio.power[ratio.frequency.value > 100].mean():.1f}")
    1.0
    """

    takes = SpectrumResource
    uses: ClassVar = USES

    def apply(self, resource: SpectrumResource) -> SpectrumResource:
        spectrum = note_placeholders(standardise(resource))
        hints = Hints.of(spectrum)
        if (days := u.Quantity(spectrum.duration).value) < MIN_DAYS:
            raise OutOfRangeError(
                f"the data amount to {days:.3g} d; at least {MIN_DAYS} d are needed to "
                "resolve a giant's oscillations",
                cause="too_short",
            )
        found = best_hump(thin(spectrum), hints)
        check_numax(spectrum, found.envelope.numax)
        if (by_mean := is_divided_by_mean(found)) or is_flattened(found):
            raise OutOfRangeError(
                f"the spectrum seems divided by a running {'mean' if by_mean else 'median'}"
                ", which takes away the hump of the oscillations; give the raw spectrum "
                "or the light curve",
                cause="flattened",
            )
        if days < SHORT_SERIES:
            ratio = spectrum.power.value / found.background(spectrum.frequency.value)
            divided = spectrum.replace(power=ratio)
        else:
            frequency = found.spectrum.frequency
            divided = spectrum.replace(
                frequency=frequency, power=found.ratio, oversampling=1
            )
        return divided.with_result(found)
