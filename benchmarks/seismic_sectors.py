"""What one sector gives: real giants and non-giants, and whether the errors of νmax hold.

Needs ASTROSIFT_TEST_DATA. A νmax agrees if it is within 10% or two of our errors of the
published one, and a Δν if it is within 3%. It takes about a minute.
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd

from astrosift.plugins.surveys.timeseries import read_series
from scripts._semi_synthetic import quiet_sectors, read_stars

from .seismic_refusals import measured, observed

TEST_STARS = 400


def counts(found):
    cells = [len(found), found["numax"].count(), found["dnu"].count()]
    allowed = {
        "numax": np.maximum(0.1 * found["published_numax"], 2 * found["numax_err"]),
        "dnu": 0.03 * found["published_dnu"],
    }
    for name, limit in allowed.items():
        off = (found[name] - found[f"published_{name}"]).abs()
        cells.append(f"{(off <= limit).sum()} of {off.count()}" if off.count() else "")
    return cells


def coverage(found, truth):
    pulls = ((found["numax"] - truth) / found["numax_err"]).dropna().abs()
    return [len(pulls), f"{np.mean(pulls < 1):.0%}", f"{np.mean(pulls < 2):.0%}"]


def tables():
    data = Path(os.environ["ASTROSIFT_TEST_DATA"])
    stars = pd.read_csv(data / "light-curves/stars.csv")
    is_giant = stars["file"].str.startswith("tess-giants")
    kinds = {
        "TESS sectors of giants that show a hump": is_giant & (stars["seen"] == "yes"),
        "Luminous giants whose hump they cannot show": stars["seen"] == "unresolved",
        "Stars that are not giants": stars["file"].str.startswith("not-giants"),
    }
    files = stars["file"][np.any([is_giant, *kinds.values()], axis=0)]
    rows = [measured(read_series(data / "light-curves" / file)) for file in files]
    stars = stars.join(pd.DataFrame(rows, files.index))
    real = [["Light curves", "Count", "Get νmax", "Get Δν", "νmax agrees", "Δν agrees"]]
    real += [[title, *counts(stars[chosen])] for title, chosen in kinds.items()]

    repeats = stars[stars["id"].isin(["TIC 461599427", "TIC 141280255"])]
    means = repeats.groupby("id")["numax"].transform("mean")
    errors = [["One sector", "Values", "Within one error", "Within two"]]
    errors.append(
        ["Real sectors of two stars, against their means", *coverage(repeats, means)]
    )
    test = read_stars(data, "test").sample(TEST_STARS, random_state=0)
    for noise, sectors in ("Kepler", None), ("TESS", quiet_sectors(data, "test")):
        rows = [measured(observed(star, 27, sectors)) for star in test.itertuples()]
        cells = coverage(pd.DataFrame(rows, test.index), test["numax"])
        errors.append(
            [f"Semi-synthetic, with {noise}'s noise, against four years", *cells]
        )
    return {"seismic-sectors": real, "seismic-errors": errors}
