"""What a user can state about a series, so that it need not be worked out."""

from collections.abc import Sequence
from dataclasses import dataclass

import astropy.units as u

from astrosift import SourceError, parse_unit

from ._column import Column, listed, words_of

_UNITS = {"time": u.s, "frequency": u.Hz, "flux": None, "power": None}


@dataclass(frozen=True, kw_only=True)
class Options:
    """The columns and units that the user stated; see `SeriesFile`."""

    time_column: str | int = ""
    flux_column: str | int = ""
    frequency_column: str | int = ""
    power_column: str | int = ""
    time_unit: str = ""
    flux_unit: str = ""
    frequency_unit: str = ""
    power_unit: str = ""

    def __post_init__(self) -> None:
        for quantity, kind in _UNITS.items():
            name = f"{quantity}_unit"
            object.__setattr__(self, name, text := str(getattr(self, name)))
            unit = self.unit(quantity)
            if text and (unit is None or not unit.is_equivalent(kind or unit)):
                raise ValueError(f"{name} '{text}' is not a unit of {quantity}")

    @property
    def headings(self) -> list[str]:
        """The columns that are stated."""
        stated = (getattr(self, f"{quantity}_column") for quantity in _UNITS)
        return [str(heading) for heading in stated if heading]

    def unit(self, quantity: str) -> u.UnitBase | None:
        """Return the stated unit of a quantity."""
        return parse_unit(getattr(self, f"{quantity}_unit"))

    def column(self, quantity: str, columns: Sequence[Column]) -> list[Column]:
        """Return the stated column of a quantity, in a list that is otherwise empty."""
        if (heading := str(getattr(self, f"{quantity}_column"))) == "":
            return []
        found = [one for one in columns if one.name == heading]
        found += [one for one in columns if one.words == words_of(heading)]
        found += [
            one for n, one in enumerate(columns, 1) if heading in (f"{n}", f"{n}.0")
        ]
        if not found:
            raise SourceError(f"it has no column '{heading}' ({listed(columns)})")
        return found[:1]
