"""Taking the values of one row out of a table."""

import functools
import re
from collections import UserDict
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import astropy.units as u
import numpy as np

from .cells import MISSING, with_decimal_point

_WITH_ERROR = re.compile(r"([+-]?[\d.]+) *(?:(?:±|\+/?-) *[\d.]+|\(\d+\))")


class CellReader:
    """One column's cells as numbers or text, and `None` where they are empty.

    ``kind`` is `str` for text, `float` for a column that must hold numbers, or `None`.
    """

    def __init__(
        self,
        column: Any,
        kind: type | None = None,
        *,
        decimal_comma: bool = False,
        missing: tuple[float, ...] = (),
    ) -> None:
        is_plain = isinstance(column, np.ndarray) and column.ndim == 1
        plain = getattr(column, "unmasked", column)
        self._cells = np.asarray(plain) if is_plain else None
        is_masked = is_plain and np.any(getattr(column, "mask", False))
        self._mask = np.asarray(column.mask) if is_masked else None
        self._kind, self._decimal_comma, self._missing = kind, decimal_comma, missing

    def __getitem__(self, index: int) -> Any:
        if self._cells is None or (self._mask is not None and self._mask[index]):
            return None
        cell = self._cells.item(index)
        if isinstance(cell, str | bytes) or self._kind is str:
            cell = self._from_text(
                cell.decode() if isinstance(cell, bytes) else str(cell)
            )
        elif isinstance(cell, np.ndarray | list):
            return None
        return None if cell != cell or cell in self._missing else cell

    def _from_text(self, text: str) -> Any:
        text = text.strip()
        if text.lower() in MISSING:
            return None
        if self._kind is str:
            # Whole numbers gain a ".0" in pandas, once a value is missing.
            return re.sub(r"^(-?\d+)\.0$", r"\1", text)
        text = with_decimal_point(text) if self._decimal_comma else text
        if self._kind is float:
            measured = _WITH_ERROR.fullmatch(text)
            with suppress(ValueError):
                return float(measured[1] if measured else text.replace("−", "-"))
        return None if text == "?" else text


class Row(UserDict[str, Any]):
    """A row's values. Numbers gain their units only when they are asked for.

    Making every quantity of a wide table would take longer than classifying its rows.
    """

    def __init__(
        self, cells: dict[str, Any], units: Mapping[str, u.UnitBase] | None = None
    ) -> None:
        self.data, self._units = cells, units or {}

    def __getitem__(self, name: str) -> Any:
        cell = self.data[name]
        if name in self._units and isinstance(cell, float | int):
            return cell * self._units[name]
        return cell

    def __setitem__(self, name: str, value: Any) -> None:
        self._units = {key: one for key, one in self._units.items() if key != name}
        self.data[name] = value

    def __or__(self, other: Any) -> Any:
        merged = Row(dict(self.data), self._units)
        merged.update(other)
        return merged

    def __ror__(self, other: Any) -> Any:
        return {**other, **self}

    def __repr__(self) -> str:
        cells = (
            f"{name!r}: {cell!r} {_spelled(self._units.get(name))}".rstrip()
            for name, cell in self.data.items()
        )
        return f"{{{', '.join(cells)}}}"


@functools.cache
def _spelled(unit: u.UnitBase | None) -> str:
    return str(unit or "")
