"""Matching candidates against the user's own list, HASH and SIMBAD."""

import functools
import json
import logging
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import astropy.units as u
import numpy as np
from astropy.table import MaskedColumn, Table

from astrosift import Archive, CrossMatch, KnownAnswer, Source, SourceError, conf
from astrosift.plugins.surveys.images import hash_catalog

log = logging.getLogger(__name__)

SIMBAD = Archive(
    "SIMBAD", "https://simbad.cds.unistra.fr", max_connections=1, max_per_second=5
)
PLACES_PER_REQUEST = 2000
MAX_ROWS = 500_000
MAX_DAYS = 30  # new nebulae are listed every month
QUERY = """
SELECT main_id, otype, basic.ra, basic.dec, galdim_majaxis
FROM (SELECT ra, dec, radius FROM TAP_UPLOAD.centers) AS centers, basic
WHERE CONTAINS(
    POINT('ICRS', basic.ra, basic.dec),
    CIRCLE('ICRS', centers.ra, centers.dec, centers.radius)
) = 1
"""
SIMBAD_COLUMNS = "main_id", "otype", "ra", "dec", "galdim_majaxis"
SIMBAD_MARGIN = 60  # arcsec beyond a candidate's edge, for larger objects' centres
# SIMBAD's types that are stars have a * in their code, apart from these.
STAR_GROUPS = {"Cl*", "As*", "St*"}
UNRESOLVED = 10  # arcsec: a candidate no larger may be a star
UNLIKE = 10  # the ratio of sizes beyond which two things are not the same
DESCRIPTIONS = {
    "known": "Match: known, inside, new, partly checked or not checked",
    "known_name": "Name of the catalogued object",
    "known_type": "Its type, or its status in HASH",
    "known_in": "Catalogue that lists it",
    "known_separation": "Distance from the catalogued object's position",
}


class Objects(NamedTuple):
    """Places in degrees, and diameters in arcsec: NaN if unknown, and 0 for a star."""

    ra: Any
    dec: Any
    size: Any
    name: Any = None
    kind: Any = None


@dataclass(frozen=True, kw_only=True)
class KnownNebulae(CrossMatch):
    """The nearest catalogued object that could be each source, allowing for its size.

    The user's own list is preferred to HASH, and HASH to SIMBAD. See
    :ref:`nebula-known` for the rule, and for the columns.

    Parameters
    ----------
    archives : list of str, optional
        Which to ask, of ``"HASH"`` and ``"SIMBAD"``.
    tolerance : float, optional
        How far a catalogue's position may be off, in arcseconds.

    Examples
    --------
    >>> from astrosift import Catalog
    >>> ring = Table({"name": ["M 57"], "ra": [283.396], "dec": [33.029], "size": [86]})
    >>> results = Table({"ra": [283.4, 280.0], "dec": [33.03, 30.0]})
    >>> KnownNebulae(archives=[]).match(results, Catalog(ring))["known"].tolist()
    ['known', 'new']
    """

    archives: Sequence[str] = ("HASH", "SIMBAD")
    tolerance: float = 5.0

    def __post_init__(self) -> None:
        if unknown := set(self.archives) - {"HASH", "SIMBAD"}:
            raise ValueError(f"archives can be HASH and SIMBAD, not {min(unknown)}.")

    def match(self, results: Table, known: Sequence[Source] | None) -> dict[str, Any]:
        ra, dec, given, measured = (
            _numbers(results, name) for name in ("ra", "dec", "size", "diameter")
        )
        rows = np.flatnonzero(np.isfinite(ra + dec))
        sources = Objects(ra[rows], dec[rows], np.fmax(given, measured)[rows])
        lists: dict[str, Callable[[], Objects]] = {
            "own list": lambda: _own(known or ()),
            "HASH": _hash,
            "SIMBAD": lambda: _simbad(sources),
        }
        wanted = [*["own list"] * (known is not None), *self.archives]

        state, name, kind, origin = texts = np.full((4, len(results)), "", object)
        apart, checked = np.full(len(results), np.nan), 0
        for title in wanted if len(rows) else ():
            try:
                objects = lists[title]()
            except SourceError as error:
                log.warning("%s was not checked for known objects: %s.", title, error)
                continue
            checked += 1
            for source, other, arcsec, verdict in self._pairs(sources, objects):
                row = rows[source]
                if not state[row] or (state[row], verdict) == ("inside", "known"):
                    state[row], origin[row], apart[row] = verdict, title, arcsec
                    name[row], kind[row] = objects.name[other], objects.kind[other]
        if checked:
            unmatched = rows[state[rows] == ""]
            state[unmatched] = "new" if checked == len(wanted) else "partly checked"
        state[state == ""] = "not checked"
        separations = MaskedColumn(
            apart, mask=np.isnan(apart), unit="arcsec", format=".1f"
        )
        columns = [*(cells.astype(str) for cells in texts), separations]
        return dict(Table(columns, names=list(DESCRIPTIONS), descriptions=DESCRIPTIONS))

    def _pairs(
        self, sources: Objects, objects: Objects
    ) -> list[tuple[int, int, float, str]]:
        """Return (source, object, separation, verdict) of each match, nearest first."""
        from scipy.spatial import KDTree

        # Each side's own radius is searched, so one huge object costs the rest nothing.
        both = sources, objects
        points = [_on_sphere(one) for one in both]
        radii = [np.nan_to_num(one.size) / 2 + self.tolerance for one in both]
        forth = KDTree(points[1]).query_ball_point(points[0], radii[0])
        back = KDTree(points[0]).query_ball_point(points[1], radii[1])
        pairs = {(row, other) for row, near in enumerate(forth) for other in near}
        pairs |= {(row, other) for other, near in enumerate(back) for row in near}
        matches = []
        for row, other in pairs:
            apart = float(np.linalg.norm(points[0][row] - points[1][other]))
            ours, theirs = sources.size[row], objects.size[other]
            if theirs == 0 and (ours > UNRESOLVED or apart > self.tolerance):
                continue
            # Something far smaller, or of no known size, can only be the middle of it.
            if not ours <= UNLIKE * theirs and apart > ours / 6 + self.tolerance:
                continue
            is_part = theirs > UNLIKE * ours and apart > ours / 2 + self.tolerance
            matches.append((row, other, apart, "inside" if is_part else "known"))
        return sorted(matches, key=lambda match: match[2])


def _on_sphere(objects: Objects) -> np.ndarray:
    """Return points whose straight distances are their separations in arcsec."""
    ra, dec = np.radians(objects.ra), np.radians(objects.dec)
    axes = np.cos(dec) * np.cos(ra), np.cos(dec) * np.sin(ra), np.sin(dec)
    return u.rad.to(u.arcsec) * np.column_stack(axes)


def _numbers(table: Table, name: str) -> np.ndarray:
    if name not in table.colnames:
        return np.full(len(table), np.nan)
    return np.ma.filled(table[name].data, np.nan)


def _objects(rows: Sequence[Sequence[Any]]) -> Objects:
    name, kind, *numbers = list(zip(*rows, strict=True)) or [()] * 5
    ra, dec, size = np.array(numbers, float)
    return Objects(ra, dec, size, name, kind)


def _own(known: Sequence[Source]) -> Objects:
    rows = []
    for one in known:
        if place := one.degrees:
            kind = one.label or one.value("type") or one.value("otype") or ""
            size = None if one.size is None else one.size.to_value(u.arcsec)
            rows.append((one.name, str(kind), *place, size or None))
    if lacking := len(known) - len(rows):
        message = "%d of the known objects have no position, and are not used."
        log.warning(message, lacking)
    return _objects(rows)


def _hash() -> Objects:
    table = hash_catalog(magellanic=True)
    ra, dec, size = (_numbers(table, name) for name in ("ra", "dec", "size"))
    size[size == 0] = np.nan
    return Objects(ra, dec, size, table["name"], table["label"])


def _simbad(sources: Objects) -> Objects:
    radius = (np.nan_to_num(sources.size) / 2 + SIMBAD_MARGIN) / 3600
    places = np.column_stack([sources.ra, sources.dec, radius]).round(5)
    rows = []
    for start in range(0, len(places), PLACES_PER_REQUEST):
        part = places[start : start + PLACES_PER_REQUEST]
        request = functools.partial(_ask_simbad, part)
        key = QUERY, part.tolist()
        rows += SIMBAD.call(key, request, parse=json.loads, max_days=MAX_DAYS)
    return _objects(rows)


def _ask_simbad(places: np.ndarray) -> bytes:
    from astroquery.simbad import SimbadClass
    from pyvo.dal import DALOverflowWarning, TAPService
    from requests import Response, Session

    session = Session()
    replies: list[Response] = []
    session.hooks["response"].append(lambda reply, **_: replies.append(reply))
    session.headers["User-Agent"] = SIMBAD.user_agent
    session.request = functools.partial(session.request, timeout=conf.timeout)  # type: ignore[method-assign]

    class Client(SimbadClass):
        tap = TAPService(SIMBAD.url("/simbad/sim-tap"), session=session)
        hardlimit = MAX_ROWS

    with warnings.catch_warnings(action="ignore"):
        # A reply that was cut short must not make anything new.
        warnings.simplefilter("error", DALOverflowWarning)
        centers = Table(places, names=["ra", "dec", "radius"])
        try:
            found = Client().query_tap(QUERY, maxrec=MAX_ROWS, centers=centers)
        finally:  # the client hides the HTTP status, by which the archive is treated
            for reply in replies:
                reply.raise_for_status()
    rows = []
    columns = (found[name].tolist() for name in SIMBAD_COLUMNS)
    for name, kind, ra, dec, arcmin in zip(*columns, strict=True):
        is_star = "*" in kind and kind not in STAR_GROUPS
        size = 60 * arcmin if arcmin else 0 if is_star else None
        rows.append([" ".join(name.split()), kind, ra, dec, size])
    return json.dumps(rows).encode()


def known_answers() -> list[KnownAnswer]:
    """Return a nebula that SIMBAD must list at its position."""

    def ask() -> dict[str, str]:
        near = _simbad(Objects(ra=[283.3962], dec=[33.0291], size=[86.0]))
        return {"type": dict(zip(near.name, near.kind, strict=True)).get("M 57", "")}

    return [KnownAnswer("M 57", ask, {"type": "PN"})]
