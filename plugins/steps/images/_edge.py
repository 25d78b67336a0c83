"""How a target's light fades into the sky, which tells what an aperture leaves out."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage, optimize

from ._band import Band
from ._outline import region_within

USUAL_POWER = 1.7
"""That of a sharp edge which a telescope has blurred. Faint edges are drawn to it."""


class Edge(NamedTuple):
    """An outline, and the Sérsic profile by which the light fades across it."""

    points: np.ndarray
    start: float  # of the fading, in pixels outside the outline
    length: float  # in which the light falls to a tenth
    power: float  # 1 for an exponential, and 2 for a Gaussian

    def light(self, beyond: np.ndarray) -> np.ndarray:
        """Return the share of the light that is left at distances from the outline."""
        return 0.1 ** (((beyond - self.start).clip(0) / self.length) ** self.power)

    def reach(self, share: float) -> float:
        """Return how far outside the outline the light has fallen to a share."""
        return self.start + self.length * (-np.log10(share)) ** (1 / self.power)

    def in_band(self, band: Band, reference: Band) -> "Edge":
        """Return the edge of the reference as it would be at a band's resolution."""
        points = band.from_image(reference.to_image(self.points))
        zoom = band.zoom[0] / reference.zoom[0]
        blur = band.fwhm**2 - (zoom * reference.fwhm) ** 2
        blur = max(blur, 0) if band.profile else 0
        middle = points.mean(axis=1, keepdims=True)
        growth = np.sqrt(1 + blur / np.hypot(*(points - middle)).clip(0.1) ** 2)
        length = max(np.sqrt((zoom * self.length) ** 2 + blur), 0.8 * band.fwhm, 2)
        start = zoom * self.reach(0.1) - length
        return Edge(middle + (points - middle) * growth, start, length, self.power)


def edge_of(band: Band) -> Edge:
    """Fit the mean light at each distance from a band's outline."""
    outline = band.outline
    assert outline is not None
    soft = max(outline.softness, band.fwhm / 4, 0.7)
    guess = Edge(outline.points, -3.5 * soft, 3.5 * soft, USUAL_POWER)
    beyond = distance_outside(region_within(outline.points, band.starless.shape))
    used = (beyond > -5 * soft) & (beyond < 5 * soft + band.fwhm)
    used &= ~(band.missing | band.hidden)
    rings = np.unique(beyond[used].round(), return_inverse=True)[1]
    if len(counts := np.bincount(rings)) < 6:
        return guess
    distances = np.bincount(rings, beyond[used]) / counts
    light = np.bincount(rings, band.starless[used]) / counts
    light -= light[-3:].mean()
    light /= max(light.max(), 1e-9)
    weights = np.sqrt(counts / counts.sum())
    weights[: light.argmax()] = 0  # inside its brightest ring, a nebula may be hollow
    pull = 0.1 / max(outline.significance, 10)

    def misfit(terms: np.ndarray) -> np.ndarray:
        height, sky, *fading = terms
        edge = Edge(outline.points, *fading)
        errors = height * edge.light(distances) + sky - light
        return np.append(weights * errors, pull * (edge.power - USUAL_POWER))

    fit = optimize.least_squares(
        misfit,
        [1, 0, *guess[1:]],
        bounds=([0.7, -1, -8 * soft, soft, 0.9], [1.5, 1, 0, 12 * soft, 2.5]),
        x_scale="jac",
        ftol=1e-3,
    )
    return Edge(outline.points, *fit.x[2:])


def distance_outside(region: np.ndarray) -> np.ndarray:
    """Return each pixel's distance from the rim of a region; negative inside it."""
    outside, inside = map(ndimage.distance_transform_edt, (~region, region))
    return np.where(region, 0.5 - inside, outside - 0.5)
