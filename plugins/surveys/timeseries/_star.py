"""Find one star's observations at MAST, whichever of its names was given."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from astrosift import NoDataError, Source, SourceError

from .. import images
from . import _mast
from ._mast import Row

if TYPE_CHECKING:
    from astropy.coordinates import SkyCoord

Found = TypeVar("Found")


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
        self.given: dict[Mission, int] = {
            mission: int(found[1])
            for prefix, mission in _MISSIONS.items()
            if (
                found := re.fullmatch(
                    rf"(?i)(?:{prefix})[\s_-]*(\d{{1,16}})", source.name.strip()
                )
            )
        }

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
        rows = self._once("named", lambda: _mast.observations_named(name))
        return [row for row in rows if mission.number_of(row) == number]

    def _nearby(self) -> tuple[SkyCoord, list[Row]]:
        centre = self._position()
        return centre, _mast.observations_near(centre, self._radius)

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

    def _once(self, key: str, search: Callable[[], Found]) -> Found:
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
