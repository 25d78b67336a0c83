"""Score the Gaia and infrared views of a model on their test splits.

usage: python nebula_catalogs.py [MODEL]
"""

import os
import sys
from pathlib import Path

import numpy as np
from astropy.table import Table

import astrosift

DATA = Path(os.environ["ASTROSIFT_TEST_DATA"]) / "nebulae"
MODEL = sys.argv[1] if sys.argv[1:] else "nebula"
EVERY_COLUMN = [
    *("phot_bp_mean_mag", "phot_rp_mean_mag", "parallax", "pm", "ruwe"),
    *("phot_g_mean_flux_over_error", "phot_g_n_obs", "astrometric_excess_noise"),
]


def has(table, names):
    return ~np.any([np.ma.getmaskarray(table[name]) for name in names], axis=0)


def score(title, rows):
    evaluation = astrosift.evaluate(MODEL, catalog=rows, offline=True, workers=1)
    figures = {r["metric"]: r for r in evaluation.metrics if r["scope"] == "model"}
    print(
        f"\n{title}: {figures['auc']['n']} answered; not counted {evaluation.left_out}"
    )
    for name in "auc", "recall", "log_loss_even_odds", "answered":
        print(
            "  {metric:<20} {value:.3f} ({low:.3f} to {high:.3f})".format(
                **figures[name]
            )
        )
    results = evaluation.results
    return results[results["counted"] & (results["status"] == "ok")]


def called_pn(title, results):
    print(
        f"  {title:<28} {np.sum(results['label'] == 'PN'):>4} of {len(results):>4} called PN"
    )


def by_kind(results, column):
    for name in np.unique(results[column]):
        called_pn(name, results[results[column] == name])


def by_brightness(results, column, edges):
    for low, high in zip(edges, edges[1:], strict=False):  # noqa: RUF007
        inside = results[(results[column] >= low) & (results[column] < high)]
        for label in "PN", "mimic":
            called_pn(
                f"{low} to {high}, {label}", inside[inside["true_label"] == label]
            )


stars = Table.read(DATA / "gaia/stars.csv")
stars.rename_column("kind", "type")
test = stars[(stars["split"] == "test") & has(stars, ["label"])]
results = score("Gaia, every column", test[has(test, EVERY_COLUMN)])
called_pn("PulsarCones", results[results["sample"] == "PulsarCones"])
results = score("Gaia, all rows", test)
print(
    "  nebulae below 0.05:",
    np.sum(results["p_PN"][results["true_label"] == "PN"] < 0.05),
)
by_kind(results, "type")
by_kind(results[results["type"] == "field star"], "sample")
by_brightness(results, "phot_g_mean_mag", [3, 15, 17, 19, 22])

print("\nHASH's Likely and Possible nebulae, none of which was trained on")
undecided = stars[~has(stars, ["label"])]
results = astrosift.classify(MODEL, catalog=undecided, offline=True, workers=1)
by_kind(results[results["status"] == "ok"], "type")

sources = Table.read(DATA / "msx/sources.csv")
sources.rename_column("kind", "type")
test = sources[sources["split"] == "test"]
results = score("MSX with JHK", test[has(test, ["Jmag"])])
by_kind(results, "type")
by_brightness(results, "msx21_jy", [2.7, 6, 20, 3000])
test.remove_columns(["Jmag", "Hmag", "Kmag"])
by_kind(score("MSX alone", test), "type")
