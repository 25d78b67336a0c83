"""The services of CDS that several surveys share, and positions from names."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING
from urllib.parse import quote

from astrosift import Archive, KnownAnswer, NoDataError, Survey

if TYPE_CHECKING:
    from astropy.coordinates import SkyCoord

VIZIER = Archive(
    "VizieR",
    "https://vizier.cds.unistra.fr",
    max_connections=1,
    mirrors=("https://vizier.cfa.harvard.edu",),
)
HIPS2FITS = Archive(
    "CDS hips2fits",
    "https://alasky.cds.unistra.fr",
    mirrors=("https://alaskybis.cds.unistra.fr",),
)
SESAME = Archive(
    "Sesame",
    "https://cds.unistra.fr/cgi-bin",
    max_connections=1,
    mirrors=("http://vizier.cfa.harvard.edu/viz-bin",),
    max_per_second=5,  # SIMBAD blocks those who ask more than eight times a second
    patience=1 / 6,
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
    from astropy.coordinates import SkyCoord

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
    path = f"/nph-sesame/SNV?{query}"
    return Survey.once(path, lambda: SESAME.get(path, parse=parse, max_days=30))


def known_answers() -> list[KnownAnswer]:
    """Return a name that Sesame must know, and one that it must not."""

    def ask(name: str) -> dict[str, float]:
        place = resolve_name(name)
        return {"ra": place.ra.deg, "dec": place.dec.deg}

    ring = {"ra": (283.3955, 283.3969), "dec": (33.0285, 33.0297)}  # within 2″
    return [
        KnownAnswer("NGC 6720", lambda: ask("NGC 6720"), ring),
        KnownAnswer(
            "a nonsense name", lambda: ask("zzqx 0"), {"cause": "unknown_name"}
        ),
    ]
