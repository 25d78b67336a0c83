"""The cards of a model with several kinds of evidence, most of which a source lacks."""

import astropy.units as u
import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from astropy.table import Table
from page_parts import content_of, names, pixels
from playwright.sync_api import expect

import astrosift
from astrosift._report.panels import sky_panel
from astrosift.datasets import make_nebula_image, make_nebula_picture

GAIA = {"Gmag": [17.9], "BPmag": [17.0], "RPmag": [16.4]}


@pytest.fixture
def candidates():
    table = {"name": ["a"], "ra": [10.0], "dec": [20.0], **GAIA}
    return Table(table | {"w1mpro": [np.nan]})


def test_absent_evidence_is_no_picture_to_try_again(page, candidates, serve, tmp_path):
    results, asked = tmp_path / "results.ecsv", []
    astrosift.classify("nebula", catalog=candidates, output=results, offline=True)
    page.on("request", lambda request: asked.append(request.url))
    page.add_init_script("window.print = () => {}")
    page.goto(serve(results).url)
    expect(page.locator("#current img")).to_have_count(1)
    expect(page.locator("#current")).to_contain_text("picture abstained: offline")
    expect(page.get_by_role("button", name="Try again")).to_have_count(0)
    page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#current img")).to_have_count(1)
    assert sum("/pictures/" in url for url in asked) == 1

    page.click("#print")
    expect(page.locator("#shortlisted")).to_contain_text("had no image of the sky")


def test_a_measured_picture_is_shown_once(page, tmp_path):
    picture = make_nebula_picture("ring", size=80 * u.arcsec, seed=0)
    shifted = picture.replace(
        bands={k: np.roll(picture[k], 6, 0) for k in picture.bands}
    )
    source, path = (
        astrosift.Source("a", data=shifted, simulated=True),
        tmp_path / "a.html",
    )
    astrosift.measure("nebula", source, report=path, offline=True)
    shown = [one for one in content_of(path)["pictures"]["0"] if not one.get("finder")]
    assert [one["caption"].split()[0] for one in shown if "src" in one] == [
        "dss2",
        "the",
    ]
    points = np.array(shown[1]["outline"]) / shown[1]["size"]
    assert np.allclose((points.min(axis=0) + points.max(axis=0)) / 2, 0.5, atol=0.03)
    page.goto(path.as_uri())
    expect(page.locator(".card")).to_contain_text("gaia abstained")
    expect(page.locator(".card .outline")).to_have_count(1)
    expect(page.locator(".card .problem, .card a")).to_have_count(0)


def test_bands_from_several_files_have_units_and_no_link(page, tmp_path):
    image = make_nebula_image("round", bands=["r", "Ha"], seed=1)
    files = [tmp_path / f"night3-{band}-stack.fits" for band in image.bands]
    for band, file in zip(image.bands, files, strict=True):
        image.select(band).replace(wcs=None, coord=None).to_hdulist().writeto(file)
    source, path = astrosift.Source("night3-stack", files=files), tmp_path / "a.html"
    astrosift.measure("nebula", source, report=path, offline=True)
    page.goto(path.as_uri())
    expect(page.locator(".card figcaption").last).to_contain_text("images")
    expect(page.locator(".card a")).to_have_count(0)
    expect(page.locator(".facts div", has_text="flux Ha")).to_contain_text(
        "pixel values"
    )


def test_search_opens_with_its_field_and_is_reviewed(page, serve, on_disk, tmp_path):
    centre = SkyCoord(10, 20, unit="deg")
    grid = astrosift.ImageResource.sky_grid(centre, 1 * u.arcsec, (128, 128))
    field = make_nebula_image(bands=["Ha", "r"], seed=1).replace(wcs=grid, coord=None)
    known = Table({"name": ["mine"], "ra": [10.0], "dec": [20.0]})
    files = {"output": tmp_path / "found.ecsv", "report": tmp_path / "found.html"}
    found = astrosift.find(
        "nebula", field, known=known, offline=True, workers=1, **files
    )
    page.goto(files["report"].as_uri())
    expect(page.locator("h1")).to_contain_text("found by nebula")
    expect(page.locator("#fields img")).to_be_in_viewport()
    expect(page.locator("#run")).to_contain_text("searched Ha")
    assert names(page) == list(found["name"])
    page.select_option("#filter", "match: known")
    expect(page.locator(".card header")).to_contain_text("known: mine")

    page.goto(serve(files["output"]).url)
    expect(page.locator("#current .plot img")).to_be_visible()
    with page.expect_response("**/decisions/0"):
        page.keyboard.press("2")
    assert on_disk() == {found["name"][0]: ("PN", None)}


def test_prepare_is_brief_about_catalogues_without_a_match(candidates, tmp_path):
    for name in *(f"msx{band}_jy" for band in (8, 12, 14, 21)), "Jmag", "Hmag", "Kmag":
        candidates[name] = np.nan
    (row,) = astrosift.prepare(
        "nebula", catalog=candidates, output=tmp_path / "made", offline=True
    )
    assert "no msx, twomass: no counterpart" in row["notes"]


def test_a_margin_is_grey_and_a_hole_magenta():
    plane = np.ones((64, 64))
    plane[:, :16] = plane[24:40, 32:48] = np.nan
    shown = pixels(sky_panel("", astrosift.ImageResource({"r": plane}))["src"])
    assert np.allclose(shown[32, 4, :3], 64, atol=10)
    assert np.allclose(shown[32, 40, :3], [255, 0, 255], atol=20)
