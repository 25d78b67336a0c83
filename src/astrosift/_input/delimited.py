"""Reading text tables as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Callable

import astropy.units as u
from astropy.table import Table

from .._base.column_names import column_key
from .._base.exceptions import AstrosiftError

DELIMITERS = ",;\t| "
HEADER_WITHIN_LINES = 500

_UNITS = {
    **dict.fromkeys(["uhz", "μhz", "muhz", "microhz", "microhertz"], u.uHz),
    **dict.fromkeys(["deg", "degs", "degree", "degrees", "°"], u.deg),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours"], u.hourangle),
    **dict.fromkeys(
        ["arcsec", "arcsecs", "arcseconds", "asec", '"', "″", "''"], u.arcsec
    ),
    **dict.fromkeys(["arcmin", "arcmins", "arcminutes", "amin", "'", "′"], u.arcmin),
    **dict.fromkeys(["rad", "radian", "radians"], u.rad),
    **{"hz": u.Hz, "mhz": u.mHz},
}
_FORMULA = re.compile(r"'*\s*[=+\-@#`]|'*[\t\r]")
_DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+([eE][+-]?\d+)?")
_NUMBER = re.compile(r"[+−-]?\.?\d[\d.,: ]*")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


def guard_formula(text: str) -> str:
    """Put an apostrophe before text that would be read as a formula or a comment."""
    return f"'{text}" if _FORMULA.match(text) else text


def read_delimited(text: str, is_known: Callable[[str], bool]) -> Table:
    """Return a table of text, whose header is the line with most known columns."""
    lines = io.StringIO(text, newline=None).readlines()
    start, delimiter = _find_header(lines, is_known)
    header = _split(lines[start].lstrip("# "), delimiter)
    reader = csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=True)
    rows: list[list[str]] = []
    rules: list[int] = []  # how many rows stand above each line of dashes
    for cells in reader:
        line = start + 1 + reader.line_num
        if swallowed := _rows_within(cells, delimiter, len(header)):
            raise AstrosiftError(
                f"a quotation mark near line {line - swallowed} takes in the rows after "
                "it; remove it, or write it twice inside a quoted value"
            )
        row = [cell.replace("\xa0", " ").strip() for cell in cells]
        if not any(row) or row == header or _is_comment(row, len(header)):
            continue
        if all(re.fullmatch(r"[-=:]{2,}|", cell) for cell in row):
            rules.append(len(rows))
            continue
        if any(row[len(header) :]) or (delimiter == " " and len(row) < len(header)):
            raise AstrosiftError(
                f"line {line} has {len(row)} values but the "
                f"header has {len(header)}; quote any value that holds the separator"
            )
        rows.append((row + [""] * len(header))[: len(header)])

    has_units = len(rows) > 1 and _begins_with_units(rows, underlined=rules[:1] == [1])
    units = rows.pop(0) if has_units else [""] * len(header)
    table = Table()
    for index, name in enumerate(header):
        if name in table.colnames and is_known(name):
            raise AstrosiftError(f"two columns are called '{name}'")
        if name:
            table[name] = [_unguard(row[index]) for row in rows]
            table[name].meta["unit"] = units[index]
    table.meta["decimal_comma"] = delimiter == ";" or any(
        _DECIMAL_COMMA.fullmatch(cell) and not _THOUSANDS.fullmatch(cell)
        for row in rows
        for cell in row
    )
    return table


def parse_unit(text: str) -> u.UnitBase | None:
    """Return the unit of an angle or a frequency, however it is spelt, or `None`."""
    return _UNITS.get(column_key(text) or text.strip())


def with_decimal_point(text: str) -> str:
    """Rewrite a number that has a decimal comma; leave other text alone."""
    return text.replace(",", ".") if _DECIMAL_COMMA.fullmatch(text) else text


def _unguard(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def _is_comment(row: list[str], columns: int) -> bool:
    # "#12" may be a name, if it begins a whole row.
    is_whole_row = len(row) == columns > 1 and re.match(r"#\d", row[0])
    return row[0].startswith(("#", "```")) and not is_whole_row


def _rows_within(cells: list[str], delimiter: str, columns: int) -> int:
    """Return how many lines a cell has taken in, if they look like rows."""
    later = [line for cell in cells for line in cell.rstrip().split("\n")[1:]]
    return len(later) * any(line.count(delimiter) >= columns - 1 for line in later)


def _begins_with_units(rows: list[list[str]], *, underlined: bool) -> bool:
    """Tell units, which stand over numbers, from a source with a note such as "h"."""
    first = rows[0]
    over_numbers = [
        cell.strip("[]()")
        for index, cell in enumerate(first)
        if cell and any(_NUMBER.match(row[index]) for row in rows[1:])
    ]
    if underlined:  # as by VizieR, whose units may be any and may hold digits
        return bool(over_numbers) and not any(map(_NUMBER.fullmatch, first))
    return not re.search(r"\d", "".join(first)) and any(map(parse_unit, over_numbers))


def _split(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    names = [cell.strip() for cell in cells]
    return list(filter(None, names)) if delimiter == " " else names


def _find_header(lines: list[str], is_known: Callable[[str], bool]) -> tuple[int, str]:
    def likeness(candidate: tuple[int, str]) -> tuple[bool, int, bool, float]:
        line, delimiter = lines[candidate[0]], candidate[1]
        names = list(filter(None, _split(line.lstrip("# "), delimiter)))
        known = sum(map(is_known, names))
        # Prose in a title or comment may mention columns, but is not made of them.
        if delimiter == " " and re.search(r"[,;:\t]", line):
            known = 0
        is_header_like = known > 0 and not line.startswith("#")
        return is_header_like, known, delimiter != " ", known / max(len(names), 1)

    candidates = [
        (index, delimiter)
        for index in range(min(len(lines), HEADER_WITHIN_LINES))
        for delimiter in DELIMITERS
    ]
    best = max(candidates, key=likeness, default=None)
    if best is None or not likeness(best)[1]:
        raise AstrosiftError(
            "no line is a header; it needs a column called name, path, or ra and dec"
        )

    # A row can pass for a header by a value such as "star". The true one lies above.
    index, delimiter = best
    cells = _split(lines[index].lstrip("# "), delimiter)
    if all(map(is_known, filter(None, cells))):
        return best
    for above in range(index):
        rival = _split(lines[above].lstrip("# "), delimiter)
        is_comment = lines[above].startswith("#")
        if (
            likeness((above, delimiter))[1] >= likeness(best)[1]
            and sum(map(bool, rival)) >= sum(map(bool, cells))
            and (len(rival) == len(cells) or not (is_comment or delimiter == " "))
            and not (is_comment and lines[above + 1].startswith(("#", "\n")))
        ):
            return above, delimiter
    return best
