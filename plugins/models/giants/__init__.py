"""Classifiers that tell red-giant-branch from helium-burning stars."""

import lazy_loader

from astrosift import hookimpl

# Its __dir__ would hide the hooks.
__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)


@hookimpl
def astrosift_classifiers() -> dict[str, str]:
    """Offer the paper's network and ours."""
    return {
        "fold-network": f"{__name__}:FoldNetwork",
        "pattern-network": f"{__name__}:PatternNetwork",
        "scan-network": f"{__name__}:ScanNetwork",
        "numax-neighbours": f"{__name__}:NumaxNeighbours",
    }


@hookimpl
def astrosift_demos() -> dict[str, str]:
    """Offer simulated giants."""
    return {"red-giant": f"{__name__}._demo:simulated_giants"}
