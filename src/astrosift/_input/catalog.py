"""Catalogues: tables whose rows are sources."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import astropy.units as u
import numpy as np
from astropy.coordinates import SkyCoord
from astropy.table import MaskedColumn, Table

from .._base.column_names import stem
from .._base.exceptions import AstrosiftError
from .._base.files import files_in
from .._data.source import Source
from .._registry.registry import registry
from .columns import MEASURES, SPELLINGS, choose_columns, is_standard, unit_of
from .coordinates import parse_position
from .delimited import with_decimal_point
from .tables import read_table

PATH_SEPARATOR = "|"
SOURCE_COLUMNS = "name", "path", "ra", "dec", "size", "group", "split"
MISSING = frozenset(["", "--", "-", "n/a", "na", "nan", "null", "none", "#n/a"])
UNKNOWN_SIZE = 99999  # arcsec, as HASH's copy at VizieR writes it

_NUMBERED_BY = {"kic": "KIC", "kepid": "KIC", "epic": "EPIC", "tic": "TIC"}
_WHOLE_NUMBER = re.compile(r"-?\d+")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class UnreadableRow(Source):
    """A row that cannot be made into a source, and why."""

    reason: str


class Catalog(Sequence[Source]):
    """The sources in a table, made as they are needed.

    Parameters
    ----------
    catalog : str, path-like or `~astropy.table.Table`
        A table, its file, or the name of a registered catalogue.
    columns : dict, optional
        The table's own name for any column, such as ``{"numax": "numax_syd"}``.

    Attributes
    ----------
    table : `~astropy.table.Table`
        The table as it was read.
    path : `pathlib.Path` or None
        Its file, if it came from one.

    Examples
    --------
    >>> table = Table({"KIC": [1995859], "nu_max": [46.1], "File": ["star.txt"]})
    >>> source = Catalog(table)[0]
    >>> source.name, source.meta["numax"]
    ('KIC 1995859', 46.1)
    """

    def __init__(
        self, catalog: str | Path | Table, *, columns: Mapping[str, str] | None = None
    ) -> None:
        columns = dict(columns or {})
        self._folder = Path.cwd()
        self.path: Path | None = None
        if isinstance(catalog, str) and catalog in registry().names("catalog"):
            self.table = registry().get("catalog", catalog)()
        elif isinstance(catalog, str | Path):
            path = Path(catalog).expanduser().absolute()
            mapped = set(map(stem, columns.values()))
            self.table = read_table(
                path, lambda name: is_standard(name) or stem(name) in mapped
            )
            self.path, self._folder = path, path.parent
        elif hasattr(catalog, "to_records"):
            self.table = Table.from_pandas(catalog)
        else:
            self.table = Table(catalog)
        self._columns = choose_columns(self.table.colnames, columns)
        self._values = {
            name: _Values(self.table, column, name)
            for name, column in self._columns.items()
        }
        self._coords = next(
            (
                column
                for column in self.table.itercols()
                if isinstance(column, SkyCoord)
            ),
            None,
        )
        has_position = {"ra", "dec"} <= set(self._columns) or self._coords is not None
        if not has_position and not {"name", "path"} & set(self._columns):
            raise AstrosiftError(
                "The catalogue needs a column called name, path, or ra and dec, but has "
                f"{', '.join(self.table.colnames)}. Map one with --column name=COLUMN."
            )

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[one] for one in range(len(self))[index]]
        index = range(len(self))[index]
        cells = {name: values[index] for name, values in self._values.items()}
        meta = {name: cell for name, cell in cells.items() if cell is not None}
        name, path, ra, dec, size, label = (
            meta.pop(key, None)
            for key in ("name", "path", "ra", "dec", "size", "label")
        )
        files = self._files(path) if path else []
        if name and name.isdigit():
            prefix = _NUMBERED_BY.get(
                re.sub(r"(?<=c)id$", "", stem(self._columns["name"]))
            )
            name = f"{prefix} {int(name)}" if prefix else name
        if not name and not path and ra is None and self._coords is None:
            reason = "the row has no name, path or position"
            return UnreadableRow(
                f"row {index + 1}", label=label, meta=meta, reason=reason
            )
        name = name or (path and Path(path.split(PATH_SEPARATOR)[0]).name)
        try:
            coord = None if self._coords is None else self._coords[index].icrs
            if ra is not None or dec is not None:
                coord = parse_position(
                    *("" if one is None else one for one in (ra, dec))
                )
            diameter = None if size is None else _parse_size(size)
        except ValueError as error:
            name = name or f"row {index + 1}"
            return UnreadableRow(name, label=label, meta=meta, reason=str(error))
        if not name and coord is not None:
            name = f"{coord.ra.deg:.5f} {coord.dec.deg:+.5f}"
        return Source(
            name, coord=coord, size=diameter, label=label, files=files, meta=meta
        )

    def __repr__(self) -> str:
        return f"<Catalog of {len(self)} sources: {', '.join(self._columns)}>"

    def own_columns(self) -> dict[str, Any]:
        """Return the table's columns for the results, apart from those that they repeat."""
        repeated = {
            column
            for name, column in self._columns.items()
            if name in SOURCE_COLUMNS and column.lower() == name
        }
        is_text = "decimal_comma" in self.table.meta
        return {
            name: self._typed(name) if is_text else self.table[name]
            for name in self.table.colnames
            if name not in repeated and self.table[name] is not self._coords
        }

    def column(self, name: str) -> MaskedColumn | None:
        """Return one of the table's other columns, as numbers if it holds only those."""
        if name not in self._values or name in self._columns.keys() & SPELLINGS:
            return None
        return self._typed(self._columns[name])

    def _typed(self, name: str) -> MaskedColumn:
        values = _Values(self.table, name, "")
        cells = [values[index] for index in range(len(self))]
        mask = [cell is None for cell in cells]
        texts = ["" if cell is None else str(cell) for cell in cells]
        # Identifiers would lose their leading zeros or last digits as floats.
        if not any(re.match(r"0\d", text) for text in texts):
            with suppress(OverflowError):
                if all(_WHOLE_NUMBER.fullmatch(text or "0") for text in texts):
                    return MaskedColumn(
                        [int(text or 0) for text in texts], mask=mask, dtype=np.int64
                    )
                with suppress(TypeError, ValueError):
                    numbers = [
                        np.nan if cell is None else float(getattr(cell, "value", cell))
                        for cell in cells
                    ]
                    return MaskedColumn(numbers, mask=mask, unit=values.unit)
        return MaskedColumn(texts)

    def _files(self, text: str) -> list[Path]:
        names = text.replace("\\", "/").split(PATH_SEPARATOR)
        paths = [self._folder / Path(name.strip()).expanduser() for name in names]
        return [file for path in paths for file in files_in(path) or [path]]


class _Values:
    """A column's cells as plain values or quantities, and `None` where empty."""

    def __init__(self, table: Table, name: str, meaning: str) -> None:
        column = table[name]
        self._cells = np.asarray(column) if hasattr(column, "dtype") else None
        self._mask = np.broadcast_to(getattr(column, "mask", False), column.shape)
        self._is_text = meaning in ("name", "path", "label")
        self._decimal_comma = table.meta.get("decimal_comma", False)
        self.unit = unit_of(column, name, required=meaning in MEASURES)

    def __getitem__(self, index: int) -> Any:
        if self._cells is None or self._cells.ndim > 1 or self._mask[index]:
            return None
        cell = self._cells[index]
        cell = cell.item() if isinstance(cell, np.generic) else cell
        if isinstance(cell, float) and cell.is_integer() and self._is_text:
            cell = int(cell)
        text = (cell.decode() if isinstance(cell, bytes) else str(cell)).strip()
        if text.lower() in MISSING:
            return None
        if self._is_text:
            # Whole numbers gain a ".0" in pandas, once a value is missing.
            return re.sub(r"^(-?\d+)\.0$", r"\1", text)
        if isinstance(cell, str | bytes):
            cell = with_decimal_point(text) if self._decimal_comma else text
        if isinstance(self.unit, u.UnitBase):
            with suppress(ValueError):
                return float(cell) * self.unit
        return cell


def _parse_size(size: Any) -> u.Quantity | None:
    try:
        diameter = u.Quantity(size, u.arcsec)
    except (TypeError, ValueError):
        raise ValueError(f"size '{size}' is not a number of arcseconds") from None
    if diameter.value < 0:
        raise ValueError(f"size '{size}' is negative")
    return diameter if 0 < diameter.value < UNKNOWN_SIZE else None
