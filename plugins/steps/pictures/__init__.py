"""Steps that turn a DSS2 picture into a network's input."""

import lazy_loader

# They lie beside the network that they feed.
__getattr__, __dir__, __all__ = lazy_loader.attach(
    "astrosift.plugins.models.nebulae",
    submod_attrs={
        "_augmentations": ["DrawMarks", "Reorient", "Restretch", "Substitute"],
        "_plates": ["Plates", "RemoveMarks", "RequireDSS2"],
        "_rings": ["Rings"],
        "_target": ["FindTarget"],
    },
)
