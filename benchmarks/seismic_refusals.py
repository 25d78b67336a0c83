"""Count the stars that get νmax and Δν at each length of series, and those that should not.

The giants are semi-synthetic light curves made from the spectra of the test split, and need
ASTROSIFT_TEST_DATA. So do the blends, each the mean of two such curves whose νmax differ by a
factor of 1.6 or more. The non-giants are simulated. It takes about five minutes.
"""

import os
import sys
from pathlib import Path

import astropy.units as u
import numpy as np
import pandas as pd

from astrosift import OutOfRangeError, Source, classify
from astrosift.datasets import NON_GIANTS, simulate_non_giant
from astrosift.plugins.steps.seismic import (
    CleanLightCurve,
    MeasureOscillations,
    PowerSpectrum,
    typical_dnu,
)

sys.path.insert(0, str(Path(__file__).parents[1] / "scripts"))
from _semi_synthetic import Excerpt, light_curve, quiet_sectors, read_stars

STARS_OF_EACH_KIND = {1470: 5, 365: 10, 82: 30, 27: 100}  # by length in days
BLENDS = 100


def spectrum_of(curve):
    return PowerSpectrum()(CleanLightCurve()(curve))


def measured(spectrum):
    """Return νmax, Δν and their errors, with NaN for what was not given."""
    try:
        values = MeasureOscillations()(spectrum).measured
    except OutOfRangeError as error:
        values = error.measured
    names = "numax", "dnu", "numax_err", "dnu_err"
    return [u.Quantity(values.get(name, np.nan)).value for name in names]


def share(flags):
    return 100 * np.mean(flags)


def non_giants(days, count):
    rng = np.random.default_rng(days)
    blind, claimed = [], []
    for kind in np.repeat(NON_GIANTS, count):
        spectrum = spectrum_of(simulate_non_giant(kind, duration=days, seed=rng))
        blind.append(measured(spectrum))
        # The hardest case: a file without units, and plausible values from the user.
        numax = np.exp(rng.uniform(np.log(10), np.log(230)))
        bare = spectrum.replace(power=spectrum.power.value)
        claimed.append(measured(bare.with_given(numax=numax, dnu=typical_dnu(numax))))
    blind, claimed = np.isfinite(blind), np.isfinite(claimed)
    return {
        "νmax given": share(blind[:, 0]),
        "Δν given": share(blind[:, 1]),
        "νmax given, with false values and no units": share(claimed[:, 0]),
        "(number of stars)": len(blind),
    }


def observed(star, days, sectors=None):
    rng = np.random.default_rng(star.kic)
    return light_curve(Excerpt.of(star), days, rng, sectors=sectors)


def giants(stars, days, sectors=None):
    curves = (observed(star, days, sectors) for star in stars.itertuples())
    found = np.array([measured(spectrum_of(curve)) for curve in curves])
    off = np.abs(found[:, :2] / stars[["numax_syd", "dnu_syd"]].to_numpy() - 1)
    numax, dnu = (column[np.isfinite(column)] for column in off.T)
    return {
        "νmax given": share(np.isfinite(found[:, 0])),
        "νmax within 10%": share(numax < 0.1),
        "νmax within 4%": share(numax < 0.04),
        "Δν given": share(np.isfinite(found[:, 1])),
        "Δν within 3%": share(dnu < 0.03),
        "Δν within 1.5%": share(dnu < 0.015),
        "(number of stars)": len(found),
    }


def blends(stars, days):
    """Each blend is given a temperature, since that brings the most classes."""
    rng, rows, sources = np.random.default_rng(0), list(stars.itertuples()), []
    while len(sources) < BLENDS:
        one, other = (rows[index] for index in rng.integers(len(rows), size=2))
        if other.numax >= 1.6 * one.numax:
            first, second = observed(one, days), observed(other, days)
            size = min(len(first), len(second))
            blend = first[:size]
            blend["flux"] = (blend["flux"] + second["flux"][:size]) / 2
            sources.append(Source(f"{len(sources)}", data=blend, meta={"teff": 4750}))
    results = classify("red-giant", sources, offline=True)
    return {
        "νmax given": share(~np.ma.getmaskarray(results["numax"])),
        "Δν given": share(~np.ma.getmaskarray(results["dnu"])),
        "class given": share(results["status"] == "ok"),
    }


def show(title, columns):
    print(f"\n{title}\n{pd.DataFrame(columns).round(1).to_string()}", flush=True)


def main():
    lengths = {f"{days} d": days for days in STARS_OF_EACH_KIND}
    if data := os.environ.get("ASTROSIFT_TEST_DATA"):
        stars = read_stars(Path(data), "test")
        columns = {name: giants(stars, days) for name, days in lengths.items()}
        columns["27 d, TESS"] = giants(stars, 27, quiet_sectors(Path(data), "test"))
        show("Semi-synthetic giants, no values given (%)", columns)
        show(
            "Blends (%)", {name: blends(stars, days) for name, days in lengths.items()}
        )
    show(
        "Simulated non-giants (%)",
        {
            name: non_giants(days, STARS_OF_EACH_KIND[days])
            for name, days in lengths.items()
        },
    )


if __name__ == "__main__":
    main()
