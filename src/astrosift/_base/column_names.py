"""Telling when two headings mean one column."""

import functools
import re
import unicodedata

GIVEN = "_given"  # ends the heading of the user's value, if ours has taken its name

# An abundance such as [Fe/H] is part of a name, although it stands in brackets.
_UNIT_IN_NAME = re.compile(
    r"(.+?)\s*(?:(?!\[\w+/(?:H|Fe|M)\])[(\[](.+)[)\]]"
    r"|[_ ]([uμm]?hz|m?jy|deg|rad|hours?|hrs?|arcsec|arcmin|mas))",
    re.IGNORECASE,
)
# TOPCAT, CDS's XMatch and pandas add these to a heading that two tables have.
_SUFFIX = re.compile(r"_(\da?|xa?|y)(?=\s*([(\[].*)?$)")


def column_key(name: str) -> str:
    """Return a column's name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).lower())


def split_heading(heading: str) -> tuple[str, str]:
    """Return a heading's name, and what follows it in the place of a unit."""
    found = _UNIT_IN_NAME.fullmatch(unicodedata.normalize("NFKC", heading).strip())
    return (found[1], found[2] or found[3]) if found else (heading, "")


def without_suffix(heading: str) -> str:
    """Return a heading without the suffix of a cross-match, such as ``_1`` or ``_x``."""
    return _SUFFIX.sub("", heading)


@functools.lru_cache(maxsize=4096)
def stem(name: str, match_case: bool = False) -> str:
    """Return a column's name without its unit, its punctuation or its letter case."""
    # Twice, since a name may end in a unit too, as in "numax_uhz (mHz)".
    name = split_heading(split_heading(name)[0])[0]
    return re.sub(r"[\W_]", "", name) if match_case else column_key(name)


@functools.lru_cache(maxsize=4096)
def matching_headings(
    spellings: tuple[str, ...], headings: tuple[str, ...], match_case: bool = False
) -> tuple[str, ...]:
    """Return the headings that are one of some spellings, best first."""
    keys = [stem(one, match_case) for one in spellings]
    ranks: dict[str, tuple[int, ...]] = {}
    for heading in headings:
        if (key := stem(str(heading), match_case)) in keys:
            ranks[heading] = 0, keys.index(key), heading not in spellings
        elif stem(without_suffix(str(heading)), match_case) in keys:
            ranks[heading] = (1,)  # the first table of a match comes first
    return tuple(sorted(ranks, key=ranks.__getitem__))
