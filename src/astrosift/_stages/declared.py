"""The values that steps declare, and their units."""

import functools
import re
from collections.abc import Mapping
from typing import Any

import astropy.units as u
import numpy as np
from astropy.table import Table

from .._base.exceptions import SourceError
from .._registry.registry import registry

# The unit of each number, `str` for text, or `Table`.
Declared = Mapping[str, Any]


def declared_as(name: str, declared: Declared) -> tuple[str, tuple[str, ...]] | None:
    """Return the declaration that covers a name, and what each ``*`` in it matches."""
    return (name, ()) if name in declared else _family(name, tuple(declared))


@functools.lru_cache(maxsize=4096)
def _family(name: str, families: tuple[str, ...]) -> tuple[str, tuple[str, ...]] | None:
    for family in sorted(
        families, key=len, reverse=True
    ):  # "flux_*_err", then "flux_*"
        if found := re.fullmatch(re.escape(family).replace(r"\*", "(.*)"), name):
            return family, found.groups()
    return None


def declaration_of(name: str, declared: Declared) -> str | type | None:
    """Return the unit with which a name is declared, or `None` if it is not."""
    found = declared_as(name, declared)
    return declared[found[0]] if found else None


_unit = functools.cache(u.Unit)


def as_value(value: Any, unit: str | type) -> Any:
    """Return a reported value as it was declared: in that unit, or of that type."""
    if isinstance(unit, type):
        return unit(value)
    is_ready = getattr(value, "unit", None) is _unit(unit)
    return value if is_ready else u.Quantity(value, unit)


def as_declared(name: str, value: Any, unit: str | type) -> u.Quantity | str | None:
    """Return a user's value as text or in its unit; `None` if it is missing."""
    if value is None or np.ma.is_masked(value):
        return None
    if unit is str:
        return str(value)
    try:
        number = _without_logarithm(value, _unit(unit))
        quantity = float(u.Quantity(number, unit, dtype=float).value) * _unit(unit)
    except (TypeError, ValueError):
        wanted = f"a number in {unit}" if unit else "a number"
        raise SourceError(
            f"{name} '{value}' is not {wanted}", cause="bad_value"
        ) from None
    return None if np.isnan(quantity) else quantity


def is_possible(name: str, value: u.Quantity) -> bool:
    """Return whether a value is no placeholder, and in its declared column's range."""
    column = registry().columns.get(name)
    if column is None or not column.is_number:
        return True
    unit = column.unit or value.unit
    return not value.unit.is_equivalent(unit) or bool(
        column.holds(value.to_value(unit))
    )


def _without_logarithm(value: Any, wanted: u.UnitBase) -> Any:
    """Return the bare number of a value in dex or magnitudes, if that is what is wanted."""
    unit = getattr(value, "unit", None)
    kind = str(getattr(unit, "function_unit", unit))  # a VOTable makes a dex of its own
    return (
        value.value if kind in ("dex", "mag") and str(wanted) in ("", kind) else value
    )


def as_cell(value: Any, unit: str | type) -> Any:
    """Return a reported value as a row of results holds it, which JSON can spell."""
    return cell_of(as_value(value, unit))


def cell_of(value: u.Quantity | Table | str) -> Any:
    """Return the cell for a value that is as it was declared."""
    if isinstance(value, Table):
        return {
            column.name: [column.tolist(), str(column.unit or ""), column.description]
            for column in value.itercols()
        }
    return value if isinstance(value, str) else float(np.asarray(value))


def declared_values(values: Mapping[str, Any], reports: Declared) -> dict[str, Any]:
    """Return the values that are declared in ``reports``, as they were declared."""
    return {
        name: as_value(value, unit)
        for name, value in values.items()
        if value is not None and (unit := declaration_of(name, reports)) is not None
    }


def cells_of(values: Mapping[str, Any], reports: Declared) -> dict[str, Any]:
    """Return those values as cells of the results."""
    return {k: cell_of(one) for k, one in declared_values(values, reports).items()}
