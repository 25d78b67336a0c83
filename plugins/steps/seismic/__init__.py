"""Steps for light curves and oscillation spectra."""

import lazy_loader

from astrosift import Column, hookimpl

# Without __dir__, so that looking for hooks imports none of them.
__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)

_TEFF = "temperature", "st_teff", "teff_gspspec", "teff_gspphot", "teff_val"
_FEH = "M/H", "metallicity", "st_met", "mh_gspspec"
# Not "R" or "rad", which catalogues also use for a magnitude and for an angle.
_RADIUS = "rstar", "st_rad", "stellar_radius", "radius_flame", "radius_gspphot"


@hookimpl
def astrosift_columns() -> dict[str, Column]:
    """Declare the values that a user may give."""
    return {
        "numax": _frequency("frequency of maximum power, in µHz", "νmax"),
        "dnu": _frequency("large separation, in µHz", "delnu", "deltanu", "Δν"),
        "teff": _stellar("effective temperature", "K", 1000, 300_000, _TEFF),
        "feh": _stellar("metallicity [Fe/H]", "", -8, 2, _FEH),
        "radius": _stellar("stellar radius", "solRad", 0.001, 3000, _RADIUS),
        "power_convention": Column(
            "scale of a spectrum's power: parseval, or syd if twice that", for_all=True
        ),
    }


def _frequency(description: str, *spellings: str) -> Column:
    return Column(
        description,
        unit="uHz",
        possible=(0, 9000),
        missing=(0,),
        spellings=spellings,
        option=True,
    )


def _stellar(
    description: str, unit: str, low: float, high: float, spellings: tuple[str, ...]
) -> Column:
    return Column(
        description,
        unit=unit,
        possible=(low, high),
        missing=Column.NINES,
        has_error=True,
        spellings=spellings,
    )
