"""Telling our own answers from the user's columns, in a table of results."""

import json
from itertools import dropwhile, takewhile

from astropy.table import Table

from .._base.column_names import GIVEN
from .._base.exceptions import STATUSES

# In the metadata, as JSON lists: the columns that we wrote, and the user's own.
OUR_COLUMNS, OWN_COLUMNS = "our_columns", "own_columns"
WHERE = "path", "ra", "dec", "size", "group", "split"
_MATCH = {"known", "known_name", "known_type", "known_in", "known_separation"}
_KEPT = "name", "true_label", "position_err", *WHERE


def our_columns(table: Table) -> list[str]:
    """Return the columns of some results that astrosift wrote, and not the user."""
    headings = table.colnames
    if OUR_COLUMNS in table.meta:
        recorded = json.loads(table.meta[OUR_COLUMNS])
        return [name for name in headings if name in recorded]
    # CSV files and earlier releases lack that record. But ours come first, and end with
    # the surveys, where each source is, and its match among known objects.
    last = {*WHERE, "position_err", *(_MATCH if _MATCH.issubset(headings) else ())}
    if ours := _up_to_surveys(headings):
        ours += takewhile(last.__contains__, headings[len(ours) :])
    # Names and descriptions tell too, if the order is lost or the user's are listed.
    if "status" not in ours or OWN_COLUMNS in table.meta:
        ours += (name for name in headings if table[name].info.description)
        ours += *_KEPT, *last, *_named_as_answers(headings)
    own = json.loads(table.meta.get(OWN_COLUMNS, "[]"))
    return [name for name in headings if name in ours and name not in own]


def classes_of(table: Table) -> list[str]:
    """Return the classes of the model that made some results; the last is the one sought."""
    ours = our_columns(table)
    # They lie between the label and the reason, unless the user has moved the reason.
    leading = list(takewhile("reason".__ne__, ours))
    leading = leading if "label" in leading else ours
    rest = dropwhile(lambda name: not name.startswith("p_"), leading)
    return [name[2:] for name in takewhile(lambda name: name.startswith("p_"), rest)]


def names_survey(heading: str) -> bool:
    """Return whether a column of the results names the survey that gave a view's data."""
    return heading.partition("_")[0] == "survey" and not heading.endswith(GIVEN)


def is_verdict(heading: str) -> bool:
    """Return whether a column of the results tells how a source fared."""
    return heading.startswith("p_") or heading in ("status", "reason", "cause", "notes")


def answer_columns(table: Table) -> list[str]:
    """Return the columns that a model or a step filled; none if these are no results.

    A catalogue may be any table, and renamed or joined since, so no record is trusted.
    """
    headings = table.colnames
    has_classes = any(name.startswith("p_") for name in headings)
    if not {"status", "label"} <= set(headings) or not (
        has_classes or {"reason", "cause", "notes"} <= set(headings)
    ):
        return []
    if len(table) and not {*map(str, table["status"][:1000])}.intersection(STATUSES):
        return []  # the user's own status, beside a column such as p_orb
    # Ours come first, and end with the surveys. If they were rearranged, names tell.
    ours = {*_up_to_surveys(headings), *_named_as_answers(headings)}.difference(_KEPT)
    return [name for name in headings if name in ours and not name.endswith(GIVEN)]


def _up_to_surveys(headings: list[str]) -> list[str]:
    surveys = [place for place, name in enumerate(headings) if names_survey(name)]
    end = next((place + 1 for place in surveys if place + 1 not in surveys), 0)
    return headings[:end]


def _named_as_answers(headings: list[str]) -> set[str]:
    paired = (x for x in headings if f"p_{x}" in headings or x + GIVEN in headings)
    return {"label", *filter(is_verdict, headings), *paired}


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
