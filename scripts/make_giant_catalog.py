"""Turn the labelled Kepler red giants into files and a catalogue for astrosift.

Reads ``$ASTROSIFT_TEST_DATA``. The shipped model comes from::

    python scripts/make_giant_catalog.py giants --with-sectors
    astrosift train red-giant --catalog giants/catalog.csv -o red-giant.model

The published spectra stop next to radial modes, which gives the class away, so each
end is extended with 1 to 2 Δν of simulated noise. With ``--days`` the script writes
semi-synthetic light curves instead: each spectrum is set into a full background, given
random phases and cut to length. Light curves have no ``numax`` or ``dnu``, and only
with ``--teff`` a temperature.
"""

import argparse
import os
from pathlib import Path

import numpy as np
import pandas as pd
from _semi_synthetic import (
    SECTOR,
    Excerpt,
    light_curve,
    padded_spectrum,
    quiet_sectors,
    read_stars,
)

SPECTROSCOPIC_ERRORS = {"teff": 40, "feh": 0.04}


def write_rows(stars, data, folder, *, days, tess, teff, suffix, seed):
    """Write a file for each star, and return their rows of the catalogue."""
    kind = f"-{days:.0f}d" if days else ""
    paths = [f"data/{kic}{kind}.{suffix}" for kic in stars["kic"]]
    for star, path in zip(stars.itertuples(), paths, strict=True):
        rng = np.random.default_rng([seed, star.kic])
        if days:
            sectors = quiet_sectors(data, star.split) if tess else None
            table = light_curve(Excerpt.of(star), days, rng, sectors=sectors)
        else:
            table = padded_spectrum(Excerpt.of(star), star.dnu, rng)
        if suffix == "fits":
            table.write(folder / path)
        else:
            np.savetxt(folder / path, table.as_array(), fmt=["%.6f", "%.9g"])

    prefix = "published_" if days else ""
    rows = {
        "name": [f"KIC {kic}" for kic in stars["kic"]],
        "path": paths,
        f"{prefix}numax": stars["numax_syd"].fillna(stars["numax"]),
        f"{prefix}dnu": stars["dnu_syd"].fillna(stars["dnu"]),
        "published_mass": stars["mass"],
        "label": stars["state"],
        "consensus": stars["consensus"],
        "split": stars["split"],
    }
    rng = np.random.default_rng(seed)
    for name, error in SPECTROSCOPIC_ERRORS.items():
        if not days:
            rows[name] = stars[name]
        elif teff:
            rows[name] = (stars[name] + rng.normal(0, error, len(stars))).round(3)
            rows[f"{name}_err"] = error
    return pd.DataFrame(rows)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("folder", type=Path, help="a new folder to write")
    add("--split", choices=["train", "test"], help="default: both")
    add("--days", type=float, help="write light curves of this length")
    add(
        "--tess", action="store_true", help="with TESS's amplitude, gaps and real noise"
    )
    add("--teff", action="store_true", help="with teff and feh, to 40 K and 0.04 dex")
    add(
        "--with-sectors",
        action="store_true",
        help="add a TESS-like sector of each training star",
    )
    add("--limit", type=int, help="write only this many stars")
    add("--kic", type=int, nargs="+", help="write only these stars")
    add("--format", choices=["fits", "txt"], default="fits")
    add("--seed", type=int, default=0)
    options = parser.parse_args()
    if not (data := os.environ.get("ASTROSIFT_TEST_DATA")):
        parser.error("set ASTROSIFT_TEST_DATA to the folder that holds red-giants/")
    if (options.folder / "data").exists():
        parser.error(f"{options.folder / 'data'} exists; name a new folder")
    if (options.tess or options.teff) and not options.days:
        parser.error("--tess and --teff need --days")
    if options.with_sectors and options.days:
        parser.error("--with-sectors adds to spectra; leave out --days")

    (options.folder / "data").mkdir(parents=True)
    stars = read_stars(Path(data), options.split, options.limit)
    stars = stars[stars["kic"].isin(options.kic or stars["kic"])]
    common = {"data": Path(data), "folder": options.folder, "seed": options.seed}
    common["suffix"] = options.format
    rows = write_rows(
        stars, days=options.days, tess=options.tess, teff=options.teff, **common
    )
    if options.with_sectors:
        training = stars[stars["split"] == "train"]
        sectors = write_rows(training, days=SECTOR, tess=True, teff=False, **common)
        rows = pd.concat([rows, sectors[sectors.columns.intersection(rows.columns)]])
    rows.to_csv(options.folder / "catalog.csv", index=False)
    print(f"Wrote {len(rows)} rows to {options.folder / 'catalog.csv'}")


if __name__ == "__main__":
    main()
