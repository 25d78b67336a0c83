"""The loop that takes a job through any number of sources, a batch at a time."""

import itertools
import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from .._base.config import conf
from .._base.exceptions import SourceError
from .._base.progress import progress
from .._data.resource import ArrayResource
from .._data.source import Source
from .._input.catalog import UnreadableRow
from .._stages.archive import watching_hosts
from .._stages.survey import sharing_work
from .journal import Journal, cache_key, source_key
from .pipeline import Pipeline
from .source_run import NOT_SERVED, Order, attempt
from .workers import Done, Finished, Job, start_workers

log = logging.getLogger(__name__)

Batch = list[Order]
Work = TypeVar("Work")

MAX_CHUNK = 16
BATCHES_AHEAD = 4  # for each worker; enough to keep it busy, and no more in memory
SOURCES_PER_REQUEST = 2048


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
        max_rows: int = 0,
        is_intact: Callable[[Any], bool] = bool,
        extras: Sequence[Any] | None = None,
    ) -> Iterator[tuple[Source, Any]]:
        """Fetch, run the steps, classify and record; yield each source with its result.

        Sources come in order, and those that the journal has are not done again.
        A batch has up to ``max_chunk`` sources, or up to ``max_rows`` if all that they
        have is catalogue rows. ``extras`` holds what else the job needs for each source.
        """
        with (
            conf.set_temp("offline", self.offline or conf.offline),
            watching_hosts(),
            start_workers(job, len(sources), self.workers, self.scheduler) as workers,
            progress(total=len(sources), desc=job.name, unit=" sources") as bar,
        ):
            count, record = workers.count, _Record(job.key, journal, is_intact)
            size = min(max(len(sources) // (BATCHES_AHEAD * count()), 1), max_chunk)
            orders = (
                record.look_up(Order(sources[row], extras[row] if extras else None))
                for row in range(len(sources))
            )
            fetched = _fetch(job.pipeline, orders, size, max_rows)
            # Each stage runs some batches ahead of the next, so that no worker is idle.
            started = _ahead(
                ((batch, workers.run_steps(_to_do(batch))) for batch in fetched),
                lambda _: BATCHES_AHEAD * count(),
            )
            classified = _ahead(
                ((batch, workers.classify(wait())) for batch, wait in started),
                lambda finished: count() - 1 if any(map(callable, finished)) else 0,
            )
            for batch, finished in classified:
                yield from record.add(batch, finished)
                bar.update(len(batch))
        if record.reused:
            log.info(
                "Reused %d of %d rows from an unfinished run.",
                record.reused,
                len(sources),
            )


class _Record:
    """A job's results in the journal."""

    def __init__(
        self, job: str, journal: Journal, is_intact: Callable[[Any], bool]
    ) -> None:
        self._job, self._journal, self._is_intact = job, journal, is_intact
        self._is_fresh, self.reused = not journal, 0
        # A row that lacks some data holds for as long as they are still out of reach:
        # offline, with the same cache. Its key ends with this.
        self._lacking = cache_key() if conf.offline else None

    def look_up(self, order: Order) -> Order:
        """Give an order its key, and mark it as done if an earlier result will do."""
        if not self._journal.is_temporary:
            order.key = source_key(f"{self._job} {order.extra!r}", order.source)
        for key in (
            () if self._is_fresh else (order.key, f"{order.key} {self._lacking}")
        ):
            if key in self._journal and self._is_intact(self._journal[key]):
                order.key, order.is_done = key, True
                self.reused += 1
                break
        return order

    def add(
        self, batch: Batch, finished: Sequence[Finished]
    ) -> list[tuple[Source, Any]]:
        """Wait for a batch's new results, record them, and return all in order."""
        new = (one() if callable(one) else one for one in finished)
        results, lasting = [], {}
        for order in batch:
            done = Done(self._journal[order.key], False) if order.is_done else next(new)
            results.append((order.source, done.content))
            self._journal.unfinished |= done.failed
            if not order.key or order.is_done or done.failed:
                continue
            if not done.is_partial:
                lasting[order.key] = done.content
            elif self._lacking:
                lasting[f"{order.key} {self._lacking}"] = done.content
        self._journal.update(lasting)
        return results


def _to_do(orders: list[Order]) -> list[Order]:
    return [order for order in orders if not order.is_done]


def _fetch(
    pipeline: Pipeline, orders: Iterator[Order], size: int, max_rows: int
) -> Iterator[Batch]:
    """Yield batches with all that can be fetched in bulk; workers fetch the rest."""
    while block := list(itertools.islice(orders, SOURCES_PER_REQUEST)):
        with sharing_work():
            _ask_in_bulk(pipeline, _to_do(block))
        batch, load = [], 0.0
        for order in block:
            replies = map(order.fetched.get, pipeline.surveys)
            order.is_light = max_rows > 0 and all(
                isinstance(one, (SourceError, ArrayResource)) for one in replies
            )
            batch.append(order)
            load += size / max_rows if order.is_light else 1
            if load >= size or order is block[-1]:
                yield batch
                batch, load = [], 0.0


def _ask_in_bulk(pipeline: Pipeline, orders: list[Order]) -> None:
    """Give the orders the replies of the surveys that answer many sources at once."""
    if not any(survey.asks_in_bulk for survey in pipeline.surveys.values()):
        return
    orders = [one for one in orders if not isinstance(one.source, UnreadableRow)]
    for key, survey in pipeline.surveys.items():
        stage, served = f"the survey {type(survey).__name__}", []
        for order in orders:
            if not (serves := attempt(stage, survey.serves, order.source)):
                order.fetched[key] = NOT_SERVED
            elif survey.asks_in_bulk and not isinstance(serves, SourceError):
                served.append(order)
        if not served:
            continue
        replies = attempt(stage, survey.fetch_many, [one.source for one in served])
        if isinstance(replies, SourceError):
            replies = [replies] * len(served)
        for order, reply in zip(served, replies, strict=True):
            if reply is not None:
                order.fetched[key] = reply


def _ahead(
    batches: Iterable[tuple[Batch, Work]], lead: Callable[[Work], int]
) -> Iterator[tuple[Batch, Work]]:
    """Yield each batch with its work only once ``lead(work)`` more have been begun."""
    waiting: deque[tuple[Batch, Work]] = deque()
    for begun in batches:
        waiting.append(begun)
        while waiting and len(waiting) > lead(waiting[0][1]):
            yield waiting.popleft()
    while waiting:
        yield waiting.popleft()
