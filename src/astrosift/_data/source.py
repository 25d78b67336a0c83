"""The object to classify."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._registry.column import Column
from .._registry.registry import registry

if TYPE_CHECKING:
    from astropy.coordinates import SkyCoord
    from astropy.units import Quantity

_UNDECLARED = Column()


@dataclass(frozen=True, eq=False, repr=False)
class Source:
    """An object to classify.

    Parameters
    ----------
    name : str
        What to call it. With no position and no data, surveys look the name up.
    coord : `~astropy.coordinates.SkyCoord`, optional
        Its position.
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
    simulated : bool, optional
        Whether its data are simulated, which reports then say.

    Examples
    --------
    >>> Source("my star", files=["star.txt"], meta={"Vmag": 9.2}).value("vmag")
    9.2
    """

    name: str
    _: KW_ONLY
    coord: SkyCoord | None = None
    size: Quantity | None = None
    label: str | None = None
    files: Sequence[Path] = ()
    data: Any = None
    meta: dict[str, Any] = field(default_factory=dict)
    blank_columns: Collection[str] = ()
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
        if self.coord is None:
            return None
        place = self.coord.icrs.frame.represent_as("unitspherical")
        return float(place.lon.deg), float(place.lat.deg)

    def value(self, column: str) -> Any:
        """Return its value in a catalogue column, however that is spelled, or `None`."""
        if column == "label":
            return self.label
        heading = self._heading(column)
        return None if heading is None else self.meta.get(heading)

    def has_column(self, column: str) -> bool:
        """Return whether its catalogue has a column, even if its own cell is empty."""
        return self._heading(column) is not None

    def _heading(self, column: str) -> str | None:
        # An empty cell must not hand its row over to a column of another spelling.
        spelled = registry().columns.get(column, _UNDECLARED)
        return spelled.find(column, self.meta, self.blank_columns)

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
