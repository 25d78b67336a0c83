"""Classifiers that tell planetary nebulae from their catalogue photometry."""

import lazy_loader

from astrosift import hookimpl

# Without __dir__, so that looking for hooks imports none of them.
__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)


@hookimpl
def astrosift_classifiers() -> dict[str, str]:
    """Offer the classifiers of Gaia rows and of infrared fluxes."""
    return {
        "gaia-colours": f"{__name__}:GaiaClassifier",
        "infrared-colours": f"{__name__}:InfraredClassifier",
    }
