"""Steps that turn a giant's measured spectrum into a network's input."""

import lazy_loader

from astrosift import hookimpl

# Without __dir__, so that looking for hooks imports none of them.
__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)


@hookimpl
def astrosift_steps() -> dict[str, str]:
    """Offer the folds and the augmentations."""
    return {
        "fold-spectrum": f"{__name__}:FoldSpectrum",
        "mode-pattern": f"{__name__}:ModePattern",
        "mode-scan": f"{__name__}:ModeScan",
        "observe-again": f"{__name__}:ObserveAgain",
        "shorten-series": f"{__name__}:ShortenSeries",
        "perturb-measurements": f"{__name__}:PerturbMeasurements",
    }
