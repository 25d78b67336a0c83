"""The sky's level and noise, and small operations on a plane in which NaN is a gap.

A *place* is the complex number x + iy. A *peak* is a pixel's index, (row, column).
"""

from typing import Any, TypeAlias

import astropy.units as u
import numpy as np
from scipy import ndimage

from astrosift import ImageResource, NoDataError

Length: TypeAlias = float | u.Quantity
"""A number of pixels, or an angle."""
Point: TypeAlias = tuple[float, float]

FWHM_PER_SIGMA = 2.355
MARK = "#00e5ff"


def sky_and_noise(plane: np.ndarray, pixels: int = 40_000) -> tuple[float, float]:
    """Return the sky's level and its scatter, clipped at 3 σ.

    Parameters
    ----------
    plane : `~numpy.ndarray`
        Pixels, of any shape, in which NaN is missing.
    pixels : int, optional
        How many of them to sample.

    Examples
    --------
    >>> sky_and_noise(np.array([9, 11] * 20 + [5000, np.nan]))
    (10.0, 1.0)
    """
    values = measured(plane)
    sky = np.sort(values[:: values.size // pixels + 1]).astype(float)
    # As astropy's SigmaClip does, but sorting once takes a tenth of the time.
    for _ in range(11):
        level, spread = (sky[len(sky) // 2] + sky[(len(sky) - 1) // 2]) / 2, sky.std()
        low = sky.searchsorted(level - 3 * spread)
        high = sky.searchsorted(level + 3 * spread, "right")
        if high - low == len(sky):
            break
        sky = sky[low:high]
    # A simulation may have no noise, and callers divide by it.
    noise = float(spread) or 1e-4 * float(np.ptp(values)) or 1.0
    return float(level), noise


def measured(band: np.ndarray) -> np.ndarray:
    """Return the values of the pixels that have data, or raise if none does."""
    values = band[np.isfinite(band)]
    if not values.size:
        raise NoDataError("the image is blank", cause="blank_image")
    return values


def in_pixels(length: Length, image: ImageResource) -> float:
    """Return a length in the pixels of an image."""
    if not isinstance(length, u.Quantity):
        return length
    if length.unit.is_equivalent(u.pix):
        return float(length.to_value(u.pix))
    if image.pixel_scale is None:
        raise NoDataError("the image has no WCS to give its scale", cause="no_wcs")
    return float(length / image.pixel_scale)


def filled(plane: np.ndarray) -> np.ndarray:
    """Give each gap the median of the pixels around it."""
    if not np.isnan(plane).any():
        return plane
    return ImageResource({"plane": plane}).filled()["plane"]


def zoomed(places: Any, zoom: float) -> Any:
    """Return places on a grid that has ``zoom`` pixels for each of theirs."""
    return (places + 0.5 + 0.5j) * zoom - 0.5 - 0.5j


def directions(count: int) -> np.ndarray:
    """Return places that lie evenly around the unit circle."""
    return np.exp(2j * np.pi * np.arange(count) / count)


def values_at(plane: np.ndarray, places: Any, order: int = 1, **edges: Any) -> Any:
    """Interpolate a plane. With an ``order`` of 0, take the nearest pixels."""
    rows_and_columns = [places.imag, places.real]
    return ndimage.map_coordinates(plane, rows_and_columns, order=order, **edges)


def distances(shape: tuple[int, ...], place: complex) -> np.ndarray:
    """Return each pixel's distance from a place."""
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    return np.hypot(columns - place.real, rows - place.imag)


def distances_beyond(region: np.ndarray) -> np.ndarray:
    """Return each pixel's distance from a region."""
    return ndimage.distance_transform_edt(~region)


def radius_of(region: np.ndarray) -> float:
    """Return the radius of a disk with a region's area."""
    return np.sqrt(np.count_nonzero(region) / np.pi)


def axes_of(pixels: np.ndarray, blur: float = 1 / 12) -> np.ndarray:
    """Return the minor and major σ of (row, column) pairs, each of variance ``blur``."""
    return np.sqrt(np.linalg.eigvalsh(np.cov(pixels.T, bias=True) + blur * np.eye(2)))


def widest_disk(region: np.ndarray) -> tuple[complex, float]:
    """Return the middle and the radius of the widest disk that fits in a region."""
    depth = ndimage.distance_transform_edt(region)
    return np.argwhere(depth > 0.9 * depth.max()).mean(axis=0) @ [1j, 1], depth.max()


def joined(bright: np.ndarray, seed: np.ndarray) -> np.ndarray:
    """Return the bright patches, with their hollows, that touch a seed."""
    solid = ndimage.binary_fill_holes(bright)
    patches, _ = ndimage.label(solid, np.ones((3, 3)))
    return np.isin(patches, patches[solid & seed])


def peaks(
    plane: np.ndarray, threshold: float, *, box: int = 3, border: int = 0
) -> np.ndarray:
    """Return the (y, x) of local maxima above a threshold, brightest first."""
    # photutils's find_peaks warns of an empty result, which threads cannot silence.
    is_peak = plane == ndimage.maximum_filter(plane, box, mode="constant")
    is_peak &= plane > max(threshold, plane.min())
    found = np.argwhere(is_peak)[np.argsort(-plane[is_peak], kind="stable")]
    is_inside = (found >= border) & (found < np.subtract(plane.shape, border))
    return found[is_inside.all(axis=1)]


def away_from(found: np.ndarray, place: complex, radius: float) -> np.ndarray:
    """Return the peaks that are beyond a radius from a place."""
    return found[np.hypot(*(found - (place.imag, place.real)).T) > radius]


def stamps(plane: np.ndarray, found: np.ndarray, radius: int) -> np.ndarray:
    """Return the squares about peaks, which must lie clear of the edges."""
    offsets = np.arange(-radius, radius + 1)
    y, x = found.T[:, :, None, None]
    return plane[y + offsets[:, None], x + offsets]


def box_about(place: complex, radius: float, shape: Any) -> tuple[slice, ...]:
    """Return the part of a plane that lies within a radius of a place."""
    return tuple(
        slice(max(round(middle - radius), 0), min(round(middle + radius) + 1, side))
        for middle, side in zip((place.imag, place.real), shape, strict=True)
    )


def refill(plane: np.ndarray, holes: np.ndarray) -> np.ndarray:
    """Replace pixels by the mean of the nearest others, from the outside in."""
    plane = plane.copy()
    patches, _ = ndimage.label(holes)
    for rows, columns in ndimage.find_objects(patches):
        box = tuple(slice(max(s.start - 2, 0), s.stop + 2) for s in (rows, columns))
        values, empty = plane[box], holes[box]
        while empty.any() and not empty.all():
            weight = ndimage.uniform_filter(1.0 * ~empty, 5)
            total = ndimage.uniform_filter(np.where(empty, 0, values), 5)
            reached = empty & (weight >= min(0.2, weight[empty].max()))
            values[reached] = total[reached] / weight[reached]
            empty = empty & ~reached
    return plane


def mirrored(plane: np.ndarray, place: complex) -> np.ndarray:
    """Return a plane turned half way round a place."""
    offset = 2 * place.imag, 2 * place.real
    return ndimage.affine_transform(plane, -np.eye(2), offset, order=1, mode="nearest")
