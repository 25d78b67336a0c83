"""Fit the weights by which ``require-dss2`` knows the plates, and cross-validate them.

It learns real DSS2 cutouts against simulated pictures from other telescopes. Needs
ASTROSIFT_TEST_DATA, and about ten minutes.
"""

import io
import os
from pathlib import Path

import numpy as np
import pandas as pd
import tomli_w
from _other_telescopes import camera_picture
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import astrosift
from astrosift.plugins.steps.pictures import Plates, Reorient, RequireDSS2, Restretch
from astrosift.plugins.surveys.images import ImageFile

DSS2 = Path(os.environ["ASTROSIFT_TEST_DATA"], "nebulae/dss2-ngc")
WEIGHTS = Path(__file__).parents[1] / "plugins/models/nebulae/dss2_screen.toml"
SIMULATED = 3000
MARGIN = 1  # of log odds, so that a doubtful picture is answered
HEADING = "# A positive sum refuses a picture. Written by scripts/fit_dss2_screen.py.\n"


def on_plates(image):
    planes = np.moveaxis(np.array(image.convert("RGB")), -1, 0) / 255
    bands = dict(zip(("red", "green", "blue"), planes, strict=True))
    source = astrosift.Source("picture", data=astrosift.ImageResource(bands))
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
    return image


def pictures(rng):
    """Yield the origin, the field and the image of each example."""
    for row in pd.read_csv(DSS2 / "labels.csv").itertuples():
        image = Image.open(DSS2 / row.file)
        yield "DSS2", str(row.group), image
        picture = on_plates(image)
        for _ in range(2):
            yield "DSS2, altered", str(row.group), altered(picture, rng)
    for number in range(SIMULATED):
        yield "simulated", f"simulated {number}", camera_picture(rng)


def measure(image):
    """Return the statistics of a picture, or none if a rule refuses it."""
    try:
        return RequireDSS2().statistics(on_plates(image))
    except astrosift.SourceError:
        return {}


if __name__ == "__main__":
    rows = [
        ({"origin": origin, "field": field}, measure(image))
        for origin, field, image in astrosift.progress(
            pictures(np.random.default_rng(0))
        )
    ]
    about, statistics = map(pd.DataFrame, zip(*rows, strict=True))
    left = statistics.notna().all(axis=1)
    X, foreign = statistics[left], about["origin"][left] == "simulated"
    model = make_pipeline(StandardScaler(), LogisticRegression(C=0.03))

    log_odds = cross_val_predict(
        model,
        X,
        foreign,
        groups=about["field"][left],
        cv=GroupKFold(5),
        method="decision_function",
    )
    about["refused"] = True
    about.loc[left, "refused"] = log_odds > MARGIN
    print(about.groupby("origin")["refused"].agg(["sum", "count"]))

    scaler, regression = model.fit(X, foreign)
    slopes = regression.coef_[0] / scaler.scale_
    weights = dict(zip(X.columns, slopes, strict=True))
    weights["constant"] = regression.intercept_[0] - slopes @ scaler.mean_ - MARGIN
    rounded = {name: round(float(weight), 4) for name, weight in weights.items()}
    WEIGHTS.write_text(HEADING + tomli_w.dumps(rounded), encoding="utf-8")
