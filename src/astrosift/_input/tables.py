"""Reading and writing tables, in the format that the suffix names."""

import csv
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
from astropy.io import ascii, votable
from astropy.table import Table
from astropy.utils.data import get_readable_fileobj
from astropy.utils.exceptions import AstropyWarning

from .._base.exceptions import AstrosiftError
from .._base.files import atomic_path
from .delimited import guard_formula, read_delimited

MAX_TEXT_BYTES = 256 * 2**20
WRITTEN = {
    ".ecsv": "ascii.ecsv",
    ".csv": "ascii.csv",
    ".fits": "fits",
    ".vot": "votable",
    ".parquet": "parquet",
}
_CHECKSUM_CARD = "SHA256"  # FITS keeps CHECKSUM for the file's own
_READ_BY_ASTROPY = {
    ".fits": "fits",
    ".fit": "fits",
    ".vot": "votable",
    ".votable": "votable",
    ".xml": "votable",
    ".parquet": "parquet",
    ".hdf5": "hdf5",
    ".h5": "hdf5",
    ".html": "ascii.html",
    ".tex": "ascii.latex",
    ".rdb": "ascii.rdb",
}


def read_table(path: Path, is_known: Callable[[str], bool] = "name".__eq__) -> Table:
    """Read a table. In plain text, ``is_known`` tells the header by its columns."""
    if not path.is_file():
        raise AstrosiftError(f"There is no file {path}.")
    try:
        with warnings.catch_warnings(action="ignore", category=AstropyWarning):
            return _read(path, is_known)
    except UnicodeDecodeError as error:
        message = f"{path} is not UTF-8 text; save it as 'CSV UTF-8'."
        raise AstrosiftError(message) from error
    except Exception as error:
        raise AstrosiftError(f"{path} cannot be read as a table: {error}.") from error


def _read(path: Path, is_known: Callable[[str], bool]) -> Table:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in _READ_BY_ASTROPY:
        options = {"use_names_over_ids": True} if suffix in (".vot", ".xml") else {}
        table = Table.read(path, format=_READ_BY_ASTROPY[suffix], **options)
        table.convert_bytestring_to_unicode()
        if _CHECKSUM_CARD in table.meta:
            table.meta["checksum"] = table.meta.pop(_CHECKSUM_CARD)
        return table
    with get_readable_fileobj(path, encoding="binary") as file:
        content = file.read(MAX_TEXT_BYTES + 1)
    if len(content) > MAX_TEXT_BYTES:
        raise AstrosiftError("it is over 256 MiB of text; use FITS or Parquet")
    text = content.decode("utf-8-sig")
    if suffix in (".tbl", ".ipac"):
        return Table.read(text, format="ascii.ipac")
    if text.startswith("# %ECSV"):
        return Table.read(text.split("\n"), format="ascii.ecsv")
    if "Byte-by-byte Description" in text:
        return Table.read(text, format="ascii.mrt")
    return read_delimited(text, is_known)


def table_format(path: Path) -> str:
    """Return astropy's name for the format in which ``path`` would be written."""
    if path.suffix.lower() not in WRITTEN:
        raise AstrosiftError(f"{path} must end in one of {', '.join(WRITTEN)}.")
    return WRITTEN[path.suffix.lower()]


def write_table(table: Table, path: Path) -> None:
    """Write a table whole or not at all."""
    file_format = table_format(path)
    table = table.copy()
    for column in table.itercols():
        column.format = None  # formats are for the screen; files keep every digit
    with atomic_path(path) as temporary:
        if file_format == "votable":
            _write_votable(table, temporary)
        elif file_format == "fits":
            _write_fits(table, temporary)
        elif file_format == "parquet":
            table.write(temporary, format=file_format)
        elif file_format == "ascii.csv":
            _write_csv(table, temporary)
        else:
            _write_ecsv(table, temporary)


def _write_csv(table: Table, path: Path) -> None:
    for column in list(table.itercols()):
        if column.dtype.kind == "U":
            table[column.name] = list(map(guard_formula, np.ma.filled(column, "")))
    with path.open("w", encoding="utf-8", newline="") as file:
        table.write(file, format="ascii.csv", fast_writer=False)


def _write_ecsv(table: Table, path: Path) -> None:
    writer = ascii.get_writer(ascii.Ecsv, fast_writer=False)
    if any(str(cell).startswith("#") for cell in table.columns[0]):
        writer.data.splitter.quoting = csv.QUOTE_ALL  # or the row reads as a comment
    path.write_text("\n".join([*writer.write(table), ""]), encoding="utf-8")


def _write_fits(table: Table, path: Path) -> None:
    table.convert_unicode_to_bytestring()
    table.rename_columns(table.colnames, list(map(_in_ascii, table.colnames)))
    if "checksum" in table.meta:
        table.meta[_CHECKSUM_CARD] = table.meta.pop("checksum")
    table.meta = {
        key: _in_ascii(value) if isinstance(value, str) else value
        for key, value in table.meta.items()
    }
    with warnings.catch_warnings(action="ignore", category=AstropyWarning):
        table.write(path, format="fits")  # it warns of each long keyword


def _in_ascii(text: str) -> str:
    return text.encode("unicode_escape").decode()


def _write_votable(table: Table, path: Path) -> None:
    with warnings.catch_warnings(action="ignore", category=AstropyWarning):
        document = votable.from_table(table)
        document.get_first_table().params.extend(
            votable.tree.Param(
                document,
                name=key,
                value=str(value),
                datatype="unicodeChar",
                arraysize="*",
            )
            for key, value in table.meta.items()
        )
        document.to_xml(str(path))
