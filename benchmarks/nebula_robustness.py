"""Test the picture view of ``nebula`` on altered pictures of objects that it never saw.

It trains five models, each without a fifth of the fields. Needs ASTROSIFT_TEST_DATA,
and about half an hour of one core.
"""

import astropy.units as u
import numpy as np
import pandas as pd
from astropy.coordinates import SkyCoord
from PIL import Image, ImageDraw

import astrosift
from astrosift import ImageResource, Source

from ._nebula_data import as_catalog, cutouts, picture_recipe

FOLDS = 5
ONE_MIMIC_IN = 16
MIDDLE = SkyCoord(100, 0, unit="deg")
WCS = ImageResource.sky_grid(MIDDLE, 2.4 * u.arcsec, (225, 225))


def relevelled(picture, function):
    return Image.fromarray(np.uint8(255 * function(np.array(picture) / 255).clip(0, 1)))


def marked(picture, shape, rng):
    """Draw on a picture as a viewer would, and perhaps shrink it again."""
    picture = picture.resize((600, 600))
    pen, width = ImageDraw.Draw(picture), int(rng.integers(1, 4))
    ink = str(rng.choice(["white", "white", "black", "red", "lime", "magenta"]))
    if shape == "circle":
        pen.circle((300, 300), rng.uniform(15, 120), None, ink, width)
    else:
        ends = [(5, 16), (0, 20), (0, 300)][rng.integers(3)]
        for x, y in (1, 0), (-1, 0), (0, 1), (0, -1):
            pen.line([(300 + x * r, 300 + y * r) for r in ends], ink, width)
    return picture.resize((225, 225)) if rng.random() < 0.5 else picture


def as_resource(picture, **fields):
    planes = np.array(picture)[::-1].transpose(2, 0, 1) / 255
    bands = dict(zip(("red", "green", "blue"), planes, strict=True))
    return ImageResource(bands, **fields)


def altered(picture, rng):
    """Yield the name of each alteration, and the image that it gives."""
    shift = rng.permutation([9, -8]).tolist()
    for name, one in {
        "Unaltered": picture,
        "Brighter (gamma 0.5)": relevelled(picture, np.sqrt),
        "Darker (gamma 1.6)": relevelled(picture, lambda v: v**1.6),
        "Another colour balance": relevelled(picture, lambda v: v * [1.2, 1, 0.75]),
        "Rotated by 37°": picture.rotate(37, Image.Resampling.BILINEAR),
        "Enlarged by 1.25": picture.crop((22, 22, 203, 203)),
        "29″ off centre, without a position": Image.fromarray(
            np.roll(picture, shift, (0, 1))
        ),
        "With a reticle": marked(picture, "reticle", rng),
        "With a circle": marked(picture, "circle", rng),
    }.items():
        yield name, as_resource(one)
    whole = as_resource(picture, wcs=WCS, coord=MIDDLE)
    yield "4′ wide, with a position", whole.cutout(101)
    plate = 3000 + 15000 * whole["red"]
    yield "The red plate alone", whole.replace(bands={"R": plate.copy()})
    plate[tuple(rng.integers(225, size=(2, 5)))] = 650_000
    yield "The red plate, with hot pixels", whole.replace(bands={"R": plate})


def elsewhere(picture, rng):
    """Yield the picture with a position that is not its object's."""
    whole = as_resource(picture, wcs=WCS)
    aside = MIDDLE.directional_offset_by(rng.uniform(0, 360) * u.deg, 40 * u.arcsec)
    yield "With a position 40″ aside", whole.replace(coord=aside)


def judged(model, rows):
    """Return the answers for every variant of these rows' pictures."""
    probes = []
    for row in rows.itertuples():
        picture = Image.open(row.path).convert("RGB")
        rng = np.random.default_rng(row.Index)
        for name, image in [*altered(picture, rng), *elsewhere(picture, rng)]:
            probes.append((row.name, row.label, name, image))
    table = pd.DataFrame(probes, columns=["name", "truth", "picture", "image"])
    sources = [Source(str(n), data=image) for n, image in enumerate(table.pop("image"))]
    results = astrosift.classify(model, sources, offline=True, workers=1)
    return table.join(results["label", "p_PN", "cause"].to_pandas())


def summary(rows):
    answered = rows["p_PN"].notna()
    is_wrong = answered & (rows["label"] != rows["truth"])
    is_opposite = (rows["p_PN"] - 0.5) * (rows["unaltered"] - 0.5) < 0
    return [sum(answered), sum(is_wrong), sum(is_opposite)]


def held_out_results():
    rows, parts = cutouts(), []
    sample = rows[(rows["label"] == "PN") | (rows.index % ONE_MIMIC_IN == 0)]
    for fold in range(FOLDS):
        model = astrosift.train(
            picture_recipe(folds=3, repeats=1),
            catalog=as_catalog(rows[rows["group"] % FOLDS != fold]),
        )
        parts.append(judged(model, sample[sample["group"] % FOLDS == fold]))
    results = pd.concat(parts, ignore_index=True)
    plain = results.query("picture == 'Unaltered'").set_index("name")["p_PN"]
    return results.assign(unaltered=results["name"].map(plain))


def tables():
    groups = held_out_results().groupby("picture", sort=False)
    rows = [[name, *summary(some)] for name, some in groups]
    return {
        "nebula-altered": [["Picture", "Answered", "Wrong class", "Reversed"], *rows]
    }
