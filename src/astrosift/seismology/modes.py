"""Locate each radial mode, and the quadrupole mode below it.

Frequencies are in µHz. A *phase* is a distance from a radial mode, in units of Δν.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from astrosift import OutOfRangeError

from .oscillations import Oscillations

CELL = 0.005
EDGES = CELL * np.arange(-60, 29)
PHASES = (EDGES[1:] + EDGES[:-1]) / 2
SHIFTS = CELL * np.arange(-14, 15)  # of a radial mode, from the regular pattern
SHIFT_PRIOR = 0.03
RADIAL_SHARE, QUADRUPOLE_SHARE = 0.3, 0.2  # of the power in one order
TAIL = 4  # of the Lomax law, which unlike the exponential forgives a stray mixed mode

# All in units of Δν.
PLACES = CELL * np.arange(10, 51)  # of one quadrupole mode, below its radial mode
SEPARATIONS = np.linspace(0.06, 0.24, 181)
ORDER_SCATTER = 0.009  # from mixing with gravity modes, and the radial mode's own error
COARSEST = 0.05
QUADRUPOLE_POWER = 0.16
LEAST_EVIDENCE = 3.0


def lorentzian(phase: np.ndarray, width: float) -> np.ndarray:
    """Return a peak of unit area with this half-width."""
    return width / np.pi / (phase**2 + width**2)


@dataclass(frozen=True, eq=False)
class Orders:
    """The part of a divided spectrum that holds the modes, order by order.

    ``hump`` is the mean power of the modes over the background, in each bin.
    ``radial_mode`` is where the regular pattern puts the central radial mode.
    """

    frequency: np.ndarray
    ratio: np.ndarray
    hump: np.ndarray
    numax: float
    dnu: float
    radial_mode: float
    resolution: float

    @classmethod
    def of(cls, found: Oscillations) -> Self:
        """Return the orders of a fitted spectrum."""
        found.require_dnu()
        pattern = found.pattern
        values = found.envelope.numax, pattern.dnu, pattern.radial_mode
        return cls(*found.modes, *values, found.resolution)

    @property
    def step(self) -> float:
        """The width of a bin."""
        return float(self.frequency[1] - self.frequency[0])

    @property
    def linewidth(self) -> float:
        """The usual half-width of a radial mode in these data, as a phase."""
        return 0.018 * (4 / self.dnu) ** 0.7 + 0.4 * self.resolution / self.dnu

    @cached_property
    def radial_modes(self) -> np.ndarray:
        """The frequency of each radial mode. Weak ones follow their neighbours."""
        orders = (self.radial_mode - self.numax) / self.dnu + np.arange(-7, 8)
        curvature = 0.038 * self.dnu / self.numax * orders**2
        regular = self.numax + self.dnu * (orders + curvature)
        inside = (regular + EDGES[0] * self.dnu > self.frequency[0]) & (
            regular + EDGES[-1] * self.dnu < self.frequency[-1]
        )
        orders, regular = orders[inside], regular[inside]

        models = RADIAL_SHARE * lorentzian(PHASES - SHIFTS[:, None], self.linewidth)
        models += QUADRUPOLE_SHARE * lorentzian(PHASES + 0.135, self.linewidth + 0.02)
        odds = self.likelihood(regular, models) - 0.5 * (SHIFTS / SHIFT_PRIOR) ** 2
        shift, variance = moments(SHIFTS, odds)
        # The prior only kept the moments finite; a smoother one now takes its place.
        variance = 1 / np.maximum(1 / (variance + 1e-6) - SHIFT_PRIOR**-2, 100)
        shift *= 1 + variance / SHIFT_PRIOR**2
        products, distance = np.outer(orders, orders), orders - orders[:, None]
        smooth = 0.015**2 + 0.008**2 * products + 0.002**2 * products**2
        smooth += 0.01**2 * np.exp(-0.5 * (distance / 1.2) ** 2)
        shift = smooth @ np.linalg.solve(smooth + np.diag(variance + 0.004**2), shift)
        return regular + shift * self.dnu

    @cached_property
    def phase(self) -> np.ndarray:
        """Each bin's place between two radial modes, from 0 to 1."""
        modes = self.radial_modes
        below, above = modes[0] - [2, 1] * np.array(self.dnu), modes[-1] + self.dnu
        modes = np.r_[below, modes, above, above + self.dnu]
        return np.interp(self.frequency, modes, np.arange(modes.size)) % 1

    def likelihood(self, radial_modes: np.ndarray, models: np.ndarray) -> np.ndarray:
        """Return the log-likelihood of each model near each of these radial modes.

        A model gives the modes' power at `PHASES`, in units of the hump.
        """
        edges = radial_modes[:, None] + self.dnu * EDGES
        # Differences of the running sum average fine bins and spread coarse ones.
        total = np.interp(edges, self.frequency + self.step / 2, np.cumsum(self.ratio))
        power = np.diff(total)[:, None] * self.step / (CELL * self.dnu)
        hump = np.interp(radial_modes, self.frequency, self.hump)[:, None, None]
        expected = 1 + hump * (0.15 + models)
        bins = CELL * self.dnu / self.resolution
        pooled = max(bins, 1)
        misfit = (1 + TAIL / pooled) * np.log1p(pooled * power / (TAIL * expected))
        return -bins * np.sum(np.log(expected) + misfit, axis=2)


def moments(grid: np.ndarray, log_odds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and variance of a distribution along the last axis."""
    odds = np.exp(log_odds - log_odds.max(axis=-1, keepdims=True))
    odds /= odds.sum(axis=-1, keepdims=True)
    mean = odds @ grid
    return mean, np.maximum(odds @ grid**2 - mean**2, 0)


def small_separation(orders: Orders) -> tuple[float, float]:
    """Return δν02 and its error, in µHz."""
    if orders.resolution > COARSEST * orders.dnu:
        raise OutOfRangeError(
            "the series is too short to part quadrupole from radial modes",
            cause="too_short",
        )
    width = orders.linewidth
    peaks = lorentzian(PHASES + PLACES[:, None], width + 0.005)
    # A peak must also beat power that is spread evenly, whatever its level.
    peaks = np.vstack([peaks, np.outer([0, 0.3, 0.6, 1, 1.6], peaks.mean(axis=0))])
    models = RADIAL_SHARE * lorentzian(PHASES, width) + QUADRUPOLE_POWER * peaks
    likelihood = orders.likelihood(orders.radial_modes, models)
    peaked, even = np.hsplit(likelihood, [PLACES.size])
    odds = np.exp(np.minimum(peaked - even[:, [even.sum(axis=0).argmax()]], 500))
    scatter = np.hypot(ORDER_SCATTER, 0.3 * orders.resolution / orders.dnu)
    blur = (1 + ((PLACES[:, None] - SEPARATIONS) / scatter) ** 2 / 7) ** -4
    log_odds = np.log(0.05 + 0.95 * odds @ (blur / blur.sum(axis=0))).sum(axis=0)
    mean, variance = moments(SEPARATIONS, log_odds)
    if log_odds.max() < LEAST_EVIDENCE or variance > 0.015**2:
        raise OutOfRangeError(
            "the quadrupole modes do not stand out", cause="no_quadrupoles"
        )
    return float(mean * orders.dnu), float(np.sqrt(variance) * orders.dnu)
