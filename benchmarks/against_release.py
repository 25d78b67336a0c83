"""Time five jobs side by side with an earlier release, start-up included.

    python -m benchmarks against_release PYTHON [JOB ...]

PYTHON is an interpreter that has that release. The runs are offline, with an empty
cache. The Gaia rows and the pictures are real, from ASTROSIFT_TEST_DATA; the rest is
simulated.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from astropy.table import Table
from images import skies

from astrosift.datasets import SimulatedGiant

from ._commands import cost

DATA = Path(os.environ.get("ASTROSIFT_TEST_DATA", ""))


def gaia(folder, count=50_000):
    stars = Table.read(DATA / "nebulae/gaia/stars.csv")
    stars = stars[np.arange(count) % len(stars)]
    stars["name"] = [f"{name} {row}" for row, name in enumerate(stars["name"])]
    stars.write(folder / "gaia.csv")
    title = f"``classify nebula``, {count:,} Gaia rows"
    return title, "classify nebula --catalog gaia.csv -o out.ecsv", 1


def prepare(folder, count=12):
    light = skies.star_light(600, count=300) + skies.nebula_light(600, 60)
    image = skies.sky("grizy", 600, light)
    for number, band in np.ndindex(count, 5):
        (path := folder / f"images/source{number}_{'grizy'[band]}.fits").parent.mkdir(
            exist_ok=True
        )
        image.select("grizy"[band]).to_hdulist().writeto(path)
    title = f"``prepare awang2020``, {count} sources of five files"
    return title, "prepare awang2020 images -o views", 1


def star(folder):
    spectrum = SimulatedGiant("RGB", numax=60).spectrum(seed=1)
    columns = np.column_stack([spectrum.frequency.value, spectrum.power.value])
    np.savetxt(folder / "spectrum.txt", columns, fmt="%.6f")
    return "``classify red-giant``, one spectrum", "classify red-giant spectrum.txt", 5


def curve(folder):
    made = SimulatedGiant("RGB", numax=60).light_curve(duration=1470, seed=1)
    made.to_hdulist().writeto(folder / "curve.fits")
    title = "``classify red-giant``, a four-year light curve"
    return title, "classify red-giant curve.fits", 5


def pictures(folder, count=384):
    paths = sorted((DATA / "nebulae/dss2-ngc").rglob("*.jpg"))
    chosen = [str(paths[row * len(paths) // count]) for row in range(count)]
    Table({"path": chosen}).write(folder / "pictures.csv")
    title = f"``classify nebula``, {count} pictures"
    return title, "classify nebula --catalog pictures.csv -o out.ecsv", 3


def tables():
    jobs = {job.__name__: job for job in (gaia, prepare, star, curve, pictures)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python")
    parser.add_argument("jobs", nargs="*", default=list(jobs))
    options = parser.parse_args()
    rows = [
        ["Job", "Time, 0.2.0", "Now", "CPU time, 0.2.0", "Now", "Memory, 0.2.0", "Now"]
    ]
    for name in options.jobs:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["ASTROSIFT_CACHE"] = f"{scratch}/cache"
            title, command, rounds = jobs[name](Path(scratch))
            costs = [
                [
                    cost(scratch, f"{command} --offline --overwrite", python)
                    for python in (options.python, sys.executable)
                ]
                for _ in range(rounds)
            ]
        wall, cpu, memory = np.median(costs, axis=0).T
        seconds = (f"{one:.1f} s" for one in (*wall, *cpu))
        rows.append([title, *seconds, *(f"{one:.0f} MB" for one in memory)])
    return {"against-release": rows}
