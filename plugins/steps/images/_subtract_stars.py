"""Star removal by fitting each star's profile."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from astrosift import ImageResource, Step

from ._median import disk_median
from ._sky import sky_and_noise
from ._stars import Moffat, away_from, peaks, seeing

FWHM_PER_SIGMA = 2.355
PASSES = 3
CLEARANCE = 0.5
"""The share of its height by which a star must stand above a ridge through it."""
MISFIT = 0.05
"""The typical misfit, as a share of its height, beyond which a peak is no star."""
MODEL_ERROR = 0.03
"""The share of a star's light, at any radius, that its model may get wrong."""


class Star(NamedTuple):
    """A fitted star."""

    height: float
    y: float
    x: float


@dataclass(frozen=True, kw_only=True)
class SubtractStars(Step):
    """Subtract a Moffat profile from each point source, leaving extended emission.

    The profile is measured on the field stars of each band. A peak is a star if it
    stands clear of any ridge and that profile, on a sloping background, describes it.
    In the core of a bright star, where the error of the model would show, the
    surroundings fill in. The image must be linear in flux.

    Parameters
    ----------
    threshold : float, optional
        The least significance of a star, in σ.
    spare : float, optional
        Stars within this many FWHM of the target are left.
    """

    threshold: float = 3
    spare: float = 2

    takes = ImageResource

    def apply(self, image: ImageResource) -> ImageResource:
        planes, starless, centre = [], [], image.centre
        for name, band in image.filled().bands.items():
            missing = np.isnan(image[name])
            if (stars := seeing(band, centre)) is None:
                starless.append(name)
            else:
                band = self._clean(band, missing, stars.profile(), centre)
            planes.append(np.where(missing, np.nan, band))
        if starless:
            image = image.with_note(f"no stars to subtract in {', '.join(starless)}")
        return image.with_data(planes)

    def _clean(
        self,
        plane: np.ndarray,
        missing: np.ndarray,
        profile: Moffat,
        centre: tuple[float, float],
    ) -> np.ndarray:
        residual, light = plane.astype(float), np.zeros(plane.shape)
        detail = plane - disk_median(plane, round(2.5 * profile.fwhm) + 1)
        noise = sky_and_noise(np.where(missing, np.nan, detail))[1]
        uncertain = np.zeros(plane.shape, bool)
        # Each pass uncovers stars that brighter neighbours hid.
        for _ in range(PASSES):
            smoothed = _refill(residual, uncertain)
            found = _point_like(smoothed, missing, profile.fwhm, self.threshold)
            unusable = missing | uncertain
            for y, x in away_from(found, centre, self.spare * profile.fwhm):
                if star := _fit(residual, unusable, (y, x), profile, noise):
                    box, model = _render(star, profile, noise, plane.shape)
                    residual[box] -= model
                    light[box] += model
            uncertain = MODEL_ERROR * light > noise
        return _refill(residual, uncertain)


def _point_like(
    plane: np.ndarray, missing: np.ndarray, fwhm: float, threshold: float
) -> np.ndarray:
    """Return the (y, x) of the peaks that are not on a ridge, sharpest first."""
    smooth = ndimage.gaussian_filter(plane, 0.7 * fwhm / FWHM_PER_SIGMA)
    sharp = smooth - ndimage.gaussian_filter(plane, 2 * fwhm / FWHM_PER_SIGMA)
    noise = sky_and_noise(np.where(missing, np.nan, sharp))[1]
    found = peaks(sharp, threshold * noise)
    angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)[:, None]
    offsets = 1.3 * fwhm * np.array([np.sin(angles), np.cos(angles)])
    ring = ndimage.map_coordinates(
        smooth, found.T[:, None] + offsets, order=1, mode="nearest"
    )
    # The rim of a nebula runs on to both sides. A neighbouring star lies to one.
    opposite = np.max([np.roll(ring, turn, axis=0) for turn in range(6, 11)], axis=0)
    ridge = np.minimum(ring, opposite).max(axis=0)
    top = smooth[tuple(found.T)]
    clear = (top - ridge > threshold * noise) & (
        top - ridge > CLEARANCE * (top - ring.min(axis=0))
    )
    return found[clear]


def _fit(
    plane: np.ndarray,
    unusable: np.ndarray,
    peak: tuple[int, int],
    profile: Moffat,
    noise: float,
) -> Star | None:
    """Return the star at a peak, if it is a star."""
    radius = 1.5 * profile.fwhm + 1
    box = _box(peak, radius, plane.shape)
    rows, columns = np.mgrid[box]
    used = (np.hypot(rows - peak[0], columns - peak[1]) <= radius) & ~unusable[box]
    if used.sum() < 12:
        return None
    rows, columns, values = rows[used], columns[used], plane[box][used]
    y, x = map(float, peak)
    weights, nudge = np.ones(len(values)), 0.01
    for _ in range(3):
        dy, dx = rows - y, columns - x
        shape = profile(dy, dx)
        shifts = profile(dy - nudge, dx) - shape, profile(dy, dx - nudge) - shape
        design = np.column_stack([shape, *shifts, np.ones_like(dy), dy, dx])
        terms = np.linalg.lstsq(design * weights[:, None], values * weights)[0]
        if (height := terms[0]) <= 0:
            return None
        y, x = np.array([y, x]) + np.clip(nudge * terms[1:3] / height, -1, 1)
        misfit = values - design @ terms
        # Neighbours and the edges of a nebula get less weight each time.
        weights = 1 / np.hypot(
            np.hypot(2 * noise, MODEL_ERROR * height * shape), misfit
        )
    moved = np.hypot(y - peak[0], x - peak[1]) > profile.fwhm / 2 + 1
    extended = np.median(np.abs(misfit)) > np.hypot(noise, MISFIT * height)
    return None if moved or extended else Star(height, y, x)


def _render(
    star: Star, profile: Moffat, noise: float, shape: tuple[int, ...]
) -> tuple[tuple[slice, ...], np.ndarray]:
    """Return a star's light, out to where it is far below the noise."""
    reach = np.clip((50 * star.height / noise) ** (0.5 / profile.beta), 3, 15)
    box = _box((star.y, star.x), reach * profile.fwhm, shape)
    rows, columns = np.ogrid[box]
    return box, star.height * profile(rows - star.y, columns - star.x)


def _box(
    centre: tuple[float, float], radius: float, shape: tuple[int, ...]
) -> tuple[slice, ...]:
    return tuple(
        slice(max(round(middle - radius), 0), min(round(middle + radius) + 1, side))
        for middle, side in zip(centre, shape, strict=True)
    )


def _refill(plane: np.ndarray, holes: np.ndarray) -> np.ndarray:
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
