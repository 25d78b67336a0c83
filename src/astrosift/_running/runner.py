"""Streaming a job over any number of sources."""

import logging
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from .._base.config import conf
from .._base.progress import progress
from .._data.source import Source
from .job import Job
from .journal import Journal, source_key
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
    ) -> Iterator[tuple[Source, bytes]]:
        """Yield each source with its result, in order, reusing the journal's."""
        reused = 0
        with (
            conf.set_temp("offline", self.offline or conf.offline),
            start_workers(job, len(sources), self.workers, self.scheduler) as workers,
            progress(total=len(sources), desc=job.name, unit=" sources") as bar,
        ):
            size = min(
                max(len(sources) // (CHUNKS_AHEAD * workers.count()), 1), max_chunk
            )
            pending: deque[_Chunk] = deque()
            for start in range(0, len(sources), size):
                stop = min(start + size, len(sources))
                chunk = _Chunk(
                    [sources[row] for row in range(start, stop)],
                    job,
                    journal,
                    is_intact,
                )
                reused += len(chunk.results)
                if todo := [chunk.sources[row] for row in chunk.todo]:
                    chunk.wait = workers.submit(todo)
                pending.append(chunk)
                ahead = 0 if stop == len(sources) else CHUNKS_AHEAD * workers.count()
                while len(pending) > ahead:
                    yield from pending[0].collect()
                    bar.update(len(pending.popleft().sources))
        if reused:
            log.info(
                "Reused %d of %d rows from an unfinished run.", reused, len(sources)
            )


class _Chunk:
    """Consecutive sources, of which the journal may already have some."""

    def __init__(
        self,
        sources: list[Source],
        job: Job,
        journal: Journal,
        is_intact: Callable[[bytes], bool],
    ) -> None:
        self.sources, self._journal = sources, journal
        self._keys = [source_key(job.key, source) for source in sources]
        self.results = {
            row: content
            for row, key in enumerate(self._keys)
            if key in journal and is_intact(content := journal[key])
        }
        self.todo = [row for row in range(len(sources)) if row not in self.results]
        self.wait: Waiter = list

    def collect(self) -> Iterator[tuple[Source, bytes]]:
        """Wait for the new results, record them, and yield them all in order."""
        lasting = {}
        for row, done in zip(self.todo, self.wait(), strict=True):
            self.results[row] = done.content
            self._journal.unfinished |= done.failed
            if (key := self._keys[row]) and not done.failed:
                lasting[key] = done.content
        self._journal.update(lasting)
        for row, source in enumerate(self.sources):
            yield source, self.results[row]
