"""Bring flux, magnitudes and departures from a mean to one scale."""

import astropy.units as u
import numpy as np

MAGNITUDE = 0.4 * np.log(10)  # the relative change of flux per magnitude


def relative_flux(
    flux: u.Quantity, usable: np.ndarray
) -> tuple[np.ndarray, np.ndarray | float, str]:
    """Return the flux about one, the factor for its errors, and what was assumed."""
    values = flux.value.astype(float)
    sample = values[usable]
    low, middle, high = np.percentile(sample[:: sample.size // 5000 | 1], [16, 50, 84])
    is_magnitude = flux.unit.is_equivalent(u.mag)
    may_be_magnitude = 2 < middle < 25 and high - low < 0.2 * middle
    if is_magnitude or (flux.unit == u.one and may_be_magnitude):
        scale = flux.unit.to(u.mag) if is_magnitude else 1
        ratio = np.exp(-MAGNITUDE * np.clip((values - middle) * scale, -20, 20))
        return ratio, ratio * MAGNITUDE * scale, "" if is_magnitude else "magnitudes"
    if low > 0:
        return values / middle, 1 / middle, ""
    if flux.unit != u.one and flux.unit.is_equivalent(u.one):
        scale, assumed = flux.unit.to(u.one), ""
    # The stars of interest vary by 80 to 8,000 ppm, which tells these three apart.
    elif (scatter := (high - low) / 2) < 0.03:
        scale, assumed = 1, "relative"
    else:
        scale, assumed = (1e-3, "parts per thousand") if scatter < 15 else (1e-6, "ppm")
    return 1 + values * scale, scale, assumed
