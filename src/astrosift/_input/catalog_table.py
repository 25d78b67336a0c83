"""A catalogue's table: where it comes from, and its columns as the results carry them."""

import functools
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from astropy.table import Column, MaskedColumn, Table

from .._base.column_names import stem
from .._base.exceptions import AstrosiftError
from .._base.units import parse_unit
from .._registry.registry import registry
from .cells import WHOLE_NUMBER
from .columns import TEXT_COLUMNS, declared_columns, meaning_of, usual_name
from .position_columns import is_position
from .positions import split_position
from .tables import read_table

_WHOLE_OR_EMPTY = re.compile(f"|{WHOLE_NUMBER}")


def as_table(catalog: Any, asked: Mapping[str, str]) -> tuple[Table, Path | None]:
    """Return the table that a file, a registered name or an object holds, and its file."""
    if isinstance(catalog, str) and catalog in registry().names("catalog"):
        return registry().get("catalog", catalog)(), None
    if hasattr(catalog, "to_records"):
        return Table.from_pandas(catalog), None
    if not isinstance(catalog, str | Path):
        return Table(catalog), None
    path = Path(catalog).expanduser().absolute()
    mapped = {stem(heading): usual_name(name) for name, heading in asked.items()}

    declared = declared_columns()

    @functools.cache
    def meaning(heading: str) -> str | None:
        return mapped.get(stem(heading)) or meaning_of(heading, declared)

    def is_known(heading: str) -> bool:
        return bool(meaning(heading) or stem(heading) == "sourceid") or is_position(
            heading
        )

    def is_text(heading: str) -> bool:
        return not heading or meaning(heading) in TEXT_COLUMNS

    table = read_table(path, is_known, as_text=is_text)
    if _is_text_file(table) and not any(map(is_known, table.colnames)):
        return _list_of_targets(table, path), path
    return table, path


def _is_text_file(table: Table) -> bool:
    return "decimal_comma" in table.meta


def _list_of_targets(table: Table, path: Path) -> Table:
    """Return a table without a header, if each line is one name or each one position."""
    is_unnamed = all(re.fullmatch(r"col\d+", name) for name in table.colnames)
    if is_unnamed and table.colnames == ["col1"]:
        lines = table["col1"].tolist()
        if all(map(split_position, lines)):
            return Table([Column(lines, "coord", meta={"frame": "icrs"})])
        # Several words with a measurement among them are a row of some other table.
        if not any(re.search(r"[;|\t]|\s[+-]?\d+[.,]\d+(\s|$)", one) for one in lines):
            return Table({"name": lines})
    if is_unnamed:
        above = [line for line in table.meta["comments"] if line.strip()][-1:]
        first = above or [" ".join(map(str, row)) for row in table[:1]]
        raise AstrosiftError(
            f"{path} cannot be read as a catalogue: no line is a header with a known "
            f"heading (the nearest is '{''.join(first)[:200]}'). It needs a column called "
            "name, path, or ra and dec; map one with --column name=HEADING."
        )
    return table


def carried(table: Table, heading: str) -> Any:
    """Return a column in a form that every format of the results can hold."""
    if not isinstance(column := table[heading], Column):
        return column
    # Names and labels were read as text, although they may be whole numbers.
    is_text = _is_text_file(table) and column.dtype.kind == "U" and any(column)
    if is_text and all(map(_WHOLE_OR_EMPTY.fullmatch, column)):
        numbers = [int(cell or 0) for cell in column]
        return MaskedColumn(numbers, mask=column == "", dtype=np.int64)
    if column.dtype == object and not any(isinstance(c, np.ndarray) for c in column):
        cells = column.tolist()
        texts = [c.decode() if isinstance(c, bytes) else str(c) for c in cells]
        column = MaskedColumn(
            texts,
            dtype=str,
            mask=[cell is None for cell in cells],
            unit=column.unit,
            description=column.description,
        )
    elif column.dtype.kind in "SM":
        column = column.astype(str)
    column = column.copy(copy_data=False)
    written = column.meta.get("unit", "")
    # What it says of its file, such as references to other elements, no longer holds.
    column.meta = {"ucd": column.meta["ucd"]} if "ucd" in column.meta else {}
    if written and column.dtype.kind in "iuf":
        column.unit = parse_unit(written)
    return column
