"""Which column of a catalogue means what, and in which unit."""

import re
from collections.abc import Mapping, Sequence

import astropy.units as u
from astropy.table import Column

from .._base.column_names import column_key, split_heading, stem
from .._base.exceptions import AstrosiftError
from .delimited import parse_unit

# The spellings of each column, best first, as column_key gives them.
SPELLINGS = {
    "name": "name mainid object objectname target targetname source sourcename star "
    "designation kic kicid kepid epic epicid tic ticid id",
    "path": "path file filename filepath files",
    "ra": "ra draj2000 radeg raicrs raj2000 ra2000 rightascension",
    "dec": "dec ddecj2000 decdeg dedeg deicrs dej2000 decj2000 dec2000 de declination",
    "size": "size majdiam diameter diam major",
    "numax": "numax νmax vmax",
    "dnu": "dnu delnu deltanu δν",
    "label": "truelabel label pnstat state class",
    "group": "group",
    "split": "split",
}
MEASURES = "ra", "dec", "size", "numax", "dnu"

_MEANINGS = {
    spelling: name
    for name, spellings in SPELLINGS.items()
    for spelling in spellings.split()
}
# These say only what a position is taken to be anyway.
_USUAL_FORM = re.compile(
    r"\b(j?2000(\.0)?|icrs|fk5|decimal|sexagesimal|[hd]+[: ]?m+([: ]?s+)?(\.[sm]+)?)\b|^-+$",
    re.IGNORECASE,
)


def is_standard(name: str) -> bool:
    """Return whether a name is a spelling of a standard column."""
    return stem(name) in _MEANINGS


def predicted_columns(present: Sequence[str]) -> set[str]:
    """Return the columns that a model filled, if the table is one of results."""
    scored = {name.removeprefix("p_") for name in present if name.startswith("p_")}
    is_results = scored and {"status", "label"} <= set(present)
    return {"label", *scored}.intersection(present) if is_results else set()


def unit_of(column: Column, name: str, *, required: bool) -> u.UnitBase | None:
    """Return a column's unit: its own, or that written in or under its name.

    If it is ``required``, one that is written but not understood is an error.
    """
    if unit := getattr(column, "unit", None):
        return unit
    below = (column.info.meta or {}).get("unit", "")
    for written in split_heading(name)[1], below:
        if text := _USUAL_FORM.sub("", written.strip("[]()")).strip(" ,;"):
            unit = parse_unit(text) or u.Unit(text, parse_strict="silent")
            if not isinstance(unit, u.UnrecognizedUnit):
                return unit
            if required:
                raise AstrosiftError(
                    f"'{text}', in the heading of the column '{name}', is not a known "
                    "unit. Write it as deg, hours, arcmin, arcsec or uHz, or leave it "
                    "out. Positions must be ICRS (J2000)."
                )
    return None


def choose_columns(present: Sequence[str], asked: Mapping[str, str]) -> dict[str, str]:
    """Return the table's column for each name by which sources know it."""

    def find(spelling: str, among: Sequence[str]) -> str | None:
        matches = [name for name in among if stem(name) == spelling]
        # VizieR adds a computed _RAJ2000, in degrees, beside RAJ2000.
        matches = [name for name in matches if name.startswith("_")] or matches
        matches = [name for name in matches if name == spelling] or matches
        if len(matches) > 1:
            raise AstrosiftError(
                f"The columns {' and '.join(matches)} mean the same; choose one with "
                f"--column {name}={matches[0]}."
            )
        return matches[0] if matches else None

    chosen = {}
    for name, column in asked.items():
        if not (found := column if column in present else find(stem(column), present)):
            raise AstrosiftError(
                f"The catalogue has no column '{column}'; it has {', '.join(present)}."
            )
        chosen[_MEANINGS.get(column_key(name), name)] = found
        if column_key(name) not in SPELLINGS:
            chosen[name] = found
    # A model's answers are not the truth, unless the user asks for them by name.
    predicted = predicted_columns(present)
    given = [name for name in present if name not in predicted]
    for name, spellings in SPELLINGS.items():
        if name not in chosen:
            matches = (find(spelling, given) for spelling in spellings.split())
            if found := next(filter(None, matches), None):
                chosen[name] = found
    return {name: name for name in given if name not in SPELLINGS} | chosen
