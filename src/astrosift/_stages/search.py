"""The interfaces of searches, and of matches against what is already known."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from .._data.source import Source

if TYPE_CHECKING:
    from astropy.table import Table
    from matplotlib.figure import Figure
    from numpy.random import Generator


@dataclass(frozen=True)
class Found:
    """What a `Search` found in one field.

    Parameters
    ----------
    candidates : list of Source
        Each has a resource as ``data``, and in ``meta`` its ``snr``, which ranks it,
        and any other numbers or text for the results.
    remarks : list of str, optional
        How faint the search went, and what it assumed.
    plot : callable, optional
        Draws the field and its candidates on a matplotlib figure.

    Examples
    --------
    >>> nothing = Found([], ["searched to magnitude 20"])
    """

    candidates: Sequence[Source]
    remarks: Sequence[str] = ()
    plot: Callable[[Figure], object] | None = None


class Search(ABC):
    """A way to find candidates in whole fields, for `find`.

    Its parameters are its constructor's keywords; a frozen dataclass suits it.

    Examples
    --------
    >>> class Whole(Search):
    ...     def search(self, field):
    ...         return Found([Source(field.name, data=field.data, meta={"snr": 1})])
    """

    descriptions: ClassVar[Mapping[str, str]] = {}
    """What each value in its candidates' ``meta`` is."""

    @abstractmethod
    def search(self, field: Source) -> Found:
        """Search a field's files or data, or raise `SourceError`."""

    def group_files(self, paths: Sequence[Path]) -> list[Source] | None:
        """Sort files into fields. The default, `None`, makes each file a field."""
        return None

    def simulate(self, rng: Generator) -> Source | None:
        """Return a simulated field for `demo`, with a resource as ``data``, if it has one."""
        return None


class CrossMatch(ABC):
    """A way to say which sources are catalogued already. It never affects their class.

    Its parameters are its constructor's keywords; a frozen dataclass suits it.

    Examples
    --------
    >>> class ByName(CrossMatch):
    ...     def match(self, results, known):
    ...         names = {source.name for source in known or ()}
    ...         return {"listed": [name in names for name in results["name"]]}
    """

    @abstractmethod
    def match(
        self, results: Table, known: Sequence[Source] | None
    ) -> Mapping[str, Any]:
        """Return columns to add to the results, without raising if an archive is down.

        ``known`` is the user's own `Catalog` of known objects, if they gave one.
        """
