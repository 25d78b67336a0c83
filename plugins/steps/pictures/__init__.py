"""Steps that turn a DSS2 picture into a network's input."""

import lazy_loader

from astrosift import hookimpl

# Without __dir__, so that looking for hooks imports none of them.
__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)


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
