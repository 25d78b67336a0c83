"""Score the Gaia and infrared views of a model on their test splits.

python -m benchmarks nebula_catalogs [MODEL]
"""

import sys
from itertools import pairwise

import numpy as np
from astropy.table import Table

import astrosift

from ._nebula_data import DATA

EVERY_COLUMN = [
    *("phot_bp_mean_mag", "phot_rp_mean_mag", "parallax", "pm", "ruwe"),
    *("phot_g_mean_flux_over_error", "phot_g_n_obs", "astrometric_excess_noise"),
]
DEEPEST = {"Jmag": 17.05, "Hmag": 16.35}  # what 2MASS can detect
OPTIONS = {"offline": True, "workers": 1}


def read(file):
    table = Table(Table.read(DATA / file), masked=True)
    table.rename_column("kind", "type")
    return table


def has(table, names):
    return ~np.any([np.ma.getmaskarray(table[name]) for name in names], axis=0)


def called_pn(results):
    return f"{np.sum(results['label'] == 'PN')} of {len(results)}"


def counts(results):
    return [called_pn(results[results["true_label"] == one]) for one in ("PN", "mimic")]


def tables():
    model = sys.argv[1] if sys.argv[1:] else "nebula"
    whole = [["Sample", "AUC", "Log loss at even odds", "Nebulae found"]]
    parts = [["Sample", "Nebulae found"]]
    for table in whole, parts:
        table[0].append("Mimics called PN")

    def score(title, rows):
        scores = astrosift.evaluate(model, catalog=rows, **OPTIONS)
        auc = next(row for row in scores.metrics if row["metric"] == "auc")
        results = scores.results
        results = results[results["counted"] & (results["status"] == "ok")]
        interval = f"{auc['value']:.3f} ({auc['low']:.3f} to {auc['high']:.3f})"
        loss = f"{scores['log_loss_even_odds']:.2f}"
        whole.append([title, interval, loss, *counts(results)])
        return results

    def by_brightness(results, column, title, edges):
        for low, high in pairwise(edges):
            inside = (results[column] >= low) & (results[column] < high)
            parts.append([title.format(low, high), *counts(results[inside])])

    stars = read("gaia/stars.csv")
    test = stars[(stars["split"] == "test") & has(stars, ["label"])]
    score("Gaia, with every column", test[has(test, EVERY_COLUMN)])
    results = score("Gaia, all rows with colours", test)
    by_brightness(results, "phot_g_mean_mag", "Gaia, G {} to {}", [3, 15, 17, 19, 22])
    crowded = results[results["sample"] == "PulsarCones"]
    parts.append(["Gaia, faint and crowded field stars", "", called_pn(crowded)])
    results = astrosift.classify(
        model, catalog=stars[~has(stars, ["label"])], **OPTIONS
    )
    for rows in results[results["status"] == "ok"].group_by("type").groups:
        parts.append([f"Gaia, HASH's {rows['type'][0]}", called_pn(rows), ""])

    sources = read("msx/sources.csv")
    test = sources[sources["split"] == "test"]
    near = test[has(test, ["Kmag"])]
    for band, deepest in DEEPEST.items():
        near[band].mask |= near[band].filled(0) > deepest
    results = score("MSX, with what 2MASS detects", near)
    by_brightness(results, "msx21_jy", "MSX and 2MASS, {} to {} Jy", [2.7, 6, 20, 3000])
    reddest = results[~has(results, ["Jmag"])]
    parts.append(["MSX and 2MASS, too faint in J", "", called_pn(reddest)])
    test.remove_columns(["Jmag", "Hmag", "Kmag"])
    score("MSX alone", test)
    return {"nebula-catalogs": whole, "nebula-brightness": parts}
