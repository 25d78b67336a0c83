"""Modes, period spacings and core rotation of Kepler giants, beside published values.

Needs ASTROSIFT_TEST_DATA. Each spectrum is extended with noise, because its ends give the
radial modes away. Shorter series are semi-synthetic: a real spectrum is given random
phases and cut to length.
"""

import argparse
import os
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d

from astrosift import SourceError, seismology
from scripts._semi_synthetic import Excerpt, light_curve, padded_spectrum, read_stars

DATA = Path(os.environ["ASTROSIFT_TEST_DATA"])
TOLERANCES = {0: 0.05, 2: 0.1}  # µHz, by degree
COLUMNS = ["dnu02", "visibility", "spacing", "splitting", "suggested", "flag", "modes"]


def with_references(stars):
    folder = DATA / "red-giants"
    spacings = pd.read_csv(folder / "period_spacings.csv", index_col="kic")
    rotation = pd.read_csv(folder / "core_rotation.csv", index_col="kic")
    modes = pd.read_parquet(folder / "modes.parquet").query("evidence > 0.91")
    stars = stars.join(spacings, on="kic")
    stars = stars.join(rotation[["core_splitting_nhz", "components"]], on="kic")
    by_star = dict(list(modes[modes["kic"].isin(stars["kic"])].groupby("kic")))
    return stars.reset_index(drop=True), by_star


def four_years(star):
    return padded_spectrum(Excerpt.of(star), star.dnu, np.random.default_rng(star.kic))


def cut_to(days):
    return lambda star: light_curve(
        Excerpt.of(star), days, np.random.default_rng(star.kic)
    )


def without_dipoles(star):
    """Put noise between the modes, at the background's level or the modes' own."""
    table, rng = four_years(star), np.random.default_rng(0)
    frequency, power = np.array(table["frequency"]), np.array(table["power"])
    phase = (frequency - star.central_radial_mode) / star.dnu % 1
    level = Excerpt.of(star).background_at(frequency)
    if star.kic % 2:
        level = gaussian_filter1d(power, 0.08 * star.dnu / star.frequency_step)
    noise = level * rng.exponential(size=power.size)
    table["power"] = np.where((phase > 0.12) & (phase < 0.78), noise, power)
    return table


def measure(stars, make):
    rows = []
    for star in stars.itertuples():
        rows.append(row := {})
        try:
            found = seismology.measure_oscillations(make(star))
            with suppress(SourceError):
                row["modes"] = modes = seismology.fit_modes(found)
                row["visibility"] = modes.dipole_visibility.value
                if modes.dnu02 is not None:
                    row["dnu02"] = float(modes.dnu02 / found.dnu)
            mixed = seismology.measure_period_spacing(found)
        except SourceError as refusal:
            row["flag"] = refusal.cause
            continue
        row["spacing"], row["suggested"] = mixed.period_spacing.value, bool(mixed.notes)
        if mixed.core_splitting is not None:
            row["splitting"] = mixed.core_splitting.to_value("nHz")
    return stars.join(pd.DataFrame(rows, stars.index, COLUMNS))


def share(hits):
    return f"{np.mean(hits):.1%} of {len(hits):,}" if len(hits) else "none"


def spread(values):
    return "{:.2f} ({:.2f} to {:.2f})".format(*np.nanpercentile(values, [50, 16, 84]))


def mode_figures(stars, published, degree):
    matched, unlisted, pairs = [], [], []
    for star in stars.itertuples():
        his = published[star.kic].query(f"l == {degree}").sort_values("frequency")
        ours = his[:0]
        if isinstance(star.modes, seismology.Modes):
            ours = star.modes[star.modes["l"] == degree].to_pandas()
        sides = [one["frequency"].to_numpy(float) for one in (his, ours)]
        close = np.abs(np.subtract.outer(*sides)) < TOLERANCES[degree]
        his_near, our_near = (np.abs(one - star.numax) < 2 * star.dnu for one in sides)
        matched += list(close.any(axis=1)[his_near])
        unlisted += list(~close.any(axis=0)[our_near])
        for i, j in np.argwhere(close & his_near[:, None]):
            other, mode = his.iloc[i], ours.iloc[j]
            width = mode["linewidth"] * np.pi * other["lifetime"] * 0.0864
            pairs.append(
                [
                    mode["frequency_err"] / other["frequency_err"],
                    mode["amplitude"] / other["amplitude"],
                    width or np.nan,
                ]
            )
    errors, amplitudes, widths = np.transpose(pairs)
    return {
        "His modes that we find": share(matched),
        "Our modes that he does not list": share(unlisted),
        "Error of the frequency, over his": spread(errors),
        "Amplitude, over his": spread(amplitudes),
        "Linewidth, over his": spread(widths),
    }


def his_visibility(modes):
    """Return the dipoles' power over the radial modes', between the outermost of these."""
    radial = modes.query("l == 0").sort_values("frequency")
    inside = modes["frequency"].between(*radial["frequency"].iloc[[0, -1]])
    dipole = modes["amplitude"][inside & (modes["l"] == 1)]
    return np.sum(dipole**2) / np.trapezoid(radial["amplitude"] ** 2)


def visibility_figures(stars, published):
    """Below 70 µHz, his list leaves out the many dipole modes that are unresolved."""
    branch, clump = (stars[stars["state"] == state] for state in ("RGB", "HeB"))
    high = branch[branch["numax"] > 70].dropna(subset="visibility")
    his = high["kic"].map(lambda kic: his_visibility(published[kic]))
    flagged = stars["kic"][stars["flag"] == "suppressed"]
    weak = [his_visibility(published[kic]) < 0.75 for kic in flagged]
    return {
        "δν02 is given": share(stars["dnu02"].notna()),
        "δν02 / Δν, RGB": spread(branch["dnu02"]),
        "δν02 / Δν, HeB": spread(clump["dnu02"]),
        "Visibility, HeB": spread(clump["visibility"]),
        "Visibility, RGB above 70 µHz, where his is over 0.75": spread(
            high["visibility"][his > 0.75]
        ),
        "The same, over his": spread((high["visibility"] / his)[his > 0.75]),
        "Visibility, RGB above 70 µHz, where his is under 0.75": spread(
            high["visibility"][his < 0.75]
        ),
        "Flagged as suppressed, and his is under 0.75": share(weak),
    }


def spacing_figures(stars):
    stars = stars.dropna(subset="period_spacing")
    difference = (stars["spacing"] / stars["period_spacing"] - 1).abs()
    answered = difference.notna()
    return {
        "Answered": share(answered),
        "Answered, RGB": share(answered[stars["state"] == "RGB"]),
        "Answered, HeB": share(answered[stars["state"] == "HeB"]),
        "Within 3% of the published value": share(difference[answered] < 0.03),
        "Median difference": f"{difference.median():.2%}" if answered.any() else "",
    }


def rotation_figures(stars):
    known = stars.dropna(subset="core_splitting_nhz")
    difference = (known["splitting"] / known["core_splitting_nhz"] - 1).abs()
    return {
        "Stars with a published splitting that get one": share(difference.notna()),
        "Of those, within 10%": share(difference.dropna() < 0.1),
        "Median difference": f"{difference.median():.1%}",
        "Stars whose splitting is only in a note": share(known["suggested"].eq(True)),
        "Stars published as pole-on that get one": share(
            stars["splitting"][stars["components"] == 1].notna()
        ),
    }


def check_figures(stars, noise):
    given = stars.dropna(subset="spacing")
    return {
        "Spacings that contradict the published class": share(
            (given["spacing"] > 110) != (given["state"] == "HeB")
        ),
        "Stars without a published spacing that get one": share(
            stars["spacing"][stars["period_spacing"].isna()].notna()
        ),
        "Spectra with noise for dipole modes that get one": share(
            noise["spacing"].notna()
        ),
    }


def table(corner, columns):
    rows = pd.DataFrame(columns).reset_index(names=corner)
    return [list(rows.columns), *rows.to_numpy().tolist()]


def tables():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", default="test", choices=["train", "test"])
    parser.add_argument("--limit", type=int, help="use only this many stars")
    options = parser.parse_args()
    stars = read_stars(DATA, options.split).sample(frac=1, random_state=0)
    stars, published = with_references(stars[: options.limit])
    known = stars.dropna(subset="period_spacing")
    whole, noise = measure(stars, four_years), measure(known[::3], without_dipoles)
    series = {
        "4 years": whole,
        "1 year": measure(known[::2], cut_to(365)),
        "82 days": measure(known[::2], cut_to(82)),
    }
    modes = {
        "Radial, to 0.05 µHz": mode_figures(whole, published, 0),
        "Quadrupole, to 0.1 µHz": mode_figures(whole, published, 2),
    }
    spacings = {name: spacing_figures(one) for name, one in series.items()}
    return {
        "stellar-modes": table("Against Kallinger", modes),
        "stellar-visibility": table(
            "", {"4 years": visibility_figures(whole, published)}
        ),
        "stellar-spacings": table("Period spacing", spacings),
        "stellar-spacing-checks": table("", {"4 years": check_figures(whole, noise)}),
        "stellar-rotation": table(
            "Core splitting", {"4 years": rotation_figures(whole)}
        ),
    }
