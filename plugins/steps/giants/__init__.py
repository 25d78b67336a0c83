"""Steps that turn a giant's measured spectrum into a network's input."""

import lazy_loader

from astrosift import hookimpl

# Their code lies beside the networks that they feed. Without __dir__, looking for
# hooks imports none of it.
__getattr__, _, __all__ = lazy_loader.attach(
    "astrosift.plugins.models.giants",
    submod_attrs={
        "_fold": ["FoldSpectrum"],
        "_format_1": ["ModePattern", "PerturbMeasurements", "ShortenSeries"],
        "_observe": ["ObserveAgain"],
        "_scan": ["ModeScan"],
    },
)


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
