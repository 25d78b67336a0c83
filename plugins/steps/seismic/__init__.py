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
def astrosift_steps() -> dict[str, str]:
    """Offer the steps from a light curve to measured oscillations."""
    return {
        "clean-light-curve": f"{__name__}:CleanLightCurve",
        "power-spectrum": f"{__name__}:PowerSpectrum",
        "remove-background": f"{__name__}:RemoveBackground",
        "measure-oscillations": f"{__name__}:MeasureOscillations",
    }


@hookimpl
def astrosift_columns() -> dict[str, Column]:
    """Declare the values that a user may give."""
    return {
        "numax": Column(
            "frequency of maximum power, in µHz", spellings=("νmax",), option=True
        ),
        "dnu": Column(
            "large separation, in µHz",
            spellings=("delnu", "deltanu", "Δν"),
            option=True,
        ),
        "teff": _column("effective temperature, in K", *_TEFF),
        "teff_err": _error_column("teff", *_TEFF),
        "feh": _column("metallicity [Fe/H], in dex", *_FEH),
        "feh_err": _error_column("feh", *_FEH),
        "radius": _column("stellar radius, in solar radii", *_RADIUS),
        "radius_err": _error_column("radius", *_RADIUS),
    }


def _column(description: str, *spellings: str) -> Column:
    return Column(description, spellings=spellings)


def _error_column(name: str, *spellings: str) -> Column:
    forms = "{}_err", "e_{}", "{}_error", "err_{}", "{}_e", "{}_unc", "sigma_{}"
    headings = (form.format(one) for one in (name, *spellings) for form in forms)
    return _column(f"standard error of {name}", *headings)


@hookimpl
def astrosift_plots() -> dict[str, str]:
    """Offer the figure by which to check one star."""
    return {"seismic-summary": f"{__name__}:plot_summary"}
