"""The steps from a light curve to measured oscillations."""

from dataclasses import dataclass
from typing import Any, ClassVar

import astropy.units as u

from astrosift import (
    LightCurveResource,
    OutOfRangeError,
    SpectrumResource,
    Step,
    seismology,
)
from astrosift.seismology.hints import HINT_UNITS

GIVEN = HINT_UNITS | {"power_convention": str}


def with_errors(**units: str) -> dict[str, Any]:
    """Declare each of these values, and after it its standard error."""
    return {name + end: unit for name, unit in units.items() for end in ("", "_err")}


@dataclass(frozen=True, kw_only=True)
class CleanLightCurve(Step):
    """Drop bad points, level, detrend, clip and weigh a light curve, and give it in ppm.

    Parameters
    ----------
    trend_days, cadence_minutes : float or `~astropy.units.Quantity`, optional
        The ``trend`` and ``cadence`` of `~astrosift.seismology.clean_light_curve`.
    clip_sigma, weigh_noise, remove_sawtooth : optional
        As for that function.

    Examples
    --------
    >>> from astrosift.datasets import SimulatedGiant
    >>> CleanLightCurve()(SimulatedGiant("RGB").light_curve(duration=27)).flux.unit
    Unit("ppm")
    """

    takes = LightCurveResource
    version = 2

    trend_days: float | u.Quantity = 2.5
    clip_sigma: float = 5.0
    cadence_minutes: float | u.Quantity = 10.0
    weigh_noise: bool = True
    remove_sawtooth: bool = True

    def __post_init__(self) -> None:
        trend = u.Quantity(self.trend_days, u.day).value
        cadence = u.Quantity(self.cadence_minutes, u.min).value
        if not (trend > 0 and self.clip_sigma > 0 and cadence >= 0):
            raise ValueError("The trend, the clip and the cadence must be positive.")

    @classmethod
    def upgrade(cls, version: int, parameters: dict[str, Any]) -> dict[str, Any]:
        """Version 1 treated all parts alike, and left the sawtooth in."""
        return parameters | {"weigh_noise": False, "remove_sawtooth": False}

    def apply(self, resource: LightCurveResource) -> LightCurveResource:
        return seismology.clean_light_curve(
            resource,
            trend=self.trend_days,
            clip_sigma=self.clip_sigma,
            cadence=self.cadence_minutes,
            weigh_noise=self.weigh_noise,
            remove_sawtooth=self.remove_sawtooth,
        )


@dataclass(frozen=True, kw_only=True)
class PowerSpectrum(Step):
    """Compute power density up to the Nyquist frequency.

    Parameters
    ----------
    mend_gaps : bool, optional
        As for `~astrosift.seismology.power_spectrum`.

    Examples
    --------
    >>> PowerSpectrum()(LightCurveResource(range(100), [1, -1] * 50))
    <SpectrumResource 100 bins, 0.05787 to 5.787 µHz>
    """

    takes = LightCurveResource
    version = 2

    mend_gaps: bool = True

    @classmethod
    def upgrade(cls, version: int, parameters: dict[str, Any]) -> dict[str, Any]:
        """Version 1 left gaps as they were."""
        return parameters | {"mend_gaps": False}

    def apply(self, resource: LightCurveResource) -> SpectrumResource:
        return seismology.power_spectrum(resource, mend_gaps=self.mend_gaps)


@dataclass(frozen=True, kw_only=True)
class RemoveBackground(Step):
    """Find the oscillations, and divide the spectrum by the background beneath them.

    It applies `~astrosift.seismology.remove_background`.

    Examples
    --------
    >>> from astrosift.datasets import SimulatedGiant
    >>> RemoveBackground()(SimulatedGiant("RGB").spectrum(seed=1)).power.unit
    Unit(dimensionless)
    """

    takes = SpectrumResource
    uses: ClassVar = GIVEN

    def apply(self, resource: SpectrumResource) -> SpectrumResource:
        return seismology.remove_background(resource)


@dataclass(frozen=True, kw_only=True)
class MeasureOscillations(Step):
    """Measure νmax, Δν and ε, and refuse a star that is not an oscillating giant.

    It returns the spectrum divided by its background, and ``result(Oscillations)`` holds
    what `~astrosift.seismology.measure_oscillations` found.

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
    uses: ClassVar = GIVEN
    reports: ClassVar = with_errors(
        numax="uHz", dnu="uHz", epsilon="", dnu_central="uHz", epsilon_central=""
    ) | {"radial_mode": "uHz", "duration": "d"}
    descriptions: ClassVar = {
        "numax": "Frequency of maximum oscillation power",
        "dnu": "Large frequency separation",
        "epsilon": "Phase offset of the radial modes",
        "dnu_central": "Large separation of the three central radial modes",
        "epsilon_central": "Phase offset of the three central radial modes",
        "radial_mode": "Frequency of the central radial mode",
        "duration": "Effective length of the time series",
    }

    keep_given: bool = False
    require_dnu: bool = True

    def apply(self, resource: SpectrumResource) -> SpectrumResource:
        resource = seismology.remove_background(resource)
        found = seismology.measure_oscillations(resource)
        values = _with_given(found) if self.keep_given else found.measured
        if self.require_dnu and "dnu" not in values:
            found.require_dnu()
        # What an earlier call measured must not stand beside this one's values.
        kept = {k: one for k, one in resource.measured.items() if k not in self.reports}
        lack = "no Δν: the modes are too weak or too blurred to show their spacing"
        why = () if "dnu" in values else (lack,)
        notes = tuple(dict.fromkeys(resource.notes + why + found.notes))
        return resource.replace(measured=kept, notes=notes).with_meta(**values)


def _with_given(found: seismology.Oscillations) -> dict[str, u.Quantity]:
    """Put the given values in place of the measured ones, and move ε to match."""
    if found.contradictions:
        raise OutOfRangeError(found.contradictions[0], cause="contradicted")
    given = {"numax": found.hints.numax, "dnu": found.hints.dnu}
    values = found.measured | {name: one * u.uHz for name, one in given.items() if one}
    if "epsilon" in values:
        order = values["radial_mode"] / values["dnu"] - values["epsilon"]
        values["epsilon"] = values["epsilon"] + order - order.round()
    return values
