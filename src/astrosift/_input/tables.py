"""Reading and writing tables, in files of any format."""

import csv
import io
import itertools
import re
import warnings
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from astropy.io import fits, votable
from astropy.table import Column, MaskedColumn, Table
from astropy.utils.data import get_readable_fileobj
from astropy.utils.exceptions import AstropyWarning

from .._base.exceptions import AstrosiftError
from .._base.files import atomic_path
from .delimited import AsText, IsKnown, decode, read_delimited
from .positions import LOOSE_CARDS, STANDARD_CARDS
from .writers import CHECKSUM_CARD, WRITERS, recode

MAX_TEXT_BYTES = 256 * 2**20
WRITTEN = {
    ".ecsv": "ascii.ecsv",
    ".csv": "ascii.csv",
    ".fits": "fits",
    ".vot": "votable",
    ".parquet": "parquet",
}
_BY_SUFFIX = {".hdf5": "hdf5", ".h5": "hdf5", ".rdb": "ascii.rdb"}
_BY_FIRST_LINES = {
    r"# %ECSV": "ascii.ecsv",
    r"(?s).*Byte-by-byte Description": "ascii.mrt",
    r"(\\.*\n|\s*\n)*+(\|.*\|\s*\n){1,4}+(?!\|)": "ascii.ipac",
    r"# +1 [A-Z_]+\b.*\n# +2 [A-Z_]+": "ascii.sextractor",
}
# Some archives write null, which ECSV does not allow.
_EMPTY = {"ascii.ecsv": {"fill_values": [("", "0"), ("null", "0")]}}

_NO_NUMBER = "\ue000"  # before each cell, stops astropy from turning 007 into 7
_VIZIER_COLUMN = re.compile(
    r"#Column\s+(?P<name>\S+)\s+\S+\s+(?P<description>.*?)\s*\[ucd=(?P<ucd>[^\]]*)\]"
)

File = Path | io.BytesIO


def read_table(
    file: str | Path | bytes,
    is_known: IsKnown = "name".__eq__,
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
        recode(table, "S")
    except Exception as error:
        reason = _reason(error)
        message = f"{path} cannot be read as a table: {reason}." if path else reason
        raise AstrosiftError(message) from error
    return table


def _read(file: File, is_known: IsKnown, as_text: AsText) -> Table:
    name = file.name.lower().removesuffix(".gz") if isinstance(file, Path) else ""
    if (suffix := Path(name).suffix) in _BY_SUFFIX:
        return Table.read(file, format=_BY_SUFFIX[suffix])
    with get_readable_fileobj(file, encoding="binary") as stream:
        first = stream.read(100)
        stream.seek(0)
        for signature, reader in _BY_FIRST_BYTES.items():
            if re.match(signature, first):
                return reader(stream, is_known, as_text)
        content = stream.read(MAX_TEXT_BYTES + 1)
    if len(content) > MAX_TEXT_BYTES:
        raise ValueError("it is over 256 MiB of text; use FITS or Parquet")
    text, content = decode(content), None  # to free its memory
    if suffix in _MARKUP:  # as plain text, its units, numbers and identifiers are found
        table = _MARKUP[suffix](text)
        text = _as_csv([table.colnames, *table.iterrows()]).replace(_NO_NUMBER, "")
        return read_delimited(text, is_known, as_text)
    head = text[:100_000].replace("\r\n", "\n")
    for pattern, kind in _BY_FIRST_LINES.items():
        if re.match(pattern, head):
            lines = re.split("\r?\n", text.rstrip("\r\n"))
            return Table.read(lines, format=kind, **_EMPTY.get(kind, {}))
    # A VizieR export names its tables, and describes their columns, in comments.
    refuse_several(re.findall(r"#Table\s+([^\s:]+)", text))
    table = read_delimited(text, is_known, as_text)
    for found in filter(None, map(_VIZIER_COLUMN.match, table.meta["comments"])):
        if found["name"] in table.colnames:
            table[found["name"]].description = found["description"]
            table[found["name"]].meta["ucd"] = found["ucd"]
    return table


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


def read_fits(file: File, is_known: IsKnown, _: AsText) -> Table:
    """Return the only table that has a known column, with the cards on its frame."""
    with fits.open(file, memmap=False) as hdus:
        tables = [hdu for hdu in hdus if hasattr(hdu, "columns")]
        if not tables:
            raise ValueError("the FITS file holds no table")
        known = [one for one in tables if any(map(is_known, one.columns.names))]
        filled = [one for one in known if len(one.data)]
        hdu, *others = filled or known[:1] or tables[:1]
        refuse_several([one.name or f"HDU {hdus.index(one)}" for one in (hdu, *others)])
        table = Table.read(hdu, format="fits")
        cards, primary = hdu.header, hdus[0].header
        for number, name in enumerate(hdu.columns.names, 1):
            if isinstance(column := table.columns.get(name), Column):
                column.description = column.description or cards.get(f"TCOMM{number}")
                if ucd := cards.get(f"TUCD{number}"):
                    column.meta["ucd"] = ucd
    if not any(key in table.meta for key in STANDARD_CARDS):
        for key in {*STANDARD_CARDS, *LOOSE_CARDS}.intersection(primary):
            table.meta.setdefault(key, primary[key])
    if CHECKSUM_CARD in table.meta:
        table.meta["checksum"] = table.meta.pop(CHECKSUM_CARD)
    return table


def read_votable(file: File, *_: Any) -> Table:
    """Return a VOTable's only table. Each column's ``meta`` names its frame."""
    document = votable.parse(file, verify="ignore")
    elements = list(document.iter_tables())
    elements = [one for one in elements if len(one.array)] or elements[:1]
    refuse_several([str(one.name or one.ID) for one in elements])
    if not elements:
        raise ValueError("the VOTable holds no table")
    table = elements[0].to_table(use_names_over_ids=True)
    table.meta |= {one.name: one.value for one in elements[0].params}
    systems = {one.ID: one for one in document.iter_coosys()}
    only = next(iter(systems.values())) if len(systems) == 1 else None
    for field, column in zip(elements[0].fields, table.itercols(), strict=True):
        if system := systems.get(field.ref, only):
            column.meta["frame"] = f"{system.system} {system.equinox or ''}"
    return table


def read_parquet(file: File, *_: Any) -> Table:
    """Return a Parquet file's table, with whole numbers exact beside empty cells."""
    from pyarrow import parquet, types

    table, exact = Table.read(file, format="parquet"), parquet.ParquetFile(file)
    whole = {one.name for one in exact.schema_arrow if types.is_integer(one.type)}
    for name in whole.intersection(table.colnames):
        if (cells := exact.read([name])[0]).null_count:  # astropy made them real
            mask, unit = np.asarray(cells.is_null()), table[name].unit
            table[name] = MaskedColumn(cells.fill_null(0), mask=mask, unit=unit)
    return table


def read_workbook(file: File, is_known: IsKnown, as_text: AsText) -> Table:
    """Return the only sheet that holds a table of known columns."""
    import openpyxl

    tables, errors = {}, []
    for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True):
        sheet.reset_dimensions()  # some programs state them wrongly
        columns = itertools.zip_longest(*sheet.values)  # to make the rows equally long
        text = _as_csv(zip(*columns, strict=True))
        try:
            tables[sheet.title] = read_delimited(text, is_known, as_text)
        except ValueError as error:  # perhaps only a sheet of notes
            errors.append(error)
    known = {name: sum(map(is_known, one.colnames)) for name, one in tables.items()}
    if errors and not any(known.values()):
        raise errors[0]
    # Notes may have one known heading by chance, beside a sheet that has more.
    enough = 2 if max(known.values()) > 1 else 1
    refuse_several([name for name in known if known[name] >= enough])
    return tables[max(known, key=lambda one: (known[one], len(tables[one].columns)))]


def read_latex(text: str) -> Table:
    """Return the only ``tabular`` or ``deluxetable`` in a text."""
    if not (found := re.findall(r"(?m)^[^%\n]*\\begin\{(tabular|deluxetable)", text)):
        raise ValueError("it holds no tabular or deluxetable")
    refuse_several(found)
    text = re.sub(r"(?<!\\)(%.*|\$)|\\(nodata|[lc]?dots|colhead)\b|\\(?=_)", "", text)
    if deluxe := re.search(r"(?s)\\tablehead\{(.*)\}.*\\startdata(.*)\\enddata", text):
        rows = r"\\".join(deluxe.groups()).replace("\n", " ").replace(r"\\", "\\\\\n")
        text = "\n".join([r"\begin{tabular}{}", rows, r"\end{tabular}"])
    lines = text.splitlines()
    return Table.read(
        lines, format="ascii.latex", converters={"*": str}, fill_values=[]
    )


def read_html(text: str) -> Table:
    """Return the only table in a web page."""
    refuse_several(re.findall(r"(?i)<table\b[^>]*>", text))
    text = re.sub(r"(?i)<td\b[^>]*>", rf"\g<0>{_NO_NUMBER}", text)
    return Table.read([text], format="ascii.html")


def _as_csv(rows: Iterable[Any]) -> str:
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()


def refuse_several(names: list[str]) -> None:
    """Refuse a file that holds several tables."""
    if len(names) > 1:
        raise ValueError(
            f"it holds {len(names)} tables ({', '.join(names[:8])}); save the one that "
            "you want by itself"
        )


_MARKUP = {".html": read_html, ".tex": read_latex}
_BY_FIRST_BYTES: dict[bytes, Callable[..., Table]] = {
    rb"SIMPLE  =": read_fits,
    rb"\W*<(\?xml|VOTABLE)": read_votable,
    rb"PK\x03\x04": read_workbook,
    rb"PAR1": read_parquet,
}
