"""The sample's diagrams, as reports ask for them."""

from collections.abc import Callable
from functools import wraps

from astropy.table import Table
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from astrosift.seismology import plot_epsilon_dnu, plot_radius_teff, plot_spacing_dnu


def _on_figure(plot: Callable[[Table, Axes], Axes]) -> Callable[[Figure, Table], None]:
    @wraps(plot)
    def draw(figure: Figure, results: Table) -> None:
        figure.set_layout_engine("constrained")
        if not plot(results, figure.add_subplot()).lines:
            figure.clear()  # a report leaves out an empty figure

    return draw


epsilon_figure = _on_figure(plot_epsilon_dnu)
spacing_figure = _on_figure(plot_spacing_dnu)
radius_figure = _on_figure(plot_radius_teff)
