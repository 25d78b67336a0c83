"""Check sizes and fluxes on simulated nebulae in real fields, and against OpenNGC.

Needs ASTROSIFT_TEST_DATA. Name ``injection``, ``awkward`` or ``openngc`` to run only that.
"""

import argparse
import itertools
import os
from pathlib import Path

import astropy.units as u
import numpy as np
from astropy.coordinates import SkyCoord
from astropy.stats import SigmaClip, sigma_clipped_stats
from astropy.table import Table
from photutils.aperture import ApertureStats, EllipticalAnnulus, EllipticalAperture
from scipy import ndimage

from astrosift import ImageResource, NoDataError, imaging
from astrosift.plugins.surveys.images import read_image

DATA = Path(os.environ.get("ASTROSIFT_TEST_DATA", ""))
SIDE = 200
ROWS, COLUMNS = np.mgrid[:SIDE, :SIDE] - (SIDE - 1) / 2
SHAPES = "disk", "ring", "bipolar", "gaussian"
AWKWARD_SHAPES = "lopsided", "halo", "exponential"
# Each field's file, and the FWHM of its stars in pixels.
FIELDS = {
    "Pan-STARRS r": ("nebulae/survey-fits/ps1/galaxy_ps1_r.fits", 5.2),
    "Ou 5, continuum": ("nebulae/pn-fits/ou5/nordic-ou5-cont-coadd-regrid.fits", 6.5),
    "2MASS J, 30 Doradus": ("archives/irsa/2mass_atlas_84.479_-69.168.fits.gz", 2.7),
    "WISE W1": ("nebulae/pn-fits/ic4642/wise_id1061_b1_ww1.fits", 6.0),
    "WISE W3": ("nebulae/pn-fits/ic4642/wise_id1061_b1_ww3.fits", 7.0),
}


def read_field(name):
    plane = read_image(DATA / FIELDS[name][0]).data[0]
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


def measure(image):
    try:
        columns = imaging.measure_nebula(image).columns()
    except NoDataError:
        return {}
    return {name: getattr(value, "value", value) for name, value in columns.items()}


def plain_aperture(plane, length, width, angle):
    """Return the flux in an ellipse 1.3 times the true outline, less the sky around it."""
    centre, a, b = [(SIDE - 1) / 2] * 2, 0.65 * length, 0.65 * width
    aperture = EllipticalAperture(centre, a, b, theta=angle)
    ring = EllipticalAnnulus(centre, a, 1.6 * a, 1.6 * b, theta=angle)
    sky = ApertureStats(plane, ring, sigma_clip=SigmaClip()).median
    return ApertureStats(plane - sky, aperture).sum


def width_of(light, angle):
    """Return the extent of the contour at a tenth, across the major axis."""
    fine = ndimage.zoom(light, 4, order=1, grid_mode=True, mode="nearest")
    y, x = np.nonzero(fine > 0.1)
    return (np.ptp(y * np.cos(angle) - x * np.sin(angle)) + 0.5) / 4


def inject(shapes, repeats, options):
    """Return how far each measurement is off, and its error. Sizes and sums are shares."""
    rng, rows = np.random.default_rng(options.seed), []
    wcs = ImageResource.sky_grid(SkyCoord(0, 0, unit="deg"), 1 * u.arcsec, (SIDE, SIDE))
    for name, (_, fwhm) in FIELDS.items():
        field = read_field(name)
        for shape, radius, _ in itertools.product(shapes, [15, 30], range(repeats)):
            sky, angle = patch_of(field, rng), rng.uniform(0, np.pi)
            light, length = make_nebula(shape, radius, fwhm, angle)
            width = width_of(light, angle)
            light *= options.peak * sigma_clipped_stats(sky[np.isfinite(sky)])[2]
            image = ImageResource({"x": sky + light}, wcs=wcs)
            found, row = measure(image), {"field": name, "shape": shape}
            for key, truth, unit in [
                ("diameter", length, length),
                ("flux_x", light.sum(), light.sum()),
                ("axis_ratio", width / length, 1),
                ("position_angle", np.degrees(angle) - 90, 1),
            ]:
                row[key] = (found.get(key, np.nan) - truth) / unit
                row[f"{key}_err"] = found.get(f"{key}_err", np.nan) / unit
            row["position_angle"] = (row["position_angle"] + 90) % 180 - 90
            row["plain"] = (
                plain_aperture(image["x"], length, width, angle) / light.sum() - 1
            )
            rows.append(row)
    return Table(rows)


def close(misses):
    return f"{np.sum(abs(misses) < 0.1)} of {np.isfinite(misses).sum()}"


def covered(trials, key):
    return np.sum(abs(trials[key]) < 2 * trials[f"{key}_err"]), np.isfinite(
        trials[key]
    ).sum()


def injection(options):
    trials = inject(SHAPES, options.repeats, options)
    groups = {name: trials[trials["field"] == name] for name in FIELDS} | {
        "All": trials
    }
    keys = "diameter", "flux_x", "plain"
    by_field = [["Field", "Diameter", "Flux", "Plain aperture"]]
    by_field += [
        [name, *(close(part[k]) for k in keys)] for name, part in groups.items()
    ]
    errors = [["Measurement", "Given", "Median miss", "Within two errors"]]
    for title, key, style in [
        ("Diameter", "diameter", "{:.1%}"),
        ("Flux", "flux_x", "{:.1%}"),
        ("Axis ratio", "axis_ratio", "{:.3f}"),
        ("Position angle", "position_angle", "{:.1f}°"),
    ]:
        within, given = covered(trials, key)
        miss = style.format(np.nanmedian(abs(trials[key].data)))
        errors.append(
            [title, f"{given} of {len(trials)}", miss, f"{within} of {given}"]
        )
    rng = np.random.default_rng(options.seed)
    blanks = [
        patch_of(field, rng)
        for field in map(read_field, FIELDS)
        for _ in range(2 * options.repeats)
    ]
    sized = sum("diameter_pixels" in measure({"x": one}) for one in blanks)
    errors.append(
        ["A size where nothing was added", f"{sized} of {len(blanks)}", "", ""]
    )
    return {"nebula-injection": by_field, "nebula-errors": errors}


def awkward(options):
    trials = inject(AWKWARD_SHAPES, 1, options)
    titles = (
        "A lopsided shell",
        "A disk in a halo, 8% as bright",
        "An exponential, as in a galaxy",
    )
    rows = [
        [
            "Shape",
            "Diameter, median miss",
            "Flux, median miss",
            "Fluxes within two errors",
        ]
    ]
    for title, shape in zip(titles, AWKWARD_SHAPES, strict=True):
        part = trials[trials["shape"] == shape]
        misses = (
            f"{np.nanmedian(abs(part[k].data)):.0%}" for k in ("diameter", "flux_x")
        )
        rows.append([title, *misses, "{} of {}".format(*covered(part, "flux_x"))])
    return {"nebula-awkward": rows}


def openngc(options):
    folder = DATA / "nebulae/dss2-ngc"
    labels = Table.read(folder / "labels.csv")
    labels = labels[
        (labels["offset_arcsec"] < 10) & np.isin(labels["label"], ["pn", "star"])
    ]
    pictures = (read_image(folder / file) for file in labels["file"])
    found = [measure(one.replace(pixel_scale=2.4 * u.arcsec)) for one in pictures]
    sizes, errors = (
        np.array([one.get(k, np.nan) for one in found])
        for k in ("diameter", "diameter_err")
    )
    listed, is_nebula = (
        np.array(60 * labels["major_arcmin"].filled(np.nan)),
        labels["label"] == "pn",
    )
    rows = [["Objects", "Given a size", "Ours over OpenNGC's", "Within two errors"]]
    for title, low, high in [
        ("Nebulae under 30″", 0, 30),
        ("Nebulae of 30″ to 60″", 30, 60),
        ("Nebulae over 60″", 60, 540),
    ]:
        chosen = is_nebula & (listed >= low) & (listed < high)
        given = chosen & np.isfinite(sizes)
        rows.append([title, f"{given.sum()} of {chosen.sum()}", "", ""])
        if given.any():
            spread = np.percentile((sizes / listed)[given], [50, 0, 100])
            agreed = np.sum((abs(sizes - listed) < 2 * errors)[given])
            rows[-1][2:] = "{:.2f} ({:.2f} to {:.2f})".format(*spread), agreed
    stars = sizes[~is_nebula]
    rows.append(
        [
            "NGC objects that are stars",
            f"{np.isfinite(stars).sum()} of {len(stars)}",
            "",
            "",
        ]
    )
    faint = Table.read((folder := folder.with_name("dss2-faint")) / "labels.csv")
    places = SkyCoord(faint["ra"], faint["dec"], unit="deg")
    sized = sum(
        "diameter" in measure(read_image(folder / path).replace(coord=place))
        for path, place in zip(faint["path"], places, strict=True)
    )
    rows.append(["Starlike or invisible nebulae", f"{sized} of {len(faint)}", "", ""])
    return {"nebula-openngc": rows}


def tables():
    tests = {one.__name__: one for one in (injection, awkward, openngc)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("test", nargs="?", choices=tests)
    parser.add_argument("--peak", type=float, default=5, help="in σ per pixel")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--seed", type=int, default=2020)
    options = parser.parse_args()
    chosen = [tests[options.test]] if options.test else tests.values()
    return {key: rows for test in chosen for key, rows in test(options).items()}
