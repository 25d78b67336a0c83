"""A source's rows in Gaia, 2MASS, AllWISE and MSX."""

import functools
from collections.abc import Mapping, Sequence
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

from ._fields import ALLWISE, GAIA, MSX_BANDS, TWO_MASS
from ._vizier import Match, Place, known_rows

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
        return known_rows(self, self.tables[0])

    def serves(self, source: Source) -> bool:
        return True

    def fetch(self, source: Source) -> ArrayResource:
        (found,) = self.fetch_many([source])
        if isinstance(found, SourceError):
            raise found
        return found

    def fetch_many(self, sources: Sequence[Source]) -> list[Found]:
        lacking = [self._lacking(source) for source in sources]
        found: list[Any] = [
            self._position(source) if lacks else self._resource(source, OWN)
            for source, lacks in zip(sources, lacking, strict=True)
        ]
        places = {i: one for i, one in enumerate(found) if isinstance(one, tuple)}
        rows = dict(zip(places, self._from_vizier([*places.values()]), strict=True))
        found = [rows.get(index, one) for index, one in enumerate(found)]
        return list(map(self._or_at_hand, found, sources, lacking))

    def describe_columns(self, source: Source) -> str:
        if not (lacking := self._lacking(source)):
            return f"{self.name}: {self._found(lacking)}, so nothing is fetched"
        return (
            f"{self.name}: {self._found(lacking)}, so rows are looked up (if you have "
            f"them, give --column {lacking[0]}=HEADING and so on)"
        )

    @functools.cached_property
    def _main(self) -> tuple[str, ...]:
        """The magnitudes or fluxes. A table that has them all needs nothing fetched."""
        return tuple(x for x, one in self.fields.items() if one.unit in ("mag", "Jy"))

    def _lacking(self, source: Source) -> tuple[str, ...]:
        return tuple([name for name in self._main if not source.has_column(name)])

    def _found(self, lacking: Sequence[str]) -> str:
        """Say which of the main columns a table has, and which it lacks."""
        bands = {name: self.fields[name].description for name in self._main}
        has = _listed([bands[name] for name in bands if name not in lacking], "and")
        lacks = _listed([bands[name] for name in lacking], "or")
        if not has:
            return f"no {lacks} under a known heading"
        return f"{has} found, but no {lacks}" if lacks else f"{has} found"

    def _or_at_hand(
        self, found: Found, source: Source, lacking: tuple[str, ...]
    ) -> Found:
        """Fall back on the columns that the table does have, but not in an outage."""
        if not lacking or not isinstance(found, SourceError):
            return found
        can_fall_back = isinstance(found, NoDataError) or found.cause == "offline"
        if can_fall_back and len(self._main) - len(lacking) >= self.fewest:
            note = f"only the table's own {self.name} values are used: {found}"
            if isinstance(own := self._resource(source, OWN), ArrayResource):
                return own.with_note(note)
        if source.meta and found.cause != "no_counterpart":
            return _with_lack(self, lacking, found)
        return found

    def _position(self, source: Source) -> Place | SourceError:
        if source.simulated or (source.has_data and source.degrees is None):
            reason = f"no position by which to look it up in {self.name}"
            return NoDataError(reason, cause="no_position")
        if (error := source.number("position_err")) > self.radius_arcsec:
            reason = (  # the nearest row may be a stranger's
                f"its position is good to {error:.1f}″, but a match in {self.name} "
                f"needs {self.radius_arcsec:g}″"
            )
            return NoDataError(reason, cause="no_position")
        if degrees := source.degrees:
            return degrees
        from ..images import resolve_name

        try:
            coord = resolve_name(source.name)
        except SourceError as error:
            return error.with_traceback(None)
        return coord.ra.deg, coord.dec.deg

    def _from_vizier(self, places: Sequence[Place]) -> list[Found]:
        """Fetch the nearest rows, and read them as if they were the user's table."""
        headings = {
            name: (one.vague_spellings or one.spellings)[0]
            for name, one in self.fields.items()
        } | {one: one for one in self.flags}
        match = Match(self.tables, self.radius_arcsec, tuple(headings.values()))
        replies = match.nearest(places)
        reason = f"no {self.name} source within {self.radius_arcsec:g}″"
        absent = NoDataError(reason, cause="no_counterpart")
        found: list[Any] = [reply or absent for reply in replies]
        if rows := {i: x for i, x in enumerate(replies) if x and isinstance(x, dict)}:
            table = {k: [row[x] for row in rows.values()] for k, x in headings.items()}
            origin = f"VizieR {self.tables[0]}"
            for source in Catalog(Table({"name": list(rows), **table})):
                found[int(source.name)] = self._resource(source, origin)
        return found

    def _resource(self, source: Source, origin: str) -> Found:
        values = {name: source.number(name) for name in self.fields}
        if not any(values[name] == values[name] for name in self._main):
            return NoDataError(f"no {self.name} photometry", cause="no_counterpart")
        return ArrayResource(values, survey=self.name, provenance=(origin,))


@functools.lru_cache(maxsize=64)
def _with_lack(
    survey: CatalogSurvey, lacking: tuple[str, ...], error: SourceError
) -> SourceError:
    """Return an error that does not blame the archive alone for the table's gaps."""
    lack = f"in the table, {survey._found(lacking)}"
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

    def _resource(self, source: Source, origin: str) -> Found:
        found = super()._resource(source, origin)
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
