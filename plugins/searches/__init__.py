"""Searching fields for nebulae, and matching them against those that are known."""

import lazy_loader

from astrosift import hookimpl

# Without __dir__, so that looking for hooks imports none of them.
__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)


@hookimpl
def astrosift_searches() -> dict[str, str]:
    """Offer the search for nebulae."""
    return {"nebulae": f"{__name__}:NebulaSearch"}


@hookimpl
def astrosift_crossmatches() -> dict[str, str]:
    """Offer the match against HASH, SIMBAD and the user's own list."""
    return {"known-nebulae": f"{__name__}:KnownNebulae"}


@hookimpl
def astrosift_plots() -> dict[str, str]:
    """Offer the picture of a candidate's bands."""
    return {"nebula-bands": f"{__name__}:plot_bands"}


@hookimpl
def astrosift_checks() -> dict[str, str]:
    """Offer SIMBAD's known answer."""
    return {"simbad": f"{__name__}._known:known_answers"}
