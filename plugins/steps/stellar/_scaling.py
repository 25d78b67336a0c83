"""Give each star its mass, radius, surface gravity and age, once its class is known."""

from dataclasses import dataclass
from typing import Any, ClassVar

import astropy.units as u
import numpy as np

from astrosift import Findings, NoDataError, OutOfRangeError, Step
from astrosift.seismology import StellarParameters, Sun, stellar_parameters
from astrosift.seismology.stellar import REIMERS, REIMERS_ERR

from ._check import state_by_spacing

OSCILLATIONS = "numax", "numax_err", "dnu", "dnu_err"
USUAL_TEFF_ERR, USUAL_FEH_ERR, USUAL_RADIUS_ERR = 100 * u.K, 0.1, 0.05
RADII_AGREE = 0.25  # beyond what catalogues of one star usually differ by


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
        "teff": "K",
        "teff_err": "K",
        "feh": "",
        "feh_err": "",
        "radius": "solRad",
        "radius_err": "solRad",
        "alpha": "",
        "f_dnu": "",
        "f_dnu_err": "",
    }
    reports: ClassVar = {
        "mass": "solMass",
        "mass_err": "solMass",
        "radius": "solRad",
        "radius_err": "solRad",
        "logg": "dex",
        "logg_err": "dex",
        "age": "Gyr",
        "age_err": "Gyr",
        "age_err_lower": "Gyr",
        "age_err_upper": "Gyr",
        "f_dnu": "",
        "f_dnu_err": "",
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
        state = state_by_spacing(resource)
        probabilities = resource.probabilities or ({state: 1.0} if state else None)
        seismic = {name: measured[name] for name in OSCILLATIONS if name in measured}
        try:
            found = stellar_parameters(
                **seismic,
                **(usual | given),
                probabilities=probabilities,
                reimers=self.reimers,
                reimers_err=self.reimers_err,
                sun=Sun(
                    numax=self.solar_numax, dnu=self.solar_dnu, teff=self.solar_teff
                ),
            )
        except ValueError as error:
            raise OutOfRangeError(str(error), cause="no_scaling") from None

        notes = list(found.notes)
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
        if doubt := _radii_disagree(found, usual | given):
            notes.append(doubt)
        values = {
            name: value if unit is str else u.Quantity(value, unit)
            for name, unit in self.reports.items()
            if (value := getattr(found, name)) is not None
        }
        resource = resource.replace(notes=(*resource.notes, *notes))
        return resource.with_result(found).with_meta(**values)


def _radii_disagree(found: StellarParameters, given: dict[str, Any]) -> str | None:
    """Doubt oscillations that belong to a star of another size, such as a neighbour."""
    if found.radius is None or "radius" not in given:
        return None
    error = np.hypot(u.Quantity(found.radius_err), given["radius_err"])
    if abs(found.radius - given["radius"]) < max(3 * error, RADII_AGREE * found.radius):
        return None
    return (
        f"the oscillations give a radius of {found.radius.value:.3g} R☉, not the given "
        f"{given['radius'].value:.3g} R☉: they may be another star's"
    )
