"""The time that ``measure`` and ``classify`` take for a four-year giant, on one core.

The light curves are simulated, and read from FITS files.
"""

import tempfile
import time
from pathlib import Path

from astropy.table import Table

import astrosift
from astrosift.datasets import SimulatedGiant

STARS = [("HeB", 30), ("HeB", 40), ("HeB", 80), ("RGB", 60), ("RGB", 100), ("RGB", 200)]
COPIES = 8


def main():
    model = astrosift.Model.load("red-giant")
    print("CPU and wall-clock seconds for each star")
    with tempfile.TemporaryDirectory() as folder:
        for state, numax in STARS:
            paths = [Path(folder, f"{state}-{numax}-{n}.fits") for n in range(COPIES)]
            for seed, path in enumerate(paths):
                curve = SimulatedGiant(state, numax=numax).light_curve(seed=seed)
                Table({"time": curve.time, "flux": curve.flux}).write(path)
            astrosift.measure(model, paths[:1], workers=1)  # imports are paid once
            print(f"{state} at {numax:3} µHz", end="")
            for command in astrosift.classify, astrosift.measure:
                cpu, wall = time.process_time(), time.perf_counter()
                command(model, paths, workers=1)
                cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
                name = command.__name__
                print(f"   {name} {cpu / COPIES:.3f} {wall / COPIES:.3f}", end="")
            print()


if __name__ == "__main__":
    main()
