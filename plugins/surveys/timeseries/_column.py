"""One column of a series, whatever kind of table it came from."""

import functools
import re
import unicodedata
from dataclasses import dataclass
from typing import Any, Self

import astropy.units as u
import numpy as np

from astrosift import SourceError

UNIX_JD = 2440587.5  # the Julian date at which 1970 began


@dataclass(frozen=True, eq=False)
class Column:
    """A column's heading, which may be empty, its unit as written, and its cells."""

    name: str
    unit: str | u.UnitBase
    cells: Any

    @classmethod
    def of(cls, name: str, cells: Any) -> Self:
        """Return a column of any array, quantity or `~astropy.time.Time`."""
        if hasattr(cells, "jd1"):
            return cls(name, u.day, cells.jd)
        if getattr(getattr(cells, "dtype", None), "kind", "") in ("m", "M"):
            return cls(name, u.day, cells)
        meta = getattr(cells, "meta", None) or {}
        unit = getattr(cells, "unit", None) or meta.get("unit", "")
        return cls(
            name, str(unit) if isinstance(unit, u.UnrecognizedUnit) else unit, cells
        )

    @functools.cached_property
    def words(self) -> str:
        """The heading, in lower case and without punctuation."""
        return words_of(self.name)

    @property
    def written_unit(self) -> str:
        """What stands in the place of a unit in its heading, as in ``freq (mHz)``."""
        name = unicodedata.normalize("NFKC", self.name)
        found = re.search(r"[(\[](.*)[)\]]|\bin (.+)", name)
        return "".join(found.groups("")) if found else ""

    def read(self) -> np.ndarray:
        """Return its numbers, with NaN for empty cells, and dates as Julian dates."""
        cells = np.asarray(getattr(self.cells, "unmasked", self.cells))
        if cells.dtype.kind == "m":
            cells = cells / np.timedelta64(1, "D")
        is_text = cells.dtype.kind in "OSUM"
        numbers = np.array(self._from_text(cells) if is_text else cells, float)
        if isinstance(mask := getattr(self.cells, "mask", None), np.ndarray):
            numbers[mask] = np.nan
        if numbers.shape[1:] == (2,) and self.words == "time":
            return numbers.sum(axis=1)  # astropy writes a date to FITS in two parts
        if numbers.ndim > 1 and len(numbers) > 1:
            raise SourceError(
                f"the column {self.name} holds several values in each row"
            )
        return numbers.ravel()

    def _from_text(self, cells: np.ndarray) -> Any:
        import pandas as pd

        texts = pd.Series(cells.astype(str)).str.strip()
        texts = texts.mask(texts.isin(["", "NaT", "nan"]))
        if texts.str.match(r"\d{4}-\d\d-").any():
            dates = pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce")
            since_1970 = dates - pd.Timestamp(0, tz="UTC")
            numbers = UNIX_JD + since_1970 / np.timedelta64(1, "D")
        else:
            numbers = pd.to_numeric(texts, errors="coerce")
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
