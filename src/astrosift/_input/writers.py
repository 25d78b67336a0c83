"""Writing any table in each format, as fully as the format allows."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from astropy.io import ascii, fits, votable
from astropy.table import Column, Table, represent_mixins_as_columns
from astropy.time import Time
from pydantic_core import to_json

from .delimited import guard_formula

CHECKSUM_CARD = "SHA256"  # FITS keeps CHECKSUM for the file's own
ROWS_AT_ONCE = 1000
_QUOTED_IN_CSV = re.compile('[,"\r\n]')
_QUOTED_IN_ECSV = re.compile(r'[\s"]|^#|^$')
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def recode(table: Table, kind: str) -> None:
    """Turn columns of bytes (kind ``S``) into text, or those of text (``U``) into UTF-8."""
    # astropy's own methods for this fail on a table that has a SkyCoord column.
    columns = [one for one in table.itercols() if isinstance(one, Column)]
    plain = Table([one for one in columns if one.dtype.kind == kind], copy=False)
    if kind == "S":
        plain.convert_bytestring_to_unicode()
    else:
        plain.convert_unicode_to_bytestring()
    for name in plain.colnames:
        table.replace_column(name, plain[name], copy=False)


def _write_csv(table: Table, path: Path) -> None:
    def spell(text: str) -> str:
        return _quoted(guard_formula(text), _QUOTED_IN_CSV)

    table = with_plain_columns(table)
    with path.open("w", encoding="utf-8", newline="") as file:
        print(*map(spell, table.colnames), sep=",", file=file)
        _write_rows(file, table.itercols(), ",", spell)


class _NoRows(ascii.ecsv.EcsvData):
    def write(self, lines: list[str]) -> None:
        """Leave the rows to `_write_rows`, which is ten times as fast."""


def _write_ecsv(table: Table, path: Path) -> None:
    writer = type("EcsvHeader", (ascii.Ecsv,), {"data_class": _NoRows})()
    with path.open("w", encoding="utf-8", newline="") as file:
        print(*writer.write(table), sep="\n", file=file)
        _write_rows(file, writer.data.cols, " ", lambda x: _quoted(x, _QUOTED_IN_ECSV))


def _write_rows(
    file: TextIO, columns: Iterable[Any], delimiter: str, spell: Callable[[str], str]
) -> None:
    for texts in zip(*(_texts(column, spell) for column in columns), strict=True):
        print("\n".join(map(delimiter.join, zip(*texts, strict=True))), file=file)


def _texts(column: Any, spell: Callable[[str], str]) -> Iterator[list[str]]:
    """Yield a column's cells as text, `ROWS_AT_ONCE` at a time."""
    is_empty = np.full(len(column), column.ndim == 1 and getattr(column, "mask", False))
    is_nested = column.ndim > 1 or column.dtype == object
    values = np.array(_as_json(column), object) if is_nested else np.asarray(column)
    for start in range(0, len(values), ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        is_filled = ~is_empty[rows]
        texts = np.full(len(is_filled), spell(""), object)
        texts[is_filled] = _spelled(values[rows][is_filled], spell)
        yield texts.tolist()


def _spelled(values: np.ndarray, spell: Callable[[str], str]) -> list[str]:
    """Return values as text, with every digit that tells numbers apart."""
    if values.dtype == float and len(values):
        # pydantic is five times as fast as repr, but spells NaN and exponents otherwise.
        texts = to_json(values.tolist()).decode()[1:-1].split(",")
        for row in np.flatnonzero(~((abs(values) >= 1e-4) & (abs(values) < 1e15))):
            texts[row] = repr(values.item(row))
        return texts
    if values.dtype.kind in "iub":
        return list(map(repr, values.tolist()))
    if values.dtype.kind == "f":
        return values.astype(str).tolist()
    cells = values.astype(str, copy=False).tolist()
    spelled = {cell: spell(cell) for cell in set(cells)}
    return list(map(spelled.__getitem__, cells))


def _quoted(text: str, special: re.Pattern[str]) -> str:
    return '"{}"'.format(text.replace('"', '""')) if special.search(text) else text


def _as_json(column: Any) -> list[str]:
    return [json.dumps(np.ma.asarray(one).tolist()) for one in column]


def _write_fits(table: Table, path: Path) -> None:
    recode(table, "U")
    table.rename_columns(table.colnames, list(map(_in_ascii, table.colnames)))
    if "checksum" in table.meta:
        table.meta[CHECKSUM_CARD] = table.meta.pop("checksum")
    table.meta = {
        key: _in_ascii(value) if isinstance(value, str) else value
        for key, value in table.meta.items()
    }
    cards = {}  # what astropy would drop or refuse: descriptions, and some units
    for name, column in list(table.columns.items()):
        if not isinstance(column, Column):
            continue
        if column.dtype.kind in "biu" and np.ma.is_masked(column):
            # FITS marks the empty cells of whole numbers by a value of their own.
            table[name] = column.astype(np.int64)
            table[name].fill_value = np.iinfo(np.int64).min
        if (column := table[name]).description:
            cards["TCOMM", name] = column.description
        try:
            (column.unit or "") and column.unit.to_string("fits")
        except ValueError:
            cards["TUNIT", name], column.unit = str(column.unit), None
    table.write(path, format="fits")
    with fits.open(path, mode="update") as hdus:
        for (keyword, name), text in cards.items():
            number = hdus[1].columns.names.index(name) + 1
            hdus[1].header[f"{keyword}{number}"] = _in_ascii(text)


def _in_ascii(text: str) -> str:
    return text.encode("unicode_escape").decode()


def _write_votable(table: Table, path: Path) -> None:
    table = with_plain_columns(table)
    for name, column in list(table.columns.items()):
        cells = np.ma.filled(column, "").tolist() if column.dtype.kind == "U" else []
        if column.ndim == 1 and _NOT_IN_XML.search("".join(cells)):
            table[name] = list(map(_in_xml, cells))
        elif column.dtype == object:
            table[name] = _as_json(column)
        elif column.dtype.kind in "iu" and column.dtype not in ("u1", "i2", "i4", "i8"):
            fits_in = column.dtype != "u8" or not np.any(column >= 2**63)
            table[name] = column.astype(np.int64 if fits_in else str)
    table.rename_columns(table.colnames, list(map(_in_xml, table.colnames)))
    document = votable.from_table(table)
    as_text = {"datatype": "unicodeChar", "arraysize": "*"}
    document.get_first_table().params.extend(
        votable.tree.Param(document, name=key, value=_in_xml(str(value)), **as_text)
        for key, value in table.meta.items()
    )
    # astropy's C writer overruns its buffer when a row exactly fills it.
    document.to_xml(str(path), _debug_python_based_parser=True)


def _in_xml(text: str) -> str:
    return _NOT_IN_XML.sub(lambda found: _in_ascii(found[0]), text)


def with_plain_columns(table: Table) -> Table:
    """Return a table whose positions and times are spelled out in ordinary columns."""
    for name, column in list(table.columns.items()):
        if isinstance(column, Time):
            table[name] = np.ma.array(column.unmasked.value, mask=column.mask)
    plain = Table(represent_mixins_as_columns(table), copy=False)
    plain.meta = table.meta
    return plain


WRITERS = {
    "ascii.csv": _write_csv,
    "ascii.ecsv": _write_ecsv,
    "fits": _write_fits,
    "parquet": lambda table, path: table.write(path, format="parquet"),
    "votable": _write_votable,
}
