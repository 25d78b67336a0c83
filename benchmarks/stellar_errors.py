"""Whether the stellar measurements' errors are honest.

A pull is a difference divided by its stated error; honest errors give 68% of pulls
below 1 and 95% below 2. Simulated stars are compared with the truth. Real light curves
are cut in two, and the halves compared; that needs ASTROSIFT_TEST_DATA.
"""

import argparse
import os
from contextlib import suppress
from itertools import product
from pathlib import Path

import astropy.units as u
import numpy as np
import pandas as pd

from astrosift import LightCurveResource, SourceError, seismology
from astrosift.datasets import SimulatedGiant
from astrosift.plugins.surveys.timeseries import read_series

EXACT = ["period_spacing", "coupling", "core_splitting", "dnu02"]
EXACT += ["mass", "radius", "logg", "white_noise"]
# These have no exact truth in the simulations, so a second observation stands in.
OF_MODES = ["frequency", "linewidth", "amplitude"]
REPEATED = ["dipole_visibility", "amplitude", "hump_width", "granulation", "snr"]
MEASUREMENTS = (
    seismology.measure_hump,
    seismology.fit_modes,
    seismology.measure_period_spacing,
)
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
    return seismology.stellar_parameters(**values, teff=4750, probabilities=state)


def measure(data, state=None):
    """Return each value with its error, by its row's name and by its mode."""
    results, values = [], {}
    with suppress(SourceError):
        found = seismology.measure_oscillations(data)
        names = "numax", "numax_err", "dnu", "dnu_err"
        results.append(weigh(state, **{name: getattr(found, name) for name in names}))
        for function in MEASUREMENTS:
            with suppress(SourceError):
                results.append(function(found))
    for result, name in product(results, EXACT + REPEATED):
        if (error := getattr(result, f"{name}_err", None)) is not None:
            values[name, None] = plain(getattr(result, name)), plain(error)
    for modes in (one for one in results if isinstance(one, seismology.Modes)):
        for mode, name in product(modes, OF_MODES):
            key = f"{name} of a mode", (mode["n"], mode["l"])
            values[key] = mode[name].value, mode[f"{name}_err"].value
    return values


def plain(value):
    return float(u.Quantity(value).value)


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
    rng, pulls = np.random.default_rng(days), []
    for _ in range(count):
        star = random_giant(rng)
        state = {star.state: 1}
        first, second = (
            measure(star.spectrum(duration=days, seed=rng), state) for _ in range(2)
        )
        known = vars(weigh(state, numax=star.numax, dnu=star.dnu)) | vars(star)
        known["core_splitting"] = star.splitting
        truth = {
            (name, None): (plain(known[name]), 0)
            for name in EXACT
            if known[name] is not None
        }
        pulls += [one for one in compare(first, second) if one[0] not in EXACT]
        pulls += compare(first, truth) + compare(second, truth)
    return pulls


def fast_cores(count):
    """Count the answers for cores that split the modes by 1% to 8% of νmax."""
    rng, differences = np.random.default_rng(0), []
    for _ in range(count):
        usual = random_giant(rng)
        star = SimulatedGiant(
            usual.state,
            numax=usual.numax,
            splitting=usual.numax * 0.01 * 8 ** rng.random(),
            inclination=usual.inclination,
        )
        spacing, _ = measure(star.spectrum(seed=rng)).get(
            ("period_spacing", None), (np.nan, 0)
        )
        differences.append(abs(spacing / star.period_spacing.value - 1))
    size = np.array(differences)
    counts = np.sum([size < 0.01, np.isnan(size), size >= 0.01], axis=1)
    return [["Spacing within 1%", "None", "Wrong"], counts.tolist()]


def halves(data):
    files = [[path] for one in LIGHT_CURVES for path in sorted(data.glob(one))]
    pulls = []
    for paths in [*files, sorted(data.glob(QUARTERS))]:
        curve = seismology.clean_light_curve(read_series(*paths))
        early = curve.time < np.median(curve.time)
        parts = (
            LightCurveResource(curve.time[k], curve.flux[k]) for k in (early, ~early)
        )
        pulls += compare(*map(measure, parts))
    return pulls


def compare(first, second):
    """Return the name, relative difference and pull of every value that both have."""
    pairs = [
        (key[0], *first[key], *second[key]) for key in first.keys() & second.keys()
    ]
    return [
        (name, one / other - 1, (one - other) / np.hypot(error, other_error))
        for name, one, error, other, other_error in pairs
    ]


def summary(pulls):
    pulls = pd.DataFrame(pulls, columns=["name", "difference", "pull"]).dropna()
    return {
        name: f"{(size := rows['pull'].abs()).lt(1).mean():.0%} and "
        f"{size.lt(2).mean():.0%} of {len(rows)}"
        for name, rows in pulls.groupby("name")
    }, pulls.groupby("name")["difference"].median()


def tables():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stars", type=int, default=60)
    count = parser.parse_args().stars
    long, offsets = summary(simulated(count, 1470))
    short, _ = summary(simulated(count, 365))
    real, _ = summary(halves(Path(os.environ["ASTROSIFT_TEST_DATA"])))
    header = "Within one and two errors", "Simulated, 4 years", "Median offset"
    rows = [[*header, "Simulated, 1 year", "Real halves"]]
    for name in EXACT + REPEATED + [f"{name} of a mode" for name in OF_MODES]:
        offset = f"{offsets[name]:+.1%}".replace("-", "−") if name in EXACT else ""
        rows.append([name, long[name], offset, short.get(name, ""), real.get(name, "")])
    return {"stellar-errors": rows, "stellar-fast-cores": fast_cores(count)}
