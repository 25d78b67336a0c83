"""Whether the stellar measurements' errors are honest.

A pull is a difference divided by its stated error; honest errors give 68% of pulls
below 1 and 95% below 2. Simulated stars are compared with the truth. Real light curves
are cut in two, and the halves compared; that part needs ASTROSIFT_TEST_DATA.
"""

import argparse
import os
from contextlib import suppress
from pathlib import Path

import astropy.units as u
import numpy as np
import pandas as pd

from astrosift import LightCurveResource, SourceError
from astrosift.datasets import SimulatedGiant
from astrosift.plugins.steps import seismic, stellar
from astrosift.plugins.surveys.timeseries import read_series

STEPS = [
    seismic.MeasureOscillations(),
    stellar.MeasureHump(),
    stellar.MeasureSmallSeparation(),
    stellar.MeasurePeriodSpacing(),
]
NAMES = ["period_spacing", "coupling", "dnu02", "mass", "radius", "logg"]
NAMES += ["amplitude", "hump_width", "granulation", "white_noise", "snr"]
LIGHT_CURVES = [
    "archives/kepler/kasoc/*",
    "archives/kepler/kepseismic/kplr*",
    "archives/kepler/psd/*_lc.csv.gz",
    "archives/kepler/syd/11618103_LC*",
    "light-curves/kepler-giants/kepseismic/*cor-filt*",
    "light-curves/kepler-giants/text/KIC_9246715*",
]
QUARTERS = "light-curves/kepler-giants/mast/*"


def weigh(state, **values):
    """Return mass, radius and log g at one exact temperature."""
    found = stellar.stellar_parameters(**values, teff=4750, feh=0, probabilities=state)
    return {name: one for name, one in vars(found).items() if one is not None}


def measure(spectrum, state=None):
    for step in STEPS:
        with suppress(SourceError):
            spectrum = step(spectrum)
    values = spectrum.measured
    if "dnu" in values:
        names = "numax", "numax_err", "dnu", "dnu_err"
        values |= weigh(state, **{name: values[name] for name in names})
    return numbers(values)


def numbers(values):
    wanted = [name for name in values if name.removesuffix("_err") in NAMES]
    return {name: float(u.Quantity(values[name]).value) for name in wanted}


def random_giant(rng):
    """Return a rotating giant, whose spacing and coupling need not be typical."""
    if rng.random() < 0.5:
        numax, splitting = rng.uniform(65, 220), rng.uniform(0.1, 0.8)
        usual = SimulatedGiant("RGB", numax=numax)
        spacing = usual.period_spacing * rng.uniform(0.9, 1.05)
    else:
        usual = SimulatedGiant("HeB", numax=30 * 3 ** (rng.random() ** 2))
        splitting = rng.uniform(0, 0.002) * usual.numax.value
        spacing = usual.period_spacing * rng.uniform(0.8, 1.08)
    return SimulatedGiant(
        usual.state,
        numax=usual.numax,
        period_spacing=spacing,
        coupling=usual.coupling * rng.uniform(0.75, 1.25),
        splitting=splitting,
        inclination=np.arccos(rng.random()) * u.rad,
    )


def simulated(count, days):
    """Return the differences from the truth, and their errors.

    The hump's quantities have no exact truth, so a second observation stands in.
    """
    rng, rows = np.random.default_rng(days), []
    for _ in range(count):
        star = random_giant(rng)
        state = {star.state: 1}
        first, second = (
            measure(star.spectrum(duration=days, seed=rng), state) for _ in range(2)
        )
        truth = weigh(state, numax=star.numax, dnu=star.dnu) | vars(star)
        truth = {k: 0 if "_err" in k else one for k, one in numbers(truth).items()}
        truth |= {"white_noise": star.white_noise}
        rows.append(compare(first, second) | compare(first, truth))
        rows.append(compare(second, truth))
    return pd.DataFrame(rows)


def halves(data):
    """Return the differences between the halves of real light curves."""
    files = [[path] for one in LIGHT_CURVES for path in sorted(data.glob(one))]
    rows = []
    for paths in [*files, sorted(data.glob(QUARTERS))]:
        curve = seismic.CleanLightCurve()(read_series(*paths))
        early = curve.time < np.median(curve.time)
        parts = (
            LightCurveResource(curve.time[k], curve.flux[k]) for k in (early, ~early)
        )
        rows.append(compare(*(measure(seismic.PowerSpectrum()(one)) for one in parts)))
    return pd.DataFrame(rows)


def compare(first, second):
    row = {}
    for name in first.keys() & second.keys() & set(NAMES):
        error = np.hypot(first[f"{name}_err"], second.get(f"{name}_err", 0))
        row[name] = first[name] / second[name] - 1
        row[f"{name}_pull"] = (first[name] - second[name]) / error
    return row


def report(title, rows):
    summary = {
        name: {
            "compared": rows[name].count(),
            "median %": 100 * rows[name].median(),
            "scatter %": 148 * (rows[name] - rows[name].median()).abs().median(),
            "pulls < 1": (rows[f"{name}_pull"].dropna().abs() < 1).mean(),
            "pulls < 2": (rows[f"{name}_pull"].dropna().abs() < 2).mean(),
        }
        for name in NAMES
        if name in rows
    }
    print(f"\n{title}\n{pd.DataFrame(summary).T.round(2)}")
    if "period_spacing" in rows:
        wrong = (rows["period_spacing"].abs() > 0.03).sum()
        print(f"Spacings off by over 3%: {wrong}, among {len(rows)} tries")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stars", type=int, default=150)
    parser.add_argument("--days", type=int, nargs="*", default=[1470, 365])
    options = parser.parse_args()
    for days in options.days:
        report(f"Simulated, {days} days", simulated(options.stars, days))
    if data := os.environ.get("ASTROSIFT_TEST_DATA"):
        report("Halves of real light curves", halves(Path(data)))


if __name__ == "__main__":
    main()
