"""Plots of data that are not images, with what a classifier looked at."""

import textwrap
from typing import TYPE_CHECKING

import numpy as np

from .._data.resource import Resource
from .sky import glow

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ATTENTION_COLOUR = "#f0a030"


def draw_series(
    resource: Resource, attention: np.ndarray | None, figure: "Figure"
) -> None:
    """Draw a resource, with attention along its axis above it, or a map upon it."""
    from matplotlib.patches import StepPatch
    from matplotlib.ticker import MaxNLocator

    figure.set_layout_engine("none")  # it takes longer than the drawing
    has_curve = attention is not None and attention.ndim == 1
    ax = figure.add_axes((0.2, 0.19, 0.74, 0.58 if has_curve else 0.73))
    resource.draw(ax)
    ax.margins(x=0)
    ax.minorticks_off()
    for axis in ax.xaxis, ax.yaxis:
        if isinstance(locator := axis.get_major_locator(), MaxNLocator):
            locator.set_params(nbins=3)
    ax.set_ylabel(textwrap.fill(ax.get_ylabel(), 24))
    if attention is not None and has_curve:  # other axes would take as long again
        heights = 1.02 + 0.3 * np.nan_to_num(attention / attention.max())
        edges = np.linspace(0, 1, attention.size + 1)
        curve = StepPatch(heights, edges, baseline=1.02, color=ATTENTION_COLOUR)
        curve.set(transform=ax.transAxes, clip_on=False)
        ax.add_artist(curve)
        ax.text(-0.02, 1.12, "Attention", ha="right", transform=ax.transAxes)
    elif attention is not None:
        extent = *ax.get_xlim(), *ax.get_ylim()
        ax.imshow(glow(attention), extent=extent, aspect="auto", origin="lower")
