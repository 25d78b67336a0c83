"""The interface of surveys."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from .._base.exceptions import SourceError
from .._data.resource import Resource
from .._data.source import Source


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

    @property
    def columns(self) -> Sequence[str]:
        """The catalogue columns that it reads with `Source.value`."""
        return ()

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

    def fetch_many(self, sources: Sequence[Source]) -> Sequence[Resource | SourceError]:
        """Return each source's data, or the error that `fetch` would raise for it.

        An error that is raised instead holds for all of them.
        """
        replies: list[Resource | SourceError] = []
        for source in sources:
            try:
                replies.append(self.fetch(source))
            except SourceError as error:
                replies.append(error)
        return replies

    def group_files(self, paths: Sequence[Path]) -> list[Source] | None:
        """Sort files into sources, for a survey whose sources span several files.

        The default, `None`, makes each file a source.
        """
        return None
