"""Compare blind νmax and Δν from astrosift, lightkurve and pySYD on real Kepler giants.

Needs ASTROSIFT_TEST_DATA, lightkurve and pysyd. A value agrees with the published one if it is
within 4% (νmax) or 1.5% (Δν), or within two published errors. A failure counts as a miss.
"""

import contextlib
import io
import os
import tempfile
import warnings
from pathlib import Path

import astropy.units as u
import numpy as np
import pandas as pd
from lightkurve.periodogram import Periodogram
from pysyd.target import Target
from pysyd.utils import Parameters

from astrosift import LightCurveResource, seismology
from astrosift.plugins.surveys.timeseries import read_series

TOLERANCES = {"numax": 0.04, "dnu": 0.015}
# pySYD's defaults suit dwarfs, so it also runs with narrower smoothing, in µHz.
PYSYD_FOR_GIANTS = {"smooth_width": 2.0, "ind_width": 5.0, "smooth_ps": 0.5}


def by_astrosift(spectrum):
    found = seismology.measure_oscillations(spectrum)
    return found.numax.value, found.dnu.value


def by_lightkurve(spectrum):
    raw = Periodogram(spectrum.frequency, spectrum.power.value / u.uHz)
    theirs = raw.flatten().to_seismology()
    return theirs.estimate_numax().value, theirs.estimate_deltanu().value


def by_pysyd(spectrum, **settings):
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.redirect_stdout(io.StringIO()),
    ):
        columns = np.column_stack([*spectrum.arrays().values()])
        np.savetxt(Path(folder) / "star_PS.txt", columns[columns[:, 1] > 0])
        parameters = Parameters()
        parameters.params |= dict.fromkeys(["inpdir", "infdir", "outdir"], folder)
        parameters.params |= {"save": False, "test": True, "seed": 1, **settings}
        parameters.add_targets(stars=["star"])
        star = Target("star", parameters)
        star.load_data()
        results = star.process_star()
    return results["numax_smooth"][0], results["dnu"][0]


ESTIMATORS = {
    "astrosift": by_astrosift,
    "lightkurve": by_lightkurve,
    "pySYD, with narrower smoothing": lambda spectrum: by_pysyd(
        spectrum, **PYSYD_FOR_GIANTS
    ),
    "pySYD, with its defaults": by_pysyd,
}


def estimate(path):
    """Give every estimator the same spectrum: the file's, or that of its light curve."""
    series = read_series(path)
    if isinstance(series, LightCurveResource):
        series = seismology.power_spectrum(seismology.clean_light_curve(series))
    # The others need an exactly even grid, which rounding in a text file spoils.
    series = series.replace(
        frequency=np.linspace(*series.frequency[[0, -1]], series.power.size)
    )
    found = {}
    for method, estimator in ESTIMATORS.items():
        values = np.nan, np.nan
        with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
            values = estimator(series)
        found |= dict(zip([(name, method) for name in TOLERANCES], values, strict=True))
    return found


def tables():
    folder = Path(os.environ["ASTROSIFT_TEST_DATA"]) / "archives" / "kepler"
    stars = pd.read_csv(folder / "stars.csv", index_col="file").dropna(
        subset="numax_uHz"
    )
    found = pd.DataFrame([estimate(folder / name) for name in stars.index], stars.index)
    rows = [["Estimator", "νmax agrees", "Δν agrees", "Median difference, νmax / Δν"]]
    for method in ESTIMATORS:
        agreeing, medians = [], []
        for name, tolerance in TOLERANCES.items():
            published = stars[f"{name}_uHz"]
            off = (found[name, method] - published).abs()
            allowed = np.maximum(tolerance * published, 2 * stars[f"{name}_err"])
            agreeing.append((off <= allowed).sum())
            medians.append(f"{(off / published).median():.1%}")
        missing = found["numax", method].isna().sum()
        is_useless = missing > len(stars) / 2
        cell = f"no value for {missing} files" if is_useless else " / ".join(medians)
        rows.append([method, *agreeing, cell])
    return {"seismic-estimators": rows}
