"""Fit the Δν corrections to APOKASC-2's factors, on the training split.

It prints the numbers that ``stellar_parameters`` uses. Needs ASTROSIFT_TEST_DATA.
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd


def tables():
    folder = Path(os.environ["ASTROSIFT_TEST_DATA"]) / "red-giants"
    labels = pd.read_csv(folder / "stars.csv").query("split == 'train'")
    stars = pd.read_csv(folder / "apokasc2.csv").drop(columns="state")
    stars = stars.merge(labels[["kic", "state"]])
    stars["uncorrected"] = stars["mass"] * stars["f_dnu"] ** 4
    for state, group in stars.groupby("state"):
        x, m = np.log(group["numax"] / 50), np.log(group["uncorrected"] / 1.5)
        heat = (group["teff"] - 4750) / 500
        terms = np.column_stack([x**0, x, m, x * x, x * m, m * m, heat, group["feh"]])
        coefficients = np.linalg.lstsq(terms, group["f_dnu"])[0]
        scatter = np.std(group["f_dnu"] - terms @ coefficients)
        print(f"{state}, {len(group)} stars: {coefficients.round(4).tolist()}")
        print(f"scatter {scatter:.4f}")
        print(group[["numax", "uncorrected", "teff", "feh"]].agg(["min", "max"]))
    return {}
