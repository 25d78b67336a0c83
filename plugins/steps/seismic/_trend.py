"""The slow trend of a light curve."""

from collections.abc import Callable

import numpy as np

NODES_PER_SIGMA = 8


def running_line(
    time: np.ndarray, flux: np.ndarray, piece: np.ndarray, sigma: float
) -> Callable[[np.ndarray], np.ndarray]:
    """Return a function from the points to keep to a Gaussian-weighted running line.

    The line is fitted to each piece by itself.
    """
    # Pieces are set further apart than the window reaches, so one pass does them all.
    steps = np.where(piece[1:] > piece[:-1], 5 * sigma, np.diff(time))
    x = np.concatenate([[0], np.cumsum(steps)]) * NODES_PER_SIGMA / sigma
    node = np.rint(x).astype(int)
    starts = np.append(0, np.flatnonzero(node[1:] != node[:-1]) + 1)
    reach = 4 * NODES_PER_SIGMA
    window = np.exp(-0.5 * (np.arange(-reach, reach + 1) / NODES_PER_SIGMA) ** 2)
    terms = np.ones_like(x), x, flux, x * x, x * flux
    nodes = np.arange(node[-1] + 2)

    def line(kept: np.ndarray) -> np.ndarray:
        sums = np.zeros((len(terms), nodes.size))
        for row, term in zip(sums, terms, strict=True):
            summed = term if kept.all() else term * kept
            row[node[starts]] = np.add.reduceat(summed, starts)
        total, *others = (np.convolve(one, window)[reach:-reach] for one in sums)
        mean_x, mean_flux, square, product = others / (total + 1e-30)
        slope = (product - mean_x * mean_flux) / (np.abs(square - mean_x**2) + 0.1)
        return np.interp(x, nodes, mean_flux + slope * (nodes - mean_x))

    return line
