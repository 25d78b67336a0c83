"""A giant's age from its mass, by a fit to the MIST isochrones."""

import functools
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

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


class Age(NamedTuple):
    """The 16th, 50th and 84th percentiles in Gyr, if there are any, and what to say."""

    percentiles: np.ndarray | None
    notes: tuple[str, ...] = ()


def date_giant(
    masses: Mapping[str, tuple[float, float]],
    shares: Mapping[str, float],
    *,
    logg: float,
    feh: tuple[float, float],
    alpha: float,
    reimers: tuple[float, float],
) -> Age:
    """Date a star from the mass that it has in each class. A pair holds a value and its error.

    Masses, metallicities and mass-loss factors are drawn from their errors, and each
    draw counts by how many stars of its kind are born and how long they stay.
    """
    # Salaris et al. (1993): α elements act like this much more of every metal.
    metals = feh[0] + np.log10(0.638 * 10**alpha + 0.362)
    if not FEH_RANGE[0] <= metals <= FEH_RANGE[1]:
        return _outside(f"the metallicity is {metals:.2f}", FEH_RANGE)
    if not LOGG_RANGE[0] <= logg <= LOGG_RANGE[1]:
        return _outside(f"log g is {logg:.2f}", LOGG_RANGE)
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
        return Age(None, (f"no age: the star is {why}",))
    percentiles = np.quantile(
        np.hstack(ages),
        [0.16, 0.5, 0.84],
        weights=np.hstack(weights),
        method="inverted_cdf",
    )
    if logg < AGB_LOGG and max(shares, key=shares.__getitem__) == "RGB":
        note = "below the clump it may be on the AGB, which the age's errors allow for"
        return Age(percentiles, (note,))
    return Age(percentiles)


def _outside(what: str, limits: tuple[float, float]) -> Age:
    note = f"no age: {what}, outside the isochrones' {limits[0]} to {limits[1]}"
    return Age(None, (note,))


def _in_phase(
    phase: str, mass: np.ndarray, metals: np.ndarray, logg: float, loss: np.ndarray
) -> np.ndarray:
    """Return the ages of stars that have these masses now, and how common each is."""
    fit = {
        name: polyval(logg - 2.5, np.moveaxis(coefficients, -1, 0))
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
def _fits() -> dict[str, dict[str, np.ndarray]]:
    fits = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    return {
        phase: {name: np.array(numbers) for name, numbers in fit.items()}
        for phase, fit in fits.items()
    }


@functools.cache
def _normal_draws() -> np.ndarray:
    """Return four rows of evenly spread normal numbers, so that an age repeats."""
    # Irrational steps never fall in line with each other.
    steps = np.array([[1 / DRAWS], [2**0.5], [3**0.5], [5**0.5]])
    return ndtri((np.arange(DRAWS) + 0.5) * steps % 1)
