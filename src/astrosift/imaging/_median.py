"""A median filter over a disk, whose cost grows with its radius and not its area."""

import itertools
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numba
import numpy as np

TILE = 200
MAX_RADIUS = 200


def thread_map(work: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    """Apply a function that releases the GIL, on ``NUMBA_NUM_THREADS`` threads."""
    # Numba's own parallel loops abort if two threads enter them at once.
    with ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS) as pool:  # type: ignore[attr-defined]
        return list(pool.map(work, items))


def disk_median(plane: np.ndarray, radius: int) -> np.ndarray:
    """Return the median of the pixels within ``radius`` of each one.

    The result is exactly that of `scipy.ndimage.median_filter` with a disk as its
    footprint and reflection at the edges.

    Parameters
    ----------
    plane : `~numpy.ndarray`
        A two-dimensional array without NaN.
    radius : int
        In pixels, up to 200.

    Examples
    --------
    >>> import numpy as np
    >>> float(disk_median(np.eye(9), 2)[4, 4])
    0.0
    """
    if not 0 <= radius <= MAX_RADIUS:
        raise ValueError(f"radius must be between 0 and {MAX_RADIUS}.")
    if np.ndim(plane) != 2 or np.isnan(plane).any():
        raise ValueError("plane must be two-dimensional, with its gaps filled.")
    padded = np.pad(plane, radius, mode="symmetric")
    half_widths = np.sqrt(radius**2 - np.arange(-radius, radius + 1) ** 2).astype(int)
    result = np.empty_like(plane)

    # Ranking tile by tile keeps the set of ranks within the processor's fastest cache.
    def filter_tile(corner: tuple[int, ...]) -> None:
        y, x = corner
        tile = padded[y : y + TILE + 2 * radius, x : x + TILE + 2 * radius]
        order = np.argsort(tile, axis=None)
        ranks = np.empty(tile.size, np.uint32)
        ranks[order] = np.arange(tile.size, dtype=np.uint32)
        medians = _median_ranks(ranks.reshape(tile.shape), half_widths)
        result[y : y + TILE, x : x + TILE] = tile.ravel()[order[medians]]

    thread_map(
        filter_tile, itertools.product(*(range(0, n, TILE) for n in plane.shape))
    )
    return result


@numba.njit(cache=True, nogil=True)
def _median_ranks(ranks: np.ndarray, half_widths: np.ndarray) -> np.ndarray:
    """Slide the disk along each row, holding its ranks as a set of bits."""
    span = len(half_widths)
    radius, stride = span // 2, ranks.shape[1]
    height, width = ranks.shape[0] - span + 1, stride - span + 1
    middle = (2 * half_widths + 1).sum() // 2
    flat = ranks.ravel()
    # Where each row of the disk gains and loses a pixel as it moves one to the right.
    centres = np.arange(span) * stride + radius
    entering = (centres + half_widths).astype(np.uint64)
    leaving = (centres - half_widths).astype(np.uint64)
    one, six, low_bits = np.uint64(1), np.uint64(6), np.uint64(63)

    result = np.empty((height, width), np.uint32)
    present = np.empty(flat.size // 64 + 1, np.uint64)
    for y in range(height):
        present[:] = 0
        for row in range(span):
            for index in range(leaving[row], entering[row] + one):
                rank = np.uint64(flat[y * stride + np.int64(index)])
                present[rank >> six] |= one << (rank & low_bits)
        word, below = np.uint64(0), np.int64(0)  # the ranks in earlier words
        for x in range(width):
            if x:
                start = np.uint64(y * stride + x)
                for row in range(span):
                    new = np.uint64(flat[start + entering[row]])
                    old = np.uint64(flat[start + leaving[row] - one])
                    present[new >> six] ^= one << (new & low_bits)
                    present[old >> six] ^= one << (old & low_bits)
                    below += np.int64(new >> six < word) - np.int64(old >> six < word)
            while below > middle:
                word -= one
                below -= _count_bits(present[word])
            while below + _count_bits(present[word]) <= middle:
                below += _count_bits(present[word])
                word += one
            bits = present[word]
            for _ in range(middle - below):
                bits &= bits - one
            result[y, x] = 64 * np.int64(word) + _count_bits(~bits & (bits - one))
    return result


def _population_count(context: Any, bits: Any) -> Any:
    """Count the set bits of a word with the processor's own instruction."""
    return numba.int64(numba.uint64), lambda _, builder, __, args: builder.ctpop(*args)


_count_bits: Any = numba.extending.intrinsic(_population_count)
