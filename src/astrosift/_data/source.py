"""The object to classify."""

from __future__ import annotations

from collections import UserDict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import astropy.units as u
import numpy as np

from .._registry.column import Column
from .._registry.registry import registry
from .source_cells import Reading, Row

if TYPE_CHECKING:
    from astropy.coordinates import SkyCoord

_UNDECLARED = Column()


class _LazyCoord:
    """A field that makes two numbers into a position only when it is read.

    A `~astropy.coordinates.SkyCoord` takes longer to make than a row to classify.
    """

    def __set__(self, source: Source, coord: Any) -> None:
        vars(source)["coord"] = coord

    def __get__(self, source: Source | None, owner: type | None = None) -> Any:
        coord = None if source is None else vars(source)["coord"]
        if isinstance(coord, tuple):
            from astropy.coordinates import SkyCoord

            coord = vars(source)["coord"] = SkyCoord(*coord, unit="deg")
        return coord


@dataclass(frozen=True, eq=False, repr=False)
class Source:
    """An object to classify.

    Parameters
    ----------
    name : str
        What to call it. With no position and no data, surveys look the name up.
    coord : `~astropy.coordinates.SkyCoord` or tuple, optional
        Its position. Two numbers are ICRS degrees.
    size : `~astropy.units.Quantity`, optional
        Its angular diameter.
    label : str, optional
        Its true class, for training and evaluation.
    files : sequence of path-like, optional
        Local files that hold its data.
    data : object, optional
        Its data in memory: a `Resource`, a table, a lightkurve object or an HDU.
    meta : dict, optional
        Its other catalogue columns. They are carried through to the results.
    blank_columns : collection of str, optional
        The headings of its catalogue's columns that are empty in its row.
    cell_notes : dict, optional
        Why a cell of its row was left out or is doubtful, by column; see `notes_on`.
    simulated : bool, optional
        Whether its data are simulated, which reports then say.

    Examples
    --------
    >>> Source("my star", files=["star.txt"], meta={"Vmag": 9.2}).value("vmag")
    9.2
    """

    name: str
    _: KW_ONLY
    coord: SkyCoord | None = _LazyCoord()
    size: u.Quantity | None = None
    label: str | None = None
    files: Sequence[Path] = ()
    data: Any = None
    meta: dict[str, Any] = field(default_factory=dict)
    blank_columns: Collection[str] = ()
    cell_notes: Mapping[str, str] = field(default_factory=dict)
    simulated: bool = False

    def __post_init__(self) -> None:
        files = [self.files] if isinstance(self.files, str | Path) else self.files
        object.__setattr__(self, "files", tuple(map(Path, files)))

    @property
    def has_data(self) -> bool:
        """Whether the user supplied its data, so that no archive need be asked."""
        return bool(self.files) or self.data is not None

    @property
    def degrees(self) -> tuple[float, float] | None:
        """Its ICRS right ascension and declination, much quicker than from ``coord``."""
        coord = vars(self)["coord"]
        if coord is None or isinstance(coord, tuple):
            return coord
        place = coord.icrs.frame.represent_as("unitspherical")
        return float(place.lon.deg), float(place.lat.deg)

    def value(self, column: str) -> Any:
        """Return its value in a catalogue column, however that is spelled, or `None`.

        A number is a quantity if the catalogue gives its unit. In a declared `Column`,
        a placeholder, a limit or an unreadable or impossible value is `None` as well.
        """
        if column == "label":
            return self.label
        if (row := self._read_row()) is not None and column in registry().columns:
            return row.get(column)
        if not (reading := self._read(column)):
            return self.meta.get(self._heading(column) or column)
        (cell,) = reading.cells(range(1))
        has_unit = reading.unit and isinstance(cell, float)
        return cell << reading.unit if has_unit else cell

    def number(self, column: str) -> float:
        """Return its value in a declared `Column`, in that column's unit, or NaN."""
        if (row := self._read_row()) is not None:
            cell = row.data.get(column)
            return cell if isinstance(cell, float) else np.nan
        return float(reading.values[0]) if (reading := self._read(column)) else np.nan

    def numbers(self, columns: Iterable[str]) -> dict[str, float]:
        """Return its `number` in each of these columns that its catalogue has."""
        if (row := self._read_row()) is None:
            return {x: self.number(x) for x in columns if self.has_column(x)}
        return {
            name: cell if isinstance(cell := row.data.get(name), float) else np.nan
            for name in columns
            if name in row.data or name in self.blank_columns
        }

    def has_column(self, column: str) -> bool:
        """Return whether its catalogue has a column, even if its own cell is empty."""
        if (row := self._read_row()) is not None and column in registry().columns:
            return column in row.data or column in self.blank_columns
        return bool(self._heading(column) or self._read(column))

    def notes_on(self, columns: Collection[str]) -> list[str]:
        """Return what to tell the user of its name, its size and these columns."""
        wanted = [x for x in self.cell_notes if x in columns or x in ("name", "size")]
        notes = [self.cell_notes[name] for name in wanted]
        if self._read_row() is None and self.meta:
            readings = filter(None, map(self._read, sorted({*columns} - {*wanted})))
            notes += [one.notes.get(0) or one.choice for one in readings]
        return list(filter(None, notes))

    def _read_row(self) -> Row | None:
        """Return its row, if a catalogue has already read the declared columns in it."""
        return self.meta if type(self.meta) is Row and self.meta.is_read else None

    def _heading(self, column: str) -> str | None:
        # An empty cell must not hand its row over to a column of another spelling.
        if column in self.meta or column in self.blank_columns:
            return column
        spelled = registry().columns.get(column, _UNDECLARED)
        return spelled.find(column, self.meta, self.blank_columns)

    def _read(self, column: str) -> Reading | None:
        declared = registry().columns.get(column, _UNDECLARED)
        if not declared.is_number:
            return None
        return Reading.find(column, declared, _OneRow(self))

    def __repr__(self) -> str:
        shown = {
            "coord": None if self.coord is None else self.coord.icrs.to_string(),
            "size": None if self.size is None else str(self.size),
            "label": self.label,
            "files": [str(path) for path in self.files],
            "data": None if self.data is None else type(self.data).__name__,
            "meta": self.meta,
        }
        details = "".join(f", {key}={value!r}" for key, value in shown.items() if value)
        return f"Source({self.name!r}{details})"


class _OneRow(UserDict[str, Any]):
    """A source's values, as columns of one cell."""

    def __init__(self, source: Source) -> None:
        self.data = dict.fromkeys((*source.meta, *source.blank_columns))
        self._meta = source.meta

    def __getitem__(self, heading: str) -> Any:
        cell = self._meta.get(heading)
        if isinstance(cell, u.Quantity) and cell.isscalar:
            return cell.reshape(1)
        return np.fromiter([cell], object)
