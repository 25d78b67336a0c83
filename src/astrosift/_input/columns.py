"""Which heading of a catalogue means which column."""

import dataclasses
import difflib
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from .._base.column_names import column_key, matching_headings, stem
from .._base.exceptions import AstrosiftError
from .._registry.column import Column
from .._registry.registry import registry
from .positions import ucd_of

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
_SIZE = Column(unit="arcsec", possible=(0, 648_000), missing=(0,))
POSITION_COLUMNS = "ra", "dec", "glon", "glat", "coord"
STANDARD = (*_SPELLINGS, *POSITION_COLUMNS)
TEXT_COLUMNS = "name", "path", "label", "group", "split"


def declared_columns() -> dict[str, Column]:
    """Return the standard columns apart from positions, and then those of plugins."""
    offered, columns = registry().columns, {}
    for name, words in _SPELLINGS.items():
        own = _SIZE if name == "size" else Column()
        column = own.merged(offered.get(name, Column()))
        spellings = words.replace("*", " ".join(map(stem, column.spellings))).split()
        columns[name] = dataclasses.replace(column, spellings=tuple(spellings))
    return columns | {name: x for name, x in offered.items() if name not in STANDARD}


def meaning_of(heading: str, declared: Mapping[str, Column]) -> str | None:
    """Return the column, other than a position, that a heading spells."""
    return next((x for x in declared if declared[x].claims(x, [heading])), None)


def usual_name(name: str) -> str:
    """Return the name under which a column is declared, given any of its spellings."""
    if name in registry().columns:
        return name
    key = column_key(name)
    return key if key in STANDARD else meaning_of(name, declared_columns()) or name


def mapped_columns(
    asked: Mapping[str, str], headings: Sequence[str]
) -> dict[str, str | None]:
    """Return the heading that ``--column`` gives each column, or `None` to leave it out."""
    chosen = {}
    for name, heading in asked.items():
        alike = [one for one in headings if stem(one) == stem(heading)]
        alike = [heading] if heading in alike else alike
        found = _best_heading(name, (heading, stem(heading)), alike)
        if not found and heading.lower() != "none":
            raise AstrosiftError(
                f"The catalogue has no column '{heading}'; it has {', '.join(headings)}."
            )
        chosen[usual_name(name)] = found
        if column_key(name) not in STANDARD:  # a recipe may read it by this very name
            chosen[name] = found
    return chosen


def text_heading(name: str, declared: Column, table: Mapping[str, Any]) -> str | None:
    """Return the heading of a column of text, if the table has it."""
    if name not in STANDARD:
        return declared.find(name, table)
    found = _best_heading(name, declared.spellings, table)
    if found or name != "name":
        return found
    marked = [one for one in table if ucd_of(table[one]) == "meta.id;meta.main"]
    return next(iter([*marked, *matching_headings(("source_id",), (*table,))]), None)


def _best_heading(
    name: str, spellings: tuple[str, ...], headings: Iterable[str]
) -> str | None:
    found = matching_headings(spellings, tuple(headings))
    alike = [one for one in found if stem(one) == stem(found[0])]
    if len(alike) > 1 and alike[0] not in spellings:
        raise AstrosiftError(
            f"The columns {' and '.join(alike)} mean the same; choose one with "
            f"--column {name}={alike[0]}."
        )
    return next(iter(found), None)


def check_names(columns: Iterable[str], known: Collection[str]) -> None:
    """Refuse to map a column that neither a plugin nor the recipe reads."""
    names = sorted({*STANDARD, *registry().columns, *known})
    loose = set(map(column_key, set(known) - registry().columns.keys()))
    for name in columns:
        if usual_name(name) not in names and column_key(name) not in loose:
            close = difflib.get_close_matches(name, names, n=1)
            hint = f"Did you mean '{close[0]}'? " if close else ""
            raise AstrosiftError(
                f"Nothing reads a column called '{name}'. {hint}The form is "
                f"--column NAME=HEADING, where NAME is one of {', '.join(names)}."
            )
