"""Reading text tables as people and spreadsheets save them."""

from __future__ import annotations

import io
import re
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

import charset_normalizer
import numpy as np
from astropy.io import ascii
from astropy.table import Column, MaskedColumn, Table

from .layout import MISSING, Layout, find_layout, split

if TYPE_CHECKING:
    import pandas as pd

AsText = bool | Callable[[str], bool]
HEAD_LINES = 1000

_FORMULA = re.compile(r"'*\s*[=+\-@#`]|'*[\t\r]")
_DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+([eE][+-]?\d+)?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_HEAD = re.compile(rf"(?:[^\n]*+\n?){{0,{HEAD_LINES}}}")
# "#12" may be a name, and a line within quotation marks is no comment.
_COMMENT = r'(?m)((?<![^,;\t|\n ])"[^"]*(?:""[^"]*)*")|^ *(?:#(?!\d.*[%s])|```).*'
# Identifiers would lose their leading zeros or last digits as numbers.
_WHOLE = r"0|[+-]?(?:[1-9]\d{0,17}|[1-8]\d{18})"
_REAL = r"[+-]?(?:(?:(?:0|[1-9]\d{0,17})(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?|inf)"


def decode(content: bytes) -> str:
    """Return the text in a file that was saved as UTF-8, UTF-16 or Windows-1252."""
    # With one character to judge by, the first encoding that fits is the one taken.
    found = charset_normalizer.from_bytes(
        content, 1, 1, np.inf, ["utf_8", "utf_16", "cp1252"], preemptive_behaviour=False
    ).best()
    if found is None or "\0" in str(found)[:1000]:
        raise ValueError("it is not text; save it as 'CSV UTF-8'")
    return str(found)


def guard_formula(text: str) -> str:
    """Put an apostrophe before text that would be read as a formula or a comment."""
    return f"'{text}" if _FORMULA.match(text) else text


def with_decimal_point(text: str) -> str:
    """Rewrite a number that has a decimal comma; leave other text alone."""
    return text.replace(",", ".") if _DECIMAL_COMMA.fullmatch(text) else text


def read_delimited(
    text: str, is_known: Callable[[str], bool], as_text: AsText
) -> Table:
    """Return the table in a text; see `read_table`."""
    text = text.replace("\xa0", " ")
    text = re.sub("\r\n?", "\n", text) if "\r" in text else text
    lines = _HEAD.findall(text[: 2**22])[0].split("\n")
    layout = find_layout(lines, is_known)
    body = text[sum(len(line) + 1 for line in lines[: layout.start]) :]
    sample = lines[layout.start : layout.start + 20] + body[-2000:].split("\n")[1:]
    rows = [split(line, layout.delimiter) for line in sample if line[:1] != "#"]
    decimal_comma = layout.delimiter == ";" or any(
        _DECIMAL_COMMA.fullmatch(cell) and not _THOUSANDS.fullmatch(cell)
        for row in rows
        for cell in row
    )
    width = len(layout.names or (rows or [[]])[0])
    columns = _quick_numbers(body, layout, width) if as_text is False else []
    if not columns:
        frame = _cells(body, layout, width, spare=max(map(len, [[], *rows])) + 1)
        columns = [frame.pop(index) for index in range(width)]

    table = Table(meta={"comments": layout.comments, "decimal_comma": decimal_comma})
    for index, cells in enumerate(columns):
        name, unit = ("".join(one[index : index + 1]) for one in layout[:2])
        name = _unguard(name)
        if name in table.colnames and is_known(name):
            raise ValueError(f"two columns are called '{name}'")
        if not isinstance(cells, Column):
            if not name and (cells == "").all():
                continue
            is_text = as_text(name) if callable(as_text) else as_text
            cells = _column(cells, is_text, decimal_comma, keep_zeros=bool(as_text))
        cells.meta.update({"unit": unit} if unit else {})
        name = name or f"col{index + 1}"
        table.add_column(cells, name=name, copy=False, rename_duplicate=True)
    return table


def _quick_numbers(body: str, layout: Layout, width: int) -> list[Column]:
    """Return the columns of a table of plain numbers, without importing pandas."""
    if '"' in body or (layout.delimiter != "," and "," in body):
        return []  # astropy would pass over a decimal comma
    with suppress(ValueError, ascii.cparser.CParserError):
        options = {"exponent_style": "fortran", "enable": "force"}
        reader = ascii.FastNoHeader(delimiter=layout.delimiter, fast_reader=options)
        columns = list(reader.read(body + "\n").itercols())
        is_whole = len(columns) == width and not np.ma.is_masked(columns[0])
        if is_whole and all(one.dtype.kind in "if" for one in columns):
            return columns
    return []


def _cells(body: str, layout: Layout, width: int, spare: int) -> pd.DataFrame:
    """Return every row's cells as text, without blank rows or repeated headers."""
    import pandas as pd

    delimiter = layout.delimiter
    if "#" in body or "```" in body:
        body = re.sub(_COMMENT % re.escape(delimiter), r"\1", body)
    # The first row sets how many cells a row may have. Blank ones keep lines' numbers.
    above = delimiter.join("-" * max(width + 1, spare)) + "\n" * max(layout.start, 1)
    frame = pd.read_csv(
        io.BytesIO(above.encode() + body.encode()),
        sep=r"\s+" if delimiter == " " else delimiter,
        header=None,
        dtype="string[pyarrow]",
        na_filter=False,
        skipinitialspace=True,
        skip_blank_lines=False,
    )
    for index in frame:
        frame[index] = frame[index].str.strip()
    is_row = ~frame[0].str.fullmatch("[-=:]*")
    for index in frame.columns[1:]:
        is_row[~is_row] = ~frame[index][~is_row].str.fullmatch("[-=:]*")
    for row in (
        frame.index[frame[0] == "".join(layout.names[:1])] if layout.names else ()
    ):
        is_row[row] &= list(frame.iloc[row, :width]) != layout.names
    frame = frame[is_row]

    has_cell = (frame.iloc[:, max(width - 1, 0) :] != "").to_numpy(bool)
    is_short = ~has_cell[:, 0] & (delimiter == " ") & ('""' not in body)
    is_long = has_cell[:, 1:].any(axis=1) & (frame[width].str[:1] != "#").to_numpy(bool)
    for row in frame.index[is_short | is_long][:1]:
        raise ValueError(
            f"line {row + 1} has {(frame.loc[row] != '').sum()} values, but the table "
            f"has {width} columns; quote any value that holds the separator"
        )
    taken_in = (
        rf"\n(?:[^\n{re.escape(delimiter)}]*{re.escape(delimiter)}){{{width - 1}}}"
    )
    for index in frame if '"' in body else ():
        for row in frame.index[frame[index].str.contains(taken_in)][:1]:
            raise ValueError(
                f"a quotation mark near line {row + 1} takes in the rows after it; "
                "remove it, or write it twice inside a quoted value"
            )
    return frame


def _column(
    cells: pd.Series, is_text: bool, decimal_comma: bool, *, keep_zeros: bool
) -> Column:
    """Return cells as numbers if that loses nothing, and otherwise as they are."""
    import pyarrow as pa

    plain = cells[:0] if is_text else cells.str.lower().str.replace("−", "-")
    missing = plain.isin(MISSING).to_numpy(bool)
    plain = plain[~missing].str.replace(",", ".") if decimal_comma else plain[~missing]
    if not keep_zeros:
        plain = plain.str.replace(r"^0+(\d)", r"\1", regex=True).str.replace("d", "e")
    for pattern, kind in (_WHOLE, "int64"), (_REAL, "float64"):
        samples = plain[:20], plain
        if len(plain) and all(
            one.str.fullmatch(f"(?:{pattern})").all() for one in samples
        ):
            values = np.zeros(len(cells), kind)
            values[~missing] = pa.array(plain.str.lstrip("+")).cast(kind)
            return MaskedColumn(values, mask=missing, copy=False)
    texts = cells.tolist()
    is_guarded = cells.str.startswith("'").any()
    return Column(list(map(_unguard, texts)) if is_guarded else texts, dtype=str)


def _unguard(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
