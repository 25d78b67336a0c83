"""Writing any table in each format, as fully as the format allows."""

import csv
import json
import re
from pathlib import Path

import numpy as np
from astropy.io import ascii, fits, votable
from astropy.table import MaskedColumn, Table, represent_mixins_as_columns
from astropy.time import Time

from .cells import guard_formula
from .formats import CHECKSUM_CARD, recode

ROWS_AT_ONCE = 1000
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def _write_csv(table: Table, path: Path) -> None:
    table = _plain(table)
    for name, column in list(table.columns.items()):
        if column.ndim > 1 or column.dtype == object:
            table[name] = [json.dumps(np.ma.asarray(one).tolist()) for one in column]
        elif column.dtype.kind == "U":
            table[name] = np.array(
                list(map(guard_formula, np.ma.filled(column, ""))), str
            )
    table.rename_columns(table.colnames, list(map(guard_formula, table.colnames)))
    with path.open("w", encoding="utf-8", newline="") as file:
        table.write(file, format="ascii.csv", fast_writer=False)


def _write_ecsv(table: Table, path: Path) -> None:
    has_comment = any(str(cell).startswith("#") for cell in table.columns[0])
    # As text, the whole table would take many times its own memory. But the header
    # describes a column of objects by all its cells.
    has_objects = any(column.info.dtype == object for column in table.itercols())
    size = len(table) if has_objects else ROWS_AT_ONCE
    with path.open("w", encoding="utf-8") as file:
        for start in range(0, max(len(table), 1), max(size, 1)):
            writer = ascii.get_writer(ascii.Ecsv, fast_writer=False)
            if has_comment:
                writer.data.splitter.quoting = csv.QUOTE_ALL
            lines = writer.write(rows := table[start : start + size])
            print(*lines[-len(rows) if start else 0 :], sep="\n", file=file)


def _write_parquet(table: Table, path: Path) -> None:
    table.write(path, format="parquet")


def _write_fits(table: Table, path: Path) -> None:
    recode(table, "U")
    table.rename_columns(table.colnames, list(map(_in_ascii, table.colnames)))
    if "checksum" in table.meta:
        table.meta[CHECKSUM_CARD] = table.meta.pop("checksum")
    table.meta = {
        key: _in_ascii(value) if isinstance(value, str) else value
        for key, value in table.meta.items()
    }
    foreign = {}  # units that FITS cannot spell, which astropy would drop or refuse
    for name, column in list(table.columns.items()):
        if not isinstance(column, MaskedColumn | table.Column):
            continue
        if column.dtype.kind in "biu" and np.ma.is_masked(column):
            column = table[name] = _with_null(column)
        try:
            (column.unit or "") and column.unit.to_string("fits")
        except ValueError:
            foreign[name], column.unit = _in_ascii(str(column.unit)), None
    table.write(path, format="fits")
    if foreign:
        with fits.open(path, mode="update") as hdus:
            for name, unit in foreign.items():
                number = hdus[1].columns.names.index(name) + 1
                hdus[1].header[f"TUNIT{number}"] = unit


def _with_null(column: MaskedColumn) -> MaskedColumn:
    """Return whole numbers whose empty cells FITS can mark by a value of their own."""
    wider = column.astype(np.int64)
    wider.fill_value = np.iinfo(np.int64).min
    return wider


def _in_ascii(text: str) -> str:
    return text.encode("unicode_escape").decode()


def _write_votable(table: Table, path: Path) -> None:
    table = _plain(table)
    for name, column in list(table.columns.items()):
        cells = np.ma.filled(column, "").tolist() if column.dtype.kind == "U" else []
        if column.ndim == 1 and _NOT_IN_XML.search("".join(cells)):
            table[name] = list(map(_in_xml, cells))
        elif column.dtype == object:
            table[name] = [json.dumps(np.ma.asarray(one).tolist()) for one in column]
        elif column.dtype.kind in "iu" and column.dtype not in ("u1", "i2", "i4", "i8"):
            fits_in = column.dtype != "u8" or not np.any(column >= 2**63)
            table[name] = column.astype(np.int64 if fits_in else str)
    table.rename_columns(table.colnames, list(map(_in_xml, table.colnames)))
    document = votable.from_table(table)
    document.get_first_table().params.extend(
        votable.tree.Param(
            document,
            name=key,
            value=_in_xml(str(value)),
            datatype="unicodeChar",
            arraysize="*",
        )
        for key, value in table.meta.items()
    )
    # astropy's C writer overruns its buffer when a row exactly fills it.
    document.to_xml(str(path), _debug_python_based_parser=True)


def _in_xml(text: str) -> str:
    return _NOT_IN_XML.sub(lambda found: _in_ascii(found[0]), text)


def _plain(table: Table) -> Table:
    """Return a table whose positions and times are spelled out in ordinary columns."""
    for name, column in list(table.columns.items()):
        if isinstance(column, Time):
            table[name] = np.ma.masked_array(
                np.array(column.unmasked.value), column.mask
            )
    plain = Table(represent_mixins_as_columns(table), copy=False)
    plain.meta = table.meta
    return plain


WRITERS = {
    "ascii.csv": _write_csv,
    "ascii.ecsv": _write_ecsv,
    "fits": _write_fits,
    "parquet": _write_parquet,
    "votable": _write_votable,
}
