"""Time a four-year light curve through astrosift and through lightkurve, once started.

Needs ASTROSIFT_TEST_DATA and lightkurve. Both begin with the same light curve in memory;
lightkurve stops at νmax and Δν.
"""

import os
import time
import warnings
from pathlib import Path

import lightkurve
import numpy as np

import astrosift
from astrosift.plugins.steps.seismic import (
    CleanLightCurve,
    MeasureOscillations,
    PowerSpectrum,
)
from astrosift.plugins.surveys.timeseries import SeriesFile

STAR = "archives/kepler/kepseismic/kplr001995859_188_COR_filt_inp.fits"
REPEATS = 11


def by_lightkurve(curve):
    periodogram = curve.remove_outliers().to_periodogram(normalization="psd")
    seismology = periodogram.flatten().to_seismology()
    return seismology.estimate_numax(), seismology.estimate_deltanu()


def by_steps(curve):
    series = SeriesFile().fetch(astrosift.Source("star", data=curve))
    return MeasureOscillations()(PowerSpectrum()(CleanLightCurve()(series)))


def seconds(function, curve):
    """Return the median wall-clock and processor time, after a first call to warm up."""
    times = []
    for _ in range(REPEATS + 1):
        start = np.array([time.perf_counter(), time.process_time()])
        function(curve)
        times.append([time.perf_counter(), time.process_time()] - start)
    return np.median(times[1:], axis=0)


def main():
    path = Path(os.environ["ASTROSIFT_TEST_DATA"]) / STAR
    series = SeriesFile().fetch(astrosift.Source(path.name, files=[path]))
    kept = series.quality == 0
    curve = lightkurve.LightCurve(
        time=series.time.value[kept], flux=1 + 1e-6 * series.flux.value[kept]
    )
    with warnings.catch_warnings(action="ignore"):
        reference = seconds(by_lightkurve, curve)

    def show(what, times):
        print(
            f"{what:30}{times[0]:10.3f}{times[1]:15.3f}{reference[0] / times[0]:14.1f}"
        )

    print(f"{'':30}{'wall (s)':>10}{'processor (s)':>15}{'times faster':>14}")
    show("lightkurve, to νmax and Δν", reference)
    show("astrosift, to νmax, Δν and ε", seconds(by_steps, curve))
    model = astrosift.Model.load("red-giant")

    def classify(curve):
        if (row := astrosift.classify(model, curve, workers=1)[0])["status"] != "ok":
            raise SystemExit(row["reason"])

    show("astrosift, to the class", seconds(classify, curve))


if __name__ == "__main__":
    main()
