"""Fit the weights by which ``require-dss2`` knows the plates, and cross-validate them.

Needs ASTROSIFT_TEST_DATA, and about ten minutes. Folds keep together the DSS2 cutouts
of one field, and the other pictures of one survey or photographer.
"""

import io
import os
from pathlib import Path

import numpy as np
import pandas as pd
import tomli_w
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import astrosift
from astrosift.plugins.models.nebulae import Plates, Reorient, Restretch, _screen
from astrosift.plugins.models.nebulae._texture import Texture
from astrosift.plugins.surveys.images import ImageFile

ROOT = Path(os.environ["ASTROSIFT_TEST_DATA"], "nebulae")
# The folder, the column that groups its pictures, and the altered copies of each.
ORIGINS = {
    "DSS2": ("dss2-ngc", "group", 2),
    "display": ("stellarium-dso", "credit", 4),
    "Pan-STARRS, WISE": ("ps1-true-pne", "survey", 4),
}
HEADING = """\
# Weights of the log odds that a picture is not from DSS2, by scripts/fit_dss2_screen.py.
# The pictures that they were fitted on are credited in docs/models/nebula.rst.
"""


def on_plates(**where):
    source = astrosift.Source("picture", **where)
    return Plates()(ImageFile(assumed_field=540).fetch(source))


def altered(picture, rng):
    """Return a picture as someone might have restretched, turned and saved it."""
    picture = Restretch()(picture, rng)
    picture = Reorient(trimmed=0.2)(picture, rng) if rng.random() < 0.5 else picture
    pixels = np.nan_to_num(np.moveaxis(picture.data, 0, -1)).clip(0, 1)
    image = Image.fromarray(np.uint8(255 * pixels + 0.5))
    if rng.random() < 0.3:
        image = image.resize([int(rng.uniform(170, 450))] * 2)
    if rng.random() < 0.4:
        image.save(content := io.BytesIO(), "jpeg", quality=int(rng.uniform(70, 96)))
        image = Image.open(content)
    planes = np.moveaxis(np.array(image), -1, 0) / 255
    bands = dict(zip(picture.bands, planes, strict=True))
    return on_plates(data=astrosift.ImageResource(bands))


def measure(origin, rng):
    """Yield a row for each picture and copy, with its statistics unless a rule refuses it."""
    folder, group, copies = ORIGINS[origin]
    labels = pd.read_csv(ROOT / folder / "labels.csv")
    if origin == "display":  # those made from DSS are neither like nor unlike it
        labels = labels[~labels["credit"].str.contains(r"\bDSS|Digitized")]
    for _, row in astrosift.progress(labels.iterrows(), total=len(labels)):
        picture = on_plates(files=ROOT / folder / row["file"])
        for copy in range(copies + 1):
            about = {"origin": origin, "group": str(row[group]), "altered": copy > 0}
            try:
                texture = Texture(altered(picture, rng) if copy else picture)
            except astrosift.SourceError:
                yield about, {}
                continue
            fault = _screen.fault_in_stars(texture) or _screen.fault_in_colour(texture)
            yield about, {} if fault else texture.statistics()


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    rows = [row for origin in ORIGINS for row in measure(origin, rng)]
    about, statistics = map(pd.DataFrame, zip(*rows, strict=True))
    left = statistics.notna().all(axis=1)
    X, foreign = statistics[left], about["origin"][left] != "DSS2"
    model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=3000))

    about["refused"] = True
    about.loc[left, "refused"] = cross_val_predict(
        model, X, foreign, groups=about["group"][left], cv=GroupKFold(5)
    )
    print(about.groupby(["origin", "altered"])["refused"].agg(["sum", "count"]))

    scaler, regression = model.fit(X, foreign)
    slopes = regression.coef_[0] / scaler.scale_
    weights = dict(zip(X.columns, slopes, strict=True))
    weights["constant"] = regression.intercept_[0] - slopes @ scaler.mean_
    rounded = {name: round(float(weight), 4) for name, weight in weights.items()}
    Path(_screen.WEIGHTS).write_text(HEADING + tomli_w.dumps(rounded), encoding="utf-8")
