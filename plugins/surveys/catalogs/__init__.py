"""Surveys that give a source's row in a catalogue."""

import lazy_loader

from astrosift import hookimpl

# Without __dir__, so that looking for hooks imports none of them.
__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)


@hookimpl
def astrosift_surveys() -> dict[str, str]:
    """Offer the catalogues."""
    return {
        "size-and-latitude": f"{__name__}:SizeAndLatitude",
    }
