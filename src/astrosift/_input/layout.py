"""Where a text table's header, units and rows are, and what separates its values."""

import csv
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from .._base.units import parse_unit

DELIMITERS = "\t;,| "
HEADER_WITHIN_ROWS = 100
MISSING = frozenset(["", "--", "-", "n/a", "na", "nan", "null", "none", "#n/a", "..."])

_NUMBER = re.compile(r"(?i)[+−-]?((\d+[.,]?\d*|\.\d+)([ed][+-]?\d+)?|nan|inf)")
_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:[\d:.+Z-]+)?")
_BLANK = re.compile(r'[\s,;|:=+"-]*')
# Among spaces, a unit stays with its name.
_WORD = re.compile(r'"[^"]*"|[^\s(\[]+(?:\s*[(\[][^)\]]*[)\]]| in \S+)?|\S+')
_PROSE = re.compile(
    r"(?i)(^|\s)(of|the|and|is|are|against|vs|versus)\s|[:=](?!.*[)\]])"
)


class Layout(NamedTuple):
    """A table's headings and units, its delimiter, and the line where its rows begin."""

    names: list[str]
    units: list[str]
    delimiter: str
    start: int
    comments: list[str]


def find_layout(lines: list[str], is_known: Callable[[str], bool]) -> Layout:
    """Return the layout of a table from its first lines.

    The header is the line that has most known headings and fits the rows under it.
    Without one, the table is made of numbers, or else it has a single column.
    """
    marks = "#`" + lines[0][:1] * lines[0].startswith(("%", "!"))
    comment = re.compile(rf"\s*[{marks}](?!\d.*[,;|\t])")
    rows = [
        index
        for index, line in enumerate(lines)
        if not comment.match(line) and not _BLANK.fullmatch(line)
    ][:HEADER_WITHIN_ROWS]
    if not rows:
        return Layout([], [], ",", len(lines), [])
    pairs = zip(rows, rows[1:] + rows[-1:], strict=True)
    numeric = (pair[0] for pair in pairs if all(_of_numbers(lines[i]) for i in pair))
    numbers_from = next(numeric, None)

    candidates = []
    for index in range(rows[-1] + 1 if numbers_from is None else numbers_from):
        below = [lines[row] for row in rows if row > index][:5]
        is_comment = index not in rows
        for rank, names, delimiter in _as_header(lines[index], below, is_known):
            known, fits = rank[0], rank[1]
            could_be_title = is_comment or (numbers_from and delimiter == " ")
            if (known and fits) if is_comment else fits if could_be_title else True:
                order = -is_comment, index if is_comment else -index
                candidates.append((rank, order, index, names, delimiter))
    best = max(candidates, key=lambda one: one[:2], default=None)
    if best is None or not (best[0][0] or (best[0][1] and numbers_from)):
        start = rows[0] if numbers_from is None else numbers_from
        return Layout([], [], _of_numbers(lines[start]) or ",", start, lines[:start])

    *_, header, names, delimiter = best
    first, *later = [row for row in rows if row > header][:20] or [len(lines)]
    units = _units(lines[first : first + 2], [lines[row] for row in later], delimiter)
    start = later[0] if units else first
    comments = lines[:header] + lines[header + 1 : first]
    return Layout(names, units, delimiter, start, comments)


def split(line: str, delimiter: str) -> list[str]:
    """Return the cells of a line."""
    if delimiter == " ":
        return [word.strip('"') for word in _WORD.findall(line)]
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _of_numbers(line: str) -> str:
    """Return the delimiter that makes a line a row of numbers, if any does."""
    shares = {"": 0.6}
    for delimiter in filter(line.replace("\t", "\t ").__contains__, DELIMITERS):
        cells = list(filter(None, split(line.partition("#")[0], delimiter)))
        count = sum(bool(_NUMBER.fullmatch(c) or _DATE.fullmatch(c)) for c in cells)
        shares[delimiter] = count / len(cells) if count > 1 else 0
    return max(shares, key=shares.__getitem__)


def _as_header(
    line: str, below: list[str], is_known: Callable[[str], bool]
) -> Iterator[tuple[tuple[bool, bool, int, bool], list[str], str]]:
    """Yield each way to split a line into headings: its rank, and the rows' delimiter."""
    is_comment = line.lstrip().startswith(("#", "%", "!"))
    text, of_numbers = line.lstrip("#%! "), _of_numbers(below[-1]) if below else ""
    for own in filter(lambda one: one in text or one == ",", DELIMITERS):
        names = split(text, own)
        is_prose = own == " " or len(names) == 1 or is_comment
        is_statement = is_comment and " in " in text
        if is_statement or (is_prose and _PROSE.search(text)) or not any(names):
            continue
        if own == " " and is_known(text) and not re.search(r"\d[.,]\d", str(below)):
            continue  # a single heading of two words
        known = list(map(is_known, names))
        if sum(known) < 2 and len(names) < 4 and any(map(_NUMBER.fullmatch, names)):
            continue  # a title, such as "Star 123"
        # One known word within a comment, as in "# Kepler time series", is chance.
        count = sum(known) * (known[0] or sum(known) > 1 or not is_comment)
        fitting = [
            one
            for one in filter(None, (own, of_numbers))
            if _fits(names, below, one, exactly=is_prose)
            and not (of_numbers and len(names) == 1)
        ]
        delimiter = (fitting or [own if len(names) > 1 else of_numbers or own])[0]
        yield (count > 0, bool(fitting), count, known[0]), names, delimiter


def _fits(names: list[str], below: list[str], delimiter: str, *, exactly: bool) -> bool:
    """Return whether most rows have a cell for each heading. Some may stop short."""
    widths = [len(split(row.rstrip(f"{delimiter} "), delimiter)) for row in below]
    whole = [len(split(row, delimiter)) == len(names) for row in below]
    least = len(names) if exactly else min(2, len(names))
    fitting = (
        is_whole or least <= width <= len(names)
        for is_whole, width in zip(whole, widths, strict=True)
    )
    return 2 * sum(fitting) >= len(below)


def _units(lines: list[str], later: list[str], delimiter: str) -> list[str]:
    """Return the first line's cells if they are units, which stand over numbers."""
    if not later:
        return []
    cells, rows = split(lines[0], delimiter), [split(row, delimiter) for row in later]
    over_numbers = [
        cell.strip("[]()")
        for index, cell in enumerate(cells)
        if cell.lower() not in MISSING
        and any(_NUMBER.match("".join(row[index : index + 1])) for row in rows)
    ]
    if "--" in lines[1] and _BLANK.fullmatch(lines[1]):  # as VizieR underlines them
        return cells if over_numbers and not any(map(_NUMBER.fullmatch, cells)) else []
    has_value = any(re.match(r"(?!1 ?/|10[-^]|1e)[+−.-]?\d", cell) for cell in cells)
    has_unit = any(
        parse_unit(cell) is not None or re.match(r"[hd]+:m|\w?JD\b", cell)
        for cell in over_numbers
    )
    return [cell.strip("[]()") for cell in cells] if has_unit and not has_value else []
