"""A colour diagram of the training objects, with one source upon it."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from scipy.ndimage import gaussian_filter

COLOURS = "#d1495b", "#30638e"
ENCLOSED = np.array([0.9, 0.5])
FINER = 3  # pixels across each bin


def draw_diagram(
    ax: Axes,
    densities: Mapping[str, np.ndarray],
    classes: Sequence[str] | np.ndarray,
    labels: tuple[str, str],
    place: np.ndarray,
) -> None:
    """Shade where half and nine tenths of each class lie, and mark the source."""
    extent = densities["edges"][:, [0, -1]].ravel().tolist()
    for row, (name, colour) in enumerate(zip(classes, COLOURS, strict=True)):
        counts = np.kron(densities["counts"][row].T, np.ones((FINER, FINER)))
        density = gaussian_filter(counts, 1.2 * FINER)
        ordered = np.sort(density, axis=None)[::-1]
        levels = ordered[np.searchsorted(ordered.cumsum(), ENCLOSED * ordered.sum())]
        shading = np.full((*density.shape, 4), to_rgba(colour))
        shading[..., 3] = 0.25 * (density[..., None] > levels).sum(axis=-1)
        ax.imshow(shading, extent=extent, origin="lower", aspect="auto")
        _key(ax, row, f"50% and 90% of {name}", colour)
    ax.use_sticky_edges = False
    ax.plot(*place, "*", ms=14, mfc="gold", mec="black")
    _key(ax, 2, "★ this source", "black")
    ax.autoscale()
    ax.locator_params(nbins=5)
    ax.set(xlabel=labels[0], ylabel=labels[1])


def _key(ax: Axes, row: int, text: str, colour: str) -> None:
    place = 0.98, 0.94 - 0.06 * row
    ax.text(*place, text, c=colour, size="small", ha="right", transform=ax.transAxes)
