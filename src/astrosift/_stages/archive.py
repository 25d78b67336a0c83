"""Polite, cached and checked downloads."""

import atexit
import hashlib
import json
import logging
import math
import os
import shutil
import tempfile
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, TypeVar
from urllib.parse import urlsplit

from .._base.config import conf
from .._base.exceptions import OFFLINE, NoDataError, SourceError
from .._base.files import atomic_path, safe_filename
from .._base.version import __version__

log = logging.getLogger(__name__)

Parsed = TypeVar("Parsed")

ABSENT_DAYS = 30  # an archive may gain data, or have denied them by mistake
REST_SECONDS = 300  # for which a host that is down is left alone
# A host that has answered may fail on one source alone: five bands, four times each.
CREDIT = 18
# For the requests that this process makes outside a run.
_OWN_FOLDER = Path(tempfile.gettempdir(), f"astrosift-{uuid.uuid4().hex}")
atexit.register(shutil.rmtree, _OWN_FOLDER, ignore_errors=True)
_ABSENT = b"astrosift: absent"  # cached in place of a reply, so it is known offline
_DIGEST_BYTES = hashlib.sha256().digest_size
_as_json = json.JSONEncoder(sort_keys=True, default=str).encode
_MIRROR_IN_USE: ContextVar[tuple["Archive", str] | None] = ContextVar(
    "mirror", default=None
)


@dataclass(frozen=True)
class Archive:
    """A web service, asked through the cache and within its limits.

    A reply is kept only if ``parse`` accepts it. Anything else is tried again, after
    the pause that the service asks for. If that fails too, an outdated reply from the
    cache is used, or else `SourceError` is raised. To say that a valid reply means
    "not covered", ``parse`` raises `NoDataError`. A host that fails several times in a
    row is left alone for some minutes.

    Parameters
    ----------
    name : str
        What to call it in messages.
    root : str
        Its scheme and host, such as ``"https://alasky.cds.unistra.fr"``.
    max_connections : int, optional
        Simultaneous requests allowed, across all the processes that share the cache,
        or across a whole Dask cluster.
    mirrors : tuple of str, optional
        Other roots with the same service, asked when ``root`` fails. The one that
        answered is then asked first.
    max_per_second : float, optional
        The most requests in a second, for a service that states a rate.
    patience : float, optional
        How long to wait for a reply, as a multiple of ``conf.timeout``.

    Examples
    --------
    >>> vizier = Archive("VizieR", "https://vizier.cds.unistra.fr")
    >>> vizier.url("/viz-bin/asu-tsv")
    'https://vizier.cds.unistra.fr/viz-bin/asu-tsv'
    """

    name: str
    root: str
    max_connections: int = 4
    mirrors: tuple[str, ...] = ()
    max_per_second: float = math.inf
    patience: float = 1

    user_agent: ClassVar[str] = f"astrosift/{__version__}"
    """The ``User-Agent`` of its requests, which another client should send too."""

    def url(self, path: str = "") -> str:
        """Return the address of ``path``, at ``conf.mirror`` if that is set.

        While a request is being tried at one of the `mirrors`, it is the address there.
        """
        in_use = _MIRROR_IN_USE.get()
        return _address(in_use[1] if in_use and in_use[0] is self else self.root) + path

    def request(
        self, path: str, params: Any = None, *, form: Any = None, **headers: str
    ) -> bytes:
        """Return the body of one uncached reply, for the ``request`` of a `call`."""
        from .asking import read_reply

        # Connecting takes less time than any answer. 10 s is astropy's own wait.
        connect, answer = (
            max(share * conf.timeout, min(conf.timeout, 10))
            for share in (1 / 6, self.patience)
        )
        headers["User-Agent"] = self.user_agent
        options = {"params": params, "headers": headers, "timeout": (connect, answer)}
        return _noted(read_reply(self.name, self.url(path), form, **options))

    def get(
        self,
        path: str,
        params: Mapping[str, Any] | None = None,
        *,
        parse: Callable[[bytes], Parsed],
        form: Mapping[str, Any] | None = None,
        absent: tuple[int, ...] = (),
        max_days: float = math.inf,
    ) -> Parsed:
        """Request ``path`` and return the parsed reply.

        Parameters
        ----------
        path : str
            The address after the host, starting with a slash.
        params : dict, optional
            The query.
        parse : callable
            Turns the reply's bytes into the result, or raises if they are not valid.
        form : dict, optional
            Fields to POST.
        absent : tuple of int, optional
            HTTP statuses by which this service says that it has no such data.
        max_days : float, optional
            How long a cached reply holds, for a search whose answer can change.
            Offline, it holds for ever.
        """

        def request() -> bytes:
            from requests import HTTPError

            try:
                return self.request(path, params, form=form)
            except HTTPError as error:
                if error.response.status_code not in absent:
                    raise
                return _ABSENT

        def parse_reply(body: bytes) -> Parsed:
            if body == _ABSENT:
                reason = f"{self.name} has no data for this source"
                raise NoDataError(reason, cause="not_covered")
            return parse(body)

        return self.call(
            [path, params, form], request, parse=parse_reply, max_days=max_days
        )

    def call(
        self,
        key: Any,
        request: Callable[[], bytes],
        *,
        parse: Callable[[bytes], Parsed],
        max_days: float = math.inf,
    ) -> Parsed:
        """Like `get`, for a request that another client, such as astroquery, makes.

        Parameters
        ----------
        key : object
            Identifies the request in the cache, by its JSON form.
        request : callable
            Asks at `url` and returns the reply's bytes. If it raises
            `requests.HTTPError`, the status and ``Retry-After`` are honoured.
        parse, max_days
            As for `get`.
        """
        (entry,) = map(Path, self._entries([key]))
        cached, age = _read_entry(entry)
        if cached is not None and (conf.offline or age <= max_days):
            try:
                return parse(cached)
            except NoDataError:
                if conf.offline or age <= ABSENT_DAYS:
                    raise
        if conf.offline:
            raise self.offline_error()

        from .asking import persistently

        try:
            body, result = persistently(self.name, lambda: self._ask(request, parse))
        except SourceError as error:
            if cached is not None:
                return parse(cached)
            if error.cause == "archive_down":
                names = (urlsplit(root).netloc for root in (self.root, *self.mirrors))
                lost = _Host(self.url()).path.with_suffix(".lost")
                lost.write_text(f"{self.name} ({', '.join(names)})", "utf-8")
            raise
        with atomic_path(entry) as temporary:
            temporary.write_bytes(hashlib.sha256(body).digest() + body)
        if isinstance(result, NoDataError):
            raise result
        return result

    @property
    def has_cache(self) -> bool:
        """Whether the cache may hold anything from it. If not, no key need be made."""
        return self._folder.exists()

    def holds(self, keys: Iterable[Any]) -> list[bool]:
        """Return, quickly, whether the cache has a reply for each key of `call`."""
        return list(map(os.path.exists, self._entries(keys)))

    def offline_error(self) -> SourceError:
        """Return the error for a reply that is not cached, when offline."""
        reason = f"offline, and the {self.name} data are not in the cache"
        return SourceError(reason, cause=OFFLINE)

    def _entries(self, keys: Iterable[Any]) -> Iterator[str]:
        url, folder = self.url(), str(self._folder)
        for key in keys:
            yield f"{folder}/{hashlib.sha256(_as_json([url, key]).encode()).hexdigest()}"

    def _ask(
        self, request: Callable[[], bytes], parse: Callable[[bytes], Parsed]
    ) -> tuple[bytes, Parsed | NoDataError]:
        """Return the first valid reply from the root or a mirror, or else their fault."""
        from .asking import describe, is_silence, may_pass

        roots, faults = [self.root, *self.mirrors], {}
        if trial is not None:
            trial.hosts = max(trial.hosts, len(roots))
            roots = roots[: trial.mirror + 1][-1:]
        hosts = {root: _Host(_address(root)) for root in roots}
        for root in sorted(roots, key=lambda root: min(hosts[root].failures, 0)):
            token = _MIRROR_IN_USE.set((self, root))
            try:
                with self._connection():
                    body = self._paced(hosts[root], request)
                try:
                    result: Parsed | NoDataError = parse(body)
                except NoDataError as absence:
                    result = absence
                hosts[root].note_answer()
                return body, result
            except Exception as fault:
                faults[root] = fault
                if may_pass(fault):
                    weight = 3 if is_silence(fault) else 1  # it costs far more time
                    hosts[root].note_failures([describe(fault)[0]] * weight)
            finally:
                _MIRROR_IN_USE.reset(token)
        raise max(map(faults.__getitem__, roots), key=may_pass)

    def _paced(self, host: "_Host", request: Callable[[], bytes]) -> bytes:
        """Ask a host, unless it is down, and keep to the service's rate."""
        if fault := host.reason_to_rest(REST_SECONDS * max(self.patience, 1)):
            raise SourceError(f"{self.name} {fault}", cause="archive_down")
        _noted(b"")
        done = time.monotonic() + self.max_connections / self.max_per_second
        try:
            return _noted(request())
        finally:
            if (early := done - time.monotonic()) > 0:
                time.sleep(early)

    @property
    def _folder(self) -> Path:
        host = safe_filename(urlsplit(self.root).netloc)
        return Path(conf.cache_dir).expanduser() / "downloads" / host

    @contextmanager
    def _connection(self) -> Iterator[None]:
        """Wait for one of the connections that the service allows."""
        if shared_limit is not None:
            with shared_limit(self.root, self.max_connections):
                yield
            return
        import filelock

        while True:
            for slot in range(self.max_connections):
                lock = filelock.FileLock(self._folder / f".connection{slot}")
                with suppress(filelock.Timeout), lock.acquire(blocking=False):
                    yield
                    return
            time.sleep(0.05)


# A cluster's workers share no disk to lock, so they put a semaphore here.
shared_limit: Callable[[str, int], Any] | None = None


@contextmanager
def watching_hosts() -> Iterator[None]:
    """Give every host a fresh chance, and at the end name those that were down."""
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        conf.set_temp("run_dir", folder),
    ):
        try:
            yield
        finally:
            lost = Path(folder).glob("*.lost")
            if down := sorted(one.read_text("utf-8") for one in lost):
                log.warning(
                    "No answer came from %s. Check the network and run the same command "
                    "again, or add --offline to use what is at hand.",
                    " or ".join(down),
                )


class _Host:
    """A host's latest failures, as lines in a file that the processes of a run share."""

    ANSWERED = "answered"  # the first line, once it has

    def __init__(self, url: str) -> None:
        name = hashlib.sha256(f"{conf.cache_dir} {url}".encode()).hexdigest()
        self.path = Path(conf.run_dir or _OWN_FOLDER, name)
        self.path.parent.mkdir(0o700, parents=True, exist_ok=True)

    @property
    def failures(self) -> int:
        """How many came in a row, less `CREDIT` if it answered before them."""
        lines = self._lines()
        return len(lines) - (CREDIT + 1) * (lines[:1] == [self.ANSWERED])

    def note_answer(self) -> None:
        if self.failures != -CREDIT:
            self.path.write_text(f"{self.ANSWERED}\n")

    def note_failures(self, faults: list[str]) -> None:
        with self.path.open("a", encoding="utf-8") as file:
            file.writelines(" ".join(fault.split()) + "\n" for fault in faults)

    def reason_to_rest(self, seconds: float) -> str:
        """Return its last fault if it is being left alone, or else nothing."""
        # More than one request's attempts, so that a single request never decides.
        if self.failures < conf.attempts + 2:
            return ""
        is_recent = time.time() < self.path.stat().st_mtime + seconds
        return "".join(self._lines()[-1:]) if is_recent else ""

    def _lines(self) -> list[str]:
        return self.path.read_text("utf-8").splitlines() if self.path.exists() else []


@dataclass
class Trial:
    """While this is the module's ``trial``, archives ask one host and keep its replies.

    ``mirror`` counts from the root, and ``hosts`` becomes the most that any of them has.
    """

    mirror: int
    hosts: int = 1
    replies: dict[str, list[bytes]] = field(default_factory=dict)


trial: Trial | None = None


def _noted(body: bytes) -> bytes:
    if trial is not None and (in_use := _MIRROR_IN_USE.get()):
        trial.replies.setdefault(urlsplit(in_use[1]).netloc, []).append(body)
    return body


def _address(root: str) -> str:
    mirror = conf.mirror.rstrip("/")
    return f"{mirror}/{root.partition('://')[2]}" if mirror else root


def _read_entry(path: Path) -> tuple[bytes | None, float]:
    """Return a cached reply, unless it is missing or damaged, and its age in days."""
    with suppress(FileNotFoundError):
        stored, age = path.read_bytes(), (time.time() - path.stat().st_mtime) / 86400
        digest, body = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
        if hashlib.sha256(body).digest() == digest:
            return body, age
    return None, math.inf
