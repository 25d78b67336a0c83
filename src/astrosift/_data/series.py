"""Light curves and power spectra."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass, fields
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import astropy.units as u
import numpy as np

from .resource import Resource

if TYPE_CHECKING:
    from astropy.io import fits
    from matplotlib.axes import Axes

MAGNITUDE = 0.4 * np.log(10)  # the relative change of flux per magnitude


@dataclass(frozen=True, eq=False, repr=False)
class LightCurveResource(Resource):
    """Flux against time. Masked values are held as NaN.

    Parameters
    ----------
    time : `~astropy.time.Time` or `~astropy.units.Quantity`, shape (n,)
        It is held in days, the unit of plain numbers. A `~astropy.time.Time` becomes
        a Julian date on its own time scale, and sets ``time_scale``.
    flux : `~astropy.units.Quantity`, shape (n,)
        Flux, relative flux or magnitude.
    quality : `numpy.ndarray` of int, shape (n,), optional
        The quality flags of each point.
    segment : `numpy.ndarray` of int, shape (n,), optional
        The quarter, campaign or sector of each point.
    flux_err : `~astropy.units.Quantity`, shape (n,), optional
        The standard error of each flux. Plain numbers are in the unit of the flux.
    weight : `numpy.ndarray`, shape (n,), optional
        How much each point counts in a power spectrum, from 0 to 1.
    quality_mask : int, optional
        The flags that spoil a point. By default, any flag does.
    target : str, optional
        The name of the star, according to the file.
    mission, pipeline : str, optional
        Who took the data, and who made the light curve from them.
    time_scale : str, optional
        The scale of the times, as `~astropy.time.Time` names it.
    **context
        ``meta``, ``notes``, ``provenance`` and ``cards``, as for `Resource`.

    Examples
    --------
    >>> from astropy.time import Time
    >>> time = Time([59000, 59001, 59002], format="mjd")
    >>> curve = LightCurveResource(time, [5, 6, 5] * u.Jy, flux_err=100 * u.mJy)
    >>> curve
    <LightCurveResource 3 points over 2.0 d>
    >>> curve.flux_err
    <Quantity [0.1, 0.1, 0.1] Jy>
    """

    time: u.Quantity
    flux: u.Quantity
    quality: np.ndarray | None = None
    segment: np.ndarray | None = None
    _: KW_ONLY
    flux_err: u.Quantity | None = None
    weight: np.ndarray | None = None
    quality_mask: int = -1
    target: str = ""
    mission: str = ""
    pipeline: str = ""
    time_scale: str = "tdb"

    __iter__ = None  # so that a light curve is never taken for a list of inputs

    def __post_init__(self) -> None:
        if hasattr(self.time, "jd"):
            object.__setattr__(self, "time_scale", self.time.scale)
        flux = _filled(self.flux)
        columns = {"time": _filled(getattr(self.time, "jd", self.time), u.day)}
        if self.flux_err is not None:
            error = _filled(self.flux_err, flux.unit)
            columns["flux_err"] = error if error.ndim else error * np.ones(flux.shape)
        for name, kind in ("quality", np.int64), ("segment", int), ("weight", float):
            if (values := getattr(self, name)) is not None:
                columns[name] = np.asarray(values, kind)
        _check_lengths(*columns.values(), flux)
        vars(self).update(columns, flux=flux)

    @property
    def usable(self) -> np.ndarray:
        """Which points are finite, have no spoiling flag, and are not exactly zero.

        Several pipelines fill their gaps with zeros.
        """
        flux = self.flux.value
        good = np.isfinite(self.time.value) & np.isfinite(flux) & (flux != 0)
        if self.quality is not None:
            good &= self.quality & self.quality_mask == 0
        return good

    def __getitem__(self, rows: slice | np.ndarray) -> Self:
        """Return the points that a slice, a mask or an array of indices picks."""
        if isinstance(rows, np.ndarray) and rows.dtype == bool and rows.all():
            return self
        columns = {name: values[rows] for name, values in self._columns().items()}
        return self.replace(time=self.time[rows], **columns)

    def normalized(self) -> Self:
        """Return the light curve with its flux relative to the usual level, about one.

        Flux without a unit is judged by its values, and a note says how it was taken.

        Examples
        --------
        >>> LightCurveResource([1, 2, 3], [-5, 1, 2] * u.percent).normalized().flux
        <Quantity [0.95, 1.01, 1.02]>
        """
        if not (usable := self.usable).any():
            return self.replace(flux=np.full(usable.size, np.nan))
        flux, scale, assumed = _relative_flux(self.flux, usable)
        curve = self.replace(
            flux=np.where(self.flux.value == 0, np.nan, flux),
            flux_err=None if self.flux_err is None else self.flux_err.value * scale,
        )
        note = f"the flux has no unit; taken as {assumed}"
        return curve.with_note(note) if assumed else curve

    def arrays(self) -> dict[str, np.ndarray]:
        """Return ``time`` (days) and ``flux``."""
        return {"time": self.time.value, "flux": self.flux.value}

    def to_hdulist(self) -> fits.HDUList:
        """Return the light curve as a FITS table."""
        return _as_table(self, time=self.time, **self._columns())

    def to_lightkurve(self) -> Any:
        """Return a ``lightkurve.LightCurve``, with the header in its ``meta``.

        The times are given to it as Julian dates. This needs lightkurve.
        """
        from astropy.time import Time
        from lightkurve import LightCurve

        timed = np.isfinite(self.time.value)
        names = {"OBJECT": self.target, "LABEL": self.target}
        names |= {"MISSION": self.mission, "AUTHOR": self.pipeline}
        return LightCurve(
            {name: values[timed] for name, values in self._columns().items()},
            time=Time(self.time.value[timed], format="jd", scale=self.time_scale),
            meta=dict(self.header()) | {key: one for key, one in names.items() if one},
        )

    def _columns(self) -> dict[str, Any]:
        names = "flux", "flux_err", "quality", "segment", "weight"
        columns = {name: getattr(self, name) for name in names}
        return {name: values for name, values in columns.items() if values is not None}

    def draw(self, ax: Axes) -> None:
        """Draw flux against time."""
        start = np.floor(np.nanmin(self.time.value))
        ax.plot(self.time.value - start, self.flux.value, ",", rasterized=True)
        unit = f" ({self.flux.unit})" if str(self.flux.unit) else ""
        ax.set(xlabel=f"Time − {start:.0f} (d)", ylabel=f"Flux{unit}")

    def __repr__(self) -> str:
        span = np.nanmax(self.time) - np.nanmin(self.time)
        return f"<LightCurveResource {self.flux.size} points over {span:.1f}>"


@dataclass(frozen=True, eq=False, repr=False)
class SpectrumResource(Resource):
    """Power against frequency. Masked values are held as NaN.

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
        vars(self).update(unit_known=bool(known), power=_filled(self.power))
        for name, unit in ("frequency", u.uHz), ("nyquist", u.uHz), ("duration", u.day):
            if (value := getattr(self, name)) is not None:
                vars(self)[name] = _filled(value, unit)
        _check_lengths(self.frequency, self.power)

    def arrays(self) -> dict[str, np.ndarray]:
        """Return ``frequency`` (µHz) and ``power``."""
        return {"frequency": self.frequency.value, "power": self.power.value}

    def to_hdulist(self) -> fits.HDUList:
        """Return the spectrum as a FITS table."""
        return _as_table(self, frequency=self.frequency, power=self.power)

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


def _filled(values: Any, unit: u.UnitBase | None = None) -> u.Quantity:
    """Return a plain quantity, with NaN where the values were masked."""
    if type(values) is u.Quantity and (unit is None or values.unit is unit):
        return values  # steps copy resources often, and never change their arrays
    plain = getattr(values, "unmasked", values)
    if isinstance(plain, u.Magnitude):  # such as ABmag, whose zero point plays no part
        plain = plain.value * plain.unit.function_unit
    quantity = u.Quantity(plain, unit)
    if isinstance(mask := getattr(values, "mask", None), np.ndarray):
        quantity[mask] = np.nan
    return quantity


def _relative_flux(
    flux: u.Quantity, usable: np.ndarray
) -> tuple[np.ndarray, np.ndarray | float, str]:
    """Return the flux about one, the factor for its errors, and what was assumed."""
    values = flux.value.astype(float)
    sample = values[usable]
    low, middle, high = np.percentile(sample[:: sample.size // 5000 | 1], [16, 50, 84])
    is_magnitude = flux.unit.is_equivalent(u.mag)
    may_be_magnitude = 2 < middle < 25 and high - low < 0.2 * middle
    if is_magnitude or (flux.unit == u.one and may_be_magnitude):
        scale = flux.unit.to(u.mag) if is_magnitude else 1
        ratio = np.exp(-MAGNITUDE * np.clip((values - middle) * scale, -20, 20))
        return ratio, ratio * MAGNITUDE * scale, "" if is_magnitude else "magnitudes"
    if low > 0:
        return values / middle, 1 / middle, ""
    if flux.unit != u.one and flux.unit.is_equivalent(u.one):
        scale, assumed = flux.unit.to(u.one), ""
    # The stars of interest vary by 80 to 8,000 ppm, which tells these three apart.
    elif (scatter := (high - low) / 2) < 0.03:
        scale, assumed = 1, "relative"
    else:
        scale, assumed = (1e-3, "parts per thousand") if scatter < 15 else (1e-6, "ppm")
    return 1 + values * scale, scale, assumed


def _check_lengths(*columns: np.ndarray) -> None:
    """Refuse columns that are not one-dimensional and equally long."""
    if len(shapes := set(map(np.shape, columns))) > 1 or columns[0].ndim != 1:
        raise ValueError(f"Expected 1-D arrays of one length, not shapes {shapes}.")


def _as_table(resource: Resource, **columns: np.ndarray) -> fits.HDUList:
    """Return columns as a FITS table, with the resource's header and single numbers."""
    from astropy.io import fits

    # FITS has no way to spell ppm, so units are written as astropy prints them.
    written = []
    for name, values in columns.items():
        form = "J" if values.dtype.kind in "iu" else "D"
        unit = str(getattr(values, "unit", ""))
        written.append(fits.Column(name, form, unit, array=np.asarray(values)))
    table = fits.BinTableHDU.from_columns(written)
    for field in fields(resource):
        value = getattr(resource, field.name)
        if isinstance(value, u.Quantity) and value.isscalar:
            card = float(value.value), str(value.unit)
            table.header[f"HIERARCH astrosift {field.name}"] = card
        elif isinstance(value, Integral):
            table.header[f"HIERARCH astrosift {field.name}"] = value
    return fits.HDUList([fits.PrimaryHDU(header=resource.header()), table])
