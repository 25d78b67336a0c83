"""Every decision ever made, in a file that is only appended to."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .sheet import Cells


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


def parse_history(content: bytes) -> list[Entry]:
    """Return the entries, oldest first."""
    entries = []
    for line in content.splitlines():
        with suppress(ValueError):  # a power cut tore it, before the page was answered
            entries.append(Entry(**json.loads(line)))
    return entries


def append_to_history(path: Path, entries: list[Entry]) -> None:
    """Put all of some entries on disk, or none."""
    lines = [json.dumps(one._asdict()) for one in entries]
    with path.open("ab", buffering=0) as file:
        end = file.tell()
        try:  # the newline comes first, to end any torn line
            content = "".join(f"\n{line}" for line in lines).encode()
            if file.write(content) < len(content):
                raise OSError(f"There is no space left for {path.name}.")
            os.fsync(file.fileno())
        except OSError:
            file.truncate(end)
            raise
