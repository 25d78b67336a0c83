"""Count the giants and the non-giants that the seismic steps let through, at each length.

The non-giants are simulated, and include red noise after a high-pass filter. The giants are
semi-synthetic light curves made from the spectra of the test split, and need ASTROSIFT_TEST_DATA.
It takes about five minutes.
"""

import contextlib
import os
import sys
from pathlib import Path

import astropy.units as u
import numpy as np
import pandas as pd

from astrosift import OutOfRangeError, Source
from astrosift.datasets import NON_GIANTS, simulate_non_giant
from astrosift.plugins.steps.seismic import (
    CleanLightCurve,
    MeasureOscillations,
    PowerSpectrum,
)
from astrosift.plugins.surveys.timeseries import SeriesFile

sys.path.insert(0, str(Path(__file__).parents[1] / "scripts"))
from make_giant_catalog import Excerpt, light_curve, read_stars

STARS_OF_EACH_KIND = {1470: 40, 365: 100, 82: 200, 27: 200}  # by length in days


def measured(spectrum):
    """Return νmax and Δν, or NaNs for a refusal."""
    with contextlib.suppress(OutOfRangeError):
        meta = MeasureOscillations()(spectrum).meta
        return meta["numax"].value, meta["dnu"].value
    return np.nan, np.nan


def spectrum_of(data):
    return PowerSpectrum()(
        CleanLightCurve()(SeriesFile().fetch(Source("star", data=data)))
    )


def non_giants(days, count):
    """Return the per cent let through, of each kind and of all."""
    rng = np.random.default_rng(days)
    rows = []
    for kind in NON_GIANTS:
        for _ in range(count):
            spectrum = spectrum_of(simulate_non_giant(kind, duration=days, seed=rng))
            # The hardest case: a file without units, and plausible values from the user.
            numax = np.exp(rng.uniform(np.log(10), np.log(230))) * u.uHz
            claimed = spectrum.replace(power=spectrum.power.value).with_meta(
                numax=numax, dnu=0.267 * numax.value**0.764 * u.uHz
            )
            rows.append([np.isfinite(measured(one)[0]) for one in (spectrum, claimed)])
    blind, given = 100 * np.transpose(rows)
    return {
        **dict(zip(NON_GIANTS, blind.reshape(-1, count).mean(axis=1), strict=True)),
        "all": blind.mean(),
        "all, no units, values given": given.mean(),
        "(number of stars)": blind.size,
    }


def giants(stars, days):
    """Return the per cent measured, and of those the per cent near the SYD values."""
    found = []
    for star in stars.itertuples():
        grid = star.first_frequency, star.frequency_step
        excerpt = Excerpt(*grid, star.power, star.background.astype(float), star.numax)
        curve = light_curve(excerpt, days, np.random.default_rng(star.kic))
        found.append(measured(spectrum_of(curve)))
    answered = np.isfinite(found)[:, 0]
    off = np.abs(found / stars[["numax_syd", "dnu_syd"]].to_numpy() - 1)
    off = off[np.isfinite(off).all(axis=1)]
    return {
        "measured": 100 * answered.mean(),
        "νmax within 4%": 100 * np.mean(off[:, 0] < 0.04),
        "Δν within 1.5%": 100 * np.mean(off[:, 1] < 0.015),
        "(number of stars)": answered.size,
    }


def show(title, columns):
    print(f"\n{title}\n{pd.DataFrame(columns).round(2).to_string()}", flush=True)


def main():
    show(
        "Simulated non-giants let through (%)",
        {
            f"{days} d": non_giants(days, count)
            for days, count in STARS_OF_EACH_KIND.items()
        },
    )
    if data := os.environ.get("ASTROSIFT_TEST_DATA"):
        stars = read_stars(Path(data) / "red-giants", "test")
        show(
            "Semi-synthetic giants, no values given (%)",
            {f"{days} d": giants(stars, days) for days in STARS_OF_EACH_KIND},
        )


if __name__ == "__main__":
    main()
