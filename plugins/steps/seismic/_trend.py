"""The slow trend of a light curve."""

import numpy as np

NODES_PER_SIGMA = 8


def running_line(
    time: np.ndarray,
    flux: np.ndarray,
    kept: np.ndarray,
    piece: np.ndarray,
    sigma: float,
) -> np.ndarray:
    """Return a Gaussian-weighted running line, fitted to each piece by itself."""
    # Pieces are set further apart than the window reaches, so one pass does them all.
    steps = np.where(np.diff(piece) > 0, 5 * sigma, np.diff(time))
    x = np.concatenate([[0], np.cumsum(steps)]) * NODES_PER_SIGMA / sigma
    node = np.rint(x).astype(int)
    starts = np.flatnonzero(np.diff(node, prepend=-1))
    reach = 4 * NODES_PER_SIGMA
    window = np.exp(-0.5 * (np.arange(-reach, reach + 1) / NODES_PER_SIGMA) ** 2)

    def smooth(values: np.ndarray) -> np.ndarray:
        sums = np.zeros(node[-1] + 2)
        sums[node[starts]] = np.add.reduceat(values * kept, starts)
        return np.convolve(sums, window)[reach:-reach]

    total = smooth(np.ones_like(x)) + 1e-30
    mean_x, mean_flux = smooth(x) / total, smooth(flux) / total
    spread = np.abs(smooth(x * x) / total - mean_x**2)
    slope = (smooth(x * flux) / total - mean_x * mean_flux) / (spread + 0.1)
    nodes = np.arange(total.size)
    return np.interp(x, nodes, mean_flux + slope * (nodes - mean_x))
