"""Reading text tables as people and spreadsheets save them."""

import io
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import charset_normalizer
import numpy as np
from astropy.table import Column, MaskedColumn, Table

from .cells import are_identifiers, as_numbers, as_texts, has_decimal_comma, unguard
from .layout import NO_COMMENT, Layout, find_layout, split

AsText = bool | Callable[[str], bool]

# A line within quotation marks is no comment.
_COMMENT = (
    rf'(?m)((?<![^,;\t|\n ])"[^"]*(?:""[^"]*)*")|^ *(?:#(?!{NO_COMMENT}.*[%s])|```).*'
)


def decode(content: bytes) -> str:
    """Return the text in a file that was saved as UTF-8, UTF-16 or Windows-1252."""
    # With one character to judge by, the first encoding that fits is the one taken.
    found = charset_normalizer.from_bytes(
        content, 1, 1, 100, ["utf_8", "utf_16", "cp1252"], preemptive_behaviour=False
    ).best()
    if found is None or "\0" in str(found)[:1000]:
        raise ValueError("it is not text; save it as 'CSV UTF-8'")
    return str(found)


def read_delimited(
    text: str, is_known: Callable[[str], bool], as_text: AsText
) -> Table:
    """Return the table in a text; see `read_table`."""
    text = text.replace("\xa0", " ")
    text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
    lines = text[: 2**18].split("\n", 1000)[:1000]
    layout = find_layout(lines, is_known)
    start = sum(len(line) + 1 for line in lines[: layout.start])
    body = b"\n" * layout.start + text[start:].encode()  # to keep the lines' numbers
    rows = [split(line, layout.delimiter) for line in lines[layout.start :][:30]]
    comma = has_decimal_comma(rows) or layout.delimiter == ";"
    width = len(layout.names or next(iter(rows), []))
    columns = [] if as_text or comma else _numbers(body, layout.delimiter)
    if len(columns) < width or not all(one.mask.all() for one in columns[width:]):
        columns = _cells(body, layout, width, max([width, *map(len, rows)]) + 1)
    table = Table(meta={"comments": layout.comments, "decimal_comma": comma})
    for index, cells in enumerate(columns[:width]):
        name, unit = (unguard("".join(one[index : index + 1])) for one in layout[:2])
        if name in table.colnames and is_known(name):
            raise ValueError(f"two columns are called '{name}'")
        if not isinstance(cells, Column):
            cells = _typed(cells, name, as_text, decimal_comma=comma)
        if not name and (cells.mask if hasattr(cells, "mask") else cells == "").all():
            continue
        cells.meta.update({"unit": unit} if unit else {}, decimal_comma=comma)
        name = name or f"col{index + 1}"
        table.add_column(cells, name=name, copy=False, rename_duplicate=True)
    return table


def _typed(cells: Any, name: str, as_text: AsText, *, decimal_comma: bool) -> Column:
    is_text = as_text(name) if callable(as_text) else as_text
    numbers = None if is_text else as_numbers(cells, decimal_comma=decimal_comma)
    if numbers is None or (as_text and are_identifiers(name, cells, numbers)):
        return as_texts(cells)
    return numbers


def _numbers(body: bytes, delimiter: str) -> list[MaskedColumn]:
    """Return the columns of a table of plain numbers, without importing pandas."""
    from pyarrow import BufferReader, csv

    if delimiter == " " and re.search(rb"(?m)^ |  |\t", body[:9999]):  # it is aligned
        raw = np.frombuffer(b"\n" + body.replace(b"\t", b" "), np.uint8)
        body = raw[1:][(raw[1:] != 32) | (raw[:-1] > 32)].tobytes()
    reading = csv.ReadOptions(use_threads=False, autogenerate_column_names=True)
    parsing = csv.ParseOptions(delimiter=delimiter)
    converting = csv.ConvertOptions(null_values=[""])
    with suppress(ValueError):
        table = csv.read_csv(BufferReader(body), reading, parsing, converting)
        if {*map(str, table.schema.types)} <= {"int64", "double", "null"}:
            return [] if table[0].null_count else list(map(_from_arrow, table.columns))
    return []


def _from_arrow(numbers: Any) -> MaskedColumn:
    if numbers.null_count:
        values = numbers.cast("double", safe=False)
        return MaskedColumn(values, mask=np.asarray(numbers.is_null()))
    # pyarrow's own conversion would import pandas.
    return MaskedColumn(np.concatenate(list(map(np.from_dlpack, numbers.chunks))))


def _cells(body: bytes, layout: Layout, width: int, most: int) -> list[Any]:
    """Return each column's cells as text, without blank rows or repeated headers."""
    import pandas as pd

    delimiter, escaped = layout.delimiter, re.escape(layout.delimiter)
    if b"#" in body or b"```" in body:
        body = re.sub((_COMMENT % escaped).encode(), rb"\1", body)
    frame = pd.read_csv(
        io.BytesIO(body),
        sep=r"\s+" if delimiter == " " else delimiter,
        names=range(most),
        dtype="string[pyarrow]",
        na_filter=False,
        skipinitialspace=True,
        skip_blank_lines=False,
    )
    is_blank, is_header = pd.Series(True, frame.index), bool(layout.names)
    for index, name in enumerate([*layout.names, *[""] * most][:most]):
        frame[index] = cells = frame[index].str.strip()
        is_blank[is_blank] = cells[is_blank].str.fullmatch("[-=:]*").to_numpy(bool)
        is_header &= cells == name
    frame = frame[~(is_blank | is_header)]
    is_long = (frame.iloc[:, width:] != "").any(axis=1) & (frame[width].str[:1] != "#")
    has_no_blanks = delimiter == " " and b'""' not in body
    is_short = (frame[max(width - 1, 0)] == "") & has_no_blanks
    for row in frame.index[is_long | is_short][:1]:
        raise ValueError(
            f"line {row + 1} has {(frame.loc[row] != '').sum()} values, but the table "
            f"has {width} columns; quote any value that holds the separator"
        )
    a_row = rf"\n(?:[^\n{escaped}]*{escaped}){{{width - 1}}}"
    for index in frame if b'"' in body else ():
        for row in frame.index[frame[index].str.contains(a_row)][:1]:
            raise ValueError(
                f"a quotation mark near line {row + 1} takes in the rows after it; "
                "remove it, or write it twice inside a quoted value"
            )
    return [frame.pop(index) for index in range(width)]
