"""Classifiers of nebulae."""

import lazy_loader

from astrosift import hookimpl

# Without __dir__, so that looking for hooks imports none of them.
__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)


@hookimpl
def astrosift_classifiers() -> dict[str, str]:
    """Offer the classifiers of images."""
    return {
        "ring-network": f"{__name__}:RingNetwork",
        "transfer": f"{__name__}:TransferClassifier",
    }


@hookimpl
def astrosift_demos() -> dict[str, str]:
    """Offer simulated pictures for the shipped model."""
    return {"nebula": f"{__name__}._demo:demo_sources"}


@hookimpl
def astrosift_checks() -> dict[str, str]:
    """Offer a check of the shipped model on the real sky."""
    return {"nebula": f"{__name__}._demo:known_answers"}
