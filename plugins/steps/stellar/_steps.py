"""The steps that measure a giant's modes, and then check its class and weigh it."""

from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import astropy.units as u
import numpy as np
from astropy.table import Table

from astrosift import Findings, NoDataError, OutOfRangeError, SpectrumResource, Step
from astrosift.seismology import MixedModes as MixedModes
from astrosift.seismology import Oscillations, Sun, fit_modes, measure_period_spacing
from astrosift.seismology import StellarParameters as StellarParameters
from astrosift.seismology.hump import HUMP_UNITS, measure_hump
from astrosift.seismology.stellar import REIMERS, REIMERS_ERR, stellar_parameters

from ..seismic._steps import MeasureOscillations, with_errors

WIDEST_ON_BRANCH = 110 * u.s
OSCILLATIONS = "numax", "numax_err", "dnu", "dnu_err"
USUAL_TEFF_ERR, USUAL_FEH_ERR, USUAL_RADIUS_ERR = 100 * u.K, 0.1, 0.05
RADII_AGREE = 0.25  # beyond what catalogues of one star usually differ by

Star = TypeVar("Star", SpectrumResource, Findings)


def _fitted(
    spectrum: SpectrumResource, needs: str
) -> tuple[SpectrumResource, Oscillations]:
    """Return the spectrum with ``needs`` measured, and its fit.

    The error has no message of its own: a row already says why it lacks νmax or Δν.
    """
    try:
        if "numax" not in spectrum.measured or spectrum.result(Oscillations) is None:
            measured = MeasureOscillations(require_dnu=needs == "dnu")(spectrum)
            spectrum = SpectrumResource.from_object(measured)
        found = spectrum.result(Oscillations)
        if found is None or needs not in spectrum.measured:
            raise OutOfRangeError("the data do not show Δν", cause="no_dnu")
    except OutOfRangeError as error:
        silent = NoDataError("", cause=error.cause)
        silent.add_note(str(error))
        raise silent from None
    return spectrum, found


def _report(step: Step, resource: Star, result: object, **more: Any) -> Star:
    """Add a result's notes, and those of its values that the step reports."""
    values = {
        name: value if isinstance(unit, type) else u.Quantity(value, unit)
        for name, unit in step.reports.items()
        if (value := getattr(result, name, None)) is not None
    }
    notes = resource.notes + getattr(result, "notes", ())
    return resource.replace(notes=notes).with_meta(**more, **values)


@dataclass(frozen=True, kw_only=True)
class MeasureHump(Step):
    """Report the oscillations' amplitude and width, and the noise beneath them.

    It applies `~astrosift.seismology.measure_hump`.

    Examples
    --------
    >>> from astrosift.datasets import SimulatedGiant
    >>> spectrum = SimulatedGiant("RGB", white_noise=20).spectrum(seed=1)
    >>> round(MeasureHump()(spectrum).meta["white_noise"].value, -1)
    np.float64(20.0)
    """

    takes = SpectrumResource
    reports: ClassVar = with_errors(**HUMP_UNITS)
    descriptions: ClassVar = {
        "amplitude": "Peak amplitude of a radial mode at maximum power",
        "hump_width": "Full width at half maximum of the oscillation power",
        "granulation": "Power density of the granulation at maximum oscillation power",
        "white_noise": "Power density of the white noise",
        "snr": "Height of the oscillation power over the background",
    }

    def apply(self, resource: SpectrumResource) -> SpectrumResource:
        resource, found = _fitted(resource, "numax")
        return _report(self, resource, measure_hump(found))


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
    reports: ClassVar = {"modes": Table} | with_errors(dipole_visibility="")
    descriptions: ClassVar = {
        "modes": "Radial and quadrupole modes",
        "dipole_visibility": "Power of the dipole modes over that of the radial modes",
    }

    def apply(self, resource: SpectrumResource) -> SpectrumResource:
        resource, found = _fitted(resource, "dnu")
        modes = fit_modes(found)
        return _report(self, resource, modes, modes=modes)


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
    reports: ClassVar = with_errors(dnu02="uHz")
    descriptions: ClassVar = {
        "dnu02": "Small separation between quadrupole and radial modes"
    }

    def apply(self, resource: SpectrumResource) -> SpectrumResource:
        resource, found = _fitted(resource, "dnu")
        modes = fit_modes(found)
        if modes.dnu02 is None:
            raise OutOfRangeError(
                "the quadrupole modes do not stand out", cause="no_quadrupoles"
            )
        return _report(self, resource, modes)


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
        **with_errors(period_spacing="s", coupling="", core_splitting="uHz"),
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
        resource, found = _fitted(resource, "dnu")
        modes = measure_period_spacing(found, least_probability=self.least_probability)
        return _report(self, resource.with_result(modes), modes, spacing_flag="ok")


def _state_by_spacing(findings: Findings) -> str | None:
    """Return the class that the measured period spacing implies, if there is one."""
    if (spacing := findings.measured.get("period_spacing")) is None:
        return None
    return "HeB" if spacing > WIDEST_ON_BRANCH else "RGB"


@dataclass(frozen=True, kw_only=True)
class CheckClass(Step):
    """Leave a note if the class and the period spacing disagree.

    A spacing over 110 s belongs to a helium-burning star. The class is not changed.

    Examples
    --------
    >>> import astropy.units as u
    >>> from astrosift import Findings
    >>> spacing = {"period_spacing": 300 * u.s}
    >>> star = Findings(label="RGB", meta=spacing, reported=frozenset(spacing))
    >>> CheckClass()(star).notes
    ('the period spacing of 300 s disagrees with the class: it says HeB, not RGB',)
    """

    takes = Findings

    def apply(self, resource: Findings) -> Findings:
        state = _state_by_spacing(resource)
        if {state, resource.label} != {"RGB", "HeB"}:
            return resource
        return resource.with_note(
            f"the period spacing of {resource.meta['period_spacing']:.0f} disagrees "
            f"with the class: it says {state}, not {resource.label}"
        )


@dataclass(frozen=True, kw_only=True)
class ScalingRelations(Step):
    """Report mass, radius, log g and age, from the oscillations and a given ``teff``.

    It applies `stellar_parameters` with the probabilities of the classes. A star
    without a class takes it from the period spacing, if it has one. Without Δν, the
    catalogue's ``radius`` gives the mass; a radius in a file's header never does. An
    age needs the catalogue's ``feh``.

    Parameters
    ----------
    reimers, reimers_err : float, optional
        The factor η in Reimers's law of mass loss, and its standard error.
    solar_numax, solar_dnu, solar_teff : float, optional
        The Sun's values, in µHz and K.

    Examples
    --------
    >>> import astropy.units as u
    >>> from astrosift import Findings
    >>> found = {"numax": 35 * u.uHz, "dnu": 4.1 * u.uHz}
    >>> star = Findings(meta=found, reported=frozenset(found), probabilities={"HeB": 1})
    >>> ScalingRelations()(star.with_given(teff=4800)).meta["mass"].round(2)
    <Quantity 1.32 solMass>
    """

    reimers: float = REIMERS
    reimers_err: float = REIMERS_ERR
    solar_numax: float = Sun.numax
    solar_dnu: float = Sun.dnu
    solar_teff: float = Sun.teff

    takes = Findings
    uses: ClassVar = {
        **with_errors(teff="K", feh="", radius="solRad"),
        "alpha": "",
        **with_errors(f_dnu=""),
    }
    reports: ClassVar = {
        **with_errors(mass="solMass", radius="solRad", logg="dex", age="Gyr"),
        "age_err_lower": "Gyr",
        "age_err_upper": "Gyr",
        **with_errors(f_dnu=""),
        "mass_relation": str,
    }
    descriptions: ClassVar = {
        "mass": "Mass from the seismic scaling relations",
        "radius": "Radius from the seismic scaling relations",
        "logg": "Logarithm of the surface gravity in cm/s2",
        "age": "Median age from the mass, by the MIST isochrones",
        "age_err": "Mean of the lower and upper errors of age",
        "age_err_lower": "Distance from age down to its 16th percentile",
        "age_err_upper": "Distance from age up to its 84th percentile",
        "f_dnu": "Factor by which the large separation was multiplied",
        "mass_relation": "Quantities that gave the mass",
    }

    def apply(self, resource: Findings) -> Findings:
        measured = resource.measured
        given = {name: one for name, one in resource.given.items() if name in self.uses}
        if "numax" not in measured:
            raise NoDataError("", cause="no_numax")
        if "teff" not in given:
            raise NoDataError("a mass needs a temperature in teff", cause="no_teff")
        usual = {"teff_err": USUAL_TEFF_ERR, "feh_err": USUAL_FEH_ERR}
        usual["radius_err"] = USUAL_RADIUS_ERR * given.get("radius", 0)
        state = _state_by_spacing(resource)
        probabilities = resource.probabilities or ({state: 1.0} if state else None)
        seismic = {name: measured[name] for name in OSCILLATIONS if name in measured}
        sun = Sun(numax=self.solar_numax, dnu=self.solar_dnu, teff=self.solar_teff)
        try:
            found = stellar_parameters(
                **seismic,
                **(usual | given),
                probabilities=probabilities,
                reimers=self.reimers,
                reimers_err=self.reimers_err,
                sun=sun,
            )
        except ValueError as error:
            raise OutOfRangeError(str(error), cause="no_scaling") from None

        notes = []
        if "teff_err" not in given:
            notes.append(f"no teff_err was given, so {USUAL_TEFF_ERR:.0f} is assumed")
        if found.mass_relation == "numax+radius" and "radius_err" not in given:
            notes.append(
                f"no radius_err was given, so {USUAL_RADIUS_ERR:.0%} is assumed"
            )
        if found.mass_relation == "numax+dnu" and not probabilities:
            notes.append("the class is unknown, which the mass's error allows for")
        if found.mass is not None and "feh" not in given:
            notes.append("an age needs a metallicity in feh")
        if "dnu" not in measured and "radius" not in given:
            notes.append("without Δν, a mass needs a radius in the catalogue")
        # Oscillations that belong to a star of another size may be a neighbour's.
        if found.radius is not None and (radius := given.get("radius")) is not None:
            scatter = np.hypot(found.radius_err, (usual | given)["radius_err"])
            tolerance = max(3 * scatter, RADII_AGREE * found.radius)
            if abs(found.radius - radius) >= tolerance:
                notes.append(
                    f"the oscillations give a radius of {found.radius.value:.3g} R☉, not "
                    f"the given {radius.value:.3g} R☉: they may be another star's"
                )
        resource = _report(self, resource.with_result(found), found)
        return resource.replace(notes=(*resource.notes, *notes))
