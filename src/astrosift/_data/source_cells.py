"""A table's cells as a source holds them, and the one way to read a declared column."""

import functools
import re
import shlex
from collections import UserDict
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import astropy.units as u
import numpy as np

from .._base.column_names import matching_headings, split_heading, stem, without_suffix
from .._base.units import parse_unit
from .._registry.column import Column

MISSING = {"", "--", "-", "~", "...", "n/a", "na", "nan", "null", "none", "#n/a"}
DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+([eE][+-]?\d+)?")
AGREEMENT = 1e-3  # of two columns: enough for a magnitude rounded to two decimals

_WITH_ERROR = re.compile(r"([+-]?[\d.]+) *(?:(?:±|\+/?-) *[\d.]+|\(\d+\))")
_LIMIT = "[<>≤≥]=?"
_QUALIFIED = re.compile(rf"({_LIMIT})? *([+-]?\d*\.?\d+(?:[eE][+-]?\d+)?) *(.*)")
# These say what the form, frame or system of a value is, and not its unit.
_NO_UNIT = re.compile(
    r"(?i)\b([bj]?(1[89]|20)\d\d(\.\d)?|icrs|fk[45]|decimal|sexagesimal|vega"
    r"|[hd]+[: ]?m+([: ]?s+)?(\.[sm]+)?)\b|^-+$|°\W+"
)


class Row(UserDict[str, Any]):
    """A row's values. Numbers gain their units only when they are asked for.

    While it ``is_read``, it holds each declared column under that column's own name.
    """

    def __init__(
        self,
        cells: dict[str, Any],
        units: Mapping[str, u.UnitBase] | None = None,
        is_read: bool = False,
    ) -> None:
        self.data, self._units, self.is_read = cells, units or {}, is_read

    def __getitem__(self, name: str) -> Any:
        cell = self.data[name]
        if name in self._units and isinstance(cell, float | int):
            return cell * self._units[name]
        return cell

    def __setitem__(self, name: str, value: Any) -> None:
        self._units = {key: one for key, one in self._units.items() if key != name}
        self.data[name], self.is_read = value, False

    def __or__(self, other: Any) -> Any:
        merged = Row(dict(self.data), self._units, self.is_read)
        merged.update(other)
        return merged

    def __ror__(self, other: Any) -> Any:
        return {**other, **self}

    def __repr__(self) -> str:
        units = _spelled(*self._units.items())
        return f"{self.data!r} with {units}" if units else repr(self.data)


@functools.lru_cache(maxsize=16)
def _spelled(*units: tuple[str, u.UnitBase]) -> str:
    return ", ".join(f"{name} in {unit}" for name, unit in units)


class Reading(NamedTuple):
    """A declared column of numbers, as a table gives it.

    Attributes
    ----------
    values : `numpy.ndarray`
        In the declared unit, and NaN where there is none to use.
    unit : `~astropy.units.Unit` or None
        The unit in which they were written, if the table says.
    notes, texts : dict
        By row: why a cell was left out, and each text that must fail its row.
    fault : str
        Why the whole column was left out.
    rivals : tuple of str
        Other headings that claim the column, and disagree with this one.
    """

    heading: str
    values: np.ndarray
    unit: u.UnitBase | None
    notes: dict[int, str]
    texts: dict[int, str]
    fault: str = ""
    rivals: tuple[str, ...] = ()

    def cells(self, rows: range) -> list[Any]:
        """Return the values of some rows, with `None` where there is none."""
        values = self.values[rows.start : rows.stop].tolist()
        pairs = zip(rows, values, strict=True)
        return [one if one == one else self.texts.get(row) for row, one in pairs]

    def unit_of_values(self, declared: Column) -> u.UnitBase | None:
        """Return the unit of `values`, or `None` if the table gives bare numbers."""
        if declared.unit is None or self.unit is None:
            return None if isinstance(self.unit, u.UnrecognizedUnit) else self.unit
        return u.Unit(declared.unit)

    def choice(self, name: str) -> str:
        """Return the choice that the user has between headings; empty if none."""
        if not self.rivals:
            return ""
        return (
            f"the columns {' and '.join((self.heading, *self.rivals))} disagree about "
            f"{name}; choose one, as in --column {shlex.quote(f'{name}={self.heading}')}"
        )


def find_column(
    name: str, declared: Column, table: Mapping[str, Any], decimal_comma: bool = False
) -> Reading | None:
    """Read a column of numbers under whichever of a table's headings claims it."""
    headings = [*declared.claims(name, table), *_borne_out(declared, table)]
    found = [read_column(name, declared, table, one, decimal_comma) for one in headings]
    found = [one for one in found if not one.fault] or found[:1]
    if len(found) < 2:
        return next(iter(found), None)
    best, rivals = found[0], []
    for other in found[1:]:
        if np.any(abs(other.values - best.values) > AGREEMENT * abs(best.values)):
            rivals.append(other.heading)
    if rivals or stem(best.heading) == stem(name):
        return best._replace(rivals=tuple(rivals))
    # Of columns that agree, the fullest, and then the one that was rounded least.
    return max(
        found,
        key=lambda one: (
            np.isfinite(one.values).sum(),
            len(str(one.values[:9].tolist())),
        ),
    )


def _borne_out(declared: Column, table: Mapping[str, Any]) -> list[str]:
    """Return the headings that could mean anything, but that the table shows to fit."""
    if not declared.vague_spellings:
        return []
    has_companion = bool(_headings(declared.companions, declared, table))
    units = {
        one: unit_of(table[one], one)
        for one in _headings(declared.vague_spellings, declared, table)
    }
    return [
        heading
        for heading, unit in units.items()
        if (has_companion if unit is None else unit.is_equivalent(declared.unit or ""))
    ]


def _headings(
    spellings: tuple[str, ...], declared: Column, table: Mapping[str, Any]
) -> tuple[str, ...]:
    return matching_headings(spellings, tuple(table), declared.match_case)


def read_column(
    name: str,
    declared: Column,
    table: Mapping[str, Any],
    heading: str,
    decimal_comma: bool = False,
) -> Reading:
    """Read one of a table's columns as it is declared."""
    unit = unit_of(table[heading], heading)
    written, is_limit, texts = _numbers(
        table[heading], unit or declared.unit, decimal_comma
    )
    try:
        values = _converted(written, unit, declared.unit)
    except ValueError:
        fault = f"'{unit}', the unit of the column '{heading}', is not a known unit for {name}"
        rows = np.flatnonzero(~np.isnan(written)).tolist()
        notes = dict.fromkeys(rows, f"{fault}, so it was not used")
        return Reading(heading, written * np.nan, None, notes, {}, fault)

    bare = split_heading(without_suffix(heading))[0]
    for flags, marks in {f"l_{bare}": _LIMIT, **declared.limit_flags}.items():
        for one in _headings((flags,), declared, table):
            cells = cells_of(table[one], str)
            limits = {cell for cell in {*cells} if re.fullmatch(marks, cell or "")}
            is_limit |= np.array([cell in limits for cell in cells], bool)

    (lowest, highest), in_unit = declared.possible, f" {declared.unit or ''}".rstrip()
    faults = {
        "stands for a missing value": declared.is_placeholder(written)
        | np.isinf(written),
        f"is not between {lowest:g} and {highest:g}{in_unit}": (values < lowest)
        | (values > highest),
        "is only a limit": is_limit
        & ~np.isnan(values)
        & (not declared.negative_limits),
    }
    values = np.where(is_limit, -abs(values), values)
    wanted = f"a number in{in_unit}" if in_unit else "a number"
    notes = {
        row: f"{name} '{text}' is not {wanted}, so it was not used"
        for row, text in ({} if declared.option else texts).items()
    }
    for why, is_so in faults.items():
        values[is_so] = np.nan
        for row in np.flatnonzero(is_so).tolist():
            notes.setdefault(
                row, f"{bare} of {written[row]:g} {why}, so it was not used"
            )
    return Reading(heading, values, unit, notes, texts)


def _numbers(
    column: Any, unit: Any, decimal_comma: bool
) -> tuple[np.ndarray, np.ndarray, dict[int, str]]:
    """Return a column's numbers, which are limits, and the texts that are no numbers."""
    numbers, is_limit = np.full(len(column), np.nan), np.zeros(len(column), bool)
    if (
        isinstance(column, np.ndarray)
        and column.ndim == 1
        and column.dtype.kind in "iuf"
    ):
        values, is_empty = _unmasked(column)
        return np.where(is_empty, numbers, values), is_limit, {}
    texts = {}
    for row, cell in enumerate(cells_of(column, float, decimal_comma)):
        with suppress(TypeError, ValueError):
            if not isinstance(cell, str):
                numbers[row] = np.nan if cell is None else cell
                continue
            if found := _QUALIFIED.fullmatch(
                cell.replace(",", ".") if decimal_comma else cell
            ):
                scale = u.Unit(parse_unit(found[3])).to(unit) if found[3] else 1
                numbers[row], is_limit[row] = float(found[2]) * scale, bool(found[1])
                continue
        texts[row] = str(cell)
    return numbers, is_limit, texts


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


def unit_of(column: Any, heading: str) -> Any:
    """Return a column's unit: its own, or that written in or under its heading.

    One that is written but not understood is an `~astropy.units.UnrecognizedUnit`.
    """
    own = getattr(column, "unit", None)
    if own and not isinstance(own, u.UnrecognizedUnit):
        return own
    below = (getattr(column, "meta", None) or {}).get("unit", "")
    return _written_unit(str(own or ""), heading, below)


@functools.lru_cache(maxsize=1024)
def _written_unit(own: str, heading: str, below: str) -> Any:
    in_heading = split_heading(without_suffix(heading))[1]
    written = (_NO_UNIT.sub("", one) for one in (own, in_heading, below))
    texts = [
        text for one in written if (text := re.sub(r'^"\W*"$', "", one).strip(" ,;/"))
    ]
    known = (unit for unit in map(parse_unit, texts) if unit is not None)
    return next(known, u.UnrecognizedUnit(texts[0]) if texts else None)


def cells_of(
    column: Any, kind: type | None = None, decimal_comma: bool = False
) -> list[Any]:
    """Return a column's cells as numbers or text, and `None` where they are empty.

    ``kind`` is `str` for text, `float` for a column that should hold numbers, or `None`.
    """
    if not isinstance(column, np.ndarray) or column.ndim != 1:
        return [None] * len(column)
    values, is_empty = _unmasked(column)
    cells = values.tolist()
    if kind is str or values.dtype.kind in "SUO":
        cells = [_from_text(cell, kind, decimal_comma) for cell in cells]
    for row in np.flatnonzero(is_empty).tolist():
        cells[row] = None
    return cells


def _unmasked(column: Any) -> tuple[np.ndarray, np.ndarray]:
    values = np.asarray(getattr(column, "unmasked", column))
    is_nan = np.isnan(values) if values.dtype.kind == "f" else False
    return values, np.asarray(getattr(column, "mask", False)) | is_nan


def _from_text(cell: Any, kind: type | None, decimal_comma: bool) -> Any:
    if isinstance(cell, np.ndarray | list):
        return None
    if kind is not str and not isinstance(cell, str | bytes):
        return cell if cell == cell else None
    text = (cell.decode() if isinstance(cell, bytes) else str(cell)).strip()
    if text.lower() in MISSING:
        return None
    if kind is str:  # Whole numbers gain a ".0" in pandas, once a value is missing.
        return re.sub(r"^(-?\d+)\.0$", r"\1", text) if text.endswith(".0") else text
    text = with_decimal_point(text) if decimal_comma else text
    if kind is float:
        measured = _WITH_ERROR.fullmatch(text := text.replace("−", "-"))
        with suppress(ValueError):
            return float(measured[1] if measured else text)
    return None if text == "?" else text


def with_decimal_point(text: str) -> str:
    """Rewrite a number that has a decimal comma; leave other text alone."""
    return text.replace(",", ".") if DECIMAL_COMMA.fullmatch(text) else text
