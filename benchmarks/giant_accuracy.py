"""red-giant and hon2017 on the test split of the Kepler giants, given νmax and Δν.

Needs ASTROSIFT_TEST_DATA. It trains hon2017, which takes a few minutes, unless a model
file of that recipe is the argument.
"""

import sys

import numpy as np

import astrosift

from ._giant_data import figure, giant_catalog

METRICS = {
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "mcc": "MCC",
    "auc": "AUC",
    "log_loss": "Log loss",
    "brier": "Brier score",
    "calibration_error": "Calibration error",
    "answered": "Answered",
}


def column(evaluation, scope="model"):
    results = evaluation.results[evaluation.results["counted"]]
    p = np.ma.filled(results["p_HeB" if scope == "model" else f"p_HeB_{scope}"], 0)
    high_rgb = (results["true_label"] == "RGB") & np.ma.filled(
        results["dnu"] > 9, False
    )
    figures = [figure(evaluation, metric, scope) for metric in METRICS]
    return [*figures, f"{np.sum(p[high_rgb] > 0.5)} of {high_rgb.sum()}"]


def train_hon2017():
    # The final network does not depend on the number of folds.
    recipe = astrosift.Recipe.read("hon2017").with_settings({"training.folds": 2})
    with giant_catalog("--split", "train") as catalog:
        return astrosift.train(recipe, catalog=catalog)


def tables():
    with giant_catalog("--split", "test") as catalog:
        ours = astrosift.evaluate("red-giant", catalog=catalog)
        hon2017 = sys.argv[1] if sys.argv[1:] else train_hon2017()
        theirs = astrosift.evaluate(hon2017, catalog=catalog)
    print(ours)
    columns = [
        ["Measure", *METRICS.values(), "RGB above 9 µHz called HeB"],
        ["red-giant", *column(ours)],
        ["hon2017, the paper's dropout", *column(theirs, "paper")],
        ["hon2017, light dropout", *column(theirs, "light")],
    ]
    return {"giant-accuracy": list(zip(*columns, strict=True))}
