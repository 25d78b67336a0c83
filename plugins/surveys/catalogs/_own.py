"""What the user's catalogue says of a source, as a classifier's input."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import astropy.units as u
import numpy as np

from astrosift import ArrayResource, NoDataError, Source, SourceError, Survey


@dataclass(frozen=True, kw_only=True)
class OwnColumns(Survey):
    """Columns of the user's catalogue, as one named number each. An empty cell is NaN.

    Parameters
    ----------
    names : list of str
        The columns.
    units : dict, optional
        The unit to convert each column to, if the catalogue may give it in another.

    Examples
    --------
    >>> from astrosift import Source
    >>> OwnColumns(names=["teff", "vsini"]).fetch(Source("a", meta={"Teff": 4800})).data
    {'teff': 4800.0, 'vsini': nan}
    """

    asks_in_bulk = True

    names: Sequence[str]
    units: dict[str, str] = field(default_factory=dict)

    @property
    def columns(self) -> Sequence[str]:
        return self.names

    def serves(self, source: Source) -> bool:
        return True

    def describe_columns(self, source: Source) -> str:
        lacking = [name for name in self.names if not source.has_column(name)]
        return f"Columns that were not found: {', '.join(lacking)}" if lacking else ""

    def fetch(self, source: Source) -> ArrayResource:
        values = {
            name: _number(name, source.value(name), self.units.get(name))
            for name in self.names
        }
        if np.isnan(list(values.values())).all():
            reason = f"no {' or '.join(self.names)} is given"
            raise NoDataError(reason, cause="no_values")
        return ArrayResource(values, provenance=("the catalogue's own columns",))


def _number(name: str, cell: Any, unit: str | None) -> float:
    """Return a cell as a plain number, in ``unit`` if both have one; NaN if empty."""
    if cell is None or np.ma.is_masked(cell):
        return np.nan
    try:
        if isinstance(cell, u.Quantity):
            cell = cell.to_value(unit if unit and cell.unit != u.one else None)
        return float(cell)
    except (TypeError, ValueError):
        reason = f"{name} '{cell}' is not a number" + (f" in {unit}" if unit else "")
        raise SourceError(reason, cause="bad_value") from None


@dataclass(frozen=True)
class SizeAndLatitude(Survey):
    """The source's catalogued size and its Galactic latitude, in place of an image.

    A classifier of these alone is the baseline that a model of the pixels must beat.
    What the catalogue lacks is NaN.

    Examples
    --------
    >>> import astropy.units as u
    >>> from astrosift import Source
    >>> row = SizeAndLatitude().fetch(Source("a", size=100 * u.arcsec))
    >>> print(row.data["log_size"], row.data["latitude"])
    2.0 nan
    """

    asks_in_bulk = True

    def serves(self, source: Source) -> bool:
        return True

    def fetch(self, source: Source) -> ArrayResource:
        size, coord = source.size, source.coord
        if size is None and coord is None:
            raise NoDataError("no size or position is given")
        arcsec = np.nan if size is None else max(size.to_value(u.arcsec), 0.1)
        latitude = np.nan if coord is None else coord.galactic.b.deg
        return ArrayResource(
            {"log_size": np.log10(arcsec), "latitude": abs(latitude)},
            provenance=("the catalogue",),
        )
