"""Filters that take a third of the time of SciPy's and NumPy's on pictures this small.

With the libraries' own, the picture view's steps take a quarter longer.
"""

import functools

import numpy as np


def extreme(pick: np.ufunc, plane: np.ndarray, width: int) -> np.ndarray:
    """Return the `numpy.minimum` or `numpy.maximum` of the square around each pixel."""
    rows, columns = plane.shape
    padded = np.pad(plane, width // 2, "edge")
    strips = functools.reduce(pick, (padded[i : i + rows] for i in range(width)))
    return functools.reduce(pick, (strips[:, i : i + columns] for i in range(width)))


def opened(plane: np.ndarray, width: int) -> np.ndarray:
    """Return the plane without whatever is bright and narrower than ``width``."""
    return extreme(np.maximum, extreme(np.minimum, plane, width), width)


def percentiles(values: np.ndarray, *percents: float) -> np.ndarray:
    """Return percentiles of a list of values that has no NaN."""
    ranks = np.array(percents) / 100 * (values.size - 1)
    ordered, below = np.sort(values), ranks.astype(int)
    above = np.minimum(below + 1, values.size - 1)
    return ordered[below] + ranks % 1 * (ordered[above] - ordered[below])


def median(values: np.ndarray) -> float:
    return float(percentiles(values.ravel(), 50)[0])
