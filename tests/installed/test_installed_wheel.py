"""Use the wheel and the example plugin as a user would, away from the checkout."""

import io
import subprocess
import sys
from pathlib import Path

import astropy.units as u
import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.table import Table
from astrosift_2mass.survey import TwoMASS

import astrosift
from astrosift.testing import check_survey


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        program = Path(sys.executable).with_name("astrosift")
        done = subprocess.run([program, *arguments], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    return command


def simulated_cutout(request):
    """A star in the north, a nebula in the south."""
    ra, dec, fov, size = (
        float(request.query[key]) for key in ("ra", "dec", "fov", "width")
    )
    shape = int(size), int(size)
    wcs = astrosift.ImageResource.sky_grid(
        SkyCoord(ra, dec, unit="deg"), fov / size * u.deg, shape
    )
    radius = np.hypot(*np.indices(shape) - size / 2)
    pixels = np.random.default_rng(int(ra)).normal(100, 1, shape)
    pixels += 50 * np.exp(-((radius / (2 if dec > 0 else 10)) ** 2))
    fits.PrimaryHDU(pixels, wcs.to_header()).writeto(content := io.BytesIO())
    return content.getvalue()


def test_the_checkout_is_not_what_runs():
    assert Path(astrosift.__file__).is_relative_to(sys.prefix)


def test_the_demo_shows_both_jobs_quietly(run):
    done = run("demo")
    assert "simulated" in done.stdout and "tensorflow" not in done.stderr.lower()
    for model in "nebula", "red-giant":
        assert "ok" in Table.read(f"astrosift-demo/{model}.ecsv")["status"]
        assert "data:image/" in Path(f"astrosift-demo/{model}.html").read_text("utf-8")


def test_a_real_spectrum(run, real_data):
    spectrum = real_data / "archives/kepler/bgcorr/1995859.txt.gz"
    done = run("classify", "red-giant", spectrum, "--numax", "46.1", "--dnu", "4.78")
    assert done.stdout.splitlines()[-1].split()[1:3] == ["ok", "HeB"]


def test_the_example_plugin_trains_and_classifies(run, archive):
    archive.route("alasky.cds.unistra.fr/", simulated_cutout)
    check_survey(TwoMASS(), astrosift.Source("a", coord=SkyCoord(1, 2, unit="deg")))
    assert "astrosift-2mass 1.0" in run("plugins").stdout

    known = {
        "ra": range(10, 30),
        "dec": [20, -20] * 10,
        "label": ["star", "nebula"] * 10,
    }
    Table(known).write("known.csv")
    run("train", "near-infrared", "--catalog", "known.csv", "-o", "jhk.model")
    run("classify", "jhk.model", "100 +5", "101 -5", "-o", "new.ecsv")
    results = Table.read("new.ecsv")
    assert results["label"].tolist() == ["star", "nebula"]
    assert set(results["survey"]) == {"2MASS"}
