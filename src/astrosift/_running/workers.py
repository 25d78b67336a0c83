"""A job, and the processes that it runs on: this one, several, or a cluster's."""

import functools
import os
import pickle
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any, NamedTuple

import cloudpickle

from .._base.config import conf
from .._base.exceptions import AstrosiftError
from .._base.startup import collect_garbage_seldom
from .._stages import archive
from .pipeline import Pipeline
from .source_run import Order, SourceRun

DOWNLOAD_THREADS = 4
# Starting processes costs more than this many sources do.
FEW_SOURCES = 4
_ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"],
    "1",
)
# Otherwise glibc hands each source's arrays back to the system, and asks again.
# Setting one of these stops the others from adapting, so all are set.
_KEEP_MEMORY = {
    "MALLOC_TOP_PAD_": str(2**24),
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**26),
}


class Done(NamedTuple):
    """One source's result, for the journal. What failed is tried again.

    So is what ``is_partial``, once the data that it lacks could be had.
    """

    content: Any
    failed: bool
    is_partial: bool = False


Finished = Done | Callable[[], Done]
Waiting = Callable[[], list[Any]]


@dataclass(frozen=True)
class Job:
    """What a command does: ``prepare`` for each source, then ``finish`` for each batch.

    Only ``finish`` may need the classifiers. In place of a source's `Done` it may return
    a function that makes it, which a worker then runs. ``key`` changes with anything,
    apart from the source, that could change a result.
    """

    name: str
    key: str
    pipeline: Pipeline
    prepare: Callable[[SourceRun], Any]
    finish: Callable[[list[Any]], Sequence[Finished]] = list


def _prepare(
    pipeline: Pipeline,
    prepare: Callable[[SourceRun], Any],
    orders: Sequence[Order],
) -> list[Any]:
    """Prepare some sources, downloading for several while computing on one."""
    if all(order.is_light for order in orders):
        rows = [SourceRun(pipeline, order) for order in orders]
        for row in rows:  # three short loops are a tenth faster than one long one
            row.trails()
        return list(map(prepare, rows))
    if len(orders) == 1 or all(order.source.has_data for order in orders):
        return [prepare(SourceRun(pipeline, order)) for order in orders]
    threads, computing = ThreadPoolExecutor(DOWNLOAD_THREADS), threading.Lock()
    try:
        runs = (SourceRun(pipeline, order, computing) for order in orders)
        return list(threads.map(prepare, runs))
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


@dataclass
class Workers:
    """The calling process, working alone."""

    job: Job

    def count(self) -> int:
        """Return how many batches can be worked on at once."""
        return 1

    def run_steps(self, orders: list[Order]) -> Waiting:
        """Start on a batch's steps, and return a function that waits for them."""
        return functools.partial(_prepare, self.job.pipeline, self.job.prepare, orders)

    def classify(self, prepared: list[Any]) -> Sequence[Finished]:
        """Return each source's result, or a function that waits for it."""
        return self.job.finish(prepared) if prepared else []


@dataclass
class _Processes(Workers):
    """Other processes that run the steps, while this one alone holds the networks."""

    pool: Any
    size: int
    was_asked_for: bool

    def count(self) -> int:
        return self.size

    def run_steps(self, orders: list[Order]) -> Waiting:
        work = super().run_steps(orders)
        # Rows cost more to send than to work on, and an open FITS file cannot be sent.
        are_light = all(order.is_light for order in orders)
        in_memory = any(order.source.data is not None for order in orders)
        if are_light or (in_memory and not self.was_asked_for):
            return work
        return self.pool.submit(_work, work, _settings(), os.getcwd()).result  # noqa: PTH109

    def classify(self, prepared: list[Any]) -> Sequence[Finished]:
        return [
            self.pool.submit(one).result if callable(one) else one
            for one in super().classify(prepared)
        ]


@dataclass
class _Cluster(Workers):
    """A Dask cluster, which classifies too, and reruns a lost worker's batches."""

    client: Any

    def __post_init__(self) -> None:
        # A task, not scattered data, so that it can be made again when a worker dies.
        self._job = self.client.submit(cloudpickle.loads, cloudpickle.dumps(self.job))

    def count(self) -> int:
        return max(sum(self.client.nthreads().values()), 1)

    def run_steps(self, orders: list[Order]) -> Waiting:
        if not orders:
            return list
        packed = cloudpickle.dumps(orders)
        return self.client.submit(
            _work_on_cluster, self._job, packed, _settings(), pure=False
        ).result

    def classify(self, prepared: list[Any]) -> Sequence[Finished]:
        return prepared


def start_workers(
    job: Job, sources: int, workers: int | None, scheduler: Any
) -> AbstractContextManager[Workers]:
    """Return the workers that suit a job of so many sources."""
    if workers is not None and workers < 1:
        raise AstrosiftError("The number of workers must be 1 or more.")
    if scheduler is not None:
        return _cluster(job, scheduler)
    if workers == 1 or sources <= (1 if workers else FEW_SOURCES):
        return nullcontext(Workers(job))
    return _processes(job, workers)


@contextmanager
def _processes(job: Job, asked: int | None) -> Iterator[Workers]:
    import loky
    from threadpoolctl import threadpool_limits

    count = asked or loky.cpu_count()
    pool = loky.get_reusable_executor(
        count, timeout=30, env=_ONE_THREAD | _KEEP_MEMORY, initializer=_follow_parent
    )
    try:
        # Between batches, idle BLAS threads would spin on the workers' cores.
        with threadpool_limits(1, "blas"):
            yield _Processes(job, pool, count, bool(asked))
    except BaseException as error:
        pool.shutdown(kill_workers=True)
        if isinstance(error, loky.BrokenProcessPool):
            raise AstrosiftError(
                "A worker process died: it ran out of memory, or cannot import a "
                "plugin. The same command carries on; --workers 1 avoids both."
            ) from error
        if isinstance(error, pickle.PicklingError):
            raise AstrosiftError(
                "A source's data or a plugin cannot be sent to other processes; give "
                "files, or use workers=1."
            ) from error
        raise


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and do not outlive it if it is killed."""

    def watch(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    collect_garbage_seldom()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, args=[os.getppid()], daemon=True).start()


def _work(work: Callable[[], Any], settings: dict[str, Any], folder: str) -> Any:
    os.chdir(folder)
    _apply(settings)
    return work()


def _settings() -> dict[str, Any]:
    return {name: getattr(conf, name) for name in conf}


def _apply(settings: dict[str, Any]) -> None:
    for name, value in settings.items():
        setattr(conf, name, value)


@contextmanager
def _cluster(job: Job, scheduler: Any) -> Iterator[Workers]:
    try:
        import distributed
    except ImportError:
        raise AstrosiftError(
            "A scheduler needs the extra 'dask' of astrosift."
        ) from None

    with ExitStack() as stack:
        client = scheduler
        if isinstance(scheduler, str):
            try:
                client = stack.enter_context(distributed.Client(scheduler, timeout=10))
            except (OSError, ValueError) as error:
                raise AstrosiftError(
                    f"No Dask scheduler answers at {scheduler}."
                ) from error
        try:
            yield _Cluster(job, client)
        except distributed.KilledWorker as error:
            raise AstrosiftError(
                "Workers keep dying, perhaps for lack of memory. The same command carries on."
            ) from error


def _work_on_cluster(job: Job, packed: bytes, settings: dict[str, Any]) -> list[Done]:
    import distributed

    _apply(settings)
    archive.shared_limit = functools.partial(_semaphore, distributed.get_worker())
    here = Workers(job)
    prepared = here.run_steps(cloudpickle.loads(packed))()
    return [one() if callable(one) else one for one in here.classify(prepared)]


@functools.cache
def _semaphore(worker: Any, archive: str, connections: int) -> Any:
    import distributed

    name = f"astrosift {archive} {connections}"
    return distributed.Semaphore(connections, name, worker.scheduler, worker.loop)
