"""Writing files without losing any."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .exceptions import AstrosiftError


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a path to write, which replaces ``path`` only once it is whole.

    A file that is replaced keeps its permissions, and a link keeps pointing to it.
    """
    suffix, path = path.suffix, Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    # A folder of its own keeps a private file private while it is written.
    with tempfile.TemporaryDirectory(prefix=".", dir=path.parent) as folder:
        temporary = Path(folder, f"unfinished{suffix}")
        yield temporary
        if path.is_file():
            shutil.copymode(path, temporary)
        temporary.replace(path)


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
    """Return a folder's files, but not hidden ones, documents or unfinished outputs.

    Links are followed. A broken one is listed, so that it is reported as missing.
    """
    files, visited = [], set()
    for root, folders, names in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(root)) in visited or (
            root != str(folder) and Path(os.path.realpath(folder)).is_relative_to(real)
        ):  # a link back to a folder that is read already, or to one above
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(filter(_is_shown, folders))
        files += [Path(root, name) for name in filter(_is_shown, names)]
    return sorted(
        path
        for path in files
        if (path.is_file() or not path.exists())
        and path.suffix.lower() not in (".md", ".rst", ".html", ".pdf")
        and path.stem.lower() not in ("readme", "license", "thumbs")
        and not partial_folder(path).exists()
    )


def _is_shown(name: str) -> bool:
    return not name.startswith(".") and not name.endswith(".partial")
