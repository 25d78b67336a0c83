"""Power spectra."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any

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
    duration : `~astropy.units.Quantity`, optional
        How long the star was observed, gaps excluded; in days if plain. Without it,
        steps work out the duration and the oversampling from the power.
    oversampling : int, optional
        The number of bins in one resolution element. It counts only with ``duration``.
    nyquist : `~astropy.units.Quantity`, optional
        The Nyquist frequency of the light curve.
    unit_known : bool, optional
        Whether the frequencies are surely in the unit stated. By default they are if
        ``frequency`` is a Quantity.
    flattened : bool, optional
        Whether the power was divided by its own running median or mean.
    parseval : bool, optional
        Whether the power density is known to integrate to the variance of the flux.
    **context
        ``meta``, ``notes`` and ``provenance``, as for `Resource`.

    Examples
    --------
    >>> import astropy.units as u
    >>> spectrum = SpectrumResource([1, 2, 3] / u.day, [5, 8, 4], duration=27)
    >>> spectrum, spectrum.unit_known
    (<SpectrumResource 3 bins, 11.57 to 34.72 µHz>, True)
    """

    frequency: u.Quantity
    power: u.Quantity
    _: KW_ONLY
    duration: u.Quantity | None = None
    oversampling: int = 1
    nyquist: u.Quantity | None = None
    unit_known: bool | None = None
    flattened: bool = False
    parseval: bool = False

    def __post_init__(self) -> None:
        has_unit = getattr(self.frequency, "unit", None) is not None
        known = has_unit if self.unit_known is None else self.unit_known
        fields = {
            "frequency": _in_unit(self.frequency, u.uHz),
            "power": _in_unit(self.power, None),
            "duration": _in_unit(self.duration, u.day),
            "nyquist": _in_unit(self.nyquist, u.uHz),
            "unit_known": bool(known),
        }
        for name, value in fields.items():
            object.__setattr__(self, name, value)
        check_lengths(self.frequency, self.power)

    def arrays(self) -> dict[str, np.ndarray]:
        """Return ``frequency`` (µHz) and ``power``."""
        return {"frequency": self.frequency.value, "power": self.power.value}

    def to_hdulist(self) -> fits.HDUList:
        """Return the spectrum as a FITS table."""
        return as_table(self, frequency=self.frequency, power=self.power)

    def to_lightkurve(self) -> Any:
        """Return the spectrum as a periodogram of lightkurve, which must be installed."""
        from lightkurve.periodogram import Periodogram, SNRPeriodogram

        kind = SNRPeriodogram if self.flattened else Periodogram
        meta = {**(self.cards or {}), **self.meta}
        return kind(self.frequency, self.power, nyquist=self.nyquist, meta=meta)

    def draw(self, ax: Axes) -> None:
        """Draw power against frequency."""
        ax.plot(self.frequency.value, self.power.value, lw=0.5)
        unit = f" ({self.power.unit})" if str(self.power.unit) else ""
        ax.set(xlabel="Frequency (µHz)", ylabel=f"Power{unit}")

    def __repr__(self) -> str:
        low, high = self.frequency.value[[0, -1]]
        return f"<SpectrumResource {self.power.size} bins, {low:.4g} to {high:.4g} µHz>"


def _in_unit(value: Any, unit: u.UnitBase | None) -> u.Quantity | None:
    """Convert a value, unless it needs no conversion: steps copy resources often."""
    is_ready = type(value) is u.Quantity and (unit is None or value.unit is unit)
    return value if value is None or is_ready else u.Quantity(value, unit)
