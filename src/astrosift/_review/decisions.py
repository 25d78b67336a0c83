"""A person's decisions: their history, and the catalogue that shows the latest.

The history, which is only appended to, is the store. The user may edit the catalogue at
any time, so each use of it begins by reconciling the two. A row's stamp, ``decided``,
tells which entry it was made from, and thus an edit from an old copy that an editor has
saved again.
"""

import csv
import json
import logging
import os
import shutil
import textwrap
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from .._base.exceptions import AstrosiftError
from .._input.catalog import PATH_SEPARATOR
from .._input.delimited import decode
from .sheet import Cells, Sheet

log = logging.getLogger(__name__)

LOCK_WAIT = 10  # seconds

Identity = tuple[str, ...]


class Decision(NamedTuple):
    """A person's label and note. With neither, nothing is decided."""

    label: str = ""
    note: str = ""


class Entry(NamedTuple):
    """A line of JSON: a source, what was decided, and the page's key for undoing it."""

    source: Cells
    decided: Cells
    key: str = ""

    @property
    def decision(self) -> Decision:
        return Decision(self.decided.get("label", ""), self.decided.get("note", ""))

    @property
    def stamp(self) -> str:
        """When it was decided. An edit by hand leaves this as it was."""
        return self.decided.get("decided", "")

    def is_like(self, other: "Entry") -> bool:
        return (self.decision, self.stamp) == (other.decision, other.stamp)


UNDECIDED = Entry({}, {})


class ConflictError(AstrosiftError):
    """A change would replace something that its maker has not seen."""

    def __init__(self, source: Cells) -> None:
        super().__init__(
            f"{source['name']} was changed elsewhere in the meantime, and that "
            "decision is shown now."
        )


def absolute_paths(paths: str, folder: Path) -> str:
    """Return a ``path`` cell that holds wherever its catalogue is kept."""
    parts = filter(None, paths.split(PATH_SEPARATOR))
    return PATH_SEPARATOR.join(os.path.normpath(folder / part) for part in parts)


def identify(cells: Mapping[str, str], folder: Path) -> Identity:
    """Return what tells a source from others, even after a spreadsheet's rounding."""
    place = [f"{float(cells[key]):.4f}" for key in ("ra", "dec") if cells.get(key)]
    name = " ".join(cells.get("name", "").split())
    return name, absolute_paths(cells.get("path", ""), folder), *place


def filled(cells: Cells) -> Cells:
    """Return the cells that are not empty."""
    return {name: cell for name, cell in cells.items() if cell}


class DecisionsFile:
    """A CSV file with a row for each decided source, which several reviews may share.

    ``complete`` takes a row and its identity, and returns the cells to mend in it.
    """

    def __init__(
        self, path: Path, complete: Callable[[Cells, Identity], Cells] = lambda *_: {}
    ) -> None:
        self.path, self._complete = path.resolve(), complete
        self.history_path = self.path.with_name(f"{self.path.name}.history")
        self._lock = FileLock(self.path.with_name(f".{self.path.name}.lock"), LOCK_WAIT)
        self._reconciled: tuple[bytes, bytes] | None = None  # the two files' content
        self._sheet = Sheet()
        self._rows: dict[Identity, Cells] = {}
        self._history: dict[Identity, list[Entry]] = {}
        self._notices: list[str] = []

    def read(self) -> dict[Identity, Decision]:
        """Return the decisions that are on disk now."""
        with self._lock:
            self._reconcile()
            latest = {key: one[-1].decision for key, one in self._history.items()}
        return {key: decision for key, decision in latest.items() if any(decision)}

    def take_notices(self) -> list[str]:
        """Return what the user has yet to be told about the files."""
        with self._lock:
            notices, self._notices = self._notices, []
        return list(dict.fromkeys(notices))

    def record(self, entry: Entry, seen: Decision) -> None:
        """Put a decision on disk, in place of the one that was ``seen``."""
        with self._lock:
            entries = self._entries(entry.source)
            # A page that got no answer uses its key again.
            own = [one for one in entries if entry.key and one.key == entry.key]
            if any(one.decision == entry.decision for one in own):
                return
            latest = entries[-1]
            if latest not in own and latest.decision not in (seen, entry.decision):
                raise ConflictError(entry.source)
            row = filled(self._rows.get(self._identify(entry.source), {}))
            source = {name: row.get(name, cell) for name, cell in entry.source.items()}
            self._commit(entry._replace(source=source))

    def undo(self, source: Cells, key: str, seen: Decision | None = None) -> None:
        """Undo a change, if it is the source's latest or the latest was ``seen``."""
        with self._lock:
            entries = self._entries(source)
            if not (own := [one for one in entries if one.key == key]):
                raise AstrosiftError("The history has no such change.")
            earlier, latest = entries[entries.index(own[0]) - 1], entries[-1]
            if latest.is_like(earlier):
                return
            if not latest.is_like(own[-1]) and latest.decision != seen:
                raise ConflictError(source)
            was = earlier.source | earlier.decided
            decided = {name: was.get(name, "") for name in own[0].decided}
            self._commit(Entry(own[0].source, decided))

    def _entries(self, source: Cells) -> list[Entry]:
        self._reconcile()
        return [UNDECIDED, *self._history.get(self._identify(source), [])]

    def _identify(self, cells: Cells) -> Identity:
        return identify(cells, self.path.parent)

    def _commit(self, entry: Entry) -> None:
        self._append([entry])
        self._show(entry)
        self._write()

    def _append(self, entries: list[Entry]) -> None:
        """Put all of some entries in the history, or none."""
        path = self.history_path
        is_new = not path.exists()
        # The newline comes first, to end any torn line.
        lines = "".join(f"\n{json.dumps(one._asdict())}" for one in entries).encode()
        with path.open("ab", buffering=0) as file:
            end = file.tell()
            try:
                if file.write(lines) < len(lines):
                    raise OSError(f"There is no space left for {path.name}.")
                os.fsync(file.fileno())
            except OSError:
                file.truncate(end)
                raise
        if is_new and self.path.exists():
            shutil.copymode(self.path, path)
        self._remember(entries)

    def _remember(self, entries: list[Entry]) -> None:
        for entry in entries:
            self._history.setdefault(self._identify(entry.source), []).append(entry)

    def _show(self, entry: Entry) -> None:
        """Set a source's row. One that says nothing, and has nothing of the user's, goes."""
        identity = self._identify(entry.source)
        if identity not in self._rows:
            self._sheet.lines.append(self._rows.setdefault(identity, {}))
        row = self._rows[identity]
        row |= entry.source | filled(row) | entry.decided
        ours = {*entry.source, *entry.decided}
        if not any(entry.decision) and filled(row).keys() <= ours:
            self._sheet.replace(self._rows.pop(identity))

    def _write(self) -> None:
        self._reconciled = None
        try:
            self._reconciled = self._sheet.write(self.path), _content(self.history_path)
        except OSError as error:  # on Windows, whenever a spreadsheet has it open
            self._tell(
                f"cannot be written ({error.strerror}). Your decisions are safe in its "
                "history, and the review will keep trying."
            )

    def _reconcile(self) -> None:
        content, history = _content(self.path), _content(self.history_path)
        if (content, history) == self._reconciled:
            return
        entries, self._history = [], {}
        for line in history.splitlines():
            # A power cut may have torn a line, before the page was answered.
            with suppress(ValueError):
                entries.append(Entry(**json.loads(line)))
        self._remember(entries)
        try:
            self._sheet = Sheet.parse(decode(content)) if content else self._sheet
            as_saved = repr(self._sheet)
            self._index_rows()
        except (ValueError, csv.Error) as error:
            raise AstrosiftError(
                f"{self.path} is not a file of decisions: {error}. Mend it, or choose "
                "another with -o."
            ) from None
        self._merge(entries, is_missing=not content)
        self._reconciled = content, _content(self.history_path)
        if repr(self._sheet) != as_saved or (self._rows and not content):
            self._write()

    def _index_rows(self) -> None:
        """Give each source one row. A row that the history lacks is the newer of two."""
        rows, self._rows = self._sheet.rows, {}
        for row in rows:
            row |= self._complete(row, self._identify(row))
        for row in sorted(rows, key=lambda row: not self._is_known(row)):
            if older := self._rows.get(identity := self._identify(row)):
                row |= filled(older) | filled(row)
                cells = " ".join(", ".join(filled(older).values()).split())
                self._sheet.replace(older, f"# Replaced by another row: {cells}")
            if any(identity):
                self._rows[identity] = row

    def _is_known(self, row: Cells) -> bool:
        entries = self._history.get(self._identify(row), [])
        return any(map(Entry(row, row).is_like, entries))

    def _merge(self, entries: list[Entry], *, is_missing: bool) -> None:
        """Add the user's edits to the history, and what the sheet lacks to the sheet."""
        # Whoever saved the sheet had seen every entry up to the last that it shows.
        stamps = {row.get("decided") for row in self._rows.values()}
        unseen: set[Identity] = set()
        for entry in filter(lambda entry: entry.stamp, entries):
            if entry.stamp in stamps:
                stamps.remove(entry.stamp)  # undoing repeats a stamp
                unseen.clear()
            else:
                unseen.add(self._identify(entry.source))
        edits, restored, replaced = [], [], []
        for identity in {**self._history, **self._rows}:
            latest = self._history.get(identity, [UNDECIDED])[-1]
            row = self._rows.get(identity)
            cells = row or {"decided": latest.stamp}
            edit = Entry(
                filled(row or latest.source),
                {name: cells.get(name, "") for name in ("label", "note", "decided")},
            )
            if edit.is_like(latest) or not any(edit.decision + latest.decision):
                continue
            is_from_latest = row and edit.stamp == latest.stamp
            is_old = self._is_known(row) if row else is_missing or identity in unseen
            if is_old and not is_from_latest:
                self._show(latest)
                restored.append(identity[0])
                continue
            edits.append(edit)
            is_lost = any(latest.decision) and latest.decision != edit.decision
            if is_lost and not is_from_latest:
                replaced.append(identity[0])
        if edits:
            self._append(edits)
        if is_missing and self._rows:
            self._tell(
                "has been moved, emptied or deleted, so it is written anew. To start "
                f"afresh, end the review and delete it with {self.history_path.name}."
            )
        elif restored:
            self._tell(
                f"lacked your latest decisions on {_listed(restored)}, as when an editor "
                "saves an old copy. They are back. To drop one, empty its label."
            )
        if replaced:
            self._tell(
                "was edited, which replaces or removes the decisions on "
                f"{_listed(replaced)}. {self.history_path.name} still has them."
            )

    def _tell(self, news: str) -> None:
        self._notices.append(f"{self.path.name} {news}")
        log.warning("%s", self._notices[-1])


def _content(path: Path) -> bytes:
    return path.read_bytes() if path.exists() else b""


def _listed(names: list[str]) -> str:
    return textwrap.shorten(", ".join(names), 200, placeholder=" and others")
