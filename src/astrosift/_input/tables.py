"""Reading and writing tables."""

import io
import re
import warnings
import zlib
from collections.abc import Callable
from pathlib import Path

from astropy.table import Table
from astropy.utils.data import get_readable_fileobj
from astropy.utils.exceptions import AstropyWarning

from .._base.exceptions import AstrosiftError
from .._base.files import atomic_path
from . import formats
from .delimited import AsText, decode, read_delimited
from .writers import WRITERS

MAX_TEXT_BYTES = 256 * 2**20
WRITTEN = {
    ".ecsv": "ascii.ecsv",
    ".csv": "ascii.csv",
    ".fits": "fits",
    ".vot": "votable",
    ".parquet": "parquet",
}
_BY_SUFFIX = {".hdf5": "hdf5", ".h5": "hdf5", ".rdb": "ascii.rdb"}
_MARKUP = {".html": formats.read_html, ".tex": formats.read_latex}
_BY_FIRST_BYTES: dict[bytes, Callable[..., Table]] = {
    rb"SIMPLE  =": formats.read_fits,
    rb"\W*<(\?xml|VOTABLE)": formats.read_votable,
    rb"PK\x03\x04": formats.read_workbook,
    rb"PAR1": formats.read_parquet,
}
_BY_FIRST_LINES = {
    r"# %ECSV": "ascii.ecsv",
    r"(?s).*Byte-by-byte Description": "ascii.mrt",
    r"(\\.*\n|\s*\n)*+(\|.*\|\s*\n){1,4}+(?!\|)": "ascii.ipac",
    r"# +1 [A-Z_]+\b.*\n# +2 [A-Z_]+": "ascii.sextractor",
}
# Some archives write null, which ECSV does not allow.
_EMPTY = {"ascii.ecsv": {"fill_values": [("", "0"), ("null", "0")]}}


def read_table(
    file: str | Path | bytes,
    is_known: Callable[[str], bool] = "name".__eq__,
    *,
    as_text: AsText = True,
) -> Table:
    r"""Read a table in any of the forms in which astronomers keep them.

    Plain text may have a title, comments, a row of units and decimal commas. The lines
    above its rows are kept in ``table.meta["comments"]``, and a unit from that row in
    ``column.meta["unit"]``. Columns without a heading are called ``col1``, ``col2``...

    Parameters
    ----------
    file : path-like or bytes
        A file, which may be compressed, or its content.
    is_known : callable, optional
        Says whether a text is a heading that you expect, so that the header can be
        told from a title.
    as_text : bool or callable, optional
        Whether cells of plain text stay as they were written, or become numbers where
        they can. A function decides this for each heading, and then identifiers that
        would change as numbers, such as ``007``, stay text as well.

    Raises
    ------
    AstrosiftError
        If it cannot be read.

    Examples
    --------
    >>> table = read_table(b"My stars\nname;V\nVega;0,03", as_text=False)
    >>> table.colnames, table["V"].tolist()
    (['name', 'V'], [0.03])
    """
    path = None if isinstance(file, bytes) else Path(file)
    if path and not path.is_file():
        raise AstrosiftError(f"There is no file {path}.")
    try:
        with warnings.catch_warnings(action="ignore", category=AstropyWarning):
            table = _read(path or io.BytesIO(file), is_known, as_text)  # type: ignore[arg-type]
        formats.recode(table, "S")
    except Exception as error:
        reason = _reason(error)
        message = f"{path} cannot be read as a table: {reason}." if path else reason
        raise AstrosiftError(message) from error
    return table


def _read(
    file: Path | io.BytesIO, is_known: Callable[[str], bool], as_text: AsText
) -> Table:
    name = file.name.lower().removesuffix(".gz") if isinstance(file, Path) else ""
    if (suffix := Path(name).suffix) in _BY_SUFFIX:
        return Table.read(file, format=_BY_SUFFIX[suffix])
    with get_readable_fileobj(file, encoding="binary") as stream:
        first = stream.read(100)
        stream.seek(0)
        for signature, reader in _BY_FIRST_BYTES.items():
            if re.match(signature, first):
                return reader(stream, is_known, as_text)
        text = _text(stream.read(MAX_TEXT_BYTES + 1))
    if suffix in _MARKUP:
        return _MARKUP[suffix](text, is_known, as_text)
    head = text[:100_000].replace("\r\n", "\n")
    for pattern, kind in _BY_FIRST_LINES.items():
        if re.match(pattern, head):
            return Table.read(
                re.split("\r?\n", text.rstrip("\r\n")),
                format=kind,
                **_EMPTY.get(kind, {}),
            )
    reader = (
        formats.read_vizier if re.search("#Table|#Column", head) else read_delimited
    )
    return reader(text, is_known, as_text)


def _text(content: bytes) -> str:
    if len(content) > MAX_TEXT_BYTES:
        raise ValueError("it is over 256 MiB of text; use FITS or Parquet")
    return decode(content)


def _reason(error: Exception) -> str:
    if isinstance(error, EOFError | zlib.error):
        return "it is truncated or damaged"
    if unclosed := re.search(r"EOF inside string starting at row (\d+)", str(error)):
        return f"a quotation mark near line {int(unclosed[1]) + 1} is never closed"
    return str(error).removeprefix("Error tokenizing data. C error: ").strip()


def table_format(path: Path) -> str:
    """Return astropy's name for the format in which ``path`` would be written."""
    if path.suffix.lower() not in WRITTEN:
        raise AstrosiftError(f"{path} must end in one of {', '.join(WRITTEN)}.")
    return WRITTEN[path.suffix.lower()]


def write_table(table: Table, path: Path) -> None:
    """Write a table whole or not at all."""
    write = WRITERS[table_format(path)]
    table = table.copy(copy_data=False)
    for column in table.itercols():
        column.info.format = None  # formats are for the screen; files keep every digit
    with (
        atomic_path(path) as temporary,
        warnings.catch_warnings(action="ignore", category=AstropyWarning),
    ):
        write(table, temporary)
