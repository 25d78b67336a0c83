"""Which star a series is of, by the numbers of Kepler, K2 and TESS."""

import re
from typing import Any, ClassVar

import astropy.units as u
import numpy as np

from astrosift import LightCurveResource, SourceError, Survey

from ._columns import Columns
from ._stitch import Series, place_of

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
    r"(kic|kep|kepler|epic|tic|koi|toi|hd|hip|2mass|gaia( dr\d)?|star|obj|object|target"
    r"|(gaia (dr\d )?)?source)( ?(id|name|no|num|number))?"
    r"|name|(main )?id|identifier|designation"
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


def only_star(columns: Columns) -> str:
    """Return the star that one of a series' columns names, if any does. Refuse several."""
    star = None
    for column in columns:
        if _STAR_COLUMN.fullmatch(column.words):
            cells = np.ma.compressed(np.ma.asarray(column.cells)).tolist()
        else:
            cells = _stars_in(column.cells)
        names = [x for x in dict.fromkeys(map(str, cells)) if x not in ("", "nan")]
        if 1 < len(names) < len(cells) / 10:  # and not a number for each row
            raise _several(len(names), f"{column.name} {names[0]}, {names[1]}")
        if len(names) == 1:
            star = star or star_named(f"{column.words.removesuffix('id')} {names[0]}")
            star = star or (names[0] if column.words in ("star", "object") else None)
    return star or ""


def check_later_comments(content: bytes) -> None:
    """Refuse text in which the comments above two sets of rows name different stars."""
    first_row = re.search(rb"(?m)^ *\d", content)
    if not first_row or content.find(b"\n#", first_row.end()) < 0:
        return
    blocks = re.findall(rb"(?m)(?:^#.*\n)+", content)
    named = (star_named(block.decode("latin-1")) for block in blocks)
    if len(stars := list(dict.fromkeys(filter(None, named)))) > 1:
        raise _several(len(stars), f"{stars[0]}, {stars[1]}")


def _stars_in(cells: Any) -> list[str]:
    """Return each row's star, if a column of any heading holds designations."""
    is_text = getattr(getattr(cells, "dtype", None), "kind", "") in ("O", "U")
    if not (is_text and len(cells) and star_named(str(cells[0]))):
        return []
    texts = list(map(str, cells))
    stars = {text: star_named(text) or "" for text in set(texts)}
    return [stars[text] for text in texts]


def _several(count: int, examples: str) -> SourceError:
    reason = f"it holds {count} stars ({examples}); save each in a file of its own"
    return SourceError(reason, cause="several_stars")


class SeriesSurvey(Survey):
    """A survey whose results can be joined to other catalogues, and credited."""

    reports: ClassVar = {
        "identifier": str,
        "mission": str,
        "pipeline": str,
        "ra": "deg",
        "dec": "deg",
    }
    descriptions: ClassVar = {
        "identifier": "Star of the light curve, in its mission's catalogue",
        "mission": "Mission that observed the light curve",
        "pipeline": "Pipeline that made the light curve",
    }

    @staticmethod
    def identified(series: Any) -> Series:
        """Return the series, with what its header knows as values for the results."""
        if not isinstance(series, LightCurveResource):
            return series
        texts = {"identifier": star_named(series.target), "mission": series.mission}
        texts["pipeline"] = series.pipeline
        return series.with_meta(
            **{name: text for name, text in texts.items() if text},
            **dict(zip(("ra", "dec"), place_of(series) * u.deg, strict=False)),
        )
