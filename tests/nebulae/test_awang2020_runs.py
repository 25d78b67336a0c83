"""The paper's recipes, from catalogue to report, against a simulated sky."""

import io

import astropy.units as u
import numpy as np
import pytest
from astropy.coordinates import SkyCoord

import astrosift
from astrosift import Recipe, Source
from astrosift.datasets import make_nebula_image
from astrosift.plugins.surveys.catalogs import SizeAndLatitude
from astrosift.testing import check_survey

pytestmark = pytest.mark.usefixtures("backbone")

VOTERS = ["optical", "quotient", "wise432", "panstarrs-plain"]
HIPS_BANDS = {"halpha": "Ha", "blue": "B", "red": "R", "NIR": "I"}
OBJECTS = [
    *[("bipolar", "T", "B"), ("elliptical", "T", "E"), ("round", "T", "R")] * 5,
    *[("galaxy", "G", ""), ("star", "Em*", "")] * 7,
    *[("hii", "HII", ""), ("ring", "L", ""), ("star", "P", "")],
]
# Along the northern plane, where IPHAS is, with right ascensions that number them.
POSITIONS = SkyCoord(300 + 0.01 * np.arange(len(OBJECTS)), 30, unit="deg")


def cutout(query, band, field):
    number = round((float(query["ra"]) - 300) / 0.01)
    image = make_nebula_image(
        OBJECTS[number][0],
        bands=[band],
        pixels=48,
        field=field,
        size=field / 2.5,
        brightness=30,
        stars=15,
        coord=POSITIONS[number],
        seed=number,
    )
    content = io.BytesIO()
    image.to_hdulist().writeto(content)
    return content.getvalue()


def hips2fits(request):
    band = request.query["hips"].split("/")[-1]
    field = float(request.query["fov"]) * u.deg
    return cutout(request.query, HIPS_BANDS.get(band, band), field)


def panstarrs_files(request):
    uncovered = float(request.query["ra"]) < 300.005
    return "\n".join(
        ["filter filename", *(f"{b} {b}" for b in "grizy" if not uncovered)]
    )


@pytest.fixture
def sky(archive):
    rows = [
        f"{number}\tSim {number}\t{status}\t{at.ra.deg}\t{at.dec.deg}\t{20 + number % 4}\t{shape}"
        for number, ((_, status, shape), at) in enumerate(
            zip(OBJECTS, POSITIONS, strict=True)
        )
    ]
    names = "HASH\tName\tPNstat\tRAJ2000\tDEJ2000\tMajDiam\tmainClass"
    archive.route("vizier.cds.unistra.fr", "\n".join([names, "\t" * 6, "---", *rows]))
    archive.route("alasky.cds.unistra.fr", hips2fits)
    archive.route("ps1images.stsci.edu/cgi-bin/ps1filenames.py", panstarrs_files)
    archive.route(
        "ps1images.stsci.edu/cgi-bin/fitscut.cgi",
        lambda request: cutout(request.query, request.query["red"], 12 * u.arcsec),
    )


def quick(name, **settings):
    small = {
        "backbone": "mobilenetv2",
        "pixels": 64,
        "epochs": 5,
        "learning_rate": 1e-3,
    }
    settings |= {f"classifier.{key}": value for key, value in small.items()}
    return Recipe.read(name).with_settings(settings)


def test_planetary_nebulae_from_catalogue_to_report(sky, tmp_path):
    recipe = quick("awang2020", **{"training.holdout": [0.2, 0.3]})
    path, report = tmp_path / "pn.model", tmp_path / "report.html"
    model = astrosift.train(recipe, catalog="hash", output=path, workers=1)
    accuracy = {
        r["scope"]: r["value"] for r in model.figures if r["metric"] == "accuracy"
    }
    assert accuracy.keys() >= {"model", "without ties", "joint", "baseline", *VOTERS}
    assert min(accuracy["model"], accuracy["joint"]) >= 0.85 > accuracy["baseline"]
    assert "mobilenetv2, frozen" in model.card
    assert "wise432 takes only the bands W2, W3, W4" in model.card
    paper, here = model.card.split("Beside the paper")[1].splitlines()[2].split()[2:4]
    assert (paper, here) == ("0.84", f"{accuracy['optical']:.2f}")

    some = astrosift.registry().get("catalog", "hash")()[[0, 1, 15, 16, 30, 31]]
    evaluation = astrosift.evaluate(path, catalog=some, report=report, workers=1)
    results = evaluation.results
    assert list(results["label"]) == ["PN", "PN", "mimic", "mimic", "PN", "mimic"]
    assert "not clearly above the majority" in model.training["withheld"]["kind"]
    assert [views.split() for views in results["views"][:2]] == [VOTERS[:3], VOTERS]
    assert "baseline" in report.read_text()


def test_morphology_from_catalogue_to_figures(sky):
    others = {f"views.{name}": None for name in VOTERS if name != "quotient"}
    recipe = quick("awang2020-morphology").with_settings(others)
    model = astrosift.train(recipe, catalog="hash", workers=1)
    assert set(model.figures["scope"]) >= {"bipolar against the rest", "baseline"}
    assert model.training["classes"] == {"bipolar": 4, "elliptical": 4, "round": 4}


def test_recipes_hold_the_papers_settings():
    recipe, morphology = Recipe.read("awang2020"), Recipe.read("awang2020-morphology")
    assert recipe.voters == dict.fromkeys(VOTERS, 1)
    assert (recipe.training.holdout, recipe.training.balance) == ((0.1, 0.1), True)
    paper = {"backbone": "densenet201", "epochs": 100, "batch_size": 64}
    paper |= {"learning_rate": 1e-4, "fine_tune": 0}
    for view in VOTERS:
        assert recipe.build_classifier(view).get_params().items() >= paper.items()
    assert all(view == recipe.views[name] for name, view in morphology.views.items())


def test_baseline_sees_size_and_latitude():
    coord = SkyCoord(10, -20, unit="deg", frame="galactic")
    source = Source("a", coord=coord, size=100 * u.arcsec)
    check_survey(SizeAndLatitude(), source, uncovered=Source("b"))
    found = SizeAndLatitude().fetch(source).arrays()
    assert found == pytest.approx({"log_size": 2, "latitude": 20})
