"""Compare the hump's size with Yu et al. (2018), for the test stars in our copy of their table.

Needs ASTROSIFT_TEST_DATA. The spectra are continued with noise to the Nyquist frequency.
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd

from astrosift import SourceError, SpectrumResource, seismology
from scripts._semi_synthetic import KEPLER_NYQUIST, Excerpt, read_stars

THEIRS = {"amplitude": "amplitude", "hump_width": "fwhm", "granulation": "maxbg"}


def hump(star):
    rng = np.random.default_rng(star.kic)
    arrays = Excerpt.of(star).extended(star.frequency_step, KEPLER_NYQUIST, rng)
    try:
        found = seismology.measure_hump(
            seismology.measure_oscillations(SpectrumResource(*arrays))
        )
    except SourceError:
        return {}
    values = {name: getattr(found, name) for name in THEIRS}
    return {name: one.value for name, one in values.items() if one is not None}


def tables():
    data = Path(os.environ["ASTROSIFT_TEST_DATA"])
    yu = pd.read_csv(
        data / "archives/catalogues/yu2018_table1.txt.gz",
        sep="|",
        index_col="KICID",
        skipinitialspace=True,
        na_values="--",
    )
    yu["maxbg"] /= 2  # their spectra integrate to twice the variance
    stars = read_stars(data, "test").join(yu[[*THEIRS.values()]], on="kic", how="inner")
    ours = pd.DataFrame([hump(star) for star in stars.itertuples()], stars.index)
    rows = [
        [
            "Ours against Yu et al.",
            "Stars",
            "Median, RGB",
            "Median, HeB",
            "Median absolute difference",
        ]
    ]
    for name, theirs in THEIRS.items():
        off = ours[name] / stars[theirs] - 1
        medians = [
            f"{off[stars['state'] == one].median():+.0%}" for one in ("RGB", "HeB")
        ]
        rows.append([f"``{name}``", off.count(), *medians, f"{off.abs().median():.0%}"])
    return {"seismic-hump": rows}
