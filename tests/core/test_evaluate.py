import dataclasses

import numpy as np
import pytest
import toy
from astropy.coordinates import SkyCoord
from astropy.table import Table
from scipy.stats import binomtest
from sklearn import metrics

import astrosift
from astrosift import AstrosiftError, Catalog, Source, classify, evaluate
from astrosift._scoring.metrics import Predictions, score, weighted_metrics


@pytest.mark.parametrize("count", [2, 3])
def test_metrics_are_those_of_scikit_learn(count):
    rng = np.random.default_rng(count)
    p = rng.dirichlet(np.ones(count), 30)[rng.integers(30, size=300)]  # with ties
    truth = np.array([rng.choice(count, p=row) for row in p])
    weights = rng.integers(3, size=300)
    found = weighted_metrics(Predictions("abc"[:count], truth, p, truth), weights[None])
    truth, p = np.repeat(truth, weights), np.repeat(p, weights, axis=0)
    given, scores = p.argmax(axis=1), p[:, 1] if count == 2 else p
    average = "binary" if count == 2 else "macro"
    expected = {
        "accuracy": metrics.accuracy_score(truth, given),
        "precision": metrics.precision_score(truth, given, average=average),
        "recall": metrics.recall_score(truth, given, average=average),
        "f1": metrics.f1_score(truth, given, average=average),
        "mcc": metrics.matthews_corrcoef(truth, given),
        "auc": metrics.roc_auc_score(truth, scores, multi_class="ovr"),
        "average_precision": metrics.average_precision_score(truth, scores),
        "log_loss": metrics.log_loss(truth, p),
        "brier": metrics.brier_score_loss(truth, scores),
    }
    assert {name: found[name][0] for name in expected} == pytest.approx(expected)


def test_intervals_resample_groups():
    truth = np.repeat(np.arange(100) % 5 > 0, 4).astype(int)
    p = np.tile([0.1, 0.9], (400, 1))

    def figures(groups):
        return {
            row["metric"]: row for row in score(Predictions("ab", truth, p, groups))
        }

    for groups, objects in (np.arange(400), 400), (np.arange(400) // 4, 100):
        accuracy = figures(groups)["accuracy"]
        width = 2 * 1.96 * np.sqrt(0.8 * 0.2 / objects)
        assert accuracy["high"] - accuracy["low"] == pytest.approx(width, rel=0.15)
    assert figures(np.arange(400))["calibration_error"]["value"] == pytest.approx(0.1)


def test_an_interval_holds_its_value():
    truth = np.tile([0, 1, 1, 1, 1, 0, 0, 0], 50)
    p = np.tile([0.75] * 4 + [0.25] * 4, 50)  # perfectly calibrated
    for row in score(Predictions("ab", truth, np.c_[1 - p, p], np.arange(400))):
        assert row["low"] <= row["value"] <= row["high"], row


def test_it_agrees_with_classify(model, tmp_path):
    catalog = toy.write_catalog(tmp_path, 80, prefix="test", seed=1)
    (tmp_path / "3.txt").write_text("5000")
    evaluation = evaluate(model, catalog=catalog, workers=1)
    results = classify(model, catalog=catalog, workers=1)
    assert (
        evaluation.results[results.colnames].as_array().tolist()
        == results.as_array().tolist()
    )
    right = np.sum(results["label"] == evaluation.results["true_label"])
    assert evaluation["accuracy"] == pytest.approx(right / 79)
    assert evaluation["answered"] == 79 / 80
    assert len(evaluation.disputed) == 79 - right > 0
    assert evaluation.confusion["unanswered"].tolist() == [0, 1]
    assert evaluation.disputed["name"][0] in str(evaluation)
    assert len(evaluation.plot().axes) == 3


def test_objects_seen_in_training_are_never_counted(model):
    with pytest.raises(AstrosiftError, match="60 trained on"):
        evaluate(model, catalog=toy.sources())
    seen, neighbour, *fresh = toy.sources(1) + toy.sources(11, prefix="test")
    field = [dataclasses.replace(one, meta={"group": 1}) for one in (seen, neighbour)]
    evaluation = evaluate(model, catalog=field + fresh, workers=1)
    assert evaluation.results["counted"].tolist() == [False, False] + [True] * 10
    assert set(evaluation.metrics["n"]) == {10}


def test_training_files_are_known_under_other_names(tmp_path):
    catalog = toy.write_catalog(tmp_path / "first")
    astrosift.train(toy.recipe(), catalog=catalog, output=tmp_path / "m", workers=1)
    copies = toy.write_catalog(tmp_path / "second", prefix="renamed")
    with pytest.raises(AstrosiftError, match="60 trained on"):
        evaluate(tmp_path / "m", catalog=copies)


def test_a_serial_number_at_another_place_is_another_object():
    def placed(dec):
        return [
            dataclasses.replace(one, coord=SkyCoord(row, dec, unit="deg"))
            for row, one in enumerate(toy.sources(20, prefix=""))
        ]

    model = astrosift.train(toy.recipe(), catalog=placed(0), workers=1)
    assert all(map(model.was_trained_on, placed(0.005) + toy.sources(20, prefix="")))
    assert not any(map(model.was_trained_on, placed(1)))


def test_an_object_in_two_classes_is_not_counted(model):
    first, *others = toy.sources(11, prefix="test")
    catalog = [first, dataclasses.replace(first, label="sought"), *others]
    evaluation = evaluate(model, catalog=catalog, workers=1)
    assert evaluation.left_out == {"listed in two classes": 2}


def test_a_models_answers_are_not_the_truth(model, tmp_path):
    catalog, output = toy.write_catalog(tmp_path, prefix="new"), tmp_path / "out.csv"
    results = classify(
        model, sorted(catalog.parent.glob("*.txt")), output=output, workers=1
    )
    for command, first in (evaluate, model), (astrosift.train, model.recipe):
        with pytest.raises(AstrosiftError, match="a model's own answers"):
            command(first, catalog=output)
    asked = Catalog(output, columns={"label": "label"})
    assert [source.label for source in asked] == list(results["label"])


@pytest.mark.parametrize("suffix", [".csv", ".ecsv", ".fits"])
def test_its_output_keeps_the_catalogue_and_can_be_read(model, tmp_path, suffix):
    catalog = Table.read(toy.write_catalog(tmp_path, 10, prefix="test", seed=1))
    ids = [4293716402318457344 + row for row in range(10)]
    catalog["source_id"], catalog["plate"], catalog["Hα flux"] = ids, "0071", 1.5
    catalog["RA (deg)"], catalog["Dec (deg)"] = range(10), 5
    catalog["split"] = ["train"] * 2 + ["test"] * 8
    catalog.write(tmp_path / "rich.csv", fast_writer=False)
    output = tmp_path / f"out{suffix}"
    evaluate(model, catalog=tmp_path / "rich.csv", output=output, workers=1)
    again = Catalog(output)
    assert [int(source.meta["source_id"]) for source in again] == ids
    assert [source.label for source in again] == list(catalog["label"])
    assert [source.meta["split"] for source in again] == list(catalog["split"])
    assert (again[3].meta["plate"], again[3].coord.ra.deg) == ("0071", 3)


def test_views_ties_and_unlabelled_rows_are_reported():
    views = {
        "a": toy.VIEW,
        "b": toy.VIEW | {"steps": [{"use": "toy-measure", "above": -1.0}]},
    }
    recipe = toy.recipe({"views": views, "vote": "majority", "unlabelled": ["Likely"]})
    model = astrosift.train(recipe, catalog=toy.sources(), workers=1)
    likely = [Source(f"likely {x}", data=x, label="Likely") for x in (2, 3, -3)]
    evaluation = evaluate(
        model, catalog=toy.sources(prefix="test", seed=2) + likely, workers=1
    )
    counts = {row["scope"]: row["n"] for row in evaluation.metrics}
    assert counts["model"] == counts["a"] == 60 > counts["b"]
    assert counts["without ties"] == 60 - evaluation.results["tied"].sum() < 60
    assert tuple(evaluation.unlabelled[0]) == ("Likely", 1, 2, 0)
    assert set(model.figures["scope"]) == set(counts)


@pytest.mark.parametrize(("right", "count"), [(4, 4), (19, 20), (100, 100)])
def test_intervals_are_honest_for_small_and_perfect_samples(right, count):
    truth = np.arange(count) % 2
    given = np.where(np.arange(count) < right, truth, 1 - truth)
    sample = Predictions("ab", truth, 0.01 + 0.98 * np.eye(2)[given], np.arange(count))
    rows = {row["metric"]: row for row in score(sample)}
    exact = binomtest(right, count).proportion_ci(method="exact")
    assert rows["accuracy"]["low"] == pytest.approx(
        exact.low, abs=0.2 * (1 - exact.low)
    )
    assert rows["accuracy"]["high"] == pytest.approx(exact.high, abs=0.01)
    assert all(row["low"] < row["high"] for row in rows.values())


def test_a_recipe_can_give_every_other_label_a_class():
    recipe = toy.recipe({"other_labels": "other", "unlabelled": ["Likely"]})
    labels = ["SOUGHT", "galaxy", "Likely"]
    assert list(map(recipe.class_of, labels)) == ["sought", "other", None]
