"""The file of decisions as text, which the user may have edited."""

import csv
import io
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from .._base.column_names import column_key
from .._base.exceptions import AstrosiftError
from .._base.files import atomic_path
from .._data.source_cells import with_decimal_point
from .._input.cells import guard_formula
from .._input.delimited import decode
from .._input.tables import read_table
from .._registry.registry import registry
from .._report.listing import WHERE

# A name does not come first, where one that begins with # would read as a comment.
COLUMNS = ("label", "model_label", "name", "note", "decided", "model", "split")
STANDARD = {column_key(name): name for name in (*COLUMNS, *WHERE)}

_SIGNED_NUMBER = re.compile(r"[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_COMMENT = re.compile(r'\s*"?#')  # a spreadsheet quotes one that holds a comma

Cells = dict[str, str]


@dataclass
class Sheet:
    """The comments above the headings, the headings, and the rows and comments below."""

    preamble: list[str] = field(default_factory=list)
    headings: list[str] = field(default_factory=lambda: list(COLUMNS))
    lines: list[Cells | str] = field(default_factory=list)

    @classmethod
    def read(cls, path: Path) -> Self:
        """Return a file's content, with our columns under their usual names."""
        table = read_table(path, lambda name: column_key(name) in STANDARD)
        names = [STANDARD.get(column_key(name), name) for name in table.colnames]
        if not {"name", "label", "model_label"} <= set(names):
            raise AstrosiftError(
                f"{path} is not a file of decisions, which has the columns name, "
                "label and model_label; choose another with -o."
            )
        sheet = cls(headings=names)
        numbers = {"ra", "dec", "size", *registry().columns}.intersection(names)
        for values in table.iterrows():
            cells = dict(zip(names, map(str, values), strict=True))
            cells |= {name: with_decimal_point(cells[name]) for name in numbers}
            sheet.lines.append(cells)
        for records_above, comment in reversed(_comments(decode(path.read_bytes()))):
            if records_above:
                sheet.lines.insert(records_above - 1, comment)
            else:
                sheet.preamble.insert(0, comment)
        return sheet

    def write(self, path: Path) -> None:
        """Replace a file, so that a power cut leaves the old one or the new."""
        rows = (line for line in self.lines if isinstance(line, dict))
        used = (name for row in rows for name in row)
        self.headings = list(dict.fromkeys([*self.headings, *COLUMNS, *used]))
        with (
            atomic_path(path) as temporary,
            temporary.open("w", encoding="utf-8", newline="") as file,
        ):
            writer = csv.writer(file)
            file.writelines(f"{comment}\r\n" for comment in self.preamble)
            writer.writerow(map(guard_formula, self.headings))
            for line in self.lines:
                if isinstance(line, dict):
                    writer.writerow(_cell(line, name) for name in self.headings)
                else:
                    file.write(f"{line}\r\n")
            file.flush()
            os.fsync(file.fileno())
        if os.name == "posix":  # the renaming, too, must outlast a power cut
            folder = os.open(path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)


def _comments(text: str) -> list[tuple[int, str]]:
    """Return each comment, with the number of rows above it, the headings included."""
    comments, records, is_in_quotes = [], 0, False
    for line in io.StringIO(text, newline=None):
        if not is_in_quotes and _COMMENT.match(line):
            comments.append((records, line.rstrip("\n")))
            continue
        records += not is_in_quotes and bool(line.strip(" ,;\t\n"))
        is_in_quotes ^= line.count('"') % 2 == 1
    return comments


def _cell(row: Cells, name: str) -> str:
    text = row.get(name, "")
    is_number = name not in COLUMNS and _SIGNED_NUMBER.fullmatch(text)
    return text if is_number else guard_formula(text)
