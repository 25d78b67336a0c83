"""The position of each row of a catalogue."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import astropy.units as u
import numpy as np
from astropy.table import Table

from .._base.exceptions import AstrosiftError
from .columns import unit_of
from .coordinates import split_position, to_degrees
from .frames import HOW_TO_MAP, frame_of
from .position_columns import PositionColumns, find_positions
from .rows import CellReader

if TYPE_CHECKING:
    from astropy.coordinates import SkyCoord

BLOCK = 1000  # rows; converting a frame takes as long for these as for one
AGREEMENT = 1 * u.arcmin
_GALACTIC = {"frame": "galactic"}


class Positions:
    """Positions in ICRS. A row's is `None` if it has none, and `ValueError` if it is bad."""

    def __init__(self, table: Table, columns: PositionColumns) -> None:
        self.columns, self._table = columns, table
        self._frame = (
            _GALACTIC if columns.is_galactic else frame_of(table, columns.lon[0])
        )
        comma = table.meta.get("decimal_comma", False)
        self._lon, self._lat = (
            [CellReader(table[one], float, decimal_comma=comma) for one in headings]
            for headings in columns[:2]
        )
        is_pair = len(columns.lon) == len(columns.lat) == 1
        self._scales = [_scale(table, one[0]) if is_pair else 1 for one in columns[:2]]
        self._blocks: dict[int, tuple[SkyCoord, dict[int, str]]] = {}

    @classmethod
    def of(
        cls, table: Table, headings: Sequence[str], asked: Mapping[str, str | None]
    ) -> Positions | None:
        """Return a table's positions. Equally good columns must agree with each other."""
        found = [cls(table, one) for one in find_positions(table, headings, asked)]
        for other in found[1:] if len(table) else ():
            apart = found[0]._block(0)[0].separation(other._block(0)[0])
            if np.sum(apart > AGREEMENT) > np.sum(apart <= AGREEMENT):
                raise AstrosiftError(
                    f"The columns {found[0].columns.lon[0]} and {other.columns.lon[0]} "
                    f"give different positions. {HOW_TO_MAP}"
                )
        return found[0] if found else None

    @property
    def is_as_written(self) -> bool:
        """Whether the columns are ICRS degrees already, so that the results repeat them."""
        if not self.columns.lat or self._frame["frame"] != "icrs":
            return False
        kinds = {self._table[one[0]].dtype.kind for one in self.columns[:2]}
        return kinds <= set("iuf") and self._scales == [1, 1]

    def __getitem__(self, index: int) -> SkyCoord | None:
        coords, faults = self._block(index // BLOCK)
        if index not in faults:
            return coords[index % BLOCK]
        if faults[index]:
            raise ValueError(faults[index])
        return None

    def _block(self, number: int) -> tuple[SkyCoord, dict[int, str]]:
        if number not in self._blocks:
            rows = range(len(self._table))[number * BLOCK : (number + 1) * BLOCK]
            self._blocks[number] = self._convert(rows)
        return self._blocks[number]

    def _convert(self, rows: range) -> tuple[SkyCoord, dict[int, str]]:
        from astropy.coordinates import SkyCoord

        degrees, faults = np.full((len(rows), 2), np.nan), {}
        if hasattr(column := self._table[self.columns.lon[0]], "icrs"):
            coords = SkyCoord(column[rows.start : rows.stop]).icrs
            angles = np.ma.filled(coords.ra.deg + coords.dec.deg, np.nan)
            return coords, {rows[one]: "" for one in np.flatnonzero(np.isnan(angles))}
        is_galactic = self._frame["frame"] == "galactic"
        for place, row in enumerate(rows):
            try:
                if (angles := self._angles(row)) == ("", ""):
                    faults[row] = ""
                else:
                    degrees[place] = to_degrees(*angles, is_galactic=is_galactic)
            except ValueError as error:
                faults[row] = str(error)
        coords = SkyCoord(*degrees.T, unit="deg", **self._frame).icrs
        return SkyCoord(coords.ra, coords.dec), faults

    def _angles(self, row: int) -> Any:
        if self._lat:
            lon = _joined(self._lon, row, self._scales[0])
            sign = self._table[self.columns.lat[0]][row] if len(self._lat) > 1 else ""
            is_negative = str(sign).strip() in ("-", "−")
            lat = _joined(self._lat, row, self._scales[1])
            return lon, f"-{lat}" if is_negative else lat
        if (text := self._lon[0][row]) is None:
            return "", ""
        if pair := split_position(str(text)):
            return pair
        raise ValueError(f"'{text}' is not a position")


def _joined(parts: Sequence[CellReader], row: int, scale: float) -> float | str:
    """Return an angle in degrees, or as text if it is sexagesimal."""
    cells = [cell for part in parts if (cell := part[row]) not in (None, "+")]
    if len(parts) == 1 and cells:
        return cells[0] if isinstance(cells[0], str) else cells[0] * scale
    return " ".join(
        f"{cell:.12g}" if isinstance(cell, float) else str(cell) for cell in cells
    )


def _scale(table: Table, heading: str) -> float:
    """Return the degrees in one of a column's units."""
    unit = unit_of(table[heading], heading, required=True)
    if unit == u.h or (unit is None and re.fullmatch("(?i)ra_?h", heading)):
        return 15
    if unit and not unit.is_equivalent(u.deg):
        raise AstrosiftError(f"The column '{heading}' is in {unit}. {HOW_TO_MAP}")
    return float((unit or u.deg).to(u.deg))
