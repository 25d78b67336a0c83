"""Work shared between cores."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numba

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_map(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Apply a function that releases the GIL, on ``NUMBA_NUM_THREADS`` threads."""
    # Numba's own parallel loops abort if two threads enter them at once.
    with ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS) as pool:  # type: ignore[attr-defined]
        return list(pool.map(work, items))
