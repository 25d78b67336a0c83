"""Where a text table's header, units and rows are, and what separates its values."""

import csv
import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from .._base.units import parse_unit
from .._data.source_cells import MISSING

DELIMITERS = "\t;,| "
# After "#", these begin a row: a name such as #12, or a spreadsheet's error.
NO_COMMENT = r"(?:\d|N/A|DIV/0!|VALUE!|REF!|NUM!|NAME\?)"

_NUMBER = re.compile(r"(?i)[+−-]?((\d+[.,]?\d*|\.\d+)([ed][+-]?\d+)?|nan|inf)")
_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:[\d:.+Z-]+)?")
_BLANK = re.compile(r'[\s,;|:=+"-]*')
# Among spaces, a unit stays with its name.
_WORD = re.compile(r'"[^"]*"|[^\s(\[]+(?:\s*[(\[][^)\]]*[)\]])?|\S+')
_LIKE_A_UNIT = re.compile(r"[hd]+:m|\w*JD|[(\[](?![\d.+-]+[)\]])")
_PROSE = re.compile(r"(?i)(^|\s)(of|the|and|i[ns]|are|against|vs)\s|[:=](?!.*[)\]])")


class Layout(NamedTuple):
    """A table's headings and units, its delimiter, and the line where its rows begin."""

    names: list[str]
    units: list[str]
    delimiter: str
    start: int
    comments: list[str]


def find_layout(lines: list[str], is_known: Callable[[str], bool]) -> Layout:
    """Take as header the line that has most known headings and fits the rows under it."""
    marks = "#`" + lines[0][:1] * lines[0].startswith(("%", "!"))
    other = re.compile(rf"\s*[{marks}](?!{NO_COMMENT}.*[,;|\t]).*|{_BLANK.pattern}")
    rows = list(islice((i for i, x in enumerate(lines) if not other.fullmatch(x)), 100))
    numbers_from = next((row for row in rows if _of_numbers(lines[row])), None)
    headers = []
    for index in range(max(rows, default=-1) + 1)[:numbers_from]:
        below = [lines[row] for row in rows if row > index][:5]
        # Among equals, the first line that is no comment wins, or else the last comment.
        order = (1, -index) if index in rows else (0, index)
        for rank, names, delimiter in _as_header(lines[index], below, is_known):
            known, fits = rank[:2]
            may_be_title = numbers_from and (not known or delimiter == " ")
            if (fits if may_be_title else known) if index in rows else (known and fits):
                headers.append((rank, order, index, names, delimiter))
    if not headers:
        start = numbers_from or min(rows, default=0)
        return Layout([], [], _of_numbers(lines[start]) or ",", start, lines[:start])
    *_, header, names, delimiter = max(headers)
    first, *later = [row for row in rows if row > header][:20] or [len(lines)]
    units = (
        _units(lines[first:], [lines[row] for row in later], delimiter) if later else []
    )
    comments = lines[:header] + lines[header + 1 : first]
    return Layout(names, units, delimiter, later[0] if units else first, comments)


def split(line: str, delimiter: str) -> list[str]:
    """Return the cells of a line."""
    if delimiter == " ":
        return [word.strip('"') for word in _WORD.findall(line)]
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _of_numbers(line: str) -> str:
    """Return the delimiter that makes a line a row of numbers, if any does."""
    shares = {"": 0.6}
    for delimiter in DELIMITERS:
        cells = list(filter(None, split(line, delimiter)))
        count = sum(bool(_NUMBER.fullmatch(c) or _DATE.fullmatch(c)) for c in cells)
        shares[delimiter] = count / len(cells) if count > 1 else 0
    return max(shares, key=shares.__getitem__)


def _as_header(
    line: str, below: list[str], is_known: Callable[[str], bool]
) -> Iterator[tuple[tuple[int, ...], list[str], str]]:
    """Yield each way to split a line into headings: its rank, and the rows' delimiter."""
    text, of_numbers = line.lstrip("#%! "), _of_numbers("".join(below[-1:]))
    is_comment = text != line.lstrip(" ")
    is_one_heading = is_known(text) and not re.search(r"\d[.,]\d", str(below))
    for own in DELIMITERS.replace(" ", "" if is_one_heading else " "):
        names = split(text, own)
        exactly = own == " " or len(names) == 1 or is_comment
        known = list(map(is_known, filter(None, names)))
        is_title = _NUMBER.fullmatch("".join(names[-1:])) and sum(known) < 2
        if is_title or not any(names) or (exactly and _PROSE.search(text)):
            continue
        if len(names) > 1 or (own == "," and not of_numbers):
            # One known word within a comment, as in "# My time series", is chance.
            count = sum(known) * (known[0] or sum(known) > 1 or not is_comment)
            # Spaces also follow commas, so they separate only if nothing else does.
            tried = of_numbers + own if own == " " else own + of_numbers
            fits = [d for d in tried if _fits(len(names), below, d, exactly)]
            rank = count > 0, bool(fits), count, own != " ", known[0]
            yield rank, names, [*fits, own][0]


def _fits(width: int, below: list[str], delimiter: str, exactly: bool) -> bool:
    """Return whether most rows have a cell for each heading. Some may stop short."""
    rows = [split(row, delimiter) for row in below]
    fitting = (
        len(row) >= (width if exactly else 2) and not any(row[width:]) for row in rows
    )
    return 2 * sum(fitting) >= len(rows)


def _units(lines: list[str], later: list[str], delimiter: str) -> list[str]:
    """Return the first line's cells if they are units, which stand over numbers."""
    cells, rows = split(lines[0], delimiter), [split(row, delimiter) for row in later]
    numeric = {i for row in rows for i, cell in enumerate(row) if _NUMBER.match(cell)}
    units = [
        c for i, c in enumerate(cells) if i in numeric and c.lower() not in MISSING
    ]
    if "--" in lines[1] and _BLANK.fullmatch(lines[1]):  # as VizieR underlines them
        return cells if units and not any(map(_NUMBER.fullmatch, cells)) else []
    has_value = any(re.match(r"(?!1 ?/|10[-^]|1e)[+−.-]?\d", cell) for cell in cells)
    words = (one for one in units if not _NUMBER.fullmatch(one))  # 1e-6 may be either
    has_unit = any(parse_unit(one) or _LIKE_A_UNIT.match(one) for one in words)
    return [cell.strip("[]()") for cell in cells] if has_unit and not has_value else []
