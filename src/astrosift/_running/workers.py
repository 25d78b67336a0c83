"""The processes that a job runs on: this one, one for each core, or a cluster's."""

import functools
import os
import pickle
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import cloudpickle

from .._base.config import conf
from .._base.exceptions import AstrosiftError
from .._base.startup import collect_garbage_seldom
from .._stages import archive
from .job import Done, Finished, Job, Task
from .source_run import Order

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

Waiter = Callable[[], Sequence[Finished]]


@dataclass
class Workers:
    """How many there are, and a function that starts a chunk and returns its waiter."""

    count: Callable[[], int]
    submit: Callable[[Sequence[Order]], Waiter]


@contextmanager
def start_workers(
    job: Job, sources: int, workers: int | None, scheduler: Any
) -> Iterator[Workers]:
    """Yield the workers that suit a job of so many sources."""
    if workers is not None and workers < 1:
        raise AstrosiftError("The number of workers must be 1 or more.")
    if scheduler is not None:
        with _cluster(job, scheduler) as started:
            yield started
    elif workers == 1 or sources <= (1 if workers else FEW_SOURCES):
        yield Workers(lambda: 1, functools.partial(_here, job))
    else:
        with _processes(job, workers) as started:
            yield started


def _here(job: Job, chunk: Sequence[Order]) -> Waiter:
    return lambda: job.finish(job.task(chunk))


@contextmanager
def _processes(job: Job, asked: int | None) -> Iterator[Workers]:
    """Prepare in other processes, while this one alone holds the networks."""
    import loky
    from threadpoolctl import threadpool_limits

    count = asked or loky.cpu_count()
    pool = loky.get_reusable_executor(
        count, timeout=30, env=_ONE_THREAD | _KEEP_MEMORY, initializer=_follow_parent
    )
    settings = _settings()

    def submit(chunk: Sequence[Order]) -> Waiter:
        # Some data in memory, such as an open FITS file, cannot be sent.
        if not asked and any(order.source.data is not None for order in chunk):
            return _here(job, chunk)
        future = pool.submit(_work, job.task, chunk, settings, os.getcwd())  # noqa: PTH109
        return lambda: [
            pool.submit(one).result if callable(one) else one
            for one in job.finish(future.result())
        ]

    try:
        # Between batches, idle BLAS threads would spin on the workers' cores.
        with threadpool_limits(1, "blas"):
            yield Workers(lambda: count, submit)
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


def _work(
    task: Task, chunk: Sequence[Order], settings: dict[str, Any], folder: str
) -> list[Any]:
    os.chdir(folder)
    _apply(settings)
    return task(chunk)


def _settings() -> dict[str, Any]:
    return {name: getattr(conf, name) for name in conf}


def _apply(settings: dict[str, Any]) -> None:
    for name, value in settings.items():
        setattr(conf, name, value)


@contextmanager
def _cluster(job: Job, scheduler: Any) -> Iterator[Workers]:
    """Prepare and predict on a Dask cluster, which reruns a lost worker's chunks."""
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
        # A task, not scattered data, so that it can be made again when a worker dies.
        remote_job = client.submit(cloudpickle.loads, cloudpickle.dumps(job))
        settings = _settings()

        def submit(chunk: Sequence[Order]) -> Waiter:
            packed = cloudpickle.dumps(chunk)
            return client.submit(
                _work_on_cluster, remote_job, packed, settings, pure=False
            ).result

        try:
            yield Workers(lambda: max(sum(client.nthreads().values()), 1), submit)
        except distributed.KilledWorker as error:
            raise AstrosiftError(
                "Workers keep dying, perhaps for lack of memory. The same command carries on."
            ) from error


def _work_on_cluster(job: Job, chunk: bytes, settings: dict[str, Any]) -> list[Done]:
    import distributed

    _apply(settings)
    archive.shared_limit = functools.partial(_semaphore, distributed.get_worker())
    finished = job.finish(job.task(cloudpickle.loads(chunk)))
    return [one() if callable(one) else one for one in finished]


@functools.cache
def _semaphore(worker: Any, archive: str, connections: int) -> Any:
    import distributed

    name = f"astrosift {archive} {connections}"
    return distributed.Semaphore(connections, name, worker.scheduler, worker.loop)
