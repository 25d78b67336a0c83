"""Images as colours on a page."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np


def colours(planes: Sequence[np.ndarray], is_picture: bool) -> np.ndarray:
    """Return (height, width, 3) colours: a picture's own, or a stretch of the bands.

    Bands are taken to run from short wavelengths to long.
    """
    if not is_picture:
        planes = [_stretch(planes[i]) for i in (-1, len(planes) // 2, 0)]
    values = np.nan_to_num(np.stack(planes, -1)).clip(0, 1)
    return np.broadcast_to(values, (*planes[0].shape, 3)).copy()


def write_png(path: Path, values: np.ndarray, coverage: np.ndarray) -> None:
    """Write colours whose first row is the bottom one, clear where they have no data."""
    from PIL import Image

    if not coverage.all():
        values = np.dstack([values, coverage])
    Image.fromarray(np.uint8(np.round(255 * values[::-1]))).save(path, "png")


def _stretch(plane: np.ndarray) -> np.ndarray:
    from astropy.visualization import AsinhStretch, PercentileInterval

    if not np.isfinite(plane).any():
        return plane
    return (AsinhStretch() + PercentileInterval(99.5))(plane)
