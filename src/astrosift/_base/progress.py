"""The progress bar."""

from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress(iterable: Iterable[Any] | None = None, **options: Any) -> Any:
    """Return a tqdm progress bar that is silent when not on a terminal.

    Parameters
    ----------
    iterable : iterable, optional
        The items to count.
    **options
        Keywords of tqdm, such as ``desc``.

    Examples
    --------
    >>> sum(progress(range(4), desc="Adding"))
    6
    """
    return tqdm(iterable, **{"disable": None, "leave": False, "delay": 0.5} | options)
