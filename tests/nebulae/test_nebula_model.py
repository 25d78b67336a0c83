"""The shipped model, as users meet it."""

import io
import subprocess
import sys
from importlib.resources import files

import astropy.units as u
import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from astropy.io import fits
from catalogs.test_catalog_surveys import ADDRESS, vizier
from PIL import Image
from scipy.special import logit

import astrosift
from astrosift import ImageResource, Model, Recipe, Source
from astrosift.datasets import make_nebula_picture
from astrosift.plugins.models.nebulae._demo import demo_sources
from astrosift.plugins.steps.pictures import FindTarget, Rings

pytestmark = pytest.mark.usefixtures("backbone")

COORD = SkyCoord(289.617, 6.539, unit="deg")
# Kind, size and brightness of a simulated picture, and its p_PN.
PINNED = {
    ("ring", 80, 3): 0.9999901892,
    ("elliptical", 50, 6): 0.9993817127,
    ("elliptical", 40, 1): 0.9572261767,
    ("galaxy", 160, 3): 0.0001907116,
    ("galaxy", 90, 5): 0.0019034704,
    ("hii", 240, 4): 0.0005283515,
}


def classify(inputs, offline=True, **options):
    return astrosift.classify("nebula", inputs, workers=1, offline=offline, **options)


@pytest.fixture(scope="module")
def ring():
    return make_nebula_picture("ring", size=80 * u.arcsec, brightness=3, seed=0)


def test_is_small_and_made_by_its_recipe():
    assert (
        len((files("astrosift.plugins.recipes") / "nebula.model").read_bytes()) < 10e6
    )
    shipped, recipe = Model.load("nebula").recipe, Recipe.read("nebula")
    assert shipped.card.startswith(recipe.card.strip())  # and then has its figures
    assert shipped == recipe.with_settings({"card": shipped.card}).resolved()


def test_demo_sources_get_their_labels():
    sources = demo_sources(np.random.default_rng(0))
    results = classify(sources)
    assert list(results["label"]) == [one.label for one in sources[:-1]] + [""]
    assert list(results["kind"][3:5]) == ["galaxy", "nebula"]
    assert list(results["views"][4:8]) == ["picture", "gaia", "gaia", "infrared"]


def test_pinned_probabilities():
    pictures = [
        make_nebula_picture(kind, size=size * u.arcsec, brightness=brightness, seed=1)
        for kind, size, brightness in PINNED
    ]
    found = classify(pictures)["p_PN"].filled(0.5)
    np.testing.assert_allclose(logit(found), logit(list(PINNED.values())), atol=0.02)


def test_pictures_need_no_tensorflow(ring, tmp_path):
    ring.write_png(path := tmp_path / "ring.png")
    program = (
        "import sys, astrosift;"
        "results = astrosift.classify('nebula', sys.argv[1], offline=True, workers=1);"
        "print(results['label'][0], 'tensorflow' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", program, path], text=True)
    assert printed.split() == ["PN", "False"]


def test_close_up_unlike_the_training_pictures_is_refused(ring):
    arrays = Rings()(FindTarget()(ring)).arrays()
    stripes = np.broadcast_to(np.arange(96)[:, None, None] // 6 % 2, (96, 96, 3))
    X = astrosift.stack_arrays([arrays, arrays | {"close_up": stripes}])
    own, other = Model.load("nebula").heads["picture"].classifier.screen(X)
    assert not own
    assert other.cause == "unfamiliar"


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
    assert results["label"][0] == "PN"
    assert results["p_PN"].mask[1]


def test_picture_without_wcs_says_what_was_assumed(ring, tmp_path):
    ring.write_png(tmp_path / "ring.png")
    (row,) = classify([tmp_path / "ring.png"], report=tmp_path / "report.html")
    assert row["label"] == "PN"
    assert "centre" in row["notes"]
    assert "9 arcmin" in row["notes"]


def test_map_of_evidence_lies_on_the_nebula(ring):
    head = Model.load("nebula").heads["picture"]
    X = astrosift.stack_arrays([Rings()(FindTarget()(ring)).arrays()])
    (heat,) = head.classifier.explain(X)["close_up"]
    peak = np.unravel_index(heat.argmax(), heat.shape)
    assert np.hypot(*np.subtract(peak, 56)) < 12


def test_position_is_fetched_from_dss2(ring, archive):
    wcs, content = (
        ImageResource.sky_grid(COORD, 2.4 * u.arcsec, ring.shape),
        io.BytesIO(),
    )
    fits.PrimaryHDU(np.uint8(255 * ring.data), wcs.to_header()).writeto(content)
    archive.route("alasky.cds.unistra.fr", content.getvalue())
    archive.route(ADDRESS, vizier)
    (row,) = classify([COORD], offline=False)
    assert (row["label"], row["survey_dss2"]) == ("PN", "DSS2")
    asked = [one.query["hips"] for one in archive.requests if "hips" in one.query]
    assert asked == ["CDS/P/DSS2/color"]


@pytest.mark.parametrize("level", [0, 128, 255])
def test_blank_frame_is_out_of_range(tmp_path, level):
    Image.new("RGB", (225, 225), 3 * (level,)).save(tmp_path / "blank.jpg")
    assert classify([tmp_path / "blank.jpg"])["status"][0] == "out_of_range"


def test_real_cutouts(real_data):
    names = "pn/NGC0040.jpg", "galaxy/NGC0019.jpg", "star/NGC0008.jpg"
    results = classify([real_data / "nebulae/dss2-ngc" / name for name in names])
    assert list(results["label"][:2]) == ["PN", "mimic"]
    assert (results["kind"][1], results["cause"][2]) == ("galaxy", "starlike")
    assert all("train" in notes for notes in results["notes"][:2])


def test_real_marked_and_shifted_pictures(real_data):
    names = "off30_NGC0040.png", "hotpixel_NGC0040.fits"
    names += "cross_NGC0040.png", "reticle_NGC2247.png"
    results = classify([real_data / "failing/images" / name for name in names])
    assert list(results["label"][:2]) == ["PN", "PN"]
    assert list(results["cause"][2:]) == ["marked", "marked"]


def test_real_nebulae_that_dss2_cannot_show_are_not_mimics(real_data):
    results = classify([], catalog=real_data / "nebulae/dss2-faint/labels.csv")
    assert len(results) == 43
    assert list(results["label"]).count("mimic") <= 4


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
    (dark_cloud,) = classify([folder / "survey-fits/dss/HorseHead.fits"])
    assert dark_cloud["cause"] == "not_seen"
