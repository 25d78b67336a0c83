"""Where a model's answers lie in the diagrams that separate the two states."""

import astropy.units as u
import numpy as np
from astropy.table import Table
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

PERIOD_SPACING_COLUMNS = (
    "period_spacing_given",
    "period_spacing",
    "dpi1",
    "dpi",
    "delta_pi1",
    "deltapi1",
    "dp",
    "delta_p",
)


def epsilon_dnu(figure: Figure, results: Table) -> None:
    """Draw ε against Δν, from the three central radial modes where they are known."""
    for suffix, origin in ("_central", "the central modes"), ("", "all the modes"):
        dnu, epsilon = f"dnu{suffix}", f"epsilon{suffix}"
        if {dnu, epsilon} <= set(results.colnames):
            labels = f"Δν of {origin} (µHz)", f"ε of {origin}"
            _scatter(figure, results, dnu, _numbers(results, epsilon), labels)
            return


def period_spacing(figure: Figure, results: Table) -> None:
    """Draw the catalogue's period spacings against Δν, if it has any."""
    columns = {name.lower(): name for name in results.colnames}
    found = [columns[name] for name in PERIOD_SPACING_COLUMNS if name in columns]
    if found and "dnu" in results.colnames:
        seconds = _numbers(results, found[0]) * (results[found[0]].unit or u.s).to(u.s)
        labels = "Measured Δν (µHz)", "Period spacing (s)"
        _scatter(figure, results, "dnu", seconds, labels)


def _numbers(results: Table, column: str) -> np.ndarray:
    """Return a column as floats, with NaN for blanks and for marks such as ``--``."""
    import pandas as pd

    values = results[[column]].to_pandas()[column]
    return pd.to_numeric(values, errors="coerce").to_numpy(float, na_value=np.nan)


def _scatter(
    figure: Figure, results: Table, dnu: str, y: np.ndarray, labels: tuple[str, str]
) -> None:
    x, p = _numbers(results, dnu), _numbers(results, "p_HeB")
    shown = np.isfinite(x + y + p)
    if not shown.any():
        return
    figure.set_layout_engine("constrained")
    ax = figure.add_subplot(xscale="log", xlabel=labels[0], ylabel=labels[1])
    points = ax.scatter(
        x[shown], y[shown], 9, p[shown], cmap="coolwarm", vmin=0, vmax=1
    )
    figure.colorbar(points, label="Probability of HeB")
    ax.xaxis.set(
        major_locator=LogLocator(subs=(1, 2, 3, 5, 7)),
        major_formatter=StrMethodFormatter("{x:g}"),
        minor_formatter=NullFormatter(),
    )
    truth, label = (np.ma.filled(results[name], "") for name in ("true_label", "label"))
    if (disputed := shown & (truth != "") & (truth != label)).any():
        ax.plot(
            x[disputed], y[disputed], "ko", mfc="none", ms=8, label="Label disputed"
        )
        ax.legend()
