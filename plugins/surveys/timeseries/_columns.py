"""Find a table's columns by their headings, or else by their values."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import astropy.units as u
import numpy as np

from astrosift import SourceError

# How each kind of column may begin, the preferred spellings first.
FREQUENCY = ["freq", r"(nu|ν)\b"]
POWER = [
    "psd|pds|power|pow",
    r"snr|ratio|density|(ps|p)\b",
    "amp",
    r".* (psd|pds|power|snr)\b",
]
TIME = [r"time\b(?! (raw|corr))", r"(b?jd|[mhr]jd|b[kt]jd|t|days?)\b"]
FLUX = [
    "corr(ected)? flux|flux corr|fcor",
    "flux$",  # before PDCSAP, since lightkurve keeps that beside the user's own
    "pdc ?(sap)? ?flux",
    "(rel(ative)? |norm(ali[sz]ed)? )?flux",
    "sap flux",
    r"(d|delta )?m?mag|ppm\b(?! 2)",
    r".*flux|(.* )?(kep|kp|hp|tess|[a-z])?mag(nitude)?s?\b|brightness|intensity|counts",
]
QUALITY = ["(sap )?quality"]

_ELECTRONS = re.compile(
    r"(?<![a-z])e(?:[-−⁻^${}_ ]*(?:/|per)?[_ ]?s(?![a-z])|[-⁻](?!\w))"
)
_ERROR = re.compile(
    r"\b(e|dy|e(flux|mag)|\w*err|\w*errors?|unc|uncertaint\w+|std|sigma(?! clip))\b"
)
_BACKGROUND = re.compile(r"\b(bg|bkg|background)\b")
_FREED_OF_BACKGROUND = re.compile(
    r"corr|subtr|\bsub\b|divided|removed|normali[sz]ed|free|ratio"
    r"|(/|\b(over|to|per|minus|no|without)| -)\W*(bg|bkg|background)"
)
# Used only if the table has nothing better of its kind.
_SECOND_BEST = re.compile(
    r"\b(uncorr\w*|model|fit|fitted|smooth\w*|trend|correction|noise)\b|\braw\b"
)
_BOOKKEEPING = re.compile(
    r"(index|unnamed|row|id|no|n|kic|epic|tic|cad|cadence\w*|quarter|sector|campaign"
    r"|segment|(sap )?quality|flags?|time\w*|period|phase|airmass|centroid|pos|mom|psf)\b"
)
_ROW_NUMBERS = re.compile(r"(index|unnamed.*|row|id|no|n|cadence ?(no|number)?)?")


class Column(NamedTuple):
    """A column's heading and unit, and a function that reads its numbers."""

    name: str
    unit: str | u.UnitBase
    read: Callable[[], np.ndarray]

    @property
    def words(self) -> str:
        """The heading, in lower case and without punctuation."""
        name = _ELECTRONS.sub("", self.name.lower())  # elsewhere, e marks an error
        return " ".join(re.findall(r"[^\W_]+", name))

    @property
    def is_data(self) -> bool:
        """Whether it holds neither errors nor a background."""
        if _ERROR.search(self.words):
            return False
        return not _BACKGROUND.search(self.words) or bool(
            _FREED_OF_BACKGROUND.search(self.name.lower().replace("_", " "))
        )


def find(columns: Sequence[Column], spellings: list[str]) -> list[Column]:
    """Return the columns whose headings fit best."""
    data = [column for column in columns if column.words and column.is_data]
    # A raw flux is the worse one, but a raw spectrum is the better.
    ignored = "raw" if spellings is POWER else ""
    best = [
        one for one in data if not _SECOND_BEST.search(one.words.replace(ignored, ""))
    ]
    for group in best, data:
        for spelling in spellings:
            if found := [one for one in group if re.match(spelling, one.words)]:
                return found
    return []


def without_row_numbers(columns: Sequence[Column]) -> Sequence[Column]:
    """Drop a first column that only counts the rows."""
    if len(columns) < 3 or not _ROW_NUMBERS.fullmatch(columns[0].words):
        return columns
    if columns[0].words:
        return columns[1:] if columns[1].words else columns
    try:
        is_whole = not np.any(columns[0].read() % 1)
    except SourceError:  # labels
        is_whole = True
    return (
        columns[1:]
        if is_whole and (columns[1].words or _rises(columns[1]))
        else columns
    )


def possible_values(axis: Column, columns: Sequence[Column]) -> list[Column]:
    """Return the columns that may be flux or power, when none is called so."""
    possible = [
        one for one in columns if one is not axis and not _BOOKKEEPING.match(one.words)
    ]
    possible = [one for one in possible if one.is_data]
    if len(possible) > 1:
        possible = [one for one in possible if _fluctuates(one)] or possible
    return [one for one in possible if not _SECOND_BEST.search(one.words)] or possible


def _rises(column: Column) -> bool:
    return bool(np.all(np.diff(column.read()) > 0))


def _fluctuates(column: Column) -> bool:
    try:
        steps = np.diff(column.read())
    except SourceError:  # text, which is reported if this column is used
        return True
    return bool(np.any(steps > 0) and np.any(steps < 0))
