"""Test the recipe ``nebula`` on altered pictures of objects that it did not train on.

Each picture is judged by the classifier of the fold that held its group out, under the
shipped model's calibration. Needs ASTROSIFT_TEST_DATA, and about twenty minutes.
"""

import sys
from pathlib import Path

import astropy.units as u
import numpy as np
import pandas as pd
from astropy.table import Table
from PIL import Image
from scipy import ndimage
from sklearn.metrics import roc_auc_score

import astrosift
from astrosift import ImageResource, Model, Source
from astrosift._input.sources import collect_sources
from astrosift._model.head import Head, gather
from astrosift._running.journal import open_journal
from astrosift._running.pipeline import SourceRun
from astrosift._running.runner import Runner
from astrosift._training import examples, splits, training_set

sys.path.insert(0, str(Path(__file__).parents[1] / "scripts"))
from make_nebula_catalog import nebula_catalog

MODEL = Model.load("nebula")
ONE_MIMIC_IN = 8


def relevelled(picture, function):
    return Image.fromarray(np.uint8(255 * function(np.array(picture) / 255).clip(0, 1)))


def trimmed(picture, border):
    return picture.crop((border, border, 225 - border, 225 - border))


ALTERATIONS = {
    "unaltered": lambda p: p,
    "gamma 0.5": lambda p: relevelled(p, np.sqrt),
    "gamma 1.6": lambda p: relevelled(p, lambda v: v**1.6),
    "colour balance": lambda p: relevelled(p, lambda v: v * [1.2, 1, 0.75]),
    "grey": lambda p: p.convert("L").convert("RGB"),
    "rotated by 37 degrees": lambda p: p.rotate(37, Image.Resampling.BILINEAR),
    "enlarged by 1.25": lambda p: trimmed(p, 22),
    "shrunk to 0.8": lambda p: trimmed(p, -28),
}


def as_resource(picture, **meta):
    planes = np.array(picture)[::-1].transpose(2, 0, 1) / 255
    return ImageResource(
        dict(zip(("red", "green", "blue"), planes, strict=True)), meta=meta
    )


def elsewhere(picture):
    """Yield a nebula's field, centred on its brightest stars and on fixed places."""
    pixels = np.array(picture)
    light = ndimage.gaussian_filter(pixels.mean(axis=2), 1.5)
    y, x = np.indices(light.shape)
    allowed = (np.hypot(x - 112, y - 112) > 45) & (
        np.maximum(abs(x - 112), abs(y - 112)) < 100
    )
    places = [("fixed places", y, x) for y in (52, 172) for x in (52, 172)]
    for name in ["the brightest star"] + 3 * ["the next three stars"]:
        row, column = np.unravel_index(np.argmax(light * allowed), light.shape)
        allowed &= np.hypot(x - column, y - row) > 10
        places.append((name, row, column))
    padded = np.pad(pixels, [(112, 112), (112, 112), (0, 0)], "reflect")
    for name, row, column in places:
        yield f"centred on {name}", padded[row : row + 225, column : column + 225]


def probes(source):
    picture = Image.open(source.files[0]).convert("RGB")
    for name, alter in ALTERATIONS.items():
        yield name, source.label, as_resource(alter(picture))
    small = as_resource(trimmed(picture, 62), pixel_scale=2.4 * u.arcsec)
    yield "4 arcmin, of known scale", source.label, small
    if source.label == "PN":
        for name, pixels in elsewhere(picture):
            yield name, "mimic", as_resource(pixels)


def folds():
    """Yield each fold's classifier, and the sources that it has not seen."""
    recipe = MODEL.recipe
    catalog = collect_sources(
        catalog=Table.from_pandas(nebula_catalog().astype({"path": str}))
    )
    chosen = training_set.choose_training_set(recipe, catalog)
    with open_journal(None, chosen.sources) as journal:
        runner = Runner(True, None, None)
        prepared = examples.prepare_examples(recipe, chosen.sources, runner, journal)
    known = prepared.examples["network"]
    usable = np.isin(np.arange(len(chosen.sources)), known.source)
    parts = splits.split(recipe.training, chosen.truth, chosen.groups, usable)
    for learning, judged in parts.folds(0):
        rows = learning[known.source]
        classifier = recipe.build_classifier("network")
        classifier.fit(known.X[rows], np.array(recipe.classes)[known.truth[rows]])
        head = Head(
            classifier, recipe.classes, known.shapes, MODEL.heads["network"].calibration
        )
        sampled = (chosen.truth == 1) | (np.arange(len(usable)) % ONE_MIMIC_IN == 0)
        yield head, [chosen.sources[row] for row in np.flatnonzero(judged & sampled)]


def p_pn(head, picture):
    outcome = SourceRun(MODEL.pipeline, Source("probe", data=picture)).outcome()
    example = gather(outcome, "network", ["dss2"])
    return head.predict([example])[0][1] if example else np.nan


def summary(rows):
    answered = rows.dropna()
    is_pn, called = answered["label"] == "PN", answered["p"] > 0.5
    return pd.Series(
        {
            "n": len(rows),
            "refused": rows["p"].isna().mean(),
            "PNe found": called[is_pn].mean(),
            "others called PN": called[~is_pn].mean(),
            "AUC": roc_auc_score(is_pn, answered["p"]) if is_pn.any() else np.nan,
        }
    )


if __name__ == "__main__":
    results = pd.DataFrame(
        [
            (name, label, p_pn(head, picture))
            for head, sources in folds()
            for source in astrosift.progress(sources)
            for name, label, picture in probes(source)
        ],
        columns=["picture", "label", "p"],
    )
    moved = results[results["picture"].str.startswith("centred")]
    results = pd.concat([results, moved.assign(picture="centred on any of these")])
    by_picture = results.groupby("picture", sort=False)[["label", "p"]]
    print(by_picture.apply(summary).round(3).to_string())
