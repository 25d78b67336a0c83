"""Positions from names."""

import re
from urllib.parse import quote

from astropy.coordinates import SkyCoord

from astrosift import Archive, NoDataError

SESAME = Archive(
    "Sesame",
    "https://cds.unistra.fr/cgi-bin",
    mirrors=("http://vizier.cfa.harvard.edu/viz-bin",),
)


def resolve_name(name: str) -> SkyCoord:
    """Look a name up in SIMBAD, then NED, then VizieR, through the cache.

    Parameters
    ----------
    name : str
        Such as ``"NGC 6720"`` or ``"HD 212771"``.

    Raises
    ------
    NoDataError
        If none of them knows it.

    Examples
    --------
    >>> resolve_name("M 57")  # doctest: +SKIP
    """

    def parse(body: bytes) -> SkyCoord:
        text = body.decode(errors="replace")
        if found := re.search(r"^%J\s+([\d.]+)\s+([-+]?[\d.]+)", text, re.MULTILINE):
            return SkyCoord(float(found[1]), float(found[2]), unit="deg")
        if re.search(r"^#!.*nothing found", text, re.MULTILINE | re.IGNORECASE):
            raise NoDataError(
                f"SIMBAD, NED and VizieR do not know the name {name!r}; check its "
                "spelling, or give coordinates or a file",
                cause="unknown_name",
            )
        raise ValueError("it has no position")

    query = quote(" ".join(name.split()), safe="")
    return SESAME.get(f"/nph-sesame/SNV?{query}", parse=parse, max_days=30)
