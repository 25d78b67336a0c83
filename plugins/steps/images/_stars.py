"""Finding field stars, and the seeing that they show."""

import numpy as np
from photutils.detection import find_peaks
from scipy import ndimage

from ._median import disk_median
from ._sky import sky_and_noise

BACKGROUND_RADIUS = 12
MAX_MEASURED = 40


def peaks(
    detail: np.ndarray, threshold: float, *, box: int = 3, border: int = 0
) -> np.ndarray:
    """Return the (y, x) of local maxima above a threshold, brightest first."""
    inner = detail[border : detail.shape[0] - border, border : detail.shape[1] - border]
    maxima = ndimage.maximum_filter(detail, box) == detail
    # photutils warns if it finds nothing, and silencing it is not safe in threads.
    found_any = (
        inner[maxima[tuple(slice(border, n - border) for n in detail.shape)]]
        > threshold
    ).any()
    if not found_any or np.ptp(detail) == 0:
        return np.empty((0, 2), int)
    table = find_peaks(detail, threshold, box_size=box, border_width=border or None)
    order = np.argsort(-table["peak_value"], kind="stable")
    return np.column_stack([table["y_peak"], table["x_peak"]])[order]


def away_from(
    positions: np.ndarray, centre: tuple[float, float], radius: float
) -> np.ndarray:
    """Return the (y, x) positions that are beyond a radius from the pixel (x, y)."""
    return positions[np.hypot(*(positions - centre[::-1]).T) > radius]


def stamps(plane: np.ndarray, positions: np.ndarray, radius: int) -> np.ndarray:
    """Return the squares about (y, x) positions, which must lie clear of the edges."""
    offsets = np.arange(-radius, radius + 1)
    y, x = positions.T[:, :, None, None]
    return plane[y + offsets[:, None], x + offsets]


def seeing(plane: np.ndarray, centre: tuple[float, float]) -> float | None:
    """Return the FWHM of the field stars in pixels, or `None` if there are none."""
    radius = BACKGROUND_RADIUS
    detail = plane - disk_median(plane, radius)
    noise = sky_and_noise(detail)[1]
    smooth = ndimage.gaussian_filter(detail, 1)
    found = peaks(smooth, 5 * noise, box=7, border=radius)
    found = away_from(found, centre, radius)[:MAX_MEASURED]
    widths = []
    for stamp in stamps(detail, found, radius):
        fine = ndimage.zoom(stamp, 3, order=2, grid_mode=True, mode="reflect")
        middle = len(fine) // 2
        top = fine[middle - 3 : middle + 4, middle - 3 : middle + 4].max()
        patches, _ = ndimage.label(fine > top / 2)
        y, x = np.nonzero(patches == patches[middle, middle])
        if patches[middle, middle]:
            short, long = np.sqrt(
                np.linalg.eigvalsh(np.cov(x, y, bias=True) + np.eye(2) / 12)
            )
            if long < 1.5 * short:
                widths.append(2 * np.sqrt(len(x) / np.pi) / 3)
    # Galaxies, knots and blends are all wider than stars.
    return max(float(np.percentile(widths, 40)), 1.0) if widths else None
