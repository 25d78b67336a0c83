"""The frame in which a catalogue declares its positions to be."""

import re
from collections.abc import Sequence
from typing import Any

from astropy.table import Column, Table

from .._base.column_names import stem
from .._base.exceptions import AstrosiftError
from .formats import FRAME_CARDS, STANDARD_CARDS

HOW_TO_MAP = (
    "Name the columns with --column ra=HEADING --column dec=HEADING (or glon and glat, "
    "or coord for a single column), or do without positions with --column ra=none."
)

Frame = dict[str, str]  # keywords for SkyCoord
ICRS, GALACTIC = {"frame": "icrs"}, {"frame": "galactic"}

_OF_POSITIONS = (
    r"(?:coo|position|equinox|epoch|frame|system|ascension|declination|\br\.?a|\bdec)"
)
# In prose, most years are a paper's, and B1937+21 is a name. These are equinoxes.
_EQUINOX = re.compile(
    r"(?i)\b(?:B(?:1950|1900|1875|1855)|J(?:1975|2000))(?![\d.]*[+−-]\d|\d)|FK4|ICRS"
    rf"|equinox\W*[BJ]?\d{{4}}|{_OF_POSITIONS}\w*\W*\((?:1950|1900|1875|1855)\b"
)
_SHORT_YEAR = re.compile(r"(?<!\d)50$")  # as in RA50


def frame_of(table: Table, heading: str) -> Frame:
    """Return a column's frame, which is ICRS unless the file declares another."""
    return declared_frame(table, heading) or ICRS


def declared_frame(table: Table, heading: str) -> Frame | None:
    """Return what is said of a column's frame, or else what is said of the file's."""
    info = table[heading].info
    own = info.meta or {}
    meta = {str(key).upper(): value for key, value in table.meta.items()}
    keywords = meta.get("KEYWORDS")  # of an IPAC table
    if isinstance(keywords, dict):
        meta |= {key.upper(): one.get("value") for key, one in keywords.items()}
    if _year_in(str(meta.get("EPOCH"))) != 1950 or meta.keys() & STANDARD_CARDS:
        meta.pop("EPOCH", None)  # it once meant the equinox, but is now a date
    for key in "COORDSYS", "FRAME":  # no standard fixes these, so they may be anything
        meta[key] = " ".join(_EQUINOX.findall(str(meta.get(key))))
    cards = " ".join(f"{key} {meta[key]}" for key in FRAME_CARDS if meta.get(key))
    return (
        _declared(own.get("frame", ""))
        or _mentioned(f"{_SHORT_YEAR.sub('1950', heading)} {own.get('unit', '')}")
        or _mentioned(" ".join(_EQUINOX.findall(info.description or "")))
        or _declared(_in_a_column(table))
        or _declared(cards)
        or _in_comments(meta.get("COMMENTS", ()), table.colnames)
    )


def _declared(text: str) -> Frame | None:
    """Return the frame that a formal statement, such as a FITS card, names."""
    text, year = text.lower(), _year_in(text)
    if re.search(r"\b(ecl|supergal|sgal)", text):
        raise AstrosiftError(f"The frame '{text.strip()}' cannot be used. {HOW_TO_MAP}")
    if "icrs" in text:
        return ICRS
    if "fk4" in text or (year and year < 1984 and "fk5" not in text):
        return {"frame": "fk4", "equinox": f"B{year or 1950}"}
    if year and year != 2000:
        return {"frame": "fk5", "equinox": f"J{year}"}
    return ICRS if year or "fk5" in text else None  # J2000 is ICRS to within 0.03"


def _mentioned(text: str) -> Frame | None:
    """Return the frame in a heading or a remark, where a recent year is only a date."""
    if re.search(r"(?i)\bgal(actic)?\b", text):
        return GALACTIC
    frame = _declared(text) or {}
    equinox = frame.get("equinox", "")
    is_recent = equinox and (float(equinox[1:]) >= 1984 or "2000" in text)
    return ICRS if is_recent else frame or None


def _in_comments(comments: Any, headings: Sequence[str]) -> Frame | None:
    """Return the frame that comments give, unless they speak of another column's."""
    if any(re.search(r"(?i)1950|1900|fk4", heading) for heading in headings):
        return None
    lines = comments if isinstance(comments, list) else str(comments).splitlines()
    found = [
        equinox
        for line in map(str, lines)
        if re.search(f"(?i){_OF_POSITIONS}", line) or len(line.split()) < 4
        for equinox in _EQUINOX.findall(line)
    ]
    return _mentioned(" ".join(found))


def _in_a_column(table: Table) -> str:
    """Return the equinox that a column gives. Observers' lists call it the epoch."""
    for heading in table.colnames:
        if stem(heading) in ("equinox", "epoch") and isinstance(table[heading], Column):
            years = {_year_in(str(cell)) for cell in set(table[heading].tolist())} - {
                None
            }
            if stem(heading) == "epoch" and not (
                1950 in years and years <= {1950, 2000}
            ):
                continue
            if len(years) > 1:
                raise AstrosiftError(
                    f"The column {heading} gives the rows different equinoxes; convert "
                    "the positions to one, or give a catalogue for each."
                )
            return "".join(map(str, years))
    for heading in table.colnames:
        if stem(heading) == "frame" and isinstance(table[heading], Column):
            cells = {str(cell).lower() for cell in set(table[heading].tolist())}
            return "fk4" if cells == {"fk4"} else ""
    return ""


def _year_in(text: str) -> float | None:
    found = re.search(r"(?<![\d.])(?:1[89]|20)\d\d(?:\.\d+)?(?!\d)", text)
    return float(found[0]) if found else None
