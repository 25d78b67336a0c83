"""Telling when two headings mean one column."""

import functools
import re
import unicodedata

GIVEN = "_given"  # ends the heading of the user's value, if ours has taken its name

# An abundance such as [Fe/H] is part of a name, although it stands in brackets.
_UNIT_IN_NAME = re.compile(
    r"(.+?)\s*(?:(?!\[\w+/(?:H|Fe|M)\])[(\[](.+)[)\]]"
    r"|[_ ]([uμm]?hz|deg|rad|hours?|hrs?|arcsec|arcmin))",
    re.IGNORECASE,
)


def column_key(name: str) -> str:
    """Return a column's name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).lower())


def split_heading(heading: str) -> tuple[str, str]:
    """Return a heading's name, and what follows it in the place of a unit."""
    found = _UNIT_IN_NAME.fullmatch(unicodedata.normalize("NFKC", heading).strip())
    return (found[1], found[2] or found[3]) if found else (heading, "")


@functools.lru_cache(maxsize=4096)
def stem(name: str) -> str:
    """Return the `column_key` of a column's name without its unit."""
    return column_key(split_heading(name)[0])
