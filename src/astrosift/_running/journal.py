"""The record of an unfinished run, from which the same command carries on."""

import hashlib
import json
import shutil
import sqlite3
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from .._base.config import conf
from .._base.exceptions import AstrosiftError
from .._base.files import atomic_path, check_output, partial_folder
from .._data.source import Source
from .._input.sources import Sources
from .._registry.registry import registry
from .pipeline import Pipeline


class Journal:
    """Finished work by key, on disk: bytes, or anything that JSON can spell.

    Attributes
    ----------
    folder : `pathlib.Path`
        Where it is kept. Checkpoints may be kept there too.
    is_temporary : bool
        Whether it goes when the run ends, so that no later run can use it.
    unfinished : bool
        Set it to keep the journal although the run ends, because some rows failed.
    """

    def __init__(self, folder: Path, database: sqlite3.Connection, run: str) -> None:
        self.folder, self._database, self._run = folder, database, run
        self.unfinished = self.is_temporary = False

    def __contains__(self, key: str | None) -> bool:
        found = self._database.execute("SELECT 1 FROM work WHERE key = ?", [key])
        return found.fetchone() is not None

    def __getitem__(self, key: str | None) -> Any:
        found = self._database.execute("SELECT value FROM work WHERE key = ?", [key])
        (value,) = found.fetchone()
        return value if isinstance(value, bytes) else json.loads(value)

    def __bool__(self) -> bool:
        return self._database.execute("SELECT 1 FROM work").fetchone() is not None

    def update(self, work: Mapping[str, Any]) -> None:
        """Record finished work, all of it or none."""
        spelled = (
            (key, value if isinstance(value, bytes) else json.dumps(value))
            for key, value in work.items()
        )
        with self._database:
            self._database.executemany("REPLACE INTO work VALUES (?, ?)", spelled)

    def check_output(self, path: Path, *, overwrite: bool) -> None:
        """Refuse to replace a file, unless it is just as this run left it."""
        is_ours = path.is_file() and self.claim(_checksum(path)) in self
        check_output(path, overwrite=overwrite or is_ours)

    def publish(self, path: Path, write: Callable[[Path], object]) -> None:
        """Write an output, so that carrying on may replace it."""
        with atomic_path(path) as temporary:
            write(temporary)
            self.update({self.claim(_checksum(temporary)): b""})

    def claim(self, output: str) -> str:
        """Return the key that marks an output as made by this run."""
        return digest("output", self._run, output)


@contextmanager
def open_journal(
    folder: Path | None, sources: Iterable[Source], *purpose: object
) -> Iterator[Journal]:
    """Yield the journal in ``folder``, and delete it once the run is finished.

    Only a run with the same sources and ``purpose`` may replace this one's outputs.
    """
    is_temporary = folder is None
    folder = Path(tempfile.mkdtemp(prefix="astrosift-")) if folder is None else folder
    folder.mkdir(parents=True, exist_ok=True)
    path, is_needed = folder / "journal.sqlite", True
    try:
        with closing(sqlite3.connect(path, timeout=0)) as database:
            # Waiting for the disk is slow, and a temporary journal need not outlive a crash.
            database.executescript(
                "PRAGMA locking_mode = EXCLUSIVE;"
                f"PRAGMA synchronous = {'OFF' if is_temporary else 'NORMAL'};"
                "PRAGMA journal_mode = WAL;"
                "CREATE TABLE IF NOT EXISTS work (key TEXT PRIMARY KEY, value BLOB);"
            )
            names = (
                sources.names
                if isinstance(sources, Sources)
                else [one.name for one in sources]
            )
            journal = Journal(folder, database, digest(purpose, names))
            journal.is_temporary = is_temporary
            try:
                yield journal
                is_needed = journal.unfinished
            except Exception:
                is_needed = bool(journal)
                raise
    except sqlite3.Error as error:
        advice = {
            sqlite3.SQLITE_BUSY: "Another run is writing the same output.",
            sqlite3.SQLITE_CORRUPT: "Delete that folder to start afresh.",
            sqlite3.SQLITE_NOTADB: "Delete that folder to start afresh.",
        }.get(
            error.sqlite_errorcode, "Free some disk space; the same command carries on."
        )
        raise AstrosiftError(
            f"Cannot record work in {folder}: {error}. {advice}"
        ) from error
    finally:
        if is_temporary or not is_needed:
            path.unlink(missing_ok=True)
            shutil.rmtree(folder / "checkpoints", ignore_errors=True)
            if not any(folder.iterdir()):
                folder.rmdir()


def journal_beside(*outputs: Path | None) -> Path | None:
    """Return the folder for the journal of a run with these outputs, if it has any."""
    return next((partial_folder(path) for path in outputs if path), None)


def digest(*parts: object) -> str:
    """Return a checksum of the parts' reprs."""
    # A short key keeps the journal's index small enough to stay in memory.
    return hashlib.blake2s(repr(parts).encode(), digest_size=16).hexdigest()


def source_key(job: str, source: Source) -> str | None:
    """Return a key that changes with the source or its files; `None` if in memory."""
    if source.data is not None:
        return None
    row = (
        source.degrees,
        source.size,
        source.label,
        source.meta,
        sorted(source.blank_columns),
        source.cell_notes,
    )
    return digest(job, source.name, row, [_stamp(path) for path in source.files])


def cache_key() -> str:
    """Return a key that changes whenever anything is added to the download cache."""
    folders = Path(conf.cache_dir).expanduser().glob("downloads/*")
    return digest(*sorted((str(one), one.stat().st_mtime_ns) for one in folders))


def code_key(pipeline: Pipeline, classifiers: Sequence[object] = ()) -> str:
    """Return a key that changes with the stages' settings or their code."""
    stages: list[Any] = [
        *pipeline.surveys.values(),
        *pipeline.steps.values(),
        *classifiers,
    ]
    code = [_code_stamp(kind) for kind in dict.fromkeys([Source, *map(type, stages)])]
    routes = {
        name: (view.surveys, view.steps, pipeline.measurements[name])
        for name, view in pipeline.views.items()
    }
    return digest(routes, code, registry().packages)


def _code_stamp(kind: type) -> object:
    """Stamp the package, or else the script, that defines a class."""
    module = sys.modules.get(kind.__module__)
    if not (file := getattr(module, "__file__", None)):
        return id(kind)  # from a notebook, so its work lasts as long as the class
    if not getattr(module, "__package__", None):
        return _stamp(Path(file))
    return [_stamp(path) for path in sorted(Path(file).parent.rglob("*.py"))]


def _stamp(path: Path) -> tuple[object, ...]:
    # The change time moves even when a copy restores the modification time.
    if not path.exists():
        return (str(path),)
    status = path.stat()
    return str(path.absolute()), status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
