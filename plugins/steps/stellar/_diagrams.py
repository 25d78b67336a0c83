"""The sample's diagrams, as reports ask for them."""

from collections.abc import Callable
from functools import partial

from astropy.table import Table
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from astrosift.seismology import plot_epsilon_dnu, plot_radius_teff, plot_spacing_dnu


def _draw(plot: Callable[[Table, Axes], Axes], figure: Figure, results: Table) -> None:
    """Draw a diagram on a figure, which stays empty if there is nothing to show."""
    figure.set_layout_engine("constrained")
    if not plot(results, figure.add_subplot()).lines:
        figure.clear()


epsilon_figure = partial(_draw, plot_epsilon_dnu)
spacing_figure = partial(_draw, plot_spacing_dnu)
radius_figure = partial(_draw, plot_radius_teff)
