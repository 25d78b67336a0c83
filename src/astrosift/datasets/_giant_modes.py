"""The asymptotic pattern of a red giant's oscillation modes. Frequencies are in µHz."""

import numpy as np

# For each degree: its offset from the radial mode in units of dnu, and its visibility.
DEGREES = {0: (0.0, 1.0), 1: (0.52, 1.5), 2: (-0.13, 0.6), 3: (0.23, 0.06)}

# With more gravity modes than this to an order, a dipole mode looks like a single peak.
DENSEST_RESOLVED = 60


def mode_density(
    frequency: np.ndarray,
    *,
    numax: float,
    dnu: float,
    epsilon: float,
    envelope_width: float,
    period_spacing: float,
    coupling: float,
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
            centres, shares = np.array([nominal]), np.ones(1)
            if degree == 1 and dnu / (nominal**2 * period_spacing) < DENSEST_RESOLVED:
                centres, shares = _mixed_modes(nominal, dnu, period_spacing, coupling)
            envelope = np.exp(-0.5 * ((nominal - numax) / envelope_width) ** 2)
            power = envelope * dnu * visibility / total_visibility
            low, high = np.searchsorted(frequency, [nominal - dnu, nominal + dnu])
            # Integrating each Lorentzian over the bins keeps unresolved modes' power.
            distance = edges[low : high + 1, None] - centres
            cumulative = np.arctan(2 * distance / (linewidth * shares)) @ shares / np.pi
            density[low:high] += power * np.diff(cumulative) / step
    return density


def _mixed_modes(
    nominal: float, dnu: float, period_spacing: float, coupling: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return one order's mixed modes, and the share of each that is acoustic."""
    grid = nominal + dnu * np.linspace(-0.499, 0.499, 2000)
    acoustic = np.arctan(np.tan(np.pi * (grid - nominal) / dnu) / coupling) / np.pi
    phase = acoustic - 1 / (grid * period_spacing)
    centres = np.interp(np.arange(np.ceil(phase[0]), phase[-1]), phase, grid)
    shares = np.interp(centres, grid, np.gradient(acoustic) / np.gradient(phase))
    return centres, shares
