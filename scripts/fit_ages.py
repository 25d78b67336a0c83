"""Fit the polynomials by which giants are dated to the MIST isochrones.

usage: python -m scripts.fit_ages

Reads ``$ASTROSIFT_TEST_DATA``, writes ``seismology/ages.toml`` and prints the residuals.
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.polynomial.polynomial import polyvander3d

TARGET = Path(__file__).parents[1] / "src/astrosift/seismology/ages.toml"
HEADER = """\
# Polynomials in ln(initial mass / 1.5 Suns), [Fe/H] and log g - 2.5, from scripts/fit_ages.py.
# They are fitted to the MIST isochrones, version 2.5: Dotter (2016, ApJS 222, 8) and
# Choi et al. (2016, ApJ 823, 102).
"""
# MIST's phase, and the log g over which it is fitted. Core helium burning counts as a whole.
PHASES = {"RGB": (2, 0.75, 3.5), "HeB": (3, -9, 9), "AGB": (4, 0.75, 2.5)}
LOGG_STEP = 0.25
DEGREES = {"ln_age": (4, 3, 1), "mass_loss": (4, 2, 2), "ln_duration": (3, 1, 2)}


def stretches(grid, phase):
    """Return one row for each isochrone's stars in a phase and a bin of log g."""
    number, low, high = PHASES[phase]
    grid = grid.copy()
    # The stars between two points of an isochrone were born in this range of masses.
    by_isochrone = grid.groupby(["feh", "log_age"])["initial_mass"]
    grid["born"] = by_isochrone.transform(np.gradient).clip(lower=1e-9)
    grid = grid[(grid["phase"] == number) & grid["log_g"].between(low, high)]
    bins = 0 * grid["log_g"] if phase == "HeB" else grid["log_g"] // LOGG_STEP
    means = ["initial_mass", "mass", "log_g"]
    sums = grid[means].mul(grid["born"], axis=0).assign(born=grid["born"])
    sums = sums.groupby([grid["feh"], grid["log_age"], bins.rename("bin")]).sum()
    rows = sums[means].div(sums["born"], axis=0).assign(born=sums["born"]).reset_index()
    rows["ln_age"] = (rows["log_age"] - 9) * np.log(10)
    # Reimers's rate is inversely as the mass, so this grows in proportion to his factor.
    rows["mass_loss"] = rows["initial_mass"] ** 2 - rows["mass"] ** 2
    return rows


def fit(rows, quantity, degrees):
    terms = polyvander3d(
        np.log(rows["initial_mass"] / 1.5), rows["feh"], rows["log_g"] - 2.5, degrees
    )
    coefficients = np.linalg.lstsq(terms, rows[quantity])[0].round(4)
    scatter = np.std(rows[quantity] - terms @ coefficients)
    return coefficients.reshape(np.add(degrees, 1)), scatter


def main():
    data = Path(os.environ["ASTROSIFT_TEST_DATA"])
    grid = pd.read_parquet(data / "red-giants/mist_giants.parquet")
    grid = grid.sort_values(["feh", "log_age", "eep"])
    text = HEADER
    for phase in PHASES:
        rows = stretches(grid, phase)
        # A range of birth masses is a range of times, by the slope of age against mass.
        slope = np.polyfit(np.log(rows["initial_mass"]), rows["ln_age"], 1)[0]
        share = -slope * rows["born"] / rows["initial_mass"]
        rows["ln_duration"] = rows["ln_age"] + np.log(share)
        text += f"\n[{phase}]\n"
        for quantity, (mass, metals, gravity) in DEGREES.items():
            degrees = mass, metals, 0 if phase == "HeB" else gravity
            coefficients, scatter = fit(rows, quantity, degrees)
            print(f"{phase} {quantity}: scatter {scatter:.3f}")
            lines = "".join(f"    {row.tolist()},\n" for row in coefficients)
            text += f"{quantity} = [\n{lines}]\n"
    TARGET.write_text(text, encoding="utf-8")
    ends = grid[grid["eep"] == grid["eep"][grid["phase"] == 4].min()]
    print("log g where the AGB starts:", ends["log_g"].quantile([0.5, 0.84]).tolist())


if __name__ == "__main__":
    main()
