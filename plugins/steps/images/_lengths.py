"""Parameters that may be given as Quantities."""

from typing import Any, TypeAlias

import astropy.units as u

from astrosift import ImageResource, NoDataError

Length: TypeAlias = float | u.Quantity
"""A number of pixels, or an angle."""


def in_pixels(length: Length, image: ImageResource) -> float:
    """Return a length in the pixels of an image."""
    if not isinstance(length, u.Quantity):
        return length
    if length.unit.is_equivalent(u.pix):
        return float(length.to_value(u.pix))
    if image.pixel_scale is None:
        raise NoDataError("the image has no WCS to give its scale", cause="no_wcs")
    return float(length / image.pixel_scale)


def check_lengths(step: Any, *names: str) -> None:
    """Raise `ValueError` unless these parameters are pixels or angles."""
    for name in names:
        value = getattr(step, name)
        for one in value if isinstance(value, list | tuple) else [value]:
            if not getattr(one, "unit", u.pix).is_equivalent((u.pix, u.arcsec)):
                raise ValueError(f"{name} must be in pixels or an angle, not {one}.")


def drop_unit(step: Any, unit: u.UnitBase, *names: str) -> None:
    """Turn the Quantities among a frozen step's parameters into numbers in a unit."""
    for name in names:
        if isinstance(value := getattr(step, name), u.Quantity):
            number = value.to_value(unit)
            if unit == u.pix and number == round(number):
                number = round(number)
            object.__setattr__(step, name, number)
