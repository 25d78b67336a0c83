"""Rehearse ``astrosift train awang2020 --catalog hash`` against a loopback server.

    python -m benchmarks nebula_rehearsal [ROWS]

The rows are HASH's own, drawn at random, with two odd ones. The images are simulated,
at the sizes that are asked for, so the model's figures mean nothing. At first SHS is
down and a twentieth of the other requests fail. The run is killed, run to its end, and
run again once SHS is back. Needs ASTROSIFT_TEST_DATA. 60 rows take 4 minutes of CPU.
"""

import functools
import gzip
import io
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import astropy.units as u
import numpy as np
import pandas as pd
from astropy.coordinates import SkyCoord
from astropy.io import fits
from loopback import LoopbackArchive, Reply

from astrosift import ImageResource, Model
from astrosift.datasets import make_nebula_image

from ._nebula_data import DATA

CODES = {"True PN": "T", "Likely PN": "L", "Possible PN": "P", "New Candidates": "c"}
CODES |= {"galaxy": "G", "HII region": "HII", "Nova Shell": "nova"}
FAILING = 0.05
VARIANTS = 8
FEATURE_BYTES = 60_000  # of one object


def hash_rows(count):
    file = DATA / "hash-2024/hash_all_ids_status.csv"
    rows = pd.read_csv(file, encoding="cp1252").dropna(subset="Label")
    rows = rows.assign(status=rows["Label"].map(CODES).fillna("N"))
    labelled = rows[~rows["status"].isin(["L", "P", "c", "nova"])]
    drawn = labelled.sample(count + 1, random_state=0)
    drawn.loc[drawn.index[0], "DRAJ2000"] = 999.99999
    return pd.concat([drawn, rows[rows["status"] == "nova"][:1]])


@functools.cache
def simulated(kind, variant, pixels):
    image = make_nebula_image(
        kind,
        bands=["r"],
        pixels=pixels,
        size=20 * u.arcsec,
        brightness=30,
        seed=variant,
    )
    return image["r"].astype(np.float32)


class Sky(LoopbackArchive):
    """Every archive that the recipe asks, with faults."""

    def __init__(self, rows):
        super().__init__()
        self.rows, self.sent, self.is_broken = rows, 0, True
        self.rng, self.lock = np.random.default_rng(0), threading.Lock()
        lines = rows[["ID", "Name", "status", "DRAJ2000", "DDECJ2000"]].assign(size=20)
        heading = "HASH\tName\tPNstat\tRAJ2000\tDEJ2000\tMajDiam\n\t\t\t\t\t\n---\n"
        self.route(
            "vizier", heading + lines.to_csv(sep="\t", header=False, index=False)
        )
        self.route("alasky", self.hips2fits)
        self.route("ps1images.stsci.edu/cgi-bin/ps1filenames.py", self.listing)
        self.route("ps1images.stsci.edu/cgi-bin/fitscut.cgi", self.fitscut)
        self.route("www-wfau.roe.ac.uk/sss", self.shs_form)
        self.route("www-wfau.roe.ac.uk/tmp", self.shs_plate)

    def answer(self, request):
        with self.lock:
            fails = "wfau" in request.path or self.rng.random() < FAILING
        if self.is_broken and fails:
            self.requests.append(request)
            return Reply(status=503)
        reply = super().answer(request)
        with self.lock:
            self.sent += len(reply.body)
        return reply

    def cutout(self, ra, dec, pixels, field, has_holes=False):
        place = self.rows[["DRAJ2000", "DDECJ2000"]].to_numpy() - np.float64([ra, dec])
        row = self.rows.iloc[np.hypot(*place.T).argmin()]
        kind = {"T": "ring", "G": "galaxy", "HII": "hii"}.get(row["status"], "star")
        coord = SkyCoord(float(ra), float(dec), unit="deg")
        wcs = ImageResource.sky_grid(coord, field / pixels, (pixels, pixels))
        content = io.BytesIO()
        plane = simulated(kind, int(row["ID"]) % VARIANTS, pixels)
        plane = plane * np.nan if has_holes and row["ID"] % 2 else plane
        fits.PrimaryHDU(plane, wcs.to_header()).writeto(content)
        return content.getvalue()

    def hips2fits(self, request):
        query = request.query
        field = float(query["fov"]) * u.deg
        place, has_holes = (query["ra"], query["dec"]), "VPHAS" in query["hips"]
        return self.cutout(*place, int(query["width"]), field, has_holes)

    def listing(self, request):
        bands = "grizy" if float(request.query["dec"]) > -30 else ""
        return "\n".join(["filter filename", *(f"{band} {band}" for band in bands)])

    def fitscut(self, request):
        query, pixels = request.query, int(request.query["size"])
        return self.cutout(query["ra"], query["dec"], pixels, pixels / 4 * u.arcsec)

    def shs_form(self, request):
        at = SkyCoord(request.query["coords"], unit=("hourangle", "deg"))
        stem = f"http://www-wfau.roe.ac.uk/tmp/{at.ra.deg}_{at.dec.deg}"
        return " ".join(f"{stem}_{band}.fits.gz" for band in ("ha", "sr"))

    def shs_plate(self, request):
        ra, dec, _ = Path(request.path).name.split("_")
        return gzip.compress(self.cutout(ra, dec, 180, 2 * u.arcmin))


def train(sky, folder, kill_after=np.inf):
    """Run the command, perhaps until it has saved so many bytes; return what it did."""
    output, log = Path(folder, "run/pn.model"), Path(folder, "log")
    output.parent.mkdir(exist_ok=True)
    command = [sys.executable, "-m", "astrosift", "train", "awang2020"]
    environment = {"ASTROSIFT_MIRROR": sky.url, "ASTROSIFT_CACHE": f"{folder}/cache"}
    sky.requests.clear()
    sky.sent = 0
    with (
        log.open("w") as messages,
        subprocess.Popen(
            [*command, "--catalog", "hash", "-o", output, "--workers", "1"],
            env=os.environ | environment,
            stderr=messages,
        ) as process,
    ):
        while process.poll() is None:
            if kill_after < np.inf and saved(output.parent) > kill_after:
                process.kill()
            time.sleep(0.5)
    print(text := log.read_text())
    reused = re.search(r"Reused (\d+)", text)
    cells = [len(sky.requests), f"{sky.sent / 1e6:.0f}", reused[1] if reused else 0]
    if process.returncode < 0:
        return [*cells, "", "", "killed"]
    training = Model.load(output).training
    lacking = sum(training["failed_views"].values())
    return [*cells, training["left_out"].get("failed", 0), lacking, process.returncode]


def saved(folder):
    return sum(one.stat().st_size for one in folder.rglob("*") if one.is_file())


def tables():
    count = int(sys.argv[1]) if sys.argv[1:] else 300
    with Sky(hash_rows(count)) as sky, tempfile.TemporaryDirectory() as folder:
        a_third = count * FEATURE_BYTES / 3
        rows = [
            ["SHS down, other requests failing", *train(sky, folder, a_third)],
            ["The same, resumed", *train(sky, folder)],
        ]
        sky.is_broken = False
        rows.append(["Every service back", *train(sky, folder)])
    heading = [f"Run, on {count} rows", "Requests", "MB", "Objects reused"]
    heading += ["Objects lost", "Objects without a view", "Exit status"]
    return {"nebula-rehearsal": [heading, *rows]}
