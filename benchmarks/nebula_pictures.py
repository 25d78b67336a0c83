"""Cross-validate the picture view of ``nebula``, by kind of object and by size.

Needs ASTROSIFT_TEST_DATA, and about eight minutes of one core.
"""

import numpy as np
import pandas as pd
from _nebula_data import DATA, as_catalog, cutouts, picture_recipe
from sklearn.metrics import log_loss, roc_auc_score

import astrosift


def shares(rows):
    """Return counts, which are means over the repeats of the cross-validation."""
    p, repeats = rows["p_PN"], rows["repeat"].nunique()
    counts = {"n": len(p), "answered": p.count(), "PN": sum(p > 0.5)}
    return pd.Series(counts | {"mimic": sum(p <= 0.5)}) / repeats


def scores(rows):
    answered = rows.dropna(subset="p_PN")
    is_pn, p = answered["label"] == "PN", answered["p_PN"]
    even = np.where(is_pn, 1 / is_pn.sum(), 1 / (~is_pn).sum())
    return pd.Series(
        {
            "AUC": roc_auc_score(is_pn, p),
            "log loss at even odds": log_loss(is_pn, p, sample_weight=even),
            "nebulae called mimic": np.mean(p[is_pn] <= 0.5),
            "mimics called PN": np.mean(p[~is_pn] > 0.5),
        }
    )


def report(model):
    held_out = model.held_out["name", "repeat", "p_PN"].to_pandas()
    rows = cutouts().merge(held_out[["repeat"]].drop_duplicates(), "cross")
    rows = rows.merge(held_out, "left")
    print(rows.groupby("repeat").apply(scores).mean().round(4).to_string())
    rows["size"] = pd.cut(rows["arcsec"], [-1, 15, 30, 60, np.inf])
    for by, some in [
        ("kind", rows),
        ("kind", rows.query("arcsec > 30")),
        (["label", "size"], rows),
    ]:
        print(some.groupby(by, observed=True).apply(shares).round(1).to_string())

    faint = astrosift.classify(
        model, catalog=DATA / "dss2-faint/labels.csv", offline=True, workers=1
    )
    print("dss2-faint")
    print(faint["cause", "label"].to_pandas().value_counts(dropna=False).to_string())


if __name__ == "__main__":
    report(astrosift.train(picture_recipe(), catalog=as_catalog(cutouts())))
