"""The model file: a zip of one JSON manifest and plain NumPy arrays."""

import io
import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from .._base.exceptions import AstrosiftError
from .earlier_files import migrated

FORMAT_VERSION = 2
MANIFEST = "model.json"
MAX_BYTES = 2 * 2**30


def pack(manifest: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> bytes:
    """Return the bytes of a file. Equal content gives equal bytes."""
    manifest = {"format": FORMAT_VERSION, **manifest, "arrays": list(arrays)}
    members = {MANIFEST: json.dumps(manifest, indent=1).encode()}
    for name, array in arrays.items():
        members[f"{name}.npy"] = array_to_bytes(array)
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, member in members.items():
            archive.writestr(zipfile.ZipInfo(name), member, zipfile.ZIP_DEFLATED)
    return content.getvalue()


@contextmanager
def opened(path: Path) -> Iterator[tuple[dict[str, Any], dict[str, np.ndarray], bytes]]:
    """Yield a file's manifest, arrays and bytes, and explain any fault met in them."""
    try:
        with zipfile.ZipFile(path) as archive:
            unpacked_size = sum(member.file_size for member in archive.infolist())
            if max(unpacked_size, path.stat().st_size) > MAX_BYTES:
                raise AstrosiftError(f"{path} holds over 2 GiB, the limit for a model.")
            manifest = json.loads(archive.read(MANIFEST))
            if manifest["format"] > FORMAT_VERSION:
                raise AstrosiftError(
                    f"{path} has model format {manifest['format']}, newer than the "
                    f"{FORMAT_VERSION} that this astrosift reads; upgrade astrosift."
                )
            arrays = {
                name.removesuffix(".npy"): array_from_bytes(archive.read(name))
                for name in archive.namelist()
                if name.endswith(".npy")
            }
        if missing := sorted(set(manifest.get("arrays", ())) - arrays.keys()):
            raise KeyError(missing[0])
        yield migrated(manifest), arrays, path.read_bytes()
    except AstrosiftError:
        raise
    except KeyError as error:
        raise AstrosiftError(
            f"{path} is not an astrosift model, or is damaged: it lacks {error}."
        ) from error
    except Exception as error:
        raise AstrosiftError(
            f"{path} is not an astrosift model, or is truncated or damaged ({error!r})."
        ) from error


def array_to_bytes(array: np.ndarray) -> bytes:
    """Return an array in NumPy's format, which never needs pickle."""
    content = io.BytesIO()
    np.save(content, array, allow_pickle=False)
    return content.getvalue()


def array_from_bytes(content: bytes) -> np.ndarray:
    """Undo `array_to_bytes`."""
    return np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
