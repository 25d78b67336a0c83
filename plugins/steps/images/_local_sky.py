"""The sky behind a target, predicted from the sky around it by kriging."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize, spatial, special

from astrosift import NoDataError

LAGS = 1, 2, 3, 5, 8, 12
"""The separations, in cells, at which the sky's roughness is measured."""
MIN_SKY = 30


class Sum(NamedTuple):
    """Weights that add up light above the sky, and the variance that the sky adds."""

    weights: np.ndarray
    variance: float


class LocalSky:
    """The sky inside a ring, as a random field that is as rough as the blank pixels.

    The field has four parts: noise, stars too faint to subtract, cirrus and smooth
    glows. Where noise rules, the prediction is a plane through the whole ring. Under
    cirrus, it leans on the ring's inner edge. The work is done on square cells,
    ``side`` pixels wide.
    """

    def __init__(
        self,
        plane: np.ndarray,
        blank: np.ndarray,
        ring: np.ndarray,
        fwhm: float,
        side: int,
    ) -> None:
        self.ring, self.side, self.beam = ring, side, 0.72 * fwhm / side
        self.strengths = self._roughness(plane, blank)
        self.noise = self.strengths[0] * side**2
        self.counts, self.around, self.cell_of = self._cells(ring)
        self.among = self._covariance(self.around, self.around)
        self.among += np.diag(self.noise / self.counts)
        # A sloping sky must cancel exactly.
        slopes = np.column_stack([np.ones(len(self.around)), self.around])
        system = np.block([[self.among, slopes], [slopes.T, np.zeros((3, 3))]])
        self.factors = linalg.lu_factor(system)

    def sum_of(self, aperture: np.ndarray) -> Sum:
        """Return the sum with an aperture's weights, less the sky behind it."""
        areas, inside, _ = self._cells(aperture)
        between = self._covariance(self.around, inside) @ areas
        wanted = np.concatenate([between, [areas.sum()], areas @ inside])
        shares = linalg.lu_solve(self.factors, wanted)[:-3]
        weights = aperture.astype(float)
        within = areas @ self._covariance(inside, inside) @ areas
        within += self.noise * np.sum(weights**2)
        weights[self.ring] -= (shares / self.counts)[self.cell_of]
        return Sum(weights, within - shares @ (2 * between - self.among @ shares))

    def _roughness(self, plane: np.ndarray, blank: np.ndarray) -> np.ndarray:
        """Return the strength of each part, from how the cells differ at each lag."""
        counts, places, cell_of = self._cells(blank)
        is_full = counts > 0.7 * self.side**2
        means = np.full(places.max(axis=0).astype(int) + 1, np.nan)
        values = np.bincount(cell_of, plane[blank]) / counts
        means[tuple(places[is_full].astype(int).T)] = values[is_full]
        bends = {lag: _bends(means, lag) for lag in LAGS}
        measured = {k: _mean_square(v) for k, v in bends.items() if len(v) > MIN_SKY}
        if not measured:
            raise NoDataError("there is too little sky around it", cause="too_small")
        lags, variances = np.array(list(measured.items())).T
        at_zero, at_one, at_two = (
            np.array([apart == 0, *self._parts(apart)])
            for apart in (0 * lags, lags, 2 * lags)
        )
        expected = (6 * at_zero - 8 * at_one + 2 * at_two) / variances
        strengths = optimize.nnls(expected.T, np.ones(len(lags)))[0]
        strengths[0] = max(strengths[0], variances[0] / 600)  # keeps the system sound
        return strengths

    def _parts(self, distance: np.ndarray) -> list[np.ndarray]:
        """Return the covariances of all but the noise, less what a slope absorbs."""
        square = distance**2
        stars = np.exp(-np.minimum(square / self.beam**2, 30))
        return [stars, -distance, special.xlogy(square, distance)]

    def _covariance(self, here: np.ndarray, there: np.ndarray) -> np.ndarray:
        parts = self._parts(spatial.distance.cdist(here, there))
        return np.tensordot(self.strengths[1:], parts, 1)

    def _cells(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each cell's weight and centroid, and each weighted pixel's cell."""
        y, x = np.nonzero(weights)
        labels = y // self.side * weights.shape[1] + x // self.side
        cell_of, used = np.unique(labels, return_inverse=True)[1], weights[y, x]
        totals, *moments = (
            np.bincount(cell_of, used * v) for v in (1, y + 0.5, x + 0.5)
        )
        return totals, np.transpose(moments / totals) / self.side, cell_of


def _bends(means: np.ndarray, lag: int) -> np.ndarray:
    """Return the second differences along both axes, in which a slope cancels."""
    along = (m[2 * lag :] - 2 * m[lag:-lag] + m[: -2 * lag] for m in (means, means.T))
    bends = np.concatenate([one.ravel() for one in along])
    return bends[np.isfinite(bends)]


def _mean_square(values: np.ndarray) -> float:
    """Return the mean square, in which nothing counts as more than 4 σ."""
    limit = (4 * np.median(abs(values)) / 0.6745) ** 2
    return max(float(np.minimum(values**2, limit).mean()), 1e-12)
