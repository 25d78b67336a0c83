"""Inject stars and nebulae into real fields, and measure what the steps do to them.

Needs ASTROSIFT_TEST_DATA.
"""

import itertools
import os
from pathlib import Path

import numpy as np
from astropy.stats import sigma_clipped_stats
from scipy import ndimage

from astrosift import ImageResource
from astrosift.plugins.steps.images import (
    ContiguityMask,
    Quotient,
    RemoveStars,
    SegmentMask,
    SubtractStars,
)
from astrosift.plugins.surveys.images import read_image

SIDE = 300
STARS = 40
SEED = 2020
ROWS, COLUMNS = np.mgrid[:SIDE, :SIDE] - (SIDE - 1) / 2
METHODS = {
    "the paper's": (RemoveStars(), ContiguityMask()),
    "ours": (SubtractStars(), SegmentMask()),
}


def real_fields(data):
    """Yield the name, image and FWHM in pixels of fields with nothing at the centre."""
    panstarrs = read_image(data / "nebulae/survey-fits/ps1")
    # A galaxy fills this cutout, so its strip of clear sky is mirrored to size.
    strip = panstarrs.data[:, :45]
    sky = np.pad(strip, [(0, 0), (0, SIDE - 45), (0, SIDE - 240)], "symmetric")
    yield "Pan-STARRS griz", ImageResource(dict(zip("griz", sky, strict=True))), 5.2
    for name, path, centre, fwhm in [
        ("WISE W1", "nebulae/pn-fits/ic4642/wise_id1061_b1_ww1.fits", (100, 100), 6.0),
        (
            "2MASS J",
            "archives/irsa/2mass_atlas_84.479_-69.168.fits.gz",
            (250, 850),
            2.7,
        ),
        ("DSS red", "nebulae/survey-fits/dss/HorseHead.fits", (160, 160), 3.5),
    ]:
        [(band, plane)] = read_image(data / path).bands.items()
        x, y = centre
        plane = np.pad(plane, SIDE // 2, "symmetric")[y : y + SIDE, x : x + SIDE]
        yield name, ImageResource({band: plane}), fwhm


def make_stars(rng, fwhm):
    """Return stars of 5 to 500 σ whose profile is not the one that is fitted."""
    light, apertures = np.zeros((SIDE, SIDE)), []
    beta = rng.choice([2.5, 4.5])
    while len(apertures) < STARS:
        y, x = rng.uniform(-0.46 * SIDE, 0.46 * SIDE, 2)
        if np.hypot(y, x) > 25:  # both steps spare the centre on purpose
            radius = np.hypot((ROWS - y) * 1.04, (COLUMNS - x) / 1.04)
            profile = (1 + 4 * (2 ** (1 / beta) - 1) * (radius / fwhm) ** 2) ** -beta
            light += 5 * 100 ** rng.uniform() * profile
            apertures.append(radius < 2 * fwhm)
    return light, ndimage.label(np.any(apertures, axis=0))[0]


def make_outline(shape, radius):
    if shape == "bipolar":
        return np.hypot(COLUMNS / 0.6, abs(ROWS) - 0.6 * radius) < 0.7 * radius
    return np.hypot(COLUMNS, ROWS / 0.75) < radius


def make_nebula(shape, radius, fwhm):
    """Return a nebula's light in σ per pixel, which is 3 at its faintest."""
    light = 3.0 * make_outline(shape, radius)
    if shape == "ring":
        light += 6.0 * (
            make_outline(shape, radius) & ~make_outline(shape, 0.7 * radius)
        )
    return ndimage.gaussian_filter(light, fwhm / 2.355)


def measure(field, fwhm, remove, mask, rng):
    noise = np.array([sigma_clipped_stats(v)[2] for v in field.data])[:, None, None]

    def cleaned(light):
        return remove(field.with_data(field.data + noise * light))

    def difference(first, second):
        return ((first.data - second.data) / noise).mean(axis=0)

    for shape, radius in itertools.product(["disk", "ring", "bipolar"], [20, 45]):
        stars, apertures = make_stars(rng, fwhm)
        nebula, outline = make_nebula(shape, radius, fwhm), make_outline(shape, radius)
        both = cleaned(stars + nebula)
        # Star by star, so that taking too much from one cannot make up for another.
        labels = np.arange(1, apertures.max() + 1)
        left = ndimage.sum_labels(difference(both, cleaned(nebula)), apertures, labels)
        kept = difference(both, cleaned(stars))[nebula > 0.01].sum()
        region = mask.region(both)
        yield (
            1 - np.abs(left).sum() / stars[apertures > 0].sum(),
            abs(kept / nebula.sum() - 1),
            (region & outline).sum() / (region | outline).sum(),
        )


def quotient_residual(image, on, continuum):
    """Return how far real stars stray from 1 in the quotient, by their median."""
    quotient = Quotient(on=on, continuum=[continuum])(image)["quotient"]
    smooth = ndimage.gaussian_filter(image.filled()[continuum], 1.5)
    _, sky, noise = sigma_clipped_stats(smooth)
    stars = (smooth == ndimage.maximum_filter(smooth, 15)) & (smooth > sky + 30 * noise)
    worst = ndimage.maximum_filter(np.abs(np.nan_to_num(quotient, nan=1) - 1), 5)
    return stars.sum(), np.median(worst[stars])


def tables():
    data = Path(os.environ["ASTROSIFT_TEST_DATA"])
    rows = [["Field", "Steps", "Star flux removed", "Nebula's change", "Overlap"]]
    for name, field, fwhm in real_fields(data):
        for method, steps in METHODS.items():
            rng = np.random.default_rng(SEED)
            stars, nebula, overlap = np.transpose([*measure(field, fwhm, *steps, rng)])
            figures = (
                f"{stars.mean():.0%} ({stars.min():.0%})",
                f"{nebula.mean():.1%} ({nebula.max():.0%})",
                f"{overlap.mean():.2f} ({overlap.min():.2f})",
            )
            rows.append([name, method, *figures])
    count, stray = quotient_residual(
        read_image(data / "nebulae/pn-fits/ou5"), "Ha", "cont"
    )
    print(f"Ou 5: the cores of {count} stars are within {stray:.2f} of 1 (median).")
    return {"image-steps": rows}
