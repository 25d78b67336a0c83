"""Steps that turn a giant's measured spectrum into a network's input."""

import lazy_loader

# Each lies beside its network.
__getattr__, __dir__, __all__ = lazy_loader.attach(
    "astrosift.plugins.models",
    submod_attrs={
        "_format_1": ["ModePattern", "PerturbMeasurements", "ShortenSeries"],
        "giants._fold": ["FoldSpectrum"],
        "giants._scan_steps": ["ModeScan", "ObserveAgain"],
    },
)
