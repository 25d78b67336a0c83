"""Polite, cached and checked downloads."""

import hashlib
import json
import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import filelock
import requests
import tenacity
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from .._base.config import conf
from .._base.exceptions import OFFLINE, NoDataError, SourceError
from .._base.files import atomic_path, safe_filename

Parsed = TypeVar("Parsed")

MAX_REPLY_BYTES = 256 * 2**20
MAX_RETRY_AFTER = 300
_ABSENT = b"astrosift: absent"  # cached in place of a reply, so it is known offline
_DIGEST_BYTES = hashlib.sha256().digest_size


@dataclass(frozen=True)
class Archive:
    """A web service, asked through the cache and within its limits.

    A reply is kept only if ``parse`` accepts it. Anything else is tried again, after
    the pause that the service asks for, and in the end raises `SourceError`. To say
    that a valid reply means "not covered", ``parse`` raises `NoDataError`.

    Parameters
    ----------
    name : str
        What to call it in messages.
    root : str
        Its scheme and host, such as ``"https://alasky.cds.unistra.fr"``.
    max_connections : int, optional
        Simultaneous requests allowed, across all the processes that share the cache,
        or across a whole Dask cluster.
    """

    name: str
    root: str
    max_connections: int = 4

    def url(self, path: str = "") -> str:
        """Return the address of ``path``, at ``conf.mirror`` if that is set."""
        if conf.mirror:
            return f"{conf.mirror.rstrip('/')}/{urlsplit(self.root).netloc}{path}"
        return self.root + path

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
            with requests.request(
                "POST" if form else "GET",
                self.url(path),
                params=params,
                data=form,
                timeout=conf.timeout,
                stream=True,
            ) as response:
                if response.status_code in absent:
                    return _ABSENT
                response.raise_for_status()
                body = response.raw.read(MAX_REPLY_BYTES, decode_content=True)
                if response.raw.read(1, decode_content=True):
                    raise SourceError(f"{self.name} sent more than 256 MiB")
                return body

        def parse_reply(body: bytes) -> Parsed:
            if body == _ABSENT:
                raise NoDataError(f"{self.name} has no data for this source")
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
            Returns the reply's bytes. If it raises `requests.HTTPError`, the status
            and ``Retry-After`` are honoured.
        parse, max_days
            As for `get`.
        """
        identity = json.dumps([self.url(), key], sort_keys=True, default=str)
        entry = self._folder / hashlib.sha256(identity.encode()).hexdigest()
        max_days = math.inf if conf.offline else max_days
        if (cached := _read_entry(entry, max_days)) is not None:
            return parse(cached)
        if conf.offline:
            reason = f"offline, and the {self.name} data are not in the cache"
            raise SourceError(reason, cause=OFFLINE)

        def attempt() -> tuple[bytes, Parsed | NoDataError]:
            with self._connection():
                body = request()
            try:
                return body, parse(body)
            except NoDataError as absence:
                return body, absence

        retrying = tenacity.Retrying(
            stop=tenacity.stop_after_attempt(conf.attempts),
            retry=tenacity.retry_if_exception(_may_pass),
            wait=_pause,
            reraise=True,
        )
        try:
            body, result = retrying(attempt)
        except SourceError:
            raise
        except Exception as error:
            raise SourceError(f"{self.name} {_describe(error)}") from error
        with atomic_path(entry) as temporary:
            temporary.write_bytes(hashlib.sha256(body).digest() + body)
        if isinstance(result, NoDataError):
            raise result
        return result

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
        while True:
            for slot in range(self.max_connections):
                lock = filelock.FileLock(self._folder / f".connection{slot}")
                with suppress(filelock.Timeout), lock.acquire(blocking=False):
                    yield
                    return
            time.sleep(0.05)


# A cluster's workers share no disk to lock, so they put a semaphore here.
shared_limit: Callable[[str, int], Any] | None = None


def _read_entry(path: Path, max_days: float) -> bytes | None:
    """Return a cached reply, unless it is missing, too old or damaged."""
    with suppress(FileNotFoundError):
        if time.time() - path.stat().st_mtime > max_days * 86400:
            return None
        stored = path.read_bytes()
        digest, body = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
        if hashlib.sha256(body).digest() == digest:
            return body
    return None


def _retry_after(error: BaseException | None) -> float:
    if isinstance(error, requests.HTTPError) and error.response is not None:
        with suppress(InvalidHeader, KeyError):
            return Retry().parse_retry_after(error.response.headers["Retry-After"])
    return 0


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, requests.HTTPError) and error.response is not None:
        status = error.response.status_code
        busy = status >= 500 or status in (408, 429)
        return busy and _retry_after(error) <= MAX_RETRY_AFTER
    return isinstance(error, Exception) and not isinstance(error, SourceError)


def _pause(state: tenacity.RetryCallState) -> float:
    asked = _retry_after(state.outcome.exception() if state.outcome else None)
    return max(asked, conf.retry_wait * 2 ** (state.attempt_number - 1))


def _describe(error: Exception) -> str:
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"answered HTTP {error.response.status_code}; try again later"
    if isinstance(error, requests.Timeout):
        return f"did not answer within {conf.timeout:g} s; try again later"
    if isinstance(error, requests.ConnectionError):
        return "cannot be reached; check the network, or give local files"
    return f"sent a reply that cannot be read ({str(error)[:200]}); try again later"
