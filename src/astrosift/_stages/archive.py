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
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, TypeVar
from urllib.parse import urlsplit

from .._base.config import conf
from .._base.exceptions import OFFLINE, NoDataError, SourceError
from .._base.files import atomic_path, safe_filename
from .._base.version import __version__

log = logging.getLogger(__name__)

Parsed = TypeVar("Parsed")
Request = Callable[[], bytes]

MAX_REPLY_BYTES = 256 * 2**20
MAX_RETRY_AFTER = 300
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
_IN_USE: ContextVar[tuple["Archive", str] | None] = ContextVar("mirror", default=None)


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
        in_use = _IN_USE.get()
        return _address(in_use[1] if in_use and in_use[0] is self else self.root) + path

    def request(
        self, path: str, params: Any = None, *, form: Any = None, **headers: str
    ) -> bytes:
        """Return the body of one uncached reply, for the ``request`` of a `call`."""
        import requests

        # Connecting takes less time than any answer. 10 s is astropy's own wait.
        connect, answer = (
            max(share * conf.timeout, min(conf.timeout, 10))
            for share in (1 / 6, self.patience)
        )
        headers["User-Agent"] = self.user_agent
        with requests.request(
            "POST" if form else "GET",
            self.url(path),
            params=params,
            data=form,
            headers=headers,
            timeout=(connect, answer),
            stream=True,
        ) as response:
            read = partial(response.raw.read, decode_content=True)
            if not response.ok:
                raise requests.HTTPError(read(4096), response=response)
            body = bytes(read(MAX_REPLY_BYTES))
            if read(1):
                reason = f"{self.name} sent more than 256 MiB"
                raise SourceError(reason, cause="too_large")
        return _noted(body)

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
        request: Request,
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
        try:
            body, result = self._ask(request, parse)
        except SourceError as error:
            if cached is not None:
                return parse(cached)
            if error.cause == "archive_down":
                names = (urlsplit(root).netloc for root in (self.root, *self.mirrors))
                lost = _Host(self.root).path.with_suffix(".lost")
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
        self, request: Request, parse: Callable[[bytes], Parsed], attempt: int = 1
    ) -> tuple[bytes, Parsed | NoDataError]:
        """Return the first valid reply from the root or a mirror, or try them again."""
        hosts, errors = [_Host(root) for root in (self.root, *self.mirrors)], {}
        if trial is not None:
            trial.hosts = max(trial.hosts, len(hosts))
            hosts = hosts[: trial.mirror + 1][-1:]
        for host in sorted(hosts, key=lambda host: min(host.failures, 0)):
            try:
                with self._connection(host):
                    body = _noted(request())
                try:
                    result: Parsed | NoDataError = parse(body)
                except NoDataError as absence:
                    result = absence
                host.note_answer()
                return body, result
            except Exception as error:
                errors[host] = error
                host.note_failure(_diagnose(error))
        worst = max((errors[x] for x in hosts), key=lambda x: _diagnose(x).weight > 0)
        if isinstance(worst, SourceError):
            raise worst
        fault = _diagnose(worst)
        if not fault.weight or attempt >= conf.attempts:
            raise SourceError(f"{self.name} {fault.what}", cause=fault.cause) from worst
        time.sleep(max(fault.pause, conf.retry_wait * 2 ** (attempt - 1)))
        return self._ask(request, parse, attempt + 1)

    @contextmanager
    def _connection(self, host: "_Host") -> Iterator[None]:
        """Point `url` at a host, unless it is down, and keep to the service's limits."""
        slots = self.root, self.max_connections
        with shared_limit(*slots) if shared_limit else self._free_slot():
            if fault := host.reason_to_rest(REST_SECONDS * max(self.patience, 1)):
                raise SourceError(f"{self.name} {fault}", cause="archive_down")
            done = time.monotonic() + self.max_connections / self.max_per_second
            token = _IN_USE.set((self, host.root))
            try:
                _noted(b"")  # so that a trial names the host, even if it is silent
                yield
            finally:
                _IN_USE.reset(token)
                if (early := done - time.monotonic()) > 0:
                    time.sleep(early)

    def _free_slot(self) -> AbstractContextManager[Any]:
        """Wait for one of the connections that the service allows, and lock it."""
        import filelock

        while True:
            for slot in range(self.max_connections):
                lock = filelock.FileLock(self._folder / f".connection{slot}")
                with suppress(filelock.Timeout):
                    return lock.acquire(blocking=False)
            time.sleep(0.05)

    @property
    def _folder(self) -> Path:
        host = safe_filename(urlsplit(self.root).netloc)
        return Path(conf.cache_dir).expanduser() / "downloads" / host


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


class _Fault(NamedTuple):
    """What a host did, in place of giving a valid reply."""

    what: str
    cause: str = "archive_down"
    weight: int = 1  # as how many failures it counts; 0 if no later try can succeed
    pause: float = 0  # the seconds for which it asks to be left alone


def _diagnose(error: Exception) -> _Fault:
    import requests
    from urllib3 import Retry, exceptions

    if isinstance(error, SourceError):
        return _Fault(str(error), error.cause, weight=0)
    if isinstance(error, requests.HTTPError) and (reply := error.response) is not None:
        body = next((one for one in error.args if isinstance(one, bytes)), None)
        status = f"HTTP {reply.status_code}"
        status += _explanation(reply.content if body is None else body)
        if reply.status_code < 500 and reply.status_code not in (408, 429):
            return _Fault(f"refused the request with {status}", "archive_refused", 0)
        pause = 0.0
        with suppress(exceptions.InvalidHeader, KeyError):
            pause = Retry().parse_retry_after(reply.headers["Retry-After"])
        what = f"answered {status}; try again later"
        return _Fault(what, weight=int(pause <= MAX_RETRY_AFTER), pause=pause)
    if isinstance(error, requests.Timeout | TimeoutError | exceptions.TimeoutError):
        # Silence costs far more time than any other fault.
        return _Fault("did not answer in time; try again later", weight=3)
    if isinstance(error, requests.ConnectionError | exceptions.ProtocolError):
        return _Fault("cannot be reached; check the network, or give local files")
    what = f"sent a reply that cannot be read ({str(error)[:200]}); try again later"
    return _Fault(what, "bad_reply")


def _explanation(body: bytes) -> str:
    """Return the service's own words, from JSON or plain text but not from a web page."""
    text = body[:4096].decode(errors="replace")
    with suppress(ValueError, AttributeError):
        values = json.loads(text).values()
        text = ": ".join(value for value in values if isinstance(value, str))
    text = " ".join(text.split())
    is_plain = text and text.isprintable() and not text.startswith("<")
    return f" ({text[:200]})" if is_plain else ""


class _Host:
    """A host's latest failures, as lines in a file that the processes of a run share."""

    ANSWERED = "answered"  # the first line, once it has

    def __init__(self, root: str) -> None:
        name = hashlib.sha256(f"{conf.cache_dir} {_address(root)}".encode()).hexdigest()
        self.root, self.path = root, Path(conf.run_dir or _OWN_FOLDER, name)
        self.path.parent.mkdir(0o700, parents=True, exist_ok=True)

    @property
    def failures(self) -> int:
        """How many came in a row, less `CREDIT` if it answered before them."""
        lines = self._lines()
        return len(lines) - (CREDIT + 1) * (lines[:1] == [self.ANSWERED])

    def note_answer(self) -> None:
        if self.failures != -CREDIT:
            self.path.write_text(f"{self.ANSWERED}\n")

    def note_failure(self, fault: _Fault) -> None:
        with self.path.open("a", encoding="utf-8") as file:
            file.write((" ".join(fault.what.split()) + "\n") * fault.weight)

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
    if trial is not None and (in_use := _IN_USE.get()):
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
