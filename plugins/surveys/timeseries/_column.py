"""One column of a series, whatever kind of table it came from."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import astropy.units as u
import numpy as np

from astrosift import SourceError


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
        if numbers.shape[1:] == (2,) and self.words == "time":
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
                texts,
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


def listed(columns: Sequence[Column]) -> str:
    """Return the headings of some columns, for a message."""
    names = [one.name or str(number) for number, one in enumerate(columns, 1)]
    return f"it has {', '.join(names[:12])}"
