"""What a command does with each source."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple

from .pipeline import Pipeline
from .source_run import Order, SourceRun

DOWNLOAD_THREADS = 4


class Done(NamedTuple):
    """One source's result, as the journal stores it. What failed is tried again.

    So is what ``is_partial``, for want of data that a later run may reach.
    """

    content: bytes
    failed: bool
    is_partial: bool = False


Finished = Done | Callable[[], Done]


@dataclass(frozen=True)
class Task:
    """The part of a job that needs no classifier: ``prepare`` for each source."""

    pipeline: Pipeline
    prepare: Callable[[SourceRun], Any]

    def __call__(self, orders: Sequence[Order]) -> list[Any]:
        """Prepare a chunk of sources, downloading for some while computing on one."""
        computing = threading.Lock()

        def prepare(order: Order) -> Any:
            return self.prepare(SourceRun(self.pipeline, order, computing))

        if len(orders) == 1 or all(order.source.has_data for order in orders):
            return list(map(prepare, orders))
        threads = ThreadPoolExecutor(DOWNLOAD_THREADS)
        try:
            return list(threads.map(prepare, orders))
        finally:
            threads.shutdown(wait=False, cancel_futures=True)


@dataclass(frozen=True)
class Job:
    """A task, then ``finish`` for each chunk of its results.

    ``key`` changes with anything, apart from the source, that could change a result.
    In place of a source's `Done`, ``finish`` may return a function that makes it, which
    a worker then runs.
    """

    name: str
    key: str
    task: Task
    finish: Callable[[list[Any]], Sequence[Finished]]
