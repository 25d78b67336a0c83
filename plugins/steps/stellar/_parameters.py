"""Mass, radius and surface gravity from the scaling relations."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import astropy.units as u
import numpy as np

from ._correction import CORRECTIONS

# The solar values of APOKASC-2, in µHz, µHz, K and cm/s².
SOLAR_NUMAX, SOLAR_DNU, SOLAR_TEFF, SOLAR_LOGG = 3076.0, 135.146, 5772.0, 4.438
GIANT_TEFFS = 3500, 5600
GIANT_MASSES = 0.4, 6
UNKNOWN_FEH_ERR = 0.3
NEGLIGIBLE = 0.1  # the probability of a class that may be left out


@dataclass(frozen=True, repr=False)
class StellarParameters:
    """What `stellar_parameters` found. A value that cannot be given is `None`.

    Attributes
    ----------
    logg, logg_err : float
        The decimal logarithm of the surface gravity in cm/s², and its standard error.
    mass, mass_err, radius, radius_err : `~astropy.units.Quantity` or None
        In solar units. Only Δν gives a radius.
    f_dnu, f_dnu_err : float or None
        The factor by which Δν was multiplied.
    mass_relation : str or None
        What gave the mass: ``"numax+dnu"`` or ``"numax+radius"``.
    notes : tuple of str
        Why a value is missing.

    Examples
    --------
    >>> stellar_parameters(numax=35, numax_err=0.7, teff=4800, teff_err=80)
    <StellarParameters: log g 2.454 ± 0.009>
    """

    logg: float
    logg_err: float
    mass: u.Quantity | None = None
    mass_err: u.Quantity | None = None
    radius: u.Quantity | None = None
    radius_err: u.Quantity | None = None
    f_dnu: float | None = None
    f_dnu_err: float | None = None
    mass_relation: str | None = None
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        pairs = (self.mass, self.mass_err, "M☉"), (self.radius, self.radius_err, "R☉")
        parts = [
            f"{value.value:.2f} ± {error.value:.2f} {unit}"
            for value, error, unit in pairs
            if value is not None and error is not None
        ]
        parts.append(f"log g {self.logg:.3f} ± {self.logg_err:.3f}")
        return f"<StellarParameters: {', '.join(parts)}>"


def stellar_parameters(
    *,
    numax: Any,
    teff: Any,
    dnu: Any = None,
    feh: Any = None,
    radius: Any = None,
    probabilities: Mapping[str, float] | None = None,
    numax_err: Any = 0,
    teff_err: Any = 0,
    dnu_err: Any = 0,
    feh_err: Any = 0,
    radius_err: Any = 0,
) -> StellarParameters:
    """Weigh one giant with the scaling relations.

    Parameters
    ----------
    numax, dnu : `~astropy.units.Quantity` or float
        The frequency of maximum power and the large separation, in µHz if plain.
    teff : `~astropy.units.Quantity` or float
        The effective temperature, in K if plain.
    feh : float, optional
        The metallicity. Without it, 0 ± 0.3 is used.
    radius : `~astropy.units.Quantity` or float, optional
        An independent radius, in solar radii if plain. It is used only if Δν gives no mass.
    probabilities : dict, optional
        The probabilities of ``"RGB"`` and ``"HeB"``, which weight their corrections of
        Δν. By default the classes that occur at this νmax count equally.
    numax_err, teff_err, dnu_err, feh_err, radius_err : optional
        Standard errors, which are taken to be independent.

    Returns
    -------
    `StellarParameters`

    Raises
    ------
    ValueError
        If the temperature is not a giant's, or a frequency is not positive.

    Examples
    --------
    >>> stellar_parameters(
    ...     numax=35, numax_err=0.7, dnu=4.1, dnu_err=0.02, teff=4800, teff_err=80,
    ...     probabilities={"HeB": 1},
    ... )
    <StellarParameters: 1.32 ± 0.09 M☉, 11.26 ± 0.28 R☉, log g 2.454 ± 0.009>
    """
    # Each pair holds a value and its error.
    peak, heat = _pair(numax, numax_err, u.uHz), _pair(teff, teff_err, u.K)
    spacing = None if dnu is None else _pair(dnu, dnu_err, u.uHz)
    metals = (0, UNKNOWN_FEH_ERR) if feh is None else _pair(feh, feh_err, u.one)
    if not GIANT_TEFFS[0] <= heat[0] <= GIANT_TEFFS[1]:
        raise ValueError(
            f"teff is {heat[0]:.4g} K, outside the {GIANT_TEFFS[0]} to "
            f"{GIANT_TEFFS[1]} K of oscillating giants"
        )
    if not (peak[0] > 0 and (spacing is None or spacing[0] > 0)):
        raise ValueError("numax and dnu must be positive")
    gravity = peak[0] / SOLAR_NUMAX * (heat[0] / SOLAR_TEFF) ** 0.5
    gravity_err = float(np.hypot(peak[1] / peak[0], heat[1] / heat[0] / 2))
    found = StellarParameters(
        float(SOLAR_LOGG + np.log10(gravity)), float(gravity_err / np.log(10))
    )
    if spacing is not None:
        found = _from_dnu(found, np.array([peak, spacing, heat, metals]), probabilities)
    if found.mass is not None or radius is None:
        return found
    size, size_err = _pair(radius, radius_err, u.solRad)
    mass = gravity * size**2
    if not (size > 0 and GIANT_MASSES[0] < mass < GIANT_MASSES[1]):
        note = f"the radius of {size:.3g} R☉ gives no mass that a giant can have"
        return replace(found, notes=(*found.notes, note))
    return replace(
        found,
        mass=mass * u.solMass,
        mass_err=mass * np.hypot(gravity_err, 2 * size_err / size) * u.solMass,
        mass_relation="numax+radius",
    )


def _pair(value: Any, error: Any, unit: u.UnitBase) -> tuple[float, float]:
    return float(u.Quantity(value, unit).value), float(u.Quantity(error, unit).value)


def _uncorrected(numax: float, dnu: float, teff: float) -> np.ndarray:
    """Return the mass and the radius, in solar units."""
    gravity = numax / SOLAR_NUMAX * (teff / SOLAR_TEFF) ** 0.5
    radius = gravity / (dnu / SOLAR_DNU) ** 2
    return np.array([gravity * radius**2, radius])


def _from_dnu(
    found: StellarParameters,
    inputs: np.ndarray,
    probabilities: Mapping[str, float] | None,
) -> StellarParameters:
    """Add mass and radius. ``inputs`` has rows for νmax, Δν, temperature and [Fe/H]."""
    values, errors = inputs.T
    star = values[0], _uncorrected(*values[:3])[0], *values[2:]
    shares = _shares(probabilities, values[0])
    objections = {state: CORRECTIONS[state].objection(*star) for state in shares}
    if sum(shares[state] for state in shares if objections[state]) > NEGLIGIBLE:
        state = max(filter(objections.get, shares), key=shares.__getitem__)
        note = f"the Δν correction for {state} does not hold here: {objections[state]}"
        return replace(found, notes=(note,))
    corrections = [CORRECTIONS[state] for state in shares if not objections[state]]
    weights = [shares[state] for state in shares if not objections[state]]

    def factors(numax: float, dnu: float, teff: float, feh: float) -> np.ndarray:
        mass = _uncorrected(numax, dnu, teff)[0]
        return np.array([one.factor(numax, mass, teff, feh) for one in corrections])

    def logarithms(point: np.ndarray) -> np.ndarray:
        factor = np.average(factors(*point), weights=weights)
        corrected = _uncorrected(point[0], point[1] * factor, point[2])
        return np.log([*corrected, factor])

    centre, each = logarithms(values), factors(*values)
    slopes = [
        (logarithms(values + 0.01 * one) - centre) / 0.01 for one in np.diag(errors)
    ]
    mass, radius, factor = map(float, np.exp(centre))
    # Doubt about the class adds to the scatter of real stars about each correction.
    doubt = (each - factor) ** 2 + [one.scatter**2 for one in corrections]
    slopes.append(
        np.array([4, 2, 1]) * np.average(doubt, weights=weights) ** 0.5 / factor
    )
    relative = np.linalg.norm(slopes, axis=0)
    return replace(
        found,
        mass=mass * u.solMass,
        mass_err=mass * relative[0] * u.solMass,
        radius=radius * u.solRad,
        radius_err=radius * relative[1] * u.solRad,
        f_dnu=factor,
        f_dnu_err=float(factor * relative[2]),
        mass_relation="numax+dnu",
    )


def _shares(
    probabilities: Mapping[str, float] | None, numax: float
) -> dict[str, float]:
    if not probabilities:
        low, high = CORRECTIONS["HeB"].ranges[0]
        probabilities = {"RGB": 1, "HeB": float(low <= numax <= high)}
    total = sum(probabilities.values())
    if probabilities.keys() - CORRECTIONS.keys() or not total > 0:
        raise ValueError("the probabilities must be those of RGB and HeB")
    return {state: share / total for state, share in probabilities.items() if share > 0}
