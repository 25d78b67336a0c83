"""Positions as people write them, alone or in the columns of a catalogue."""

from __future__ import annotations

import re
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import astropy.units as u
import numpy as np
from astropy.table import Table

from .._base.exceptions import AstrosiftError
from .._base.units import unit_of
from .._data.source_cells import cells_of
from .position_columns import (
    GALACTIC,
    HOW_TO_MAP,
    ICRS,
    PositionColumns,
    find_positions,
    frame_of,
)

AGREEMENT = 1 * u.arcmin
Place = tuple[float, float]

_NUMBER = r"\d+(?:\.\d*)?"
_ANGLE = rf"{_NUMBER}(?:\s*[:hdm°'′ ]\s*{_NUMBER}){{0,2}}[dms°'′\"″]?"
_PAIR = re.compile(rf"({_ANGLE})(?:\s*,\s*|\s*(?=[+-])|\s+)([+-]?{_ANGLE})")
# A spreadsheet shows 00:13:01.0 as 13:01.0, and 18:53:35 as 6:53:35 PM. Such an angle
# is real only beside one that also ends in minutes.
_MANGLED = re.compile(
    r"(?i)\d\d:\d\d[.,]\d\|(?!([+-]\d+:\d\d(\.\d)?|\d+:\d\d)$).*"
    r"|.*\|\d\d:\d\d[.,]\d|.*\d ?[AP]M(\|.*)?"
)


def find_position(text: str) -> Place | None:
    """Return the ICRS degrees that a target spells out, or `None` if it is a name."""
    place = (pair := split_position(text)) and _place(*pair, ICRS)
    return place if isinstance(place, tuple) else None


def split_position(text: str) -> tuple[str, str] | None:
    """Return the two angles in a text, or `None` if it is not a pair of angles."""
    parts = text.replace("−", "-").split()
    if len(parts) == 6:
        parts[2] = parts[2].rstrip(",") + ","
    pair = _PAIR.fullmatch(" ".join(parts)) if len(text) < 200 else None
    return (pair[1], pair[2]) if pair else None


def _place(lon: Any, lat: Any, frame: Mapping[str, str]) -> Place | str | None:
    """Return two angles in degrees, `None` if both are empty, or else what is wrong."""
    is_galactic, fault = frame == GALACTIC, "are not a position"
    if isinstance(lon, str) or isinstance(lat, str):
        if lon == lat == "":
            return None
        if _MANGLED.fullmatch(f"{lon}|{lat}"):
            fault = (
                "look like times that a spreadsheet has changed; give degrees, or format "
                "the columns as text and enter them again"
            )
    with suppress(TypeError, ValueError):
        x = _degrees(lon, "deg" if is_galactic else "hourangle")
        y = _degrees(lat, "deg")
        if fault.startswith("are") and -180 * is_galactic <= x <= 360 and abs(y) <= 90:
            return x % 360, y
    first, second = ("glon", "glat") if is_galactic else ("ra", "dec")
    return f"{first} '{lon}' and {second} '{lat}' {fault}"


def _degrees(angle: float | str, sexagesimal_unit: str) -> float:
    try:
        return float(angle)
    except ValueError:
        from astropy.coordinates import Angle

        with warnings.catch_warnings(action="ignore"):  # of 60 s, from rounding
            return float(Angle(str(angle).replace(",", "."), sexagesimal_unit).deg)


class Positions:
    """The position of each row of a catalogue."""

    def __init__(self, table: Table, columns: PositionColumns) -> None:
        self._table, self._columns = table, columns
        self.headings = columns.lon + columns.lat
        declared = GALACTIC if columns.is_galactic else frame_of(table, columns.lon[0])
        self._frame = declared or ICRS
        is_pair = len(columns.lon) == len(columns.lat) == 1
        self._scales = {one: _scale(table, one) for one in self.headings if is_pair}

    @classmethod
    def of(
        cls, table: Table, headings: Sequence[str], asked: Mapping[str, str | None]
    ) -> Positions | None:
        """Return a table's positions. Equally good columns must agree with each other."""
        found = [cls(table, one) for one in find_positions(table, headings, asked)]
        for other in found[1:]:
            from astropy.coordinates import angular_separation

            rows = range(min(len(table), 1000))
            first, second = (_array(x.degrees(rows)) * u.deg for x in (found[0], other))
            apart = angular_separation(*first, *second)
            if np.sum(apart > AGREEMENT) > np.sum(apart <= AGREEMENT):
                raise AstrosiftError(
                    f"The columns {found[0].headings[0]} and {other.headings[0]} give "
                    f"different positions. {HOW_TO_MAP}"
                )
        return found[0] if found else None

    @property
    def is_as_written(self) -> bool:
        """Whether the columns are ICRS degrees already, so that the results repeat them."""
        if self._frame != ICRS or {*self._scales.values()} != {1}:
            return False
        return all(self._table[one].dtype.kind in "iuf" for one in self.headings)

    def describe(self) -> str:
        """Return which columns they come from, and any frame other than ICRS."""
        frame = f" ({' '.join(self._frame.values())})" * (self._frame != ICRS)
        return f"position from {' '.join(self.headings)}{frame}"

    def degrees(self, rows: range) -> list[Place | str | None]:
        """Return each row's ICRS degrees, `None` if it has none, or else what is wrong."""
        first = self._table[self.headings[0]][rows.start : rows.stop]
        if hasattr(first, "icrs"):
            return list(_in_icrs(first))
        if self._columns.lat:
            lon, lat = (self._angles(parts, rows) for parts in self._columns[:2])
            places = [_place(x, y, self._frame) for x, y in zip(lon, lat, strict=True)]
        else:
            places = [self._from_text(text) for text in cells_of(first, str)]
        if self._frame == ICRS:
            return places
        from astropy.coordinates import SkyCoord

        converted = _in_icrs(SkyCoord(*_array(places), unit="deg", **self._frame))
        return [new or old for new, old in zip(converted, places, strict=True)]

    def _from_text(self, text: str | None) -> Place | str | None:
        if pair := split_position(text or ""):
            return _place(*pair, self._frame)
        return text and f"'{text}' is not a position"

    def _angles(self, parts: Sequence[str], rows: range) -> list[float | str]:
        """Return one angle of each row in degrees, or as text if it is sexagesimal."""
        columns = [self._table[one][rows.start : rows.stop] for one in parts]
        cells = [cells_of(one, float) for one in columns]
        if scale := self._scales.get(parts[0]):
            angles = ("" if x is None else x for x in cells[0])
            return [x if isinstance(x, str) else x * scale for x in angles]
        return [  # The sign may have a column of its own.
            "-" * (str(sign).strip() in ("-", "−"))
            + " ".join(
                f"{x:.12g}" if isinstance(x, float) else str(x)
                for x in row
                if x not in (None, "+", "-")
            )
            for sign, *row in zip(columns[0], *cells, strict=True)
        ]


def _in_icrs(coords: Any) -> list[Place | None]:
    icrs = coords.icrs
    ra, dec = (np.ma.filled(one.deg, np.nan).tolist() for one in (icrs.ra, icrs.dec))
    return [None if np.isnan(sum(one)) else one for one in zip(ra, dec, strict=True)]


def _array(places: Sequence[Any]) -> np.ndarray:
    """Return the longitudes and the latitudes, with NaN where there is no place."""
    pairs = [one if isinstance(one, tuple) else (np.nan, np.nan) for one in places]
    return np.reshape(pairs, (-1, 2)).T


def _scale(table: Table, heading: str) -> float:
    """Return the degrees in one of a column's units."""
    unit = unit_of(table[heading], heading)
    if unit == u.h or (unit is None and re.fullmatch("(?i)ra_?h", heading)):
        return 15
    if unit and not unit.is_equivalent(u.deg):
        raise AstrosiftError(
            f"'{unit}', the unit of the column '{heading}', is not a known unit for an "
            f"angle. {HOW_TO_MAP}"
        )
    return float((unit or u.deg).to(u.deg))
