"""Light curves and spectra, from archives and local files."""

import lazy_loader

from astrosift import hookimpl

# Without __dir__, so that looking for hooks imports none of them.
__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)


@hookimpl
def astrosift_surveys() -> dict[str, str]:
    """Offer the time-series surveys."""
    return {
        "k2": f"{__name__}:K2",
        "kepler": f"{__name__}:Kepler",
        "kepseismic": f"{__name__}:Kepseismic",
        "series-file": f"{__name__}:SeriesFile",
        "tess": f"{__name__}:TESS",
    }


@hookimpl
def astrosift_converters() -> dict[str, str]:
    """Let steps take lightkurve's objects, tables, HDUs and arrays."""
    return {"series": f"{__name__}._file:convert"}
