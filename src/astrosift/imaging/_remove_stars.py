"""The star removal of Awang Iskandar et al. (2020)."""

from collections.abc import Sequence
from typing import Any

import astropy.units as u
import numba
import numpy as np

from astrosift import ImageResource

from ._median import MAX_RADIUS, thread_map
from ._pixels import Length, Point, away_from, in_pixels, measured
from ._stars import FieldStars


def remove_stars(
    image: Any,
    *,
    neighbourhoods: Sequence[Length] = (15, 13, 11, 9),
    max_radii: Sequence[Length] = (25, 20, 15, 10),
    tolerances: Sequence[float] = (1.01, 1.02, 1.03, 1.04),
    top_percents: Sequence[float] = (0.3, 0.7, 1.0, 2.5),
    hardnesses: Sequence[float] = (7, 5, 3, 1),
) -> FieldStars:
    """Remove stars by the median filter of Awang Iskandar et al. (2020, section 2.2).

    In each pass and band, a star is a local maximum that stands out from the median
    around it. The star ends at the ring where its light stops falling, and the pixels
    inside are blended with that ring's median. A star is left alone if it is nearer to
    the target than √2 times the neighbourhood's radius. `subtract_stars` does the job
    more fully.

    Each parameter has a value for each pass, and the paper's are the defaults. Radii
    are in pixels, or may be angles.

    Parameters
    ----------
    image : `~astrosift.ImageResource`, or an object that converts to one
    neighbourhoods : list of int, optional
        The radius for finding maxima and for the median.
    max_radii : list of int, optional
        The largest radius to replace, *R*.
    tolerances : list of float, optional
        The factor by which an annulus must outshine the next to be replaced.
    top_percents : list of float, optional
        A star must stand out by as much as this share of the pixels exceeds the
        image's median.
    hardnesses : list of float, optional
        A pixel at radius *r* keeps (*r*/*R*) to this power of its value.
    """
    image = ImageResource.from_object(image)
    radii = [
        [round(in_pixels(r, image)) for r in v] for v in (neighbourhoods, max_radii)
    ]
    if np.min(radii) < 1 or np.max(radii) > MAX_RADIUS:
        raise ValueError(f"Radii must be between 1 and {MAX_RADIUS} pixels.")
    percents = u.Quantity(top_percents, u.percent).value.tolist()
    passes = list(zip(*radii, tolerances, percents, hardnesses, strict=True))
    filled, centre = image.filled(), image.centre
    cleaned = thread_map(
        lambda band: _clean(filled[band], np.isnan(image[band]), centre, passes),
        image.bands,
    )
    planes, stars = zip(*cleaned, strict=True)
    found = dict(zip(image.bands, stars, strict=True))
    return FieldStars(image, image.with_data(planes), found, {})


def _clean(
    plane: np.ndarray, missing: np.ndarray, centre: Point, passes: Sequence[Any]
) -> tuple[np.ndarray, np.ndarray]:
    """Return a plane without its stars, and the height, y and x of each."""
    found: dict[tuple[int, int], float] = {}
    for radius, max_radius, tolerance, percent, hardness in passes:
        values = measured(np.where(missing, np.nan, plane))
        median, bright = np.percentile(values, [50, 100 - percent])
        dy, dx, distance = _offsets(radius)
        within = distance <= radius
        padded = np.pad(plane, radius, mode="symmetric")
        stars = _find_stars(padded, radius, dy[within], dx[within], bright - median)
        y, x = away_from(np.argwhere(stars & ~missing), centre, np.sqrt(2) * radius).T
        found = (
            dict(zip(zip(y, x, strict=True), plane[y, x] - median, strict=True)) | found
        )
        order = np.argsort(-plane[y, x], kind="stable")
        dy, dx, distance = _offsets(max_radius + 1)
        annulus_starts = np.searchsorted(distance, np.arange(max_radius + 2) - 0.5)
        kept = (distance / max_radius) ** hardness
        plane = _blend_stars(
            plane, y[order], x[order], dy, dx, annulus_starts, kept, tolerance
        )
    rows = [(height, *place) for place, height in found.items()]
    return np.where(missing, np.nan, plane), np.reshape(rows, (-1, 3))


def _offsets(radius: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the offsets and distances of the pixels in a square, nearest first."""
    dy, dx = np.mgrid[-radius : radius + 1, -radius : radius + 1].reshape(2, -1)
    distance = np.hypot(dy, dx)
    order = np.argsort(distance, kind="stable")
    return dy[order], dx[order], distance[order]


@numba.njit(cache=True, nogil=True)
def _find_stars(
    padded: np.ndarray, radius: int, dy: np.ndarray, dx: np.ndarray, threshold: float
) -> np.ndarray:
    """Mark the maxima that exceed the median of their disk by the threshold.

    The median is only ever read at maxima, so it is only worked out there; and most
    pixels meet a brighter neighbour within a step or two.
    """
    height, width = padded.shape[0] - 2 * radius, padded.shape[1] - 2 * radius
    stars = np.zeros((height, width), np.bool_)
    disk = np.empty(len(dy), padded.dtype)
    for y in range(radius, radius + height):
        for x in range(radius, radius + width):
            peak = padded[y, x]
            across = max(padded[y, x - 1], padded[y, x + 1])
            if max(across, padded[y - 1, x], padded[y + 1, x]) > peak:
                continue
            if (
                peak == padded[y, x - 1]
                and peak == padded[y - 1, x]
                and min(x, y) > radius
            ):
                continue  # a plateau counts at its corners alone
            for n in range(len(dy)):
                disk[n] = padded[y + dy[n], x + dx[n]]
                if disk[n] > peak:
                    break
            else:
                stars[y - radius, x - radius] = peak - np.median(disk) > threshold
    return stars


@numba.njit(cache=True, nogil=True)
def _blend_stars(
    plane: np.ndarray,
    ys: np.ndarray,
    xs: np.ndarray,
    dy: np.ndarray,
    dx: np.ndarray,
    annulus_starts: np.ndarray,
    kept: np.ndarray,
    tolerance: float,
) -> np.ndarray:
    """Apply equations 2 and 3 to each star in turn."""
    result = plane.copy()
    for star in range(len(ys)):
        y, x = ys[star] + dy, xs[star] + dx
        inside = (y >= 0) & (y < plane.shape[0]) & (x >= 0) & (x < plane.shape[1])
        level, edge = np.float64(plane[y[0], x[0]]), 0
        for annulus in range(1, len(annulus_starts) - 1):
            pixels = range(annulus_starts[annulus], annulus_starts[annulus + 1])
            values = [np.float64(plane[y[n], x[n]]) for n in pixels if inside[n]]
            if not values:
                break
            outer = np.median(np.array(values))
            # As a difference, because the sky may have been subtracted to below zero.
            if level - outer <= (tolerance - 1) * abs(outer):
                break
            level, edge = outer, annulus
        for n in range(annulus_starts[edge]):
            if inside[n]:
                result[y[n], x[n]] = (
                    kept[n] * result[y[n], x[n]] + (1 - kept[n]) * level
                )
    return result
