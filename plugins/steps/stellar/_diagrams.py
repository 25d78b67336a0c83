"""The diagrams of a whole sample of giants."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from astrosift import registry

from ._parameters import SOLAR_LOGG, SOLAR_NUMAX, SOLAR_TEFF

if TYPE_CHECKING:
    from astropy.table import Table
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

STYLES = {"RGB": ("#0072b2", "o"), "HeB": ("#d55e00", "s"), "": ("0.55", "x")}


def plot_epsilon_dnu(results: Table, ax: Axes | None = None) -> Axes:
    """Plot ε against Δν, both from the three central radial modes.

    Parameters
    ----------
    results : `~astropy.table.Table`
        What `astrosift.measure` or `astrosift.classify` returned.
    ax : `~matplotlib.axes.Axes`, optional
        Where to draw. By default, in a new figure.

    Examples
    --------
    >>> from astropy.table import Table
    >>> results = Table({"dnu_central": [4.1, 9.0], "epsilon_central": [0.8, 1.2]})
    >>> plot_epsilon_dnu(results).get_ylabel()
    'Central ε'
    """
    ax = _scatter(
        results,
        ax,
        _numbers(results, "dnu_central"),
        _numbers(results, "epsilon_central"),
    )
    ax.set(xscale="log", xlabel="Central Δν (µHz)", ylabel="Central ε")
    _plain_ticks(ax.xaxis)
    return ax


def plot_spacing_dnu(results: Table, ax: Axes | None = None) -> Axes:
    """Plot the period spacing against Δν.

    Parameters
    ----------
    results : `~astropy.table.Table`
        What `astrosift.measure` returned.
    ax : `~matplotlib.axes.Axes`, optional
        Where to draw. By default, in a new figure.

    Examples
    --------
    >>> from astropy.table import Table
    >>> results = Table({"dnu": [4.1, 9.0], "period_spacing": [300, 75]})
    >>> plot_spacing_dnu(results).get_ylabel()
    'ΔΠ (s)'
    """
    ax = _scatter(
        results, ax, _numbers(results, "dnu"), _numbers(results, "period_spacing")
    )
    ax.set(xscale="log", xlabel="Δν (µHz)", ylabel="ΔΠ (s)")
    _plain_ticks(ax.xaxis)
    return ax


def plot_radius_teff(results: Table, ax: Axes | None = None) -> Axes:
    """Plot the seismic radius against the temperature, with hot stars on the left.

    Parameters
    ----------
    results : `~astropy.table.Table`
        What `astrosift.measure` returned, with the catalogue's temperatures.
    ax : `~matplotlib.axes.Axes`, optional
        Where to draw. By default, in a new figure.

    Examples
    --------
    >>> from astropy.table import Table
    >>> results = Table({"teff": [4800, 4700], "radius": [11.0, 6.5]})
    >>> plot_radius_teff(results).get_xlabel()
    'Temperature (K)'
    """
    ax = _scatter(results, ax, *_radius_teff(results))
    ax.set(yscale="log", xlabel="Temperature (K)", ylabel="Radius (R☉)")
    ax.xaxis.set_inverted(True)
    ax.locator_params(axis="x", nbins=5)
    _plain_ticks(ax.yaxis)
    return ax


def _for_reports(
    plot: Callable[[Table, Axes], Axes], figure: Figure, results: Table
) -> None:
    """Draw a diagram on a figure, which stays empty if there is nothing to show."""
    if not plot(results, figure.add_subplot()).lines:
        figure.clear()


epsilon_figure = partial(_for_reports, plot_epsilon_dnu)
spacing_figure = partial(_for_reports, plot_spacing_dnu)
radius_figure = partial(_for_reports, plot_radius_teff)


def _radius_teff(results: Table) -> tuple[np.ndarray, np.ndarray]:
    if {"mass_relation", "logg", "numax"} <= set(results.colnames):
        # This is the temperature that was used, whatever its column's name and unit.
        gravity = 10 ** (_numbers(results, "logg") - SOLAR_LOGG)
        teff = SOLAR_TEFF * (gravity * SOLAR_NUMAX / _numbers(results, "numax")) ** 2
    else:
        column = registry().get("column", "teff")
        teff = _numbers(results, column.find("teff", results.colnames))
    return teff, _numbers(results, "radius")


def _numbers(results: Table, name: str | None) -> np.ndarray:
    """Return a column as floats, with NaN for blanks and for marks such as ``--``."""
    import pandas as pd

    if name not in results.colnames:
        return np.full(len(results), np.nan)
    values = pd.to_numeric(results[[name]].to_pandas()[name], errors="coerce")
    return values.to_numpy(float, na_value=np.nan)


def _scatter(results: Table, ax: Axes | None, x: np.ndarray, y: np.ndarray) -> Axes:
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.figure(layout="constrained").add_subplot()
    labels = np.full(len(results), "")
    if "label" in results.colnames:
        labels = np.ma.filled(np.ma.asarray(results["label"]).astype(str), "")
        labels = np.where(np.isin(labels, list(STYLES)), labels, "")
    known = np.isfinite(x + y)
    size = np.clip(40 / max(known.sum(), 1) ** 0.4, 1.5, 5)
    for label, (color, marker) in STYLES.items():
        if (shown := known & (labels == label)).any():
            name = f"{label or 'No class'} ({shown.sum()})"
            ax.plot(x[shown], y[shown], marker, c=color, ms=size, alpha=0.7, label=name)
    if known.any():
        ax.legend(fontsize="small")
    return ax


def _plain_ticks(axis: Axis) -> None:
    from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

    axis.set_major_locator(LogLocator(subs=(1, 2, 3, 5, 7)))
    axis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axis.set_minor_formatter(NullFormatter())
