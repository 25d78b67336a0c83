"""Steps that turn a DSS2 picture into a network's input."""

import lazy_loader

# hooks imports none of it.
__getattr__, __dir__, __all__ = lazy_loader.attach(
    "astrosift.plugins.models.nebulae",
    submod_attrs={
        "_augmentations": ["DrawMarks", "Reorient", "Restretch", "Substitute"],
        "_plates": ["Plates", "RemoveMarks"],
        "_rings": ["Rings"],
        "_screen": ["RequireDSS2"],
        "_target": ["FindTarget"],
    },
)
