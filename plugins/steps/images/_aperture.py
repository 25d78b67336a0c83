"""An aperture no wider than the target needs, since the sky's errors grow with it."""

from typing import NamedTuple

import numpy as np

from astrosift import NoDataError

from ._edge import Edge
from ._local_sky import MIN_SKY, LocalSky

FIRST_LEVEL = 0.03
"""The share of the edge's light at which the narrowest aperture ends."""
LOOK_AHEAD = 3
"""How many wider apertures must add no light before the widening stops."""


class Surroundings(NamedTuple):
    """A plane without stars, and where the target lies in it."""

    plane: np.ndarray
    seen: np.ndarray
    beyond: np.ndarray  # the distance outside the outline
    edge: Edge
    fwhm: float


class Aperture:
    """The outline with a margin around it, and the ring of sky just outside that."""

    def __init__(self, field: Surroundings, margin: float) -> None:
        plane, seen, beyond, edge, fwhm = field
        self.margin = margin = max(margin, 0)
        self.pixels = beyond <= margin
        self.radius = radius = np.sqrt(self.pixels.sum() / np.pi)
        outside = seen & ~self.pixels
        ring = outside & (beyond < margin + max(2 * fwhm, radius / 2))
        if ring.sum() < max(0.2 * self.pixels.sum(), MIN_SKY):
            raise NoDataError("there is too little sky around it", cause="too_small")
        blank = outside & (beyond < margin + radius + 6 * fwhm)
        side = max(round(max(fwhm / 2, radius / 8)), 1)
        self.sky = LocalSky(plane, blank, ring, fwhm, side)

        # The last of the light lies in the ring, where it is taken for sky. The light
        # on the edge's flank shows how much that is, so the flank counts for more.
        fading = np.zeros(plane.shape)
        fading[self.pixels | blank] = edge.light(beyond[self.pixels | blank])
        top = max(edge.reach(0.75), beyond.min())
        flank = (beyond >= top) & (beyond <= max(edge.reach(0.15), top + 1))
        flank &= self.pixels
        plain, extra = (self.sky.sum_of(one).weights for one in (self.pixels, flank))
        share = np.vdot(1 - plain, fading) / np.vdot(extra, fading)
        self.whole = self.sky.sum_of(self.pixels + share * flank)
        self.total = np.vdot(self.whole.weights, plane)
        self.restored = share * np.vdot(extra, plane)

    @property
    def doubt(self) -> float:
        """Its error from the sky, and from the light that was restored."""
        return np.sqrt(self.whole.variance + (self.restored / 2) ** 2)

    def gain_over(self, narrower: "Aperture") -> tuple[float, float]:
        """Return the light that it adds, and the error that the two do not share."""
        mine, shared = self.whole.variance, narrower.whole.variance
        return self.total - narrower.total, np.sqrt(max(abs(mine - shared), 0.2 * mine))


def widest_needed(field: Surroundings) -> tuple[Aperture, float]:
    """Return the best aperture that holds all the light, and what it may have missed."""
    tried, last_gain = _widening(field)
    # Wings go on past the last gain that was significant.
    enough = tried[min(last_gain + 1, len(tried) - 1) if last_gain else 0 :]
    best = min(enough, key=lambda one: one.doubt)
    # The next step shows what is missed. If the sky ran out, the last step must do.
    index = min(tried.index(best) + 1, len(tried) - 1)
    gain, error = tried[index].gain_over(tried[max(index - 1, 0)])
    missed = max(max(gain, -gain / 2) ** 2 - error**2, 0)
    return best, np.sqrt(missed + (best.restored / 2) ** 2)


def _widening(field: Surroundings) -> tuple[list[Aperture], int]:
    """Return ever wider apertures, and the index of the last one that added light."""
    tried, last_gain = [Aperture(field, field.edge.reach(FIRST_LEVEL))], 0
    radius = tried[0].radius
    while True:
        last, idle = tried[-1], len(tried) - 1 - last_gain
        leans_on_model = last.restored**2 > last.whole.variance
        if idle >= LOOK_AHEAD and not leans_on_model:
            break
        # A level halo adds nothing until its rim is passed, so idle steps lengthen.
        step = max(field.fwhm / 2, radius / 8) * (1 if leans_on_model else 1 + idle)
        try:
            wider = Aperture(field, last.margin + max(step, last.margin / 4))
        except NoDataError:
            break
        tried.append(wider)
        gain, error = wider.gain_over(tried[last_gain])
        if gain > max(2 * error, 0.003 * wider.total):
            last_gain = len(tried) - 1
        gain, error = wider.gain_over(last)
        if gain < -max(2 * error, 0.05 * last.total) and not leans_on_model:
            # Wings never fall: a neighbour lies in this ring and in the step before.
            tried = tried[:-2] if len(tried) > 3 else tried
            return tried, min(last_gain, len(tried) - 1)
        # Once the light has levelled off, any later rise belongs to something else.
        is_level = max(gain, error, wider.restored) < 0.02 * wider.total
        if is_level and last.margin > max(0.6 * radius, 2.5 * field.fwhm):
            break
    return tried, last_gain
