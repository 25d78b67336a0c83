"""red-giant and hon2017 on the test split of the Kepler giants, given νmax and Δν.

Needs ASTROSIFT_TEST_DATA. It trains hon2017, which takes a few minutes, unless a model
file of that recipe is the argument.
"""

import sys

import numpy as np
from _giant_data import figure, giant_catalog
from astropy.table import Table

import astrosift

METRICS = (
    "accuracy precision recall f1 auc mcc log_loss brier calibration_error answered"
)


def column(evaluation, scope="model"):
    results = evaluation.results[evaluation.results["counted"]]
    p = np.ma.filled(results["p_HeB" if scope == "model" else f"p_HeB_{scope}"], 0)
    high_rgb = (results["true_label"] == "RGB") & np.ma.filled(
        results["dnu"] > 9, False
    )
    figures = [figure(evaluation, metric, scope, 4) for metric in METRICS.split()]
    return [*figures, f"{np.sum(p[high_rgb] > 0.5)} of {high_rgb.sum()}"]


def train_hon2017():
    # The final network does not depend on the number of folds.
    recipe = astrosift.Recipe.read("hon2017").with_settings({"training.folds": 2})
    with giant_catalog("--split", "train") as catalog:
        return astrosift.train(recipe, catalog=catalog)


def main():
    with giant_catalog("--split", "test") as catalog:
        ours = astrosift.evaluate("red-giant", catalog=catalog)
        hon2017 = sys.argv[1] if sys.argv[1:] else train_hon2017()
        theirs = astrosift.evaluate(hon2017, catalog=catalog)
    print(ours, end="\n\n")
    table = {
        "metric": [*METRICS.split(), "RGB above 9 µHz called HeB"],
        "hon2017, paper": column(theirs, "paper"),
        "hon2017, light": column(theirs, "light"),
        "red-giant": column(ours),
    }
    Table(table).pprint_all()


if __name__ == "__main__":
    main()
