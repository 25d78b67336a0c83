"""Which sources are drawn, from what, and how."""

import base64
import gc
import gzip
import weakref
from dataclasses import dataclass

import numpy as np
import pytest
import toy
from matplotlib.figure import Figure
from page_parts import changed, content_of, pixels, plot_pixels
from PIL import Image

import astrosift
from astrosift._report import gallery
from astrosift._report.panels import draw_panels


def has_clear_edges(picture):
    """Return whether nothing that was drawn runs off a plot."""
    return picture[[0, -1]].min() > 200 and picture[:, [0, -1]].min() > 200


def test_attention_lies_on_what_was_looked_at(report):
    (panel,) = content_of(report(astrosift.Source("a", data=2.0)))["pictures"]["0"]
    for plane in pixels(panel["src"])[..., 0], pixels(panel["attention"])[..., 3]:
        quarters = plane.reshape(2, len(plane) // 2, 2, -1).mean(axis=(1, 3))
        assert (quarters > 100).tolist() == [[True, False], [False, False]]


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


def test_series_are_drawn_with_their_attention(page, report, monkeypatch):
    model = astrosift.train(toy.recipe(), catalog=toy.sources(), workers=1)
    maps = {"x": np.array([[1.0, 0.0]])}
    monkeypatch.setattr(toy.Centroids, "explain", lambda self, X: maps)
    page.goto(report(astrosift.Source("a", data=2.0), model).as_uri())
    *_, picture = plot_pixels(page, ".plot img")
    assert picture[40, 150, 2] < 150 < picture[40, 350, 2]  # filled on the left only
    assert has_clear_edges(picture)


def test_lines_are_vectors_and_crowds_are_pixels():
    def draw(figure):
        line, crowd = (part.add_subplot() for part in figure.subfigures(1, 2))
        line.plot([0, 1])
        crowd.scatter(*np.random.default_rng(0).normal(size=(2, 20_000)))

    packed = [one["src"].split(",")[1] for one in draw_panels("", draw, (6, 3))]
    line, crowd = (gzip.decompress(base64.b64decode(one)) for one in packed)
    assert b"<text" in line and b"<image" not in line
    assert b"image/webp" in crowd and len(crowd) < 100_000


def test_plot_that_is_not_installed_is_left_out(report, model, caplog):
    path = report(astrosift.Source("a", data=2.0), changed(model, source_plot="gone"))
    assert [panel["view"] for panel in content_of(path)["pictures"]["0"]] == ["optical"]
    assert "The plot 'gone' is left out" in caplog.text


def test_few_are_pictured_and_the_refused_have_room(report, sources_of, monkeypatch):
    monkeypatch.setattr(gallery, "MAX_PICTURED", 2)
    path = report(
        sources_of({str(x): x for x in [-3, 0.1, 2, 2.5, -2, 5000, "absent"]})
    )
    assert content_of(path)["pictures"].keys() == {"1", "3", "5"}
    assert "pictures of 3 sources" in path.read_text()


def test_each_cause_of_refusal_gets_its_share(monkeypatch):
    monkeypatch.setattr(gallery, "MAX_PICTURED", 3)
    chosen = gallery.Gallery(["other", "sought"])
    for row, cause in enumerate("aaaaab"):
        chosen.offer({"status": "out_of_range", "cause": cause}, row)
    assert chosen.pictures.keys() == {0, 1, 5}


@pytest.mark.parametrize("workers", [1, 2])
def test_no_source_is_analysed_twice_even_on_resuming(
    report, sources_of, tmp_path, monkeypatch, workers
):
    log = tmp_path / "log"
    monkeypatch.setenv("TOY_LOG", str(log))
    sources = sources_of({"a": 2, "b": "broken", "c": -1})
    assert content_of(report(sources, workers=workers))["pictures"].keys() == {"0", "2"}
    sources[1].files[0].write_text("1")
    assert len(content_of(report(sources, workers=workers))["pictures"]) == 3
    if workers == 1:  # other processes may be older than the variable
        assert log.read_text().split() == ["a", "b", "c", "b"]


def test_report_asked_for_only_on_resuming_has_pictures(
    report, model, sources_of, tmp_path
):
    sources, table = sources_of({"a": 2, "b": "broken"}), tmp_path / "r.ecsv"
    astrosift.classify(model, sources, output=table, workers=1)
    assert content_of(report(sources, output=table))["pictures"].keys() == {"0"}


def test_classifier_draws_where_a_source_lies_even_if_it_abstains(report):
    @astrosift.register("toy-mapping")
    class Mapping(toy.Centroids):
        def draw(self, figure, X):
            figure.add_subplot().plot(self.centres_, X["x"][0, :1].repeat(2))

    recipe = toy.recipe({"views.main.classifier": "toy-mapping"})
    model = astrosift.train(recipe, catalog=toy.sources(), workers=1)
    content = content_of(report([2.0, 0.125], model))
    assert content["columns"]["status"] == ["ok", "out_of_range"]
    for row in "01":
        (panel,) = content["pictures"][row]
        assert panel["caption"] == "main: among the training objects" and panel["src"]


def test_evaluation_pictures_the_disputed_and_cuts_no_label(
    page, model, tmp_path, monkeypatch
):
    monkeypatch.setattr(gallery, "MAX_PICTURED", 2)
    values = {"a": 3, "b": -2, "c": -3, "d": 0.1}
    catalog = [
        astrosift.Source(key, data=x, label="sought") for key, x in values.items()
    ]
    catalog.append(astrosift.Source("e", data=-2.5, label="other"))
    path = tmp_path / "e.html"
    evaluation = astrosift.evaluate(model, catalog=catalog, report=path, workers=1)
    content = content_of(path)
    assert content["pictures"].keys() == {"1", "2"}
    page.goto(path.as_uri())
    assert [*map(has_clear_edges, plot_pixels(page, "#plots img"))] == [True] * 3
    key = evaluation.plot(Figure()).axes[-1].get_legend()
    assert key.get_title().get_text() == "Objects in a dot"


@dataclass(frozen=True)
class Lacking(astrosift.Step):
    reason: str
    cause: str

    def apply(self, resource):
        raise astrosift.NoDataError(self.reason, cause=self.cause)


def test_prepare_shows_what_was_made_and_tells_the_rest_briefly(tmp_path):
    astrosift.register("toy-lacking")(Lacking)
    toy.register()
    stops = [(f"needs band {band} " + 30 * "x", "missing_band") for band in "uvwyz"]
    stops.append(("the target is off the image", "off_image"))
    views = {
        f"view{k}": {
            "surveys": ["toy-file"],
            "steps": [{"use": "toy-lacking", "reason": reason, "cause": cause}],
        }
        for k, (reason, cause) in enumerate(stops)
    }
    recipe = astrosift.Recipe.from_dict({"name": "lacking", "views": views})
    (row,) = astrosift.prepare(recipe, 1.0, output=tmp_path / "none")
    assert (row["reason"], row["cause"]) == stops[-1]
    assert row["notes"] == "no view0 and 4 more: missing band"
    assert row["reason_view4"] == stops[4][0]

    recipe = recipe.with_settings({"views.made": {"surveys": ["toy-file"]}})
    (row,) = astrosift.prepare(recipe, 1.0, output=tmp_path / "one")
    assert row["notes"].startswith("no view5: the target is off the image; ")
    with Image.open(f"{row['folder']}/contact-sheet.png") as sheet:
        assert max(sheet.size) <= 500  # one panel


def test_nebula_has_its_evidence_laid_over_the_sky(report):
    source = astrosift.registry().get("demo", "nebula")(np.random.default_rng(0))[0]
    panel, *_ = (
        one
        for one in content_of(report(source, "nebula", offline=True))["pictures"]["0"]
        if "sky" in one
    )
    assert panel["attention"] and panel["sky"]["target"]


def test_figures_are_freed_without_waiting_for_the_collector(report):
    """Otherwise a worker grows until its pool warns of a leak."""
    figures = weakref.WeakSet()

    @astrosift.register("toy-counted", kind="plot")
    def plot(figure, resources, row):
        figures.add(figure.add_subplot().figure)

    recipe = toy.recipe({"source_plot": "toy-counted"})
    model = astrosift.train(recipe, catalog=toy.sources(), workers=1)
    gc.disable()
    try:
        assert len(content_of(report([1.0, 2.0, 3.0], model))["pictures"]) == 3
        assert not figures
    finally:
        gc.enable()
