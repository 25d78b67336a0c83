"""A source's rows in Gaia, 2MASS, AllWISE and MSX."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from astrosift import ArrayResource, NoDataError, Source, SourceError, Survey

from ._fields import ALLWISE, GAIA, MSX_BANDS, TWO_MASS, Field
from ._own import number
from ._vizier import Match

if TYPE_CHECKING:
    from astropy.coordinates import SkyCoord

LIMIT_SIGNS = "<", ">", "≤", "≥"


@dataclass(frozen=True, kw_only=True)
class CatalogSurvey(Survey):
    """A source's row in a catalogue at VizieR, as one named number for each column.

    If the user's own table has the catalogue's main columns, they are used and nothing
    is fetched. If it has only some, they are used when no row can be looked up. An empty
    cell or a limit, such as ``>17.2``, is NaN.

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
    fields: ClassVar[Mapping[str, Field]]
    flags: ClassVar[str] = ""
    """VizieR's column with a letter for the quality of each main field."""
    fewest: ClassVar[int] = 1
    """How many of the main columns are of use without the rest."""

    asks_in_bulk = True
    radius_arcsec: float = 2.0

    @property
    def columns(self) -> list[str]:
        return list(self.fields)

    def serves(self, source: Source) -> bool:
        return True

    def fetch(self, source: Source) -> ArrayResource:
        (found,) = self.fetch_many([source])
        if isinstance(found, SourceError):
            raise found
        return found

    def fetch_many(
        self, sources: Sequence[Source]
    ) -> list[ArrayResource | SourceError]:
        found: dict[int, ArrayResource | SourceError] = {}
        coords = {}
        for index, source in enumerate(sources):
            try:
                if self._is_in_table(source):
                    found[index] = self._from_table(source)
                else:
                    coords[index] = self._position(source)
            except SourceError as error:
                found[index] = error.with_traceback(None)
        headings = [field.vizier for field in self.fields.values()]
        match = Match(
            self.tables,
            self.radius_arcsec,
            tuple(filter(None, [*headings, self.flags])),
        )
        for index, row in zip(coords, match.nearest([*coords.values()]), strict=True):
            found[index] = (
                row if isinstance(row, SourceError) else self._from_vizier(row)
            )
        return [
            self._or_at_hand(found[index], source)
            for index, source in enumerate(sources)
        ]

    @property
    def _main(self) -> list[str]:
        return [name for name, field in self.fields.items() if field.is_main]

    def _is_in_table(self, source: Source) -> bool:
        return all(map(source.has_column, self._main))

    def _or_at_hand(
        self, found: ArrayResource | SourceError, source: Source
    ) -> ArrayResource | SourceError:
        """Fall back on the columns that the table does have, but not in an outage."""
        if not isinstance(found, SourceError) or not (
            isinstance(found, NoDataError) or found.cause == "offline"
        ):
            return found
        if self.fewest <= sum(map(source.has_column, self._main)) < len(self._main):
            with suppress(SourceError):
                if isinstance(own := self._from_table(source), ArrayResource):
                    note = f"only the table's own {self.name} values are used: {found}"
                    return own.with_note(note)
        return found

    def _position(self, source: Source) -> "SkyCoord":
        if source.simulated or (source.has_data and source.coord is None):
            reason = f"no position by which to look it up in {self.name}"
            raise NoDataError(reason, cause="no_position")
        if source.coord is not None:
            return source.coord
        from ..images import resolve_name

        return resolve_name(source.name)

    def _from_table(self, source: Source) -> ArrayResource | SourceError:
        values = {
            name: self._own_value(name, source.value(name), field.unit)
            for name, field in self.fields.items()
        }
        # Both 2MASS and AllWISE call theirs ph_qual; the length tells them apart.
        flags = (source.value(name) for name in (self.flags, "ph_qual") if self.flags)
        letters = next(
            (one for one in flags if len(str(one or "")) == len(self._main)), ""
        )
        return self._resource(values, str(letters), "the catalogue's own columns")

    def _own_value(self, name: str, cell: Any, unit: str) -> float:
        if isinstance(cell, str) and cell.lstrip().startswith(LIMIT_SIGNS):
            return self._limit(number(name, cell.lstrip()[1:], unit))
        return number(name, cell, unit)

    def _limit(self, value: float) -> float:
        """Return what stands for a band that has only this limit."""
        return np.nan

    def _from_vizier(self, row: Mapping[str, Any]) -> ArrayResource | SourceError:
        if not row:
            reason = f"no {self.name} source within {self.radius_arcsec:g}″"
            return NoDataError(reason, cause="no_counterpart")
        values = {
            name: number(name, row[field.vizier], field.unit)
            for name, field in self.fields.items()
        }
        return self._resource(
            values, row.get(self.flags) or "", f"VizieR {self.tables[0]}"
        )

    def _resource(
        self, values: dict[str, float], letters: str, origin: str
    ) -> ArrayResource | SourceError:
        for name, field in self.fields.items():
            if not field.lowest < values[name] < field.highest:  # such as 99.99 or -999
                values[name] = np.nan
        for name, letter in zip(self._main, letters, strict=False):
            if letter in "UX":  # an upper limit, or no measurement
                values[name] = np.nan
        if np.isnan([values[name] for name in self._main]).all():
            return NoDataError(f"no {self.name} photometry", cause="no_counterpart")
        return ArrayResource(values, survey=self.name, provenance=(origin,))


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
    flags = "Qflg"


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
    flags = "qph"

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
    >>> source = Source("a", meta={"A": 1.5, "C": 3.0, "D": 4.5, "E": 12.0})
    >>> MSX().fetch(source).data["msx21_jy"]
    12.0
    """

    name = "MSX"
    tables = "V/114/msx6_gp", "V/114/msx6_main"
    fields = MSX_BANDS
    fewest = 3

    radius_arcsec: float = 6.0

    def _limit(self, value: float) -> float:
        return -abs(value)
