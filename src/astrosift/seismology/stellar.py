"""Mass, radius, surface gravity and age, from the scaling relations."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import astropy.units as u
import numpy as np

from .ages import Pair, date_giant
from .relations import Sun

GIANT_TEFFS = 3500, 5600
GIANT_MASSES = 0.4, 6
UNKNOWN_FEH_ERR = 0.3
NEGLIGIBLE = 0.1  # the probability of a class that may be left out
# Reimers's (1975) factor. Open clusters give 0.1 to 0.3 (Miglio et al. 2012), and
# globular clusters 0.48 (McDonald & Zijlstra 2015).
REIMERS, REIMERS_ERR = 0.3, 0.15
# The corrections change by about this much for each dex, or 500 K, that they are fitted over.
EXTRAPOLATION_ERR = 0.01

Fields = dict[str, Any]  # some of those of `StellarParameters`, without units


@dataclass(frozen=True, repr=False)
class StellarParameters:
    """What `stellar_parameters` found.

    For one star, a value that cannot be given is `None`. For arrays it is NaN or an
    empty text, and ``notes`` holds a tuple for each star.

    Attributes
    ----------
    logg, logg_err : float
        The decimal logarithm of the surface gravity in cm/s², and its standard error.
    mass, mass_err, radius, radius_err : `~astropy.units.Quantity`
        In solar units. Only Δν gives a radius.
    age, age_err_lower, age_err_upper : `~astropy.units.Quantity`
        The median in Gyr, and its distances to the 16th and 84th percentiles.
    age_err : `~astropy.units.Quantity`
        The mean of those two.
    f_dnu, f_dnu_err : float
        The factor by which Δν was multiplied.
    mass_relation : str
        What gave the mass: ``"numax+dnu"`` or ``"numax+radius"``.
    notes : tuple of str
        Why a value is missing or doubtful.

    Examples
    --------
    >>> stellar_parameters(numax=35, numax_err=0.7, teff=4800, teff_err=80)
    <StellarParameters: log g 2.454 ± 0.009>
    """

    logg: Any = None
    logg_err: Any = None
    mass: Any = None
    mass_err: Any = None
    radius: Any = None
    radius_err: Any = None
    age: Any = None
    age_err: Any = None
    age_err_lower: Any = None
    age_err_upper: Any = None
    f_dnu: Any = None
    f_dnu_err: Any = None
    mass_relation: Any = None
    notes: tuple[Any, ...] = ()

    def __repr__(self) -> str:
        if np.ndim(self.logg):
            return f"<StellarParameters of {self.logg.size} stars>"
        pairs = (self.mass, self.mass_err, "M☉"), (self.radius, self.radius_err, "R☉")
        parts = [
            f"{value.value:.2f} ± {error.value:.2f} {unit}"
            for value, error, unit in pairs
            if value is not None
        ]
        parts.append(f"log g {self.logg:.3f} ± {self.logg_err:.3f}")
        if self.age is not None:
            ages = self.age.value, self.age_err_upper.value, self.age_err_lower.value
            parts.append("{:.1f} +{:.1f} −{:.1f} Gyr".format(*ages))
        return f"<StellarParameters: {', '.join(parts)}>"


UNITS = {"numax": u.uHz, "dnu": u.uHz, "teff": u.K, "radius": u.solRad}
RESULT_UNITS = {"mass": u.solMass, "radius": u.solRad, "age": u.Gyr}


def stellar_parameters(
    *,
    numax: Any,
    teff: Any,
    dnu: Any = None,
    feh: Any = None,
    alpha: Any = None,
    radius: Any = None,
    f_dnu: Any = None,
    probabilities: Mapping[str, Any] | None = None,
    numax_err: Any = 0,
    teff_err: Any = 0,
    dnu_err: Any = 0,
    feh_err: Any = 0,
    radius_err: Any = 0,
    f_dnu_err: Any = 0,
    reimers: float = REIMERS,
    reimers_err: float = REIMERS_ERR,
    sun: Sun | None = None,
) -> StellarParameters:
    """Weigh and date giants with the scaling relations.

    A star's values may be arrays, in which NaN or a mask stands for a missing one.

    Parameters
    ----------
    numax, dnu : `~astropy.units.Quantity` or array-like
        The frequency of maximum power and the large separation, in µHz if plain.
    teff : `~astropy.units.Quantity` or array-like
        The effective temperature, in K if plain.
    feh : array-like, optional
        The metallicity [Fe/H]. Without it there is no age, and the mass takes 0 ± 0.3.
    alpha : array-like, optional
        The abundance [α/M], which changes the age. By default it is solar.
    radius : `~astropy.units.Quantity` or array-like, optional
        An independent radius, in solar radii if plain. It is used only if Δν gives no mass.
    f_dnu : array-like, optional
        The factor by which to multiply Δν, instead of our correction.
    probabilities : dict, optional
        The probabilities of ``"RGB"`` and ``"HeB"``, which weight their corrections of
        Δν and their ages. By default the classes that occur at this νmax count equally.
    numax_err, teff_err, dnu_err, feh_err, radius_err, f_dnu_err : optional
        Standard errors, which are taken to be independent.
    reimers, reimers_err : float, optional
        The factor η in Reimers's law of mass loss, and its standard error.
    sun : `Sun`, optional
        The solar values. By default they are APOKASC-2's.

    Returns
    -------
    `StellarParameters`

    Raises
    ------
    ValueError
        If a single star's temperature is not a giant's, or a frequency is not positive.
        In arrays, such a star gets NaN and a note.

    Examples
    --------
    >>> stellar_parameters(
    ...     numax=35, numax_err=0.7, dnu=4.1, dnu_err=0.02, teff=4800, teff_err=80,
    ...     feh=0, feh_err=0.1, probabilities={"HeB": 1},
    ... )
    <StellarParameters: 1.32 ± 0.09 M☉, 11.26 ± 0.27 R☉, log g 2.454 ± 0.009, 3.5 ... Gyr>
    >>> stellar_parameters(numax=[35, 150], dnu=[4.1, 12], teff=4800).radius.round(1)
    <Quantity [10.9,  5.4] solRad>
    """
    given = {
        "numax": (numax, numax_err),
        "dnu": (dnu, dnu_err),
        "teff": (teff, teff_err),
        "feh": (feh, feh_err),
        "alpha": (alpha, 0),
        "radius": (radius, radius_err),
        "f_dnu": (f_dnu, f_dnu_err),
    }
    if (probabilities or {}).keys() - CORRECTIONS.keys():
        raise ValueError("the probabilities must be those of RGB and HeB")
    given |= {state: (share, 0) for state, share in (probabilities or {}).items()}
    numbers = [
        _floats(one, UNITS.get(name, u.one)) for name in given for one in given[name]
    ]
    stars = np.stack(np.broadcast_arrays(*numbers), axis=-1)

    def weigh(row: np.ndarray) -> Fields:
        star = {
            name: (float(value), float(np.nan_to_num(error)))
            for name, (value, error) in zip(given, row.reshape(-1, 2), strict=True)
            if np.isfinite(value)
        }
        return _weigh(star, sun or Sun(), (reimers, reimers_err))

    found = weigh(stars) if stars.ndim == 1 else _for_each(weigh, stars)
    for name in found:
        if unit := RESULT_UNITS.get(name.partition("_err")[0]):
            found[name] = found[name] * unit
    return StellarParameters(**found)


def _floats(value: Any, unit: u.UnitBase) -> np.ndarray:
    """Return plain numbers in this unit, with NaN for `None` and for masked cells."""
    own = getattr(value, "unit", None)
    scale = 1 if own in (None, u.dex) else own.to(unit)
    return np.where(np.ma.getmask(value), np.nan, np.asarray(value, float) * scale)


def _for_each(weigh: Callable[[np.ndarray], Fields], stars: np.ndarray) -> Fields:
    """Weigh the star in each row, and gather the fields in arrays."""
    each = []
    for row in stars.reshape(-1, stars.shape[-1]):
        try:
            each.append(weigh(row))
        except ValueError as error:
            each.append({"notes": (str(error),)})
    found: Fields = {"notes": tuple(one["notes"] for one in each)}
    for name in {field.name for field in fields(StellarParameters)} - {"notes"}:
        missing = "" if name == "mass_relation" else np.nan
        values = [one.get(name, missing) for one in each]
        found[name] = np.reshape(values, stars.shape[:-1])
    return found


def _weigh(star: dict[str, Pair], sun: Sun, reimers: Pair) -> Fields:
    if not {"numax", "teff"} <= star.keys():
        raise ValueError("numax and teff are needed")
    (numax, numax_err), (teff, teff_err) = star["numax"], star["teff"]
    if not GIANT_TEFFS[0] <= teff <= GIANT_TEFFS[1]:
        raise ValueError(
            f"teff is {teff:.4g} K, outside the {GIANT_TEFFS[0]} to "
            f"{GIANT_TEFFS[1]} K of oscillating giants"
        )
    if any(star[name][0] <= 0 for name in star.keys() & {"numax", "dnu", "f_dnu"}):
        raise ValueError("numax, dnu and f_dnu must be positive")
    gravity = numax / sun.numax * (teff / sun.teff) ** 0.5
    gravity_err = np.hypot(numax_err / numax, teff_err / teff / 2)
    logg, logg_err = (
        float(sun.logg + np.log10(gravity)),
        float(gravity_err / np.log(10)),
    )
    shares = _shares(star)
    found, masses = _from_dnu(star, shares, sun) if "dnu" in star else ({}, {})
    notes = found.get("notes", ())
    if not masses and "radius" in star:
        radius, radius_err = star["radius"]
        mass = gravity * radius**2
        if radius > 0 and GIANT_MASSES[0] < mass < GIANT_MASSES[1]:
            mass_err = mass * np.hypot(gravity_err, 2 * radius_err / radius)
            masses = dict.fromkeys(shares, (mass, mass_err))
            found = {
                "mass": mass,
                "mass_err": mass_err,
                "mass_relation": "numax+radius",
            }
        else:
            note = f"the radius of {radius:.3g} R☉ gives no mass that a giant can have"
            notes += (note,)
    if masses and "feh" in star:
        alpha = star["alpha"][0] if "alpha" in star else 0
        age, doubts = date_giant(masses, shares, logg, star["feh"], alpha, reimers)
        found, notes = found | age, notes + doubts
    return found | {"logg": logg, "logg_err": logg_err, "notes": notes}


def _shares(star: dict[str, Pair]) -> dict[str, float]:
    shares = {state: star[state][0] for state in CORRECTIONS if state in star}
    if not shares:
        low, high = CORRECTIONS["HeB"].ranges[0]
        shares = {"RGB": 1, "HeB": float(low <= star["numax"][0] <= high)}
    if not (total := sum(shares.values())) > 0:
        raise ValueError("the probabilities must be those of RGB and HeB")
    return {state: share / total for state, share in shares.items() if share > 0}


class Correction(NamedTuple):
    """How far one class's Δν falls short of what its mean density alone would give.

    It is a least-squares fit to the factors of APOKASC-2 (Pinsonneault et al. 2018), for
    stars of the training split; ``python -m benchmarks stellar_correction`` repeats it.
    The methods take a ``star`` of νmax, Δν, the temperature and [Fe/H].
    """

    coefficients: tuple[float, ...]
    scatter: float
    ranges: tuple[Pair, ...] = ((-np.inf, np.inf),) * 4

    def factor(self, star: np.ndarray) -> float:
        """Return the factor that makes the measured Δν scale with density."""
        numax, mass, teff, feh = _with_uncorrected_mass(star)
        x, m = np.log(numax / 50), np.log(mass / 1.5)
        terms = 1, x, m, x * x, x * m, m * m, (teff - 4750) / 500, feh
        return float(np.dot(self.coefficients, terms))

    def error(self, star: np.ndarray) -> float:
        """Return the factor's error, which grows for a star poorer than those fitted."""
        poorer, hotter = self.ranges[3][0] - star[3], star[2] - self.ranges[2][1]
        return self.scatter + EXTRAPOLATION_ERR * (
            max(poorer, 0) + max(hotter, 0) / 500
        )

    def objection(self, star: np.ndarray) -> str:
        """Say if the star lies outside the ranges in a way that `error` does not cover."""
        ranges = list(self.ranges)
        if star[3] < ranges[3][0]:  # the halo's giants, which are hotter as well
            ranges[2:] = (ranges[2][0], GIANT_TEFFS[1]), (POOREST, ranges[3][1])
        names = "νmax in µHz", "uncorrected mass in M☉", "temperature in K", "[Fe/H]"
        values = _with_uncorrected_mass(star)
        for name, value, (low, high) in zip(names, values, ranges, strict=True):
            if not low <= value <= high:
                return f"its {name} is {value:.4g}, outside {low} to {high}"
        return ""


POOREST = -2.5  # the lowest [Fe/H] in APOKASC-2
CORRECTIONS = {
    "RGB": Correction(
        (1.0343, -0.0058, -0.0131, -0.0033, -0.0004, -0.0542, -0.0089, -0.0026),
        scatter=0.0024,
        ranges=((3, 260), (0.7, 3.1), (3900, 5300), (-2.4, 0.6)),
    ),
    "HeB": Correction(
        (0.9955, -0.0181, 0.0215, 0.0089, 0.0115, -0.0105, -0.0010, 0.0104),
        scatter=0.0049,
        ranges=((19, 120), (0.6, 3.4), (4400, 5300), (-1.0, 0.6)),
    ),
}


def _scaled(star: np.ndarray, factor: float, sun: Sun) -> np.ndarray:
    """Return the mass and the radius for νmax, Δν and temperature, in solar units."""
    numax, dnu, teff = star[:3] / [sun.numax, sun.dnu, sun.teff]
    radius = numax * teff**0.5 / (factor * dnu) ** 2
    return np.array([numax * teff**0.5 * radius**2, radius])


def _with_uncorrected_mass(star: np.ndarray) -> tuple[float, ...]:
    # The corrections were fitted with the default Sun, whichever the user takes.
    return star[0], _scaled(star, 1, Sun())[0], *star[2:]


def _from_dnu(
    star: dict[str, Pair], shares: dict[str, float], sun: Sun
) -> tuple[Fields, dict[str, Pair]]:
    """Return mass and radius, and also the mass that each class alone would give."""
    metals = star.get("feh", (0, UNKNOWN_FEH_ERR))
    values, errors = np.transpose([star["numax"], star["dnu"], star["teff"], metals])
    corrections = CORRECTIONS
    if given := star.get("f_dnu"):  # a polynomial with only its constant term
        corrections = dict.fromkeys(shares, Correction((given[0], *[0] * 7), given[1]))
    objections = {state: corrections[state].objection(values) for state in shares}
    outside = {state: shares[state] for state in shares if objections[state]}
    if sum(outside.values()) > NEGLIGIBLE:
        state = max(outside, key=outside.__getitem__)
        note = f"the Δν correction for {state} does not hold here: {objections[state]}"
        return {"notes": (note,)}, {}

    def estimate(*states: str) -> list[float]:
        """Return mass, radius and the factor, each followed by its error."""
        weights = [shares[state] for state in states]
        fits = [corrections[state] for state in states]

        def logarithms(point: np.ndarray) -> np.ndarray:
            mean = np.average([one.factor(point) for one in fits], weights=weights)
            return np.log([*_scaled(point, mean, sun), mean])

        centre = logarithms(values)
        slopes = [
            (logarithms(values + 0.01 * one) - centre) / 0.01 for one in np.diag(errors)
        ]
        best = np.exp(centre)
        # Doubt about the class adds to the scatter of real stars about each correction.
        doubt = [
            (one.factor(values) - best[2]) ** 2 + one.error(values) ** 2 for one in fits
        ]
        spread = np.average(doubt, weights=weights) ** 0.5 / best[2]
        slopes.append(np.array([4, 2, 1]) * spread)
        return np.ravel([best, best * np.linalg.norm(slopes, axis=0)], "F").tolist()

    states = [state for state in shares if state not in outside]
    names = "mass", "mass_err", "radius", "radius_err", "f_dnu", "f_dnu_err"
    found: Fields = dict(zip(names, estimate(*states), strict=True))
    # On the giant branch every model's factor is above 1.
    if given and given[0] < 1 and shares.get("RGB", 0) > 0.5:
        note = "f_dnu multiplies Δν: if yours divides it, as asfgrid's does, invert it"
        found["notes"] = (note,)
    alone = {state: estimate(state) for state in states}
    masses = {state: (mass, error) for state, (mass, error, *_) in alone.items()}
    return found | {"mass_relation": "numax+dnu"}, masses
