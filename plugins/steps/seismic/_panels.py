"""The diagrams by which to check a star's pattern of modes."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.ticker import FixedLocator, MaxNLocator

from ._drawing import MARK, MEAN, MODEL, add_text, label_axes, log_ticks
from ._oscillations import Oscillations
from ._radial import CentralModes
from ._relations import typical_epsilon


def draw_echelle(ax: Axes, found: Oscillations) -> None:
    """Draw the radial orders one above another, and their mean on top."""
    image, first = _orders(found)
    dnu = found.pattern.dnu
    low, high = first * dnu, (first + len(image)) * dnu
    ax.imshow(
        image,
        extent=(0, dnu, low, high),
        origin="lower",
        aspect="auto",
        cmap="Greys",
        norm=PowerNorm(0.6, 1, max(np.percentile(image, 99.5), 2)),
        interpolation="nearest",
    )
    fold = np.append(image.mean(axis=0), image[:, -1].mean())
    heights = 0.73 + 0.19 * (fold - fold.min()) / np.ptp(fold)
    phases, inside = np.linspace(0, 1, fold.size), ax.transAxes
    ax.plot(phases, heights, c=MODEL, lw=1, ds="steps-post", transform=inside)
    ridge = found.pattern.epsilon % 1
    ax.plot([ridge, ridge], [0.71, 1], c=MARK, lw=1, transform=inside)
    add_text(ax, ridge, 0.92, " radial ", MARK)
    add_text(ax, 0.98 if ridge < 0.5 else 0.02, 0.92, "mean", MODEL)
    label_axes(ax, f"Frequency mod {dnu:.3f} µHz", "Frequency (µHz)")
    ax.set(xlim=(0, dnu), ylim=(low, low + (high - low) / 0.7))
    ticks = MaxNLocator(3, steps=[1, 2, 5, 10]).tick_values(low, high)
    ax.yaxis.set_major_locator(FixedLocator([y for y in ticks if low <= y <= high]))


def draw_epsilon(ax: Axes, modes: CentralModes, label: str) -> None:
    """Draw the central modes' ε and Δν, over where the two classes lie."""
    ax.set_xscale("log")
    branch, clump = np.geomspace(0.7, 20, 2), np.geomspace(3.2, 9, 2)
    line = typical_epsilon(branch) - 0.02
    ax.fill_between(branch, line - 0.06, line + 0.06, color=MODEL, alpha=0.25, lw=0)
    ax.text(9, 1.32, "RGB", color=MODEL, ha="right")
    line = 0.79 + 0.38 * np.log(clump / 4)
    ax.fill_between(clump, line - 0.1, line + 0.08, color=MARK, alpha=0.25, lw=0)
    ax.text(6, 0.72, "HeB", color=MARK)
    ax.errorbar(modes.dnu, modes.epsilon, modes.epsilon_err, modes.dnu_err, "o", c=MEAN)
    add_text(ax, 0.03, 0.89, f"Dot: {label}", MEAN)
    label_axes(ax, "Central Δν (µHz)", "Central ε")
    log_ticks(ax.xaxis, *ax.get_xlim())


def _orders(found: Oscillations) -> tuple[np.ndarray, int]:
    """Return the power in cells of each radial order, and the first order's number."""
    frequency, ratio, _ = found.modes
    dnu = found.pattern.dnu
    cells = int(np.clip(dnu / found.resolution, 8, 120))
    first, last = int(frequency[0] // dnu), int(frequency[-1] // dnu) + 1
    edges = np.linspace(first, last, (last - first) * cells + 1) * dnu
    # Differences of the running sum average fine bins and spread coarse ones.
    step = frequency[1] - frequency[0]
    total = np.interp(edges, frequency + step / 2, np.cumsum(ratio - 1) * step)
    return (1 + np.diff(total) / np.diff(edges)).reshape(-1, cells), first
