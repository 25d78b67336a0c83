import dataclasses

import numpy as np
import pytest
import toy
from sklearn import metrics

import astrosift
from astrosift import AstrosiftError, Source, classify, evaluate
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
