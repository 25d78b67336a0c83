"""Light curves and power spectra."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import astropy.units as u
import numpy as np

from .resource import Resource

if TYPE_CHECKING:
    from astropy.io import fits
    from matplotlib.axes import Axes


def _check_lengths(axis: np.ndarray, *columns: np.ndarray | None) -> None:
    shapes = {np.shape(column) for column in (axis, *columns) if column is not None}
    if len(shapes) > 1 or axis.ndim != 1:
        raise ValueError(f"Expected 1-D arrays of one length, not shapes {shapes}.")


def _as_table(resource: Resource, **columns: np.ndarray | None) -> fits.HDUList:
    from astropy.io import fits

    # FITS has no way to spell ppm, so units are written as astropy prints them.
    table = fits.BinTableHDU.from_columns(
        [
            fits.Column(
                name,
                "J" if values.dtype.kind in "iu" else "D",
                unit=str(getattr(values, "unit", "")),
                array=np.asarray(values),
            )
            for name, values in columns.items()
            if values is not None
        ]
    )
    return fits.HDUList([fits.PrimaryHDU(header=resource.header()), table])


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
        _check_lengths(self.frequency, self.power)

    def arrays(self) -> dict[str, np.ndarray]:
        """Return ``frequency`` (µHz) and ``power``."""
        return {"frequency": self.frequency.value, "power": self.power.value}

    def to_hdulist(self) -> fits.HDUList:
        """Return the spectrum as a FITS table."""
        return _as_table(self, frequency=self.frequency, power=self.power)

    def draw(self, ax: Axes) -> None:
        """Draw power against frequency."""
        ax.plot(self.frequency.value, self.power.value, lw=0.5)
        unit = f" ({self.power.unit})" if str(self.power.unit) else ""
        ax.set(xlabel="Frequency (µHz)", ylabel=f"Power{unit}")

    def __repr__(self) -> str:
        low, high = self.frequency.value[[0, -1]]
        return f"<SpectrumResource {self.power.size} bins, {low:.4g} to {high:.4g} µHz>"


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
        _check_lengths(self.time, self.flux, self.quality, self.segment)

    def arrays(self) -> dict[str, np.ndarray]:
        """Return ``time`` (days) and ``flux``."""
        return {"time": self.time.value, "flux": self.flux.value}

    def to_hdulist(self) -> fits.HDUList:
        """Return the light curve as a FITS table."""
        flags = {"quality": self.quality, "segment": self.segment}
        return _as_table(self, time=self.time, flux=self.flux, **flags)

    def draw(self, ax: Axes) -> None:
        """Draw flux against time."""
        start = np.floor(np.nanmin(self.time.value))
        ax.plot(self.time.value - start, self.flux.value, ",", rasterized=True)
        unit = f" ({self.flux.unit})" if str(self.flux.unit) else ""
        ax.set(xlabel=f"Time − {start:.0f} (d)", ylabel=f"Flux{unit}")

    def __repr__(self) -> str:
        span = np.nanmax(self.time) - np.nanmin(self.time)
        return f"<LightCurveResource {self.flux.size} points over {span:.1f}>"
