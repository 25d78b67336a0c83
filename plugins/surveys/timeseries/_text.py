"""Columns of numbers in text, under any comments, title, header and units."""

import csv
import io
import re
import unicodedata
from functools import partial
from itertools import islice

import numpy as np
import pandas as pd

from astrosift import SourceError

from ._columns import Column

MAX_VALUES = 20_000_000
MAX_LINE = 4000
DATA_WITHIN_LINES = 1000
DELIMITERS = ";\t,| "

_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n|$)")
_NUMBER = re.compile(r"[+-]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|nan|inf)", re.IGNORECASE)
_DESCRIPTION = re.compile(r"\W*col(?:umn)?\s*(\d+)\s*[:=-]\s*(.+)", re.IGNORECASE)
_FREQUENCY_UNIT = re.compile(
    r"freq\w*\W+(?:(?:are|is|in|units?)\W+)+(\S+)", re.IGNORECASE
)
_WORD_WITH_UNIT = re.compile(r'"[^"]*"|[^\s(\[]+(?:\s*[(\[][^)\]]*[)\]])?|\S+')


def read_text(content: str) -> list[Column]:
    """Return the columns of a delimited text file."""
    content = content.replace("−", "-")
    preamble: list[str] = []
    start = 0
    for found in islice(_LINE.finditer(content), DATA_WITHIN_LINES):
        line = _plain(found[0][:MAX_LINE])
        if len(found[0]) < MAX_LINE and (delimiter := _delimiter_of(line)):
            break
        preamble.append(line.strip(" \r\n"))
        start = found.end()
    else:
        raise SourceError("it has no rows of two or more numbers")

    width = len(_split(line.strip("\r\n"), delimiter))
    if width * max(content.count("\n"), content.count("\r")) > MAX_VALUES:
        raise SourceError(f"it has more than {MAX_VALUES:,} values")
    tail = _plain(content[max(start, len(content) - MAX_LINE) :])
    _check_last_row(tail, delimiter)
    sample = re.sub("#.*", "", line + tail.partition("\n")[2])
    body = "\n" * len(preamble) + content[start:]  # so that errors name the true line
    table = pd.read_csv(
        io.BytesIO(body.encode()),
        sep=r"\s+" if delimiter == " " else delimiter,
        decimal="," if delimiter != "," and re.search(r"\d,\d", sample) else ".",
        header=None,
        comment="#",
        skipinitialspace=True,
        na_values=["--"],
        low_memory=False,
    )
    present = pd.notna(table.to_numpy())
    names, units = _headings(preamble, delimiter, width)
    return [
        Column(name, unit, partial(_numbers, table, index, present.any(axis=1)))
        for index, name, unit in zip(table.columns, names, units, strict=False)
        if name or present[:, index].any()
    ]


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text)
    return text.replace("−", "-")  # from a superscript, as in d⁻¹


def _split(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        return [word.strip('"') for word in _WORD_WITH_UNIT.findall(line)]
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _delimiter_of(line: str) -> str | None:
    """Return the delimiter that makes a line a row of numbers, if any does."""
    best, best_share = None, 0.6
    for delimiter in DELIMITERS:
        cells = list(filter(None, _split(line.partition("#")[0].strip(), delimiter)))
        numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)
        if any(re.search("[;\t]", cell) for cell in cells):
            continue
        if numbers > 1 and numbers / len(cells) > best_share:
            best, best_share = delimiter, numbers / len(cells)
    return best


def _check_last_row(text: str, delimiter: str) -> None:
    """Refuse a file that stops in the middle of a row."""
    if text.endswith(("\n", "\r")):
        return
    lines = [line for line in text.splitlines()[1:] if "#" not in line]
    rows = [row for line in lines if any(row := _split(line, delimiter))]
    if len(rows) > 10:
        *others, last = ((len(row), len(row[-1])) for row in rows)
        if last < min(others):
            raise SourceError(
                "its last row is short and has no line end, so it looks truncated"
            )


def _headings(
    preamble: list[str], delimiter: str, width: int
) -> tuple[list[str], list[str]]:
    """Return each column's name and unit, from the lines above the numbers."""
    names, units = [""] * width, [""] * width
    rows = []
    for line in preamble:
        if re.search(r"[^\W\d_]", line) and not _DESCRIPTION.match(line):
            splits = (_split(line.lstrip("#%! "), one) for one in (delimiter, ",", " "))
            cells = next((cells for cells in splits if len(cells) == width), [])
            if cells and not any(map(_NUMBER.fullmatch, cells)):
                rows.append(cells)
    # Of several such lines, the header is the last that names an axis; units follow it.
    axis = re.compile(r"freq|time|jd|\b(nu|ν|f|t)\b", re.IGNORECASE)
    headers = [index for index, row in enumerate(rows) if any(map(axis.search, row))]
    if len(headers) > 1 and not re.search("(?i)freq|time", str(rows[headers[-1]])):
        headers.pop()  # a unit, such as BJD
    if rows:
        names, *below = rows[headers[-1] if headers else -1 :]
        units = below[-1] if below else units
    for line in preamble:
        if (found := _DESCRIPTION.match(line)) and 0 < int(found[1]) <= width:
            names[int(found[1]) - 1] = found[2]
        elif found := _FREQUENCY_UNIT.search(line):
            first = next((i for i, name in enumerate(names) if axis.search(name)), 0)
            units[first] = units[first] or found[1]
    return names, units


def _numbers(table: pd.DataFrame, index: int, rows: np.ndarray) -> np.ndarray:
    try:
        return table[index].to_numpy(float, na_value=np.nan)[rows]
    except ValueError:
        cells = table[index].dropna().astype(str).str.strip()
        odd = cells[~cells.str.fullmatch(_NUMBER.pattern, case=False)]
        culprit = (odd if odd.size else cells).iloc[0]
        raise SourceError(
            f"column {index + 1} holds {culprit[:40]!r}, which is not a number"
        ) from None
