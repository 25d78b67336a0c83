"""One star as a seismologist would check it."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from astrosift import LightCurveResource, Resource, SpectrumResource
from astrosift.seismology import Oscillations
from astrosift.seismology.plots import draw_curve, draw_spectrum

PANEL_WIDTH, PANEL_HEIGHT = 4.2, 2.6  # inches; readable on a phone
# Fixed margins take less than half the time of a layout engine.
AXES = (0.165, 0.18, 0.805, 0.77)


def plot_summary(
    figure: Figure, resources: Sequence[Resource], row: Mapping[str, Any] | None = None
) -> None:
    """Draw the light curve, spectrum, échelle diagram and ε–Δν diagram.

    A star that was refused gets the panels for which it has data. Any other result with
    a method ``draw(ax)``, such as a period spacing, gets a panel too. Each panel is a
    subfigure, so that a report can stack them on a narrow screen.

    Parameters
    ----------
    figure : `~matplotlib.figure.Figure`
        An empty figure.
    resources : sequence of `~astrosift.Resource`
        What the survey and each step returned, in order.
    row : dict, optional
        The star's result, whose ``label`` marks it in the ε–Δν diagram.

    Examples
    --------
    >>> from astrosift.datasets import SimulatedGiant
    >>> from astrosift.plugins.steps.seismic import MeasureOscillations
    >>> star = SimulatedGiant("RGB", numax=60).spectrum(duration=365, seed=1)
    >>> plot_summary(figure := Figure(), [MeasureOscillations()(star)])
    >>> [panel.get_label() for panel in figure.subfigs][:2]
    ['Power spectrum', 'Échelle diagram']
    """
    if not (panels := _panels(resources, row or {})):
        return
    columns = min(len(panels), 2)
    rows = -(-len(panels) // columns)
    figure.set_size_inches(columns * PANEL_WIDTH, rows * PANEL_HEIGHT)
    figure.set_layout_engine("none")
    grid = figure.add_gridspec(rows, columns, wspace=0, hspace=0)
    for index, (title, draw) in enumerate(panels.items()):
        panel = figure.add_subfigure(grid[index])
        panel.set_label(title)
        draw(panel.add_axes(AXES))


def _panels(
    resources: Sequence[Resource], row: Mapping[str, Any]
) -> dict[str, Callable[[Axes], object]]:
    curves = [one for one in resources if isinstance(one, LightCurveResource)]
    spectra = [one for one in resources if isinstance(one, SpectrumResource)]
    results = {type(one): one for made in resources for one in made.results}
    found = results.pop(Oscillations, None)
    measured = {name: value for one in spectra for name, value in one.measured.items()}

    panels: dict[str, Callable[[Axes], object]] = {}
    if curves:
        panels["Light curve"] = partial(draw_curve, curve=curves[-1])
    if found:
        is_accepted = "numax" in measured or isinstance(row.get("numax"), float)
        centre = "νmax" if is_accepted else "refused at"
        panels["Power spectrum"] = partial(found.plot, label=centre)
    elif spectra:
        panels["Power spectrum"] = partial(draw_spectrum, spectrum=spectra[0])
    if found and "epsilon" in measured:
        label = str(row.get("label") or "this star")
        panels["Échelle diagram"] = partial(
            found.plot_echelle, modes=measured.get("modes")
        )
        panels["ε against Δν"] = partial(found.plot_epsilon, label=label)
    for kind, result in results.items():
        if hasattr(result, "draw"):
            panels[getattr(result, "title", kind.__name__)] = result.draw
    return panels
