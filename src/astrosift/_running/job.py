"""What a command does with each source."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple

from .._data.source import Source
from .pipeline import Pipeline, SourceRun

DOWNLOAD_THREADS = 4


class Done(NamedTuple):
    """One source's result, as the journal stores it. What failed is tried again."""

    content: bytes
    failed: bool


@dataclass(frozen=True)
class Task:
    """The part of a job that needs no classifier: ``prepare`` for each source."""

    pipeline: Pipeline
    prepare: Callable[[SourceRun], Any]

    def __call__(self, sources: Sequence[Source]) -> list[Any]:
        """Prepare a chunk of sources, downloading for some while computing on one."""
        computing = threading.Lock()

        def prepare(source: Source) -> Any:
            return self.prepare(SourceRun(self.pipeline, source, computing))

        if len(sources) == 1 or all(source.has_data for source in sources):
            return list(map(prepare, sources))
        threads = ThreadPoolExecutor(DOWNLOAD_THREADS)
        try:
            return list(threads.map(prepare, sources))
        finally:
            threads.shutdown(wait=False, cancel_futures=True)


@dataclass(frozen=True)
class Job:
    """A task, then ``finish`` for each chunk of its results.

    ``key`` changes with anything, apart from the source, that could change a result.
    """

    name: str
    key: str
    task: Task
    finish: Callable[[list[Any]], list[Done]]
