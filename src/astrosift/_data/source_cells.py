"""A table's cells as a source holds them, and the one way to read a declared column."""

import fnmatch
import functools
import re
import shlex
from collections import UserDict
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import astropy.units as u
import numpy as np

from .._base.column_names import matching_headings, split_heading, stem, without_suffix
from .._base.units import parse_unit, unit_of
from .._registry.column import Column
from .._registry.registry import registry

MISSING = {"", "--", "-", "~", "...", "n/a", "na", "nan", "null", "none", "#n/a"}
DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+([eE][+-]?\d+)?")
EVERY = slice(None)
AGREEMENT = 1e-3  # of two columns: enough for a magnitude rounded to two decimals

_WITH_ERROR = re.compile(r"([+-]?[\d.]+) *(?:(?:±|\+/?-) *[\d.]+|\(\d+\))")
# Such as APOGEE, 2MASS or GSP-Phot, but not a scale in capitals.
_ACRONYM = re.compile(r"(?=(.*[A-Z]){3})(?!(?i:ab|.*mag|log|cel|fahr))[\w +-]{4,}")
_LIMIT = "[<>≤≥]=?"
_LIMIT_OR_QUANTITY = re.compile(rf"({_LIMIT})? *([+-]?\d+(?:\.\d*)?) *(.{{0,20}})")


class Row(UserDict[str, Any]):
    """A row's values. Numbers gain their units only when they are asked for.

    While it ``is_read``, it holds each declared column under that column's own name.
    """

    def __init__(
        self,
        cells: dict[str, Any],
        units: Mapping[str, Any] = {},
        is_read: bool = False,
    ) -> None:
        self.data, self._units, self.is_read = cells, units, is_read

    def __getitem__(self, name: str) -> Any:
        cell = self.data[name]
        if name in self._units and isinstance(cell, float | int):
            return cell * self._units[name]
        return cell

    def __setitem__(self, name: str, value: Any) -> None:
        self._units = {key: one for key, one in self._units.items() if key != name}
        self.data[name], self.is_read = value, False

    def __or__(self, other: Any) -> Any:
        return Row({**self, **other})

    def __ror__(self, other: Any) -> Any:
        return {**other, **self}

    def __repr__(self) -> str:
        return f"{self.data!r}{_spelled(*self._units.items())}"


@functools.lru_cache(maxsize=16)
def _spelled(*units: tuple[str, u.UnitBase]) -> str:
    return "".join(f" ({name} in {unit})" for name, unit in units)


class Reading:
    """One of a table's columns, read as the declared column of numbers ``name``.

    Attributes
    ----------
    values : `numpy.ndarray`
        In the declared unit, and NaN where there is none to use.
    written_unit, unit : `~astropy.units.Unit` or None
        The unit of the table and that of ``values``, unless it gives bare numbers.
    notes : dict
        Why a cell was left out, by row.
    fault : str
        Why the whole column was left out, if it was.
    choice, is_open : str, bool
        Which other headings disagree with this one, and whether the user must choose.
    """

    def __init__(
        self, name: str, declared: Column, table: Mapping[str, Any], key: str
    ) -> None:
        self.heading: str = getattr(table[key], "name", key)
        self.fault, self.choice, self.is_open = "", "", False
        unit = unit_of(table[key], key)
        if _is_origin(unit, key) and not declared.option and name != "size":
            unit = None
        self.written_unit = self.unit = unit
        if unit is not None and declared.unit is not None:
            self.unit = u.Unit(declared.unit)
        written, is_limit, texts = _numbers(table[key], unit or declared.unit)
        try:
            values = _converted(written, unit, declared.unit)
        except ValueError:
            values = written * np.nan
            self.fault = f"'{unit}', in '{key}', is not a known unit for {name}"
        heading = split_heading(without_suffix(key))[0]
        for flags, marks in {f"l_{heading}": _LIMIT, **declared.limit_flags}.items():
            found = matching_headings((flags,), tuple(table), declared.match_case)
            like = (x for x in table if fnmatch.fnmatch(str(x).lower(), flags))
            for one in like if "*" in flags else found:
                cells = cells_of(table[one], str)
                limits = {cell for cell in {*cells} if re.fullmatch(marks, cell or "")}
                is_limit |= np.array([cell in limits for cell in cells], bool)

        in_unit = f" in {declared.unit}" if declared.unit else ""
        is_beyond = (values < declared.possible[0]) | (values > declared.possible[1])
        faults = {
            "stands for a missing value": declared.is_placeholder(written),
            f"has the unit '{unit}', which does not fit": np.isnan(values),
            f"is not possible{in_unit}": np.isinf(values) | is_beyond,
            "is only a limit": is_limit & (not declared.negative_limits),
        }
        self.values = np.where(is_limit, -abs(values), values)
        # Text in place of a value that has an option of its own must fail its row.
        self._texts = texts if declared.option else {}
        self.notes = {
            row: f"{name} '{text}' is not a number{in_unit}, so it was not used"
            for row, text in texts.items()
            if not declared.option
        }
        for why, is_so in faults.items():
            self.values[is_so] = np.nan
            for row in np.flatnonzero(is_so & ~np.isnan(written)).tolist():
                note = f"{heading} of {written[row]:g} {why}, so it was not used"
                self.notes.setdefault(row, note)

    @classmethod
    def find(
        cls, name: str, declared: Column, table: Mapping[str, Any]
    ) -> "Reading | None":
        """Read a column under whichever of a table's headings claims it."""
        keys = *declared.claims(name, table), *_borne_out(declared, table)
        found = {key: cls(name, declared, table, key) for key in keys}
        found = {key: one for key, one in found.items() if not one.fault} or found
        if len(found) < 2:
            return next(iter(found.values()), None)
        first, best = next(iter(found.items()))
        leeway, is_own = AGREEMENT * abs(best.values), stem(first) == stem(name)
        rivals = [x for x in found if any(abs(found[x].values - best.values) > leeway)]
        if not rivals:
            return best if is_own else max(found.values(), key=cls._detail)
        # A column's own name outranks its other spellings, and nothing else does.
        has_twin = any(stem(without_suffix(one)) == stem(name) for one in rivals)
        best.is_open = has_twin or not is_own
        best.choice = (
            f"the columns {' and '.join([first, *rivals])} disagree about {name}; choose "
            f"one, as in --column {shlex.quote(f'{name}={best.heading}')}"
        )
        return best

    def cells(self, rows: range) -> list[Any]:
        """Return the values of some rows, with `None` where there is none."""
        pairs = zip(rows, self.values[rows.start : rows.stop].tolist(), strict=True)
        return [one if one == one else self._texts.get(row) for row, one in pairs]

    def _detail(self) -> tuple[int, int]:
        """Return how many values it has, and how little they were rounded."""
        return np.isfinite(self.values).sum(), len(str(self.values[:9].tolist()))


def _is_origin(unit: Any, heading: str) -> bool:
    """Return whether a heading's brackets name a survey, as in ``Teff (APOGEE)``."""
    if not isinstance(unit, u.UnrecognizedUnit) or (text := str(unit)) not in heading:
        return False
    return bool(_ACRONYM.fullmatch(text)) or text.lower() in registry().names("survey")


def _borne_out(declared: Column, table: Mapping[str, Any]) -> list[str]:
    """Return the headings that could mean anything, but that the table shows to fit."""
    vague, companions = (
        matching_headings(spellings, tuple(table), declared.match_case)
        for spellings in (declared.vague_spellings, declared.companions)
    )
    units, wanted = {x: unit_of(table[x], x) for x in vague}, declared.unit or ""
    fitting = [x for x in vague if units[x] and units[x].is_equivalent(wanted)]
    return [x for x in vague if x in fitting or (companions and units[x] is None)]


def _numbers(column: Any, unit: Any) -> tuple[np.ndarray, np.ndarray, dict[int, str]]:
    """Return a column's numbers, which are limits, and the texts that are no numbers."""
    is_limit, texts = np.zeros(len(column), bool), dict[int, str]()
    values, is_empty = _values(column)
    if values.dtype.kind in "fiu":
        return np.where(is_empty, np.nan, values.astype(float)), is_limit, texts
    cells = cells_of(column, float)
    for row, cell in enumerate(cells):
        if cell is None or type(cell) is float:
            continue
        cells[row] = None
        found = isinstance(cell, str) and _LIMIT_OR_QUANTITY.fullmatch(cell)
        try:
            scale = u.Unit(parse_unit(found[3])).to(unit) if found and found[3] else 1
            cells[row] = float(found[2] if found else cell) * scale
            is_limit[row] = bool(found and found[1])
        except (TypeError, ValueError):
            texts[row] = str(cell)
    return np.array(cells, float), is_limit, texts


def _converted(numbers: np.ndarray, unit: Any, wanted: str | None) -> np.ndarray:
    """Return numbers in the wanted unit. Raises `ValueError` if that cannot be done."""
    if not unit or wanted is None or unit == u.one:
        return numbers
    is_known = not isinstance(unit, u.UnrecognizedUnit)
    if wanted in ("", "dex") and (not is_known or unit.physical_type == "unknown"):
        return numbers  # such as dex, counts or VizieR's [Sun]
    if is_known and unit.is_equivalent(u.Unit(wanted) / u.pix):
        unit *= u.pix
    return np.asarray(unit.to(wanted, numbers))


def cells_of(column: Any, kind: type | None = None, rows: slice = EVERY) -> list[Any]:
    """Return a column's cells as numbers or text, and `None` where they are empty.

    ``kind`` is `str` for text, `float` for a column that should hold numbers, or `None`.
    """
    values, is_empty = _values(column, rows)
    cells = values.tolist()
    if kind is str or values.dtype.kind in "SUO":
        has_comma = (getattr(column, "meta", None) or {}).get("decimal_comma", False)
        read = _from_text if values.dtype == object else functools.cache(_from_text)
        cells = [read(cell, kind, has_comma) for cell in cells]
    for row in np.flatnonzero(is_empty).tolist():
        cells[row] = None
    return cells


def _values(column: Any, rows: slice = EVERY) -> tuple[np.ndarray, np.ndarray]:
    """Return some rows as a plain array, which is quick to slice, and which are empty."""
    if not isinstance(column, np.ndarray) or column.ndim != 1:
        column = np.full(len(column), np.nan)
    values = np.asarray(getattr(column, "unmasked", column))[rows]
    mask = np.broadcast_to(getattr(column, "mask", False), len(column))[rows]
    return values, mask | (values.dtype.kind == "f" and np.isnan(values))


def _from_text(cell: Any, kind: type | None, has_comma: bool) -> Any:
    if not isinstance(cell, str):
        if isinstance(cell, np.ndarray | list):
            return None
        if kind is not str and not isinstance(cell, bytes):
            return cell if cell == cell else None
        cell = cell.decode() if isinstance(cell, bytes) else str(cell)
    text = cell.strip()
    if text.lower() in MISSING:
        return None
    if kind is str:  # Whole numbers gain a ".0" in pandas, once a value is missing.
        return re.sub(r"^(-?\d+)\.0$", r"\1", text) if text.endswith(".0") else text
    if kind is float:
        plain = (text.replace(",", ".") if has_comma else text).replace("−", "-")
        with suppress(ValueError):
            return float(found[1] if (found := _WITH_ERROR.fullmatch(plain)) else plain)
    return None if text == "?" else with_decimal_point(text) if has_comma else text


def with_decimal_point(text: str) -> str:
    """Rewrite a number that has a decimal comma; leave other text alone."""
    return text.replace(",", ".") if DECIMAL_COMMA.fullmatch(text) else text
