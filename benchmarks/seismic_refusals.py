"""Count the stars that get νmax and Δν at each length of series, and those that should not.

The giants are semi-synthetic light curves made from the spectra of the test split, and need
ASTROSIFT_TEST_DATA. So do the blends, each the mean of two such curves whose νmax differ by a
factor of 1.6 or more. The non-giants are simulated. It takes about five minutes.
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd

from astrosift import Source, SourceError, classify, seismology
from astrosift.datasets import NON_GIANTS, simulate_non_giant
from scripts._semi_synthetic import Excerpt, light_curve, quiet_sectors, read_stars

LENGTHS = {"4 years": 1470, "1 year": 365, "82 days": 82, "27 days": 27}
STARS_OF_EACH_KIND = {1470: 5, 365: 10, 82: 30, 27: 100}
BLENDS = 100


def measured(data, **given):
    """Return νmax, its error and Δν, with NaN for what was not given."""
    try:
        values = seismology.measure_oscillations(data, **given).measured
    except SourceError as error:
        values = error.measured
    names = "numax", "numax_err", "dnu"
    return {name: values[name].value if name in values else np.nan for name in names}


def observed(star, days, sectors=None):
    rng = np.random.default_rng(star.kic)
    return light_curve(Excerpt.of(star), days, rng, sectors=sectors)


def giants(stars, days, sectors=None):
    rows = [measured(observed(star, days, sectors)) for star in stars.itertuples()]
    found, shares = pd.DataFrame(rows, stars.index), {}
    for name, symbol, limits in ("numax", "νmax", (10, 4)), ("dnu", "Δν", (3, 1.5)):
        off = 100 * (found[name] / stars[f"{name}_syd"] - 1).abs().dropna()
        shares[f"Giants that get {symbol}"] = found[name].notna()
        shares |= {f"Of those, within {limit}%": off < limit for limit in limits}
    return shares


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
        "Blends that get νmax": ~np.ma.getmaskarray(results["numax"]),
        "Blends that get a class": results["status"] == "ok",
    }


def non_giants(days):
    rng, blind, claimed = np.random.default_rng(days), [], []
    for kind in np.repeat(NON_GIANTS, STARS_OF_EACH_KIND[days]):
        curve = simulate_non_giant(kind, duration=days, seed=rng)
        spectrum = seismology.power_spectrum(seismology.clean_light_curve(curve))
        blind.append(measured(spectrum)["numax"])
        # The hardest case: a file without units, and plausible values from the user.
        numax = np.exp(rng.uniform(np.log(10), np.log(230)))
        bare = spectrum.replace(power=spectrum.power.value)
        claimed.append(
            measured(bare, numax=numax, dnu=seismology.typical_dnu(numax))["numax"]
        )
    return {
        "Non-giants that get νmax": np.isfinite(blind),
        "The same, with false values": np.isfinite(claimed),
    }


def tables():
    data = Path(os.environ["ASTROSIFT_TEST_DATA"])
    stars = read_stars(data, "test")
    columns = {
        title: giants(stars, days) | blends(stars, days) | non_giants(days)
        for title, days in LENGTHS.items()
    }
    columns["27 days, TESS"] = giants(stars, 27, quiet_sectors(data, "test"))
    rows = [["Per cent", *columns]]
    for name in columns["27 days"]:
        flags = [column.get(name) for column in columns.values()]
        cells = [
            "" if one is None else f"{round(100 * np.mean(one), 1):g}" for one in flags
        ]
        rows.append([name, *cells])
    return {"seismic-lengths": rows}
