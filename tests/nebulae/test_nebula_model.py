"""The shipped model, as users meet it."""

import io
from importlib.resources import files

import astropy.units as u
import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from astropy.io import fits
from PIL import Image

import astrosift
from astrosift import ImageResource, Model, Recipe, Source
from astrosift._model.analysis import Analysis
from astrosift._report.pictures import draw_sources
from astrosift._running.runner import Runner
from astrosift.datasets import make_nebula_picture
from astrosift.plugins.models.nebulae._demo import demo_sources

COORD = SkyCoord(289.617, 6.539, unit="deg")


def classify(inputs, **options):
    return astrosift.classify("nebula", inputs, workers=1, **options)


@pytest.fixture(scope="module")
def ring():
    return make_nebula_picture("ring", size=80 * u.arcsec, brightness=3, seed=0)


def test_is_small_and_made_by_its_recipe():
    assert (
        len((files("astrosift.plugins.recipes") / "nebula.model").read_bytes()) < 10e6
    )
    assert Model.load("nebula").recipe == Recipe.read("nebula").resolved()


def test_demo_sources_get_their_labels():
    sources = demo_sources(np.random.default_rng(0))
    results = classify(sources)
    assert list(results["label"]) == [source.label for source in sources]
    assert list(results["kind"][3:]) == ["galaxy", "nebula", "star"]


def test_indifferent_to_how_the_picture_is_shown(ring):
    pixels = ring.data
    turned = [np.rot90(pixels, axes=(1, 2)), pixels[:, ::-1]]
    others = [pixels**0.5, pixels**1.6, pixels * [[[1]], [[0.8]], [[0.6]]]]
    results = classify([ring, *map(ring.with_data, turned + others), ring.resize(400)])
    assert set(results["label"]) == {"PN"}
    np.testing.assert_allclose(results["p_PN"][1:3], results["p_PN"][0], atol=1e-3)


def test_judges_the_target_and_not_the_middle_of_the_file(ring, tmp_path):
    wcs = ImageResource.sky_grid(COORD, 2.4 * u.arcsec, ring.shape)
    path = tmp_path / "plate.fits"
    fits.writeto(path, np.int16(3000 + 2e4 * ring["red"]), wcs.to_header())
    aside = COORD.directional_offset_by(0 * u.deg, 2.5 * u.arcmin)
    results = classify(
        [Source("on", files=path, coord=COORD), Source("off", files=path, coord=aside)]
    )
    assert list(results["label"]) == ["PN", "mimic"]


def test_picture_without_wcs_says_what_was_assumed(ring, tmp_path):
    ring.write_png(tmp_path / "ring.png")
    (row,) = classify([tmp_path / "ring.png"], report=tmp_path / "report.html")
    assert row["label"] == "PN"
    assert "centre" in row["notes"]
    assert "9 arcmin" in row["notes"]


def test_report_lays_the_evidence_over_the_sky(ring):
    source = Source("ring", data=ring)
    ((panel,),) = draw_sources(Analysis(Model.load("nebula")), [source], [{}], Runner())
    assert panel["view"] == "dss2" and panel["src"] and panel["attention"]


def test_map_of_evidence_lies_on_the_nebula(ring):
    head = Model.load("nebula").heads["network"]
    step = astrosift.registry().get("step", "rings")()
    (heat,) = head.classifier.explain(astrosift.stack_arrays([step(ring).arrays()]))[
        "close_up"
    ]
    peak = np.unravel_index(heat.argmax(), heat.shape)
    assert np.hypot(*np.subtract(peak, 56)) < 12


def test_position_is_fetched_from_dss2(ring, archive):
    wcs, content = (
        ImageResource.sky_grid(COORD, 2.4 * u.arcsec, ring.shape),
        io.BytesIO(),
    )
    fits.PrimaryHDU(np.uint8(255 * ring.data), wcs.to_header()).writeto(content)
    archive.route("alasky.cds.unistra.fr", content.getvalue())
    (row,) = classify([COORD])
    assert (row["label"], row["survey"]) == ("PN", "DSS2")
    assert archive.requests[0].query["hips"] == "CDS/P/DSS2/color"


@pytest.mark.parametrize("level", [0, 128, 255])
def test_blank_frame_is_out_of_range(tmp_path, level):
    Image.new("RGB", (225, 225), 3 * (level,)).save(tmp_path / "blank.jpg")
    assert classify([tmp_path / "blank.jpg"])["status"][0] == "out_of_range"


def test_real_cutouts(real_data):
    names = "pn/NGC0040.jpg", "galaxy/NGC0019.jpg", "star/NGC0008.jpg"
    results = classify([real_data / "nebulae/dss2-ngc" / name for name in names])
    assert list(results["label"]) == ["PN", "mimic", "mimic"]
    assert list(results["kind"][1:]) == ["galaxy", "star"]
    assert all("train" in notes for notes in results["notes"])


def test_real_images_from_elsewhere(real_data):
    folder = real_data / "nebulae"
    paths = [
        folder / "survey-fits/wise/SN2010H_W4.fits",
        folder / "survey-fits/ps1/galaxy_ps1_r.fits",
    ]
    paths += [
        folder / f"stellarium-dso/pn/{name}.jpg" for name in ("Abell33", "NGC2346")
    ]
    assert set(classify(paths)["status"]) == {"out_of_range"}
    assert classify([folder / "survey-fits/dss/HorseHead.fits"])["label"][0] == "mimic"
