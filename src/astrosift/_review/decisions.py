"""The catalogue of a person's decisions."""

import csv
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from .._base.column_names import column_key
from .._base.exceptions import AstrosiftError
from .._base.files import atomic_path
from .._input.catalog import PATH_SEPARATOR
from .._input.delimited import guard_formula, with_decimal_point
from .._input.tables import read_table

# A name does not come first, where one that begins with # would read as a comment.
COLUMNS = ("label", "model_label", "name", "note", "decided", "model", "split")
NUMBERS = ("ra", "dec", "size", "numax", "dnu")
LOCK_WAIT = 10  # seconds

_STANDARD = {column_key(name): name for name in (*COLUMNS, *NUMBERS, "path", "group")}
_SIGNED_NUMBER = re.compile(r"[+-]\d+\.?\d*([eE][+-]?\d+)?")

Cells = dict[str, str]
Identity = tuple[str, ...]


class Decision(NamedTuple):
    """A person's label and note. With neither, nothing is decided."""

    label: str = ""
    note: str = ""


class ConflictError(AstrosiftError):
    """A decision would replace one that its maker has not seen."""


def absolute_paths(paths: str, folder: Path) -> str:
    """Return a ``path`` cell that holds wherever its catalogue is kept."""
    parts = filter(None, paths.split(PATH_SEPARATOR))
    return PATH_SEPARATOR.join(os.path.normpath(folder / part) for part in parts)


def identify(cells: Mapping[str, str], folder: Path) -> Identity:
    """Return what tells a source from others, even after a spreadsheet's rounding."""
    place = [f"{float(cells[key]):.4f}" for key in ("ra", "dec") if cells.get(key)]
    name = " ".join(cells["name"].split())
    return name, absolute_paths(cells.get("path", ""), folder), *place


class DecisionsFile:
    """A CSV file with a row for each decided source, which several reviews may share."""

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self._lock = FileLock(self.path.with_name(f".{self.path.name}.lock"), LOCK_WAIT)
        self._content = b""
        self._rows: list[tuple[Identity, Cells]] = []

    def read(self) -> dict[Identity, Decision]:
        """Return the decisions that are on disk now."""
        with self._lock:
            self._refresh()
            return {identity: _decision(cells) for identity, cells in self._rows}

    def record(self, cells: Cells, seen: Decision) -> None:
        """Put a source's row on disk, in place of the decision that was ``seen``."""
        identity = identify(cells, self.path.parent)
        with self._lock:
            self._refresh()
            earlier = dict(self._rows).get(identity, {})
            if _decision(earlier) not in (seen, _decision(cells)):
                raise ConflictError(
                    f"{cells['name']} was changed elsewhere in the meantime. That "
                    "decision is shown now; choose again to replace it."
                )
            rows = [row for row in self._rows if row[0] != identity]
            if any(_decision(cells)):
                rows.append((identity, earlier | cells))  # with any added columns
            self._write([row for _, row in rows])
            self._content, self._rows = self.path.read_bytes(), rows

    def _refresh(self) -> None:
        content = self.path.read_bytes() if self.path.exists() else b""
        if content != self._content:
            self._rows = self._parse() if content else []
            self._content = content

    def _parse(self) -> list[tuple[Identity, Cells]]:
        table = read_table(self.path, lambda name: column_key(name) in _STANDARD)
        names = [_STANDARD.get(column_key(name), name) for name in table.colnames]
        if not {"name", "label", "model_label"} <= set(names):
            raise AstrosiftError(
                f"{self.path} is not a file of decisions, which has the columns name, "
                "label and model_label; choose another with -o."
            )
        rows = []
        for values in table.iterrows():
            cells = dict(zip(names, map(str, values), strict=True))
            for name in cells.keys() & NUMBERS:
                cells[name] = with_decimal_point(cells[name])
            try:
                rows.append((identify(cells, self.path.parent), cells))
            except ValueError:
                raise AstrosiftError(
                    f"In {self.path}, ra and dec of {cells['name']} must be degrees."
                ) from None
        return rows

    def _write(self, rows: list[Cells]) -> None:
        names = dict.fromkeys([*COLUMNS, *(name for row in rows for name in row)])
        with (
            atomic_path(self.path) as temporary,
            temporary.open("w", encoding="utf-8", newline="") as file,
        ):
            if self.path.exists():
                temporary.chmod(self.path.stat().st_mode)
            writer = csv.writer(file)
            writer.writerow(map(guard_formula, names))
            writer.writerows([_cell(row, name) for name in names] for row in rows)
            file.flush()
            os.fsync(file.fileno())
        if os.name == "posix":  # the renaming, too, must outlast a power cut
            folder = os.open(self.path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)


def _decision(cells: Cells) -> Decision:
    return Decision(cells.get("label", ""), cells.get("note", ""))


def _cell(row: Cells, name: str) -> str:
    text = row.get(name, "")
    is_number = name not in COLUMNS and _SIGNED_NUMBER.fullmatch(text)
    return text if is_number else guard_formula(text)
