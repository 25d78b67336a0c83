"""Finding the object that a picture resolves, or declining to judge it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import astropy.units as u
import numpy as np
from scipy import ndimage

from astrosift import ImageResource, OutOfRangeError, Step

from ._filters import median, opened, percentiles
from ._plates import PIXEL_SCALE, PIXELS, marked, require_plates

# Lengths are in pixels. The bounds were set on NGC objects and the stars around them.
_POSITION_ERROR = 3
_SEARCH = 13
_HOLLOW = 25
_LEAST_CONTRAST = 6
_WIDEST_STAR = 7  # its radius at 15% of the peak; a wider one has spikes
_GRAINIEST = 0.28
_SPIKE_HEIGHT, _SPIKE_CLARITY = 0.04, 0.9
_CLEAR_RETICLE = 0.8  # above that of every NGC object
# Saturation swells a bright nebula to about four times its size.
_SWELLING = 5
# Of the radius. With one pixel, it reaches OpenNGC's position for 3 objects in 4.
_CENTRING = 0.2

_RADII = np.concatenate([np.arange(0, 8, 0.75), np.geomspace(8.3, 150, 34)])
_ANGLES = np.linspace(0, 2 * np.pi, 72, endpoint=False)
_GRID = _RADII[:, None] * np.array([np.sin(_ANGLES), np.cos(_ANGLES)])[:, None]
_FAINT_STAR = 5
_LARGEST_CAVITY = 40
_LEAST_SCATTER = 0.004  # one step of an 8-bit picture


@dataclass(frozen=True)
class FindTarget(Step):
    """Centre a DSS2 picture on the resolved object at the target, or else abstain.

    Run it after `Plates`. If the picture has sky coordinates and the target has a
    position, the object must cover that position and be centred near it. Otherwise
    it may lie up to 30 arcsec from the middle.

    It reports ``picture_diameter``, the major axis at a tenth of the peak. That is the
    size on the plate, where a bright object looks larger than it is. With sky
    coordinates it also reports the object's centre, as ``ra`` and ``dec``.

    Raises
    ------
    ~astrosift.OutOfRangeError
        With the cause ``starlike``, ``not_seen``, ``lost_in_glow``, ``other_object``
        or ``marked``.

    Examples
    --------
    >>> import astropy.units as u
    >>> from astrosift.datasets import make_nebula_picture
    >>> ring = make_nebula_picture("ring", size=80 * u.arcsec, seed=0)
    >>> FindTarget()(ring).measured["picture_diameter"].round(-1)
    <Quantity 90. arcsec>
    """

    takes = ImageResource
    reports: ClassVar = {
        "picture_diameter": "arcsec",
        "ra": "deg",
        "dec": "deg",
        "position_err": "arcsec",
    }
    descriptions: ClassVar = {
        "picture_diameter": "Major axis on the DSS2 plate, at a tenth of the peak"
    }

    def apply(self, picture: ImageResource) -> ImageResource:
        require_plates(picture, "find-target")
        is_placed = picture.wcs is not None and picture.coord is not None
        found = _find(PictureLight(picture.data.mean(axis=0)), is_placed)
        core = 2 * found.radius * PIXEL_SCALE
        if picture.size is not None and 0 < _SWELLING * picture.size < core:
            raise OutOfRangeError(
                f"the object in the picture is {core:.0f} wide, far larger than the "
                f"target's {picture.size.to(u.arcsec):.3g}",
                cause="other_object",
            )
        diameter = found.diameter * PIXEL_SCALE
        if _has_reticle(found.field.light):
            # Nobody draws on a FITS file, so there the arms are a star's spikes.
            is_drawn = picture.wcs is None
            raise marked(picture_diameter=diameter) if is_drawn else _only_stars()
        centred = picture.cutout(PIXELS, (found.centre[1], found.centre[0]))
        if found.offset > max(_POSITION_ERROR, found.radius / 2):
            offset = found.offset * PIXEL_SCALE
            note = f"judged the object {offset:.0f} from the middle of the picture"
            centred = centred.with_note(note)
        if picture.wcs is not None:
            place = picture.wcs.pixel_to_world(*found.centre[::-1]).icrs
            error = np.hypot(1, _CENTRING * found.radius) * PIXEL_SCALE
            centred = centred.with_meta(
                ra=place.ra.deg * u.deg, dec=place.dec.deg * u.deg, position_err=error
            )
        return centred.with_meta(picture_diameter=diameter)


def _find(field: PictureLight, is_placed: bool) -> PatchProfile:
    """Return the first resolved object of three searches, or raise why there is none."""
    # The brightest object in reach; one beside a brighter one; a ring with a dark hole.
    searches = [(_SEARCH, 0.5), (_POSITION_ERROR, 0.5), (_HOLLOW, 0.25)]
    refusals = {}
    for reach, share in searches:
        outline = PatchProfile(field, field.patch_centre(reach, share))
        if (refusal := _refusal(outline, is_placed)) is None:
            return outline
        # A further search would only join this star to its neighbours.
        if refusal.cause == "starlike" and outline.offset <= 2 * _POSITION_ERROR:
            raise refusal
        refusals[reach] = refusal
    raise refusals[_POSITION_ERROR if is_placed else _SEARCH]


def _refusal(outline: PatchProfile, is_placed: bool) -> OutOfRangeError | None:
    covering = np.clip(outline.radius / 2, _POSITION_ERROR, _SEARCH)
    reach = covering if is_placed else _SEARCH + _POSITION_ERROR / 2
    if outline.offset > reach or outline.contrast < _LEAST_CONTRAST:
        if outline.radius > 2 * _WIDEST_STAR and outline.height > 0.05:
            why = "the target is lost in a crowd of stars or in a glow"
            return OutOfRangeError(why, cause="lost_in_glow")
        why = "the picture shows nothing at the target that stands out from the field"
        return OutOfRangeError(why, cause="not_seen")
    return _only_stars() if _is_starlike(outline) else None


def _only_stars() -> OutOfRangeError:
    return OutOfRangeError(
        "the picture shows only stars at the target, and a small nebula would look "
        "the same",
        cause="starlike",
    )


def _is_starlike(outline: PatchProfile) -> bool:
    if outline.radius_at(0.15) < _WIDEST_STAR or outline.graininess > _GRAINIEST:
        return True
    # Neighbours and halos pull a patch's centre away from its star's spikes.
    core = PatchProfile(outline.field, outline.field.patch_centre(_SEARCH, 0.9))
    is_own = np.hypot(*(core.centre - outline.centre)) < outline.radius
    candidates = [outline, core] if is_own and core.height > 0 else [outline]
    return any(
        height > _SPIKE_HEIGHT and clarity > _SPIKE_CLARITY
        for height, clarity in map(PatchProfile.spikes, candidates)
    )


def _has_reticle(light: np.ndarray) -> bool:
    """Return whether four bright or dark arms run from the middle along the axes.

    It finds a reticle that is too short or blurred to pass for a line. A star's spikes
    look the same.
    """
    radii = np.arange(2.0, 25)
    # Along circles, a round object has no ridges.
    aside = np.multiply.outer([0, -1, 1], 1.6 / radii)[:, None]
    angles = np.pi / 2 * np.arange(4)[:, None] + aside
    offsets = radii * np.array([np.sin(angles), np.cos(angles)])
    middles = (len(light) - 1) / 2 + np.mgrid[-0.5:1:0.5, -0.5:1:0.5].reshape(2, -1)
    places = middles[:, None, :, None, None] + offsets[:, :, None]
    arm, *sides = np.nan_to_num(ndimage.map_coordinates(light, places, order=1))
    ridges = np.array([arm - np.maximum(*sides), np.minimum(*sides) - arm])
    lasting = (ridges[..., 1:] + ridges[..., :-1]) / 2
    grain = median(abs(sides[0] - sides[1])) + 0.03
    return bool(lasting.min(axis=2).max() > _CLEAR_RETICLE * grain)


class PictureLight:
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


class PatchProfile:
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

    def __init__(self, field: PictureLight, centre: np.ndarray) -> None:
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
            surroundings = _known(self._diffuse[self._outside])
            low, self.level, high = percentiles(surroundings, 16, 50, 84)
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
