"""The names and units of a text file's columns, from the lines above its numbers."""

import csv
import re

from ._units import looks_like_unit

NUMBER = re.compile(r"[+-]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|nan|inf)", re.IGNORECASE)

_MARKS = "#%! "
_WORD_WITH_UNIT = re.compile(r'"[^"]*"|[^\s(\[]+(?:\s*[(\[][^)\]]*[)\]])?|\S+')
_DESCRIPTION = re.compile(r"\W*col(?:umn)?\s*(\d+)\s*[:=-]\s*(.+)", re.IGNORECASE)
_UNITS_LABEL = re.compile(r"(?i)(column )?units?\b( are| in)*\s*[:=]?\s*")
_QUANTITY = re.compile(r"(?i)freq|time|power|psd|flux|amplitude")
_AXIS = re.compile(r"(?i)freq|time|jd|\b(nu|ν|f|t)\b")
_PROSE = re.compile(r"(?i)in( .+)?|is|are|of|the|and|against|vs\.?|versus|=|\w+[:=]")
# "# Kepler raw flux" and "# S Hekker" would pass for names and units of columns.
_TITLE = re.compile(
    r"#\s*((?i:kepler|k2|tess|kic|epic|tic|the|my)( [A-Za-z]+){2}|[A-Z]\.? [A-Z][a-z]+)"
)
# IPAC tables have a row of types above the units, and one of null values below.
_TYPE = re.compile(r"(?i)double|real|long|char|date|null|(float|int|str)\w*|[cdfilr]")


def split(line: str, delimiter: str) -> list[str]:
    """Return the cells of a line. Among spaces, a unit stays with its name."""
    if delimiter == " ":
        return [word.strip('"') for word in _WORD_WITH_UNIT.findall(line)]
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def find_headings(
    preamble: list[str], delimiter: str, width: int
) -> tuple[list[str], list[str], list[str]]:
    """Return each column's name and unit, and the lines that may say more of them."""
    names, units = [""] * width, [""] * width
    rows: dict[int, list[str]] = {}
    descriptions = {}
    comments = dict(enumerate(preamble))
    for number, line in enumerate(preamble):
        if found := _DESCRIPTION.match(line):
            descriptions[int(found[1]) - 1] = found[2]
            del comments[number]
        elif listed := _listed_units(line.lstrip(_MARKS)):
            units = (listed + units)[:width]
            del comments[number]
        elif _TITLE.fullmatch(line) and not _AXIS.search(line):
            continue
        elif cells := _cells(line.lstrip(_MARKS), delimiter, width):
            rows[number] = cells

    if rows:
        header = _header_among(rows)
        names = rows[header]
        if any(map(_AXIS.search, names)):  # else it may be a title
            del comments[header]
        for number, cells in rows.items():
            if number <= header or all(map(_TYPE.fullmatch, cells)):
                continue
            # A comment or title may have as many words as there are columns.
            line = preamble[number]
            is_row = line[0] not in _MARKS and (delimiter != " " or line[0] == "|")
            if is_row or _are_units(cells):
                units = [new or old for new, old in zip(cells, units, strict=True)]
                del comments[number]
    names = [descriptions.get(index, name) for index, name in enumerate(names)]
    return names, units, list(comments.values())


def _are_units(cells: list[str]) -> bool:
    """Return whether cells are units. Beside another word, D or S is an initial."""
    words = [cell for cell in cells if re.search(r"\w", cell)]
    known = list(filter(looks_like_unit, words))
    return known == words or any(len(unit) > 1 for unit in known)


def _listed_units(text: str) -> list[str]:
    """Return the units in a line such as ``Units: c/d, ppm^2``."""
    if not (label := _UNITS_LABEL.match(text)) or _QUANTITY.search(text):
        return []
    text = text[label.end() :].strip(",;\t ")
    if not (re.search("[:=]", label[0]) or looks_like_unit(text)):
        return []
    cells = re.split(r" *(?:[,;|\t]| and ) *", text)
    cells = cells if len(cells) > 1 else _spaced_units(text)
    return cells if len(cells) > 1 else []


def _spaced_units(text: str) -> list[str]:
    """Split at spaces, but not at those inside ``1 / d`` or ``cycles per day``."""
    word = r"(?:(?:micro|milli|mu) )?\S+"
    return re.findall(rf"[(\[][^)\]]*[)\]]|{word}(?: (?:/|per) \S+)*", text)


def _cells(text: str, delimiter: str, width: int) -> list[str]:
    """Return a line's cells, if it has one for each column and may be a header."""
    if not re.search(r"[^\W\d_]", text):
        return []
    splits = [split(text, delimiter)]
    if not re.search(r"(?i) (of|the) ", text):  # else its commas are a sentence's
        splits.append(split(text, ","))
    splits += [split(text, " "), re.split(r"\s{2,}|\t", text)]
    if looks_like_unit(text):
        splits.append(_spaced_units(text))
    if text.startswith("|") and delimiter != "|":
        splits = [split(text.removeprefix("|").removesuffix("|"), "|")]
    cells = next((cells for cells in splits if len(cells) == width), [])
    return [] if any(map(NUMBER.fullmatch, cells)) or _is_sentence(cells) else cells


def _header_among(rows: dict[int, list[str]]) -> int:
    """Return the last row that names an axis, since units follow the header."""
    headers = [number for number, row in rows.items() if any(map(_AXIS.search, row))]
    if len(headers) > 1 and not re.search("(?i)freq|time", str(rows[headers[-1]])):
        headers.pop()  # a unit, such as BJD
    named = [n for n, row in rows.items() if not all(map(_TYPE.fullmatch, row))]
    if not headers and len(named) > 1 and looks_like_unit(rows[named[-1]][0]):
        named.pop()
    return (headers or named or list(rows))[-1]


def _is_sentence(cells: list[str]) -> bool:
    """Return whether words such as ``frequency in mHz`` only happen to fit."""
    if any(map(_PROSE.fullmatch, cells)):
        return True
    name, after = [*cells, "", ""][:2]
    is_unit = len(after) > 1 and looks_like_unit(after, of_axis=True)  # S is a name
    return is_unit and bool(_QUANTITY.match(name))
