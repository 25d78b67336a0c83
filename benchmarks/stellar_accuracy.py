"""Masses, radii and ages of real Kepler giants, beside published values.

Needs ASTROSIFT_TEST_DATA. Series shorter than four years are semi-synthetic: a real
spectrum is given random phases and cut to length.
"""

import argparse
import os
from pathlib import Path

import numpy as np
import pandas as pd

import astrosift
from scripts._semi_synthetic import Excerpt, light_curve, padded_spectrum, read_stars

DATA = Path(os.environ["ASTROSIFT_TEST_DATA"])
MEASUREMENTS = {"views.pattern.measurements": ["scaling-relations"]}


def with_references(stars):
    folder = DATA / "red-giants"
    radii = pd.read_csv(folder / "apokasc2.csv", index_col="kic")["radius"]
    ages = pd.read_csv(folder / "ages.csv", index_col="kic")["age_apokasc2"]
    return stars.join(radii, on="kic").join(ages.rename("age"), on="kic")


def measure(stars, days=None):
    def data(star):
        excerpt, rng = Excerpt.of(star), np.random.default_rng(star.kic)
        return (
            light_curve(excerpt, days, rng)
            if days
            else padded_spectrum(excerpt, star.dnu, rng)
        )

    sources = [
        astrosift.Source(
            str(star.kic), data=data(star), meta={"teff": star.teff, "feh": star.feh}
        )
        for star in stars.itertuples()
    ]
    model = astrosift.Model.load("red-giant").with_settings(MEASUREMENTS)
    return (
        astrosift.measure(model, sources, workers=1).to_pandas().set_index(stars.index)
    )


def figures(stars, results):
    rows = {}
    for name in "mass", "radius", "age":
        difference = results[name] / stars[name] - 1
        rows[f"{name.title()}: given"] = f"{results[name].notna().mean():.1%}"
        for state in "RGB", "HeB":
            chosen = difference[stars["state"] == state]
            rows[f"{name.title()} of {state}: offset; difference"] = (
                f"{chosen.median():+.1%}; {chosen.abs().median():.1%}".replace("-", "−")
            )
    return rows


def tables():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", default="test", choices=["train", "test"])
    options = parser.parse_args()
    stars = with_references(read_stars(DATA)).dropna(subset=["teff", "feh"])
    in_cluster = stars["kic"].isin(pd.read_csv(DATA / "red-giants/ngc6791.csv")["kic"])
    field = stars[stars["split"] == options.split].sample(frac=1, random_state=0)
    columns = {f"4 years, {len(field)} stars": figures(field, measure(field))}
    for name, days in ("1 year", 365), ("82 days", 82):
        columns[f"{name}, 300 stars"] = figures(field[:300], measure(field[:300], days))
    ages = measure(stars[in_cluster])["age"].groupby(stars["state"])
    return {
        "stellar-accuracy": [
            ["Against APOKASC-2", *columns],
            *pd.DataFrame(columns).reset_index().to_numpy(),
        ],
        "stellar-cluster": [
            ["NGC 6791", "Members", "Dated", "Median age (Gyr)"],
            *(
                [state, len(one), one.count(), f"{one.median():.1f}"]
                for state, one in ages
            ),
        ],
    }
