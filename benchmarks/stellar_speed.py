"""The CPU time that ``measure`` and ``classify`` take for a four-year giant.

The light curves are simulated, and read from FITS files. ``--beside PYTHON`` times
another installation too.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from astropy.table import Table

import astrosift
from astrosift.datasets import SimulatedGiant

STARS = [("HeB", 30), ("HeB", 80), ("RGB", 60), ("RGB", 100), ("RGB", 200)]
COPIES = 4


def seconds(folder):
    """Print the least time for each star of each kind, for both commands."""
    model = astrosift.Model.load("red-giant")
    for kind in sorted(Path(folder).iterdir()):
        stars = [
            astrosift.Source(str(path), files=[path], meta={"teff": 4800, "feh": 0})
            for path in kind.iterdir()
        ]
        for command in astrosift.classify, astrosift.measure:
            clock = [time.process_time()]
            for _ in range(2):
                command(model, stars, workers=1)
                clock.append(time.process_time())
            print(np.diff(clock).min() / COPIES)


def tables():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--beside", metavar="PYTHON", help="of release 0.2.0")
    pythons = {"": sys.executable, ", 0.2.0": parser.parse_args().beside}
    rows = [["Seconds", *(f"{state} at {numax} µHz" for state, numax in STARS)]]
    with tempfile.TemporaryDirectory() as folder:
        for number, (state, numax) in enumerate(STARS):
            star = SimulatedGiant(state, numax=numax, splitting=0.3 * (state == "RGB"))
            (kind := Path(folder, str(number))).mkdir()
            for seed in range(COPIES):
                curve = star.light_curve(seed=seed)
                Table({"time": curve.time, "flux": curve.flux}).write(
                    kind / f"{seed}.fits"
                )
        for suffix, python in pythons.items():
            if python:
                lines = subprocess.check_output(
                    [python, "-P", __file__, folder]
                ).split()
                for first, command in enumerate(["classify", "measure"]):
                    cells = [f"{float(one):.3f}" for one in lines[first::2]]
                    rows.append([command + suffix, *cells])
    return {"stellar-speed": rows}


if __name__ == "__main__":
    seconds(sys.argv[1])
