"""Taking out neighbours that are too bright or too wide for the model of a star."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ._sky import smooth_sky
from ._stars import away_from, box_about, mirrored, peaks, refill

MAX_NEIGHBOURS = 150
VERY_BRIGHT = 1000
"""The height, in σ, from which a star's wings depart from the model noticeably."""
_ANGLES = np.linspace(0, 2 * np.pi, 32, endpoint=False)
_SIDEWAYS = abs(np.cos(_ANGLES)) < 0.75


class Cleared(NamedTuple):
    """A plane without neighbours, their light, and the pixels that they hid."""

    plane: np.ndarray
    light: np.ndarray
    hidden: np.ndarray


def without_neighbours(
    plane: np.ndarray,
    centre: tuple[float, float],
    fwhm: float,
    reach: float,
    *,
    leave_stars: bool = False,
    least: np.ndarray | float = 0,
) -> Cleared:
    """Subtract the median radial profile of each round object beside the target.

    A peak is a neighbour if it is round, stands apart from the target, and has nothing
    like it on the target's other side, as a lobe or a rim would. It must also be
    higher than ``least``. The plane is in σ.
    """
    plane, light = plane.astype(float), np.zeros(plane.shape)
    hidden, sigma = np.zeros(plane.shape, bool), max(0.3 * fwhm, 0.7)
    smooth = ndimage.gaussian_filter(plane, sigma)
    sky, noise = smooth_sky(smooth)
    at_target = smooth[box_about(centre[::-1], reach, plane.shape)].max() - sky
    box = 2 * round(fwhm) + 1
    found = away_from(peaks(smooth, sky + 8 * noise, box=box), centre, reach)
    found = found[(smooth - sky > least)[tuple(found.T)]]
    distances = np.hypot(*(found - centre[::-1]).T)
    nuisance = np.sqrt(smooth[tuple(found.T)] - sky) / distances**2
    chosen = np.sort(np.argsort(-nuisance)[:MAX_NEIGHBOURS])
    for peak, distance in zip(found[chosen], distances[chosen], strict=True):
        if hidden[tuple(peak)]:
            continue
        top = _top_of(smooth, peak, fwhm, distance)
        radii = np.arange(min(max(20 * fwhm, distance), 150))
        # Towards the target and away from it, the target's own light changes most.
        angles = _ANGLES + np.arctan2(*(top - centre[::-1]))
        circle = np.array([np.sin(angles), np.cos(angles)])
        places = top[:, None, None] + radii[:, None] * circle[:, None]
        rings = ndimage.map_coordinates(smooth, places, order=1, mode="nearest")
        median = np.median(rings[:, _SIDEWAYS], axis=1) - sky
        profile = _falling_part(median, fwhm, noise, median[0] > 10 * at_target)
        half = int(np.argmax(profile <= profile[0] / 2))
        is_plain = half < 0.6 * fwhm + 1 and profile[0] < VERY_BRIGHT
        if (
            profile[0] < 6 * noise
            or 1.5 * half > distance
            or (leave_stars and is_plain)
        ):
            continue
        if _is_on_a_ridge(rings, len(profile) - 1, half):
            continue
        is_lobe = half > max(1.2 * fwhm, distance / 3)
        if _has_twin(smooth, sky, top, centre, fwhm, is_lobe):
            continue
        near = box_about(tuple(top), len(profile), plane.shape)
        rows, columns = np.ogrid[near]
        radius = np.hypot(rows - top[0], columns - top[1])
        model = np.interp(radius, np.arange(len(profile)), profile)
        smooth[near] -= model
        # Smoothing widens a steep profile, which would dig a moat around the core.
        places = places[:, : len(profile), _SIDEWAYS]
        sharp = ndimage.map_coordinates(plane, places, order=1, mode="nearest")
        sharp = np.median(sharp, axis=1) - sky - median[len(profile) - 1]
        sharp = np.where(profile > 3 * noise, sharp.clip(0), profile)
        starlight = np.interp(radius, np.arange(len(profile)), sharp)
        plane[near] -= starlight
        light[near] += starlight
        core = model > max(8, 0.004 * profile[0])
        hidden[near] |= core & (radius < max(0.6 * distance, 1.3 * half))
    plane = refill(plane, hidden)
    # Filling in from the rim would draw the target out across the gap.
    likely = np.maximum(mirrored(ndimage.gaussian_filter(plane, sigma), centre), sky)
    plane[hidden] = np.clip(plane, sky - noise, likely + noise)[hidden]
    return Cleared(plane, light, hidden)


def _top_of(
    smooth: np.ndarray, peak: np.ndarray, fwhm: float, distance: float
) -> np.ndarray:
    """Return the middle (y, x) of a peak, which saturation may have flattened."""
    near = box_about(tuple(peak), max(min(6 * fwhm, distance / 2), 2), smooth.shape)
    corner = np.array([side.start for side in near])
    part = smooth[near] - smooth[near].min()
    part = part - 0.8 * part[tuple(peak - corner)]
    patches, _ = ndimage.label(part >= 0)
    weights = (part + 1e-9) * (patches == patches[tuple(peak - corner)])
    return corner + ndimage.center_of_mass(weights)


def _falling_part(
    profile: np.ndarray, fwhm: float, noise: float, is_dominant: bool
) -> np.ndarray:
    """Return a radial profile out to where it levels off, less that level."""
    radii = np.arange(len(profile))
    further = np.minimum(radii + np.maximum(radii // 3, 2), radii[-1])
    fall = profile - profile[further]
    is_past_top = (profile[0] - profile > 10 * fall) & (radii > fwhm)
    # Beyond a star's wings, the fall either ends or is that of something larger.
    is_larger = fall[further] > 0.9 * fall
    if is_dominant and profile[0] > VERY_BRIGHT:  # its own wings have such shelves
        is_larger &= profile < 0.001 * profile[0] + 10
    is_over = (fall < 0.3 * noise) | is_larger
    level = np.flatnonzero(is_past_top & is_over)
    end = level[0] if level.size else radii[-1]
    return (profile[: end + 1] - profile[end]).clip(0)


def _is_on_a_ridge(rings: np.ndarray, end: int, half: int) -> bool:
    """Return whether light runs on to both sides of a peak, as along a rim."""
    around = rings[min(round(1.5 * half) + 1, len(rings) - 1)]
    turns = range(12, 21)
    opposite = np.max([np.roll(around, turn) for turn in turns], axis=0)
    top, foot = rings[0, 0], np.median(rings[end])
    return bool(np.minimum(around, opposite).max() - foot > 0.5 * (top - foot))


def _has_twin(
    smooth: np.ndarray,
    sky: float,
    top: np.ndarray,
    centre: tuple[float, float],
    fwhm: float,
    is_lobe: bool,
) -> bool:
    """Return whether a peak is matched by one opposite it.

    Unless they are wide and close, as lobes are, the two must be joined.
    """
    middle, height = (
        np.array(centre[::-1]),
        smooth[tuple(np.round(top).astype(int))] - sky,
    )
    far = np.clip(2 * middle - top, 0, np.subtract(smooth.shape, 1))
    opposite = box_about(tuple(far), fwhm, smooth.shape)
    if not 0.5 < (smooth[opposite].max() - sky) / max(height, 1e-9) < 2:
        return False
    line = ndimage.map_coordinates(smooth, np.linspace(top, far, 21).T, order=1) - sky
    if is_lobe or line.min() > 0.03 * height:
        return True
    patches, _ = ndimage.label(smooth > sky + 0.3 * height)  # by a rim, perhaps
    return bool(patches[tuple(np.round(top).astype(int))] in patches[opposite])
