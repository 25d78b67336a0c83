"""The unit that a column's heading or the file's comments state."""

import re
from collections.abc import Sequence
from dataclasses import replace

import astropy.units as u

from astrosift import SourceError, parse_unit

from ._columns import SeriesColumn

_FLUXES = u.one, u.mag, u.Jy, u.adu, u.ct, u.ct / u.s, u.electron / u.s
_USUAL = {"frequency": u.Hz, "time": u.s, "flux": _FLUXES, "power": u.uHz**-1}
_CLAUSE_END = re.compile(r"[,;]| and | against | vs\b| (?=(?:flux|power|freq\w*) )")
_STATEMENT = (
    r"(?i)\W*(?:%s\w*|units?)((?:[\s_:='(\[]|(?:is|are|given|in|of|units?)\b)+)(.+)"
)
_DESCRIPTION = re.compile(r"(?i)\W*col(?:umn)?\s*(\d+)\s*[:=-]\s*(.+)")
_A_VALUE = re.compile(r"[:=] ?(?!1 ?/|1e-|10[-^])\d")  # such as the Nyquist frequency
# A unit of frequency that is neither part of a density nor that of one value.
_FREQUENCY = re.compile(
    r"(?i)(?<![\w/])(?<!\d )(?<!per )"
    r"(?:[a-zµμ]*hz|cpd|(?:1|c|cycles?) ?(?:/|per) ?[a-z]+|d(?:ay)?\W*-1)(?![\w/^]| ?-1)"
)
# What stands in brackets after a name without being a unit.
_DESCRIPTIVE = re.compile(
    r"(?i)(?!.*(hz| per ))([\W\d]*$|[a-z]$|nu$|a\.? ?u\.?$|n/?a$|[a-z ]+ [a-z]+$|d?f/f"
    r"|.*(jd|julian|date|(ed|ic|less)$)|tdb|utc?\b|tt|tai|mid|cent|bin|lin|obs|raw|rel|norm"
    r"|corr|frac|ratio|arb|none|iso|pdc|sap|kep|k2|kp|tess|qlp|spoc|flux|δf|time)"
)


def unit_of(
    column: SeriesColumn, quantity: str, comments: Sequence[str] = ()
) -> u.UnitBase | None:
    """Return the unit that a column names, or else the one that a comment states."""
    is_axis = quantity in ("frequency", "time")
    for written in filter(None, (column.unit, column.written_unit)):
        unit = (
            parse_unit(written.strip("()[]")) if isinstance(written, str) else written
        )
        is_filter = len(str(written)) == 1 and str(written).isupper()  # as in "mag (V)"
        if unit and not is_filter and (_is_usual(unit, quantity) or not is_axis):
            return unit
        if quantity != "power" and not _DESCRIPTIVE.match(str(written)):
            raise _question(f"the unit '{written}' is not understood", quantity)
    for start in re.finditer(r"^|[_ /]", column.name):  # as in freq_mHz
        if _is_usual(unit := parse_unit(column.name[start.end() :]), quantity):
            return unit
    if quantity == "flux" and re.search(r"mag(nitude)?s?\b", column.words):
        return u.mag
    return None if "jd" in column.words else _stated(comments, quantity)


def described(
    columns: Sequence[SeriesColumn], comments: Sequence[str]
) -> tuple[list[SeriesColumn], list[str]]:
    """Return the columns with the headings and units that comments list, and the rest."""
    columns, others = list(columns), []
    for comment in comments:
        found = _DESCRIPTION.match(comment)
        place = int(found[1]) - 1 if found else -1
        if not found:
            others.append(comment)
        elif 0 <= place < len(columns) and not columns[place].name:
            columns[place] = replace(columns[place], name=found[2])
    units = next(filter(None, map(_listed_units, others)), [])
    for place, unit in enumerate(units[: len(columns)]):
        columns[place] = replace(columns[place], unit=columns[place].unit or unit)
    return columns, others


def _listed_units(comment: str) -> list[str]:
    """Return each column's unit from a comment such as ``# Units: c/d, ppm^2``."""
    label, text = re.findall(r"(?i)^[#%!\s]*(units?\b\W*)?(.*)", comment)[0]
    cells = re.split("[,;|\t]", text) if re.search("[,;|\t]", text) else text.split()
    units = [parse_unit(cell.strip("[]() ")) for cell in cells]
    is_axis = len(cells) > 1 and units[0] and units[0].is_equivalent((u.Hz, u.s))
    is_list = label or (all(units) and len("".join(cells)) > 3)  # and not initials
    return [cell.strip() for cell in cells] if is_axis and is_list else []


def _stated(comments: Sequence[str], quantity: str) -> u.UnitBase | None:
    """Return the unit of a plain statement, as in ``# frequency in cycles per day``."""
    stated, doubts = {}, []
    clauses = (one for line in comments for one in _CLAUSE_END.split(line))
    for clause in (one.rstrip(" .')]") for one in clauses if not _A_VALUE.search(one)):
        found = re.fullmatch(_STATEMENT % quantity[:4], clause)
        link, text = found.groups() if found else ("", "")
        if not re.match(r"[\d.]+ [^/]", text) and _is_usual(parse_unit(text), quantity):
            stated[parse_unit(text)] = text
        elif quantity == "frequency":
            is_unknown = text.isalpha() and not (
                parse_unit(text) or _DESCRIPTIVE.match(text)
            )
            doubts += [text] if is_unknown and re.search("in|:", link) else []
            doubts += [
                one for one in _FREQUENCY.findall(clause) if parse_unit(one) != u.uHz
            ]
    if len(stated) > 1 or (doubts and not stated):
        raise _question(
            f"its comments speak of {' and '.join(stated.values() or doubts)}", quantity
        )
    return next(iter(stated), None)


def _is_usual(unit: u.UnitBase | None, quantity: str) -> bool:
    return unit is not None and unit.is_equivalent(_USUAL[quantity])


def _question(problem: str, quantity: str) -> SourceError:
    example = {"frequency": "c/d", "time": "day"}.get(quantity, "ppm")
    advice = f"state the unit of {quantity}, as in --value {quantity}_unit={example}"
    return SourceError(f"{problem}; {advice}", cause="unclear_unit")
