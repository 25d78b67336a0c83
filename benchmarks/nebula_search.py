"""How complete, clean and fast `find_nebulae` is, on real fields and by injection."""

import argparse
import os
import time
import tracemalloc
from functools import cache, partial
from itertools import product
from pathlib import Path

import numpy as np
from astropy.io import fits
from astropy.nddata import block_reduce
from astropy.stats import mad_std
from astropy.table import Table
from photutils.background import Background2D
from photutils.segmentation import SourceCatalog, detect_sources
from scipy import ndimage

from astrosift import ImageResource
from astrosift.imaging import find_nebulae
from astrosift.plugins.surveys.images import read_image
from tests.search.fields import crowded_pair

DATA = Path(os.environ["ASTROSIFT_TEST_DATA"], "nebulae")
IPHAS = DATA / "wide-fields/sh2-188_iphas_halpha.fits.gz"
SIGMA, FWHM, ARCSEC, SATURATION, EMPTY_ROWS = 9, 4, 0.332, 200, 2800
SIZES = (8, 12, 16, 24, 32, 48)
BRIGHTNESSES = (0.25, 0.5, 1)
KNOTTY = 2  # the template in [N II], which is a few knots
FRAMES = 8  # of 36 nebulae each, at each brightness


@cache
def templates():
    """Return the real nebulae, each with its major axis at a tenth of the peak."""
    found = []
    for path in sorted(DATA.glob("pn-fits/more/*.fits.gz")):
        light = np.nan_to_num(fits.getdata(path).astype(float))
        light = (light - np.median(light)).clip(0)
        points = np.argwhere(light > light.max() / 10)
        major = 4 * np.sqrt(np.linalg.eigvalsh(np.cov(points.T))[-1])
        found.append((light, points.mean(axis=0), major))
    return found


def nebula(template, size, rng):
    """Return a real nebula, resized, turned and blurred, whose mean is 1."""
    light, middle, major = templates()[template]
    zoom, angle = major * ARCSEC / size, rng.uniform(0, 2 * np.pi)
    turn = zoom * np.array(
        [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]
    )
    reach = round(size / ARCSEC)
    stamp = ndimage.affine_transform(
        ndimage.gaussian_filter(light, zoom / 3),
        turn,
        middle - turn @ [reach, reach],
        (2 * reach + 1,) * 2,
        order=1,
    )
    stamp = ndimage.gaussian_filter(stamp, FWHM / 2.355)
    return stamp / stamp[stamp > stamp.max() / 10].mean()


def as_image(pixels):
    return ImageResource({"Ha": np.where(pixels < SATURATION, pixels, np.nan)})


def planted(brightness, seed):
    """Return the empty rows with nebulae, and the (x, y, size, template) of each."""
    rng = np.random.default_rng([seed, round(100 * brightness)])
    sky = fits.getdata(IPHAS)[:EMPTY_ROWS].astype(np.float32)
    margin, places = 150, []
    added = np.pad(0 * sky, margin)
    for size in np.repeat(SIZES[::-1], 6):
        while True:
            y, x = rng.integers(sky.shape)
            gaps = [
                np.hypot(x - a, y - b) - (size + s) / ARCSEC for a, b, s, _ in places
            ]
            if sky[y, x] < SATURATION and min(gaps, default=1) > 0:
                break
        template = (seed + len(places)) % len(templates())
        stamp = brightness * SIGMA * nebula(template, size, rng)
        corner = margin - len(stamp) // 2
        added[y + corner :, x + corner :][: len(stamp), : len(stamp)] += stamp
        places.append((x, y, size, template))
    pixels = np.rint(sky + added[margin:-margin, margin:-margin])
    return as_image(pixels), np.array(places)


def recovered(found, places):
    """Return which nebulae have a candidate inside them, and how many others there are."""
    x, y, size, _ = places.T[:, :, None]
    is_inside = np.hypot(x - found["x"].data, y - found["y"].data) < size / ARCSEC / 2
    return is_inside.any(axis=1), np.sum(~is_inside.any(axis=0))


def plain_search(image):
    """Return what a grey opening at two scales and `detect_sources` find.

    These are the best of the settings that were tried on the tuning seeds.
    """
    light = block_reduce(np.nan_to_num(image["Ha"], nan=SATURATION), 4, np.mean)
    light -= Background2D(light, 64).background
    light[ndimage.binary_dilation(light > 40, iterations=2)] = 0  # bright stars
    snr = 0
    for blur, width in (0.5, 4), (1.5, 9):
        opened = ndimage.grey_opening(ndimage.gaussian_filter(light, blur), width)
        opened -= ndimage.uniform_filter(opened, 8 * width)
        snr = np.maximum(snr, opened / mad_std(opened))
    found = SourceCatalog(snr, detect_sources(snr, 4, 9))
    return Table(4 * found.centroid + 1.5, names=["x", "y"])


def completeness(seed):
    rows = [
        [
            "Search",
            "Mean",
            *(f"{size}″" for size in SIZES),
            "All",
            "Without [N II]",
            "Others listed",
        ]
    ]
    for brightness in BRIGHTNESSES:
        frames = [planted(brightness, seed + frame) for frame in range(FRAMES)]
        places = np.concatenate([b for _, b in frames])
        groups = [places[:, 2] == size for size in SIZES]
        groups += [slice(None), places[:, 3] != KNOTTY]
        for name, search in ("astrosift", find_nebulae), ("Plain", plain_search):
            hits, others = zip(
                *(recovered(search(a), b) for a, b in frames), strict=True
            )
            shares = (f"{np.concatenate(hits)[group].mean():.0%}" for group in groups)
            rows.append([name, f"{brightness}σ", *shares, f"{np.mean(others):.1f}"])
    return rows


def real_fields(seed):
    """Return the rank of each field's known nebula, in three crops that are off centre."""
    rng, rows = np.random.default_rng(seed), [["Field", "Its rank", "Candidates"]]
    for known in Table.read(DATA / "wide-fields/nebulae.csv"):
        image = read_image(DATA / "wide-fields" / known["file"], north_up=False)
        height, width = image.shape
        x, y = known["x"], height - 1 - known["y"] if image.top_down else known["y"]
        reach = min(image.shape) / 20
        if known["name"] == "Sh 2-188":
            x, y, reach = 1300, 3250, 400  # its bright rim
        ranks, counts = [], []
        for _ in range(3):
            # A quarter of each side goes, from one end or the other.
            left, bottom = rng.integers(2) * width // 4, rng.integers(2) * height // 4
            bottom = height // 4 if y > 0.75 * height else bottom
            box = np.s_[bottom : bottom + 3 * height // 4, left : left + 3 * width // 4]
            found = find_nebulae(image.replace(wcs=None).with_data(image.data[:, *box]))
            is_it = np.hypot(found["x"] + left - x, found["y"] + bottom - y) < reach
            ranks.append(str(is_it.argmax() + 1) if is_it.any() else "missed")
            counts.append(str(len(found)))
        rows.append([known["file"], ", ".join(ranks), ", ".join(counts)])
    return rows


def emitters(seed):
    """Return the share of 10σ emitters found in crowded pairs, and the stars listed."""
    rows = [
        [
            "Stars in a million pixels",
            "FWHM in Hα and r",
            "Emitters found",
            "Others listed",
        ]
    ]
    for stars, widths in product((2000, 6000), [(2.5, 4), (4, 2.5)]):
        hits, others = [], 0
        for frame in range(3):
            image, places = crowded_pair(
                widths, seed + frame, pixels=1000, stars=stars, emitters=70
            )
            found = find_nebulae(image)
            x, y = places.T[:, :, None]
            is_near = np.hypot(x - found["x"].data, y - found["y"].data) < max(widths)
            hits += [*is_near.any(axis=1)]
            others += np.sum(~is_near.any(axis=0))
        seeing = f"{widths[0]} and {widths[1]} pixels"
        rows.append(
            [
                f"{stars:,}",
                seeing,
                f"{np.mean(hits):.0%}",
                f"{others} for {3 * stars:,} stars",
            ]
        )
    return rows


def seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def cost(seed):
    """Return the time beside photutils's, and the time and memory of whole frames."""
    pixels = fits.getdata(IPHAS).astype(np.float32)

    def plain():
        sky = Background2D(pixels, 128)
        light = pixels - sky.background
        SourceCatalog(
            light, detect_sources(light, 3 * sky.background_rms, 5)
        ).to_table()

    plain()  # its start-up is not timed
    false = len(find_nebulae(as_image(pixels[:EMPTY_ROWS])))  # nor is this one's
    rows = [
        ["Work", "Result"],
        ["Candidates in the IPHAS rows without a nebula", false],
        ["The IPHAS frame", f"{seconds(lambda: find_nebulae(as_image(pixels))):.1f} s"],
        [
            "The same with photutils's background and segments",
            f"{seconds(plain):.1f} s",
        ],
    ]
    tile = crowded_pair((3, 4), seed, pixels=1100, stars=2000, emitters=0)[0]
    for copies in 2, 7:
        planes = {"Ha": tile["Ha"], "OIII": tile["Ha"][::-1], "r": tile["r"]}
        tracemalloc.start()
        frame = ImageResource(
            {k: np.tile(v, (copies, copies)) for k, v in planes.items()}
        )
        took = seconds(partial(find_nebulae, frame))
        peak = tracemalloc.get_traced_memory()[1] / 1e9
        tracemalloc.stop()
        size = f"{frame['r'].size / 1e6:.0f} million"
        rows.append(
            [f"3 simulated bands of {size} pixels", f"{took:.0f} s, {peak:.1f} GB"]
        )
    return rows


def tables():
    parts = [completeness, real_fields, emitters, cost]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="tuning used 100 and up")
    parser.add_argument("--only", choices=[part.__name__ for part in parts])
    options = parser.parse_args()
    return {
        f"search-{part.__name__.replace('_', '-')}": part(options.seed)
        for part in parts
        if options.only in (None, part.__name__)
    }
