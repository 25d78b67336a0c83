"""Positions as people write them."""

from __future__ import annotations

import re
import warnings
from contextlib import suppress
from typing import TYPE_CHECKING

import astropy.units as u

if TYPE_CHECKING:
    from astropy.coordinates import SkyCoord

_NUMBER = r"\d+(?:\.\d*)?"
_ANGLE = rf"{_NUMBER}(?:\s*[:hdm°'′ ]\s*{_NUMBER}){{0,2}}[dms°'′\"″]?"
_PAIR = re.compile(rf"({_ANGLE})(?:\s*,\s*|\s*(?=[+-])|\s+)([+-]?{_ANGLE})")
# A spreadsheet shows 00:13:01.0 as 13:01.0, and 18:53:35 as 6:53:35 PM.
_WITHOUT_HOURS = re.compile(r"\d\d:\d\d[.,]\d")
_CLOCK_TIME = re.compile(r"(?i).*\d ?[AP]M")


def find_position(text: str) -> SkyCoord | None:
    """Return the ICRS position that a target spells out, or `None` if it is a name."""
    if pair := split_position(text):
        from astropy.coordinates import SkyCoord

        with suppress(ValueError):
            return SkyCoord(*to_degrees(*pair), unit="deg")
    return None


def split_position(text: str) -> tuple[str, str] | None:
    """Return the two angles in a text, or `None` if it is not a pair of angles."""
    text = " ".join(text.replace("−", "-").split())
    parts = text.split()
    if len(parts) == 6:
        text = " ".join(parts[:3]).rstrip(",") + ", " + " ".join(parts[3:])
    pair = _PAIR.fullmatch(text) if len(text) < 80 else None
    return (pair[1], pair[2]) if pair else None


def to_degrees(
    lon: float | str, lat: float | str, *, is_galactic: bool = False
) -> tuple[float, float]:
    """Return two angles in degrees. A sexagesimal right ascension is in hours.

    Raises `ValueError` if there is no such place.
    """
    first, second = ("glon", "glat") if is_galactic else ("ra", "dec")
    written = f"{first} '{lon}' and {second} '{lat}'"
    if (isinstance(lon, str) or isinstance(lat, str)) and _is_mangled(
        str(lon), str(lat)
    ):
        raise ValueError(
            f"{written} look like times that a spreadsheet has changed; give degrees, "
            "or format the columns as text and enter them again"
        )
    with suppress(TypeError, ValueError):
        x = _degrees(lon, u.deg if is_galactic else u.hourangle)
        y = _degrees(lat, u.deg)
        if (-180 if is_galactic else 0) <= x <= 360 and abs(y) <= 90:
            return x, y
    raise ValueError(f"{written} are not a position")


def _is_mangled(lon: str, lat: str) -> bool:
    is_in_minutes = re.fullmatch(r"[+−-]\d+:\d\d(\.\d)?|\d+:\d\d", lat)
    return bool(
        (_WITHOUT_HOURS.fullmatch(lon) and not is_in_minutes)
        or _WITHOUT_HOURS.fullmatch(lat)
        or _CLOCK_TIME.fullmatch(lon)
        or _CLOCK_TIME.fullmatch(lat)
    )


def _degrees(value: float | str, sexagesimal_unit: u.UnitBase) -> float:
    if not isinstance(value, str):
        return value
    text = value.replace("−", "-")
    with suppress(ValueError):
        return float(text)
    from astropy.coordinates import Angle

    with warnings.catch_warnings(action="ignore"):  # of 60 s, from rounding
        return float(Angle(text.replace(",", "."), unit=sexagesimal_unit).deg)
