"""Star removal by fitting each star's profile."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from astrosift import ImageResource, Step

from ._median import disk_median
from ._sky import sky_and_noise
from ._stars import away_from, peaks, seeing

FWHM_PER_SIGMA = 2.355
PASSES = 2
MODEL_ERROR = 0.1
"""The share of a star's light, at any radius, that its model may get wrong."""


@dataclass(frozen=True, kw_only=True)
class SubtractStars(Step):
    """Subtract a Moffat profile from each point source, leaving extended emission.

    The seeing is measured in each band. A peak is a star if that profile, on a sloping
    background, describes it. In the core of a bright star, where the error of the model
    would show, the surroundings fill in. The image must be linear in flux.

    Parameters
    ----------
    threshold : float, optional
        The least significance of a star, in σ.
    spare : float, optional
        Stars within this many FWHM of the target are left.
    beta : float, optional
        The Moffat index, which sets the strength of the wings.
    """

    threshold: float = 4
    spare: float = 2
    beta: float = 3

    takes = ImageResource

    def apply(self, image: ImageResource) -> ImageResource:
        planes, starless = [], []
        for name, band in image.filled().bands.items():
            missing = np.isnan(image[name])
            if (fwhm := seeing(band, image.centre)) is None:
                starless.append(name)
            else:
                band = self._clean(band, missing, fwhm, image.centre)
            planes.append(np.where(missing, np.nan, band))
        if starless:
            image = image.with_note(f"no stars to subtract in {', '.join(starless)}")
        return image.with_data(planes)

    def _clean(
        self,
        plane: np.ndarray,
        missing: np.ndarray,
        fwhm: float,
        centre: tuple[float, float],
    ) -> np.ndarray:
        residual, stars = plane.astype(float), np.zeros(plane.shape)
        for _ in range(PASSES):
            detail = residual - disk_median(residual, round(2.5 * fwhm) + 1)
            noise = sky_and_noise(np.where(missing, np.nan, detail))[1]
            smooth = ndimage.gaussian_filter(detail, 0.7 * fwhm / FWHM_PER_SIGMA)
            floor = self.threshold * sky_and_noise(np.where(missing, np.nan, smooth))[1]
            uncertain = MODEL_ERROR * stars > noise
            found = peaks(np.where(uncertain, 0, smooth), floor)
            for y, x in away_from(found, centre, self.spare * fwhm):
                if star := self._fit(
                    residual, missing | uncertain, (y, x), fwhm, noise
                ):
                    box, model = self._render(star, fwhm, noise, plane.shape)
                    residual[box] -= model
                    stars[box] += model
        return _refill(residual, MODEL_ERROR * stars > noise, fwhm)

    def _profile(self, dy: np.ndarray, dx: np.ndarray, fwhm: float) -> np.ndarray:
        sharpness = 4 * (2 ** (1 / self.beta) - 1) / fwhm**2
        return (1 + sharpness * (dx**2 + dy**2)) ** -self.beta

    def _fit(
        self,
        plane: np.ndarray,
        unusable: np.ndarray,
        peak: tuple[int, int],
        fwhm: float,
        noise: float,
    ) -> tuple[float, float, float] | None:
        """Return the height, y and x of the star at a peak, if it is a star."""
        radius = 1.5 * fwhm + 1
        box = _box(peak, radius, plane.shape)
        rows, columns = np.mgrid[box]
        used = (np.hypot(rows - peak[0], columns - peak[1]) <= radius) & ~unusable[box]
        if used.sum() < 12:
            return None
        rows, columns, values = rows[used], columns[used], plane[box][used]
        y, x = map(float, peak)
        weights = np.ones(len(values))
        for _ in range(4):
            dy, dx = rows - y, columns - x
            shape = self._profile(dy, dx, fwhm)
            shifts = [
                self._profile(dy - 0.01, dx, fwhm) - shape,
                self._profile(dy, dx - 0.01, fwhm) - shape,
            ]
            design = np.column_stack([shape, *shifts, np.ones_like(dy), dy, dx])
            terms = np.linalg.lstsq(design * weights[:, None], values * weights)[0]
            if (height := terms[0]) <= 0:
                return None
            y, x = np.array([y, x]) + np.clip(0.01 * terms[1:3] / height, -1, 1)
            misfit = values - design @ terms
            # Neighbours and the edges of a nebula get less weight each time.
            allowed = np.hypot(2 * noise, MODEL_ERROR * height * shape)
            weights = 1 / np.hypot(allowed, misfit)
        moved = np.hypot(y - peak[0], x - peak[1]) > fwhm / 2 + 1
        extended = np.median(np.abs(misfit)) > np.hypot(noise, MISFIT * height)
        return None if moved or extended else (height, y, x)

    def _render(
        self, star: tuple[float, float, float], fwhm: float, noise: float, shape: tuple
    ) -> tuple[tuple[slice, ...], np.ndarray]:
        """Return a star's light, out to where it is far below the noise."""
        height, y, x = star
        radius = fwhm * min((50 * height / noise) ** (0.5 / self.beta), 15)
        box = _box((y, x), radius, shape)
        rows, columns = np.ogrid[box]
        return box, height * self._profile(rows - y, columns - x, fwhm)


MISFIT = 0.05


def _box(centre: tuple[float, float], radius: float, shape: tuple) -> tuple[slice, ...]:
    return tuple(
        slice(max(round(middle - radius), 0), min(round(middle + radius) + 1, side))
        for middle, side in zip(centre, shape, strict=True)
    )


def _refill(plane: np.ndarray, holes: np.ndarray, fwhm: float) -> np.ndarray:
    """Replace pixels by a weighted mean of the nearest others."""
    plane, width = plane.copy(), fwhm / 3
    while holes.any() and not holes.all() and width < 20 * fwhm:
        weight = ndimage.gaussian_filter((~holes).astype(float), width)
        reached = holes & (weight > 0.1)
        total = ndimage.gaussian_filter(np.where(holes, 0, plane), width)
        plane[reached] = total[reached] / weight[reached]
        holes, width = holes & ~reached, 1.3 * width
    return plane
