import base64
import io
import json
import re
from dataclasses import replace
from urllib.parse import parse_qs, urlsplit

import astropy.units as u
import numpy as np
import pytest
import toy
from astropy.coordinates import SkyCoord
from astropy.table import vstack
from PIL import Image
from playwright.sync_api import expect

import astrosift
from astrosift._model.analysis import Analysis
from astrosift._report import pages, write_results_report
from astrosift._report.listing import without_folders
from astrosift._running.runner import Runner

AWKWARD = [
    "</script><script>window.ran=1</script>",
    "<img src=x onerror=ran=1>",
    "=1+1",
]
AWKWARD += ["../x", "+30 3639", "{{ 1 + 1 }}", "<!--<script>", "A&B #2 é"]


@pytest.fixture
def report(model, tmp_path):
    def write(sources, model=model, workers=1):
        path = tmp_path / "report.html"
        astrosift.classify(model, sources, report=path, workers=workers)
        return path

    return write


def content_of(path):
    return json.loads(re.search(r'id="content">(.*)</script>', path.read_text())[1])


def pixels(address):
    picture = Image.open(io.BytesIO(base64.b64decode(address.split(",")[1])))
    return np.asarray(picture.convert("RGBA"))


def names(page):
    return page.locator("#rows h3").all_text_contents()


def changed(model, **settings):
    return replace(model, recipe=model.recipe.with_settings(settings))


def test_ranks_sorts_filters_and_searches(page, report, sources_of):
    contents = {"NGC 40": -3, "NGC 246": 2, "NGC 7": 0.1, "IC 1": 5000, "IC 2": None}
    page.goto(report(sources_of(contents)).as_uri())
    assert names(page) == ["NGC 246", "NGC 7", "NGC 40", "IC 1", "IC 2"]
    assert page.locator(".tile strong").all_text_contents() == ["2", "1", "1", "1"]
    page.select_option("#sort", "Most uncertain first")
    assert names(page)[:3] == ["NGC 7", "NGC 246", "NGC 40"]
    page.select_option("#sort", "brightness, lowest first")
    assert names(page) == ["NGC 40", "NGC 7", "NGC 246", "IC 1", "IC 2"]
    page.select_option("#sort", "Name")
    assert names(page) == ["IC 1", "IC 2", "NGC 7", "NGC 40", "NGC 246"]
    page.fill("#search", "saturated")
    assert names(page) == ["IC 1"]
    page.fill("#search", "ngc2")
    assert names(page) == ["NGC 246"]
    page.select_option("#filter", "other")
    assert names(page) == []


@pytest.mark.parametrize("width", [1280, 360])
def test_shows_views_votes_and_model_offline(page, report, voting_model, width):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.set_viewport_size({"width": width, "height": 800})
    path = report(astrosift.Source("long" * 40, data=2.0), voting_model)
    page.goto(path.as_uri())
    assert [url for url in asked if not url.startswith("data:")] == [path.as_uri()]
    assert page.evaluate("document.documentElement.scrollWidth") == width
    expect(page.locator(".votes")).to_contain_text("infrared: sought")
    expect(page.locator(".attention")).to_have_count(2)
    assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
    for fact in voting_model.checksum, astrosift.__version__, "Made of toys.":
        expect(page.locator("#model")).to_contain_text(fact)
    expect(page.locator("#simulated, #pictured")).to_have_count(0)


def test_attention_lies_on_what_was_looked_at(report):
    (panel,) = content_of(report(astrosift.Source("a", data=2.0)))["pictures"]["0"]
    for plane in pixels(panel["src"])[..., 0], pixels(panel["attention"])[..., 3]:
        quarters = plane.reshape(2, len(plane) // 2, 2, -1).mean(axis=(1, 3))
        assert (quarters > 100).tolist() == [[True, False], [False, False]]


def test_names_stay_text_in_cards_and_links(page, report, sources_of):
    page.goto(report(sources_of(dict.fromkeys(AWKWARD, 1))).as_uri())
    assert names(page) == AWKWARD
    assert page.evaluate("window.ran") is None
    for text, key in ("SIMBAD", "Ident"), ("Aladin", "target"):
        links = page.get_by_role("link", name=text).all()
        queries = [urlsplit(link.get_attribute("href")).query for link in links]
        assert [parse_qs(query)[key][0] for query in queries] == AWKWARD


def test_links_prefer_the_position(page, report):
    coord = SkyCoord(10.5 * u.deg, -0.25 * u.deg).galactic
    sources = [astrosift.Source("a", coord=coord, data=2.0)]
    sources += [astrosift.Source("kplr001995859_llc.fits", data=1.0)]
    page.goto(report(sources).as_uri())
    links = [link.get_attribute("href") for link in page.locator(".links a").all()]
    queries = [parse_qs(urlsplit(link).query) for link in links]
    assert queries[0]["Coord"] == queries[1]["target"] == ["10.50000 -0.25000"]
    assert queries[2]["Ident"] == ["KIC 1995859"]


def test_holds_no_folders(report, sources_of, tmp_path):
    text = report(sources_of({"here": 1, "gone": None})).read_text()
    assert "there is no file 1.txt" in text
    assert tmp_path.name not in text
    assert "my data" not in text


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("denied: '/home/ann/.cache/x.fits'", "denied: 'x.fits'"),
        (r"cannot read C:\Users\ann\x.fits", "cannot read x.fits"),
        ("https://archive.example/a/b, in ppm²/µHz", None),
        ("S/N of 3 / 4 and/or ../x/y", None),
    ],
)
def test_only_absolute_paths_are_cut(text, shown):
    assert without_folders(text) == (shown or text)


def test_large_run_pictures_the_best_and_the_most_uncertain(
    page, model, tmp_path, monkeypatch
):
    monkeypatch.setattr(pages, "MAX_PICTURED", 2)
    values = [-3.0, 0.1, 4.0, 2.0]
    sources = [astrosift.Source(f"x {value}", data=value) for value in values]
    results = vstack([astrosift.classify(model, sources, workers=1)] * 2500)
    results.meta["simulated"] = True
    path = tmp_path / "report.html"
    write_results_report(
        results, Analysis(model), sources * 2500, Runner(workers=1), path
    )
    assert set(content_of(path)["pictures"]) == {"1", "2"}
    assert path.stat().st_size < 1.5e6

    page.goto(path.as_uri())
    expect(page.locator("#pictured")).to_contain_text("pictures of 2 sources")
    expect(page.locator("#simulated")).to_be_visible()
    assert names(page) == ["x 4.0"] * 25
    page.get_by_role("button", name="Last").first.click()
    assert names(page) == ["x -3.0"] * 25
    expect(page.locator(".pager").first).to_contain_text("9,976–10,000 of 10,000")


def test_failed_rows_are_not_fetched_again(report, sources_of, tmp_path, monkeypatch):
    monkeypatch.setenv("TOY_LOG", str(tmp_path / "log"))
    path = report(sources_of({"a": "broken", "b": "absent"}))
    assert (tmp_path / "log").read_text().split() == ["a", "b"]
    assert content_of(path)["columns"]["status"] == ["failed", "no_data"]


def test_source_plot_is_drawn_by_workers_and_may_raise(report, sources_of):
    @astrosift.register("toy-plot", kind="plot")
    def plot(figure, resources, row):
        if row["label"] == "other":
            raise ValueError(f"{len(resources)} resources of {row['name']}")
        figure.add_subplot().plot([0, row["p_sought"]])

    recipe = toy.recipe({"source_plot": "toy-plot"})
    plotted = astrosift.train(recipe, catalog=toy.sources(), workers=1)
    pictures = content_of(report(sources_of({"a": 2, "b": -2}), plotted, 2))["pictures"]
    assert ["src" in panel for panel in pictures["0"]] == [True]
    assert "ValueError: 2 resources of b" in pictures["1"][0]["problem"]
    assert "src" in pictures["1"][1]  # the view itself takes its place


def test_series_are_drawn_with_their_attention(report, monkeypatch):
    model = astrosift.train(toy.recipe(), catalog=toy.sources(), workers=1)
    maps = {"x": np.array([[1.0, 0.0]])}
    monkeypatch.setattr(toy.Centroids, "explain", lambda self, X: maps)
    *_, panel = content_of(report(astrosift.Source("a", data=2.0), model))["pictures"][
        "0"
    ]
    blue = pixels(panel["src"])[40, :, 2]
    assert blue[200] < 150 < blue[800]  # the curve is filled on the left only


def test_plot_that_is_not_installed_is_left_out(report, model, caplog):
    path = report(astrosift.Source("a", data=2.0), changed(model, source_plot="gone"))
    assert [panel["view"] for panel in content_of(path)["pictures"]["0"]] == ["optical"]
    assert "The plot 'gone' is left out" in caplog.text


@pytest.mark.parametrize("width", [1280, 360])
def test_evaluation_page(page, voting_model, tmp_path, width):
    astrosift.register("toy-blank", kind="plot")(lambda figure, results: None)
    astrosift.register("toy-diagram", kind="plot")(
        lambda figure, results: figure.add_subplot().plot(results["brightness"])
    )
    model = changed(voting_model, evaluation_plots=["toy-blank", "toy-diagram", "gone"])
    truths = {"a": 3, "b": -0.5, "c": -3, "d": 2}, {"e": -3, "f": -2, "g": -1.5}
    catalog = toy.sources(1) + [
        astrosift.Source(name, data=value, label=label)
        for label, values in zip(["sought", "other"], truths, strict=True)
        for name, value in values.items()
    ]
    path = tmp_path / "evaluation.html"
    astrosift.evaluate(model, catalog=catalog, report=path, workers=1)

    page.set_viewport_size({"width": width, "height": 800})
    page.goto(path.as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") == width
    expect(page.locator(".tile").first).to_contain_text(f"Accuracy {5 / 7:.4f}")
    expect(page.locator("#figures")).to_contain_text("Not counted: 1 trained on.")
    expect(page.locator("#figures img")).to_have_count(2)
    expect(page.locator("#figures .problem")).to_contain_text("gone could not be drawn")
    expect(page.locator("#parts")).to_contain_text("infrared")
    assert page.locator("#counts td").all_text_contents() == [*"300220"]
    assert names(page) == ["c", "b"]
    expect(page.locator(".card").first).to_contain_text("catalogue: sought")


def test_evaluation_with_nothing_answered(model, tmp_path):
    catalog = [astrosift.Source("a", data="absent", label="other")]
    astrosift.evaluate(model, catalog=catalog, report=tmp_path / "e.html", workers=1)
    assert "No object of known class was answered" in (tmp_path / "e.html").read_text()
