"""The width and profile of an image's stars."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage, optimize

from ._median import disk_median
from ._pixels import Point, away_from, axes_of, filled, peaks, sky_and_noise, stamps

STAMP_RADIUS = 12
MAX_MEASURED = 30
MAX_FITTED = 8
SAMPLE_TILE = 512


class Moffat(NamedTuple):
    """The round profile of a star, of unit height. Call it with offsets in y and x."""

    fwhm: float
    beta: float = 3

    def __call__(self, dy: np.ndarray, dx: np.ndarray) -> np.ndarray:
        sharpness = 4 * (2 ** (1 / self.beta) - 1) / self.fwhm**2
        return (1 + sharpness * (dx**2 + dy**2)) ** -self.beta

    def width_at(self, share: float) -> float:
        """Return the full width at a share of the height."""
        power = 1 / self.beta
        return self.fwhm * np.sqrt((share**-power - 1) / (2**power - 1))


class Seeing(NamedTuple):
    """The field stars' FWHM in pixels, with what it was measured on."""

    fwhm: float
    stars: np.ndarray
    """Stamps of typical stars, in σ."""
    places: np.ndarray
    """The (y, x) of the sharp peaks, brightest first."""

    def profile(self) -> Moffat:
        """Fit their profile."""
        fits = [_fit_moffat(star, self.fwhm) for star in self.stars]
        return Moffat(*np.median(fits, axis=0).tolist())


def measure_seeing(plane: np.ndarray, target: Point | None = None) -> Seeing | None:
    """Measure the field stars, or return `None` if there are none.

    A large frame is sampled in nine tiles, so its size does not add to the time.

    Parameters
    ----------
    plane : `~numpy.ndarray`
        One band, in which NaN is missing.
    target : tuple of float, optional
        A pixel (x, y) at which nothing is taken for a field star.

    Examples
    --------
    >>> from astrosift.datasets import make_nebula_image
    >>> round(measure_seeing(make_nebula_image(seed=1)["r"]).fwhm)
    2
    """
    rows, columns = sample_of(plane.shape)
    plane = plane[np.ix_(rows, columns)]
    gaps, plane = np.isnan(plane), filled(plane)
    detail = plane - disk_median(plane, STAMP_RADIUS)
    noise = sky_and_noise(np.where(gaps & ~gaps.all(), np.nan, detail))[1]
    smooth = ndimage.gaussian_filter(detail, 1)
    found = peaks(smooth, 5 * noise, box=7, border=STAMP_RADIUS)
    if target is not None:
        found = away_from(found, in_sample(target, rows, columns), STAMP_RADIUS)
    whole = found[~is_saturated(plane, gaps, found)]
    whole = (whole if len(whole) > 2 else found)[:MAX_MEASURED]
    widths = np.array([_width(one) for one in stamps(detail, whole, STAMP_RADIUS)])
    if np.isnan(widths).all():
        return None
    # Galaxies, knots and blends are all wider than the rest.
    usual = np.nanpercentile(widths, 40, method="nearest")
    clean = whole[abs(widths / usual - 1) < 0.15][:MAX_FITTED]
    cores = stamps(smooth, found, 2)
    cores = (cores - cores[:, 2:3, 2:3] / 2).clip(0)
    middles = np.tensordot(cores, np.mgrid[-2:3, -2:3], ([1, 2], [1, 2]))
    middles = middles / cores.sum(axis=(1, 2))[:, None]
    places = np.column_stack([rows[found[:, 0]], columns[found[:, 1]]]) + middles
    stars = stamps(plane, clean, STAMP_RADIUS) / noise
    return Seeing(max(float(usual), 1), stars, places)


def sample_of(shape: tuple[int, ...]) -> list[np.ndarray]:
    """Return the rows and columns of a frame, or of 3 × 3 tiles of a large one."""
    tile = np.arange(SAMPLE_TILE) - SAMPLE_TILE // 2
    sixths = np.array([[1], [3], [5]])
    return [
        np.ravel(sixths * side // 6 + tile) if side > 3 * len(tile) else np.arange(side)
        for side in shape
    ]


def in_sample(pixel: Point, rows: np.ndarray, columns: np.ndarray) -> complex:
    """Return the place in a sample that is nearest to a pixel of the whole frame."""
    x = np.interp(pixel[0], columns, np.arange(len(columns)))
    return complex(x, np.interp(pixel[1], rows, np.arange(len(rows))))


def is_saturated(plane: np.ndarray, gaps: np.ndarray, stars: np.ndarray) -> np.ndarray:
    """Return which stars have a missing core, or share the top level with several."""
    heights = stamps(plane, stars, 1).max(axis=(1, 2)) - np.median(plane[::7, ::7])
    is_clipped = heights > 0.95 * heights.max(initial=0)
    return gaps[tuple(stars.T)] | (is_clipped & (is_clipped.sum() >= 5))


def _width(stamp: np.ndarray) -> float:
    """Return the FWHM of the peak in the middle, by its area; NaN if it is not round."""
    fine = ndimage.zoom(stamp, 3, order=2, grid_mode=True, mode="reflect")
    middle = len(fine) // 2
    top = fine[middle - 3 : middle + 4, middle - 3 : middle + 4].max()
    patches, _ = ndimage.label(fine > top / 2)
    if not patches[middle, middle]:
        return np.nan
    summit = np.argwhere(patches == patches[middle, middle])
    short, long = axes_of(summit)
    return 2 * np.sqrt(len(summit) / np.pi) / 3 if long < 1.5 * short else np.nan


def _fit_moffat(stamp: np.ndarray, width: float) -> Moffat:
    """Fit the star in the middle of a stamp whose values are in σ."""
    dy, dx = np.mgrid[: len(stamp), : len(stamp)] - STAMP_RADIUS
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
