"""Catalogues: tables whose rows are sources."""

import functools
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import astropy.units as u
import numpy as np
from astropy.coordinates import SkyCoord
from astropy.table import MaskedColumn, Table

from .._exceptions import AstrosiftError
from .._files import files_in
from .._registry import registry
from .._source import Source
from .coordinates import parse_position
from .delimited import parse_unit, with_decimal_point
from .names import column_key
from .tables import read_table

# The spellings of each column, best first, as column_key gives them.
SPELLINGS = {
    "name": "name mainid object objectname target targetname source sourcename star "
    "designation kic kicid kepid epic epicid tic ticid id",
    "path": "path file filename filepath files",
    "ra": "ra draj2000 radeg raicrs raj2000 ra2000 rightascension",
    "dec": "dec ddecj2000 decdeg dedeg deicrs dej2000 decj2000 dec2000 de declination",
    "size": "size majdiam diameter diam major",
    "numax": "numax νmax vmax",
    "dnu": "dnu delnu deltanu δν",
    "label": "truelabel label pnstat state class",
    "group": "group",
    "split": "split",
}
PATH_SEPARATOR = "|"
MISSING = frozenset(["", "--", "-", "n/a", "na", "nan", "null", "none", "#n/a"])
UNKNOWN_SIZE = 99999  # arcsec, as HASH's copy at VizieR writes it

_NUMBERED_BY = {"kic": "KIC", "kepid": "KIC", "epic": "EPIC", "tic": "TIC"}
_UNIT_IN_NAME = re.compile(
    r"(.+?)\s*(?:[(\[](.+)[)\]]|[_ ]([uµμm]?hz|deg|hours?|arcsec|arcmin))",
    re.IGNORECASE,
)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class UnreadableRow(Source):
    """A row that cannot be made into a source, and why."""

    reason: str


class Catalog(Sequence[Source]):
    """The sources in a table, made as they are needed.

    Parameters
    ----------
    catalog : str, path-like or `~astropy.table.Table`
        A table, its file, or the name of a registered catalogue.
    columns : dict, optional
        The table's own name for any column, such as ``{"numax": "numax_syd"}``.

    Attributes
    ----------
    table : `~astropy.table.Table`
        The table as it was read.
    path : `pathlib.Path` or None
        Its file, if it came from one.

    Examples
    --------
    >>> table = Table({"KIC": [1995859], "nu_max": [46.1], "File": ["star.txt"]})
    >>> source = Catalog(table)[0]
    >>> source.name, source.meta["numax"]
    ('KIC 1995859', 46.1)
    """

    def __init__(
        self, catalog: str | Path | Table, *, columns: Mapping[str, str] | None = None
    ) -> None:
        columns = dict(columns or {})
        self._folder = Path.cwd()
        self.path: Path | None = None
        if isinstance(catalog, str) and catalog in registry().names("catalog"):
            self.table = registry().get("catalog", catalog)()
        elif isinstance(catalog, str | Path):
            path = Path(catalog).expanduser().absolute()
            known = {
                *" ".join(SPELLINGS.values()).split(),
                *map(_stem, columns.values()),
            }
            self.table = read_table(path, lambda name: _stem(name) in known)
            self.path, self._folder = path, path.parent
        elif hasattr(catalog, "to_records"):
            self.table = Table.from_pandas(catalog)
        else:
            self.table = Table(catalog)
        self._columns = _choose_columns(self.table.colnames, columns)
        self._values = {
            name: _Values(self.table, column, is_text=name in ("name", "path", "label"))
            for name, column in self._columns.items()
        }
        self._coords = next(
            (
                column
                for column in self.table.itercols()
                if isinstance(column, SkyCoord)
            ),
            None,
        )
        has_position = {"ra", "dec"} <= set(self._columns) or self._coords is not None
        if not has_position and not {"name", "path"} & set(self._columns):
            raise AstrosiftError(
                "The catalogue needs a column called name, path, or ra and dec, but has "
                f"{', '.join(self.table.colnames)}. Map one with --column name=COLUMN."
            )

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[one] for one in range(len(self))[index]]
        index = range(len(self))[index]
        cells = {name: values[index] for name, values in self._values.items()}
        meta = {name: cell for name, cell in cells.items() if cell is not None}
        name, path, ra, dec, size, label = (
            meta.pop(key, None)
            for key in ("name", "path", "ra", "dec", "size", "label")
        )
        files = self._files(path) if path else []
        if name and name.isdigit():
            prefix = _NUMBERED_BY.get(
                re.sub(r"(?<=c)id$", "", _stem(self._columns["name"]))
            )
            name = f"{prefix} {int(name)}" if prefix else name
        if not name and not path and ra is None and self._coords is None:
            reason = "the row has no name, path or position"
            return UnreadableRow(
                f"row {index + 1}", label=label, meta=meta, reason=reason
            )
        name = name or (path and Path(path.split(PATH_SEPARATOR)[0]).name)
        try:
            coord = None if self._coords is None else self._coords[index].icrs
            if ra is not None or dec is not None:
                coord = parse_position(
                    *("" if one is None else one for one in (ra, dec))
                )
            diameter = None if size is None else _parse_size(size)
        except ValueError as error:
            name = name or f"row {index + 1}"
            return UnreadableRow(name, label=label, meta=meta, reason=str(error))
        if not name and coord is not None:
            name = f"{coord.ra.deg:.5f} {coord.dec.deg:+.5f}"
        return Source(
            name, coord=coord, size=diameter, label=label, files=files, meta=meta
        )

    def __repr__(self) -> str:
        return f"<Catalog of {len(self)} sources: {', '.join(self._columns)}>"

    def column(self, name: str) -> MaskedColumn | None:
        """Return one of the table's other columns, as numbers if it holds only those."""
        if name not in self._values or name in self._columns.keys() & SPELLINGS:
            return None
        cells = [self._values[name][index] for index in range(len(self))]
        mask = [cell is None for cell in cells]
        try:
            numbers = [
                np.nan if cell is None else float(getattr(cell, "value", cell))
                for cell in cells
            ]
        except (TypeError, ValueError):
            return MaskedColumn(["" if cell is None else str(cell) for cell in cells])
        return MaskedColumn(numbers, mask=mask, unit=self._values[name].unit)

    def _files(self, text: str) -> list[Path]:
        names = text.replace("\\", "/").split(PATH_SEPARATOR)
        paths = [self._folder / Path(name.strip()).expanduser() for name in names]
        return [file for path in paths for file in files_in(path) or [path]]


class _Values:
    """A column's cells as plain values or quantities, and `None` where empty."""

    def __init__(self, table: Table, name: str, *, is_text: bool) -> None:
        column = table[name]
        self._cells = np.asarray(column) if hasattr(column, "dtype") else None
        self._mask = np.broadcast_to(getattr(column, "mask", False), column.shape)
        self._is_text = is_text
        self._decimal_comma = table.meta.get("decimal_comma", False)
        named = _UNIT_IN_NAME.fullmatch(name)
        written = (named and (named[2] or named[3])) or (column.info.meta or {}).get(
            "unit"
        )
        self.unit = getattr(column, "unit", None) or _column_unit(
            (written or "").strip("[]()")
        )

    def __getitem__(self, index: int) -> Any:
        if self._cells is None or self._cells.ndim > 1 or self._mask[index]:
            return None
        cell = self._cells[index]
        cell = cell.item() if isinstance(cell, np.generic) else cell
        if isinstance(cell, float) and cell.is_integer() and self._is_text:
            cell = int(cell)
        text = (cell.decode() if isinstance(cell, bytes) else str(cell)).strip()
        if text.lower() in MISSING:
            return None
        if self._is_text:
            return text
        if isinstance(cell, str | bytes):
            cell = with_decimal_point(text) if self._decimal_comma else text
        if isinstance(self.unit, u.UnitBase):
            with suppress(ValueError):
                return float(cell) * self.unit
        return cell


def column_value(source: Source, column: str) -> Any:
    """Return a source's value in a catalogue column, in any letter case, or `None`."""
    if column == "label":
        return source.label
    if column in source.meta:
        return source.meta[column]
    key = column_key(column)
    return next(
        (cell for name, cell in source.meta.items() if _stem(name) == key), None
    )


@functools.cache
def _stem(name: str) -> str:
    named = _UNIT_IN_NAME.fullmatch(name.strip())
    return column_key(named[1] if named else name)


def _column_unit(text: str) -> u.UnitBase | None:
    unit = parse_unit(text) or u.Unit(text, parse_strict="silent")
    return None if not text or isinstance(unit, u.UnrecognizedUnit) else unit


def _parse_size(size: Any) -> u.Quantity | None:
    try:
        diameter = u.Quantity(size, u.arcsec)
    except (TypeError, ValueError):
        raise ValueError(f"size '{size}' is not a number of arcseconds") from None
    if diameter.value < 0:
        raise ValueError(f"size '{size}' is negative")
    return diameter if 0 < diameter.value < UNKNOWN_SIZE else None


def _choose_columns(present: list[str], asked: dict[str, str]) -> dict[str, str]:
    """Return the table's column for each name by which sources know it."""

    def find(spelling: str) -> str | None:
        matches = [name for name in present if _stem(name) == spelling]
        # VizieR adds a computed _RAJ2000, in degrees, beside RAJ2000.
        matches = [name for name in matches if name.startswith("_")] or matches
        if len(matches) > 1:
            raise AstrosiftError(
                f"The columns {' and '.join(matches)} mean the same; choose one with "
                f"--column {name}={matches[0]}."
            )
        return matches[0] if matches else None

    chosen = {}
    for name, column in asked.items():
        if not (found := column if column in present else find(_stem(column))):
            raise AstrosiftError(
                f"The catalogue has no column '{column}'; it has {', '.join(present)}."
            )
        chosen[column_key(name) if column_key(name) in SPELLINGS else name] = found
    for name, spellings in SPELLINGS.items():
        if name not in chosen:
            found = next(filter(None, map(find, spellings.split())), None)
            chosen |= {name: found} if found else {}
    return {name: name for name in present if name not in SPELLINGS} | chosen
