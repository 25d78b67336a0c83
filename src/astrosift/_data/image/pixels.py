"""Operations on planes of pixels, in which NaN marks what is missing."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image
from scipy import ndimage

if TYPE_CHECKING:
    from .resource import ImageResource

PICTURE_BANDS = ("red", "green", "blue"), ("grey",)


def as_plane(values: Any) -> np.ndarray:
    """Return single-precision pixels, NaN where they were masked or infinite."""
    with np.errstate(over="ignore"):
        plane = np.asarray(values, np.float32)
    unusable = np.isinf(plane) | getattr(values, "mask", False)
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

    def scaled(values: np.ndarray) -> np.ndarray:
        picture = Image.fromarray(np.ascontiguousarray(values, np.float32))
        return np.array(picture.resize((width, height), Image.Resampling.BILINEAR))

    known = np.isfinite(plane)
    if known.all():
        return scaled(plane)
    weight = scaled(known)
    return scaled(np.nan_to_num(plane)) / np.where(weight > 0.5, weight, np.nan)


def fill_gaps(plane: np.ndarray) -> np.ndarray:
    """Give each patch of NaN the median of the pixels that border it."""
    missing = np.isnan(plane)
    if missing.all() or not missing.any():
        return np.nan_to_num(plane)
    gaps, count = ndimage.label(missing, np.ones((3, 3)))
    owner = ndimage.maximum_filter(gaps, 3)
    border = (owner > 0) & ~missing
    levels = np.full(count + 1, np.median(plane[border]))
    # A gap whose whole border also touches other gaps keeps the overall level.
    bordered = np.unique(owner[border])
    levels[bordered] = ndimage.median(plane[border], owner[border], bordered)
    return np.where(missing, levels[gaps], plane)


def display_colours(image: ImageResource) -> np.ndarray:
    """Return (height, width, 3) colours: a picture's own, or a stretch of the bands.

    Bands are taken to run from short wavelengths to long.
    """
    planes = list(image.bands.values())
    if not image.is_picture:
        planes = [_stretch(planes[i]) for i in (-1, len(planes) // 2, 0)]
    colours = np.nan_to_num(np.stack(planes, -1)).clip(0, 1)
    return np.broadcast_to(colours, (*image.shape, 3)).copy()


def _stretch(plane: np.ndarray) -> np.ndarray:
    from astropy.visualization import AsinhStretch, PercentileInterval

    if not np.isfinite(plane).any():
        return plane
    return (AsinhStretch() + PercentileInterval(99.5))(plane)
