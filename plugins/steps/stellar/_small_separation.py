"""Measure how far the quadrupole modes lie below the radial ones."""

from dataclasses import dataclass
from typing import ClassVar

import astropy.units as u
import numpy as np

from astrosift import OutOfRangeError, SpectrumResource, Step

from ._fitted import fitted
from ._orders import CELL, PHASES, RADIAL_SHARE, Orders, lorentzian, moments

# All in units of Δν.
PLACES = CELL * np.arange(10, 51)  # of one quadrupole mode, below its radial mode
SEPARATIONS = np.linspace(0.06, 0.24, 181)
ORDER_SCATTER = 0.009  # from mixing with gravity modes, and the radial mode's own error
COARSEST = 0.05
QUADRUPOLE_POWER = 0.16
LEAST_EVIDENCE = 3.0


@dataclass(frozen=True, kw_only=True)
class MeasureSmallSeparation(Step):
    """Measure δν02, the mean distance from a quadrupole mode up to its radial mode.

    Each order counts by how clearly it shows the pair. If the pairs are unresolved, or
    the quadrupole modes are too weak, it raises `~astrosift.OutOfRangeError`.

    Examples
    --------
    >>> from astrosift.datasets import SimulatedGiant
    >>> spectrum = SimulatedGiant("RGB", numax=90).spectrum(seed=1)
    >>> print(f"{MeasureSmallSeparation()(spectrum).meta['dnu02']:.0f}")
    1 uHz
    """

    takes = SpectrumResource
    reports: ClassVar = {"dnu02": "uHz", "dnu02_err": "uHz"}

    def apply(self, resource: SpectrumResource) -> SpectrumResource:
        resource, found = fitted(resource, "dnu")
        value, error = small_separation(Orders.of(found))
        return resource.with_meta(dnu02=value * u.uHz, dnu02_err=error * u.uHz)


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
