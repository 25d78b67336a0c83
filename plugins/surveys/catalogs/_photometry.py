"""A source's rows in Gaia, 2MASS, AllWISE and MSX."""

import functools
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from astropy.table import Table

from astrosift import (
    ArrayResource,
    Catalog,
    Column,
    KnownAnswer,
    NoDataError,
    Source,
    SourceError,
    Survey,
)

from ..images._cds import resolve_name
from ._fields import ALLWISE, GAIA, MSX_BANDS, TWO_MASS
from ._vizier import KNOWN, PLACES, Match, Place

Found = ArrayResource | SourceError
OWN = "the catalogue's own columns"


@dataclass(frozen=True, kw_only=True)
class CatalogSurvey(Survey):
    """A source's row in a catalogue at VizieR, as one named number for each column.

    If the user's own table has the catalogue's main columns, they are used and nothing
    is fetched. If it has only some, they are used when no row can be looked up. An empty
    cell, a placeholder or a limit, such as ``>17.2``, is NaN.

    Parameters
    ----------
    radius_arcsec : float
        How far from the source's position the nearest row may lie.

    Examples
    --------
    See `Gaia`, which is one.
    """

    name: ClassVar[str]
    tables: ClassVar[tuple[str, ...]]
    fields: ClassVar[Mapping[str, Column]]
    flags: ClassVar[tuple[str, ...]] = ()
    """VizieR's columns that mark limits."""
    fewest: ClassVar[int] = 1
    """How many of the main columns are of use without the rest."""

    asks_in_bulk = True
    radius_arcsec: float = 2.0

    @property
    def columns(self) -> list[str]:
        return list(self.fields)

    def known_answers(self) -> list[KnownAnswer]:
        def ask(names: list[str]) -> dict[str, Any]:
            found = self.fetch_many([Source(x, coord=PLACES[x]) for x in names])[-1]
            if isinstance(found, SourceError):
                raise found
            row = found.data
            return row | {"W1 - W4": row.get("w1mpro", 0) - row.get("w4mpro", 0)}

        return [
            KnownAnswer(" and then ".join(names), functools.partial(ask, names), values)
            for names, values in KNOWN.get(self.tables[0], ())
        ]

    def serves(self, source: Source) -> bool:
        return True

    def fetch(self, source: Source) -> ArrayResource:
        (found,) = self.fetch_many([source])
        if isinstance(found, SourceError):
            raise found
        return found

    def fetch_many(self, sources: Sequence[Source]) -> list[Found]:
        own = [source.numbers(self.fields) for source in sources]
        main = self._main.keys()
        lacking = [i for i, numbers in enumerate(own) if not numbers.keys() >= main]
        found: dict[int, Any] = {i: self._position(sources[i]) for i in lacking}
        places = {i: one for i, one in found.items() if isinstance(one, tuple)}
        found |= self._from_vizier(places)
        return [
            self._or_own(found[i], own[i], source)
            if i in found
            else self._resource(own[i], OWN)
            for i, source in enumerate(sources)
        ]

    def describe_columns(self, source: Source) -> str:
        own = source.numbers(self._main)
        if not (lacking := [name for name in self._main if name not in own]):
            return f"{self.name}: {self._found(own)}, so nothing is fetched"
        return (
            f"{self.name}: {self._found(own)}, so rows are looked up (if you have "
            f"them, give --column {lacking[0]}=HEADING and so on)"
        )

    @functools.cached_property
    def _main(self) -> dict[str, str]:
        """The bands, by column. A table that has them all needs nothing fetched."""
        fields = self.fields.items()
        return {x: one.description for x, one in fields if one.unit in ("mag", "Jy")}

    def _found(self, own: Collection[str]) -> str:
        """Say which of the main columns a table has, and which it lacks."""
        has = _listed([band for x, band in self._main.items() if x in own], "and")
        lacks = _listed([band for x, band in self._main.items() if x not in own], "or")
        if not has:
            return f"no {lacks} under a known heading"
        return f"{has} found, but no {lacks}" if lacks else f"{has} found"

    def _or_own(self, found: Found, own: dict[str, float], source: Source) -> Found:
        """Fall back on the columns that the table does have, but not in an outage."""
        if not isinstance(found, SourceError):
            return found
        can_fall_back = isinstance(found, NoDataError) or found.cause == "offline"
        if own and can_fall_back and len(own.keys() & self._main) >= self.fewest:
            note = f"only the table's own {self.name} values are used: {found}"
            if isinstance(row := self._resource(own, OWN), ArrayResource):
                return row.with_note(note)
        if found.cause != "no_counterpart" and source.meta:
            return _with_lack(self, tuple(own), found)
        return found

    def _position(self, source: Source) -> Place | SourceError:
        place = source.degrees
        if source.simulated or (place is None and source.has_data):
            reason = f"no position by which to look it up in {self.name}"
            return NoDataError(reason, cause="no_position")
        if (error := source.number("position_err")) > self.radius_arcsec:
            reason = (  # the nearest row may be a stranger's
                f"its position is good to {error:.1f}″, but a match in {self.name} "
                f"needs {self.radius_arcsec:g}″"
            )
            return NoDataError(reason, cause="no_position")
        if place:
            return place
        try:
            coord = resolve_name(source.name)
        except SourceError as error:
            return error.with_traceback(None)
        return coord.ra.deg, coord.dec.deg

    def _from_vizier(self, places: Mapping[int, Place]) -> dict[int, Found]:
        """Fetch the nearest rows, and read them as if they were the user's table."""
        headings = {
            name: (one.vague_spellings or one.spellings)[0]
            for name, one in self.fields.items()
        } | {one: one for one in self.flags}
        match = Match(self.tables, self.radius_arcsec, tuple(headings.values()))
        replies = dict(zip(places, match.nearest([*places.values()]), strict=True))
        reason = f"no {self.name} source within {self.radius_arcsec:g}″"
        absent = NoDataError(reason, cause="no_counterpart")
        found: dict[int, Any] = {i: reply or absent for i, reply in replies.items()}
        if rows := {i: row for i, row in found.items() if isinstance(row, dict)}:
            table = {k: [row[x] for row in rows.values()] for k, x in headings.items()}
            origin = f"VizieR {self.tables[0]}"
            for source in Catalog(Table({"name": list(rows), **table})):
                numbers = source.numbers(self.fields)
                found[int(source.name)] = self._resource(numbers, origin)
        return found

    def _resource(self, numbers: Mapping[str, float], origin: str) -> Found:
        values = {**dict.fromkeys(self.fields, np.nan), **numbers}
        if all(math.isnan(values[name]) for name in self._main):
            return NoDataError(f"no {self.name} photometry", cause="no_counterpart")
        return ArrayResource(values, survey=self.name, provenance=(origin,))


@functools.lru_cache(maxsize=64)
def _with_lack(
    survey: CatalogSurvey, own: tuple[str, ...], error: SourceError
) -> SourceError:
    """Return an error that does not blame the archive alone for the table's gaps."""
    lack = f"in the table, {survey._found(own)}"
    return type(error)(f"{lack}; {error}", cause=error.cause)


def _listed(words: Sequence[str], last: str) -> str:
    return f" {last} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


@dataclass(frozen=True, kw_only=True)
class Gaia(CatalogSurvey):
    """Gaia DR3: G, BP and RP, the astrometry, and the scatter of the G flux.

    Parameters
    ----------
    radius_arcsec : float, optional
        As for `CatalogSurvey`.

    Examples
    --------
    >>> from astrosift import Source
    >>> source = Source("a", meta={"Gmag": 18.5, "BPmag": 18, "RPmag": 17.5})
    >>> Gaia().fetch(source).data["phot_bp_mean_mag"]
    18.0
    """

    name = "Gaia DR3"
    tables = ("I/355/gaiadr3",)
    fields = GAIA
    fewest = 3

    def _resource(self, numbers: Mapping[str, float], origin: str) -> Found:
        found = super()._resource(numbers, origin)
        # Either part may be 0, but a total proper motion of 0 is a placeholder.
        if isinstance(found, SourceError) or found.data["pmra"] or found.data["pmdec"]:
            return found
        note = "pmra and pmdec of 0 stand for a missing value, so they were not used"
        unknown = {"pmra": np.nan, "pmdec": np.nan}
        return found.replace(data=found.data | unknown).with_note(note)


@dataclass(frozen=True, kw_only=True)
class TwoMass(CatalogSurvey):
    """The 2MASS Point Source Catalog: J, H and Ks.

    Parameters
    ----------
    radius_arcsec : float, optional
        As for `CatalogSurvey`.

    Examples
    --------
    >>> from astrosift import Source
    >>> source = Source("a", meta={"Jmag": 14.2, "Hmag": 13.9, "Kmag": 13.0})
    >>> TwoMass().fetch(source).data["k_m"]
    13.0
    """

    name = "2MASS"
    tables = ("II/246/out",)
    fields = TWO_MASS
    flags = ("Qflg",)


@dataclass(frozen=True, kw_only=True)
class AllWISE(CatalogSurvey):
    """The AllWISE Source Catalog: W1 to W4.

    Parameters
    ----------
    radius_arcsec : float, optional
        As for `CatalogSurvey`.

    Examples
    --------
    >>> from astrosift import Source
    >>> known = {"W1mag": 12.5, "W2mag": 11.8, "W3mag": 7.0, "W4mag": 3.5}
    >>> AllWISE().fetch(Source("a", meta=known)).data["w4mpro"]
    3.5
    """

    name = "AllWISE"
    tables = ("II/328/allwise",)
    fields = ALLWISE
    flags = ("qph",)

    radius_arcsec: float = 3.0


@dataclass(frozen=True, kw_only=True)
class MSX(CatalogSurvey):
    """The MSX6C Point Source Catalog: fluxes at 8, 12, 14 and 21 µm, in Jy.

    As in that catalogue, a negative flux means that the band has no detection.

    Parameters
    ----------
    radius_arcsec : float, optional
        As for `CatalogSurvey`.

    Examples
    --------
    >>> from astrosift import Source
    >>> source = Source("a", meta={f"{band} (Jy)": 12.0 for band in "ACDE"})
    >>> MSX().fetch(source).data["msx21_jy"]
    12.0
    """

    name = "MSX"
    tables = "V/114/msx6_gp", "V/114/msx6_main"
    fields = MSX_BANDS
    fewest = 3

    radius_arcsec: float = 6.0
