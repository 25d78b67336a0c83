"""A class needs a surer star than νmax does."""

import numpy as np

from astrosift import OutOfRangeError

from ..seismic import Oscillations

SURE = np.log(100)


def require_one_sure_giant(found: Oscillations) -> None:
    """Refuse a hump that may be two stars', or no star's."""
    if found.suspected_blend:
        raise OutOfRangeError(
            "the oscillations may come from two stars, so they give no class; more "
            "data or a smaller aperture may settle it",
            cause="possible_blend",
        )
    # A hump that low lies on white noise, so no granulation vouches for it. And most lie
    # at a νmax that only RGB stars have, where any wiggle would be given that class.
    numax = found.envelope.numax
    if found.hump(np.array(numax)) < 1 and found.odds < SURE:
        raise OutOfRangeError(
            f"the hump at {numax:.3g} µHz is too weak to give a class; more data are "
            "needed",
            cause="weak_hump",
        )
