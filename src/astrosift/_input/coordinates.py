"""Positions as people write them."""

import re
import warnings
from contextlib import suppress

import astropy.units as u
from astropy.coordinates import Angle, Latitude, Longitude, SkyCoord

_NUMBER = r"\d+(?:\.\d*)?"
_ANGLE = rf"{_NUMBER}(?:\s*[:hdm°'′ ]\s*{_NUMBER}){{0,2}}[dms°'′\"″]?"
_PAIR = re.compile(rf"({_ANGLE})(?:\s*,\s*|\s*(?=[+-])|\s+)([+-]?{_ANGLE})")


def parse_position(ra: object, dec: object) -> SkyCoord:
    """Return an ICRS position. Plain numbers are degrees; sexagesimal RA is hours.

    Raises `ValueError` if there is no such place.
    """
    try:
        with warnings.catch_warnings(action="ignore"):  # of 60 s, from rounding
            longitude, latitude = _angle(ra, u.hourangle), _angle(dec, u.deg)
        if not 0 <= longitude.to_value(u.deg) <= 360:
            raise ValueError
        return SkyCoord(Longitude(longitude, u.deg), Latitude(latitude, u.deg))
    except (TypeError, ValueError):
        raise ValueError(f"ra '{ra}' and dec '{dec}' are not a position") from None


def find_position(text: str) -> SkyCoord | None:
    """Return the position that a target spells out, or `None` if it is a name."""
    text = " ".join(text.replace("−", "-").split())
    parts = text.split()
    if len(parts) == 6:
        text = " ".join(parts[:3]).rstrip(",") + ", " + " ".join(parts[3:])
    if len(text) < 80 and (pair := _PAIR.fullmatch(text)):
        with suppress(ValueError):
            return parse_position(*pair.groups())
    return None


def _angle(value: object, sexagesimal_unit: u.UnitBase) -> u.Quantity:
    if isinstance(value, u.Quantity):
        return value
    text = str(value).replace("−", "-")
    with suppress(ValueError):
        return float(text) * u.deg
    return Angle(text.replace(",", "."), unit=sexagesimal_unit)
