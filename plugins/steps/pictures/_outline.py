"""The outline of whatever a picture shows at one place. Lengths are in pixels."""

import numpy as np
from scipy import ndimage

from ._filters import median, opened, percentiles

_RADII = np.concatenate([np.arange(0, 8, 0.75), np.geomspace(8.3, 150, 34)])
_ANGLES = np.linspace(0, 2 * np.pi, 72, endpoint=False)
_GRID = _RADII[:, None] * np.array([np.sin(_ANGLES), np.cos(_ANGLES)])[:, None]
_FAINT_STAR = 5
_LARGEST_CAVITY = 40
_LEAST_SCATTER = 0.004  # one step of an 8-bit picture


class Field:
    """A picture's light, and its diffuse light: what is left without the faint stars.

    Both are NaN where the picture has no data.
    """

    def __init__(self, light: np.ndarray) -> None:
        covered = np.isfinite(light)
        filled = np.where(covered, light, median(light[covered][::7]))
        soft = ndimage.gaussian_filter(filled, 0.7)
        diffuse = ndimage.gaussian_filter(opened(soft, _FAINT_STAR), 1)
        self.light, self.diffuse = light, np.where(covered, diffuse, np.nan)
        self.sky = percentiles(diffuse[::2, ::2][covered[::2, ::2]], 30)[0]
        self.middle = (np.array(light.shape) - 1) / 2

    def patch_centre(self, reach: int, share: float) -> np.ndarray:
        """Return the centre of the brightest patch that comes this near the middle.

        The patch ends where the diffuse light falls to a share of that brightness.
        """
        steps = np.mgrid[-reach : reach + 1, -reach : reach + 1]
        near = steps[:, np.hypot(*steps) <= reach] + self.middle[:, None].astype(int)
        brightest = tuple(near[:, np.nan_to_num(self.diffuse[*near]).argmax()])
        if not self.diffuse[brightest] > self.sky:
            return self.middle
        level = self.sky + share * (self.diffuse[brightest] - self.sky)
        patches, _ = ndimage.label(self.diffuse >= level)
        places = np.flatnonzero(patches == patches[brightest])
        return np.mean(np.unravel_index(places, patches.shape), axis=1)


class Outline:
    """The light about one centre, taken by medians so that neighbours do not count.

    Attributes
    ----------
    radius : float
        Where the diffuse light falls to half its peak.
    height : float
        How far that peak rises above the surroundings.
    level, scatter : float
        The diffuse light of the surroundings, and how much it varies.
    """

    def __init__(self, field: Field, centre: np.ndarray) -> None:
        self.field, self.centre = field, centre
        self._light, self._diffuse = map(self._polar, (field.light, field.diffuse))
        profile = _ring_medians(self._diffuse)
        peak = profile[_RADII[: len(profile)] < _LARGEST_CAVITY].max()
        self.level = field.sky
        # The surroundings depend on the radius, and the radius on their level.
        for _ in range(2):
            self.radius = _crossing(profile, (peak + self.level) / 2)
            inner = min(2 * self.radius + 3, 0.85 * _RADII[len(profile) - 1])
            self._outside = (inner <= _RADII) & (2 * inner + 15 > _RADII)
            low, self.level, high = percentiles(
                _known(self._diffuse[self._outside]), 16, 50, 84
            )
        self.height, self.scatter = peak - self.level, (high - low) / 2

    @property
    def offset(self) -> float:
        """The distance from the middle of the picture."""
        return float(np.hypot(*(self.centre - self.field.middle)))

    @property
    def contrast(self) -> float:
        """The height, in units of the surroundings' scatter."""
        return self.height / (self.scatter + _LEAST_SCATTER)

    @property
    def diameter(self) -> float:
        """The major axis at a tenth of the peak, or where it sinks into the field."""
        level = self.level + max(self.height / 10, 2 * self.scatter)
        # A neighbour brightens one side only.
        axes = np.fmin(*np.split(np.nan_to_num(self._diffuse, nan=self.level), 2, 1))
        radii = [_crossing(axis, level) for axis in axes.T if axis.max() >= level]
        return 2 * max(float(np.percentile(radii or [0], 95)), self.radius)

    def radius_at(self, share: float) -> float:
        """Return where the light, stars included, falls to a share of its peak."""
        floor = median(_known(self._light[self._outside]))
        profile = _ring_medians(self._light) - floor
        peak = profile[: np.searchsorted(_RADII, self.radius) + 1].max()
        return _crossing(profile, share * peak)

    @property
    def graininess(self) -> float:
        """The share of its light that comes from separate stars."""
        body = (0.3 * self.radius <= _RADII) & (1.2 * self.radius + 1 >= _RADII)
        stars = abs(self._light - self._diffuse)[body]
        return float(np.mean(_known(stars))) / self.height

    def spikes(self) -> tuple[float, float]:
        """Return the height of any cross of spikes, beside the peak and beside the noise."""
        core = self.radius_at(0.5)
        radii = np.linspace(1.4 * core + 0.5, 2.6 * core + 1.5, 9)[:, None]
        # A spike is thin, so a large star needs more directions.
        angles = np.linspace(0, 2 * np.pi, 4 * int(max(3 * core, 18)), endpoint=False)
        grid = radii * np.array([np.sin(angles), np.cos(angles)])[:, None]
        rays = self._polar(self.field.light, grid)
        rays = np.nan_to_num(rays, nan=self.level) / self.height
        ridges = rays - (np.roll(rays, 5, axis=1) + np.roll(rays, -5, axis=1)) / 2
        arms = np.median(ridges, axis=0).reshape(4, -1)
        # An edge-on galaxy has two arms, so the fainter two decide.
        height = np.sort(arms, axis=0)[:2].mean(axis=0).max()
        return height, height / (median(abs(ridges)) + _LEAST_SCATTER)

    def _polar(self, plane: np.ndarray, grid: np.ndarray = _GRID) -> np.ndarray:
        places = self.centre[:, None, None] + grid
        return ndimage.map_coordinates(plane, places, order=1, cval=np.nan)


def _known(values: np.ndarray) -> np.ndarray:
    return values[np.isfinite(values)]


def _ring_medians(polar: np.ndarray) -> np.ndarray:
    """Return the median of each ring, as far out as the picture reaches."""
    counts = np.isfinite(polar).sum(axis=1)
    medians = np.sort(polar, axis=1)[np.arange(len(polar)), counts // 2]
    return np.nan_to_num(medians[: np.flatnonzero(counts >= 8).max() + 1])


def _crossing(profile: np.ndarray, level: float) -> float:
    """Return the radius at which a profile first falls through a level."""
    above = profile >= level
    falls = np.flatnonzero(above[:-1] & ~above[1:])
    if not falls.size:
        return float(_RADII[len(profile) - 1])
    pair = [falls[0] + 1, falls[0]]
    return float(np.interp(level, profile[pair], _RADII[pair]))
