"""A colour diagram of the training objects, with one source upon it."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from scipy.ndimage import gaussian_filter

COLOURS = "#d1495b", "#30638e"
ENCLOSED = 0.9, 0.5


def draw_diagram(
    ax: Axes,
    densities: Mapping[str, np.ndarray],
    classes: Sequence[str] | np.ndarray,
    labels: tuple[str, str],
    place: np.ndarray,
) -> None:
    """Shade where half and nine tenths of each class lie, and mark the source."""
    x, y = ((edges[1:] + edges[:-1]) / 2 for edges in densities["edges"])
    keys = []
    for name, counts, colour in zip(classes, densities["counts"], COLOURS, strict=True):
        density = gaussian_filter(counts.astype(float), 1.2).T
        ordered = np.sort(density, axis=None)[::-1]
        for share in ENCLOSED if counts.any() else ():
            level = ordered[np.searchsorted(ordered.cumsum(), share * ordered.sum())]
            ax.contourf(
                x, y, density, [level, 2 * ordered[0]], colors=[colour], alpha=0.25
            )
        keys.append(Patch(color=colour, alpha=0.45, label=f"{name} (50%, 90%)"))
    (mark,) = ax.plot(*place, "*", ms=14, mfc="gold", mec="black", label="this source")
    ax.use_sticky_edges = False
    ax.set(xlabel=labels[0], ylabel=labels[1])
    ax.legend(handles=[*keys, mark], fontsize="small", frameon=False)
