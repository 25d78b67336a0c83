"""Steps for light curves and oscillation spectra."""

import lazy_loader

from astrosift import hookimpl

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
def astrosift_plots() -> dict[str, str]:
    """Offer the figure by which to check one star."""
    return {"seismic-summary": f"{__name__}:plot_summary"}
