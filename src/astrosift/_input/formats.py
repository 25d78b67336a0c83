"""Tables in files that describe their own columns."""

import csv
import io
import itertools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from astropy.io import fits, votable
from astropy.table import Column, MaskedColumn, Table

from .delimited import AsText, read_delimited
from .frames import LOOSE_CARDS, STANDARD_CARDS

CHECKSUM_CARD = "SHA256"  # FITS keeps CHECKSUM for the file's own
_NO_NUMBER = "\ue000"  # before each cell, stops astropy from turning 007 into 7
_VIZIER_COLUMN = re.compile(
    r"#Column\s+(?P<name>\S+)\s+\S+\s+(?P<description>.*?)\s*\[ucd=(?P<ucd>[^\]]*)\]"
)

File = Path | io.BytesIO


def read_fits(file: File, is_known: Callable[[str], bool], _: AsText) -> Table:
    """Return the only table that has a known column, with the cards on its frame."""
    with fits.open(file, memmap=False) as hdus:
        tables = [hdu for hdu in hdus if hasattr(hdu, "columns")]
        if not tables:
            raise ValueError("the FITS file holds no table")
        known = [one for one in tables if any(map(is_known, one.columns.names))]
        hdu, *others = (
            [one for one in known if len(one.data)] or known[:1] or tables[:1]
        )
        refuse_several([one.name or f"HDU {hdus.index(one)}" for one in (hdu, *others)])
        table, primary = Table.read(hdu, format="fits"), hdus[0].header
        for number, name in enumerate(hdu.columns.names, 1):
            if isinstance(column := table.columns.get(name), Column):
                column.description = column.description or hdu.header.get(
                    f"TCOMM{number}"
                )
                if ucd := hdu.header.get(f"TUCD{number}"):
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
    for field in exact.schema_arrow:  # astropy turns such a column into real numbers
        if types.is_integer(field.type) and field.name in table.colnames:
            cells = exact.read([field.name])[0]
            if cells.null_count:
                mask, unit = np.asarray(cells.is_null()), table[field.name].unit
                table[field.name] = MaskedColumn(
                    cells.fill_null(0), mask=mask, unit=unit
                )
    return table


def read_workbook(
    file: File, is_known: Callable[[str], bool], as_text: AsText
) -> Table:
    """Return the only sheet that holds a table of known columns."""
    import openpyxl

    tables, errors = {}, []
    for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True):
        sheet.reset_dimensions()  # some programs state them wrongly
        columns = itertools.zip_longest(*sheet.values)  # to make the rows equally long
        csv.writer(text := io.StringIO()).writerows(zip(*columns, strict=True))
        try:
            tables[sheet.title] = read_delimited(text.getvalue(), is_known, as_text)
        except ValueError as error:  # perhaps only a sheet of notes
            errors.append(error)
    known = {name: sum(map(is_known, one.colnames)) for name, one in tables.items()}
    if errors and not any(known.values()):
        raise errors[0]
    # Notes may have one known heading by chance, beside a sheet that has more.
    enough = 2 if max(known.values()) > 1 else 1
    refuse_several([name for name in known if known[name] >= enough])
    return tables[max(known, key=lambda one: (known[one], len(tables[one].columns)))]


def read_latex(text: str, is_known: Callable[[str], bool], as_text: AsText) -> Table:
    """Return the only ``tabular`` or ``deluxetable`` in a text."""
    if not (found := re.findall(r"(?m)^[^%\n]*\\begin\{(tabular|deluxetable)", text)):
        raise ValueError("it holds no tabular or deluxetable")
    refuse_several(found)
    text = re.sub(r"(?<!\\)(%.*|\$)|\\(nodata|[lc]?dots|colhead)\b|\\(?=_)", "", text)
    if deluxe := re.search(r"(?s)\\tablehead\{(.*)\}.*\\startdata(.*)\\enddata", text):
        rows = r"\\".join(deluxe.groups()).replace("\n", " ").replace(r"\\", "\\\\\n")
        text = "\n".join([r"\begin{tabular}{}", rows, r"\end{tabular}"])
    table = Table.read(
        text.splitlines(), format="ascii.latex", converters={"*": str}, fill_values=[]
    )
    return _as_plain_text(table, is_known, as_text)


def read_html(text: str, is_known: Callable[[str], bool], as_text: AsText) -> Table:
    """Return the only table in a web page."""
    refuse_several(re.findall(r"(?i)<table\b[^>]*>", text))
    text = re.sub(r"(?i)<td\b[^>]*>", rf"\g<0>{_NO_NUMBER}", text)
    return _as_plain_text(Table.read([text], format="ascii.html"), is_known, as_text)


def _as_plain_text(
    table: Table, is_known: Callable[[str], bool], as_text: AsText
) -> Table:
    """Read a table of texts again, to find its units, numbers and identifiers."""
    csv.writer(text := io.StringIO()).writerows([table.colnames, *table.iterrows()])
    return read_delimited(text.getvalue().replace(_NO_NUMBER, ""), is_known, as_text)


def read_vizier(text: str, is_known: Callable[[str], bool], as_text: AsText) -> Table:
    """Return the only table of a VizieR export, with what its comments say of columns."""
    refuse_several(re.findall(r"#Table\s+([^\s:]+)", text))
    table = read_delimited(text, is_known, as_text)
    for found in filter(None, map(_VIZIER_COLUMN.match, table.meta["comments"])):
        if found["name"] in table.colnames:
            table[found["name"]].description = found["description"]
            table[found["name"]].meta["ucd"] = found["ucd"]
    return table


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


def refuse_several(names: list[str]) -> None:
    """Refuse a file that holds several tables."""
    if len(names) > 1:
        raise ValueError(
            f"it holds {len(names)} tables ({', '.join(names[:8])}); save the one that "
            "you want by itself"
        )
