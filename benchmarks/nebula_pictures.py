"""Cross-validate the picture view of ``nebula``, by kind of object and by size.

Needs ASTROSIFT_TEST_DATA, and about eight minutes of one core.
"""

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score

import astrosift

from ._nebula_data import DATA, as_catalog, cutouts, picture_recipe

KINDS = {"galaxy": "Galaxies", "globular_cluster": "Globular clusters"}
KINDS |= {"open_cluster": "Open clusters", "star": "Stars"}


def counts(title, rows):
    """Return counts, which are means over the repeats of the cross-validation."""
    is_wrong = rows["p_PN"].notna() & ((rows["p_PN"] > 0.5) != (rows["label"] == "PN"))
    totals = np.array([len(rows), rows["p_PN"].count(), is_wrong.sum()])
    return [
        title,
        *(f"{one:g}" for one in (totals / rows["repeat"].nunique()).round(1)),
    ]


def scores(rows):
    answered = rows.dropna(subset="p_PN")
    is_pn, p = answered["label"] == "PN", answered["p_PN"]
    even = np.where(is_pn, 1 / is_pn.sum(), 1 / (~is_pn).sum())
    loss = log_loss(is_pn, p, sample_weight=even)
    return pd.Series({"AUC": roc_auc_score(is_pn, p), "log loss at even odds": loss})


def tables():
    model = astrosift.train(picture_recipe(), catalog=as_catalog(cutouts()))
    held_out = model.held_out["name", "repeat", "p_PN"].to_pandas()
    rows = cutouts().merge(held_out[["repeat"]].drop_duplicates(), "cross")
    rows = rows.merge(held_out, "left")
    print(rows.groupby("repeat").apply(scores).mean().round(4).to_string())
    faint = astrosift.classify(
        model, catalog=DATA / "dss2-faint/labels.csv", offline=True, workers=1
    )
    print("Faint nebulae:", faint["status"].tolist().count("ok"), "of", len(faint))

    nebulae, mimics = rows[rows["label"] == "PN"], rows[rows["label"] != "PN"]
    sizes = ["up to 15″", "of 15″ to 30″", "over 30″"]
    by_size = pd.cut(nebulae["arcsec"], [-1, 15, 30, np.inf], labels=sizes)
    by_kind = mimics["kind"].map(KINDS).fillna("Other nebulae")
    table = [["Objects", "Number", "Answered", "Wrong class"]]
    table += [
        counts(f"Planetary nebulae {size}", some)
        for size, some in nebulae.groupby(by_size, observed=True)
    ]
    table += [counts(*group) for group in mimics.groupby(by_kind)]
    return {"nebula-pictures": table}
