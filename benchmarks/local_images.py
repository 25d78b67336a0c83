"""Reading a camera's whole frame, and `prepare awang2020` on local files."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import astropy.units as u
import numpy as np
import tifffile
from astropy.io import fits

from astrosift.datasets import make_nebula_image

READ = """
import sys, time
from astrosift.plugins.surveys.images import read_image
start = time.process_time()
read_image(sys.argv[1], north_up=False)
peak = int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 1e6
print(f"{time.process_time() - start:.1f} {peak:.1f}")
"""
PREPARE = """
import sys, tempfile, time
from pathlib import Path
import astrosift
files = sorted(Path(sys.argv[1]).iterdir())
for some in files[:5], files[5:]:  # the first source pays for the imports
    with tempfile.TemporaryDirectory() as out:
        start = time.process_time()
        astrosift.prepare("awang2020", some, output=out, offline=True, workers=1)
print(f"{(time.process_time() - start) / (len(some) / 5):.2f}")
"""


def run(python, code, path):
    return subprocess.check_output([python, "-c", code, path], text=True).split()


def frame_rows(folder):
    rng = np.random.default_rng(0)
    tile = rng.normal(1000, 30, (3, 632, 950)).astype(np.uint16)
    for name, dtype in ("frame.fits", np.float32), ("frame.tif", np.uint16):
        path, pixels = folder / name, np.tile(tile.astype(dtype), (10, 10))
        if name.endswith("fits"):
            fits.writeto(path, pixels)
        else:
            tifffile.imwrite(path, np.moveaxis(pixels, 0, -1), photometric="rgb")
        del pixels
        yield [
            f"{path.suffix[1:].upper()}, {np.dtype(dtype)}",
            *run(sys.executable, READ, path),
        ]
        path.unlink()


def write_sources(folder, count):
    """Write simulated nebulae as Pan-STARRS serves them, with its header if at hand."""
    cards = fits.Header()
    if data := os.environ.get("ASTROSIFT_TEST_DATA"):
        cards = fits.getheader(next(Path(data, "archives/ps1").glob("*.fits")))
    for seed in range(count):
        image = make_nebula_image(
            bands=list("grizy"), pixels=600, field=150 * u.arcsec, seed=seed
        )
        for band, plane in image.bands.items():
            cards["HIERARCH FPA.FILTER"] = f"{band}.00000"
            fits.writeto(folder / f"pn{seed}_{band}.fits", plane, cards, "ignore")


def tables():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--beside", help="the Python of another version, to compare")
    beside = parser.parse_args().beside
    with tempfile.TemporaryDirectory() as name:
        frames = list(frame_rows(Path(name)))
        write_sources(Path(name), 6)
        versions = {"This": sys.executable, "The other": beside}
        for version, python in versions.items():
            if python:
                print(
                    f"{version}: prepare takes {run(python, PREPARE, name)[0]} s a source"
                )
    return {
        "camera-frame": [["File", "Seconds", "Peak memory (GB)"], *frames],
    }
