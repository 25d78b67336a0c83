"""Which column of a catalogue means what, and in which unit."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import astropy.units as u

from .._base.column_names import column_key, split_heading, stem
from .._base.exceptions import AstrosiftError
from .._base.units import parse_unit
from .._registry.column import Column
from .._registry.registry import registry

# The spellings of each standard column, best first. Plugins' own go in place of "*".
_SPELLINGS = {
    "name": "name mainid object objectname objname target targetname source sourcename "
    "star starname designation identifier * id",
    "path": "path file filename filepath files *",
    "size": "size * diameter diam major",
    "label": "truelabel label * class",
    "group": "group *",
    "split": "split *",
}
POSITION_COLUMNS = "ra", "dec", "glon", "glat", "coord"
STANDARD = (*_SPELLINGS, *POSITION_COLUMNS)
TEXT_COLUMNS = "name", "path", "label", "group", "split"

# These say what a position's form or frame is, and not its unit.
_NO_UNIT = re.compile(
    r"(?i)\b([bj]?(1[89]|20)\d\d(\.\d)?|icrs|fk[45]|decimal|sexagesimal"
    r"|[hd]+[: ]?m+([: ]?s+)?(\.[sm]+)?)\b|^-+$|°\W+"
)


def spellings(name: str) -> list[str]:
    """Return the spellings of a standard column, as `stem` gives them."""
    added = map(stem, registry().columns.get(name, Column()).spellings)
    return _SPELLINGS[name].replace("*", " ".join(added)).split()


def meaning_of(heading: str) -> str | None:
    """Return the standard column, other than a position, that a heading spells."""
    keys = {stem(heading), stem(re.sub(r"_\d$", "", heading))}
    return next((name for name in _SPELLINGS if keys & {*spellings(name)}), None)


def choose_columns(
    present: Mapping[str, str], every: Sequence[str], asked: Mapping[str, str]
) -> dict[str, str | None]:
    """Return the table's heading for each standard, declared or mapped column it has.

    ``present`` gives the heading of each column that is chosen unasked, by its name.
    """
    chosen: dict[str, str | None] = {}
    for name, heading in asked.items():
        found = heading if heading in every else _find(name, stem(heading), every)
        if not found and heading.lower() != "none":
            raise AstrosiftError(
                f"The catalogue has no column '{heading}'; it has {', '.join(every)}."
            )
        chosen[usual_name(name)] = found
        if column_key(name) not in STANDARD:  # a recipe may read it by this very name
            chosen[name] = found
    names = list(present)
    for name in [name for name in _SPELLINGS if name not in chosen]:
        matches = (_find(name, spelling, names) for spelling in spellings(name))
        # TOPCAT numbers the columns that both tables of a match have.
        numbered = (one for one in names if meaning_of(one) == name)
        if found := next(filter(None, matches), None) or next(numbered, None):
            chosen[name] = present[found]
    for name, column in registry().columns.items():
        if name not in (*chosen, *STANDARD) and (found := column.find(name, present)):
            chosen[name] = present[found]
    return chosen


def usual_name(name: str) -> str:
    """Return the name under which a column is declared, given any of its spellings."""
    columns = registry().columns
    if name in columns or column_key(name) in STANDARD:
        return name if name in columns else column_key(name)
    declared = (one for one, column in columns.items() if column.find(one, [name]))
    return meaning_of(name) or next(declared, name)


def unit_of(column: Any, heading: str, *, required: bool) -> u.UnitBase | None:
    """Return a column's unit: its own, or that written in or under its heading.

    If it is ``required``, one that is written but not understood is an error.
    """
    own = getattr(column, "unit", None)
    if own and not isinstance(own, u.UnrecognizedUnit):
        return own
    below = (column.info.meta or {}).get("unit", "")
    for written in str(own or ""), split_heading(heading)[1], below:
        if text := re.sub(r'^"\W*"$', "", _NO_UNIT.sub("", written)).strip(" ,;/"):
            if (unit := parse_unit(text)) is not None:
                return unit
            if required:
                raise AstrosiftError(
                    f"'{text}', in the heading of the column '{heading}', is not a known "
                    "unit. Write it as astropy does, as in arcsec, or leave it out."
                )
    return None


def ucd_of(column: Any) -> str:
    """Return a column's UCD, with an old one such as ``POS_EQ_RA_MAIN`` in today's form."""
    ucd = (
        str((column.info.meta or {}).get("ucd", "")).lower().replace("id_", "meta.id_")
    )
    return ucd.replace("_main", ";meta.main").replace("_", ".")


def _find(name: str, spelling: str, among: Sequence[str]) -> str | None:
    matches = [one for one in among if stem(one) == spelling]
    if len(matches) > 1 and spelling not in matches:
        raise AstrosiftError(
            f"The columns {' and '.join(matches)} mean the same; choose one with "
            f"--column {name}={matches[0]}."
        )
    return spelling if spelling in matches else next(iter(matches), None)
