"""Columns that look like a position but cannot be used unasked, and what to ask."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import astropy.units as u
import numpy as np
from astropy.table import Table

from .._base.column_names import split_heading, stem
from .columns import ucd_of, unit_of
from .frames import HOW_TO_MAP
from .rows import CellReader

_OR_NONE = "To do without positions, give --column ra=none."
_WHICH_FRAME = (
    "The file does not name their frame. If they are right ascension and declination, "
    "give --column ra={0} --column dec={1}; if they are Galactic, give --column glon={0} "
    f"--column glat={{1}}. {_OR_NONE}"
)
_ONE_COLUMN = (
    f"{_WHICH_FRAME} For B1950, rename the column '{{0}} (B1950)'. A SkyCoord keeps its "
    "frame if the table is saved as ECSV or FITS."
)
_IF_GALACTIC = (
    f"If they are Galactic, give --column glon={{0}} --column glat={{1}}. {_OR_NONE}"
)
_CONVERT = f"Convert them to right ascension and declination. {_OR_NONE}"
_IF_ECLIPTIC = f"They seem to be ecliptic or supergalactic. {_CONVERT}"

_PIXEL = "(pix|pixel|fit|cen.*|pos|peak|c|0|.*image)?"
_ECLIPTIC = "(e|ec|ecl|eclip|ecliptic|sg|supergal|supergalactic)"
_FRAME = rf"{_ECLIPTIC}?([bj]?\d+)?"
# Each heading alone may be anything, but together they are a position.
_PAIRS = (
    ("x.*world", "y.*world", _WHICH_FRAME),  # SExtractor keeps the image's frame
    (f"x{_PIXEL}", f"y{_PIXEL}", f"They seem to be pixels. {_CONVERT}"),
    (r"ra [a-z ]+", r"de(cl?)? [a-z ]+", HOW_TO_MAP),
    ("crval1", "crval2", _WHICH_FRAME),
)
# These are also a luminosity and a magnitude, or a wavelength and a slope.
_PAIRS_IF_ANGLES = (
    (r"l(\d|deg)?", r"b(\d|deg)?", _IF_GALACTIC),
    (r"lon(g|gitude)?\d?", r"lat(itude)?\d?", _WHICH_FRAME),
    (f"{_ECLIPTIC}l|l{_ECLIPTIC}", f"{_ECLIPTIC}b|b{_ECLIPTIC}", _IF_ECLIPTIC),
    (
        f"{_ECLIPTIC}?(lon|long|longitude|lam|lambda|λ){_FRAME}",
        f"{_ECLIPTIC}?(lat|latitude|bet|beta|β){_FRAME}",
        _IF_ECLIPTIC,
    ),
)
_LONE = re.compile(r"x(win)?(image|world)|xcentroid|(e|ecl|ecliptic)lon|lon(gitude)?")
# As astropy writes a SkyCoord to text, whatever its frame, or in hours and degrees.
_BOTH_ANGLES = re.compile(
    r"\d+\.\d+,-?\d+\.\d+(,[\d.e+-]+)?|\d+[h:]\d+[m:][\d.]+s?[, ]+[+-]\d+[d:]\d+.*"
)


def doubts(table: Table, headings: Sequence[str]) -> Iterator[tuple[list[str], str]]:
    """Yield the headings of what may be a position, with advice for the user."""
    for lon, lat, advice in _pairs(headings, _PAIRS):
        is_in_space = stem(lon) == "x" and "z" in map(stem, headings)
        if not is_in_space:
            yield [lon, lat], advice
    for lon, lat, advice in _pairs(headings, _PAIRS_IF_ANGLES):
        if _may_be_angle(table, lon, 360) and _may_be_angle(table, lat, 90):
            yield [lon, lat], advice
    for one in headings:
        cells = first_texts(table[one])
        is_named = re.search("coord|^pos(ition)?$", stem(one)) and holds_angles(cells)
        if is_named or (cells and all(map(_BOTH_ANGLES.fullmatch, cells))):
            yield [one], _ONE_COLUMN.format(one, one)
        is_marked = re.match(r"pos\.(eq|galactic|ecliptic)\b", ucd_of(table[one]))
        if is_marked or _LONE.fullmatch(stem(one)):
            yield [one], HOW_TO_MAP


def first_texts(column: Any) -> list[str]:
    """Return the first few cells of a column that hold text."""
    cells = CellReader(column)
    found = (cells[row] for row in range(min(len(column), 100)))
    return [cell for cell in found if isinstance(cell, str)]


def holds_angles(cells: Sequence[str]) -> bool:
    """Return whether any of some texts has two numbers."""
    return any(re.search(r"\d\D+\d", cell) for cell in cells)


def _pairs(
    headings: Sequence[str], kinds: Sequence[tuple[str, str, str]]
) -> Iterator[tuple[str, str, str]]:
    spellings = {
        one: (stem(one), re.sub(r"[\W_]+", " ", split_heading(one)[0].lower()))
        for one in headings
        if not re.search(r"(?i)pm|err|sig|unc|offset|diff", one)
    }
    for *patterns, advice in kinds:
        lons, lats = (
            [
                one
                for one in spellings
                if any(re.fullmatch(pattern, text) for text in spellings[one])
            ]
            for pattern in patterns
        )
        yield from ((lon, lat, advice.format(lon, lat)) for lon in lons for lat in lats)


def _may_be_angle(table: Table, heading: str, limit: float) -> bool:
    """Return whether neither a column's unit nor most of its values rule an angle out."""
    unit = unit_of(table[heading], heading, required=False)
    if unit is not None and not unit.is_equivalent(u.deg):
        return False
    cells = CellReader(table[heading], float)
    found = (cells[row] for row in range(min(len(table), 1000)))
    sizes = np.abs([cell for cell in found if isinstance(cell, int | float)])
    if not sizes.size:
        return holds_angles(first_texts(table[heading]))
    return bool(np.mean(sizes <= limit) > 0.9)
