"""Telling when two headings mean one column."""

import functools
import re
import unicodedata

UNIT_IN_NAME = re.compile(
    r"(.+?)\s*(?:[(\[](.+)[)\]]|[_ ]([uµμm]?hz|deg|hours?|hrs?|arcsec|arcmin))",
    re.IGNORECASE,
)


def column_key(name: str) -> str:
    """Return a column's name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).lower())


@functools.cache
def stem(name: str) -> str:
    """Return the `column_key` of a column's name without its unit."""
    named = UNIT_IN_NAME.fullmatch(name.strip())
    return column_key(named[1] if named else name)
