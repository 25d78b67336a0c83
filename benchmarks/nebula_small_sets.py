"""Train ``awang2020`` and the manual's own recipe on 125 DSS2 pictures, and score both.

They are scored on other fields: every nebula there, and 100 mimics. Needs
ASTROSIFT_TEST_DATA, and about two minutes of CPU.
"""

import numpy as np
import pandas as pd

import astrosift

from ._nebula_data import as_catalog, cutouts

TRAINING = {"PN": 35, "mimic": 90}
MANUAL = {
    "surveys": ["image-file"],
    "steps": ["colour-composite", "resize"],
    "classifier": {"use": "transfer", "backbone": "mobilenetv2"},
}


def tables():
    rows = cutouts().sample(frac=1, random_state=1)
    train = pd.concat(rows[rows["label"] == one][:n] for one, n in TRAINING.items())
    test = rows[~rows["group"].isin(train["group"])].groupby("label").head(100)
    recipes = {
        "awang2020": "awang2020",
        "The recipe above": astrosift.Recipe(
            name="manual", classes=["mimic", "PN"], views={"optical": MANUAL}
        ),
    }
    table = [["Recipe", "Objects scored", "AUC", "Accuracy", "Log loss", "p_PN"]]
    for name, recipe in recipes.items():
        options = {"offline": True, "workers": 1}
        model = astrosift.train(recipe, catalog=as_catalog(train), **options)
        print(model.card)
        scores = astrosift.evaluate(model, catalog=as_catalog(test), **options)
        p = scores.results["p_PN"].compressed()
        figures = (f"{scores[one]:.2f}" for one in ("auc", "accuracy", "log_loss"))
        table.append([name, len(p), *figures, f"{np.min(p):.2f} to {np.max(p):.2f}"])
    return {"nebula-small-sets": table}
