"""Power spectra."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import astropy.units as u
import numpy as np

from .resource import Resource
from .series import as_table, check_lengths

if TYPE_CHECKING:
    from astropy.io import fits
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class SpectrumResource(Resource):
    """Power against frequency.

    Parameters
    ----------
    frequency : `~astropy.units.Quantity`, shape (n,)
        Increasing frequencies. They are held in µHz, the unit of plain numbers.
    power : `~astropy.units.Quantity`, shape (n,)
        Power density, or its ratio to the background.
    **context
        ``meta``, ``notes`` and ``provenance``, as for `Resource`.
    """

    frequency: u.Quantity
    power: u.Quantity

    def __post_init__(self) -> None:
        object.__setattr__(self, "frequency", u.Quantity(self.frequency, u.uHz))
        object.__setattr__(self, "power", u.Quantity(self.power))
        check_lengths(self.frequency, self.power)

    def arrays(self) -> dict[str, np.ndarray]:
        """Return ``frequency`` (µHz) and ``power``."""
        return {"frequency": self.frequency.value, "power": self.power.value}

    def to_hdulist(self) -> fits.HDUList:
        """Return the spectrum as a FITS table."""
        return as_table(self, frequency=self.frequency, power=self.power)

    def draw(self, ax: Axes) -> None:
        """Draw power against frequency."""
        ax.plot(self.frequency.value, self.power.value, lw=0.5)
        unit = f" ({self.power.unit})" if str(self.power.unit) else ""
        ax.set(xlabel="Frequency (µHz)", ylabel=f"Power{unit}")

    def __repr__(self) -> str:
        low, high = self.frequency.value[[0, -1]]
        return f"<SpectrumResource {self.power.size} bins, {low:.4g} to {high:.4g} µHz>"
