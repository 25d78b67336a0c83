"""The asymptotic pattern of a red giant's oscillation modes. Frequencies are in µHz."""

from typing import NamedTuple

import numpy as np

# For each degree: its offset from the radial mode in units of dnu, and its visibility.
DEGREES = {0: (0.0, 1.0), 1: (0.52, 1.5), 2: (-0.13, 0.6), 3: (0.23, 0.06)}

# With more gravity modes than this to an order, a dipole mode looks like a single peak.
DENSEST_RESOLVED = 60


class Core(NamedTuple):
    """What shapes the dipole modes. Periods are in 1/µHz, and angles in radians."""

    period_spacing: float
    coupling: float
    splitting: float
    inclination: float
    visibility: float


def mode_density(
    frequency: np.ndarray,
    *,
    numax: float,
    dnu: float,
    epsilon: float,
    envelope_width: float,
    core: Core,
    linewidth: float,
) -> np.ndarray:
    """Return the modes' power on a regular grid. Smoothed, it would peak at 1."""
    step = frequency[1] - frequency[0]
    edges = np.append(frequency, frequency[-1] + step) - step / 2
    central_order = numax / dnu - epsilon
    reach = 3.5 * envelope_width / dnu
    orders = np.arange(max(1, round(central_order - reach)), central_order + reach)
    curvature = 0.015 * dnu**-0.32 / 2 * (orders - central_order) ** 2
    total_visibility = sum(visibility for _, visibility in DEGREES.values())

    density = np.zeros(frequency.size)
    for radial in (orders + epsilon + curvature) * dnu:
        for degree, (offset, visibility) in DEGREES.items():
            nominal = radial + offset * dnu
            centres, acoustic, shares = np.array([nominal]), np.ones(1), np.ones(1)
            if degree == 1:
                if dnu / (nominal**2 * core.period_spacing) < DENSEST_RESOLVED:
                    centres, acoustic, shares = _multiplets(nominal, dnu, core)
                shares = shares * core.visibility
            envelope = np.exp(-0.5 * ((nominal - numax) / envelope_width) ** 2)
            power = envelope * dnu * visibility / total_visibility
            low, high = np.searchsorted(frequency, [nominal - dnu, nominal + dnu])
            # Integrating each Lorentzian over the bins keeps unresolved modes' power.
            distance = edges[low : high + 1, None] - centres
            cumulative = (
                np.arctan(2 * distance / (linewidth * acoustic)) @ shares / np.pi
            )
            density[low:high] += power * np.diff(cumulative) / step
    return density


def _multiplets(nominal: float, dnu: float, core: Core) -> np.ndarray:
    """Return rows of frequency, acoustic share and share of the order's dipole power."""
    central = np.cos(core.inclination) ** 2 if core.splitting else 1.0
    peaks = []
    for order, weight in (0, central), (-1, (1 - central) / 2), (1, (1 - central) / 2):
        if weight:
            centres, acoustic = _mixed_modes(nominal, dnu, core, order * core.splitting)
            peaks.append([centres, acoustic, weight * acoustic])
    return np.hstack(peaks)


def _mixed_modes(
    nominal: float, dnu: float, core: Core, shift: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return one order's mixed modes, and the share of each that is acoustic."""
    grid = nominal + dnu * np.linspace(-0.499, 0.499, 2000)
    acoustic = np.arctan(np.tan(np.pi * (grid - nominal) / dnu) / core.coupling) / np.pi
    phase = acoustic - 1 / ((grid - shift) * core.period_spacing)
    centres = np.interp(np.arange(np.ceil(phase[0]), phase[-1]), phase, grid)
    shares = np.interp(centres, grid, np.gradient(acoustic) / np.gradient(phase))
    return centres, shares
