"""Steps that turn a DSS2 picture into a network's input."""

import lazy_loader

from astrosift import hookimpl

# Their code lies beside the networks that they feed. Without __dir__, looking for
# hooks imports none of it.
__getattr__, _, __all__ = lazy_loader.attach(
    "astrosift.plugins.models.nebulae",
    submod_attrs={
        "_augmentations": ["DrawMarks", "Reorient", "Restretch", "Substitute"],
        "_plates": ["Plates", "RemoveMarks"],
        "_rings": ["Rings"],
        "_screen": ["RequireDSS2"],
        "_target": ["FindTarget"],
    },
)


@hookimpl
def astrosift_steps() -> dict[str, str]:
    """Offer the steps and augmentations for DSS2 pictures."""
    return {
        "draw-marks": f"{__name__}:DrawMarks",
        "find-target": f"{__name__}:FindTarget",
        "plates": f"{__name__}:Plates",
        "remove-marks": f"{__name__}:RemoveMarks",
        "reorient": f"{__name__}:Reorient",
        "require-dss2": f"{__name__}:RequireDSS2",
        "restretch": f"{__name__}:Restretch",
        "rings": f"{__name__}:Rings",
        "substitute": f"{__name__}:Substitute",
    }
