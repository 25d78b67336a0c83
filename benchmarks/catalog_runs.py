"""Measure whole-catalogue runs of the installed command, start-up included.

It also kills a run at random moments, and checks that it ends as an unbroken one does.
The spectra are the real Kepler ones in ASTROSIFT_TEST_DATA, each under several names.
"""

import random
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import psutil
from astropy.table import Table

from ._commands import cost, start

ROOT = Path(__file__).parents[1]


def spectra(folder, count):
    """Write a catalogue of so many spectra, and return the command that classifies it."""
    if not (folder / "catalog.csv").exists():
        script = ROOT / "scripts/make_giant_catalog.py"
        subprocess.run([sys.executable, script, folder, "--split", "test"], check=True)
    stars = Table.read(folder / "catalog.csv")["path", "numax", "dnu"]
    listed = stars[np.arange(count) % len(stars)]
    listed["name"] = [f"star {row}" for row in range(count)]
    listed.write(folder / f"{count}.csv", overwrite=True)
    return f"classify red-giant --catalog {count}.csv"


def kills(folder, count=3000, times=20):
    command = spectra(folder, count)
    start_up = cost(folder, spectra(folder, 10)).wall
    whole = cost(folder, f"{command} -o unbroken.ecsv").wall
    moments, killed = random.Random(0), 0
    output = folder / "killed.ecsv"
    while killed < times:
        output.unlink(missing_ok=True)
        while not output.exists() or Path(f"{output}.partial").exists():
            run = start(folder, f"{command} -o {output.name}")
            moment = start_up + moments.uniform(-0.05, 0.15) * (whole - start_up)
            try:
                run.wait(moment if killed < times else None)
            except psutil.TimeoutExpired:
                run.kill()
                run.wait()
                killed += 1
        same = output.read_bytes() == (folder / "unbroken.ecsv").read_bytes()
        print(f"After {killed} kills, {count} rows are as in an unbroken run: {same}")


def tables():
    rows = [["Spectra", "Time", "Memory"]]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        kills(folder)  # which also fills the caches of code and files
        for count in 2000, 20000:
            wall, _, peak = cost(folder, f"{spectra(folder, count)} -o {count}.ecsv")
            rows.append([f"{count:,}", f"{wall:.0f} s", f"{peak:.0f} MB"])
    return {"catalog-runs": rows}
