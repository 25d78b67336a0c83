"""The diagrams of a whole sample of giants.

In an evaluation's results, they ring the stars whose class differs from their label.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from .plots import MARK, MODEL, axes_or_new
from .relations import Sun

if TYPE_CHECKING:
    from astropy.table import Table
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

STYLES = {"RGB": (MODEL, "o"), "HeB": (MARK, "s"), "": ("0.55", "x")}


def plot_epsilon_dnu(results: Table, ax: Axes | None = None) -> Axes:
    """Plot ε against Δν, from the three central radial modes if they were measured.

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
    is_central = "epsilon_central" in results.colnames
    suffix, title = ("_central", "Central ") if is_central else ("", "")
    x, y = _numbers(results, f"dnu{suffix}"), _numbers(results, f"epsilon{suffix}")
    ax = _scatter(results, ax, x, y)
    ax.set(xscale="log", xlabel=f"{title}Δν (µHz)", ylabel=f"{title}ε")
    _plain_ticks(ax.xaxis)
    return ax


def plot_spacing_dnu(results: Table, ax: Axes | None = None) -> Axes:
    """Plot the period spacing against Δν: the measured one, or else the catalogue's.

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
    spellings = "dpi1", "dpi", "delta_pi1", "deltapi1", "dp", "delta_p"
    spacing = _numbers(results, "period_spacing", *spellings, unit="s")
    ax = _scatter(results, ax, _numbers(results, "dnu"), spacing)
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
    # A catalogue may call its temperature anything, but log g tells which one was used.
    gravity = 10 ** (_numbers(results, "logg") - Sun.logg)
    implied = Sun.teff * (gravity * Sun.numax / _numbers(results, "numax")) ** 2
    teff = np.where(np.isnan(implied), _numbers(results, "teff", unit="K"), implied)
    ax = _scatter(results, ax, teff, _numbers(results, "radius"))
    ax.set(yscale="log", xlabel="Temperature (K)", ylabel="Radius (R☉)")
    ax.xaxis.set_inverted(True)
    ax.locator_params(axis="x", nbins=5)
    _plain_ticks(ax.yaxis)
    return ax


def _numbers(results: Table, *headings: str, unit: str = "") -> np.ndarray:
    """Return the first of these columns as floats, with NaN for marks such as ``--``."""
    import pandas as pd

    columns = {name.lower(): name for name in reversed(results.colnames)}
    if (name := next(filter(None, map(columns.get, headings)), None)) is None:
        return np.full(len(results), np.nan)
    values = pd.to_numeric(results[[name]].to_pandas()[name], errors="coerce")
    scale = results[name].unit.to(unit) if unit and results[name].unit else 1
    return values.to_numpy(float, na_value=np.nan) * scale


def _texts(results: Table, name: str) -> np.ndarray:
    if name not in results.colnames:
        return np.full(len(results), "")
    return np.ma.filled(np.ma.asarray(results[name]).astype(str), "")


def _scatter(results: Table, ax: Axes | None, x: np.ndarray, y: np.ndarray) -> Axes:
    ax = axes_or_new(ax)
    labels, truth = _texts(results, "label"), _texts(results, "true_label")
    labels = np.where(np.isin(labels, list(STYLES)), labels, "")
    known = np.isfinite(x + y)
    size = np.clip(40 / max(known.sum(), 1) ** 0.4, 1.5, 5)
    for label, (color, marker) in STYLES.items():
        if (shown := known & (labels == label)).any():
            name = f"{label or 'No class'} ({shown.sum()})"
            ax.plot(x[shown], y[shown], marker, c=color, ms=size, alpha=0.7, label=name)
    if (disputed := known & (truth != "") & (labels != "") & (truth != labels)).any():
        name = "Label disputed"
        ax.plot(x[disputed], y[disputed], "ko", mfc="none", ms=8, label=name)
    if known.any():
        ax.legend(fontsize="small")
    return ax


def _plain_ticks(axis: Axis) -> None:
    from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

    axis.set_major_locator(LogLocator(subs=(1, 2, 3, 5, 7)))
    axis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axis.set_minor_formatter(NullFormatter())
