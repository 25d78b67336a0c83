"""Draw light curves and spectra, and style the axes of every seismic plot.

Reports draw them for hundreds of stars, so they have few ticks, plain text in place of
legends, and a band in place of thousands of points.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:  # so that measuring a star does not load matplotlib
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

    from astrosift import LightCurveResource, SpectrumResource

DATA, MEAN, MODEL, MARK = "0.75", "0.15", "#0072b2", "#d55e00"
COLUMNS = 400
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def axes_or_new(ax: Axes | None) -> Axes:
    """Return the axes, or those of a new figure."""
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.figure(layout="constrained").add_subplot()


def draw_curve(ax: Axes, curve: LightCurveResource) -> None:
    """Draw the range of the flux at each time."""
    shown = np.flatnonzero(np.isfinite(curve.time.value + curve.flux.value))
    shown = shown[np.argsort(curve.time.value[shown], kind="stable")]
    time, flux = curve.time.value[shown], curve.flux.value[shown]
    start = np.floor(time[0]) if time.size else 0
    if time.size > 1 and time[-1] > time[0]:
        first = _first_in_cells(time, np.ptp(time) / COLUMNS)
        low, high = np.minimum.reduceat(flux, first), np.maximum.reduceat(flux, first)
        strokes = np.column_stack([low, high, np.full(first.size, np.nan)])
        ax.plot(np.repeat(time[first] - start, 3), strokes.ravel(), c=MEAN, lw=0.7)
    label_axes(ax, f"Time − {start:.0f} (d)", _with_unit("Flux", curve.flux.unit))
    ax.yaxis.set_major_formatter(_short)


def draw_spectrum(ax: Axes, spectrum: SpectrumResource) -> None:
    """Draw the power and its running mean, on logarithmic axes."""
    frequency, power = spectrum.frequency.value, spectrum.power.value
    shown = np.flatnonzero(
        (frequency > 1) & (power > 0) & np.isfinite(frequency + power)
    )
    shown = shown[np.argsort(frequency[shown], kind="stable")]
    frequency, power = frequency[shown], power[shown]
    label_axes(ax, "Frequency (µHz)", _with_unit("Power", spectrum.power.unit))
    if frequency.size < 2 or frequency[0] == frequency[-1]:
        return
    ax.set(xscale="log", yscale="log")
    logs = np.log(frequency)
    first = _first_in_cells(logs, np.ptp(logs) / COLUMNS)
    ends = np.minimum.reduceat(power, first), np.maximum.reduceat(power, first)
    ax.plot(np.repeat(frequency[first], 2), np.ravel(ends, "F"), c=DATA, lw=0.8)
    first = _first_in_cells(logs, 0.03)
    count = np.diff(first, append=power.size)
    centres, means = (np.add.reduceat(x, first) / count for x in (frequency, power))
    ax.plot(centres, means, c=MEAN, lw=0.8)
    bottom = np.percentile(means, 2) / 10
    ax.set(xlim=frequency[[0, -1]], ylim=(bottom, 3 * power.max()))
    log_ticks(ax.xaxis, *ax.get_xlim())
    log_ticks(ax.yaxis, *ax.get_ylim())


def _first_in_cells(rising: np.ndarray, width: float) -> np.ndarray:
    return np.flatnonzero(np.diff((rising - rising[0]) // width, prepend=-1))


def label_axes(ax: Axes, x: str, y: str) -> None:
    """Name both axes, and give them few ticks."""
    from matplotlib.ticker import MaxNLocator

    ax.set(xlabel=x, ylabel=y)
    # Fixed places spare matplotlib from measuring every tick's label.
    ax.xaxis.set_label_coords(0.5, -0.135)
    ax.yaxis.set_label_coords(-0.145, 0.5)
    ax.tick_params(labelsize="small", pad=2)
    for axis in ax.xaxis, ax.yaxis:
        axis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))


def log_ticks(axis: Axis, low: float, high: float) -> None:
    """Give a logarithmic axis few ticks, in plain text."""
    from matplotlib.ticker import FixedLocator, MaxNLocator, NullLocator

    decades = 10.0 ** np.arange(np.floor(np.log10(low)), np.log10(high))
    ticks = np.outer(decades, [1] if high > 100 * low else [1, 2, 5]).ravel()
    ticks = ticks[(ticks >= low) & (ticks <= high)]
    if ticks.size > 1:
        axis.set_major_locator(FixedLocator(ticks[:: 1 + ticks.size // 5].tolist()))
    else:
        axis.set_major_locator(MaxNLocator(4))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(_short)


def _short(value: float, _position: float) -> str:
    """Return a tick's label in few characters, without the slow mathtext."""
    if value == 0 or 0.01 <= abs(value) < 1e4:
        return f"{value:g}".replace("-", "−")
    mantissa, exponent = f"{value:.2e}".split("e")
    factor = "" if float(mantissa) == 1 else f"{float(mantissa):g}·".replace("-", "−")
    return f"{factor}10{str(int(exponent)).translate(SUPERSCRIPTS)}"


def add_text(ax: Axes, x: float, y: float, text: str, colour: str) -> None:
    """Write in the axes, at a fraction of their width and height."""
    side = "left" if x < 0.5 else "right"
    ax.text(x, y, text, c=colour, size="small", ha=side, transform=ax.transAxes)


def _with_unit(quantity: str, unit: object) -> str:
    return f"{quantity} ({unit:unicode})" if str(unit) else quantity
