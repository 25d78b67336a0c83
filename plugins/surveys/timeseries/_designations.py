"""The numbers by which Kepler, K2 and TESS know their stars."""

import re
from collections.abc import Sequence

import numpy as np

from astrosift import SourceError

from ._column import Column

# Pipelines name a Kepler star's files by its number, then whatever they like.
_KEPLER_NUMBER = re.compile(
    r"(?i)(?:(?:kic|kplr)[ _-]*|^(?=0\d{8}_|\d{6,8}_(?:psd?|pow|lc)\b))(\d+)"
)
_OTHER_NUMBERS = {
    "EPIC": re.compile(r"(?i)(?:(?<![a-z])epic[ _-]*|ktwo|hlsp_\w+?_k2_\w+?_)(\d{9})"),
    "TIC": re.compile(r"(?i)(?:(?<![a-z])tic[ _-]*|tess.*?[-_](?=\d{16}))(\d+)"),
}
# A mission's own files for one star are the parts of one light curve.
_PART = re.compile(
    r"(kplr\d{9}-\d{13}_[ls]lc|ktwo\d{9}-c\d+_[ls]lc"
    r"|tess\d{13}-s\d{4}-\d{16}-\d{4}-._(fast-)?lc"
    r"|hlsp_(tess-spoc|qlp)_tess_\w+?_(s\d{4}-)?\d{16}\S*lc)\.fits"
)
_STAR_COLUMN = re.compile(
    r"(kic|kep|epic|tic|star|object|target|source)( ?id| ?name)?|name|id"
)


def star_named(text: str) -> str | None:
    """Return the KIC, EPIC or TIC designation in a name, a file's name or a comment."""
    for catalog, pattern in ({"KIC": _KEPLER_NUMBER} | _OTHER_NUMBERS).items():
        if found := pattern.search(text):
            return f"{catalog} {int(found[1])}"
    return None


def designation(text: str) -> str | None:
    """Return what a model knows a star by. A bare number is a Kepler star's."""
    return (star_named(text) or "").removeprefix("KIC ") or None


def star_of_part(filename: str) -> str | None:
    """Return the star, if a mission's file holds one part of its light curve."""
    return star_named(filename) if _PART.match(filename) else None


def only_star(columns: Sequence[Column]) -> str:
    """Return the star that one of a series' columns names, if any does. Refuse several."""
    star = None
    for column in (one for one in columns if _STAR_COLUMN.fullmatch(one.words)):
        cells = np.ma.compressed(np.ma.asarray(column.cells)).tolist()
        names = [
            one for one in dict.fromkeys(map(str, cells)) if one not in ("", "nan")
        ]
        if 1 < len(names) < len(cells) / 10:  # and not a number for each row
            raise SourceError(
                f"it holds {len(names)} stars ({column.name} {names[0]}, {names[1]}); "
                "save each in a file of its own",
                cause="several_stars",
            )
        if len(names) == 1:
            star = star or star_named(f"{column.words.removesuffix('id')} {names[0]}")
    return star or ""
