"""What the user's temperature and metallicity can say about a giant's state."""

from typing import Any, NamedTuple

import astropy.units as u
import numpy as np

COLUMNS = {"teff": "K", "teff_err": "K", "feh": "", "feh_err": ""}

USUAL_ERRORS = {"teff": 100.0, "feh": 0.1}
# How far the scales of spectroscopic surveys lie from APOGEE's, which training uses.
SCALE_ERRORS = {"teff": 50.0, "feh": 0.05}
UNKNOWN_FEH = 0.0, 0.3  # the mean and the spread of giants in the Galactic disc
# Beyond these, the training stars are too few to say what a temperature means.
RANGES = {"teff": (3800.0, 5500.0), "feh": (-1.0, 0.6)}

# The middle of the Kepler giants: K at 40 µHz, K per unit of ln νmax, and K per dex.
MIDDLE, PER_NUMAX, PER_FEH = 4700.0, 230.0, -450.0


class Warmth(NamedTuple):
    """How much hotter a star is than most giants of its νmax and metallicity, in K."""

    value: float = np.nan
    error: float = np.nan
    note: str = ""


def warmth(given: dict[str, Any], numax: float) -> Warmth:
    """Return a star's `Warmth`, which is NaN without a usable temperature."""
    values = {
        name: float(u.Quantity(given[name], unit).value)
        for name, unit in COLUMNS.items()
        if name in given
    }
    # Catalogues write 0 or -999 for what is unknown.
    if not values.get("teff", 0) > 0:
        return Warmth()
    if not abs(values.get("feh", 0)) < 9:
        del values["feh"]
    errors = {}
    for name in sorted(RANGES.keys() & values.keys(), reverse=True):
        low, high = RANGES[name]
        if not low <= values[name] <= high:
            return Warmth(
                note=f"your {name} of {values[name]:g} is outside {low:g} to {high:g}, "
                "so the temperature did not inform the class"
            )
        error = values.get(f"{name}_err", 0)
        errors[name] = error if 0 < error < np.inf else USUAL_ERRORS[name]

    feh, feh_error = (
        values.get("feh", UNKNOWN_FEH[0]),
        errors.get("feh", UNKNOWN_FEH[1]),
    )
    usual = MIDDLE + PER_NUMAX * np.log(numax / 40) + PER_FEH * feh
    error = np.hypot(
        np.hypot(errors["teff"], SCALE_ERRORS["teff"]),
        PER_FEH * np.hypot(feh_error, SCALE_ERRORS["feh"]),
    )
    used = f"teff ({values['teff']:.0f} ± {errors['teff']:.0f} K)"
    if "feh" in values:
        used += f" and feh ({feh:.2f} ± {feh_error:.2f})"
    return Warmth(
        values["teff"] - usual, error, f"your {used} informed the odds of the class"
    )
