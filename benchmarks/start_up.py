"""Time the command for one star, beside importing the astropy and scipy that it uses.

The star is simulated, and is read as a text spectrum and as a FITS light curve.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from astrosift.datasets import SimulatedGiant

ROUNDS = 7


def seconds(*arguments):
    start = time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    return time.perf_counter() - start


def compare(path):
    command = ["-m", "astrosift", "classify", "red-giant", str(path)]
    log = subprocess.run(
        [sys.executable, "-X", "importtime", *command],
        capture_output=True,
        text=True,
        check=True,
    ).stderr
    names = {tuple(line.split("|")[-1].strip().split(".")) for line in log.splitlines()}
    used = sorted(
        ".".join(name[: 3 if name[1] == "io" else 2])
        for name in names
        if name[0] in ("astropy", "scipy") and len(name) > 1 and name[1][0] != "_"
    )
    imports = ["-c", f"import {', '.join(dict.fromkeys(used))}"]
    ours, theirs = np.median(
        [(seconds(*command), seconds(*imports)) for _ in range(ROUNDS)], axis=0
    )
    print(
        f"{path.name}: {ours:.2f} s, {ours / theirs:.2f} times the import's {theirs:.2f} s"
    )
    print(f"  {imports[1]}")


with tempfile.TemporaryDirectory() as folder:
    star = SimulatedGiant("RGB", numax=60)
    spectrum = star.spectrum(seed=1)
    columns = np.column_stack([spectrum.frequency.value, spectrum.power.value])
    np.savetxt(text := Path(folder, "spectrum.txt"), columns, fmt="%.6f")
    star.light_curve(seed=1).to_hdulist().writeto(curve := Path(folder, "curve.fits"))
    compare(text)
    compare(curve)
