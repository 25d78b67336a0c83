"""What the results table says of itself, and what reaches it besides plain numbers."""

from dataclasses import replace

import astropy.units as u
import numpy as np
import pytest
import toy
from astropy.table import QTable, Table
from loopback import Reply

import astrosift
from astrosift import (
    ArrayResource,
    AstrosiftError,
    NoDataError,
    Recipe,
    Source,
    Step,
    Survey,
    UnsuitableDataError,
    classify,
    measure,
    registry,
)
from astrosift._stages.declared import declared_as


def recipe(*stages, **views):
    toy.register()
    for stage in stages:
        astrosift.register(stage.__name__)(stage)
    return Recipe.from_dict({"name": "toy", "views": views})


def with_step(step):
    return recipe(step, main={"surveys": ["toy-file"], "steps": [step.__name__]})


class Lines(Step):
    reports = {"lines": Table, "flux_*": "Jy", "flux_*_err": "Jy"}  # noqa: RUF012
    descriptions = {"flux_*": "Flux in {}"}  # noqa: RUF012

    def apply(self, resource):
        count = int(resource.data["x"][0])
        lines = QTable({"n": np.arange(count), "width": np.full(count, 0.5) * u.nm})
        lines["width"].info.description = "Full width"
        return resource.with_meta(lines=lines, flux_r=1, flux_r_err=0.1)


@pytest.mark.parametrize("suffix", ["ecsv", "fits", "vot", "parquet"])
def test_every_column_is_described_in_the_file(model, suffix, tmp_path):
    source = Source("a", data=1.0, coord=(10, 20), size=5 * u.arcsec, meta={"plate": 7})
    results = classify(model, source, output=tmp_path / f"out.{suffix}")
    written = astrosift.read_table(tmp_path / f"out.{suffix}")
    assert results["p_sought"].description == "Probability of the class sought"
    for name in results.colnames:
        assert written[name].description == results[name].description != None  # noqa: E711


def test_a_family_of_columns_is_described_member_by_member():
    results = measure(with_step(Lines), 2)
    assert results["flux_r"].description == "Flux in r"
    assert results["flux_r_err"].description == "Standard error of flux_r"


@pytest.mark.parametrize("kind", ["survey", "step"])
def test_built_in_stages_describe_what_they_report(kind):
    stages = [registry().get(kind, name) for name in registry().names(kind)]
    assert not [
        f"{stage.__name__}.{name}"
        for stage in stages
        if stage.__module__.startswith("astrosift.")
        and not issubclass(stage, astrosift.Augmentation)
        for name, unit in stage.reports.items()
        if not declared_as(name, stage.descriptions)
        and not name.endswith("_err")
        and name not in ("ra", "dec")
        and unit is not Table
    ]


def test_a_long_table_has_the_rows_of_every_source(tmp_path):
    sources = [Source(str(x), data=x) for x in (2, "absent", 0, 1)]
    results = measure(with_step(Lines), sources, tables={"lines": tmp_path / "l.ecsv"})
    lines = Table.read(tmp_path / "l.ecsv")
    assert "lines" not in results.colnames
    assert lines.as_array().tolist() == [("2", 0, 0.5), ("2", 1, 0.5), ("1", 0, 0.5)]
    assert (lines["width"].unit, lines["width"].description) == (u.nm, "Full width")
    with pytest.raises(AstrosiftError, match="exists"):
        measure(with_step(Lines), sources, tables={"lines": tmp_path / "l.ecsv"})
    with pytest.raises(AstrosiftError, match="The tables are: lines"):
        measure(with_step(Lines), sources, tables={"modes": tmp_path / "m.ecsv"})


class Assume(Step):
    def apply(self, resource):
        resource = resource.with_note("the air is clear")
        return (
            resource.with_note("it is odd") if resource.data["x"][0] % 2 else resource
        )


def test_an_assumption_of_the_whole_run_is_said_once(tmp_path):
    results = measure(with_step(Assume), [1, 2, Source("a", data="absent"), 4])
    assert results.meta["notes"] == "the air is clear"
    assert results["notes"].tolist() == ["it is odd", "", "", ""]

    measure(with_step(Assume), [2, 4, 6], output=tmp_path / "no metadata.csv")
    assert set(Table.read(tmp_path / "no metadata.csv")["notes"]) == {
        "the air is clear"
    }
    assert measure(with_step(Assume), 2)["notes"][0] == "the air is clear"


def test_the_metadata_name_only_the_stages_that_had_a_part(model):
    astrosift.register("Lines")(Lines)
    measuring = model.with_settings({"views.main.measurements": ["Lines"]})
    assert measure(measuring, 2).meta["steps"] == "Lines toy-measure"
    assert measure(measuring, -2).meta["steps"] == "toy-measure"  # Lines fails
    assert "classifiers" not in measure(measuring, 5000).meta


class Header(toy.ToyFile):
    """A file's number is the error of the position that it gives."""

    reports = {"ra": "deg", "dec": "deg", "position_err": "arcsec", "identifier": str}  # noqa: RUF012

    def fetch(self, source):
        found = super().fetch(source)
        error = found.data["x"][0]
        return found.with_meta(ra=10, dec=20, position_err=error, identifier="TIC 1")


class Nearby(Survey):
    reports = {"seen_at": "deg"}  # noqa: RUF012
    asks_in_bulk = True

    def serves(self, source):
        return True

    def fetch(self, source):
        if source.degrees is None or source.meta.get("position_err", 0) > 2 * u.arcsec:
            raise NoDataError("no good position", cause="no_position")
        return ArrayResource({"x": 1}).with_meta(seen_at=source.degrees[0])


def test_a_source_takes_its_position_from_its_data():
    views = {"image": {"surveys": ["Header"]}, "table": {"surveys": ["Nearby"]}}
    sources = [1.0, 5.0, Source("placed", data=1.0, coord=(30, 40))]
    results = measure(recipe(Header, Nearby, **views), sources)
    assert results["ra"].tolist() == [10, 10, 30]
    assert results["position_err"].tolist() == [1, 5, None]
    assert results["seen_at"].tolist() == [10, None, 30]


def test_rows_of_one_object_say_how_to_join_them(tmp_path):
    for name in "abc":
        (tmp_path / f"{name}.txt").write_text("1")
    headers = recipe(Header, main={"surveys": ["Header"]})
    for note in measure(headers, tmp_path)["notes"]:
        assert note.startswith("3 rows are of TIC 1") and note.endswith("by |")
    assert measure(headers, tmp_path / "a.txt")["notes"][0] == ""


class Positive(Step):
    def apply(self, resource):
        if resource.data["x"][0] < 0:
            raise UnsuitableDataError("it is negative", cause="negative")
        return resource


class Elsewhere(toy.ToyArchive):
    def serves(self, source):
        return True


def test_unsuitable_data_give_way_to_the_next_survey(archive):
    replies = {"has": "7", "lacks": Reply(status=404), "down": Reply(status=503)}
    archive.route("toy.example", lambda asked: replies[asked.query["name"]])
    view = {"surveys": ["toy-file", "Elsewhere"], "steps": ["Positive", "toy-measure"]}
    fussy = recipe(Positive, Elsewhere, main=view)
    has, lacks, down = measure(fussy, [Source(name, data=-1) for name in replies])
    assert has["brightness"] == 7
    assert has["notes"] == "Elsewhere was fetched because it is negative"
    assert (lacks["cause"], down["status"]) == ("negative", "failed")
    assert (
        measure(fussy, Source("new", data=-1), offline=True)["cause"][0] == "negative"
    )


def test_a_band_that_training_never_met_is_refused(model):
    class Banded(ArrayResource):
        named_bands = ("g", "W1")

    @astrosift.register("toy-banded")
    class BandedFile(toy.ToyFile):
        def fetch(self, source):
            return Banded(super().fetch(source).data)

    banded = model.with_settings({"views.main.surveys": ["toy-banded"]})
    for seen, cause in (["g", "r"], "unseen_band"), (["W1", "g"], ""), ([], ""):
        trained = replace(banded, training={**model.training, "bands": {"main": seen}})
        assert classify(trained, 1.0)["cause"][0] == cause


def test_a_view_that_only_measures_is_an_answer_to_measure(model, tmp_path):
    astrosift.register("Lines")(Lines)
    view = {"surveys": ["toy-file"], "measurements": ["Lines"]}
    measuring = model.with_settings({"views.lines": view})
    results = measure(measuring, [1.0, 0.125, -5000], report=tmp_path / "page.html")
    assert results["status"].tolist() == ["ok", "ok", "out_of_range"]
    assert results["label"].tolist() == ["sought", "", ""]
    assert results["cause"].tolist() == ["", "undecided", "refused"]
    assert classify(measuring, 0.125)["status"][0] == "out_of_range"
