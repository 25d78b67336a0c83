"""Check diameters and fluxes on simulated nebulae in real fields, and against OpenNGC.

Needs ASTROSIFT_TEST_DATA. Run with ``injection`` or ``openngc``.
"""

import argparse
import itertools
import os
from pathlib import Path

import astropy.units as u
import numpy as np
from astropy.coordinates import SkyCoord
from astropy.stats import sigma_clipped_stats
from astropy.table import Table
from scipy import ndimage

from astrosift import ImageResource, NoDataError
from astrosift.plugins.steps.images import MeasureNebula
from astrosift.plugins.surveys.images import read_image

SIDE = 200
ROWS, COLUMNS = np.mgrid[:SIDE, :SIDE] - (SIDE - 1) / 2
SHAPES = "disk", "ring", "bipolar", "gaussian"
AWKWARD_SHAPES = "lopsided", "halo", "exponential"
# Each field's file, and the FWHM of its stars in pixels.
FIELDS = {
    "Pan-STARRS r": ("nebulae/survey-fits/ps1/galaxy_ps1_r.fits", 5.2),
    "NOT continuum": ("nebulae/pn-fits/ou5/nordic-ou5-cont-coadd-regrid.fits", 6.5),
    "2MASS J": ("archives/irsa/2mass_atlas_84.479_-69.168.fits.gz", 2.7),
    "WISE W1": ("nebulae/pn-fits/ic4642/wise_id1061_b1_ww1.fits", 6.0),
    "WISE W3": ("nebulae/pn-fits/ic4642/wise_id1061_b1_ww3.fits", 7.0),
}


def read_field(data, name):
    plane = read_image(data / FIELDS[name][0]).data[0]
    if name.startswith("Pan-STARRS"):
        # A galaxy fills this cutout, so its strip of clear sky is mirrored to size.
        return np.pad(plane[:35], [(0, 400), (0, 200)], "symmetric")
    return plane


def patch_of(field, rng):
    """Return a random square, whose middle is clear of the field's own subject."""
    while True:
        y, x = (rng.integers(side - SIDE + 1) for side in field.shape)
        if np.hypot(*(np.add([y, x], SIDE / 2) - np.divide(field.shape, 2))) > 100:
            return field[y : y + SIDE, x : x + SIDE]


def make_nebula(shape, radius, fwhm, angle):
    """Return a blurred nebula whose peak is 1, and its length at a tenth of that."""
    along = (COLUMNS * np.cos(angle) + ROWS * np.sin(angle)) / radius
    across = (ROWS * np.cos(angle) - COLUMNS * np.sin(angle)) / radius
    distance = np.hypot(along, across / 0.75)
    light = {
        "disk": 1.0 * (distance < 1),
        "ring": 1.0 * (distance < 1) - 0.67 * (distance < 0.7),
        "bipolar": 1.0 * (np.hypot(abs(along) - 0.45, across / 0.7) < 0.55),
        "gaussian": 0.1 ** (distance**2),
        "lopsided": np.hypot(along - 0.1, across / 0.75 - 0.1) ** 2
        * (distance < 1)
        * (1 + 0.5 * np.sin(2 * along + 3 * across)),
        "halo": 1.0 * (distance < 0.8) + 0.08 * (distance < 1.3),
        "exponential": 0.1**distance,
    }[shape]
    light = ndimage.gaussian_filter(light, fwhm / 2.355)
    light /= light.max()
    steps = np.arange(-SIDE / 2, SIDE / 2, 0.05)
    axis = (SIDE - 1) / 2 + steps * np.array([[np.sin(angle)], [np.cos(angle)]])
    return light, np.ptp(steps[ndimage.map_coordinates(light, axis, order=1) > 0.1])


def inject(data, shapes, peak, repeats, seed):
    """Yield, for each nebula, the measured diameter and flux over the true ones."""
    rng = np.random.default_rng(seed)
    for name, (_, fwhm) in FIELDS.items():
        field = read_field(data, name)
        for shape, radius, _ in itertools.product(shapes, [15, 30], range(repeats)):
            sky = patch_of(field, rng)
            light, length = make_nebula(shape, radius, fwhm, rng.uniform(0, np.pi))
            light *= peak * sigma_clipped_stats(sky[np.isfinite(sky)])[2]
            image = ImageResource({"x": sky + light}, pixel_scale=1 * u.arcsec)
            found = measure(image)
            sizes = [
                found.get(k, np.nan) / length for k in ("diameter", "diameter_err")
            ]
            sums = [
                found.get(k, np.nan) / light.sum() for k in ("flux_x", "flux_x_err")
            ]
            yield name, shape, radius, *sizes, *sums


def measure(image):
    try:
        measured = MeasureNebula()(image).measured
    except NoDataError:
        return {}
    return {name: getattr(value, "value", value) for name, value in measured.items()}


def summary(ratios, errors):
    given = np.isfinite(ratios)
    wrong = abs(ratios[given] - 1)
    shares = given.mean(), np.mean(wrong < 0.1), np.mean(wrong < 2 * errors[given])
    return np.median(ratios[given]), np.median(wrong), *shares


def injection(data, options):
    names = "field", "shape", "radius", "diameter", "diameter_err", "flux", "flux_err"
    shapes = AWKWARD_SHAPES if options.awkward else SHAPES
    rows = list(inject(data, shapes, options.peak, options.repeats, options.seed))
    trials = Table(rows=rows, names=names)
    groups = {name: trials[trials["field"] == name] for name in FIELDS}
    groups |= {name: trials[trials["shape"] == name] for name in shapes}
    groups["all"] = trials
    table = Table(
        rows=[
            (what, name, len(part), *summary(part[what].data, part[f"{what}_err"].data))
            for what in ("diameter", "flux")
            for name, part in groups.items()
        ],
        names="what,group,n,ratio,median error,given,within 10%,within 2 σ".split(","),  # noqa: SIM905
    )
    table.round(3)
    table.pprint_all()
    rng = np.random.default_rng(options.seed)
    fields = [read_field(data, name) for name in FIELDS]
    blanks = [
        patch_of(field, rng) for field in fields for _ in range(4 * options.repeats)
    ]
    sized = ["diameter_pixels" in measure(ImageResource({"x": one})) for one in blanks]
    print(f"With nothing injected, {sum(sized)} of {len(sized)} places get a size.")
    return trials


def openngc(data, options):
    folder = data / "nebulae/dss2-ngc"
    labels = Table.read(folder / "labels.csv")
    labels = labels[
        (labels["offset_arcsec"] < 10) & np.isin(labels["label"], ["pn", "star"])
    ]
    pictures = (read_image(folder / file) for file in labels["file"])
    found = [measure(one.replace(pixel_scale=2.4 * u.arcsec)) for one in pictures]
    for name in "diameter", "diameter_err":
        labels[name] = [one.get(name, np.nan) for one in found]
    is_odd = np.array([int(name[3:7]) % 2 == 1 for name in labels["name"]])
    for title, half in ("Even", ~is_odd), ("Odd", is_odd):
        print(f"{title} NGC numbers:")
        compare(labels[half])
    faint = Table.read(folder.with_name("dss2-faint") / "labels.csv")
    places = SkyCoord(faint["ra"], faint["dec"], unit="deg")
    sized = [
        "diameter"
        in measure(
            read_image(folder.with_name("dss2-faint") / path).replace(coord=place)
        )
        for path, place in zip(faint["path"], places, strict=True)
    ]
    print(f"{sum(sized)} of {len(sized)} starlike or invisible nebulae get a size.")
    return labels


def compare(labels):
    stars, nebulae = (labels[labels["label"] == kind] for kind in ("star", "pn"))
    sized = stars["name"][np.isfinite(stars["diameter"])]
    print(f"  {len(sized)} of {len(stars)} stars get a size.", *sized)
    listed = np.array(60 * nebulae["major_arcmin"].filled(np.nan))
    misses = abs(nebulae["diameter"] - listed) / nebulae["diameter_err"]
    print(f"  {(misses < 2).sum()} of {np.isfinite(misses).sum()} agree within 2 σ.")
    for low, high in [*itertools.pairwise([0, 15, 30, 60, 540]), (0, 540)]:
        chosen = (listed >= low) & (listed < high)
        ratios = np.array(nebulae["diameter"] / listed)[chosen]
        given = ratios[np.isfinite(ratios)]
        spread = np.percentile(given, [0, 50, 100]).round(2) if given.size else ""
        print(
            f"  {low} to {high} arcsec: {len(given)} of {len(ratios)}, ratio {spread}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("test", choices=["injection", "openngc"])
    parser.add_argument("--peak", type=float, default=5, help="in σ per pixel")
    parser.add_argument("--awkward", action="store_true", help="inject other shapes")
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--seed", type=int, default=2020)
    options = parser.parse_args()
    run = injection if options.test == "injection" else openngc
    run(Path(os.environ["ASTROSIFT_TEST_DATA"]), options)


if __name__ == "__main__":
    main()
