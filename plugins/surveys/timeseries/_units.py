"""The unit that a column's heading or the file's comments state."""

import re
import unicodedata
from collections.abc import Sequence

import astropy.units as u

from astrosift import SourceError, parse_unit

from ._columns import Column

_NAMES = {"frequency": "freq[a-z]*|nu|ν", "time": "times?"}
_FLUXES = u.one, u.mag, u.Jy, u.adu, u.ct, u.ct / u.s, u.electron / u.s
_CLAUSE_END = re.compile(r"[,;]| and | against | vs\b| (?=(?:flux|power|freq\w*) )")
_STATEMENT = (
    r"(?i)\W*(%s|units?)((?:[\s_:=']|\b(?:is|are|given|in|of)\b|units?\b)+)(.+)"
)
_VALUE = r"(?!1 ?/|1e-|10[-^])\d"
# A unit of frequency that is neither part of a density nor that of one value.
_FREQUENCY = re.compile(
    r"(?i)(?<![\w/])(?<!\d )(?<!per )"
    r"([a-zµμ]*hz|cpd|(1|c|cycles?) ?(/|per) ?[a-z]+|d(ay)?\W*-1)(?![\w/^]| ?-1)"
)
# What stands in brackets after a name without being a unit.
_DESCRIPTIVE = re.compile(
    r"(?i)[\W\d]*$|\w$|nu$|a\.? ?u\.?$|n/?a$|[a-z ]+ [a-z]+$|.*(jd|julian|date|ed$|ic$|less$)"
    r"|tdb|utc?\b|tt|tai|mid|cent|bin|lin|obs|raw|rel|norm|corr|frac|ratio|arb|none|iso"
    r"|pdc|sap|kep|k2|kp|tess|qlp|spoc|flux|d?f/f|δf|time"
)


def unit_of(
    column: Column, quantity: str, comments: Sequence[str] = ()
) -> u.UnitBase | None:
    """Return the unit that a column names, or else the one that a comment states."""
    if isinstance(column.unit, u.UnitBase) and column.unit != u.one:
        return _suited(column.unit, quantity) or _parse(str(column.unit), quantity)
    name = unicodedata.normalize("NFKC", column.name)
    beside = re.search(r"[(\[](.*)[)\]]|\bin (.+)", name)
    for text in str(column.unit), beside and (beside[1] or beside[2]):
        if text and (unit := _parse(text, quantity)):
            return unit
    for start in re.finditer(r"(^|[_ /])(?=.*[A-Za-z%])", name):  # as in freq_mHz
        if unit := _suited(parse_unit(name[start.end() :]), quantity, strictly=True):
            return unit
    if quantity == "flux" and re.search(r"(?<!m)mag(nitude)?s?\b", column.words):
        return u.mag
    return None if "jd" in name.lower() else _stated(comments, quantity)


def _stated(comments: Sequence[str], quantity: str) -> u.UnitBase | None:
    """Return the unit of a plain statement, as in ``# frequency in cycles per day``."""
    stated, doubts = {}, []
    for clause in (one for line in comments for one in _CLAUSE_END.split(line)):
        pattern = _STATEMENT % _NAMES.get(quantity, quantity)
        found = re.fullmatch(pattern, clause.rstrip(" .'"))
        text = found[3].strip("()[]").removeprefix("in ") if found else ""
        if re.match(_VALUE, text) or re.search(f"[:=] ?{_VALUE}", clause):
            continue  # one value, such as the Nyquist frequency
        unit = parse_unit(text)
        if unit and _suited(unit, quantity, strictly=True):
            stated[unit] = text
        elif quantity == "frequency":
            is_announced = (
                found and re.search(r"in|:|unit", found[2]) and text.isalpha()
            )
            doubts += (
                [text]
                if is_announced and not (unit or _DESCRIPTIVE.match(text))
                else []
            )
            doubts += [one[0] for one in _FREQUENCY.finditer(clause)]
    doubts = [one for one in doubts if parse_unit(one) != u.uHz]
    if len(stated) > 1 or (doubts and not stated):
        units = " and ".join(stated.values()) or doubts[0]
        raise _question(f"its comments speak of {units}", quantity)
    return next(iter(stated), None)


def _parse(text: str, quantity: str) -> u.UnitBase | None:
    """Return a written unit; `None` if it is only a description. Refuse any other."""
    if unit := _suited(parse_unit(text.strip("()[] ")), quantity):
        return None if len(text) == 1 and text.isupper() else unit  # V is a filter
    if quantity == "power" or (_DESCRIPTIVE.match(text) and " per " not in text):
        return None
    if quantity == "flux" and re.search(r"(?i)erg|watt|phot|magg|mgy|electron", text):
        return u.W / u.m**2  # only the shape of a flux is used
    raise _question(f"the unit {text!r} is not understood", quantity)


def _suited(
    unit: u.UnitBase | None, quantity: str, *, strictly: bool = False
) -> u.UnitBase | None:
    """Return the unit if the quantity can be in it; ``strictly``, if it usually is."""
    wanted = {"frequency": u.Hz, "time": u.s} | ({"flux": _FLUXES} if strictly else {})
    return unit if unit and unit.is_equivalent(wanted.get(quantity, unit)) else None


def _question(problem: str, quantity: str) -> SourceError:
    example = {"frequency": "c/d", "time": "day"}.get(quantity, "ppm")
    return SourceError(
        f"{problem}; state the unit of {quantity}, as in --value {quantity}_unit={example}",
        cause="unclear_unit",
    )
