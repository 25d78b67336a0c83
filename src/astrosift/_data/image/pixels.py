"""Planes of pixels, in which NaN marks what is missing, and their colours on a page."""

from typing import Any

import numpy as np


def as_plane(values: Any, unit: Any = None) -> np.ndarray:
    """Return single-precision pixels, NaN where they were masked or infinite.

    Values that have a unit of their own are converted to ``unit``.
    """
    own = getattr(values, "unit", None)
    if unit is not None and own is not None and own != unit:
        return as_plane(values) * float(own.to(unit))
    with np.errstate(over="ignore"):
        plane = np.asarray(values, np.float32)
    unusable = np.isinf(plane)
    if (mask := getattr(values, "mask", None)) is not None:
        unusable |= np.asarray(mask, bool)
    return np.where(unusable, np.float32("nan"), plane) if unusable.any() else plane


def window(plane: np.ndarray, left: int, bottom: int, pixels: int) -> np.ndarray:
    """Return a square of the plane, padded with NaN."""
    result = np.full((pixels, pixels), np.nan, np.float32)
    x, y = max(left, 0), max(bottom, 0)
    part = plane[y : max(bottom + pixels, 0), x : max(left + pixels, 0)]
    result[y - bottom :, x - left :][: part.shape[0], : part.shape[1]] = part
    return result


def resize(plane: np.ndarray, height: int, width: int) -> np.ndarray:
    """Resample with antialiasing. A pixel made mostly of missing ones is missing."""
    from PIL import Image

    def scaled(values: np.ndarray) -> np.ndarray:
        picture = Image.fromarray(np.ascontiguousarray(values, np.float32))
        return np.array(picture.resize((width, height), Image.Resampling.BILINEAR))

    known = np.isfinite(plane)
    if known.all():
        return scaled(plane)
    weight = scaled(known)
    return scaled(np.nan_to_num(plane)) / np.where(weight > 0.5, weight, np.nan)


def resize_errors(errors: np.ndarray, height: int, width: int) -> np.ndarray:
    """Return the standard deviations after `resize`, if the pixels were independent."""

    def squared_weights(old: int, new: int) -> np.ndarray:
        reach = max(old / new, 1)
        centres = (np.arange(new)[:, None] + 0.5) * old / new - 0.5
        near = np.floor(centres) + np.arange(-int(reach) - 1, int(reach) + 2)
        weights = (1 - abs(near - centres) / reach).clip(0) * (near >= 0) * (near < old)
        return (weights**2).sum(axis=1) / weights.sum(axis=1) ** 2

    shares = np.outer(*map(squared_weights, errors.shape, (height, width)))
    largest = np.fmax.reduce(errors, axis=None) or 1  # squares of 1e-30 would vanish
    return largest * np.sqrt(shares * resize((errors / largest) ** 2, height, width))


def fill_gaps(plane: np.ndarray) -> np.ndarray:
    """Give each patch of NaN the median of the pixels that border it."""
    missing = np.isnan(plane)
    if missing.all() or not missing.any():
        return np.nan_to_num(plane)
    from scipy import ndimage

    gaps, count = ndimage.label(missing, np.ones((3, 3)))
    owner = ndimage.maximum_filter(gaps, 3)
    border = (owner > 0) & ~missing
    levels = np.full(count + 1, np.median(plane[border]))
    # A gap whose whole border also touches other gaps keeps the overall level.
    bordered = np.unique(owner[border])
    levels[bordered] = ndimage.median(plane[border], owner[border], bordered)
    return np.where(missing, levels[gaps], plane)


def stretch(plane: np.ndarray) -> np.ndarray:
    """Return brightnesses from 0 to 1 that show both faint light and stars."""
    from astropy.visualization import AsinhStretch, PercentileInterval

    if not np.isfinite(plane).any():
        return plane
    return (AsinhStretch() + PercentileInterval(99.5))(plane)
