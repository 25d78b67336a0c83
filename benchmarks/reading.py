"""CPU time and memory of reading a large catalogue, a wide one, and text spectra.

Run ``python benchmarks/reading.py FOLDER CASE``. The simulated files are made in
``FOLDER`` by the case ``make``; each other case needs a process of its own.
"""

import argparse
import resource
import time
from pathlib import Path

import numpy as np

import astrosift
from astrosift.plugins.surveys.timeseries import SeriesFile


def make(folder: Path) -> None:
    """Write a catalogue of 227 MB, one of 150 columns, and three spectra."""
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(0)
    for name, width, blocks in ("large", 10, 200), ("wide", 146, 10):
        values = rng.uniform(0, 80, (10_000, width + 2)).round(5).astype(str)
        values[rng.random(values.shape) < 0.02 * (np.arange(width + 2) > 1)] = ""
        rows = list(map(",".join, values))
        with (folder / f"{name}.csv").open("w") as file:
            others = ",".join(f"band{index}" for index in range(width))
            file.write(f"name,source_id,ra,dec,{others}\n")
            for row in range(blocks * len(rows)):
                file.write(f"S {row},{4 * 10**18 + row},{rows[row % len(rows)]}\n")
                if name == "large" and row % 1000 == 0 and file.tell() > 227e6:
                    break
    spectrum = np.c_[np.arange(1, 36_000) / 127, rng.exponential(500, 35_999)]
    np.savetxt(folder / "short.txt", spectrum, "%.6f")
    np.savetxt(folder / "long.txt", spectrum)
    header = {"header": "frequency,power", "comments": ""}
    np.savetxt(folder / "named.txt", spectrum, "%.15g", ",", **header)


def large(folder: Path) -> None:
    """Open the large catalogue and make its last source."""
    print(astrosift.Catalog(folder / "large.csv")[-1].name)


def wide(folder: Path) -> None:
    """Look up every declared column in a tenth of the wide catalogue's rows."""
    catalog = astrosift.Catalog(folder / "wide.csv")
    names, start = list(astrosift.registry().columns), time.process_time()
    for row in range(0, len(catalog), 10):
        list(map(catalog[row].value, names))
    each = (time.process_time() - start) / len(catalog) * 10
    print(f"{each * 1e3:.2f} ms to make a source and look up {len(names)} columns")


def spectra(folder: Path) -> None:
    """Read each spectrum many times."""
    for path in sorted(folder.glob("*.txt")):
        source, times = astrosift.Source("star", files=[path]), []
        for _ in range(40):
            start = time.process_time()
            SeriesFile().fetch(source)
            times.append(time.process_time() - start)
        print(
            f"{path.name}: first {times[0]:.3f} s, then {np.median(times) * 1e3:.1f} ms"
        )


if __name__ == "__main__":
    cases = {case.__name__: case for case in (make, large, wide, spectra)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("case", choices=cases)
    arguments = parser.parse_args()
    cases[arguments.case](arguments.folder)
    usage = resource.getrusage(resource.RUSAGE_SELF)
    print(f"{time.process_time():.1f} s of CPU, {usage.ru_maxrss / 1e6:.2f} GB at most")
