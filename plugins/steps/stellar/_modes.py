"""Report a giant's modes and the period spacing of its mixed modes."""

from dataclasses import dataclass
from typing import ClassVar

import astropy.units as u
from astropy.table import Table

from astrosift import OutOfRangeError, SpectrumResource, Step
from astrosift.seismology import MixedModes as MixedModes
from astrosift.seismology import fit_modes, measure_period_spacing

from ._fitted import fitted


@dataclass(frozen=True, kw_only=True)
class FitModes(Step):
    """Report the table ``modes``, and the dipole modes' visibility.

    It applies `~astrosift.seismology.fit_modes`.

    Examples
    --------
    >>> from astrosift.datasets import SimulatedGiant
    >>> spectrum = SimulatedGiant("RGB", numax=90).spectrum(seed=1)
    >>> FitModes()(spectrum).measured["modes"].colnames[:4]
    ['n', 'l', 'frequency', 'frequency_err']
    """

    takes = SpectrumResource
    reports: ClassVar = {
        "modes": Table,
        "dipole_visibility": "",
        "dipole_visibility_err": "",
    }
    descriptions: ClassVar = {
        "modes": "Radial and quadrupole modes",
        "dipole_visibility": "Power of the dipole modes over that of the radial modes",
    }

    def apply(self, resource: SpectrumResource) -> SpectrumResource:
        resource, found = fitted(resource, "dnu")
        modes = fit_modes(found)
        return resource.with_meta(
            modes=modes,
            dipole_visibility=modes.dipole_visibility,
            dipole_visibility_err=modes.dipole_visibility_err,
        )


@dataclass(frozen=True, kw_only=True)
class MeasureSmallSeparation(Step):
    """Report δν02, the mean distance from a quadrupole mode up to its radial mode.

    It comes from `~astrosift.seismology.fit_modes`. If the pairs are unresolved, or the
    quadrupole modes are too weak, it raises `~astrosift.OutOfRangeError`.

    Examples
    --------
    >>> from astrosift.datasets import SimulatedGiant
    >>> spectrum = SimulatedGiant("RGB", numax=90).spectrum(seed=1)
    >>> print(f"{MeasureSmallSeparation()(spectrum).meta['dnu02']:.0f}")
    1 uHz
    """

    takes = SpectrumResource
    reports: ClassVar = {"dnu02": "uHz", "dnu02_err": "uHz"}
    descriptions: ClassVar = {
        "dnu02": "Small separation between quadrupole and radial modes"
    }

    def apply(self, resource: SpectrumResource) -> SpectrumResource:
        resource, found = fitted(resource, "dnu")
        modes = fit_modes(found)
        if modes.dnu02 is None:
            raise OutOfRangeError(
                "the quadrupole modes do not stand out", cause="no_quadrupoles"
            )
        return resource.with_meta(dnu02=modes.dnu02, dnu02_err=modes.dnu02_err)


@dataclass(frozen=True, kw_only=True)
class MeasurePeriodSpacing(Step):
    """Report the period spacing, coupling and splitting of the dipole mixed modes.

    It applies `~astrosift.seismology.measure_period_spacing`, and leaves the whole fit in
    ``result(MixedModes)``. In a table of results, ``spacing_flag`` is ``ok`` or the cause
    of that function's refusal.

    Parameters
    ----------
    least_probability : float, optional
        How probable the best spacing must be among its aliases.

    Examples
    --------
    >>> from astrosift.datasets import SimulatedGiant
    >>> spectrum = SimulatedGiant("HeB", period_spacing=300).spectrum(seed=1)
    >>> MeasurePeriodSpacing()(spectrum).meta["period_spacing"].round(-1)
    <Quantity 300. s>
    """

    takes = SpectrumResource
    reports: ClassVar = {
        "period_spacing": "s",
        "period_spacing_err": "s",
        "coupling": "",
        "coupling_err": "",
        "core_splitting": "uHz",
        "core_splitting_err": "uHz",
        "spacing_flag": str,
    }
    descriptions: ClassVar = {
        "period_spacing": "Asymptotic period spacing of the dipole modes",
        "coupling": "Coupling factor between the core and the envelope",
        "core_splitting": "Rotational splitting of a pure dipole gravity mode",
        "spacing_flag": "Why there is no period spacing, or ok",
    }

    least_probability: float = 0.7

    def __post_init__(self) -> None:
        if not 0 <= self.least_probability <= 1:
            raise ValueError("least_probability must lie between 0 and 1.")

    def apply(self, resource: SpectrumResource) -> SpectrumResource:
        resource, found = fitted(resource, "dnu")
        modes = measure_period_spacing(found, least_probability=self.least_probability)
        values = {name: getattr(modes, name, None) for name in self.reports}
        resource = resource.replace(notes=resource.notes + modes.notes)
        return resource.with_result(modes).with_meta(
            **{
                name: u.Quantity(one) for name, one in values.items() if one is not None
            },
            spacing_flag="ok",
        )
