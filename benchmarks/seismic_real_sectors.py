"""Count the real TESS sectors of giants that get νmax, and the real non-giants that do.

Needs ASTROSIFT_TEST_DATA. A νmax agrees if it is within 10% or two of our errors of the
published one. It takes under a minute.
"""

import os
from pathlib import Path

import astropy.units as u
import pandas as pd

from astrosift import SourceError
from astrosift.plugins.steps.seismic import (
    CleanLightCurve,
    MeasureOscillations,
    PowerSpectrum,
)
from astrosift.plugins.surveys.timeseries import read_series


def measured(path):
    try:
        spectrum = PowerSpectrum()(CleanLightCurve()(read_series(path)))
        values = MeasureOscillations()(spectrum).measured
    except SourceError as error:
        values = error.measured
    return {name: u.Quantity(value).value for name, value in values.items()}


def measure_all(stars, folder):
    rows = [measured(folder / file) for file in stars["file"]]
    columns = ["numax", "numax_err", "dnu"]
    return stars.join(pd.DataFrame(rows, stars.index, columns))


def main():
    folder = Path(os.environ["ASTROSIFT_TEST_DATA"]) / "light-curves"
    stars = pd.read_csv(folder / "stars.csv")
    kinds = {
        "TESS sectors that show a hump": stars["file"].str.startswith("tess-giants")
        & (stars["seen"] == "yes"),
        "Luminous giants with no hump resolved": stars["seen"] == "unresolved",
        "Non-giants": stars["file"].str.startswith("not-giants"),
    }
    for title, chosen in kinds.items():
        found = measure_all(stars[chosen], folder)
        print(f"{title}: {len(found)}")
        for name in "numax", "dnu":
            both = found.dropna(subset=[name, f"published_{name}"])
            published = both[f"published_{name}"]
            allowed = 0.03 * published
            if name == "numax":
                allowed = (0.1 * published).clip(lower=2 * both["numax_err"])
            agree = ((both[name] - published).abs() <= allowed).sum()
            print(
                f"  {name}: {found[name].count()} given, {agree} of {len(both)} agree"
            )


if __name__ == "__main__":
    main()
