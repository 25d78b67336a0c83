"""Classifiers that tell red-giant-branch from helium-burning stars."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    "astrosift.plugins.models",
    submod_attrs={
        "_format_1": ["PatternNetwork"],
        "giants._fold": ["FoldNetwork", "FoldSpectrum"],
        "giants._scan_classifiers": ["NumaxNeighbours", "ScanNetwork"],
    },
)
