"""Steps for light curves and oscillation spectra."""

import lazy_loader

from astrosift import Column, hookimpl

# Without __dir__, so that looking for hooks imports none of them.
__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)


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
    }


@hookimpl
def astrosift_plots() -> dict[str, str]:
    """Offer the figure by which to check one star."""
    return {"seismic-summary": f"{__name__}:plot_summary"}
