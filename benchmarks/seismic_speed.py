"""Time a four-year light curve through astrosift and through lightkurve, once started.

Needs ASTROSIFT_TEST_DATA and lightkurve. Both begin with the same light curve in memory;
lightkurve stops at νmax and Δν.
"""

import os
import time
import timeit
import warnings
from pathlib import Path

import lightkurve
import numpy as np

import astrosift
from astrosift.plugins.surveys.timeseries import read_series
from astrosift.seismology import measure_oscillations

STAR = "archives/kepler/kepseismic/kplr001995859_188_COR_filt_inp.fits"
REPEATS = 11


def by_lightkurve(curve):
    periodogram = curve.remove_outliers().to_periodogram(normalization="psd")
    seismology = periodogram.flatten().to_seismology()
    return seismology.estimate_numax(), seismology.estimate_deltanu()


def seconds(function, curve):
    """Return the median processor time, after a first call to warm up."""
    times = timeit.repeat(
        lambda: function(curve), timer=time.process_time, repeat=REPEATS + 1, number=1
    )
    return np.median(times[1:])


def tables():
    series = read_series(Path(os.environ["ASTROSIFT_TEST_DATA"]) / STAR)
    kept = series.quality == 0
    curve = lightkurve.LightCurve(
        time=series.time.value[kept], flux=1 + 1e-6 * series.flux.value[kept]
    )
    model = astrosift.Model.load("red-giant")

    def classify(curve):
        if (row := astrosift.classify(model, curve, workers=1)[0])["status"] != "ok":
            raise SystemExit(row["reason"])

    jobs = {
        "lightkurve, to νmax and Δν": by_lightkurve,
        "astrosift, to νmax, Δν and ε": lambda one: measure_oscillations(one).measured,
        "astrosift, to the class": classify,
    }
    with warnings.catch_warnings(action="ignore"):
        rows = [[name, f"{seconds(job, curve):.3f}"] for name, job in jobs.items()]
    return {"seismic-speed": [["Four years of data", "Processor time (s)"], *rows]}
