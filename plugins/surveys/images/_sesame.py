"""Positions from names."""

import re
from urllib.parse import quote

from astropy.coordinates import SkyCoord

from astrosift import Archive, NoDataError

SESAME = Archive("Sesame", "https://cds.unistra.fr")


def resolve_name(name: str) -> SkyCoord:
    """Look a name up in SIMBAD, then NED, then VizieR, through the cache.

    Raises
    ------
    NoDataError
        If none of them knows it.
    """

    def parse(body: bytes) -> SkyCoord:
        text = body.decode(errors="replace")
        if found := re.search(r"^%J\s+([\d.]+)\s+([-+]?[\d.]+)", text, re.MULTILINE):
            return SkyCoord(float(found[1]), float(found[2]), unit="deg")
        if re.search(r"^#!.*nothing found", text, re.MULTILINE | re.IGNORECASE):
            raise NoDataError(
                f"SIMBAD, NED and VizieR do not know the name {name!r}; check its "
                "spelling, or give coordinates or a file"
            )
        raise ValueError("it has no position")

    query = quote(" ".join(name.split()), safe="")
    return SESAME.get(f"/cgi-bin/nph-sesame/SNV?{query}", parse=parse, max_days=30)
