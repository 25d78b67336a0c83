"""The tables of red-giant's card, on semi-synthetic light curves with no νmax or Δν given.

Each real spectrum is set into a full background, given random phases and cut to
length. Needs ASTROSIFT_TEST_DATA, and takes about five minutes on one core.
"""

import argparse

import numpy as np
import pandas as pd
from astropy.table import Table

import astrosift

from ._giant_data import giant_catalog

SPECTROSCOPY = ["teff", "teff_err", "feh", "feh_err"]
SERIES = [(27, "Kepler"), (27, "TESS"), (82, "Kepler"), (82, "TESS"), (365, "Kepler")]
BINS = {
    "published_numax": [0, 20, 30, 40, 55, 80, 120, 300],
    "published_mass": [0, 1.0, 1.3, 1.6, 2.0, 4],
}
MEASURED = ["p_HeB"]


def observe(options, days, noise, seed=0, only=None):
    """Return the stars and their answers by case: without and with a temperature."""
    flags = ["--split", options.split, "--days", days, "--teff", "--seed", seed]
    flags += ["--limit", options.limit] + ["--tess"] * (noise == "TESS")
    with giant_catalog(*flags, *(["--kic", *only] if only else [])) as catalog:
        stars = pd.read_csv(catalog)
        stars["path"] = [str(catalog.parent / path) for path in stars["path"]]
        cases = {"": stars.drop(columns=SPECTROSCOPY)}
        if days == 27:
            cases[", teff"] = stars
        if days == 27 and noise == "Kepler" and not only:
            # Another survey's scale, and no stated errors.
            bare = stars.drop(columns=["teff_err", "feh_err"])
            for offset in -100, 100:
                cases[f", teff {offset:+} K"] = bare.assign(teff=bare["teff"] + offset)
        return {
            f"{days} d {noise}{name}": answers(options.model, one)
            for name, one in cases.items()
        }


def answers(model, stars):
    known = stars[stars.columns.intersection(["name", "path", *SPECTROSCOPY])]
    results = astrosift.classify(model, catalog=Table.from_pandas(known), offline=True)
    answer = np.ma.filled(results["label"], "")
    measured = {name: np.ma.filled(results[name].data, np.nan) for name in MEASURED}
    return stars.assign(
        answer=answer, answered=answer != "", right=answer == stars["label"], **measured
    )


def summary(stars):
    given = stars[stars["answered"]]
    expected = np.maximum(given["p_HeB"], 1 - given["p_HeB"]).mean()
    return [
        f"{stars['answered'].mean():.1%}",
        f"{given['right'].mean():.3f}",
        f"{expected:.3f}",
        *(cell(stars[stars["label"] == label]) for label in ("HeB", "RGB")),
    ]


def cell(stars):
    """Return the share answered, and the accuracy of the answers."""
    answered, right = stars["answered"].sum(), stars["right"].sum()
    return f"{answered / len(stars):.0%}" + (
        f" ({right / answered:.2f})" if answered else ""
    )


def breakdown(cases, column, heading):
    first = next(iter(cases.values()))
    groups = first.groupby(
        ["label", pd.cut(first[column], BINS[column])], observed=True
    )
    return [
        ["Class", heading, "Stars", *(name.removeprefix("27 d ") for name in cases)]
    ] + [
        [label, f"{span.left:g} to {span.right:g}", len(rows)]
        + [cell(one.loc[rows.index]) for one in cases.values()]
        for (label, span), rows in groups
    ]


def heaviest_rgb(options, stars):
    """Count the answers for the 20 heaviest RGB stars at the clump's νmax, drawn 5 times."""
    rivals = stars[
        (stars["label"] == "RGB") & stars["published_numax"].between(25, 100)
    ]
    only = [name.split()[1] for name in rivals.nlargest(20, "published_mass")["name"]]
    counts = {}
    for noise in "Kepler", "TESS":
        draws = [observe(options, 27, noise, seed, only) for seed in range(5)]
        for case in draws[0]:
            counts[case] = pd.concat(one[case] for one in draws)[
                "answer"
            ].value_counts()
    return (
        pd.DataFrame(counts).T.rename(columns={"": "no answer"}).fillna(0).astype(int)
    )


def tables():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="red-giant")
    parser.add_argument("--split", default="test")
    parser.add_argument("--limit", type=int, default=1000)
    options = parser.parse_args()
    cases = {}
    for days, noise in SERIES:
        cases |= observe(options, days, noise)

    sectors = {
        name: one
        for name, one in cases.items()
        if name.startswith("27") and not name.endswith(" K")
    }
    print(heaviest_rgb(options, cases["27 d Kepler"]))
    return {
        "giant-short-series": [
            ["Series", "Answered", "Accuracy", "Expected", "HeB", "RGB"],
            *([name, *summary(one)] for name, one in cases.items()),
        ],
        "giant-by-numax": breakdown(sectors, "published_numax", "νmax (µHz)"),
        "giant-by-mass": breakdown(sectors, "published_mass", "Mass (M☉)"),
    }
