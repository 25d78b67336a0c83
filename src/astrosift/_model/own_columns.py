"""Carrying the user's own columns through to the results."""

import functools
import json
from collections.abc import Iterator, Mapping
from itertools import chain, count
from numbers import Real
from typing import Any

import astropy.units as u
import numpy as np
from astropy.table import Column, MaskedColumn, Table

from .._base.column_names import GIVEN, stem
from .._data.source import Source
from .._data.source_cells import Row
from .._input.catalog import Catalog
from .._input.earlier_results import OUR_COLUMNS, OWN_COLUMNS
from .._input.sources import Sources
from .._registry.registry import registry


def add_own_columns(results: Table, sources: Sources) -> None:
    """Append the user's columns, and record which columns are whose.

    One whose name is taken, in any case, gains a suffix.
    """
    results.meta[OUR_COLUMNS] = json.dumps(results.colnames)
    given = {name for name in results.colnames if name.endswith(GIVEN)}
    taken = {name.lower() for name in results.colnames}
    added = []
    for heading, column in _own_columns(sources).items():
        name, suffixes = heading, chain([GIVEN, "_own"], map("_own{}".format, count(2)))
        if heading.lower() in taken and (parsed := stem(heading) + GIVEN) in given:
            # The steps' copy of it is there already, unless some cells were no numbers.
            given.remove(parsed)
            if _holds_the_same(results[parsed], column):
                continue
        # The user's own may differ by letter case alone, as Gmag and gmag do.
        while name.lower() in taken or name in added:
            name = heading + next(suffixes)
        results[name] = column
        info = results[name].info
        info.description = info.description or f"The input's column {heading}"
        added.append(name)
    if added:
        results.meta[OWN_COLUMNS] = json.dumps(added)


def _holds_the_same(parsed: MaskedColumn, column: Any) -> bool:
    if not isinstance(column, np.ndarray) or column.dtype.kind not in "iuf":
        return False
    values = np.where(np.ma.getmaskarray(column), np.nan, np.asarray(column, float))
    is_same = np.array_equal(values, parsed.filled(np.nan), equal_nan=True)
    return is_same and getattr(column, "unit", None) in (None, parsed.unit)


def _own_columns(sources: Sources) -> dict[str, Any]:
    if isinstance(sources.catalog, Catalog):
        listed, columns = sources.inputs, sources.catalog.own_columns()
    else:
        listed, columns = sources, {}
    if not listed:
        return columns
    cells: dict[str, dict[int, Any]] = {}
    for row, source in enumerate(listed):
        for name, cell in _cells(source):
            cells.setdefault(name, {})[row] = cell
    for name, column in columns.items():
        cells.setdefault(name, {}).update(enumerate(_plain_cells(column), len(listed)))
    return {name: column_of(one, len(sources)) for name, one in cells.items()}


def _cells(source: Source) -> Iterator[tuple[str, Any]]:
    keys = tuple(source.meta)
    for name in _headings(keys) if isinstance(source.meta, Row) else keys:
        cell = source.meta[name]
        is_quantity = isinstance(cell, u.Quantity) and cell.isscalar
        is_plain = is_quantity or isinstance(cell, str | Real | np.bool_)
        if is_plain and name not in ("group", "split"):
            yield str(name), cell


@functools.lru_cache(maxsize=64)
def _headings(keys: tuple[str, ...]) -> list[str]:
    """Drop the usual names under which a catalogue's row repeats some of its cells."""
    declared = registry().columns
    return [
        key
        for place, key in enumerate(keys)
        if key not in declared or not declared[key].find(key, keys[:place])
    ]


def _plain_cells(column: Any) -> Iterator[Any]:
    unit = column.unit if isinstance(column, Column) else None
    for cell in column:
        if np.ma.is_masked(cell):
            yield None
        else:
            yield cell * unit if unit and isinstance(cell, Real) else cell


def column_of(cells: Mapping[int, Any], length: int) -> MaskedColumn:
    """Return numbers if all the cells are numbers of one kind, and else text."""
    present = {row: cell for row, cell in cells.items() if cell is not None}
    units = {getattr(cell, "unit", None) for cell in present.values()}
    plain = [getattr(cell, "value", cell) for cell in present.values()]
    is_numeric = len(units) == 1 and all(isinstance(x, Real | np.bool_) for x in plain)
    values = np.array(plain if is_numeric else list(map(str, present.values())))
    if values.dtype == object:  # whole numbers too long for 64 bits
        values = values.astype(str)
    column = MaskedColumn(np.zeros(length, values.dtype), mask=True)
    column[list(present)] = values
    column.unit = units.pop() if is_numeric else None
    return column
