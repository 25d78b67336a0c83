"""Test the picture view of ``nebula`` on altered pictures of objects that it never saw.

It trains five models, each without a fifth of the fields. Needs ASTROSIFT_TEST_DATA,
and about half an hour of one core.
"""

import astropy.units as u
import numpy as np
import pandas as pd
from _nebula_data import as_catalog, cutouts, picture_recipe
from astropy.coordinates import SkyCoord
from PIL import Image, ImageDraw
from scipy import ndimage

import astrosift
from astrosift import ImageResource, Source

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
        "unaltered": picture,
        "gamma 0.5": relevelled(picture, np.sqrt),
        "gamma 1.6": relevelled(picture, lambda v: v**1.6),
        "colour balance": relevelled(picture, lambda v: v * [1.2, 1, 0.75]),
        "rotated by 37 degrees": picture.rotate(37, Image.Resampling.BILINEAR),
        "enlarged by 1.25": picture.crop((22, 22, 203, 203)),
        "29 arcsec off centre": Image.fromarray(np.roll(picture, shift, (0, 1))),
        "reticle": marked(picture, "reticle", rng),
        "circle": marked(picture, "circle", rng),
    }.items():
        yield name, as_resource(one)
    whole = as_resource(picture, wcs=WCS, coord=MIDDLE)
    yield "4 arcmin, with a position", whole.cutout(101)
    plate = 3000 + 15000 * whole["red"]
    yield "red plate alone", whole.replace(bands={"R": plate.copy()})
    plate[tuple(rng.integers(225, size=(2, 5)))] = 650_000
    yield "red plate, hot pixels", whole.replace(bands={"R": plate})


def elsewhere(picture, rng):
    """Yield the picture with positions that are not its object's."""
    whole = as_resource(picture, wcs=WCS)
    light = ndimage.gaussian_filter(whole["green"], 1.5)
    distance = np.hypot(*np.indices(light.shape) - 112)
    y, x = np.unravel_index(np.argmax(light * (abs(distance - 75) < 25)), light.shape)
    yield "brightest other source", whole.replace(coord=WCS.pixel_to_world(x, y))
    aside = MIDDLE.directional_offset_by(rng.uniform(0, 360) * u.deg, 40 * u.arcsec)
    yield "position 40 arcsec aside", whole.replace(coord=aside)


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
    answered, is_pn = rows["p_PN"].notna(), rows["truth"] == "PN"
    is_wrong = answered & (rows["label"] != rows["truth"])
    is_opposite = (rows["p_PN"] - 0.5) * (rows["unaltered"] - 0.5) < 0
    return pd.Series(
        {
            "n": len(rows),
            "nebulae answered": sum(answered & is_pn),
            "called mimic": sum(is_wrong & is_pn),
            "mimics answered": sum(answered & ~is_pn),
            "called PN": sum(is_wrong & ~is_pn),
            "reversed": sum(is_opposite),
        }
    )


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
    plain = results.query("picture == 'unaltered'").set_index("name")["p_PN"]
    return results.assign(unaltered=results["name"].map(plain))


if __name__ == "__main__":
    print(held_out_results().groupby("picture", sort=False).apply(summary).to_string())
