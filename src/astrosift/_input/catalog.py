"""Catalogues: tables whose rows are sources."""

import dataclasses
import os
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import astropy.units as u
import numpy as np
from astropy.table import Table

from .._base.column_names import matching_headings, stem, without_suffix
from .._base.exceptions import AstrosiftError
from .._base.files import files_in
from .._data.source import Source
from .._data.source_cells import (
    Reading,
    Row,
    cells_of,
    find_column,
    read_column,
    unit_of,
)
from .catalog_table import as_table, carried
from .cells import IDENTIFIER
from .columns import (
    POSITION_COLUMNS,
    STANDARD,
    TEXT_COLUMNS,
    best_heading,
    declared_columns,
    mapped_columns,
)
from .earlier_results import answer_columns, given_columns, is_verdict
from .position_columns import ucd_of
from .positions import Positions

PATH_SEPARATOR = "|"
BLOCK = 500  # rows whose cells are taken out of the table together
_ROUNDED = re.compile(r"\d(\.\d+)?[eE]\+?(1[5-9]|2\d)")


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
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
        self._comma = self.table.meta.get("decimal_comma", False)
        self._declared, self._given = declared_columns(), given_columns(self.table)
        asked = mapped_columns(columns or {}, self.table.colnames)
        angles = {name: asked.pop(name) for name in POSITION_COLUMNS if name in asked}
        self._positions = Positions.of(self.table, list(self._given.values()), angles)
        self._left_out = tuple(name for name, heading in asked.items() if not heading)
        self._chosen = {name: heading for name, heading in asked.items() if heading}
        self._readings: dict[str, Reading] = {}
        self._remarks: list[str] = []
        for name in [name for name in self._declared if name not in self._left_out]:
            self._choose(name)
        self._choose_name_and_path(asked)
        self._rounded = self._rounded_identifiers()
        # No step mistakes these parts of earlier results for the user's values.
        verdicts = {one: one for one in self.table.colnames if is_verdict(one)}
        self._headings = {
            name: heading
            for name, heading in (verdicts | self._given | self._chosen).items()
            if name not in (*self._left_out, "ra", "dec")
        }
        units = {name: self._unit(name) for name in self._headings}
        self._units = {name: unit for name, unit in units.items() if unit is not None}
        self._blocks: dict[int, list[tuple[Any, ...]]] = {}

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[one] for one in range(len(self))[index]]
        index = range(len(self))[index]
        place, notes, *row = self._block(index // BLOCK)[index % BLOCK]
        cells = dict(zip(self._headings, row, strict=True))
        name, path, size, label = (
            cells.pop(key, None) for key in ("name", "path", "size", "label")
        )
        present = {key: cell for key, cell in cells.items() if cell is not None}
        known = {
            "label": label,
            "files": self._files(path),
            "meta": Row(present, self._units, is_read=True),
            "blank_columns": (
                *(key for key in cells if key not in present),
                *self._left_out,
            ),
            "cell_notes": notes,
        }
        if name and name.isdecimal() and (prefix := self._prefix()):
            name = f"{prefix} {int(name)}"
        name = name or (path and Path(path.split(PATH_SEPARATOR)[0]).name)
        if place is None and cells.get("cause") == "bad_row":
            place = str(cells.get("reason"))  # results lack what could not be read
        elif place is None and not name:
            place = "the row has no name, path or position"
        if isinstance(place, str):
            return UnreadableRow(name or f"row {index + 1}", reason=place, **known)
        name = name or f"{place[0]:.5f} {place[1]:+.5f}"
        size = u.Quantity(size, u.arcsec) if isinstance(size, float) else None
        return Source(name, coord=place, size=size, **known)

    def __repr__(self) -> str:
        found = [f"{name}={heading}" for name, heading in sorted(self._chosen.items())]
        if self._positions:
            found.append(f"position={' '.join(self._positions.headings)}")
        return f"<Catalog of {len(self)} sources: {', '.join(found)}>"

    def files(self) -> list[tuple[Path, ...]]:
        """Return the files of each row, more quickly than its source would."""
        if "path" not in self._chosen:
            return [()] * len(self)
        return list(map(self._files, cells_of(self.table[self._chosen["path"]], str)))

    def what_was_read(self, columns: Collection[str]) -> list[str]:
        """Return lines on which heading gives the standard columns and these.

        Raises `AstrosiftError` if the table leaves it open for one of them.
        """
        names = [name for name in self._chosen if name in STANDARD or name in columns]
        readings = {
            name: self._readings[name] for name in names if name in self._readings
        }
        # A column's own name outranks its other spellings; nothing else does.
        if questions := [
            one.choice(name)
            for name, one in readings.items()
            if one.rivals
            and (
                stem(one.heading) not in (stem(name), stem(f"{name}_given"))
                or stem(name) in (stem(without_suffix(rival)) for rival in one.rivals)
            )
        ]:
            raise AstrosiftError(f"In the catalogue, {'. Also, '.join(questions)}.")

        taken = []
        for name in names:
            heading, reading = self._chosen[name], readings.get(name)
            unit = reading and reading.unit
            unit = f" in {unit}" if unit and unit != self._declared[name].unit else ""
            if not (reading and reading.fault):
                taken.append(
                    f"{name}{'' if heading == name else f' from {heading}'}{unit}"
                )
        taken += [self._positions.describe()] if self._positions else []
        lines = [f"Columns read: {', '.join(taken)}", *self._remarks]
        for name, one in readings.items():
            lines += [f"Not read: {one.fault}"] if one.fault else []
            lines += (
                [f"{one.heading} is used, but {one.choice(name)}"] if one.rivals else []
            )
        vague = {
            heading: name
            for name, one in self._declared.items()
            if name in columns and name not in self._chosen
            for heading in matching_headings(
                one.vague_spellings, tuple(self._given.values()), one.match_case
            )
            if unit_of(self.table[heading], heading) is None
        }
        if vague:
            heading, name = next(iter(vague.items()))
            lines.append(
                f"Kept as your own, for want of a unit: {', '.join(vague)}. To "
                f"have one read, give its unit or --column {name}={heading}"
            )
        return lines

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
            repeated |= {
                x for x in self._positions.headings if x.lower() in ("ra", "dec")
            }
        if self._chosen.get("size") == "size":
            is_as_written = cells_of(self.table["size"]) == self._cells(
                "size", range(len(self))
            )
            repeated |= (
                {"size"}
                if is_as_written and not self._readings["size"].notes
                else set()
            )
        headings = {
            name: one
            for name, one in self._given.items()
            # Earlier results also have a column for a value that was never given.
            if one not in repeated
            and (name == one or {*cells_of(self.table[one])} - {None})
        }
        for heading in answer_columns(self.table):
            name = f"earlier_{heading}"
            while name in headings:
                name = f"earlier_{name}"
            headings[name] = heading
        return {name: carried(self.table, one) for name, one in headings.items()}

    def _choose(self, name: str) -> None:
        """Find a declared column, unless it was mapped, and read it if it has numbers."""
        declared, given = self._declared[name], self._given
        if not declared.is_number:
            if name not in self._chosen:
                spellings = declared.spellings if name in STANDARD else None
                found = (
                    best_heading(name, spellings, given)
                    if spellings
                    else declared.find(name, given)
                )
                self._chosen |= {name: given[found]} if found else {}
            return
        if heading := self._chosen.get(name):
            reading = read_column(
                name, declared, self.table.columns, heading, self._comma
            )
        else:
            table = {key: self.table[heading] for key, heading in given.items()}
            if not (found_reading := find_column(name, declared, table, self._comma)):
                return
            reading = found_reading._replace(
                heading=given[found_reading.heading],
                rivals=tuple(map(given.__getitem__, found_reading.rivals)),
            )
        if reading.fault and (name == "size" or declared.option):
            raise AstrosiftError(
                f"{reading.fault}. Write it as astropy does, as in {declared.unit}, or "
                f"leave the column out with --column {name}=none."
            )
        self._readings[name], self._chosen[name] = reading, reading.heading

    def _choose_name_and_path(self, asked: Collection[str]) -> None:
        """Make sure that rows have something to go by, and that files are files."""
        if "name" not in (*asked, *self._chosen):
            headings = self._given.values()
            marked = [
                one
                for one in headings
                if ucd_of(self.table[one]) == "meta.id;meta.main"
            ]
            for heading in [
                *marked,
                *matching_headings(("source_id",), tuple(headings)),
            ][:1]:
                self._chosen = {"name": heading} | self._chosen
        if not self._positions and "name" not in self._chosen:
            if "path" in self._chosen:
                return
            raise AstrosiftError(
                "The catalogue needs a column called name, path, or ra and dec, but has "
                f"{', '.join(self.table.colnames)}. Map one with --column name=HEADING."
            )
        heading = self._chosen.get("path", "path")
        if "path" not in asked and stem(without_suffix(heading)) != "path":
            cells = cells_of(self.table[heading], str)
            if not any(
                os.access(file, os.F_OK) for cell in cells for file in self._files(cell)
            ):
                del self._chosen["path"]
                self._remarks.append(
                    f"Kept as your own, since no such files are in {self._folder}: "
                    f"{heading}. To have it read, give --column path={heading}"
                )

    def _rounded_identifiers(self) -> dict[int, str]:
        """Return a note for each row with an identifier that was saved as a real number."""
        notes = {}
        for heading in self._given.values():
            is_identifier = heading == self._chosen.get("name") or IDENTIFIER.search(
                without_suffix(heading)
            )
            if (
                is_identifier
                and getattr(self.table[heading], "dtype", np.dtype(int)).kind in "fUO"
            ):
                cells = enumerate(cells_of(self.table[heading], str))
                note = f"{heading} was already rounded in the file; save it as text"
                rows = [row for row, cell in cells if _ROUNDED.fullmatch(cell or "")]
                notes |= dict.fromkeys(rows, note)
                self._remarks += [note] if rows else []
        return notes

    def _block(self, number: int) -> list[tuple[Any, ...]]:
        """Return the position, the notes and the cells of some rows."""
        if (block := self._blocks.get(number)) is None:
            rows = range(len(self))[number * BLOCK : (number + 1) * BLOCK]
            places = (
                self._positions.degrees(rows) if self._positions else [None] * len(rows)
            )
            noted = {"name": self._rounded} | {
                name: one.notes for name, one in self._readings.items()
            }
            noted = {name: one for name, one in noted.items() if one}
            notes = [
                {name: one[row] for name, one in noted.items() if row in one}
                for row in rows
            ]
            cells = (self._cells(name, rows) for name in self._headings)
            block = list(zip(places, notes, *cells, strict=True))
            # A run reads ahead, and then comes back to record what it has finished.
            self._blocks = dict([*self._blocks.items()][-9:]) | {number: block}
        return block

    def _cells(self, name: str, rows: range) -> list[Any]:
        if name in self._readings:
            return self._readings[name].cells(rows)
        kind = str if name in TEXT_COLUMNS else float if name in self._units else None
        return cells_of(
            self.table[self._headings[name]][rows.start : rows.stop], kind, self._comma
        )

    def _unit(self, name: str) -> u.UnitBase | None:
        if name in self._readings:
            return self._readings[name].unit_of_values(self._declared[name])
        unit = unit_of(self.table[self._headings[name]], self._headings[name])
        return None if isinstance(unit, u.UnrecognizedUnit) else unit

    def _files(self, cell: str | None) -> tuple[Path, ...]:
        names = cell.replace("\\", "/").split(PATH_SEPARATOR) if cell else ()
        paths = [self._folder / Path(name.strip()).expanduser() for name in names]
        return tuple(file for path in paths for file in files_in(path) or [path])

    def _prefix(self) -> str | None:
        prefixes = self._declared["name"].prefixes
        found = matching_headings(
            (without_suffix(self._chosen["name"]),), tuple(prefixes)
        )
        return prefixes[found[0]] if found else None
