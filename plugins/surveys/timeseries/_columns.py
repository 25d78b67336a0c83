"""Finding a table's columns by their headings."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import astropy.units as u
import numpy as np

from astrosift import SourceError

# How each kind of column may begin, the preferred spellings first.
FREQUENCY = ["freq", r"(nu|ν)\b"]
POWER = ["psd|pds|pow", r"snr|ratio|density|ps?\b", "amp", r".* (psd|pds|power|snr)\b"]
TIME = [r"time\b(?! (raw|corr))", r"([bmhr]?jd|b[kt]jd|t|days?|date(time)?)\b"]
FLUX = [
    "corr(ected)? flux|flux corr|fcor",
    "flux$",  # before PDCSAP, since lightkurve keeps that beside the user's own
    "pdc ?(sap)? ?flux",
    "(rel(ative)? |norm(ali[sz]ed)? )?flux",
    "sap flux",
    r"(d|delta )?m?mag|ppm\b(?! 2)",
    r".*flux|(.* )?(kep|kp|hp|tess|[a-z])?mag(nitude)?s?\b|brightness|intensity|counts",
]
STAR = [r"(kic|kep|epic|tic|star|object|target|source)( ?(id|name))?$|name$|id$"]

_ERROR = re.compile(
    r"\b(e|dy|e(flux|mag)|\w*err(ors?)?|unc\w*ty|unc|std|sigma(?! clip))\b"
)
_BACKGROUND = re.compile(
    r"(?!.*(corr|sub|divided|removed|over))(.* )?(bk?g|background)\b"
)
# Used only if the table has nothing better of its kind.
_SECOND_BEST = re.compile(
    r"\b(uncorr\w*|model|fit(ted)?|smooth\w*|trend|correction|noise)\b"
)
_BOOKKEEPING = re.compile(
    r"(index|unnamed|row|id|no|n|kic|epic|tic|cad|cadence\w*|quarter|sector|campaign"
    r"|segment|(sap )?quality|flags?|time\w*|period|phase|airmass|centroid|pos|mom|psf)\b"
)


@dataclass(frozen=True, eq=False)
class Column:
    """A column's heading, which may be empty, its unit as written, and its cells."""

    name: str
    unit: str | u.UnitBase
    cells: Any

    @functools.cached_property
    def words(self) -> str:
        """The heading, in lower case and without punctuation."""
        return words_of(self.name)

    def read(self) -> np.ndarray:
        """Return its numbers, with NaN for empty cells, and dates as Julian dates."""
        if hasattr(self.cells, "jd1"):
            return Column(self.name, "", self.cells.jd).read()
        cells = np.asarray(getattr(self.cells, "unmasked", self.cells))
        numbers = self._from_text(cells) if cells.dtype.kind in "OSUmM" else cells
        numbers = np.array(numbers, float)
        if isinstance(mask := getattr(self.cells, "mask", None), np.ndarray):
            numbers[mask] = np.nan
        if numbers.shape[1:] == (2,) and re.match(TIME[0], self.words):
            return numbers.sum(axis=1)  # astropy writes a date to FITS in two parts
        if numbers.ndim > 1 and len(numbers) > 1:
            raise SourceError(
                f"the column {self.name} holds several values in each row"
            )
        return numbers.ravel()

    def _from_text(self, cells: np.ndarray) -> Any:
        import pandas as pd

        if cells.dtype.kind == "m":
            return cells / np.timedelta64(1, "D")
        texts = (
            pd.Series(cells.astype(str)).str.strip().replace(["", "NaT", "nan"], None)
        )
        if texts.str.match(r"\d{4}-\d\d-").any():
            dates = pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce")
            numbers = (dates - pd.Timestamp("2000-01-01T12Z")) / pd.Timedelta(
                "1D"
            ) + 2451545
        else:
            numbers = pd.to_numeric(
                texts.str.replace(r"(\d),(\d{4})", r"\1.\2", regex=True),
                errors="coerce",
            )
        for culprit in texts[numbers.isna() & texts.notna()][:1]:
            raise SourceError(
                f"{f'the column {self.name}' if self.name else 'a column'} holds "
                f"{culprit[:40]!r}, which is not a number or a date such as 2009-06-21"
            )
        return numbers


def words_of(heading: str) -> str:
    """Return a heading in lower case, without punctuation or a unit of electrons."""
    heading = re.sub(r"(?<![a-z])e([-⁻]|\W*s\b)", "", heading.lower())
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"/(?=\s*b)", " over ", heading)))


@functools.lru_cache(maxsize=1024)
def is_heading(text: str) -> bool:
    """Return whether a text names one of the columns that a series is made of."""
    return bool(re.match("|".join(FREQUENCY + POWER + TIME + FLUX), words_of(text)))


def find(columns: Sequence[Column], spellings: list[str]) -> list[Column]:
    """Return the columns whose headings fit best. Errors and backgrounds never do."""
    data = [column for column in columns if column.words and _is_data(column)]
    best = [one for one in data if not _SECOND_BEST.search(one.words)]
    # A raw flux is the worse one, but a raw spectrum is the better.
    best = [one for one in best if spellings is POWER or "raw" not in one.words.split()]
    for group in best, data:
        for spelling in spellings:
            if found := [one for one in group if re.match(spelling, one.words)]:
                return found
    return []


def unclaimed(columns: Sequence[Column]) -> list[Column]:
    """Return the columns that may hold data, although their headings do not say so."""
    return [
        one
        for one in columns
        if _is_data(one)
        and not _BOOKKEEPING.match(one.words)
        and (one.name or len(columns) < 3 or not _is_counter(one))
    ]


def _is_data(column: Column) -> bool:
    return not _ERROR.search(column.words) and not _BACKGROUND.match(column.words)


def _is_counter(column: Column) -> bool:
    """Return whether a column only numbers the rows, or names them."""
    cells = np.asarray(column.cells[:1000])
    if cells.dtype.kind not in "iuf":
        return not any(re.match(r"[+-]?[\d.]", str(cell)) for cell in cells[:5])
    return not np.any(cells % 1) and bool(np.all(np.diff(cells) >= 0))
