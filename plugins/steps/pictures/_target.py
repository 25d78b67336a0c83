"""Finding the object that a picture resolves, or declining to judge it."""

from dataclasses import dataclass
from typing import ClassVar

import astropy.units as u
import numpy as np

from astrosift import ImageResource, OutOfRangeError, Step

from ._marks import has_reticle, marked
from ._outline import Field, Outline
from ._plates import PIXEL_SCALE, PIXELS, require_plates

# Lengths are in pixels. The bounds were set on NGC objects and the stars around them.
_POSITION_ERROR = 3
_SEARCH = 13
_HOLLOW = 25
_LEAST_CONTRAST = 6
_WIDEST_STAR = 7  # its radius at 15% of the peak; a wider one has spikes
_GRAINIEST = 0.28
_SPIKE_HEIGHT, _SPIKE_CLARITY = 0.04, 0.9
# Saturation swells a bright nebula to about four times its size.
_SWELLING = 5


@dataclass(frozen=True)
class FindTarget(Step):
    """Centre a DSS2 picture on the resolved object at the target, or else abstain.

    Run it after `Plates`. If the picture has sky coordinates and the target has a
    position, the object must cover that position and be centred near it. Otherwise
    it may lie up to 30 arcsec from the middle.

    It reports ``picture_diameter``, the major axis at a tenth of the peak. That is the
    size on the plate, where a bright object looks larger than it is.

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
    reports: ClassVar = {"picture_diameter": "arcsec"}

    def apply(self, picture: ImageResource) -> ImageResource:
        require_plates(picture, "find-target")
        is_placed = picture.wcs is not None and picture.coord is not None
        found = _find(Field(picture.data.mean(axis=0)), is_placed)
        core = 2 * found.radius * PIXEL_SCALE
        if picture.size is not None and 0 < _SWELLING * picture.size < core:
            raise OutOfRangeError(
                f"the object in the picture is {core:.0f} wide, far larger than the "
                f"target's {picture.size.to(u.arcsec):.3g}",
                cause="other_object",
            )
        diameter = found.diameter * PIXEL_SCALE
        if has_reticle(found.field.light):
            # Nobody draws on a FITS file, so there the arms are a star's spikes.
            is_drawn = picture.wcs is None
            raise marked(picture_diameter=diameter) if is_drawn else _only_stars()
        centred = picture.cutout(PIXELS, (found.centre[1], found.centre[0]))
        if found.offset > max(_POSITION_ERROR, found.radius / 2):
            centred = centred.with_note(
                f"judged the object {found.offset * PIXEL_SCALE:.0f} from the middle "
                "of the picture"
            )
        return centred.with_meta(picture_diameter=diameter)


def _find(field: Field, is_placed: bool) -> Outline:
    """Return the first resolved object of three searches, or raise why there is none."""
    # The brightest object in reach; one beside a brighter one; a ring with a dark hole.
    searches = [(_SEARCH, 0.5), (_POSITION_ERROR, 0.5), (_HOLLOW, 0.25)]
    refusals = {}
    for reach, share in searches:
        outline = Outline(field, field.patch_centre(reach, share))
        if (refusal := _refusal(outline, is_placed)) is None:
            return outline
        # A further search would only join this star to its neighbours.
        if refusal.cause == "starlike" and outline.offset <= 2 * _POSITION_ERROR:
            raise refusal
        refusals[reach] = refusal
    raise refusals[_POSITION_ERROR if is_placed else _SEARCH]


def _refusal(outline: Outline, is_placed: bool) -> OutOfRangeError | None:
    covering = np.clip(outline.radius / 2, _POSITION_ERROR, _SEARCH)
    reach = covering if is_placed else _SEARCH + _POSITION_ERROR / 2
    if outline.offset > reach or outline.contrast < _LEAST_CONTRAST:
        if outline.radius > 2 * _WIDEST_STAR and outline.height > 0.05:
            return OutOfRangeError(
                "the target is lost in a crowd of stars or in a glow",
                cause="lost_in_glow",
            )
        return OutOfRangeError(
            "the picture shows nothing at the target that stands out from the field",
            cause="not_seen",
        )
    return _only_stars() if _is_starlike(outline) else None


def _only_stars() -> OutOfRangeError:
    return OutOfRangeError(
        "the picture shows only stars at the target, and a small nebula would look "
        "the same",
        cause="starlike",
    )


def _is_starlike(outline: Outline) -> bool:
    if outline.radius_at(0.15) < _WIDEST_STAR or outline.graininess > _GRAINIEST:
        return True
    # Neighbours and halos pull a patch's centre away from its star's spikes.
    core = Outline(outline.field, outline.field.patch_centre(_SEARCH, 0.9))
    is_own = np.hypot(*(core.centre - outline.centre)) < outline.radius
    candidates = [outline, core] if is_own and core.height > 0 else [outline]
    return any(
        height > _SPIKE_HEIGHT and clarity > _SPIKE_CLARITY
        for height, clarity in map(Outline.spikes, candidates)
    )
