"""Measure νmax, Δν and ε, for stars that oscillate as giants do."""

from dataclasses import dataclass
from typing import ClassVar

import astropy.units as u
import numpy as np

from astrosift import OutOfRangeError, SpectrumResource, Step

from ._background import RemoveBackground
from ._given import contradiction, given_value
from ._oscillations import Oscillations
from ._radial import central_modes
from ._sampling import thin
from ._vetting import objection


@dataclass(frozen=True, kw_only=True)
class MeasureOscillations(Step):
    """Measure νmax, Δν and ε, and refuse a star that is not an oscillating giant.

    It removes the background, unless that was the last change. Radial modes lie near
    ``dnu * (n + epsilon)``; ``dnu_central`` and ``epsilon_central`` are those of the three central
    ones alone. ``meta`` also gains the central one's frequency, ``radial_mode``, and
    ``clump_odds``, the log-odds that the modes have a clump star's pattern.

    Given values decide only where the
    data cannot, and a note says when the data contradict them.

    Parameters
    ----------
    keep_given : bool, optional
        Leave given values in ``numax`` and ``dnu``, and refuse contradicted ones.
    """

    takes = SpectrumResource
    uses: ClassVar = {"numax": "uHz", "dnu": "uHz"}
    reports: ClassVar = {
        "numax": "uHz",
        "numax_err": "uHz",
        "dnu": "uHz",
        "dnu_err": "uHz",
        "epsilon": "",
        "epsilon_err": "",
        "dnu_central": "uHz",
        "epsilon_central": "",
        "duration": "d",
    }

    keep_given: bool = False

    def apply(self, resource: SpectrumResource) -> SpectrumResource:
        found = resource.meta.get("oscillations")
        if found is None or not np.array_equal(found.ratio, thin(resource).power.value):
            resource = RemoveBackground().apply(resource)
            found = resource.meta["oscillations"]
        if reason := objection(found):
            raise OutOfRangeError(reason)
        values = _measure(found)
        for name in "numax", "dnu":
            if (given := given_value(found.spectrum, name)) is None:
                continue
            doubt = contradiction(name, given, values[name], values[f"{name}_err"])
            if doubt and self.keep_given:
                raise OutOfRangeError(doubt)
            if doubt:
                resource = resource.with_note(doubt)
            if self.keep_given:
                values[name] = given
        if self.keep_given:
            order = values["radial_mode"] / values["dnu"] - values["epsilon"]
            values["epsilon"] += order - round(order)
        quantities = {
            name: value * (u.one if name.startswith(("epsilon", "clump")) else u.uHz)
            for name, value in values.items()
        }
        return resource.with_meta(**quantities)


def _measure(found: Oscillations) -> dict[str, float]:
    envelope, pattern = found.envelope, found.pattern
    mode, dnu, epsilon = central_modes(*found.modes, pattern, found.resolution)
    return {
        "numax": envelope.numax,
        # The modes' lumpiness, which the fit takes for noise, raises its misfit.
        "numax_err": envelope.numax_err * float(np.sqrt(max(envelope.misfit, 1))),
        "dnu": pattern.dnu,
        "dnu_err": pattern.dnu_err,
        "epsilon": pattern.epsilon,
        "epsilon_err": pattern.epsilon_err,
        "radial_mode": mode,
        "dnu_central": dnu,
        "epsilon_central": epsilon,
        "clump_odds": pattern.clump_odds,
    }
