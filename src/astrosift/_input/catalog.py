"""Catalogues: tables whose rows are sources."""

import dataclasses
import functools
import os
import re
from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import astropy.units as u
import numpy as np
from astropy.table import Column, MaskedColumn, Table

from .._base.column_names import matching_headings, stem, without_suffix
from .._base.exceptions import AstrosiftError
from .._base.files import files_in
from .._base.units import parse_unit, unit_of
from .._data.source import Source
from .._data.source_cells import Reading, Row, cells_of
from .._registry.registry import registry
from .columns import (
    POSITION_COLUMNS,
    STANDARD,
    TEXT_COLUMNS,
    declared_columns,
    mapped_columns,
    meaning_of,
    text_heading,
    usual_name,
)
from .delimited import IDENTIFIER, WHOLE_NUMBER
from .earlier_results import answer_columns, given_columns, is_verdict
from .positions import find_positions, is_position, split_position
from .tables import read_table

PATH_SEPARATOR = "|"
BLOCK = 500  # rows whose cells are taken out of the table together
_FIELDS = "name", "path", "size", "label"
_ROUNDED = re.compile(r"\d(\.\d+)?[eE]\+?(1[5-9]|2\d)")
_WHOLE_OR_EMPTY = re.compile(f"|{WHOLE_NUMBER}")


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
        self.table, self.path = _as_table(catalog, columns or {})
        self._folder = self.path.parent if self.path else Path.cwd()
        self._declared, self._given = declared_columns(), given_columns(self.table)
        asked = mapped_columns(columns or {}, self.table.colnames)
        angles = {name: asked.pop(name) for name in POSITION_COLUMNS if name in asked}
        self._positions = find_positions(self.table, [*self._given.values()], angles)
        self._left_out = [name for name, heading in asked.items() if not heading]
        self._chosen = {name: heading for name, heading in asked.items() if heading}
        self._readings: dict[str, Reading] = {}
        self._remarks: list[str] = []
        self._choose_columns()
        self._check_path(is_mapped="path" in asked)
        self._notes = {name: x.notes for name, x in self._readings.items() if x.notes}
        self._note_rounded_identifiers()
        # No step mistakes these parts of earlier results for the user's values.
        verdicts = {one: one for one in self.table.colnames if is_verdict(one)}
        self._headings = verdicts | self._given | self._chosen
        for name in *self._left_out, "ra", "dec":
            self._headings.pop(name, None)
        self._others = [name for name in self._headings if name not in _FIELDS]
        units = {name: unit_of(self.table[x], x) for name, x in self._headings.items()}
        units |= {name: one.unit for name, one in self._readings.items()}
        unusable = u.UnrecognizedUnit | None
        self._units = {k: x for k, x in units.items() if not isinstance(x, unusable)}
        self._blocks: dict[int, list[tuple[Any, ...]]] = {}

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[one] for one in range(len(self))[index]]
        index = range(len(self))[index]
        block, line = divmod(index, BLOCK)
        place, name, path, size, label, *row = self._block(block)[line]
        pairs = zip(self._others, row, strict=True)
        cells = {key: cell for key, cell in pairs if cell is not None}
        notes = {key: one[index] for key, one in self._notes.items() if index in one}
        blank = [key for key in self._others if key not in cells] + self._left_out
        files = self._files(path) if path else ()
        known = {"label": label, "files": files, "cell_notes": notes}
        known |= {"meta": Row(cells, self._units, True), "blank_columns": blank}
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
        for name in filter({*STANDARD, *columns}.__contains__, self._chosen):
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
        kept = "name", "path", "group", "split"
        repeated = [x for k, x in self._chosen.items() if k in kept and x.lower() == k]
        if (at := self._positions) and at.is_as_written:
            repeated += [x for x in at.headings if x.lower() in ("ra", "dec")]
        size = self._readings.get("size")
        if size and size.heading == "size" and not size.notes:
            is_same = cells_of(self.table["size"]) == size.cells(range(len(self)))
            repeated += ["size"] if is_same else []
        headings = {name: x for name, x in self._given.items() if x not in repeated}
        for name in [name for name, one in headings.items() if name != one]:
            if {*cells_of(self.table[headings[name]])} <= {None}:
                del headings[name]  # earlier results say that it was never given
        for heading in answer_columns(self.table):
            name = f"earlier_{heading}"
            while name in headings:
                name = f"earlier_{name}"
            headings[name] = heading
        return {name: _carried(self.table, one) for name, one in headings.items()}

    def _choose_columns(self) -> None:
        """Find each declared column that was not mapped, and read those of numbers."""
        taken = self._positions.headings if self._positions else ()
        given = {k: self.table[x] for k, x in self._given.items() if x not in taken}
        for name, declared in self._declared.items():
            heading = self._chosen.get(name)
            if name in self._left_out:
                continue
            if not declared.is_number:
                if not heading and (found := text_heading(name, declared, given)):
                    self._chosen[name] = self._given[found]
            elif heading:
                columns = self.table.columns
                self._readings[name] = Reading(name, declared, columns, heading)
            elif reading := Reading.find(name, declared, given):
                self._readings[name], self._chosen[name] = reading, reading.heading
        for name, reading in self._readings.items():
            if reading.fault and (name == "size" or self._declared[name].option):
                raise AstrosiftError(
                    f"{reading.fault}. Write it as astropy does, as in "
                    f"{self._declared[name].unit}, or give --column {name}=none."
                )

    def _check_path(self, *, is_mapped: bool) -> None:
        """Drop a heading such as FILE, which could mean anything, if no file bears it out."""
        heading = self._chosen.get("path")
        has_more = self._positions or "name" in self._chosen
        if not (heading or has_more):
            raise AstrosiftError(
                "The catalogue needs a column called name, path, or ra and dec, but has "
                f"{', '.join(self.table.colnames)}. Map one with --column name=HEADING."
            )
        is_plain = not heading or is_mapped or stem(without_suffix(heading)) == "path"
        if is_plain or not has_more or any(map(os.path.exists, chain(*self.files()))):
            return
        del self._chosen["path"]
        self._remarks.append(
            f"Not read: {heading}, since no such files are in {self._folder}. To have it "
            f"read, give --column path={heading}"
        )

    def _note_rounded_identifiers(self) -> None:
        """Note the identifiers that were saved as real numbers, which lack digits."""
        given = self._given.values()
        named = (one for one in given if IDENTIFIER.search(without_suffix(one)))
        for heading in dict.fromkeys(filter(None, (self._chosen.get("name"), *named))):
            note = f"{heading} was already rounded in the file; save it as text"
            if rows := _rounded_rows(self.table[heading]):
                self._notes.setdefault("name", {}).update(dict.fromkeys(rows, note))
                self._remarks.append(note)

    def _block(self, number: int) -> list[tuple[Any, ...]]:
        """Return the position and the cells of each of some rows."""
        if (block := self._blocks.get(number)) is None:
            rows = range(len(self))[number * BLOCK : (number + 1) * BLOCK]
            at = self._positions
            places = at.degrees(rows) if at else [None] * len(rows)
            cells = (self._cells(name, rows) for name in (*_FIELDS, *self._others))
            block = list(zip(places, *cells, strict=True))
            # Only the latest are kept, since a row's cells take far more room like this.
            self._blocks = dict([*self._blocks.items()][-9:]) | {number: block}
        return block

    def _cells(self, name: str, rows: range) -> list[Any]:
        if name in self._readings:
            return self._readings[name].cells(rows)
        if name not in self._headings:
            return [None] * len(rows)
        kind = str if name in TEXT_COLUMNS else float if name in self._units else None
        column = self.table[self._headings[name]]
        return cells_of(column, kind, slice(rows.start, rows.stop))

    def _files(self, cell: str | None) -> tuple[Path, ...]:
        names = cell.replace("\\", "/").split(PATH_SEPARATOR) if cell else ()
        paths = [self._folder / Path(name.strip()).expanduser() for name in names]
        return tuple(file for path in paths for file in files_in(path) or [path])

    @functools.cached_property
    def _prefix(self) -> str | None:
        prefixes = self._declared["name"].prefixes
        heading = without_suffix(self._chosen["name"])
        found = matching_headings((heading,), tuple(prefixes))
        return prefixes[found[0]] if found else None


def _rounded_rows(column: Any) -> list[int]:
    """Return the rows whose numbers are too long to be exact as they are held."""
    if not isinstance(column, np.ndarray) or column.dtype.kind in "iu":
        return []
    cells = np.ma.asarray(column)
    if column.dtype.kind == "f":
        return np.ma.nonzero(cells > 2 / np.finfo(column.dtype).eps)[0].tolist()
    return [row for row, x in enumerate(cells.tolist()) if _ROUNDED.fullmatch(str(x))]


def _as_table(catalog: Any, asked: Mapping[str, str]) -> tuple[Table, Path | None]:
    """Return the table that a file, a registered name or an object holds, and its file."""
    if isinstance(catalog, str) and catalog in registry().names("catalog"):
        return registry().get("catalog", catalog)(), None
    if hasattr(catalog, "to_records"):
        return Table.from_pandas(catalog), None
    if not isinstance(catalog, str | Path):
        return Table(catalog), None
    path = Path(catalog).expanduser().absolute()
    mapped = {stem(heading): usual_name(name) for name, heading in asked.items()}
    declared = declared_columns()

    def meaning(heading: str) -> str | None:
        return mapped.get(stem(heading)) or meaning_of(heading, declared)

    @functools.cache
    def is_known(heading: str) -> bool:
        is_plain = stem(heading) == "sourceid" or is_position(heading)
        return is_plain or bool(meaning(heading))

    def is_text(heading: str) -> bool:
        return not heading or meaning(heading) in TEXT_COLUMNS

    table = read_table(path, is_known, as_text=is_text)
    is_bare = all(re.fullmatch(r"col\d+", name) for name in table.colnames)
    if is_bare and _is_text_file(table) and not any(map(is_known, table.colnames)):
        return _list_of_targets(table, path), path
    return table, path


def _is_text_file(table: Table) -> bool:
    return "decimal_comma" in table.meta


def _list_of_targets(table: Table, path: Path) -> Table:
    """Return a table without a header, if each line is one name or each one position."""
    if table.colnames == ["col1"]:
        lines = table["col1"].tolist()
        if all(map(split_position, lines)):
            return Table([Column(lines, "coord", meta={"frame": "icrs"})])
        # Several words with a measurement among them are a row of some other table.
        if not any(re.search(r"[;|\t]|\s[+-]?\d+[.,]\d+(\s|$)", one) for one in lines):
            return Table({"name": lines})
    above = [line for line in table.meta["comments"] if line.strip()][-1:]
    first = above or [" ".join(map(str, row)) for row in table[:1]]
    raise AstrosiftError(
        f"{path} cannot be read as a catalogue: no line is a header with a known "
        f"heading (the nearest is '{''.join(first)[:200]}'). It needs a column called "
        "name, path, or ra and dec; map one with --column name=HEADING."
    )


def _carried(table: Table, heading: str) -> Any:
    """Return a column in a form that every format of the results can hold."""
    if not isinstance(column := table[heading], Column):
        return column
    # Names and labels were read as text, although they may be whole numbers.
    is_text = _is_text_file(table) and column.dtype.kind == "U" and any(column)
    if is_text and all(map(_WHOLE_OR_EMPTY.fullmatch, column)):
        numbers = [int(cell or 0) for cell in column]
        return MaskedColumn(numbers, mask=column == "", dtype=np.int64)
    if column.dtype == object and not any(isinstance(c, np.ndarray) for c in column):
        cells = column.tolist()
        empty = [cell is None for cell in cells]
        texts = [c.decode() if isinstance(c, bytes) else str(c) for c in cells]
        about = {"unit": column.unit, "description": column.description}
        column = MaskedColumn(texts, dtype=str, mask=empty, **about)
    elif column.dtype.kind in "SM":
        column = column.astype(str)
    column = column.copy(copy_data=False)
    written = column.meta.get("unit", "")
    # What it says of its file, such as references to other elements, no longer holds.
    column.meta = {"ucd": column.meta["ucd"]} if "ucd" in column.meta else {}
    if written and column.dtype.kind in "iuf":
        column.unit = parse_unit(written)
    return column
