"""What earlier releases wrote still opens. Never regenerate the files in stored/."""

from pathlib import Path

import pytest
import toy

from astrosift import Catalog, Model, classify
from astrosift._review.decisions import Decision, DecisionsFile
from astrosift._review.results_file import ResultsFile

FORMAT_1 = Path(__file__).parent / "stored/format1"
FORMAT_2 = Path(__file__).parent / "stored/format2"


@pytest.fixture
def stored_model():
    toy.register()
    return Model.load(FORMAT_1 / "toy.model")


def test_a_model_keeps_its_answers_and_its_card(stored_model):
    results = classify(stored_model, [1.0, -0.5])
    assert list(results["p_sought"]) == pytest.approx([0.862335, 0.240860], abs=1e-6)
    assert "0.9833" in stored_model.card
    assert stored_model.was_trained_on(toy.sources()[0])


@pytest.mark.parametrize("suffix", ["ecsv", "csv", "fits", "vot", "parquet"])
def test_results_open_with_their_decisions(stored_model, suffix, tmp_path):
    results = ResultsFile(FORMAT_1 / f"results.{suffix}", stored_model)
    assert results.listing.texts("name") == ["+30 3639", "faint", "saturated"]
    assert results.listing.texts("label") == ["sought", "other", ""]

    copy = tmp_path / "decisions.csv"
    copy.write_bytes((FORMAT_1 / "results.decisions.csv").read_bytes())
    decided = DecisionsFile(copy).read()
    assert list(map(decided.get, results.identities)) == [
        Decision("other", "=1+1"),
        Decision("sought"),
        None,
    ]


def test_decisions_are_a_catalogue():
    sources = Catalog(FORMAT_1 / "results.decisions.csv")
    assert [(one.name, one.label) for one in sources] == [
        ("+30 3639", "other"),
        ("faint", "sought"),
    ]


def test_format_2_opens_with_its_results():
    toy.register()
    model = Model.load(FORMAT_2 / "toy.model")
    assert classify(model, 1.0)["p_sought"][0] == pytest.approx(0.862335, abs=1e-6)
    listing = ResultsFile(FORMAT_2 / "results.ecsv", model).listing
    assert listing.texts("cause") == ["", "refused"]
    assert listing.texts("status_given") == ["T", ""]
