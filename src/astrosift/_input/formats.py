"""Tables in files that describe their own columns."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

from astropy.io import fits, votable
from astropy.table import Column, Table

from .delimited import AsText, read_delimited

CHECKSUM_CARD = "SHA256"  # FITS keeps CHECKSUM for the file's own
STANDARD_CARDS = "RADESYS", "RADECSYS", "EQUINOX"
FRAME_CARDS = *STANDARD_CARDS, "COORDSYS", "FRAME", "EPOCH"

File = Path | io.BytesIO


def read_fits(file: File, is_known: Callable[[str], bool], _: AsText) -> Table:
    """Return the first table that has a known column, with the cards on its frame."""
    with fits.open(file, memmap=False) as hdus:
        tables = [hdu for hdu in hdus if hasattr(hdu, "columns")]
        if not tables:
            raise ValueError("the FITS file holds no table")
        hdu = max(tables, key=lambda one: any(map(is_known, one.columns.names)))
        table, primary = Table.read(hdu, format="fits"), hdus[0].header
        for number, name in enumerate(hdu.columns.names, 1):
            if (ucd := hdu.header.get(f"TUCD{number}")) and name in table.colnames:
                table[name].info.meta["ucd"] = ucd
    if not any(key in table.meta for key in STANDARD_CARDS):
        for key in set(FRAME_CARDS).intersection(primary):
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
    systems = {one.ID: one for one in document.iter_coosys()}
    only = next(iter(systems.values())) if len(systems) == 1 else None
    for field, column in zip(elements[0].fields, table.itercols(), strict=True):
        if system := systems.get(field.ref, only):
            column.meta["frame"] = f"{system.system} {system.equinox or ''}"
    return table


def read_workbook(
    file: File, is_known: Callable[[str], bool], as_text: AsText
) -> Table:
    """Return the first of the sheets that have most known columns."""
    import pandas as pd

    sheets = pd.read_excel(file, None, header=None, dtype=str, na_filter=False)
    tables, errors = [], []
    for sheet in sheets.values():
        try:
            text = sheet.to_csv(header=False, index=False)
            tables.append(read_delimited(text, is_known, as_text))
        except ValueError as error:  # perhaps only a sheet of notes
            errors.append(error)
    if errors and not any(is_known(name) for one in tables for name in one.colnames):
        raise errors[0]
    return max(
        tables, key=lambda one: (sum(map(is_known, one.colnames)), len(one.columns))
    )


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
