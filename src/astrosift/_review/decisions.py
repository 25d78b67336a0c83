"""The catalogue of a person's decisions."""

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from .._base.exceptions import AstrosiftError
from .._input.catalog import PATH_SEPARATOR
from .sheet import Cells, Sheet

LOCK_WAIT = 10  # seconds

Identity = tuple[str, ...]


class Decision(NamedTuple):
    """A person's label and note. With neither, nothing is decided."""

    label: str = ""
    note: str = ""


class Placed(NamedTuple):
    """A source's row, which is empty if it has none, and the line for it."""

    cells: Cells
    line: int


class ConflictError(AstrosiftError):
    """A change would replace something that its maker has not seen."""


class MissingFileError(AstrosiftError):
    """The file of decisions is no longer where it was."""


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
    """A CSV file with a row for each decided source, which several reviews may share.

    The user may edit it at any time, and what they add to it is kept.

    Attributes
    ----------
    is_missing : bool
        Whether it has gone since it was read. Its decisions are still remembered.
    """

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self.is_missing = self._has_warned = False
        self._lock = FileLock(self.path.with_name(f".{self.path.name}.lock"), LOCK_WAIT)
        self._content = b""
        self._sheet = Sheet()
        self._identities: list[Identity | None] = []  # of its lines; a comment has none

    def read(self) -> dict[Identity, Decision]:
        """Return the decisions that are on disk now."""
        with self._lock:
            self._refresh()
            rows = self._rows().items()
            return {
                key: _decision(row) for key, (row, _) in rows if any(_decision(row))
            }

    def record(self, source: Cells, decided: Cells, seen: Decision) -> Placed:
        """Put a decision on disk, in place of the one that was ``seen``.

        The cells of ``source`` fill only those that the row lacks, since the user may
        have changed them. Returns what `restore` needs to undo this.
        """
        with self._lock:
            earlier = self._find(source, seen, _decision(decided))
            if _decision(earlier.cells) != _decision(decided):
                row = source | _filled(earlier.cells) | decided
                self._put(source, row, earlier.line, ours=source | decided)
            return earlier

    def restore(
        self, source: Cells, decided: Cells, earlier: Placed, seen: Decision
    ) -> None:
        """Undo the `record` of ``decided``, unless the decision is no longer ``seen``."""
        with self._lock:
            now = self._find(source, seen, _decision(earlier.cells))
            was = {name: earlier.cells.get(name, "") for name in decided}
            row = earlier.cells | _filled(now.cells) | was
            line = now.line if now.cells else earlier.line
            self._put(source, row, line, ours=source | was)

    def _find(self, source: Cells, *expected: Decision) -> Placed:
        self._refresh()
        if self.is_missing and not self._has_warned:
            self._has_warned = True
            raise MissingFileError(
                f"{self.path.name} has been moved, emptied or deleted. Put it back, or "
                "choose again to write it anew with all the decisions that it had."
            )
        absent = Placed({}, len(self._identities))
        found = self._rows().get(identify(source, self.path.parent), absent)
        if _decision(found.cells) not in expected:
            raise ConflictError(
                f"{source['name']} was changed elsewhere in the meantime, and that "
                "decision is shown now."
            )
        return found

    def _put(self, source: Cells, row: Cells, line: int, *, ours: Cells) -> None:
        """Write a row. One that says nothing, and has nothing of the user's, goes."""
        identity = identify(source, self.path.parent)
        pairs = zip(self._identities, self._sheet.lines, strict=True)
        lines = [pair for pair in pairs if pair[0] != identity]
        if any(_decision(row)) or _filled(row).keys() - ours.keys():
            lines.insert(line, (identity, row))
        sheet = dataclasses.replace(self._sheet, lines=[one for _, one in lines])
        sheet.write(self.path)
        self._sheet, self._identities = sheet, [one for one, _ in lines]
        self._content = self.path.read_bytes()
        self.is_missing = self._has_warned = False

    def _rows(self) -> dict[Identity, Placed]:
        pairs = enumerate(zip(self._identities, self._sheet.lines, strict=True))
        return {
            identity: Placed(cells, line)
            for line, (identity, cells) in pairs
            if identity and isinstance(cells, dict)
        }

    def _refresh(self) -> None:
        content = self.path.read_bytes() if self.path.exists() else b""
        self.is_missing = bool(self._content) and not content
        self._has_warned &= self.is_missing
        if content and content != self._content:
            sheet = Sheet.read(self.path)
            self._identities = list(map(self._identify, sheet.lines))
            self._sheet, self._content = sheet, content

    def _identify(self, line: Cells | str) -> Identity | None:
        try:
            return None if isinstance(line, str) else identify(line, self.path.parent)
        except ValueError as error:
            raise AstrosiftError(
                f"In {self.path}, ra and dec must be degrees: {error}."
            ) from None


def _decision(cells: Cells) -> Decision:
    return Decision(cells.get("label", ""), cells.get("note", ""))


def _filled(cells: Cells) -> Cells:
    return {name: cell for name, cell in cells.items() if cell}
