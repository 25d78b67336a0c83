"""Light curves."""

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
class LightCurveResource(Resource):
    """Flux against time.

    Parameters
    ----------
    time : `~astropy.units.Quantity`, shape (n,)
        BJD where the origin is known. Held in days, the unit of plain numbers.
    flux : `~astropy.units.Quantity`, shape (n,)
        Flux, relative flux or magnitude.
    quality : `numpy.ndarray` of int, shape (n,), optional
        The mission's quality flags.
    segment : `numpy.ndarray` of int, shape (n,), optional
        The quarter, campaign or sector of each point.
    **context
        ``meta``, ``notes`` and ``provenance``, as for `Resource`.
    """

    time: u.Quantity
    flux: u.Quantity
    quality: np.ndarray | None = None
    segment: np.ndarray | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "time", u.Quantity(self.time, u.day))
        object.__setattr__(self, "flux", u.Quantity(self.flux))
        check_lengths(self.time, self.flux, self.quality, self.segment)

    def arrays(self) -> dict[str, np.ndarray]:
        """Return ``time`` (days) and ``flux``."""
        return {"time": self.time.value, "flux": self.flux.value}

    def to_hdulist(self) -> fits.HDUList:
        """Return the light curve as a FITS table."""
        flags = {"quality": self.quality, "segment": self.segment}
        return as_table(self, time=self.time, flux=self.flux, **flags)

    def draw(self, ax: Axes) -> None:
        """Draw flux against time."""
        start = np.floor(np.nanmin(self.time.value))
        ax.plot(self.time.value - start, self.flux.value, ",", rasterized=True)
        unit = f" ({self.flux.unit})" if str(self.flux.unit) else ""
        ax.set(xlabel=f"Time − {start:.0f} (d)", ylabel=f"Flux{unit}")

    def __repr__(self) -> str:
        span = np.nanmax(self.time) - np.nanmin(self.time)
        return f"<LightCurveResource {self.flux.size} points over {span:.1f}>"
