"""Taking the stars out of a band that is to be measured."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from astropy.stats import mad_std
from scipy import ndimage

from ._neighbours import without_neighbours
from ._outline import Outline
from ._stars import Moffat, box_about
from ._subtract_stars import Star, subtract_stars
from ._symmetry import symmetric_part

THRESHOLD = 4
GUESSED_PROFILE = Moffat(3.0)


class Starless(NamedTuple):
    """A plane without stars, their light, the pixels that they hid, and those fitted."""

    plane: np.ndarray
    light: np.ndarray
    hidden: np.ndarray
    stars: list[Star]


def without_stars(
    plane: np.ndarray,
    missing: np.ndarray,
    profile: Moffat | None,
    centre: tuple[float, float],
    reach: float,
    *,
    known: Sequence[Star] = (),
    least_star: np.ndarray | float = 0,
    least_neighbour: np.ndarray | float = 0,
) -> Starless:
    """Subtract the brightest neighbours, then the stars, then what fits no star."""
    fwhm = (profile or GUESSED_PROFILE).fwhm
    plane, light, hidden = without_neighbours(
        plane, centre, fwhm, reach, leave_stars=bool(profile), least=least_neighbour
    )
    if profile is None:
        return Starless(plane, light, hidden, [])
    plane, starlight, stars = subtract_stars(
        plane,
        missing | hidden,
        profile,
        centre,
        THRESHOLD,
        strict=True,
        known=known,
        least=np.where(hidden, np.inf, least_star),
    )
    plane, more, also_hidden = without_neighbours(
        plane, centre, fwhm, reach, least=least_neighbour
    )
    return Starless(plane, light + starlight + more, hidden | also_hidden, stars)


def without_stars_on_nebula(
    plane: np.ndarray,
    missing: np.ndarray,
    profile: Moffat,
    centre: tuple[float, float],
    reach: float,
    before: Starless,
    outline: Outline,
) -> Starless:
    """Take the stars out again, while a likeness of the nebula is set aside.

    A star on a rim or a lobe is then found and fitted as it would be on blank sky.
    """
    fwhm = profile.fwhm
    doubtful = missing | before.hidden | (before.light > outline.peak / 2)
    nebula = symmetric_part(before.plane, doubtful, outline, centre, fwhm)
    nearby = ndimage.maximum_filter(nebula, 2 * round(fwhm / 2) + 1).clip(0)
    is_on_it = nearby > 0.03 * outline.peak
    # A new star must be higher than the nebula's own knots, and high enough to matter.
    knots = 3 * _knottiness(before.plane - nebula, nebula, fwhm) * nearby
    least = np.where(is_on_it, np.maximum(knots, 0.1 * outline.peak), 0)
    least[ndimage.distance_transform_edt(~is_on_it) > 3.5 * fwhm] = np.inf
    far = []
    for star in before.stars:
        core = box_about((star.y, star.x), fwhm / 2 + 1, plane.shape)
        if np.isinf(least[core]).all():
            far.append(star)
        else:
            least[core] = 0
    found = without_stars(
        plane - nebula,
        missing,
        profile,
        centre,
        reach,
        known=far,
        least_star=least,
        least_neighbour=np.where(nearby > 0.1 * outline.peak, outline.peak, 0),
    )
    return found._replace(plane=found.plane + nebula)


def _knottiness(rest: np.ndarray, nebula: np.ndarray, fwhm: float) -> float:
    """Return how much rougher than the sky a nebula is, as a share of its light."""
    body = nebula > 0.3 * nebula.max()
    if not body.any() or body.all():
        return 0
    detail = ndimage.gaussian_filter(rest, 0.3 * fwhm) - ndimage.gaussian_filter(
        rest, fwhm
    )
    excess = mad_std(detail[body]) ** 2 - mad_std(detail[~body]) ** 2
    # These filters leave half of a star's height.
    return 2 * np.sqrt(max(excess, 0)) / nebula[body].mean()
