"""Carrying sources out of a page: as a catalogue, and as finder charts."""

import csv
import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

import astropy.units as u
import numpy as np
import pytest
import toy
from astropy.coordinates import SkyCoord
from astropy.table import Table
from astropy.utils import iers
from page_parts import content_of, names, press, shows
from playwright.sync_api import expect

import astrosift
from astrosift._report import gallery

TARGET = SkyCoord(30 * u.deg, 60 * u.deg)


def downloaded(page):
    with page.expect_download() as started:
        page.click("#download")
    path = started.value.path().with_suffix(".csv")
    started.value.save_as(path)
    with path.open(encoding="utf-8", newline="") as file:
        return path, list(csv.DictReader(file))


def test_every_page_is_downloaded_in_order_as_a_catalogue(page, report, sources_of):
    sources = sources_of({f"={row}, é": row / 20 for row in range(30)})
    catalog = Table(
        {
            "name": [one.name for one in sources],
            "path": [str(one.files[0]) for one in sources],
            "ra": np.r_[359.9999999, np.arange(29) * 12.3456789],
            "dec": np.r_[29.99999999, -np.arange(29) / 7],
            "source_id": 4089517157442187008 + np.arange(30),
            "code": ["007"] * 30,
            "label": ["other"] * 30,
        }
    )
    page.goto(report(catalog=catalog).as_uri())
    page.select_option("#sort", "Input order")
    expect(page.locator("#unplaced")).to_be_empty()
    path, rows = downloaded(page)

    back = astrosift.Catalog(path)
    assert [one.name for one in back] == list(catalog["name"])
    # No answer of ours passes for a value that the user gave.
    assert {(one.label, one.value("brightness")) for one in back} == {("other", None)}
    assert [row["source_id"] for row in rows] == list(map(str, catalog["source_id"]))
    assert (rows[0]["ra_hms"], rows[0]["dec_dms"]) == ("00:00:00.000", "+30:00:00.00")
    last = rows[-1]
    assert (last["name"], last["code"], last["rank"]) == ("'=29, é", "007", "1")
    assert (last["label"], last["brightness"]) == ("sought", "1.45")
    assert float(last["p_sought"]) + float(last["p_other"]) == pytest.approx(1)
    given = SkyCoord(catalog["ra"], catalog["dec"], unit="deg")
    written = [f"{row['ra_hms']} {row['dec_dms']}" for row in rows]
    for read in (
        SkyCoord([one.coord for one in back]),
        SkyCoord(written, unit="hourangle,deg"),
    ):
        assert read.separation(given).max() < 0.02 * u.arcsec


def test_shortlist_of_a_review_finds_its_files_again(page, model, results_of, serve):
    page.goto(serve(results_of()).url)
    press(page, "1", "unsure")
    path, rows = downloaded(page)
    assert [row["your_label"] for row in rows] == ["", "", "other", ""]
    again = astrosift.classify(model, catalog=path, workers=1)
    assert list(again["label"]) == [row["label"] for row in rows]


def test_shortlist_of_a_report_keeps_the_files_of_placed_sources(
    page, report, model, sources_of, tmp_path
):
    page.goto(report(sources_of({"a": 2}, coord=TARGET)).as_uri())
    beside = downloaded(page)[0].rename(tmp_path / "my data" / "shortlist.csv")
    again = astrosift.classify(model, catalog=beside, workers=1, offline=True)
    assert list(again["label"]) == ["sought"]


def test_earlier_ticks_are_only_offered_in_a_bookmarked_list(page, report):
    url = report(
        [astrosift.Source(name, data=x) for name, x in {"a": 2, "b": -2}.items()]
    ).as_uri()
    page.goto(url)
    page.get_by_label("Shortlist b").check()
    later = page.context.new_page()
    later.goto(f"{url}#show=sought")
    later.reload()
    assert [row["name"] for row in downloaded(later)[1]] == ["a"]
    later.get_by_role("button", name="Add 1 earlier tick").click()
    assert [row["name"] for row in downloaded(later)[1]] == ["b"]


def test_top_cut_and_ticks_choose_and_missing_positions_are_told(page, report):
    sources = [
        astrosift.Source(name, data=x)
        for name, x in zip("abcd", [1, 3, -2, 2], strict=True)
    ]
    sources.append(astrosift.Source("placed", data=0.2, coord=TARGET))
    page.goto(report(sources).as_uri())

    def shortlisted():
        return [row["name"] for row in downloaded(page)[1]]

    page.fill("#least", "0.5")
    assert shortlisted() == ["b", "d", "a", "placed"]
    expect(page.locator("#unplaced")).to_have_text("3 of them have no position.")
    page.fill("#top", "2")
    page.click("#tick-all")
    page.fill("#top", "")
    page.get_by_label("Shortlist placed").check()
    page.get_by_label("Shortlist d").uncheck()
    page.reload()
    page.select_option("#sort", "Most uncertain first")
    page.fill("#search", "nothing like it")
    assert shortlisted() == ["placed", "b"]

    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.click("#copy")
    expect(page.locator("#shortlisted")).to_contain_text("Copied")
    lines = page.evaluate("navigator.clipboard.readText()").splitlines()
    assert lines[1].split("\t")[:4] == ["placed", "30", "60", "02:00:00.000"]


def test_manual_passes_a_shortlist_to_astroplan(page, report, monkeypatch, capsys):
    pytest.importorskip("astroplan")
    places = {"M 57": (283.4, 33.0), "southern": (283.4, -80), "by day": (100, 20)}
    sources = [
        astrosift.Source(name, data=1.0, coord=SkyCoord(*place, unit="deg"))
        for name, place in places.items()
    ]
    page.goto(report([*sources, astrosift.Source("unplaced", data=1.0)]).as_uri())
    path, _ = downloaded(page)
    monkeypatch.chdir(path.rename(path.with_name("shortlist.csv")).parent)
    manual = (Path(__file__).parents[2] / "docs/review.rst").read_text("utf-8")
    blocks = re.findall(r":: python\n((?:\n| .*\n)+)", manual)
    (example,) = (block for block in blocks if "astroplan" in block)
    # Reading the real tables of the Earth's rotation takes seconds, and changes nothing.
    steady = {"MJD": [60000, 61000] * u.d, "UT1_UTC": [0, 0] * u.s}
    steady |= dict.fromkeys(["PM_x", "PM_y"], [0, 0] * u.arcsec)
    with (
        iers.conf.set_temp("auto_download", False),
        iers.conf.set_temp("auto_max_age", None),
        iers.earth_orientation_table.set(iers.IERS_B(steady)),
    ):
        exec(textwrap.dedent(example), {})
    rows = capsys.readouterr().out.splitlines()[2:]
    assert ["True" in row for row in rows] == [True, False, False]


@dataclass(frozen=True)
class TurnedSky(astrosift.Step):
    """Makes 200 arcsec of sky with north to the right, east up and the target off centre."""

    def apply(self, resource):
        wcs = astrosift.ImageResource.sky_grid(TARGET, 2 * u.arcsec, (100, 100))
        wcs.wcs.pc, wcs.wcs.crpix = [[0, -1], [1, 0]], [30.5, 70.5]
        plane = np.zeros((100, 100))
        plane[65:75, 25:35] = 100 + resource.data["x"][0]
        return astrosift.ImageResource(
            {"r": plane}, wcs=wcs, coord=TARGET, **resource.context
        )


@pytest.fixture(scope="module")
def sky_model(model):  # which registers the classifier
    astrosift.register("toy-turned-sky")(TurnedSky)
    settings = {"views.main.steps": ["toy-turned-sky"]}
    recipe = toy.recipe(settings | {"views.main.classifier": "toy-attentive"})
    return astrosift.train(recipe, catalog=toy.sources(20), workers=1)


def test_marks_give_scale_north_and_target(page, report, sky_model):
    page.goto(report(astrosift.Source("a", data=2.0), sky_model).as_uri())
    expect(page.locator(".facts")).to_contain_text("30.00000 +60.00000")  # the image's
    marks = page.locator(".marks").first

    def box(selector):
        return marks.locator(selector).last.evaluate(
            """(node) => {
                const { x, y, width, height } = node.getBBox();
                return { x: x + width / 2, y: y + height / 2, width };
            }"""
        )

    expect(marks.locator(".scale-bar")).to_have_text("30″")
    assert box(".scale-bar path")["width"] == pytest.approx(15)
    north, east = box(".compass text:text-is('N')"), box(".compass text:text-is('E')")
    assert north["x"] - east["x"] == pytest.approx(14, abs=1)
    assert north["y"] - east["y"] == pytest.approx(14, abs=1)
    target = box(".target path")
    assert (target["x"], target["y"]) == pytest.approx((30, 30))
    covers = "(path, x) => path.isPointInStroke({ x, y: 30 })"
    ticks = marks.locator(".target .halo")
    assert [ticks.evaluate(covers, x) for x in (30, 35, 42)] == [False, False, True]


def test_ticks_stand_outside_a_large_target(page, report, sky_model):
    source = astrosift.Source("a", data=2.0, size=100 * u.arcsec)
    page.goto(report(source, sky_model).as_uri())
    ticks = page.locator(".target .halo").first
    covers = "(path, x) => path.isPointInStroke({ x, y: 30 })"
    assert [ticks.evaluate(covers, x) for x in (42, 54, 65)] == [False, False, True]


def test_more_sources_keep_a_chart_than_all_their_pictures(
    report, sky_model, monkeypatch
):
    monkeypatch.setattr(gallery, "MAX_PICTURED", 1)
    monkeypatch.setattr(gallery, "MAX_CHARTED", 3)
    pictures = content_of(report([1.0, 2.0, -1.0, 0.5, -2.0], sky_model))["pictures"]
    kept = {row: ["attention" in one for one in pictures[row]] for row in pictures}
    assert kept == {"1": [True], "0": [False], "3": [False]}


@pytest.mark.parametrize("where", ["report", "review"])
def test_charts_print_one_source_to_a_page(
    page, sky_model, sources_of, serve, tmp_path, where
):
    meta = {f"number {k}": k for k in range(12)} | {"label": "mine"}
    meta |= {f"column {k}": "long text " * 20 for k in range(40)}
    sources = sources_of(
        {"a": 1, "b": 2, "c": "absent", "d": -2},
        coord=TARGET,
        meta=meta,
    )
    files = {"output": tmp_path / "r.ecsv", "report": tmp_path / "r.html"}
    astrosift.classify(sky_model, sources, workers=1, **files)
    page.add_init_script("window.print = () => { window.printed = true; }")
    if where == "review":
        page.goto(serve(files["output"], sky_model).url)
        page.locator("#rows .opener").last.click()
        shows(page, "model: other")
        press(page, "2", "model: sought")
    else:
        page.goto(files["report"].as_uri())
    assert names(page) == ["b", "a", "d", "c"]
    page.click("#print")
    expect(page.locator(".chart h2")).to_have_text(["b", "a", "d"])
    expect(page.locator(".chart .target")).to_have_count(3)
    expect(page.locator(".chart").last).to_contain_text("02:00:00.000")
    own = "sought" if where == "review" else "mine"
    expect(page.locator(".chart header").last).to_contain_text(f"your label: {own}")
    expect(page.locator(".chart").last).to_contain_text("long text")  # before numbers
    expect(page.locator("#uncharted")).to_contain_text(
        "1 source (for 1, the run had no"
    )

    def sheets(**paper):
        return len(re.findall(rb"/Type /Page\b", page.pdf(**paper)))

    assert sheets(format="A4") == sheets(format="Letter", landscape=True) == 3
    page.go_back()
    page.locator("#rows").get_by_label("Shortlist c").check()
    page.click("#print")
    expect(page.locator("#shortlisted")).to_contain_text("Left out of the charts")
    expect(page.locator("#preview")).to_be_hidden()
    page.locator("#rows").get_by_label("Shortlist a").check()
    assert sheets() == 1  # the browser's own Print
