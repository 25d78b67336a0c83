"""Catalogues: tables whose rows are sources."""

import dataclasses
import functools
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
from .._base.units import unit_of
from .._data.source import Source
from .._data.source_cells import Reading, Row, cells_of
from .catalog_table import as_table, carried
from .cells import IDENTIFIER
from .columns import (
    POSITION_COLUMNS,
    STANDARD,
    TEXT_COLUMNS,
    declared_columns,
    mapped_columns,
    text_heading,
)
from .earlier_results import answer_columns, given_columns, is_verdict
from .positions import Positions

PATH_SEPARATOR = "|"
BLOCK = 500  # rows whose cells are taken out of the table together
_FIELDS = "name", "path", "size", "label"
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
        self._declared, self._given = declared_columns(), given_columns(self.table)
        asked = mapped_columns(columns or {}, self.table.colnames)
        angles = {name: asked.pop(name) for name in POSITION_COLUMNS if name in asked}
        self._positions = Positions.of(self.table, list(self._given.values()), angles)
        self._left_out = [name for name, heading in asked.items() if not heading]
        self._chosen = {name: heading for name, heading in asked.items() if heading}
        self._readings: dict[str, Reading] = {}
        self._remarks: list[str] = []
        self._choose_columns()
        self._check_path(is_mapped="path" in asked)
        self._notes = {
            name: one.notes for name, one in self._readings.items() if one.notes
        }
        self._note_rounded_identifiers()
        # No step mistakes these parts of earlier results for the user's values.
        verdicts = {one: one for one in self.table.colnames if is_verdict(one)}
        self._headings = verdicts | self._given | self._chosen
        for name in *self._left_out, "ra", "dec":
            self._headings.pop(name, None)
        units = {name: unit_of(self.table[x], x) for name, x in self._headings.items()}
        units |= {name: one.unit for name, one in self._readings.items()}
        self._units = {
            name: unit
            for name, unit in units.items()
            if not isinstance(unit, u.UnrecognizedUnit | None)
        }
        self._blocks: dict[int, list[tuple[Any, ...]]] = {}

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[one] for one in range(len(self))[index]]
        index = range(len(self))[index]
        place, *row = self._block(index // BLOCK)[index % BLOCK]
        cells = dict(zip(self._headings, row, strict=True))
        name, path, size, label = (cells.pop(key, None) for key in _FIELDS)
        present = {key: cell for key, cell in cells.items() if cell is not None}
        notes = {key: one[index] for key, one in self._notes.items() if index in one}
        blank = [key for key in cells if key not in present] + self._left_out
        known = {"label": label, "files": self._files(path), "cell_notes": notes}
        known |= {"meta": Row(present, self._units, True), "blank_columns": blank}
        if name and name.isdecimal() and self._prefix:
            name = f"{self._prefix} {int(name)}"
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

    def names(self) -> list[str]:
        """Return the cells of its column of names as they are written, if it has one."""
        heading = self._chosen.get("name")
        return list(map(str, self.table[heading].tolist())) if heading else []

    def files(self) -> list[tuple[Path, ...]]:
        """Return the files of each row, more quickly than its source would."""
        if "path" not in self._chosen:
            return [()] * len(self)
        return list(map(self._files, cells_of(self.table[self._chosen["path"]], str)))

    def what_was_read(self, columns: Collection[str]) -> list[str]:
        """Return lines on which heading gives the standard columns and these.

        Raises `AstrosiftError` if the table leaves it open for one of them.
        """
        taken, remarks, questions = [], list(self._remarks), []
        for name in [
            name for name in self._chosen if name in STANDARD or name in columns
        ]:
            heading, reading = self._chosen[name], self._readings.get(name)
            taken.append(name if heading == name else f"{name} from {heading}")
            if reading and reading.fault:
                remarks.append(f"Not read: {taken.pop()}, since {reading.fault}")
            elif reading and reading.written_unit != reading.unit:
                taken[-1] += f" in {reading.written_unit}"
            if reading and reading.is_open:
                questions.append(reading.choice)
            elif reading and reading.choice:
                remarks.append(f"{heading} is used, but {reading.choice}")
        if questions:
            raise AstrosiftError(f"In the catalogue, {'. Also, '.join(questions)}.")
        taken += [self._positions.describe()] if self._positions else []
        return [f"Columns read: {', '.join(taken)}", *remarks]

    def own_columns(self) -> dict[str, Any]:
        """Return the table's columns for the results, apart from those that they repeat.

        If the table holds earlier results, the names of those begin with ``earlier_``.
        """
        repeated = [
            heading
            for name, heading in self._chosen.items()
            if name in ("name", "path", "group", "split") and heading.lower() == name
        ]
        if self._positions and self._positions.is_as_written:
            repeated += [
                x for x in self._positions.headings if x.lower() in ("ra", "dec")
            ]
        size = self._readings.get("size")
        if size and size.heading == "size" and not size.notes:
            repeated += ["size"] * (
                cells_of(self.table["size"]) == size.cells(range(len(self)))
            )
        headings = {name: x for name, x in self._given.items() if x not in repeated}
        for name in [name for name, one in headings.items() if name != one]:
            if {*cells_of(self.table[headings[name]])} <= {None}:
                del headings[name]  # earlier results say that it was never given
        for heading in answer_columns(self.table):
            name = f"earlier_{heading}"
            while name in headings:
                name = f"earlier_{name}"
            headings[name] = heading
        return {name: carried(self.table, one) for name, one in headings.items()}

    def _choose_columns(self) -> None:
        """Find each declared column that was not mapped, and read those of numbers."""
        taken = self._positions.headings if self._positions else ()
        given = {
            name: self.table[x] for name, x in self._given.items() if x not in taken
        }
        for name, declared in self._declared.items():
            heading = self._chosen.get(name)
            if name in self._left_out or (heading and not declared.is_number):
                continue
            if not declared.is_number:
                if found := text_heading(name, declared, given):
                    self._chosen[name] = self._given[found]
            elif reading := (
                Reading(name, declared, self.table.columns, heading)
                if heading
                else Reading.find(name, declared, given)
            ):
                self._readings[name], self._chosen[name] = reading, reading.heading
                if reading.fault and (name == "size" or declared.option):
                    raise AstrosiftError(
                        f"{reading.fault}. Write it as astropy does, as in "
                        f"{declared.unit}, or give --column {name}=none."
                    )

    def _check_path(self, *, is_mapped: bool) -> None:
        """Drop a heading such as FILE, which could mean anything, if no file bears it out."""
        heading = self._chosen.get("path")
        if self._positions or "name" in self._chosen:
            is_vague = (
                heading and not is_mapped and stem(without_suffix(heading)) != "path"
            )
            files = (file for row in self.files() for file in row) if is_vague else ()
            if is_vague and not any(os.access(file, os.F_OK) for file in files):
                del self._chosen["path"]
                self._remarks.append(
                    f"Not read: {heading}, since no such files are in {self._folder}. To "
                    f"have it read, give --column path={heading}"
                )
        elif not heading:
            raise AstrosiftError(
                "The catalogue needs a column called name, path, or ra and dec, but has "
                f"{', '.join(self.table.colnames)}. Map one with --column name=HEADING."
            )

    def _note_rounded_identifiers(self) -> None:
        """Note the identifiers that were saved as real numbers, which lack digits."""
        named = (
            x for x in self._given.values() if IDENTIFIER.search(without_suffix(x))
        )
        for heading in dict.fromkeys(filter(None, (self._chosen.get("name"), *named))):
            note = f"{heading} was already rounded in the file; save it as text"
            if rows := _rounded_rows(self.table[heading]):
                self._notes.setdefault("name", {}).update(dict.fromkeys(rows, note))
                self._remarks.append(note)

    def _block(self, number: int) -> list[tuple[Any, ...]]:
        """Return the position and the cells of each of some rows."""
        if (block := self._blocks.get(number)) is None:
            rows = range(len(self))[number * BLOCK : (number + 1) * BLOCK]
            places = (
                self._positions.degrees(rows) if self._positions else [None] * len(rows)
            )
            cells = (self._cells(name, rows) for name in self._headings)
            block = list(zip(places, *cells, strict=True))
            # A run reads ahead, and then comes back to record what it has finished.
            self._blocks = dict([*self._blocks.items()][-9:]) | {number: block}
        return block

    def _cells(self, name: str, rows: range) -> list[Any]:
        if name in self._readings:
            return self._readings[name].cells(rows)
        kind = str if name in TEXT_COLUMNS else float if name in self._units else None
        return cells_of(self.table[self._headings[name]][rows.start : rows.stop], kind)

    def _files(self, cell: str | None) -> tuple[Path, ...]:
        names = cell.replace("\\", "/").split(PATH_SEPARATOR) if cell else ()
        paths = [self._folder / Path(name.strip()).expanduser() for name in names]
        return tuple(file for path in paths for file in files_in(path) or [path])

    @functools.cached_property
    def _prefix(self) -> str | None:
        prefixes = self._declared["name"].prefixes
        heading = without_suffix(self._chosen["name"])
        return next(
            map(prefixes.get, matching_headings((heading,), (*prefixes,))), None
        )


def _rounded_rows(column: Any) -> list[int]:
    """Return the rows whose numbers are too long to be exact as they are held."""
    if not isinstance(column, np.ndarray) or column.dtype.kind in "iu":
        return []
    cells = enumerate(np.ma.asarray(column).tolist())
    if column.dtype.kind == "f":
        longest = 2 / float(np.finfo(column.dtype).eps)
        return [
            row for row, cell in cells if isinstance(cell, float) and cell > longest
        ]
    return [row for row, cell in cells if _ROUNDED.fullmatch(str(cell))]
