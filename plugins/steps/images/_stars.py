"""Finding field stars, and the seeing that they show."""

from typing import NamedTuple

import numpy as np
from photutils.detection import find_peaks
from scipy import ndimage, optimize

from astrosift.imaging import disk_median

from ._sky import sky_and_noise

STAMP_RADIUS = 12
MAX_MEASURED = 30
MAX_FITTED = 8


class Moffat(NamedTuple):
    """The round profile of a star, of unit height."""

    fwhm: float
    beta: float = 3

    def __call__(self, dy: np.ndarray, dx: np.ndarray) -> np.ndarray:
        sharpness = 4 * (2 ** (1 / self.beta) - 1) / self.fwhm**2
        return (1 + sharpness * (dx**2 + dy**2)) ** -self.beta

    def width_at(self, share: float) -> float:
        """Return the full width at a share of the height."""
        power = 1 / self.beta
        return self.fwhm * np.sqrt((share**-power - 1) / (2**power - 1))


def peaks(
    plane: np.ndarray, threshold: float, *, box: int = 3, border: int = 0
) -> np.ndarray:
    """Return the (y, x) of local maxima above a threshold, brightest first."""
    # photutils warns if it finds nothing, and silencing it is not safe in threads.
    if not plane.max() > max(threshold, plane.min()):
        return np.empty((0, 2), int)
    table = find_peaks(plane, threshold, box_size=box)
    order = np.argsort(-table["peak_value"], kind="stable")
    found = np.column_stack([table["y_peak"], table["x_peak"]])[order]
    return found[
        ((found >= border) & (found < np.subtract(plane.shape, border))).all(1)
    ]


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


class Seeing(NamedTuple):
    """The rough FWHM of the field stars, and stamps of typical ones, in σ."""

    fwhm: float
    stars: np.ndarray

    def profile(self) -> Moffat:
        """Fit their profile."""
        fits = [_fit_moffat(star, self.fwhm) for star in self.stars]
        return Moffat(*np.median(fits, axis=0).tolist())


def seeing(plane: np.ndarray, centre: tuple[float, float]) -> Seeing | None:
    """Measure the field stars, or return `None` if there are none."""
    detail = plane - disk_median(plane, STAMP_RADIUS)
    noise = sky_and_noise(detail)[1]
    smooth = ndimage.gaussian_filter(detail, 1)
    found = peaks(smooth, 5 * noise, box=7, border=STAMP_RADIUS)
    found = away_from(found, centre, STAMP_RADIUS)[:MAX_MEASURED]
    widths = np.array([_width(s) for s in stamps(detail, found, STAMP_RADIUS)])
    if np.isnan(widths).all():
        return None
    # Galaxies, knots, blends and saturated stars are all wider than the rest.
    usual = np.nanpercentile(widths, 40, method="nearest")
    clean = found[abs(widths / usual - 1) < 0.15][:MAX_FITTED]
    return Seeing(max(float(usual), 1), stamps(plane, clean, STAMP_RADIUS) / noise)


def _width(stamp: np.ndarray) -> float:
    """Return the FWHM of the peak in the middle, by its area; NaN if it is not round."""
    fine = ndimage.zoom(stamp, 3, order=2, grid_mode=True, mode="reflect")
    middle = len(fine) // 2
    top = fine[middle - 3 : middle + 4, middle - 3 : middle + 4].max()
    patches, _ = ndimage.label(fine > top / 2)
    if not patches[middle, middle]:
        return np.nan
    y, x = np.nonzero(patches == patches[middle, middle])
    short, long = np.sqrt(np.linalg.eigvalsh(np.cov(x, y, bias=True) + np.eye(2) / 12))
    return 2 * np.sqrt(len(x) / np.pi) / 3 if long < 1.5 * short else np.nan


def _fit_moffat(stamp: np.ndarray, width: float) -> Moffat:
    """Fit the star in the middle of a stamp whose values are in σ."""
    dy, dx = np.mgrid[
        -STAMP_RADIUS : STAMP_RADIUS + 1, -STAMP_RADIUS : STAMP_RADIUS + 1
    ]
    near = np.hypot(dy, dx) < 3 * width + 1
    dy, dx, values = dy[near], dx[near], stamp[near] - np.median(stamp)
    height = max(values.max(), 1)
    error = np.hypot(1, 0.03 * values)

    def misfit(terms: np.ndarray) -> np.ndarray:
        fwhm, inverse_beta, y, x, scale, sky = terms
        star = scale * height * Moffat(fwhm, 1 / inverse_beta)(dy - y, dx - x)
        return (star + sky - values) / error

    fwhm, inverse_beta, *_ = optimize.least_squares(
        misfit,
        [np.clip(width, 1.1, 19), 0.3, 0, 0, 1, 0],
        bounds=([1, 0.02, -3, -3, 0, -np.inf], [20, 0.55, 3, 3, 9, np.inf]),
        loss="soft_l1",  # neighbours
        x_scale="jac",
        ftol=1e-3,
    ).x
    return Moffat(fwhm, 1 / inverse_beta)


def box_about(
    centre: tuple[float, float], radius: float, shape: tuple[int, ...]
) -> tuple[slice, ...]:
    """Return the part of a plane that lies within a radius of a (y, x) position."""
    return tuple(
        slice(max(round(middle - radius), 0), min(round(middle + radius) + 1, side))
        for middle, side in zip(centre, shape, strict=True)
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


def mirrored(plane: np.ndarray, centre: tuple[float, float]) -> np.ndarray:
    """Return a plane turned half way round the pixel (x, y)."""
    offset = 2 * np.array(centre[::-1])
    return ndimage.affine_transform(plane, -np.eye(2), offset, order=1, mode="nearest")
