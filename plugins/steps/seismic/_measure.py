"""Measure νmax, Δν and ε, for stars that oscillate as giants do."""

from dataclasses import dataclass
from typing import ClassVar

import astropy.units as u

from astrosift import OutOfRangeError, SpectrumResource, Step

from ._background import RemoveBackground
from ._hints import USES, Hints
from ._oscillations import Oscillations
from ._vetting import objection


@dataclass(frozen=True, kw_only=True)
class MeasureOscillations(Step):
    """Measure νmax, Δν and ε, and refuse a star that is not an oscillating giant.

    It removes the background, unless that was the last change. Radial modes lie near
    ``dnu * (n + epsilon)``. ``dnu_central`` and ``epsilon_central`` come from the three
    central radial modes alone, of which the middle one is ``radial_mode``. The whole
    fit is in ``result(Oscillations)``.

    A given νmax helps to choose between humps. A given Δν is only compared with the
    measured one. If the data contradict a value, it is ignored, and a note says so.

    Parameters
    ----------
    keep_given : bool, optional
        Leave given values in ``numax`` and ``dnu``, and refuse contradicted ones.
    require_dnu : bool, optional
        Stop at a giant whose data show νmax but not Δν. The error's ``measured`` and
        the row of results still hold νmax. If false, such a star passes without Δν and ε.

    Examples
    --------
    >>> from astrosift.datasets import SimulatedGiant
    >>> spectrum = SimulatedGiant("RGB", numax=60).spectrum(duration=365, seed=1)
    >>> print(f"{MeasureOscillations()(spectrum).meta['dnu']:.1f}")
    6.0 uHz
    """

    takes = SpectrumResource
    uses: ClassVar = USES
    reports: ClassVar = {
        "numax": "uHz",
        "numax_err": "uHz",
        "dnu": "uHz",
        "dnu_err": "uHz",
        "epsilon": "",
        "epsilon_err": "",
        "dnu_central": "uHz",
        "dnu_central_err": "uHz",
        "epsilon_central": "",
        "epsilon_central_err": "",
        "radial_mode": "uHz",
        "duration": "d",
    }

    keep_given: bool = False
    require_dnu: bool = True

    def apply(self, resource: SpectrumResource) -> SpectrumResource:
        hints = Hints.of(resource)
        resource, found = _fitted(resource, hints)
        if error := objection(found):
            if error.cause == "no_pattern" and found.is_plainly_a_giant:
                error.measured = self._with_units(_hump_values(found))
            raise error
        if found.neighbour:
            resource = resource.with_note(
                f"a second star seems to oscillate at {found.neighbour:.3g} µHz"
            )
        if found.suspected_blend:
            resource = resource.with_note(
                "there may be two stars, with νmax near {:.3g} and {:.3g} µHz".format(
                    *sorted(found.suspected_blend)
                )
            )
        values = _hump_values(found) | (
            _pattern_values(found) if found.shows_dnu else {}
        )
        for doubt in (doubts := hints.contradictions(values)):
            if self.keep_given:
                raise OutOfRangeError(doubt, cause="contradicted")
            resource = resource.with_note(doubt)
        if self.keep_given:
            values = _with_given(values, hints)
        quantities = self._with_units(values)
        if self.require_dnu and "dnu" not in values:
            reason = (
                f"the data show νmax of {found.envelope.numax:.3g} µHz, but not the "
                "spacing of the modes; more data are needed for Δν and the class"
            )
            raise OutOfRangeError(
                "; ".join([reason, *doubts]), cause="no_dnu", **quantities
            )
        # What an earlier call measured must not stand beside this one's values.
        stale = resource.reported.intersection(self.reports)
        meta = {name: one for name, one in resource.meta.items() if name not in stale}
        return resource.replace(meta=meta).with_meta(**quantities)

    def _with_units(self, values: dict[str, float]) -> dict[str, u.Quantity]:
        return {name: one * u.Unit(self.reports[name]) for name, one in values.items()}


def _fitted(
    spectrum: SpectrumResource, hints: Hints
) -> tuple[SpectrumResource, Oscillations]:
    """Return the divided spectrum and its fit, made with these very hints."""
    found = spectrum.result(Oscillations)
    if found is not None and found.hints == hints:
        return spectrum, found
    if found is not None:
        background = found.background(spectrum.frequency.value)
        raw = spectrum.power * background * found.spectrum.power.unit
        spectrum = spectrum.replace(power=raw)
    return _fitted(RemoveBackground().apply(spectrum), hints)


def _hump_values(found: Oscillations) -> dict[str, float]:
    return {
        "numax": found.envelope.numax,
        "numax_err": found.envelope.numax_err,
        "duration": found.days,
    }


def _pattern_values(found: Oscillations) -> dict[str, float]:
    pattern, central = found.pattern, found.central
    return {
        "dnu": pattern.dnu,
        "dnu_err": pattern.dnu_err,
        "epsilon": pattern.epsilon,
        "epsilon_err": pattern.epsilon_err,
        "dnu_central": central.dnu,
        "dnu_central_err": central.dnu_err,
        "epsilon_central": central.epsilon,
        "epsilon_central_err": central.epsilon_err,
        "radial_mode": central.radial_mode,
    }


def _with_given(values: dict[str, float], hints: Hints) -> dict[str, float]:
    """Put the given values in place of the measured ones, and move ε to match."""
    given = {"numax": hints.numax, "dnu": hints.dnu}
    values = values | {name: one for name, one in given.items() if one is not None}
    if "epsilon" in values:
        order = values["radial_mode"] / values["dnu"] - values["epsilon"]
        values["epsilon"] += order - round(order)
    return values
