"""The interface of surveys."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from .._base.exceptions import SourceError
from .._data.resource import Resource
from .._data.source import Source

Result = TypeVar("Result")

_SHARED: ContextVar[dict[Hashable, Any]] = ContextVar("shared")


@dataclass(frozen=True)
class KnownAnswer:
    """A question for an archive and its right answer, for `check`.

    Parameters
    ----------
    about : str
        What is asked, in a few words.
    ask : callable
        Asks the archive, and returns values by name. If it raises `NoDataError`, the
        only value is that error's ``cause``.
    expected : dict
        For each name, the right value, or a tuple of the least and the greatest.

    Examples
    --------
    >>> known = KnownAnswer("Vega", lambda: {"V": 0.03}, {"V": (0, 0.1)})
    """

    about: str
    ask: Callable[[], Mapping[str, Any]]
    expected: Mapping[str, Any]


class Survey(ABC):
    """A place to get data from: an archive, or the user's own files or columns.

    Its parameters are its constructor's keywords; a frozen dataclass suits it.

    Examples
    --------
    >>> from astrosift import ArrayResource, Source
    >>> class Latitude(Survey):
    ...     def fetch(self, source) -> ArrayResource:
    ...         return ArrayResource({"b": source.coord.galactic.b.deg})
    """

    asks_in_bulk: ClassVar[bool] = False
    """Whether a run should call `fetch_many`, with thousands of sources at a time."""
    reports: ClassVar[Mapping[str, Any]] = {}
    """The values that it leaves in its resources for the results, as for `Step`."""
    descriptions: ClassVar[Mapping[str, str]] = {}
    """What each of those means."""

    @property
    def columns(self) -> Sequence[str]:
        """The catalogue columns that it reads with `Source.value`."""
        return ()

    def describe_columns(self, source: Source) -> str:
        """Return a line on which of `columns` the source's catalogue has and lacks."""
        return ""

    def serves(self, source: Source) -> bool:
        """Return whether to ask this survey about ``source``.

        By default, an archive is asked only for sources without data of their own.
        """
        return not source.has_data

    @abstractmethod
    def fetch(self, source: Source) -> Resource:
        """Return the source's data. May be called from several threads at once.

        Raises
        ------
        NoDataError
            If the survey does not cover it. The view's next survey is then tried.
        SourceError
            If the archive is down or the data cannot be read.
        """

    def fetch_many(
        self, sources: Sequence[Source]
    ) -> Sequence[Resource | SourceError | None]:
        """Return each source's data, or the error that `fetch` would raise for it.

        An error that is raised instead holds for all of them. `None` leaves a source
        to `fetch`, which a run calls on one of its workers.
        """
        replies: list[Resource | SourceError] = []
        for source in sources:
            try:
                replies.append(self.fetch(source))
            except SourceError as error:
                replies.append(error)
        return replies

    def cost(self, source: Source) -> tuple[float, float]:
        """Return the requests and bytes that fetching would take, without asking.

        Both are 0 if it downloads nothing, as for a source outside its area.
        """
        return 0, 0

    def known_answers(self) -> Iterable[KnownAnswer]:
        """Return what `check` should ask its archive, the cheapest question first."""
        return ()

    @staticmethod
    def once(key: Hashable, work: Callable[[], Result]) -> Result:
        """Do ``work``, unless one of this source's surveys did it under ``key``.

        A run keeps the result, or the error, only while it fetches that source's views.
        """
        done = _SHARED.get({})
        if key not in done:
            try:
                done[key] = work()
            except SourceError as error:
                done[key] = error
        if isinstance(done[key], SourceError):
            raise done[key].with_traceback(None)
        return done[key]

    def group_files(self, paths: Sequence[Path]) -> list[Source] | None:
        """Sort files into sources, for a survey whose sources span several files.

        The default, `None`, makes each file a source.
        """
        return None


@contextmanager
def sharing_work() -> Iterator[None]:
    """Keep what `Survey.once` does, in this thread, until the block ends."""
    token = _SHARED.set({})
    try:
        yield
    finally:
        _SHARED.reset(token)
