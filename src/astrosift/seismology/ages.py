"""A giant's age from its mass, by a fit to the MIST isochrones."""

import functools
import tomllib
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.polynomial.polynomial import polyval, polyval2d
from scipy.special import ndtri

UNIVERSE, YOUNGEST = 13.8, 0.2  # Gyr; the isochrones start at the latter
FEH_RANGE, LOGG_RANGE = (-2.5, 0.5), (0.75, 3.5)  # of the fit
MASS_RANGE = 0.6, 4.2  # initial masses, beyond which the polynomials turn
MIST_REIMERS = 0.1  # the factor with which the isochrones lose mass (Choi et al. 2016)
AGB_LOGG = 2.3  # the isochrones' median where helium burning in the core ends
FIT_SCATTER = 0.03  # of the isochrones' ages about the polynomials
SALPETER = 2.35
DRAWS = 1024

Pair = tuple[float, float]  # a value and its standard error


def date_giant(
    masses: Mapping[str, Pair],
    shares: Mapping[str, float],
    logg: float,
    feh: Pair,
    alpha: float,
    reimers: Pair,
) -> tuple[dict[str, float], tuple[str, ...]]:
    """Date a star from the mass that it has in each class.

    Masses, metallicities and mass-loss factors are drawn from their errors, and each
    draw counts by how many stars of its kind are born and how long they stay. Return the
    median age in Gyr with its errors, if there is one, and what to say.
    """
    # Salaris et al. (1993): α elements act like this much more of every metal.
    metals = feh[0] + np.log10(0.638 * 10**alpha + 0.362)
    fitted = ("the metallicity", metals, FEH_RANGE), ("log g", logg, LOGG_RANGE)
    for name, value, (low, high) in fitted:
        if not low <= value <= high:
            why = f"{name} is {value:.2f}, outside the isochrones' {low} to {high}"
            return {}, (f"no age: {why}",)
    for_mass, for_feh, for_loss, for_fit = _normal_draws()
    metals = np.clip(metals + feh[1] * for_feh, *FEH_RANGE)
    loss = np.maximum(reimers[0] + reimers[1] * for_loss, 0) / MIST_REIMERS

    ages, weights, too_light, too_heavy = [], [], 0.0, 0.0
    for state, (mass, mass_err) in masses.items():
        phases = ["RGB", "AGB"] if state == "RGB" and logg < AGB_LOGG else [state]
        drawn = mass * np.exp(mass_err / mass * for_mass)
        age, weight = np.hstack(
            [_in_phase(phase, drawn, metals, logg, loss) for phase in phases]
        )
        age *= np.exp(FIT_SCATTER * np.resize(for_fit, age.size))
        if np.median(age) > UNIVERSE:
            too_light += shares[state]
        elif np.median(age) < YOUNGEST:
            too_heavy += shares[state]
        else:
            weight = weight * (age < UNIVERSE)
            ages.append(age)
            weights.append(shares[state] * weight / weight.sum())

    if too_light + too_heavy >= sum(shares.values()) / 2:
        light = (
            "too light for the age of the Universe; unless its mass's error "
            "explains that, it has probably been stripped"
        )
        heavy = f"heavier than the isochrones, which start at {YOUNGEST} Gyr"
        why = light if too_light > too_heavy else heavy
        return {}, (f"no age: the star is {why}",)
    age, weight = np.hstack(ages), np.hstack(weights)
    low, median, high = np.quantile(
        age, [0.16, 0.5, 0.84], weights=weight, method="inverted_cdf"
    )
    found = {"age": median, "age_err": (high - low) / 2}
    found |= {"age_err_lower": median - low, "age_err_upper": high - median}
    if logg < AGB_LOGG and max(shares, key=shares.__getitem__) == "RGB":
        note = "below the clump it may be on the AGB, which the age's errors allow for"
        return found, (note,)
    return found, ()


def _in_phase(
    phase: str, mass: np.ndarray, metals: np.ndarray, logg: float, loss: np.ndarray
) -> np.ndarray:
    """Return the ages of stars that have these masses now, and how common each is."""
    fit = {
        name: polyval(logg - 2.5, np.transpose(coefficients, (2, 0, 1)))
        for name, coefficients in _fits()[phase].items()
    }

    def at(name: str, initial: np.ndarray) -> np.ndarray:
        return polyval2d(np.log(initial.clip(*MASS_RANGE) / 1.5), metals, fit[name])

    initial = mass
    for _ in range(3):  # the loss depends little on the mass, so this settles at once
        initial = np.sqrt(mass**2 + loss * at("mass_loss", initial).clip(0))
    weight = initial**-SALPETER * np.exp(at("ln_duration", initial))
    return np.array([np.exp(at("ln_age", initial)), weight])


@functools.cache
def _fits() -> dict[str, dict[str, list]]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))


@functools.cache
def _normal_draws() -> np.ndarray:
    """Return four rows of evenly spread normal numbers, so that an age repeats."""
    # Irrational steps never fall in line with each other.
    steps = np.array([[1 / DRAWS], [2**0.5], [3**0.5], [5**0.5]])
    return ndtri((np.arange(DRAWS) + 0.5) * steps % 1)
