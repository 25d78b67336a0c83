"""The star removal of Awang Iskandar et al. (2020)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import astropy.units as u
import numba
import numpy as np

from astrosift import ImageResource, Step

from ._lengths import Length, check_lengths, in_pixels
from ._median import MAX_RADIUS
from ._results import FieldStars, as_rows
from ._sky import measured
from ._threads import thread_map


@dataclass(frozen=True, kw_only=True)
class RemoveStars(Step):
    """Remove stars by the median filter of Awang Iskandar et al. (2020, section 2.2).

    In each pass and band, a star is a local maximum that stands out from the median
    around it. The star ends at the ring where its light stops falling, and the pixels
    inside are blended with that ring's median. A star is left alone if it is nearer to
    the target than √2 times the neighbourhood's radius. `SubtractStars` does the job
    more fully.

    Each parameter has a value for each pass, and the paper's are the defaults. Radii
    are in pixels, or may be angles. The result holds the `FieldStars` that were found.

    Parameters
    ----------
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

    Examples
    --------
    >>> from astrosift.datasets import make_nebula_image
    >>> RemoveStars()(make_nebula_image(bands=["r"])).shape
    (128, 128)
    """

    neighbourhoods: Sequence[Length] = (15, 13, 11, 9)
    max_radii: Sequence[Length] = (25, 20, 15, 10)
    tolerances: Sequence[float] = (1.01, 1.02, 1.03, 1.04)
    top_percents: Sequence[float] = (0.3, 0.7, 1.0, 2.5)
    hardnesses: Sequence[float] = (7, 5, 3, 1)

    takes = ImageResource

    def __post_init__(self) -> None:
        if len({len(values) for values in vars(self).values()}) > 1:
            raise ValueError("Every parameter needs one value for each pass.")
        check_lengths(self, "neighbourhoods", "max_radii")
        radii = *self.neighbourhoods, *self.max_radii
        if not all(isinstance(r, u.Quantity) or 1 <= r <= MAX_RADIUS for r in radii):
            raise ValueError(f"Radii must be between 1 and {MAX_RADIUS} pixels.")

    def apply(self, image: ImageResource) -> ImageResource:
        filled, centre = image.filled(), image.centre
        plain = replace(
            self,
            neighbourhoods=[round(in_pixels(r, image)) for r in self.neighbourhoods],
            max_radii=[round(in_pixels(r, image)) for r in self.max_radii],
            top_percents=u.Quantity(self.top_percents, u.percent).value.tolist(),
        )

        def clean(band: str) -> tuple[np.ndarray, np.ndarray]:
            return plain._clean(filled[band], np.isnan(image[band]), centre)

        planes, stars = zip(*thread_map(clean, image.bands), strict=True)
        found = FieldStars(image, dict(zip(image.bands, stars, strict=True)), {})
        return image.with_data(planes).with_result(found)

    def _clean(
        self, plane: np.ndarray, missing: np.ndarray, centre: tuple[float, float]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return a plane without its stars, and the height, y and x of each."""
        found: dict[tuple[int, int], float] = {}
        for radius, max_radius, tolerance, percent, hardness in zip(
            map(int, self.neighbourhoods),
            map(int, self.max_radii),
            self.tolerances,
            self.top_percents,
            self.hardnesses,
            strict=True,
        ):
            values = measured(np.where(missing, np.nan, plane))
            median, bright = np.percentile(values, [50, 100 - percent])
            dy, dx, distance = _offsets(radius)
            within = distance <= radius
            padded = np.pad(plane, radius, mode="symmetric")
            stars = _find_stars(padded, radius, dy[within], dx[within], bright - median)
            y, x = np.nonzero(stars & ~missing)
            far = np.hypot(x - centre[0], y - centre[1]) > np.sqrt(2) * radius
            y, x = y[far], x[far]
            found = (
                dict(zip(zip(y, x, strict=True), plane[y, x] - median, strict=True))
                | found
            )
            order = np.argsort(-plane[y, x], kind="stable")
            dy, dx, distance = _offsets(max_radius + 1)
            annulus_starts = np.searchsorted(distance, np.arange(max_radius + 2) - 0.5)
            kept = (distance / max_radius) ** hardness
            plane = _blend_stars(
                plane, y[order], x[order], dy, dx, annulus_starts, kept, tolerance
            )
        rows = as_rows([(height, *place) for place, height in found.items()])
        return np.where(missing, np.nan, plane), rows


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
