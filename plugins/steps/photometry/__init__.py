"""Steps that turn catalogue rows into colours."""

import lazy_loader

from astrosift import hookimpl

# Without __dir__, so that looking for hooks imports none of them.
__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)


@hookimpl
def astrosift_steps() -> dict[str, str]:
    """Offer the magnitudes, their colours and the published colour rules."""
    return {
        "akras-rules": f"{__name__}:AkrasRules",
        "colours": f"{__name__}:Colours",
        "magnitudes": f"{__name__}:Magnitudes",
    }
