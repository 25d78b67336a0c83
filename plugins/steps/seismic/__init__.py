"""Steps for light curves and oscillation spectra."""

from functools import partial

import lazy_loader

from astrosift import Column, hookimpl

# Without __dir__, so that looking for hooks imports none of them.
__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)

_DNU = "delnu", "deltanu", "Δν"
_TEFF = "temperature", "st_teff", "teff_gspspec", "teff_gspphot", "teff_val"
_FEH = "M/H", "metallicity", "st_met", "mh_gspspec"
# Not "R" or "rad", which catalogues also use for a magnitude and for an angle.
_RADIUS = "rstar", "st_rad", "stellar_radius", "radius_flame", "radius_gspphot"

_frequency = partial(Column, unit="uHz", possible=(0, 9000), missing=(0,), option=True)
_stellar = partial(Column, missing=Column.NINES, has_error=True)


@hookimpl
def astrosift_columns() -> dict[str, Column]:
    """Declare the values that a user may give."""
    return {
        "numax": _frequency("frequency of maximum power, in µHz", spellings=("νmax",)),
        "dnu": _frequency("large separation, in µHz", spellings=_DNU),
        "teff": _stellar(
            "effective temperature", unit="K", possible=(1000, 300_000), spellings=_TEFF
        ),
        "feh": _stellar(
            "metallicity [Fe/H]", unit="", possible=(-8, 2), spellings=_FEH
        ),
        "radius": _stellar(
            "stellar radius", unit="solRad", possible=(0.001, 3000), spellings=_RADIUS
        ),
        "power_convention": Column(
            "scale of a spectrum's power: parseval, or syd if twice that", for_all=True
        ),
    }
