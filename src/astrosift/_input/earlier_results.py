"""Telling our own answers from the user's columns, in a table of results."""

import re

from astropy.table import Table

from .._base.column_names import GIVEN
from .._base.exceptions import STATUSES

_POSITION = "ra", "dec", "position_err"
_KEPT = "name", "true_label", "path", *_POSITION, "size", "group", "split"


def is_verdict(heading: str) -> bool:
    """Return whether a column of the results tells how a source fared."""
    return heading.startswith("p_") or heading in ("status", "reason", "cause", "notes")


def answer_columns(table: Table) -> list[str]:
    """Return the columns that a model or a step filled; none if these are no results."""
    headings = table.colnames
    has_classes = any(name.startswith("p_") for name in headings)
    if not {"status", "label"} <= set(headings) or not (
        has_classes or {"reason", "cause", "notes"} <= set(headings)
    ):
        return []
    if len(table) and not {*map(str, table["status"][:1000])}.intersection(STATUSES):
        return []  # the user's own status, beside a column such as p_orb
    # Ours come first, and end with the surveys. If they were rearranged, names tell.
    surveys = [i for i, x in enumerate(headings) if re.fullmatch(r"survey(_.+)?", x)]
    end = next((i for i in surveys if i + 1 not in surveys), -1)
    ours = {*headings[: end + 1], "label", *filter(is_verdict, headings)}
    ours |= {x for x in headings if f"p_{x}" in headings or x + GIVEN in headings}
    ours = {x for x in ours if x not in _KEPT and not x.endswith(GIVEN)}
    return [name for name in headings if name in ours]


def given_columns(table: Table) -> dict[str, str]:
    """Return the heading of each of the user's columns, by the name that it first had."""
    answers = answer_columns(table)
    taken = {name.lower() for name in answers}
    given: dict[str, str] = {}
    for heading in table.colnames:
        name = heading.removesuffix(GIVEN)
        if heading not in answers:
            is_free = name.lower() in taken and name not in given
            given[name if is_free else heading] = heading
    return given
