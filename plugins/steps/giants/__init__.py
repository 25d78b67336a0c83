"""Steps that turn a giant's measured spectrum into a network's input."""

import lazy_loader

# hooks imports none of it.
__getattr__, __dir__, __all__ = lazy_loader.attach(
    "astrosift.plugins.models.giants",
    submod_attrs={
        "_fold": ["FoldSpectrum"],
        "_format_1": ["ModePattern", "PerturbMeasurements", "ShortenSeries"],
        "_observe": ["ObserveAgain"],
        "_scan": ["ModeScan"],
    },
)
