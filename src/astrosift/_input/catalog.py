"""Catalogues: tables whose rows are sources."""

import functools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import astropy.units as u
import numpy as np
from astropy.table import Table

from .._base.column_names import stem
from .._base.exceptions import AstrosiftError
from .._base.files import files_in
from .._data.source import Source
from .._registry.column import Column
from .._registry.registry import registry
from .catalog_table import as_table, carried
from .columns import POSITION_COLUMNS, TEXT_COLUMNS, choose_columns, ucd_of, unit_of
from .earlier_results import answer_columns, given_columns, is_verdict
from .positions import Positions
from .rows import CellReader, Row

PATH_SEPARATOR = "|"
_FIELDS = "name", "path", "size", "label"
_NO_SIZE = 0, -99, -999, -9999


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
        The table's own heading for any column, such as ``{"size": "MajAx"}``. The
        heading ``"none"`` leaves a column out.

    Attributes
    ----------
    table : `~astropy.table.Table`
        The table as it was read.
    path : `pathlib.Path` or None
        Its file, if it came from one.

    Examples
    --------
    >>> table = Table({"Object": ["M 57"], "GLON": [63.17], "GLAT": [13.98], "V": [8.8]})
    >>> source = Catalog(table)[0]
    >>> source.name, source.coord.to_string(), source.value("V")
    ('M 57', '283.394 33.0298', 8.8)
    """

    def __init__(
        self, catalog: str | Path | Table, *, columns: Mapping[str, str] | None = None
    ) -> None:
        self.table, self.path = as_table(catalog, columns or {})
        self._folder = self.path.parent if self.path else Path.cwd()
        self._given = given_columns(self.table)
        chosen = choose_columns(self._given, self.table.colnames, columns or {})
        for heading in self._given.values():
            if ucd_of(self.table[heading]) == "meta.id;meta.main":
                chosen.setdefault("name", heading)
        asked = {name: chosen.pop(name) for name in POSITION_COLUMNS if name in chosen}
        self._positions = Positions.of(self.table, list(self._given.values()), asked)
        self._chosen = {name: heading for name, heading in chosen.items() if heading}
        self._left_out = [name for name, heading in chosen.items() if not heading]
        if not self._positions and not {"name", "path"} & self._chosen.keys():
            raise AstrosiftError(
                "The catalogue needs a column called name, path, or ra and dec, but has "
                f"{', '.join(self.table.colnames)}. Map one with --column name=HEADING."
            )
        self._readers: dict[str, CellReader] = {}
        self._units: dict[str, u.UnitBase] = {}
        # No step mistakes these parts of earlier results for the user's values.
        verdicts = {one: one for one in self.table.colnames if is_verdict(one)}
        for name, heading in (verdicts | self._given | self._chosen).items():
            if name not in (*self._left_out, "ra", "dec"):
                self._add_reader(name, heading)

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[one] for one in range(len(self))[index]]
        index = range(len(self))[index]
        cells = {name: reader[index] for name, reader in self._readers.items()}
        name, path, size, label = (cells.pop(key, None) for key in _FIELDS)
        present = {key: cell for key, cell in cells.items() if cell is not None}
        blank = *(key for key in cells if key not in present), *self._left_out
        known: dict[str, Any] = {"label": label, "files": self.files(index)}
        known |= {"meta": Row(present, self._units), "blank_columns": blank}
        if name and name.isdecimal() and self._prefix:
            name = f"{self._prefix} {int(name)}"
        name = name or (path and Path(path.split(PATH_SEPARATOR)[0]).name)
        try:
            coord = self._positions[index] if self._positions else None
            diameter = _parse_size(size, self._units.get("size"))
            if coord is None and cells.get("cause") == "bad_row":
                # These are results, which have lost the position that could not be read.
                raise ValueError(cells.get("reason"))
            if not name and coord is None:
                raise ValueError("the row has no name, path or position")
        except ValueError as error:
            return UnreadableRow(name or f"row {index + 1}", reason=str(error), **known)
        if not name and coord is not None:
            name = f"{coord.ra.deg:.5f} {coord.dec.deg:+.5f}"
        return Source(name, coord=coord, size=diameter, **known)

    def __repr__(self) -> str:
        lon, lat = self._positions.columns[:2] if self._positions else ((), ())
        found = [f"{name}={heading}" for name, heading in sorted(self._chosen.items())]
        found += [f"position={' '.join(lon + lat)}"] if lon else []
        return f"<Catalog of {len(self)} sources: {', '.join(found)}>"

    def files(self, index: int) -> list[Path]:
        """Return the files of one row."""
        if "path" not in self._readers or not (text := self._readers["path"][index]):
            return []
        names = text.replace("\\", "/").split(PATH_SEPARATOR)
        paths = [self._folder / Path(name.strip()).expanduser() for name in names]
        return [file for path in paths for file in files_in(path) or [path]]

    def own_columns(self) -> dict[str, Any]:
        """Return the table's columns for the results, apart from those that they repeat.

        If the table holds earlier results, the names of those begin with ``earlier_``.
        """
        repeated = {
            heading
            for name, heading in self._chosen.items()
            if name in ("name", "path", "group", "split") and heading.lower() == name
        }
        if self._positions and self._positions.is_as_written:
            lon, lat = self._positions.columns[:2]
            repeated |= {one for one in lon + lat if one.lower() in ("ra", "dec")}
        if self._chosen.get("size") == "size" and self._is_size_as_written():
            repeated.add("size")
        headings = {
            name: one for name, one in self._given.items() if one not in repeated
        }
        for name in [name for name, one in headings.items() if name != one]:
            cells = CellReader(self.table[headings[name]])
            if all(cells[row] is None for row in range(len(self))):
                del headings[name]  # earlier results say that it was never given
        for heading in answer_columns(self.table):
            name = f"earlier_{heading}"
            while name in headings:
                name = f"earlier_{name}"
            headings[name] = heading
        return {name: carried(self.table, one) for name, one in headings.items()}

    def _is_size_as_written(self) -> bool:
        column = self.table["size"]
        in_arcsec = self._units.get("size", u.arcsec) == u.arcsec
        return in_arcsec and column.dtype.kind in "iuf" and not np.any(column <= 0)

    def _add_reader(self, name: str, heading: str) -> None:
        declared = registry().columns.get(name, Column())
        is_chosen = self._chosen.get(name) == heading
        is_measure = is_chosen and (name == "size" or declared.option)
        column = self.table[heading]
        unit = unit_of(column, heading, required=is_measure)
        is_text = is_chosen and name in TEXT_COLUMNS
        if unit is not None and not is_text:
            self._units[name] = unit
        self._readers[name] = CellReader(
            column,
            str if is_text else float if is_measure or unit is not None else None,
            decimal_comma=self.table.meta.get("decimal_comma", False),
            missing=declared.missing + (_NO_SIZE if name == "size" else ()),
        )

    @functools.cached_property
    def _prefix(self) -> str | None:
        prefixes = registry().columns.get("name", Column()).prefixes
        key = stem(re.sub(r"_\d$", "", self._chosen["name"]))
        return next((one for name, one in prefixes.items() if stem(name) == key), None)


def _parse_size(size: Any, unit: u.UnitBase | None) -> u.Quantity | None:
    if size is None:
        return None
    try:
        written = size if isinstance(size, str) else size * (unit or u.arcsec)
        diameter = u.Quantity(written, u.arcsec)
    except (TypeError, ValueError):
        raise ValueError(f"size '{size}' is not a number of arcseconds") from None
    if diameter.value < 0:
        raise ValueError(f"size '{size}' is negative")
    return diameter if 0 < diameter.value < np.inf else None
