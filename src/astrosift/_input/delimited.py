"""Reading text tables as people and spreadsheets save them.

Cells are pyarrow's arrays. It is given no Python values, for which it would import pandas.
"""

import csv
import io
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import compress, islice
from typing import Any, NamedTuple

import charset_normalizer
import numpy as np
from astropy.table import Column, MaskedColumn, Table

from .._base.units import parse_unit
from .._data.source_cells import DECIMAL_COMMA, MISSING

AsText = bool | Callable[[str], bool]
IsKnown = Callable[[str], bool]  # whether a text is an expected heading

DELIMITERS = "\t;,| "
# After "#", these begin a row: a name such as #12, or a spreadsheet's error. But several
# words with only empty cells after them are a comment that a spreadsheet has saved.
NO_COMMENT = (
    r"(?![^,;|\t\n]* [^,;|\t\n]*[,;|\t]+$)(?:\d|N/A|DIV/0!|(?:VALUE|REF|NUM)!|NAME\?)"
)

_NUMBER = re.compile(r"(?i)[+−-]?((\d+[.,]?\d*|\.\d+)([ed][+-]?\d+)?|nan|inf)")
_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:[\d:.+Z-]+)?")
_BLANK = re.compile(r'[\s,;|:=+"-]*')
# Among spaces, a unit stays with its name.
_WORD = re.compile(r'"[^"]*"|[^\s(\[]+(?:\s*[(\[][^)\]]*[)\]])?|\S+')
_LIKE_A_UNIT = re.compile(r"[hd]+:m|\w*JD|[(\[](?![\d.+-]+[)\]])")
_PROSE = re.compile(r"(?i)(^|\s)(of|the|and|i[ns]|are|against|vs)\s|[:=](?!.*[)\]])")
# A line within quotation marks is no comment.
_COMMENT = (
    rf'(?m)((?<![^,;\t|\n ])"[^"]*(?:""[^"]*)*")|^ *(?:#(?!{NO_COMMENT}.*[%s])|```).*'
)

# With more digits than these, a number would lose its last ones.
WHOLE_NUMBER = r"0|-?(?:[1-9][0-9]{0,17}|[1-8][0-9]{18})"
_REAL_NUMBER = (  # after a decimal point, the exponent may be Fortran's
    r"-?(?:(?:\d{1,15}\.\d*|\.\d+)(?:[ed][+-]?\d+)?|\d{1,15}(?:e[+-]?\d+)?|inf)"
)
_FORMULA = re.compile(r"'*\s*[=+\-@#`]|'*[\t\r]")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[,.]\d{3}")
_DECIMAL_POINT = re.compile(r"[+-]?\d+\.\d+")
IDENTIFIER = re.compile(
    r"(?i)^id[\W_]|(?-i:[a-z]Id$)|(?-i:ID$)|(obj|obs|source|star)id$|(^|[\W_])"
    r"(id|ident\w*|name|no|nr|num|number|code|key|ref|serial|tag|version|run|night"
    r"|program(me)?|plate|field|tile|zone)\W*$"
)


class Layout(NamedTuple):
    """A table's headings and units, its delimiter, and the line where its rows begin."""

    names: list[str]
    units: list[str]
    delimiter: str
    start: int
    comments: list[str]


def guard_formula(text: str) -> str:
    """Put an apostrophe before text that would be read as a formula or a comment."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguard(text: str) -> str:
    """Undo `guard_formula`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def decode(content: bytes) -> str:
    """Return the text in a file that was saved as UTF-8, UTF-16 or Windows-1252."""
    # With one character to judge by, the first encoding that fits is the one taken.
    found = charset_normalizer.from_bytes(
        content, 1, 1, 100, ["utf_8", "utf_16", "cp1252"], preemptive_behaviour=False
    ).best()
    if found is None or "\0" in str(found)[:1000]:
        raise ValueError("it is not text; save it as 'CSV UTF-8'")
    return str(found)


def read_delimited(text: str, is_known: IsKnown, as_text: AsText) -> Table:
    """Return the table in a text; see `read_table`."""
    text = text.replace("\xa0", " ")
    text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
    lines = text[: 2**18].split("\n", 1000)[:1000]
    layout = _find_layout(lines, is_known)
    start = sum(len(line) + 1 for line in lines[: layout.start])
    body = b"\n" * layout.start + text[start:].encode()  # to keep the lines' numbers
    rows = [_split(line, layout.delimiter) for line in lines[layout.start :][:30]]
    comma = _has_decimal_comma(rows) or layout.delimiter == ";"
    width = len(layout.names or next(iter(rows), []))
    columns = [] if as_text or comma else _numbers(body, layout.delimiter)
    if len(columns) < width or not all(one.mask.all() for one in columns[width:]):
        most = max([width, *map(len, rows)]) + 1
        columns = _plain_cells(body, layout, width) or _cells(body, layout, width, most)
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


def _arrow_columns(body: bytes, delimiter: str, texts: int = 0) -> list[Any]:
    """Return the columns, the first few as text, if all the rows are equally long."""
    from pyarrow import BufferReader, csv

    reading = csv.ReadOptions(use_threads=False, autogenerate_column_names=True)
    parsing = csv.ParseOptions(delimiter=delimiter)
    kinds = {f"f{index}": "string" for index in range(texts)}
    converting = csv.ConvertOptions(null_values=[""], column_types=kinds)
    with suppress(ValueError):
        table = csv.read_csv(BufferReader(body), reading, parsing, converting)
        return [column.combine_chunks() for column in table.columns]
    return []


def _numbers(body: bytes, delimiter: str) -> list[MaskedColumn]:
    """Return the columns of a table that holds nothing but numbers."""
    if delimiter == " " and re.search(rb"(?m)^ |  |\t", body[:9999]):  # it is aligned
        raw = np.frombuffer(b"\n" + body.replace(b"\t", b" "), np.uint8)
        body = raw[1:][(raw[1:] != 32) | (raw[:-1] > 32)].tobytes()
    columns = _arrow_columns(body, delimiter)
    are_numbers = {str(one.type) for one in columns} <= {"int64", "double", "null"}
    is_whole = columns and are_numbers and not columns[0].null_count
    return list(map(_from_arrow, columns)) if is_whole else []


def _from_arrow(numbers: Any) -> MaskedColumn:
    if numbers.null_count:
        values = numbers.cast("double", safe=False)
        return MaskedColumn(values, mask=np.asarray(numbers.is_null()))
    # pyarrow's own conversion would import pandas, and its memory is read-only.
    return MaskedColumn(np.from_dlpack(numbers).copy())


def _plain_cells(body: bytes, layout: Layout, width: int) -> list[Any]:
    """Return each column's cells, if every line is a plain row. That needs no pandas."""
    from pyarrow import compute

    # pyarrow takes no quotation mark after a space, and closes one left open at the end.
    is_cut_short = body.rstrip().rpartition(b"\n")[2].count(b'"') % 2
    if layout.delimiter == " " or b' "' in body or is_cut_short:
        return []
    columns = _arrow_columns(body, layout.delimiter, width)
    lines = body.strip().count(b"\n") + 1
    if not columns or len(columns) != width or len(columns[0]) < lines:
        return []
    columns = list(map(compute.utf8_trim_whitespace, columns))
    no_row = "|".join(["[-=:]*|[#`].*", *map(re.escape, layout.names[:1])])
    return [] if _matching(columns[0], no_row).any() else columns


def _cells(body: bytes, layout: Layout, width: int, most: int) -> list[Any]:
    """Return each column's cells as text, without blank rows or repeated headers."""
    import pandas as pd
    import pyarrow as pa

    delimiter, escaped = layout.delimiter, re.escape(layout.delimiter)
    if re.search(rb"\n *[#`]", b"\n" + body):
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
    return [one.combine_chunks() for one in pa.table(frame).columns[:width]]


def _find_layout(lines: list[str], is_known: IsKnown) -> Layout:
    """Take as header the line that has most known headings and fits the rows under it."""
    marks = "#`" + lines[0][:1] * lines[0].startswith(("%", "!"))
    other = re.compile(rf"\s*[{marks}](?!{NO_COMMENT}.*[,;|\t]).*|{_BLANK.pattern}")
    rows = list(islice((i for i, x in enumerate(lines) if not other.fullmatch(x)), 100))
    numbers_from = next((row for row in rows if _of_numbers(lines[row])), None)
    headers, unbeaten = [], 0
    for index in range(max(rows, default=-1) + 1)[:numbers_from]:
        if max(len(_split(lines[index], one)) for one in DELIMITERS) <= unbeaten:
            continue  # it has no more cells than an earlier line has known headings
        below = [lines[row] for row in rows if row > index][:5]
        # Among equals, the first line that is no comment wins, or else the last comment.
        order = (1, -index) if index in rows else (0, index)
        for rank, names, delimiter in _as_header(lines[index], below, is_known):
            known, fits = rank[:2]
            may_be_title = numbers_from and (not known or delimiter == " ")
            if (fits if may_be_title else known) if index in rows else (known and fits):
                headers.append((rank, order, index, names, delimiter))
                unbeaten = max(unbeaten, rank[2] * (index in rows and all(rank)))
    if not headers:
        start = numbers_from or min(rows, default=0)
        return Layout([], [], _of_numbers(lines[start]) or ",", start, lines[:start])
    *_, header, names, delimiter = max(headers)
    first, *later = [row for row in rows if row > header][:20] or [len(lines)]
    below = [lines[row] for row in later]
    units = _units(lines[first:], below, delimiter) if below else []
    comments = lines[:header] + lines[header + 1 : first]
    return Layout(names, units, delimiter, later[0] if units else first, comments)


def _split(line: str, delimiter: str) -> list[str]:
    """Return the cells of a line."""
    if delimiter == " ":
        return [word.strip('"') for word in _WORD.findall(line)]
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _of_numbers(line: str) -> str:
    """Return the delimiter that makes a line a row of numbers, if any does."""
    shares = {"": 0.6}
    for delimiter in DELIMITERS:
        cells = list(filter(None, _split(line, delimiter)))
        count = sum(bool(_NUMBER.fullmatch(c) or _DATE.fullmatch(c)) for c in cells)
        shares[delimiter] = count / len(cells) if count > 1 else 0
    return max(shares, key=shares.__getitem__)


def _as_header(
    line: str, below: list[str], is_known: IsKnown
) -> Iterator[tuple[tuple[int, ...], list[str], str]]:
    """Yield each way to split a line into headings: its rank, and the rows' delimiter."""
    text, of_numbers = line.lstrip("#%! "), _of_numbers("".join(below[-1:]))
    is_comment = text != line.lstrip(" ")
    is_one_heading = is_known(text) and not re.search(r"\d[.,]\d", str(below))
    for own in DELIMITERS.replace(" ", "" if is_one_heading else " "):
        names = _split(text, own)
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
    rows = [_split(row, delimiter) for row in below]
    fitting = (
        len(row) >= (width if exactly else 2) and not any(row[width:]) for row in rows
    )
    return 2 * sum(fitting) >= len(rows)


def _units(lines: list[str], later: list[str], delimiter: str) -> list[str]:
    """Return the first line's cells if they are units, which stand over numbers."""
    cells, rows = _split(lines[0], delimiter), [_split(row, delimiter) for row in later]
    numeric = {i for row in rows for i, cell in enumerate(row) if _NUMBER.match(cell)}
    filled = [i for i, cell in enumerate(cells) if cell.lower() not in MISSING]
    units = [cells[i] for i in filled if i in numeric]
    if "--" in lines[1] and _BLANK.fullmatch(lines[1]):  # as VizieR underlines them
        return cells if units and not any(map(_NUMBER.fullmatch, cells)) else []
    has_value = any(re.match(r"(?!1 ?/|10[-^]|1e)[+−.-]?\d", cell) for cell in cells)
    words = (one for one in units if not _NUMBER.fullmatch(one))  # 1e-6 may be either
    has_unit = any(parse_unit(one) or _LIKE_A_UNIT.match(one) for one in words)
    return [cell.strip("[]()") for cell in cells] if has_unit and not has_value else []


def _has_decimal_comma(rows: list[list[str]]) -> bool:
    """Return whether any cell is a number whose comma cannot mark thousands.

    Raises `ValueError` if it does, and every number with a point may have thousands.
    """
    commas = [cell for row in rows for cell in row if DECIMAL_COMMA.fullmatch(cell)]
    points = [cell for row in rows for cell in row if _DECIMAL_POINT.fullmatch(cell)]
    has_comma = not all(map(_THOUSANDS.fullmatch, commas))
    if has_comma and points and all(map(_THOUSANDS.fullmatch, points)):
        raise ValueError(
            f"it has decimal commas, so the point in '{points[0]}' may mark thousands; "
            "save it with one kind of decimal mark and no separator for thousands"
        )
    return has_comma


def _matching(cells: Any, pattern: str) -> np.ndarray:
    """Return which cells match a regular expression as a whole."""
    from pyarrow import compute

    found = compute.match_substring_regex(cells, f"^(?:{pattern})$")
    return np.from_dlpack(found.cast("uint8")).astype(bool)


def _typed(cells: Any, name: str, as_text: AsText, *, decimal_comma: bool) -> Column:
    """Return cells as numbers, unless they must stay as they were written."""
    is_text = as_text(name) if callable(as_text) else as_text
    numbers = None if is_text else _as_numbers(cells, decimal_comma=decimal_comma)
    if numbers is not None and not (as_text and _are_identifiers(name, cells, numbers)):
        return numbers
    return Column([unguard(x) if "'" in x else x for x in cells.to_pylist()], dtype=str)


def _as_numbers(cells: Any, *, decimal_comma: bool) -> MaskedColumn | None:
    """Return cells as numbers, if each is a number or is missing."""
    from pyarrow import compute

    plain = compute.replace_substring(compute.utf8_lower(cells), "−", "-")
    plain = compute.replace_substring(plain, ",", ".") if decimal_comma else plain
    missing = _matching(plain, "|".join(map(re.escape, MISSING)))
    for pattern, kind in (WHOLE_NUMBER, "int64"), (_REAL_NUMBER, "float64"):
        is_number = _matching(plain, rf"\+?(?:{pattern})")
        if is_number.any() and np.all(is_number | missing):
            # What stands for a missing value has no digit, and pyarrow takes no "+" or "d".
            present = plain.filter(compute.match_substring_regex(plain, r"\d|inf"))
            present = compute.replace_substring(present, "d", "e")
            present = compute.ascii_ltrim(present, "+").cast(kind)
            values = np.zeros(len(cells), kind)
            values[is_number] = np.from_dlpack(present)
            return MaskedColumn(values, mask=missing, copy=False)
    return None


def _are_identifiers(heading: str, cells: Any, numbers: MaskedColumn) -> bool:
    """Return whether cells that look like numbers must keep their spelling."""
    if IDENTIFIER.search(heading):
        return not np.all(numbers.mask | _matching(cells, WHOLE_NUMBER))
    if _matching(cells, r"[+-]?0\d.*").any():
        return True
    # Only its spelling tells the tenth part of 1, 1.10, from the first.
    first = numbers[:10_000]
    texts = {*compress(cells[:10_000].to_pylist(), ~first.mask)}
    return len(np.unique(first.compressed())) < len(texts) == first.count()
