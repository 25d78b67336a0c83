"""Period spacings, masses and humps of real Kepler giants, beside published values.

Needs ASTROSIFT_TEST_DATA. Series shorter than four years are semi-synthetic: a real
spectrum is given random phases and cut to length.
"""

import argparse
import os
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d

import astrosift

sys.path.append(str(Path(__file__).parents[1] / "scripts"))
from _semi_synthetic import Excerpt, light_curve, padded_spectrum, read_stars

DATA = Path(os.environ["ASTROSIFT_TEST_DATA"])
YU = {"amplitude": "amplitude", "hump_width": "fwhm", "granulation": "maxbg"}


def with_references(stars):
    folder = DATA / "red-giants"
    spacings = pd.read_csv(folder / "period_spacings.csv", index_col="kic")
    apokasc = pd.read_csv(folder / "apokasc2.csv", index_col="kic")[["radius", "logg"]]
    yu = pd.read_csv(
        DATA / "archives/catalogues/yu2018_table1.txt.gz",
        sep="|",
        index_col="KICID",
        skipinitialspace=True,
        na_values="--",
    )
    yu = pd.DataFrame({ours: yu[theirs] for ours, theirs in YU.items()})
    yu["granulation"] /= 2  # their spectra integrate to twice the variance
    return stars.join(spacings, on="kic").join(apokasc, on="kic").join(yu, on="kic")


def measure(stars, make):
    """Return the results for the data that ``make(star, rng)`` gives."""
    sources = [
        astrosift.Source(
            str(star.kic),
            data=make(star, np.random.default_rng(star.kic)),
            meta={"teff": star.teff, "feh": star.feh},
        )
        for star in stars.itertuples()
    ]
    start = time.process_time()
    results = astrosift.measure("red-giant", sources, workers=1)
    each = (time.process_time() - start) / len(stars)
    print(f"  {len(stars)} stars, {each:.3f} s of CPU each")
    return results.to_pandas().set_index(stars.index)


def four_years(star, rng):
    return padded_spectrum(Excerpt.of(star), star.dnu, rng)


def whole_spectrum(star, rng):
    frequency, power = Excerpt.of(star).extended(0.5, 283.2, rng)
    return astrosift.SpectrumResource(frequency, power)


def without_dipoles(star, rng, *, keep_level):
    """Put noise between the modes, at the background's level or the modes' own."""
    table = four_years(star, rng)
    frequency, power = np.array(table["frequency"]), np.array(table["power"])
    phase = (frequency - star.central_radial_mode) / star.dnu % 1
    level = Excerpt.of(star).background_at(frequency)
    if keep_level:
        level = gaussian_filter1d(power, 0.08 * star.dnu / star.frequency_step)
    noise = level * rng.exponential(size=power.size)
    table["power"] = np.where((phase > 0.12) & (phase < 0.78), noise, power)
    return table


def report_spacings(stars, results):
    difference = (results["period_spacing"] / stars["period_spacing"] - 1).abs()
    published = stars["period_spacing"].notna()
    for state in "RGB|HeB", "RGB", "HeB":
        chosen = difference[published & stars["state"].str.fullmatch(state)]
        answered = chosen.dropna()
        print(
            f"  {state}: {answered.size} of {chosen.size} answered "
            f"({chosen.notna().mean():.1%}), {(answered < 0.03).sum()} within 3% "
            f"({(answered < 0.03).mean():.1%}), median difference {answered.median():.2%}"
        )
    given = results["period_spacing"].notna()
    contrary = given & ((results["period_spacing"] > 110) != (stars["state"] == "HeB"))
    print(
        f"  {(given & ~published).sum()} of {(~published).sum()} unpublished answered; "
        f"{contrary.sum()} of all {given.sum()} contradict the star's label"
    )
    print(f"  {results['spacing_flag'].value_counts().to_dict()}")


def report_values(stars, results, names):
    rows = {}
    for name in names:
        difference = 100 * (results[name] / stars[name] - 1)
        if name == "logg":
            difference = results[name] - stars[name]
        rows[name] = {
            "given": results[name][stars[name].notna()].notna().mean(),
            "median |difference|": difference.abs().median(),
            **difference.groupby(stars["state"]).median(),
        }
    print(pd.DataFrame(rows).T.round(3))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", default="test", choices=["train", "test"])
    parser.add_argument("--limit", type=int, help="use only this many stars")
    options = parser.parse_args()
    stars = read_stars(DATA, options.split).sample(frac=1, random_state=0)
    stars = with_references(stars[: options.limit])
    published = stars.dropna(subset="period_spacing")

    print("Four years. Differences are in per cent, or dex for log g.")
    results = measure(stars, four_years)
    report_spacings(stars, results)
    report_values(stars, results, ["mass", "radius", "logg"])
    ratio = (results["dnu02"] / results["dnu"]).groupby(stars["state"])
    print(f"  δν02 / Δν, for {results['dnu02'].notna().mean():.1%}:")
    print(ratio.quantile([0.16, 0.5, 0.84]).unstack().round(3))

    print(
        "Four years, continued with noise to the Nyquist frequency, against Yu et al."
    )
    few = stars[: len(stars) // 4]
    report_values(few, measure(few, whole_spectrum), YU)

    for days in 365, 82:
        print(f"{days} days")
        results = measure(
            published, lambda star, rng, n=days: light_curve(Excerpt.of(star), n, rng)
        )
        report_spacings(published, results)
        report_values(published, results, ["mass", "radius"])

    for keep, half in (False, published[::2]), (True, published[1::2]):
        print(f"Dipole modes replaced by noise; at their own mean level: {keep}")
        results = measure(
            half, lambda star, rng, k=keep: without_dipoles(star, rng, keep_level=k)
        )
        print(f"  {results['spacing_flag'].value_counts().to_dict()}")


if __name__ == "__main__":
    main()
