"""Streaming a job over any number of sources."""

import functools
import itertools
import logging
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from .._base.config import conf
from .._base.progress import progress
from .._data.source import Source
from .job import Done, Finished, Job
from .journal import Journal, digest, source_key
from .orders import SOURCES_PER_REQUEST, asks_in_bulk, with_bulk_replies
from .source_run import Order
from .workers import Waiter, start_workers

log = logging.getLogger(__name__)

MAX_CHUNK = 16
CHUNKS_AHEAD = 4  # for each worker; enough to keep it busy, and no more in memory


@dataclass(frozen=True)
class Runner:
    """Where and how a command's jobs run."""

    offline: bool = False
    workers: int | None = None
    scheduler: Any = None

    def run(
        self,
        job: Job,
        sources: Sequence[Source],
        journal: Journal,
        *,
        max_chunk: int = MAX_CHUNK,
        is_intact: Callable[[bytes], bool] = bool,
        extras: Sequence[Any] | None = None,
    ) -> Iterator[tuple[Source, bytes]]:
        """Yield each source with its result, in order, reusing the journal's.

        ``extras`` holds anything else that the job needs for each source.
        """

        def entry(row: int) -> _Entry:
            order = Order(sources[row], extra=None if extras is None else extras[row])
            key = source_key(digest(job.key, order.extra), order.source)
            is_done = key in journal and is_intact(journal[key])
            return _Entry(order, key, is_done)

        reused = 0
        with (
            conf.set_temp("offline", self.offline or conf.offline),
            start_workers(job, len(sources), self.workers, self.scheduler) as workers,
            progress(total=len(sources), desc=job.name, unit=" sources") as bar,
        ):
            size = min(
                max(len(sources) // (CHUNKS_AHEAD * workers.count()), 1), max_chunk
            )
            entries = _fetched_ahead(job, map(entry, range(len(sources))))
            pending: deque[_Chunk] = deque()
            for start in range(0, len(sources), size):
                chunk = _Chunk(list(itertools.islice(entries, size)), journal)
                reused += len(chunk.entries) - len(chunk.todo)
                if chunk.todo:
                    chunk.wait = workers.submit(chunk.todo)
                pending.append(chunk)
                is_last = start + size >= len(sources)
                while len(pending) > (0 if is_last else CHUNKS_AHEAD * workers.count()):
                    # If a chunk leaves work for the workers, so that none of them is
                    # idle meanwhile, the next few hand out theirs too.
                    for ahead in itertools.islice(pending, workers.count()):
                        if not any(map(callable, ahead.finished)):
                            break
                    yield from pending[0].collect()
                    bar.update(len(pending.popleft().entries))
        if reused:
            log.info(
                "Reused %d of %d rows from an unfinished run.", reused, len(sources)
            )


@dataclass
class _Entry:
    order: Order
    key: str | None
    is_done: bool


def _fetched_ahead(job: Job, entries: Iterator[_Entry]) -> Iterator[_Entry]:
    """Yield the entries, with the replies of the surveys that are asked in bulk."""
    pipeline = job.task.pipeline
    size = SOURCES_PER_REQUEST if asks_in_bulk(pipeline) else 1
    while block := list(itertools.islice(entries, size)):
        todo = [entry for entry in block if not entry.is_done]
        orders = with_bulk_replies(pipeline, [entry.order for entry in todo])
        for entry, order in zip(todo, orders, strict=True):
            entry.order = order
        yield from block


class _Chunk:
    """Consecutive sources, of which the journal may already have some."""

    def __init__(self, entries: list[_Entry], journal: Journal) -> None:
        self.entries, self._journal = entries, journal
        self.todo = [entry.order for entry in entries if not entry.is_done]
        self.wait: Waiter = list

    @functools.cached_property
    def finished(self) -> Sequence[Finished]:
        """The new results, or for some the function that waits for one."""
        return self.wait()

    def collect(self) -> Iterator[tuple[Source, bytes]]:
        """Wait for the new results, record them, and yield them all in order."""
        new = (one() if callable(one) else one for one in self.finished)
        results, lasting = [], {}
        for entry in self.entries:
            done = Done(self._journal[entry.key], False) if entry.is_done else next(new)
            self._journal.unfinished |= done.failed
            if entry.key and not (entry.is_done or done.failed or done.is_partial):
                lasting[entry.key] = done.content
            results.append((entry.order.source, done.content))
        self._journal.update(lasting)
        yield from results
