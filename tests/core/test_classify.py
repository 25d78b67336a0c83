import json

import astropy.units as u
import numpy as np
import pytest
import toy
from astropy.coordinates import SkyCoord
from astropy.io import votable
from astropy.table import Table
from loopback import Reply

import astrosift
from astrosift import AstrosiftError, Catalog, Source, classify

AWKWARD_NAMES = [
    "=1+1",
    "+30 3639",
    "@x",
    "-5",
    "'=quoted",
    "<script>",
    "../x",
    'a,"b"',
    "η Car",
    "#12",
    "#a",
    "007",
]


def files(folder, **contents):
    for name, text in contents.items():
        (folder / f"{name}.txt").write_text(str(text))
    return [folder / f"{name}.txt" for name in contents]


def test_one_row_for_each_input_whatever_happened(model, tmp_path):
    inputs = files(tmp_path, a=2, b="absent", c=5000, d="broken", e="", f=-2, g=0.125)
    results = classify(model, [*inputs, "missing.txt"], workers=1)
    assert results["name"].tolist() == [*(path.name for path in inputs), "missing.txt"]
    assert results["status"].tolist() == [
        "ok", "no_data", "out_of_range", "failed", "failed", "ok", "out_of_range", "failed"
    ]  # fmt: skip
    assert results["label"].tolist() == ["sought", "", "", "", "", "other", "", ""]
    is_ok = results["status"] == "ok"
    assert np.array_equal(results["p_sought"].mask, ~is_ok)
    assert np.array_equal(results["reason"] == "", is_ok)
    assert results["brightness"][2] == 5000
    assert "toy-file' raised ValueError" in results["reason"][4]
    assert results.meta == {
        "model": "toy",
        "checksum": model.checksum,
        "version": astrosift.__version__,
        "surveys": "toy-file",
        "steps": "toy-measure",
        "classifiers": "toy-centroids",
        "our_columns": json.dumps(results.colnames),
    }


def test_a_folder_gives_its_data_files(model, tmp_path):
    files(tmp_path, b=1, a=-1, README="words")
    (tmp_path / ".DS_Store").write_text("x")
    assert classify(model, tmp_path)["name"].tolist() == ["a.txt", "b.txt"]


def test_a_trained_on_object_is_noted(model):
    results = classify(
        model, [Source("TRAIN_007", data=1), Source("train 700", data=1)]
    )
    assert ["trained on" in note for note in results["notes"]] == [True, False]


def test_given_values_describe_one_star(model):
    assert classify(model, 1.0, numax=0.05 * u.mHz)["numax"].quantity[0] == 50 * u.uHz
    with pytest.raises(AstrosiftError, match="one source"):
        classify(model, [1.0, 2.0], numax=50)
    row = classify(model, Source("a", data=1, meta={"numax": "lots"}))[0]
    assert (row["status"], row["reason"]) == (
        "failed",
        "numax 'lots' is not a number in uHz",
    )


@pytest.mark.parametrize("suffix", [".ecsv", ".csv", ".fits", ".vot", ".parquet"])
def test_names_and_numbers_survive_each_format(model, tmp_path, suffix):
    place = SkyCoord(10.123456789, -20.5, unit="deg")
    sources = [Source(name, data=1.5, coord=place) for name in AWKWARD_NAMES]
    path = tmp_path / f"out{suffix}"
    results = classify(
        model, [*sources, Source("none", data="absent")], output=path, workers=1
    )
    *back, unanswered = Catalog(path)
    assert [source.name for source in back] == AWKWARD_NAMES
    assert float(back[0].meta["p_sought"]) == results["p_sought"][0]
    assert back[0].coord.separation(place) < 1 * u.uas
    assert unanswered.label is None and "p_sought" not in unanswered.meta
    assert [one.name for one in tmp_path.iterdir()] == [path.name]
    if suffix == ".vot":
        assert (
            votable.parse(path).get_field_by_id_or_name("checksum").value
            == model.checksum
        )
    elif suffix != ".csv":
        key = "SHA256" if suffix == ".fits" else "checksum"
        assert Table.read(path).meta[key] == model.checksum


def test_csv_holds_no_formula(model, tmp_path):
    classify(model, Source("=1+1", data=-1.5), output=tmp_path / "out.csv")
    row = (tmp_path / "out.csv").read_text().splitlines()[1]
    assert row.startswith("'=1+1,") and ",-1.5," in row


def test_outputs_are_checked_before_any_work(model, tmp_path, fetched):
    inputs, (existing,) = files(tmp_path, a=1), [tmp_path / "out.csv"]
    existing.write_text("precious")
    for output, message in (
        (existing, "--overwrite"),
        (tmp_path / "out.xls", "must end in"),
    ):
        with pytest.raises(AstrosiftError, match=message):
            classify(model, inputs, output=output)
    assert existing.read_text() == "precious" and not fetched()
    assert not list(tmp_path.glob("*.partial"))
    classify(model, inputs, output=existing, overwrite=True)
    assert "sought" in existing.read_text()


def test_an_input_is_never_overwritten(model, tmp_path):
    (data := tmp_path / "star.csv").write_text("1")
    with pytest.raises(AstrosiftError, match="one of the inputs"):
        classify(model, data, output=data, overwrite=True)


def test_an_outage_fails_the_row_and_a_gap_does_not(model, archive):
    replies = {"here": "2", "gap": Reply(status=404), "down": Reply(status=503)}
    archive.route("toy.example/", lambda request: replies[request.query["name"]])
    results = classify(model, list(replies))
    assert results["status"].tolist() == ["ok", "no_data", "failed"]
    assert results["survey"][0] == "toy-archive"
    archive.requests.clear()
    offline = classify(model, ["here", "down"], offline=True)
    assert offline["status"].tolist() == ["ok", "failed"] and not archive.requests


def test_a_view_without_data_drops_out_of_the_vote():
    def view(**measure):
        return toy.VIEW | {"steps": [{"use": "toy-measure", **measure}]}

    views = {
        "all": view(),
        "bright": view(above=-2.0),
        "baseline": view() | {"weight": 0},
    }
    model = astrosift.train(
        toy.recipe({"views": views}), catalog=toy.sources(), workers=1
    )
    results = classify(model, [3.0, -3.0])
    assert results["views"].tolist() == ["all bright", "all"]
    assert results["p_sought_bright"].mask.tolist() == [False, True]
    assert results["label"].tolist() == ["sought", "other"]


def test_limits_come_from_the_recipe_or_the_data():
    recipe = toy.recipe({"limits.brightness": {"min": -2.5}})
    model = astrosift.train(recipe, catalog=toy.sources(), workers=1)
    brightest = max(source.data for source in toy.sources())
    assert model.limits == {"brightness": (-2.5, pytest.approx(1.05 * brightest))}
    results = classify(model, [-2.6, 1.0, 1.1 * brightest])
    assert results["status"].tolist() == ["out_of_range", "ok", "out_of_range"]
    assert "brightness -2.6 is outside" in results["reason"][0]
