"""The light curves of Kepler, K2 and TESS at MAST, for any name of a star.

astroquery makes the searches, and the cache keeps their rows.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any, ClassVar, NamedTuple

import astropy.units as u
import numpy as np

import astrosift
from astrosift import (
    Archive,
    KnownAnswer,
    LightCurveResource,
    NoDataError,
    Source,
    SourceError,
    Survey,
    conf,
)

from .. import images
from ._columns import Options
from ._file import read_fits
from ._stars import SAME_STAR, SeriesSurvey, agreement, stitch

MAST = Archive("MAST", "https://mast.stsci.edu")
KEPSEISMIC = Archive("KEPSEISMIC", "https://archive.stsci.edu")
SEARCH_DAYS = 7  # TESS keeps adding sectors
KINDS = ["timeseries", "cube"]  # the Kepler pipeline's products may be listed as cubes
LIGHT_CURVE = re.compile(r"_([ls]?|cbv-|ens-)lc\.fits$")  # not TESS's 20 s "fast-lc"
VERSION = re.compile(r"_v(\d+(?:\.\d+)?)(?=_)")
RADIUS_ARCSEC = 4.0  # one of Kepler's pixels
ENOUGH_DAYS = 300  # of Kepler's data; TESS's noisier sectors then add little
# Giants with published values: νmax and Δν in µHz, and the class.
KEPLER_GIANT = "KIC 1995859", 46.1, 4.78, "HeB"
TESS_GIANT = "TIC 141280255", 155, 12.46, "RGB"

Row = dict[str, Any]
Curves = list[LightCurveResource]


class Mission(NamedTuple):
    """How MAST names a mission's targets, and its pipelines with the best first."""

    name: str
    catalog: str
    prefix: str
    pipelines: tuple[str, ...]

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
MISSIONS = KEPLER_MISSION, K2_MISSION, TESS_MISSION


class File(NamedTuple):
    """A light curve at MAST. Those of one visit and one rank make a set; the lowest is best."""

    visit: int
    rank: tuple[int, float, bool]
    pipeline: str
    name: str
    uri: str

    def download(self) -> LightCurveResource:
        curve = MAST.get(
            "/api/v0.1/Download/file", {"uri": self.uri}, parse=_read_download
        )
        return curve.replace(provenance=(f"MAST {self.name}",))


@dataclass(frozen=True, kw_only=True)
class _MissionSurvey(SeriesSurvey):
    """One mission's light curves of a star, from all its visits."""

    mission: ClassVar[Mission]

    radius_arcsec: float = RADIUS_ARCSEC

    def fetch(self, source: Source) -> LightCurveResource:
        star = Star(source, self.radius_arcsec)
        return star.joined({self.mission: star.parts(self.mission)})


@dataclass(frozen=True, kw_only=True)
class Kepler(_MissionSurvey):
    """Kepler's PDCSAP light curves, for any name of a star or a position.

    Parameters
    ----------
    radius_arcsec : float, optional
        How far from the star's position Kepler's target may lie.

    Examples
    --------
    >>> Kepler().fetch(Source("KIC 1995859"))  # doctest: +SKIP
    """

    mission = KEPLER_MISSION

    def known_answers(self) -> Iterator[KnownAnswer]:
        yield _known_giant(self, *KEPLER_GIANT)


@dataclass(frozen=True, kw_only=True)
class K2(_MissionSurvey):
    """K2's light curves, for any name of a star or a position.

    Each campaign comes from the first of EVEREST, K2SFF and K2SC that has it, since
    they correct the spacecraft's drift. The mission's own light curve is the last resort.

    Parameters
    ----------
    radius_arcsec : float, optional
        How far from the star's position K2's target may lie.

    Examples
    --------
    >>> K2().fetch(Source("EPIC 201121245"))  # doctest: +SKIP
    """

    mission = K2_MISSION

    def known_answers(self) -> Iterator[KnownAnswer]:
        yield _known_pipelines("EPIC 201121245", K2_MISSION, own="K2")


@dataclass(frozen=True, kw_only=True)
class TESS(_MissionSurvey):
    """TESS light curves, for any name of a star or a position.

    Each sector comes from the first of SPOC, TESS-SPOC, QLP, TASOC, TGLC, eleanor and
    CDIPS that has it.

    Parameters
    ----------
    radius_arcsec : float, optional
        How far from the star's position TESS's target may lie.

    Examples
    --------
    >>> TESS().fetch(Source("TIC 141280255"))  # doctest: +SKIP
    """

    mission = TESS_MISSION

    def known_answers(self) -> Iterator[KnownAnswer]:
        yield _known_giant(self, *TESS_GIANT)
        yield _known_pipelines(TESS_GIANT[0], TESS_MISSION, own="SPOC")


@dataclass(frozen=True, kw_only=True)
class Kepseismic(SeriesSurvey):
    """KEPSEISMIC light curves (doi:10.17909/t9-mrpw-gc07), for any name or a position.

    One file of about 1.3 MB holds all quarters, stitched and with short gaps filled.
    If it cannot be fetched, the mission's own light curves are used, with a note.

    Parameters
    ----------
    filter_days : {20, 55, 80}, optional
        The high-pass filter that the light curve was made with.

    Examples
    --------
    >>> Kepseismic(filter_days=55).fetch(Source("KIC 1995859"))  # doctest: +SKIP
    """

    filter_days: int = 20

    def __post_init__(self) -> None:
        if self.filter_days not in (20, 55, 80):
            raise ValueError(f"filter_days is 20, 55 or 80, not {self.filter_days!r}.")

    def fetch(self, source: Source) -> LightCurveResource:
        star = Star(source)
        return star.joined({KEPLER_MISSION: star.kepseismic(self.filter_days)})

    def known_answers(self) -> Iterator[KnownAnswer]:
        yield _known_giant(self, *KEPLER_GIANT, survey="kepseismic")


@dataclass(frozen=True, kw_only=True)
class Mast(SeriesSurvey):
    """A star's best light curve from Kepler, K2 and TESS, for any name or a position.

    Kepler's data come from `Kepseismic`, or else from `Kepler`. Unless they cover 300
    days, those of `K2` and `TESS` are joined to them. If one mission's data cannot be
    fetched, the others' are used, with a note.

    Parameters
    ----------
    radius_arcsec : float, optional
        How far from the star's position a mission's target may lie.

    Examples
    --------
    >>> Mast().fetch(Source("HD 212771")).survey  # doctest: +SKIP
    'k2+tess'
    """

    radius_arcsec: float = RADIUS_ARCSEC

    def fetch(self, source: Source) -> LightCurveResource:
        star = Star(source, self.radius_arcsec)
        parts, errors = {}, {}
        for mission in MISSIONS:
            try:
                parts[mission] = star.best_parts(mission)
            except SourceError as error:
                errors[mission.name] = error
            if sum(map(_days, parts.get(KEPLER_MISSION, []))) >= ENOUGH_DAYS:
                break
        faults = {k: x for k, x in errors.items() if not isinstance(x, NoDataError)}
        telling = [one for one in errors.values() if one.cause != "not_covered"]
        fault = next(iter([*faults.values(), *telling]), _absence("Kepler, K2 or TESS"))
        if not parts:
            raise fault
        curve, lost = star.joined(parts), " or ".join(faults)
        note = f"no {lost} data could be added: {fault}"
        return curve.with_note(note) if lost else curve

    def known_answers(self) -> Iterator[KnownAnswer]:
        yield KnownAnswer(
            "HD 212771's missions",
            lambda: {"survey": self.fetch(Source("HD 212771")).survey},
            {"survey": "k2+tess"},
        )


class Star:
    """A source, as the missions know it. No search is made twice, even if it failed."""

    def __init__(self, source: Source, radius_arcsec: float = RADIUS_ARCSEC) -> None:
        self._source, self._radius = source, radius_arcsec
        self._answers: dict[str, Any] = {}
        self._given: dict[Mission, int] = {}
        for one in MISSIONS:
            prefix = f"{one.catalog}|{one.prefix or one.name}"
            pattern = rf"(?i)(?:{prefix})[\s_-]*(\d{{1,16}})"
            if found := re.fullmatch(pattern, source.name.strip()):
                self._given[one] = int(found[1])

    def number(self, mission: Mission) -> int:
        """Return its number in a mission's catalogue, or raise `NoDataError`."""
        if mission in self._given:
            return self._given[mission]
        # The search also matches neighbours whose apertures reach into the circle.
        for row in self._once(self._nearby):
            if row["arcsec"] <= self._radius and (number := mission.number_of(row)):
                return number
        raise _absence(mission.name)

    def parts(self, mission: Mission) -> Curves:
        """Return, for each of a mission's visits, its best set of files that is usable."""
        parts, faults, used = [], {}, dict[int, Any]()
        for file in self.files(mission):
            try:
                is_needed = used.get(file.visit, file.rank) == file.rank
                if is_needed and (curve := file.download()).usable.any():
                    parts.append(curve)
                    used[file.visit] = file.rank
            except SourceError as error:
                faults[file.name] = error
        if not parts:
            raise next(iter(faults.values()), _absence(mission.name))
        if faults:
            (name, fault), *others = faults.items()
            more = f" and {len(others)} more" if others else ""
            parts[0] = parts[0].with_note(f"left out {name}{more}: {fault}")
        return parts

    def kepseismic(self, filter_days: int = 20) -> Curves:
        """Return KEPSEISMIC's light curve or, if its host fails, the mission's quarters."""
        kic, days = f"{self.number(KEPLER_MISSION):09d}", f"{filter_days:.0f}d"
        name = (
            f"hlsp_kepseismic_kepler_phot_kplr{kic}-{days}_kepler_v1_cor-filt-inp.fits"
        )
        path = f"/hlsps/kepseismic/{kic[:4]}00000/{kic[4:]}/{days}-filter/{name}"
        try:
            curve = KEPSEISMIC.get(path, parse=_read_download, absent=(404,))
        except NoDataError:
            raise
        except SourceError as fault:
            first, *others = self.parts(KEPLER_MISSION)
            note = f"Kepler's own light curves were used: {fault}"
            return [first.with_note(note), *others]
        return [curve.replace(survey="kepseismic", provenance=(f"MAST {name}",))]

    def best_parts(self, mission: Mission) -> Curves:
        """Return a mission's `parts`, unless KEPSEISMIC has joined them already."""
        if mission is KEPLER_MISSION:
            with suppress(NoDataError):
                return self.kepseismic()
        return self.parts(mission)

    def joined(self, parts: Mapping[Mission, Curves]) -> LightCurveResource:
        """Join what the missions have of it, and note any number that was looked up."""
        names = [f"{one.catalog} {self.number(one)}" for one in parts]
        curves = [one.replace(target=names[0]) for one in chain(*parts.values())]
        surveys = [each[0].survey or one.name.lower() for one, each in parts.items()]
        files = tuple(line for curve in curves for line in curve.provenance)
        curve = stitch(curves).replace(survey="+".join(surveys), provenance=files)
        if parts.keys() - self._given.keys():
            curve = curve.with_note(f"the light curve is that of {' and '.join(names)}")
        return SeriesSurvey.identified(curve)

    def files(self, mission: Mission) -> list[File]:
        """Return its files by visit and rank.

        The best is the first pipeline's at its slowest cadence: the smallest that serves.
        """
        if not (owners := {str(x["obsid"]): x for x in self._observations(mission)}):
            return []
        ids = sorted(owners)
        products = _search(["products", ids], lambda x: x.get_product_list_async(ids))
        files = {}
        for product in sorted(products, key=_version):
            name = product["productFilename"]
            keys = product.get("obsID"), product.get("parent_obsid")
            owner = next((owners[str(key)] for key in keys if str(key) in owners), None)
            if owner and LIGHT_CURVE.search(name):
                visit, pipeline = _visit(name, owner, mission), owner["provenance_name"]
                cadence = owner.get("t_exptime") or 0
                rank = mission.pipelines.index(pipeline), -cadence, "ens-lc" in name
                # A later delivery of a file takes the earlier one's place.
                place = visit, rank, VERSION.sub("", name)
                files[place] = File(visit, rank, pipeline, name, product["dataURI"])
        return [files[place] for place in sorted(files)]

    def _observations(self, mission: Mission) -> list[Row]:
        number = self.number(mission)
        rows = self._once(self._named if mission in self._given else self._nearby)
        return [row for row in rows if mission.number_of(row) == number]

    def _named(self) -> list[Row]:
        """Search by MAST's own name for the target."""
        [(mission, number)] = self._given.items()
        name = f"{mission.prefix}{number:09d}" if mission.prefix else str(number)
        return _query(["named", name], target_name=name)

    def _nearby(self) -> list[Row]:
        """Search by position. The nearest come first, with their distance in ``arcsec``."""
        centre = self._position()
        key = ["near", f"{centre.ra.deg:.6f} {centre.dec.deg:.6f}", self._radius]
        rows = _query(key, coordinates=centre, radius=self._radius * u.arcsec)
        apart = _places(rows).separation(centre).arcsec
        return [rows[i] | {"arcsec": apart[i]} for i in apart.argsort(stable=True)]

    def _position(self) -> Any:
        if self._source.coord is not None:
            return self._source.coord.icrs
        if not self._given:
            return images.resolve_name(self._source.name)
        [(mission, number)] = self._given.items()
        places = _places(self._observations(mission))
        for place in places[np.isfinite(places.ra + places.dec)]:
            return place
        try:
            return images.resolve_name(f"{mission.catalog} {number}")
        except SourceError as error:
            reason = f"no position was found for {mission.catalog} {number}"
            raise NoDataError(
                f"{reason}, so other missions were not searched", cause="not_covered"
            ) from error

    def _once(self, search: Callable[[], list[Row]]) -> list[Row]:
        if (key := search.__name__) not in self._answers:
            try:
                self._answers[key] = search()
            except SourceError as error:
                self._answers[key] = error
        if isinstance(answer := self._answers[key], SourceError):
            raise answer
        return answer


def _absence(missions: str) -> NoDataError:
    reason = f"MAST has no {missions} light curve of this source"
    return NoDataError(reason, cause="not_covered")


def _places(rows: list[Row]) -> Any:
    """Return the targets' positions, with NaN where MAST gives none."""
    from astropy.coordinates import SkyCoord  # which a star in a file does not need

    degrees = [[row.get(key) for row in rows] for key in ("s_ra", "s_dec")]
    return SkyCoord(*np.array(degrees, float), unit="deg")


def _visit(filename: str, observation: Row, mission: Mission) -> int:
    pattern = r"-c(\d{2,3})_" if mission.name == "K2" else r"[-_]s(\d{4})[-_]"
    found = re.search(pattern, filename)
    number = int(found[1] if found else observation.get("sequence_number") or 0)
    # Campaigns 9, 10 and 11 come in halves, numbered 91, 92, 101 and so on.
    return number // 10 if mission.name == "K2" and number > 90 else number


def _version(product: Row) -> float:
    found = VERSION.search(product["productFilename"])
    return float(found[1]) if found else 0


def _days(curve: LightCurveResource) -> float:
    steps = np.diff(curve.time.value[curve.usable])
    return float(steps[steps < 0.5].sum())


def _read_download(body: bytes) -> LightCurveResource:
    """Read a FITS reply. A broken one raises `ValueError`, so that it is tried again."""
    try:
        curve = read_fits(body, Options())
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


def _known_giant(
    archive: Survey, name: str, numax: float, dnu: float, label: str, **expected: Any
) -> KnownAnswer:
    def ask() -> dict[str, Any]:
        curve = archive.fetch(Source(name))
        (row,) = astrosift.classify("red-giant", [Source(name, data=curve)], workers=1)
        return dict(row) | {"survey": curve.survey}

    near = {"numax": (0.97 * numax, 1.03 * numax), "dnu": (0.985 * dnu, 1.015 * dnu)}
    return KnownAnswer(name, ask, near | {"label": label} | expected)


def _known_pipelines(name: str, mission: Mission, *, own: str) -> KnownAnswer:
    """Ask whether each pipeline's flux, as we read it, varies with the mission's own."""

    def ask() -> dict[str, Any]:
        files, shares = Star(Source(name)).files(mission), dict[str, float]()
        best = {(one.visit, one.pipeline): one for one in reversed(files)}
        for visit, rival in sorted(best):
            if rival not in (own, *shares) and (visit, own) in best:
                pair = (best[visit, one].download() for one in (rival, own))
                shares[rival] = agreement(*pair)
        apart = [one for one in shares if not shares[one] >= SAME_STAR]
        return {"compared": len(shares), "disagreeing": ", ".join(apart) or "none"}

    expected = {"compared": (1, len(mission.pipelines)), "disagreeing": "none"}
    return KnownAnswer(f"{name} from each pipeline", ask, expected)
