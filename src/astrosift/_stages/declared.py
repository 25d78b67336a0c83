"""The values that steps declare, and their units."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any

import astropy.units as u
import numpy as np

from .._base.exceptions import SourceError

# The unit of each number, or `str` for text.
Declared = Mapping[str, Any]


def declaration_of(name: str, declared: Declared) -> str | type | None:
    """Return the unit with which a name is declared, or `None` if it is not."""
    if name in declared:
        return declared[name]
    families = (one for one in declared if "*" in one and fnmatchcase(name, one))
    return next((declared[family] for family in families), None)


def as_declared(name: str, value: Any, unit: str | type) -> u.Quantity | str | None:
    """Return a user's value as text or in its unit; `None` if it is missing."""
    if value is None or np.ma.is_masked(value):
        return None
    if unit is str:
        return str(value)
    try:
        number = _without_logarithm(value, u.Unit(unit))
        quantity = float(u.Quantity(number, unit, dtype=float).value) * u.Unit(unit)
    except (TypeError, ValueError):
        wanted = f"a number in {unit}" if unit else "a number"
        raise SourceError(
            f"{name} '{value}' is not {wanted}", cause="bad_value"
        ) from None
    return None if np.isnan(quantity) else quantity


def _without_logarithm(value: Any, wanted: u.UnitBase) -> Any:
    """Return the bare number of a value in dex or magnitudes, if that is what is wanted."""
    unit = getattr(value, "unit", None)
    kind = str(getattr(unit, "function_unit", unit))  # a VOTable makes a dex of its own
    return (
        value.value if kind in ("dex", "mag") and str(wanted) in ("", kind) else value
    )


def as_cell(value: Any, unit: str | type) -> float | str:
    """Return a reported value as the results table holds it."""
    return str(value) if unit is str else float(u.Quantity(value, unit).value)
