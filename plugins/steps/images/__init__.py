"""Steps for images."""

import lazy_loader

from astrosift import hookimpl

# Without __dir__, so that looking for hooks imports none of them.
__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)


@hookimpl
def astrosift_steps() -> dict[str, str]:
    """Offer the steps for images."""
    return {
        "colour-composite": f"{__name__}:ColourComposite",
        "contiguity-mask": f"{__name__}:ContiguityMask",
        "crop": f"{__name__}:Crop",
        "measure-nebula": f"{__name__}:MeasureNebula",
        "plain": f"{__name__}:Plain",
        "quotient": f"{__name__}:Quotient",
        "remove-stars": f"{__name__}:RemoveStars",
        "resize": f"{__name__}:Resize",
        "segment-mask": f"{__name__}:SegmentMask",
        "subtract-stars": f"{__name__}:SubtractStars",
    }
