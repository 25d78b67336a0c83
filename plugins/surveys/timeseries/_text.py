"""Columns of numbers in text, under any comments, title, header and units."""

import io
import re
import unicodedata
from functools import partial
from itertools import islice

import numpy as np
import pandas as pd

from astrosift import SourceError

from ._columns import Column
from ._headings import NUMBER, find_headings, split

MAX_VALUES = 20_000_000
MAX_LINE = 4000
DATA_WITHIN_LINES = 1000
DELIMITERS = ";\t,| "

_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n|$)")


def read_text(content: str) -> tuple[list[Column], list[str]]:
    """Return the columns of a delimited text file, and the comments above them."""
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

    width = len(split(line.strip("\r\n"), delimiter))
    is_large = width * len(content) > MAX_VALUES  # spares most files the counting
    if is_large and width * max(map(content.count, "\n\r")) > MAX_VALUES:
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
    names, units, comments = find_headings(preamble, delimiter, width)
    columns = [
        Column(name, unit, partial(_numbers, table, index, present.any(axis=1)))
        for index, name, unit in zip(table.columns, names, units, strict=False)
        if name or present[:, index].any()
    ]
    return columns, comments


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text)
    return text.replace("−", "-")  # from a superscript, as in d⁻¹


def _delimiter_of(line: str) -> str | None:
    """Return the delimiter that makes a line a row of numbers, if any does."""
    best, best_share = None, 0.6
    for delimiter in DELIMITERS:
        cells = list(filter(None, split(line.partition("#")[0].strip(), delimiter)))
        numbers = sum(bool(NUMBER.fullmatch(cell)) for cell in cells)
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
    rows = [row for line in lines if any(row := split(line, delimiter))]
    if len(rows) > 10:
        *others, last = ((len(row), len(row[-1])) for row in rows)
        if last < min(others):
            raise SourceError(
                "its last row is short and has no line end, so it looks truncated"
            )


def _numbers(table: pd.DataFrame, index: int, rows: np.ndarray) -> np.ndarray:
    try:
        return table[index].to_numpy(float, na_value=np.nan)[rows]
    except ValueError:
        cells = table[index].dropna().astype(str).str.strip()
        odd = cells[~cells.str.fullmatch(NUMBER.pattern, case=False)]
        culprit = (odd if odd.size else cells).iloc[0]
        raise SourceError(
            f"column {index + 1} holds {culprit[:40]!r}, which is not a number"
        ) from None
