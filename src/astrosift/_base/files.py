"""Writing files without losing any."""

import re
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .exceptions import AstrosiftError


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a path to write, which replaces ``path`` only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def check_output(path: Path, *, overwrite: bool) -> None:
    """Refuse, before any work is done, an output that should not be written."""
    if path.is_dir():
        raise AstrosiftError(f"{path} is a folder; give the name of a file to write.")
    if path.exists() and not overwrite:
        raise AstrosiftError(f"{path} exists; use --overwrite to replace it.")
    path.parent.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=path.parent).close()  # raises if it is read-only


def safe_filename(name: str) -> str:
    """Return a name that is a single, visible path component on any system."""
    return re.sub(r"[^A-Za-z0-9+.-]+", "_", name).strip("._-")[:100] or "source"


def partial_folder(output: Path) -> Path:
    """Return where the unfinished work for an output is kept."""
    return output.with_name(f"{output.name}.partial")


def files_in(folder: Path) -> list[Path]:
    """Return a folder's files, but not hidden ones, documents or unfinished outputs."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.is_file()
        and path.suffix.lower() not in (".md", ".rst", ".html", ".pdf")
        and path.stem.lower() not in ("readme", "license", "thumbs")
        and not partial_folder(path).exists()
        and not any(
            part.startswith(".") or part.endswith(".partial")
            for part in path.relative_to(folder).parts
        )
    )
