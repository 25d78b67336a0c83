"""Find a star at MAST by any of its names, and fetch the best files of each visit.

astroquery makes the searches, and the cache keeps their rows.
"""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import astropy.units as u

from astrosift import (
    Archive,
    LightCurveResource,
    NoDataError,
    Source,
    SourceError,
    conf,
)

from .. import images
from ._tables import read_fits

if TYPE_CHECKING:
    from astropy.coordinates import SkyCoord


LIGHT_CURVE = re.compile(r"_([ls]?|cbv-|ens-)lc\.fits$")  # not TESS's 20 s "fast-lc"
VERSION = re.compile(r"_v(\d+(?:\.\d+)?)(?=_)")

MAST = Archive("MAST", "https://mast.stsci.edu")
SEARCH_DAYS = 7  # TESS keeps adding sectors
KINDS = ["timeseries", "cube"]  # the Kepler pipeline's products may be listed as cubes

Row = dict[str, Any]


@dataclass(frozen=True)
class Mission:
    """How MAST names a mission's targets, and its pipelines with the best first."""

    name: str
    catalog: str
    prefix: str
    pipelines: tuple[str, ...]

    def target_name(self, number: int) -> str:
        return f"{self.prefix}{number:09d}" if self.prefix else str(number)

    def number_of(self, row: Row) -> int | None:
        """Return the target's number, if one of these pipelines made the observation."""
        found = re.fullmatch(rf"{self.prefix}(\d+)", str(row.get("target_name")))
        is_ours = row.get("provenance_name") in self.pipelines
        return int(found[1]) if found and is_ours else None


KEPLER_MISSION = Mission("Kepler", "KIC", "kplr", ("Kepler",))
K2_MISSION = Mission("K2", "EPIC", "ktwo", ("EVEREST", "K2SFF", "K2SC", "K2"))
TESS_MISSION = Mission(
    "TESS",
    "TIC",
    "",
    ("SPOC", "TESS-SPOC", "QLP", "TASOC", "TGLC", "GSFC-ELEANOR-LITE", "CDIPS"),
)
_MISSIONS = {
    "kic|kplr": KEPLER_MISSION,
    "epic|ktwo": K2_MISSION,
    "tic|tess": TESS_MISSION,
}


class Star:
    """A source, as the missions know it. No search is made twice, even if it failed."""

    def __init__(self, source: Source, radius_arcsec: float) -> None:
        self._source, self._radius = source, radius_arcsec
        self._answers: dict[str, Any] = {}
        self.given: dict[Mission, int] = {}
        for prefix, mission in _MISSIONS.items():
            pattern = rf"(?i)(?:{prefix})[\s_-]*(\d{{1,16}})"
            if found := re.fullmatch(pattern, source.name.strip()):
                self.given[mission] = int(found[1])

    def number(self, mission: Mission) -> int:
        """Return its number in a mission's catalogue, or raise `NoDataError`."""
        if mission in self.given:
            return self.given[mission]
        centre, nearby = self._once("near", self._nearby)
        # The search also matches neighbours whose apertures reach into the circle.
        rows = [row for row in nearby if mission.number_of(row) and _is_placed(row)]
        if rows:
            places = _places(rows)
            distances = places.separation(centre).arcsec
            if distances.min() <= self._radius:
                return mission.number_of(rows[distances.argmin()]) or 0
        raise absence(mission.name)

    def observations(self, mission: Mission) -> list[Row]:
        """Return all that a mission's pipelines have of it."""
        number = self.number(mission)
        rows = self._named() if mission in self.given else self._answers["near"][1]
        return [row for row in rows if mission.number_of(row) == number]

    def _named(self) -> list[Row]:
        [(mission, number)] = self.given.items()
        name = mission.target_name(number)
        rows = self._once("named", lambda: observations_named(name))
        return [row for row in rows if mission.number_of(row) == number]

    def _nearby(self) -> tuple[SkyCoord, list[Row]]:
        centre = self._position()
        return centre, observations_near(centre, self._radius)

    def _position(self) -> SkyCoord:
        if self._source.coord is not None:
            return self._source.coord.icrs
        if not self.given:
            return images.resolve_name(self._source.name)
        for row in filter(_is_placed, self._named()):
            return _places([row])[0]
        [(mission, number)] = self.given.items()
        try:
            return images.resolve_name(f"{mission.catalog} {number}")
        except SourceError as error:
            reason = f"no position was found for {mission.catalog} {number}"
            raise NoDataError(
                f"{reason}, so other missions were not searched", cause="not_covered"
            ) from error

    def _once(self, key: str, search: Callable[[], Any]) -> Any:
        if key not in self._answers:
            try:
                self._answers[key] = search()
            except SourceError as error:
                self._answers[key] = error
        if isinstance(answer := self._answers[key], SourceError):
            raise answer
        return answer


def absence(missions: str) -> NoDataError:
    """Return the error for a star that was not observed."""
    reason = f"MAST has no {missions} light curve of this source"
    return NoDataError(reason, cause="not_covered")


def _is_placed(row: Row) -> bool:
    return row.get("s_ra") is not None and row.get("s_dec") is not None


def _places(rows: list[Row]) -> SkyCoord:
    from astropy.coordinates import SkyCoord  # which a star in a file does not need

    return SkyCoord([(row["s_ra"], row["s_dec"]) for row in rows], unit="deg")


def mission_parts(star: Star, mission: Mission) -> list[LightCurveResource]:
    """Return a light curve for each of a mission's visits that has a usable file."""
    faults: dict[str, SourceError] = {}

    def usable(files: Sequence[Row]) -> list[LightCurveResource]:
        curves = []
        for product in files:
            try:
                curves.append(download(product))
            except SourceError as fault:
                faults[product["productFilename"]] = fault
        return [curve for curve in curves if curve.usable.any()]

    parts = [
        part
        for visit in _visits(star, mission)
        for part in next(filter(None, (usable(files) for _, files in visit)), [])
    ]
    if not parts:
        raise next(iter(faults.values()), absence(mission.name))
    if faults:
        (name, fault), *others = faults.items()
        more = f" and {len(others)} more" if others else ""
        parts[0] = parts[0].with_note(f"left out {name}{more}: {fault}")
    return parts


def rival_parts(star: Star, mission: Mission, own: str) -> dict[str, list[Any]]:
    """Return, for each other pipeline, its curve of one visit and ``own``'s."""
    pairs: dict[str, list[Any]] = {}
    for visit in _visits(star, mission):
        files = {pipeline: files[0] for pipeline, files in reversed(visit)}
        for pipeline in sorted(files.keys() - {own, *pairs}) if own in files else ():
            pairs[pipeline] = [download(files[one]) for one in (pipeline, own)]
    return pairs


def _visits(star: Star, mission: Mission) -> list[list[tuple[str, list[Row]]]]:
    """Return, for each visit, its pipelines' sets of files with the best set first.

    The best is the first pipeline's at its slowest cadence: the smallest that serves.
    """
    observations = star.observations(mission)
    products = list_products(observations) if observations else []
    owners = {str(row["obsid"]): row for row in observations}
    visits: dict[int, dict[Any, Any]] = defaultdict(lambda: defaultdict(dict))
    for product in sorted(products, key=_version):
        name = product["productFilename"]
        keys = product.get("obsID"), product.get("parent_obsid")
        owner = next((owners[str(key)] for key in keys if str(key) in owners), None)
        if owner and LIGHT_CURVE.search(name):
            pipeline = mission.pipelines.index(owner["provenance_name"])
            rank = pipeline, -(owner.get("t_exptime") or 0), "ens-lc" in name
            # A later delivery of a file takes the earlier one's place.
            visits[_visit(name, owner, mission)][rank][VERSION.sub("", name)] = product
    return [
        [
            (mission.pipelines[rank[0]], [files[name] for name in sorted(files)])
            for rank, files in sorted(sets.items())
        ]
        for _, sets in sorted(visits.items())
    ]


def _visit(filename: str, observation: Row, mission: Mission) -> int:
    pattern = r"-c(\d{2,3})_" if mission.name == "K2" else r"[-_]s(\d{4})[-_]"
    found = re.search(pattern, filename)
    number = int(found[1] if found else observation.get("sequence_number") or 0)
    # Campaigns 9, 10 and 11 come in halves, numbered 91, 92, 101 and so on.
    return number // 10 if mission.name == "K2" and number > 90 else number


def _version(product: Row) -> float:
    found = VERSION.search(product["productFilename"])
    return float(found[1]) if found else 0


def observations_named(target: str) -> list[Row]:
    """Return every pipeline's observations of a target, by MAST's own name for it."""
    return _query(["named", target], target_name=target)


def observations_near(centre: SkyCoord, arcsec: float) -> list[Row]:
    """Return every pipeline's observations whose apertures reach into a circle."""
    key = ["near", f"{centre.ra.deg:.6f} {centre.dec.deg:.6f}", arcsec]
    return _query(key, coordinates=centre, radius=arcsec * u.arcsec)


def list_products(observations: Sequence[Row]) -> list[Row]:
    """Return the files that belong to some observations."""
    numbers = sorted({str(row["obsid"]) for row in observations})
    return _search(["products", numbers], lambda x: x.get_product_list_async(numbers))


def download(product: Row) -> LightCurveResource:
    """Return the light curve in a product."""
    query = {"uri": product["dataURI"]}
    curve = MAST.get("/api/v0.1/Download/file", query, parse=read_download)
    return curve.replace(provenance=(f"MAST {product['productFilename']}",))


def read_download(body: bytes) -> LightCurveResource:
    """Read a FITS reply. A broken one raises `ValueError`, so that it is tried again."""
    try:
        curve = read_fits(body)
    except Exception as error:
        is_cut = len(body) % 2880 or "truncated" in str(error)
        if is_cut or not isinstance(error, SourceError):
            raise ValueError("it is not a whole FITS file") from error
        reason = f"MAST's file cannot be read: {error}"
        raise SourceError(reason, cause="bad_reply") from error
    if not isinstance(curve, LightCurveResource):
        raise SourceError("MAST's file is no light curve", cause="bad_reply")
    return curve


def _query(key: list[Any], **criteria: Any) -> list[Row]:
    criteria["dataproduct_type"] = KINDS
    return _search(key, lambda client: client.query_criteria_async(**criteria))


def _search(key: list[Any], ask: Callable[[Any], Sequence[Any]]) -> list[Row]:
    def request() -> bytes:
        pages = [response.json() for response in ask(_client())]
        for page in pages:
            if page["status"] != "COMPLETE":
                said = f"{page['status']} {page.get('msg') or ''}"
                raise ValueError(f"its status is {said}")
        return json.dumps([row for page in pages for row in page["data"]]).encode()

    return list(MAST.call(key, request, parse=json.loads, max_days=SEARCH_DAYS))


def _client() -> Any:
    """Return astroquery's client, made to keep to our mirror and our timeout."""
    from astroquery import mast

    client = mast.ObservationsClass()
    client._session.headers["User-Agent"] = MAST.user_agent
    send = client._session.request

    def request(method: str, url: str, **options: Any) -> Any:
        address = MAST.url(url.removeprefix(mast.conf.server))
        return send(method, address, **options | {"timeout": conf.timeout})

    client._session.request = request
    return client
