"""What is known of a star beforehand: a given νmax or Δν, its radius and temperature."""

from dataclasses import dataclass

import astropy.units as u
import numpy as np
from astropy.units import cds

from astrosift import OutOfRangeError, SourceError, SpectrumResource

from .relations import HIGHEST_NUMAX, LOWEST_NUMAX, Sun, typical_dnu

HINT_UNITS = {
    "numax": "uHz",
    "dnu": "uHz",
    "radius": "solRad",
    "teff": "K",
    "header_radius": "solRad",
    "header_teff": "K",
}
SYMBOLS = {"numax": "νmax", "dnu": "Δν"}
TOLERANCES = {"numax": 0.12, "dnu": 0.04}  # beyond what pipelines disagree by
LIGHTEST, HEAVIEST = 0.4, 6.0  # solar masses, with room for a poor radius
CONVENTIONS = {"parseval": 1, "syd": 2}  # the integral of the power, over the variance
PPM_DENSITY = cds.ppm**2 / u.uHz
USUAL_TEFF = 4700.0  # νmax depends so little on it that this serves any giant


@dataclass(frozen=True)
class Hints:
    """Values that help to choose between answers, but never supply one.

    Frequencies are in µHz, the radius in solar radii and the temperature in K.
    ``convention`` is one of the factors in ``CONVENTIONS``, if it is known.
    """

    numax: float | None = None
    dnu: float | None = None
    radius: float | None = None
    teff: float | None = None
    radius_from_header: bool = False
    convention: int | None = None

    @classmethod
    def of(cls, spectrum: SpectrumResource) -> "Hints":
        """Read a spectrum's given values, and refuse those that no giant has."""
        values = {
            name: float(u.Quantity(spectrum.given[name], unit).value)
            for name, unit in HINT_UNITS.items()
            if name in spectrum.given
        }
        given = {name: one for name, one in values.items() if 0 < one < np.inf}
        numax, dnu = given.get("numax"), given.get("dnu")
        if dnu and not 0.3 < dnu < 30:
            raise OutOfRangeError(
                f"Δν of {dnu:g} µHz is impossible for a red giant", cause="bad_value"
            )
        if numax:
            check_numax(spectrum, numax)
        if numax and dnu and not _go_together(numax, dnu):
            raise OutOfRangeError(
                f"Δν of {dnu:g} µHz is impossible for νmax of {numax:g} µHz, where giants "
                f"have about {typical_dnu(numax):.2g} µHz",
                cause="bad_value",
            )
        stated = str(spectrum.given.get("power_convention", "")).strip().lower()
        convention = "parseval" if spectrum.parseval else stated
        if convention and convention not in CONVENTIONS:
            raise SourceError(
                f"power_convention '{convention}' is not {' or '.join(CONVENTIONS)}",
                cause="bad_value",
            )
        return cls(
            numax=numax,
            dnu=dnu,
            radius=given.get("radius", given.get("header_radius")),
            teff=given.get("teff", given.get("header_teff")),
            radius_from_header="radius" not in given,
            convention=CONVENTIONS.get(convention),
        )

    @property
    def to_parseval(self) -> float:
        """The factor that makes the power integrate to the variance of the flux."""
        return 1 / (self.convention or 1)

    def to_ppm(self, unit: u.UnitBase) -> float | None:
        """Return the factor to ppm²/µHz, if a power is surely relative to the star's flux."""
        if "ppm" in str(unit) and unit.is_equivalent(PPM_DENSITY):
            return float(unit.to(PPM_DENSITY)) * self.to_parseval
        return None

    def is_near(self, numax: float) -> bool:
        """Return whether a hump lies about where the given νmax says."""
        return self.numax is not None and 0.75 < numax / self.numax < 1.33

    def mass(self, numax: float) -> float | None:
        """Return the solar masses that a νmax implies, if the radius is known."""
        if self.radius is None:
            return None
        teff = (self.teff or USUAL_TEFF) / Sun.teff
        return float(numax / (Sun.numax / self.radius**2 / np.sqrt(teff)))

    def radius_agrees(self, numax: float) -> bool:
        """Return whether the radius is known, and gives this νmax a giant's mass."""
        mass = self.mass(numax)
        return mass is not None and LIGHTEST < mass <= HEAVIEST

    def contradictions(self, measured: dict[str, float]) -> list[str]:
        """Say which given values the measured ones contradict."""
        doubts = []
        for name, given in ("numax", self.numax), ("dnu", self.dnu):
            if given is None or name not in measured:
                continue
            value, error = measured[name], measured[f"{name}_err"]
            if abs(given - value) > max(TOLERANCES[name] * value, 3 * error):
                doubts.append(
                    f"the data contradict the given {SYMBOLS[name]} of {given:.4g} µHz: "
                    f"they show {value:.4g} ± {error:.2g} µHz"
                )
        if self.dnu and not doubts and not _go_together(measured["numax"], self.dnu):
            doubts.append(
                f"the data contradict the given Δν of {self.dnu:.4g} µHz: they show νmax "
                f"of {measured['numax']:.4g} µHz, at which no giant has it"
            )
        return doubts


def _go_together(numax: float, dnu: float) -> bool:
    return 0.65 < dnu / typical_dnu(numax) < 1.5


def check_numax(spectrum: SpectrumResource, numax: float) -> None:
    """Refuse a νmax outside the giants' range, or too near an end of the spectrum."""
    if not LOWEST_NUMAX <= numax <= HIGHEST_NUMAX:
        raise OutOfRangeError(
            f"νmax of {numax:.4g} µHz is outside the range of red giants that can be "
            f"measured, {LOWEST_NUMAX:g} to {HIGHEST_NUMAX:g} µHz",
            cause="numax_out_of_range",
        )
    low, high = spectrum.frequency.value[[0, -1]]
    margin = 0.6 * typical_dnu(numax)
    if not low + margin < numax < high - margin:
        raise OutOfRangeError(
            f"the spectrum runs from {low:.4g} to {high:.4g} µHz and does not cover "
            f"the oscillations around νmax of {numax:.4g} µHz",
            cause="not_covered",
        )
