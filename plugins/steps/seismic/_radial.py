"""Locate the three central radial modes, as Kallinger et al. (2012) do."""

from typing import NamedTuple

import numpy as np

from ._pattern import Pattern, unwrap_epsilon

# From where the pattern puts a mode, in Δν. Single precision halves the time.
OFFSETS = np.linspace(-0.08, 0.08, 33, dtype=np.float32)
MODE_SCATTER = 0.022  # of real modes about the pattern, in Δν


class CentralModes(NamedTuple):
    """The central radial mode, and the Δν and ε that it and its neighbours give.

    Examples
    --------
    >>> from astrosift.datasets import SimulatedGiant
    >>> from astrosift.plugins.steps.seismic import MeasureOscillations, Oscillations
    >>> spectrum = SimulatedGiant("RGB", numax=60).spectrum(duration=365, seed=1)
    >>> round(MeasureOscillations()(spectrum).result(Oscillations).central.dnu)
    6
    """

    radial_mode: float
    dnu: float
    dnu_err: float
    epsilon: float
    epsilon_err: float


def central_modes(
    frequency: np.ndarray,
    ratio: np.ndarray,
    hump: np.ndarray,
    pattern: Pattern,
    resolution: float,
) -> CentralModes:
    """Locate each of the three modes near where the pattern puts it.

    A mode that the data do not show stays where the pattern puts it.
    """
    width = 0.018 * (4 / pattern.dnu) ** 0.5 + 0.4 * resolution / pattern.dnu
    phase = (frequency - pattern.radial_mode) / pattern.dnu
    ratio, hump = ratio.astype(np.float32), hump.astype(np.float32)
    modes, variances = [], []
    for order in -1, 0, 1:
        near = slice(*np.searchsorted(phase, [order - 0.13, order + 0.13]))
        x = (phase[near] - order).astype(np.float32)
        profile = 1 / (1 + ((x - OFFSETS[:, None]) / width) ** 2)
        quadrupole = 0.5 / (1 + ((x + 0.14) / (width + 0.015)) ** 2)
        model = 1 + hump[near] * (0.15 + 0.08 / width * (profile + quadrupole))
        # A Lomax law in place of the exponential, so that mixed modes count for less.
        cost = np.sum(np.log(model) + 4 * np.log1p(ratio[near] / (3 * model)), axis=1)
        cost *= (frequency[1] - frequency[0]) / resolution
        cost += 0.5 * (OFFSETS / MODE_SCATTER) ** 2
        weights = np.exp(cost.min() - cost)
        offset = float(np.average(OFFSETS, weights=weights))
        variances.append(float(np.average((OFFSETS - offset) ** 2, weights=weights)))
        modes.append(pattern.radial_mode + (order + offset) * pattern.dnu)
    dnu = (modes[2] - modes[0]) / 2
    # The less the outer modes show, the more of the pattern's own error remains.
    unseen = min((variances[0] + variances[2]) / (2 * MODE_SCATTER**2), 1)
    spread = (variances[0] + variances[2]) / 4 + (unseen * pattern.dnu_err / dnu) ** 2
    epsilon_err = np.sqrt(variances[1] + (modes[1] / dnu) ** 2 * spread)
    return CentralModes(
        radial_mode=modes[1],
        dnu=dnu,
        dnu_err=dnu * float(np.sqrt(spread)),
        epsilon=unwrap_epsilon(modes[1], dnu),
        epsilon_err=float(epsilon_err),
    )
