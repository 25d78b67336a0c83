"""Time the median filter and the four Pan-STARRS views against scipy's filter.

The scipy versions take a few minutes.
"""

import resource
import sys
import time
import tracemalloc
from pathlib import Path

import numpy as np

from astrosift.plugins.steps.images import (
    ColourComposite,
    ContiguityMask,
    Plain,
    Quotient,
    RemoveStars,
    disk_median,
)

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from images import reference, skies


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
    """Return the result, and the seconds by the wall clock and of processor time."""
    start = np.array([time.perf_counter(), time.process_time()])
    result = function(*arguments)
    return result, [time.perf_counter(), time.process_time()] - start


def working_megabytes(image):
    tracemalloc.start()
    four_views(image)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def compare(name, ours, theirs, same):
    for clock, fast, slow in zip(["wall", "CPU"], ours, theirs, strict=True):
        print(
            f"{name:<22}{clock:<6}{fast:8.3f}{slow:9.2f}{slow / fast:9.0f}  {same}",
            flush=True,
        )


def main():
    image = simulate(600)
    four_views(image)  # compiles, or loads what was compiled
    views, seconds = timed(four_views, image)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    print(f"Four views of 600 x 600 x 5 simulated pixels: {peak:.0f} MB in all.")
    large = simulate(1897)
    time_ratio = timed(four_views, large)[1][1] / seconds[1]
    memory_ratio = working_megabytes(large) / working_megabytes(image)
    print(
        f"Ten times the pixels: {time_ratio:.1f} x CPU, {memory_ratio:.1f} x memory.\n"
    )

    print(f"{'':<28}{'ours, s':>8}{'scipy, s':>9}{'speed-up':>9}  same pixels")
    for radius in 9, 15, 21:
        fast, ours = timed(disk_median, image["r"], radius)
        slow, theirs = timed(reference.disk_median, image["r"], radius)
        compare(f"median, radius {radius}", ours, theirs, np.array_equal(fast, slow))
    expected, theirs = timed(four_views_on_scipy, image)
    pairs = zip(views, expected, strict=True)
    same = all(np.array_equal(ours.data, other.data) for ours, other in pairs)
    compare("four views", seconds, theirs, same)


if __name__ == "__main__":
    main()
