"""Light curves and spectra, from archives and local files."""

import lazy_loader

from astrosift import Column, hookimpl

# Without __dir__, so that looking for hooks imports none of them.
__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)


@hookimpl
def astrosift_converters() -> dict[str, str]:
    """Let steps take lightkurve's objects, tables, HDUs and arrays."""
    return {"series": f"{__name__}._file:convert"}


@hookimpl
def astrosift_columns() -> dict[str, Column]:
    """Declare the missions' numbers, and what can be stated about a series' file."""
    prefixes = {"KIC": "KIC", "KIC_ID": "KIC", "kepid": "KIC"}
    prefixes |= {"EPIC": "EPIC", "EPIC_ID": "EPIC", "TIC": "TIC", "TIC_ID": "TIC"}
    return {
        "name": Column(spellings=tuple(prefixes), prefixes=prefixes),
        "label": Column(spellings=("state",)),
    } | {
        f"{quantity}_{part}": Column(f"{part} of {quantity} in its file", for_all=True)
        for quantity in ("time", "flux", "frequency", "power")
        for part in ("column", "unit")
    }


@hookimpl
def astrosift_designations() -> dict[str, str]:
    """Recognise the stars of Kepler, K2 and TESS in the names of files."""
    return {"missions": f"{__name__}._stars:designation"}
