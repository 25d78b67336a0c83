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
        "crop": f"{__name__}:Crop",
        "plain": f"{__name__}:Plain",
        "resize": f"{__name__}:Resize",
    }
