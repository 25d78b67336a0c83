"""red-giant on the test split of the Kepler giants, given νmax and Δν.

Needs ASTROSIFT_TEST_DATA. With --hon2017 it also trains and scores that recipe, which
takes a few minutes.
"""

import re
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
    figures = [
        figure(evaluation, metric, scope, 4 if metric in ("auc", "brier") else 3)
        for metric in METRICS
    ]
    return [*figures, f"{np.sum(p[high_rgb] > 0.5)} of {high_rgb.sum()}"]


def clump(evaluation):
    """Return the subclass's figure, which only the printed evaluation has."""
    found = re.search(r"clump: accuracy (\S+) on (\d+)", str(evaluation))
    return "{} on {} stars".format(*found.groups())


def train_hon2017():
    # The final network does not depend on the number of folds.
    recipe = astrosift.Recipe.read("hon2017").with_settings({"training.folds": 2})
    with giant_catalog("--split", "train") as catalog:
        return astrosift.train(recipe, catalog=catalog)


def tables():
    measures = [*METRICS.values(), "RGB above 9 µHz called HeB"]
    with giant_catalog("--split", "test") as catalog:
        print(ours := astrosift.evaluate("red-giant", catalog=catalog))
        columns = {
            "giant-accuracy": [
                ["Measure", *measures, "Accuracy of clump"],
                ["Value (95% range)", *column(ours), clump(ours)],
            ]
        }
        if "--hon2017" in sys.argv:
            theirs = astrosift.evaluate(train_hon2017(), catalog=catalog)
            columns["hon2017-accuracy"] = [
                ["Measure", *measures],
                *(
                    [f"View {view}", *column(theirs, view)]
                    for view in ("paper", "light")
                ),
            ]
    return {key: list(zip(*one, strict=True)) for key, one in columns.items()}
