"""The file of decisions as text, which the user may have edited."""

import csv
import io
import itertools
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from .._base.column_names import column_key
from .._base.files import atomic_path
from .._data.source_cells import with_decimal_point
from .._input.delimited import guard_formula, unguard
from .._input.earlier_results import WHERE
from .._registry.registry import registry

# A name does not come first, where one that begins with # would read as a comment.
COLUMNS = ("label", "model_label", "name", "note", "decided", "model", "split")
STANDARD = {column_key(name): name for name in (*COLUMNS, *WHERE)}
REMARK = ""  # the key of what follows a row's last column

_SIGNED_NUMBER = re.compile(r"[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
# A comment or an empty line. A spreadsheet quotes a comment that holds a comma.
_NO_ROW = re.compile(r'\s*"?#|[\s,;]*$')

Cells = dict[str, str]


@dataclass
class Sheet:
    """The lines above the headings, the headings, and the rows and comments below."""

    preamble: list[str] = field(default_factory=list)
    headings: list[str] = field(default_factory=lambda: list(COLUMNS))
    lines: list[Cells | str] = field(default_factory=list)

    @classmethod
    def parse(cls, text: str) -> Self:
        """Return a file's content, or raise `ValueError` or `csv.Error`."""
        sheet, lines = cls(), io.StringIO(text, newline=None)
        for line in lines:
            delimiter = max(",;\t", key=line.count)
            headings = _headings(next(csv.reader([line], delimiter=delimiter)))
            if {"name", "label", "model_label"} <= set(headings):
                break
            sheet.preamble.append(line.rstrip("\n"))
        else:
            raise ValueError("it lacks the columns name, label and model_label")
        if len(set(headings)) < len(headings):
            raise ValueError(
                f"two columns are called {max(headings, key=headings.count)}"
            )
        sheet.headings = headings
        numbers = {"ra", "dec", "size", *registry().columns}.intersection(headings)
        for line in lines:
            if _NO_ROW.match(line):
                sheet.lines.append(line.rstrip("\n"))
                continue
            record = itertools.chain([line], lines)  # a quoted cell may span lines
            values = next(csv.reader(record, delimiter=delimiter, strict=True))
            row = dict(
                zip(headings, map(unguard, map(str.strip, values)), strict=False)
            )
            row |= {name: with_decimal_point(row.get(name, "")) for name in numbers}
            remark = delimiter.join(values[len(headings) :]).strip(delimiter)
            sheet.lines.append(row | {REMARK: remark})
        return sheet

    @property
    def rows(self) -> list[Cells]:
        return [line for line in self.lines if isinstance(line, dict)]

    def replace(self, row: Cells, *comments: str) -> None:
        """Take out a row, and put any comments in its place."""
        place = [line is row for line in self.lines].index(True)
        self.lines[place : place + 1] = comments

    def write(self, path: Path) -> bytes:
        """Return the content, once a power cut can no longer take it from a file."""
        used = (name for row in self.rows for name in row if name != REMARK)
        self.headings = list(dict.fromkeys([*self.headings, *COLUMNS, *used]))
        writer = csv.writer(text := io.StringIO())
        header = dict(zip(self.headings, self.headings, strict=True))
        for line in [*self.preamble, header, *self.lines]:
            if isinstance(line, str):
                text.write(f"{line}\r\n")
            else:
                cells = [_cell(line, name) for name in self.headings]
                writer.writerow([*cells, *filter(None, [line.get(REMARK)])])
        with atomic_path(path) as temporary, temporary.open("wb") as file:
            file.write(content := text.getvalue().encode())
            file.flush()
            os.fsync(file.fileno())
        if os.name == "posix":  # the names of this file and of its history, too
            folder = os.open(path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)
        return content


def _headings(cells: list[str]) -> list[str]:
    """Return a line's headings. One of ours gets its usual name, unless that is taken."""
    names = [unguard(cell.strip()) for cell in cells]
    while names and not names[-1]:
        names.pop()
    for index, name in enumerate(names):
        usual = STANDARD.get(column_key(name), name or f"col{index + 1}")
        names[index] = name if usual in names else usual
    return [] if _NO_ROW.match("".join(cells)) else names


def _cell(row: Cells, name: str) -> str:
    text = row.get(name, "")
    is_number = name not in COLUMNS and _SIGNED_NUMBER.fullmatch(text)
    return text if is_number else guard_formula(text)
