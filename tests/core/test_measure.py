"""`measure`, and the user's own columns in the results."""

import json

import astropy.units as u
import numpy as np
import pytest
import toy
from astropy.table import MaskedColumn, Table

import astrosift
from astrosift import AstrosiftError, Findings, Source, Step, classify, measure
from astrosift._cli.main import main
from astrosift._stages.declared import as_declared
from astrosift.datasets import SimulatedGiant


class Root(Step):
    reports = {"root": "", "flux_*": "Jy", "sign": str}  # noqa: RUF012

    def apply(self, resource):
        x = resource.meta["brightness"]
        if x < 0:
            raise astrosift.OutOfRangeError("it is negative", sign="minus")
        return resource.with_meta(
            root=x**0.5, sign="plus", **{f"flux_{x:.0f}": 5 * u.mJy}
        )


class Broken(Step):
    reports = {"never": ""}  # noqa: RUF012

    def apply(self, resource):
        return resource.with_meta(never="no number")


class Weight(Step):
    takes = Findings
    uses = {"density": "g/cm3"}  # noqa: RUF012
    reports = {"weight": "g/cm3"}  # noqa: RUF012

    def apply(self, findings):
        chance = findings.probabilities.get("sought", 0.5)
        return findings.with_meta(
            weight=findings.meta["root"] * chance * findings.given["density"]
        )


@pytest.fixture(scope="module")
def measuring(model):
    for step in Root, Broken, Weight:
        astrosift.register(step.__name__)(step)
    return model.with_settings(
        {"views.main.measurements": ["Broken", "Root", "Weight"]}
    )


def test_a_failed_measurement_costs_only_its_own_columns(measuring):
    sources = [
        Source(str(x), data=x, meta={"density": 3}) for x in (4, -4, 2500, "absent")
    ]
    results = measure(measuring, sources)
    assert results["label"].tolist() == ["sought", "other", "", ""]
    assert results["cause"].tolist() == ["", "", "refused", "no_data"]
    assert results["root"].tolist() == [2, None, 50, None]
    assert results["sign"].tolist() == ["plus", "minus", "plus", ""]
    assert results["flux_2500"].tolist() == [None, None, 0.005, None]
    assert results["weight"].tolist() == pytest.approx(
        [6 * results["p_sought"][0], None, 75, None]
    )
    assert results["never"].mask.all() and "Root: it is negative" in results["notes"][1]


def test_classify_does_not_pay_for_measurements(model, measuring):
    plain, same = classify(model, 4.0), classify(measuring, 4.0)
    assert plain.colnames == same.colnames and plain["p_sought"] == same["p_sought"]


def test_a_recipe_measures_without_a_class():
    results = measure(toy.recipe(), [2.0, 5000.0])
    assert results["status"].tolist() == ["ok", "out_of_range"]
    assert (
        results["brightness"].tolist() == [2, 5000]
        and "p_sought" not in results.colnames
    )
    with pytest.raises(AstrosiftError, match="needs a model"):
        measure(toy.recipe(), 2.0, prior=0.3)


def test_the_command_adds_a_measurement_and_a_value(measuring, model, tmp_path):
    model.save(tmp_path / "toy.model")
    (tmp_path / "a.txt").write_text("4")
    added = 'views.main.measurements=["Root", "Weight"]'
    arguments = [
        tmp_path / "toy.model",
        tmp_path / "a.txt",
        "-o",
        tmp_path / "out.ecsv",
    ]
    values = ["--value", "Density=3", "--value", "plate=007", "--value", "size=12"]
    assert main(["measure", *map(str, arguments), "--set", added, *values]) == 0
    (row,) = Table.read(tmp_path / "out.ecsv")
    assert row["weight"] == pytest.approx(6, abs=0.01)
    assert (row["Density"], row["plate"], row["size"]) == (3, "007", 12)


@pytest.mark.parametrize("with_input", [False, True])
def test_own_columns_follow_unchanged(model, tmp_path, with_input):
    catalog = Table.read(toy.write_catalog(tmp_path, 3, prefix="new"))
    catalog["path"] = [str(tmp_path / name) for name in catalog["path"]]
    catalog["source_id"] = 4293716402318457344 + np.arange(3)
    catalog["Teff"] = MaskedColumn([4800.0, 0, 5100], mask=[0, 1, 0], unit="K")
    catalog["Status"], catalog["brightness"] = ["T", "L", "none"], [7, 8, 9]
    catalog["Gmag"], catalog["gmag"] = 18.5, 19.5
    results = classify(model, [1.0] * with_input, catalog=catalog)
    renamed = {
        "label": "label_given",
        "Status": "Status_given",
        "brightness": "brightness_given",
    }
    own = {name: renamed.get(name, name) for name in catalog.colnames[2:]}
    assert json.loads(results.meta["own_columns"]) == list(own.values())
    for name, carried in own.items():
        assert results[carried].tolist() == [None] * with_input + catalog[name].tolist()
    assert results["Teff"].unit == u.K


def test_a_table_written_in_parts_is_whole(model, tmp_path, monkeypatch):
    sources = [
        Source(f"#{x}\nline", data=x, meta={"n": x}) for x in (1, 2, 5000, -1, 3)
    ]
    classify(model, sources, output=tmp_path / "whole.ecsv")
    monkeypatch.setattr("astrosift._input.writers.ROWS_AT_ONCE", 2)
    classify(model, sources, output=tmp_path / "parts.ecsv")
    assert (tmp_path / "parts.ecsv").read_text() == (
        tmp_path / "whole.ecsv"
    ).read_text()


def test_a_misspelt_name_is_an_error(model, tmp_path):
    catalog = toy.write_catalog(tmp_path, 2)
    with pytest.raises(AstrosiftError, match=r"'nmax'.*'numax'"):
        classify(model, catalog=catalog, columns={"nmax": "label"})
    with pytest.raises(TypeError, match="overwite"):
        classify(model, 1.0, overwite=True)


def test_a_bad_value_for_a_measurement_does_not_cost_the_class(measuring):
    (row,) = measure(measuring, Source("a", data=4, meta={"density": "high"}))
    assert (row["label"], row["root"]) == ("sought", 2)
    assert "density 'high' is not a number" in row["notes"]


def test_a_column_that_means_something_else_is_passed_over():
    spectrum = SimulatedGiant("RGB", numax=90).spectrum(seed=1)
    metas = {"radius": 5 * u.arcsec, "Teff": "4800:"}, {"numax": "high"}
    sources = [Source("a", data=spectrum, meta=meta) for meta in metas]
    passed_over, failed = measure("red-giant", sources)
    assert passed_over["label"] == "RGB" and "not used" in passed_over["notes"]
    assert failed["cause"] == "bad_value"


@pytest.mark.parametrize(
    "unit", [u.one, u.dex, u.dex(), u.def_unit("dex"), u.Unit("[Sun]", format="cds")]
)
@pytest.mark.parametrize("declared", ["", "dex"])
def test_an_abundance_keeps_its_value_in_any_logarithmic_unit(unit, declared):
    value = -0.3 if unit == u.one else -0.3 * unit
    assert as_declared("feh", value, declared).value == -0.3


def test_a_heading_is_kept_once_whatever_else_is_given(model, tmp_path):
    catalog = Table.read(toy.write_catalog(tmp_path, 2))["name", "path"][:1]
    catalog["path"], catalog["Teff"] = [str(tmp_path / catalog["path"][0])], 4800
    results = classify(model, catalog=catalog, values={"plate": 7})
    assert json.loads(results.meta["own_columns"]) == ["Teff", "plate"]
