"""Classifiers of nebulae, and the steps that the shipped model needs."""

import lazy_loader

from astrosift import hookimpl

# Without __dir__, so that looking for hooks imports none of them.
__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)


@hookimpl
def astrosift_surveys() -> dict[str, str]:
    """Offer the input of the baseline."""
    return {"size-and-latitude": f"{__name__}:SizeAndLatitude"}


@hookimpl
def astrosift_steps() -> dict[str, str]:
    """Offer the steps and augmentations for DSS2 pictures."""
    return {
        "plates": f"{__name__}:Plates",
        "reorient": f"{__name__}:Reorient",
        "require-dss2": f"{__name__}:RequireDSS2",
        "restretch": f"{__name__}:Restretch",
        "rings": f"{__name__}:Rings",
        "substitute": f"{__name__}:Substitute",
    }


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
