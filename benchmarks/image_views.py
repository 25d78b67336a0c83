"""Time the median filter and the four Pan-STARRS views against scipy's filter.

The scipy versions take a few minutes.
"""

import time
import tracemalloc

import numpy as np
from images import reference, skies

from astrosift.plugins.steps.images import (
    ColourComposite,
    ContiguityMask,
    Plain,
    Quotient,
    RemoveStars,
    disk_median,
)


def simulate(side):
    stars = skies.star_light(side, count=side**2 // 1200)
    return skies.sky("grizy", side, stars + skies.nebula_light(side, 60))


def four_views(image, remove=RemoveStars(), mask=ContiguityMask()):  # noqa: B008
    plain, starless = Plain(), remove(image)
    quotient = ColourComposite()(Quotient()(image))
    return plain(image), quotient, plain(starless), plain(mask(starless))


def four_views_on_scipy(image):
    return four_views(
        image,
        lambda image: image.with_data(map(reference.remove_stars, image.data)),
        lambda image: image.with_data(
            image.data * reference.contiguity_mask(image.data)
        ),
    )


def timed(function, *arguments):
    """Return the result, and the seconds of processor time."""
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def working_megabytes(image):
    tracemalloc.start()
    four_views(image)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def tables():
    image, large = simulate(600), simulate(1897)
    four_views(image)  # compiles, or loads what was compiled
    rows = [["Task", "astrosift, s", "With scipy's filter, s"]]
    for radius in 9, 15, 21:
        fast, ours = timed(disk_median, image["r"], radius)
        slow, theirs = timed(reference.disk_median, image["r"], radius)
        np.testing.assert_array_equal(fast, slow)
        rows.append([f"Disk median, radius {radius}", f"{ours:.3f}", f"{theirs:.2f}"])
    views, ours = timed(four_views, image)
    expected, theirs = timed(four_views_on_scipy, image)
    for view, other in zip(views, expected, strict=True):
        np.testing.assert_array_equal(view.data, other.data)
    rows.append(["All four Pan-STARRS views", f"{ours:.1f}", f"{theirs:.0f}"])
    longer = timed(four_views, large)[1] / ours
    larger = working_megabytes(large) / working_megabytes(image)
    print(f"Ten times the pixels: {longer:.1f} x the time, {larger:.1f} x the memory.")
    return {"image-speed": rows}
