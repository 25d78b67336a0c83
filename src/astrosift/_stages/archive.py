"""Polite, cached and checked downloads."""

import hashlib
import json
import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from .._base.config import conf
from .._base.exceptions import OFFLINE, NoDataError, SourceError
from .._base.files import atomic_path, safe_filename

Parsed = TypeVar("Parsed")

ABSENT_DAYS = 30  # an archive may gain data, or have denied them by mistake
_ABSENT = b"astrosift: absent"  # cached in place of a reply, so it is known offline
_DIGEST_BYTES = hashlib.sha256().digest_size
_MIRROR_IN_USE: ContextVar[tuple["Archive", str] | None] = ContextVar(
    "mirror", default=None
)


@dataclass(frozen=True)
class Archive:
    """A web service, asked through the cache and within its limits.

    A reply is kept only if ``parse`` accepts it. Anything else is tried again, after
    the pause that the service asks for. If that fails too, an outdated reply from the
    cache is used, or else `SourceError` is raised. To say that a valid reply means
    "not covered", ``parse`` raises `NoDataError`.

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
        Other roots with the same service, which are asked whenever ``root`` fails.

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

    def url(self, path: str = "") -> str:
        """Return the address of ``path``, at ``conf.mirror`` if that is set.

        While a request is being tried at one of the `mirrors`, it is the address there.
        """
        in_use = _MIRROR_IN_USE.get()
        root = in_use[1] if in_use and in_use[0] is self else self.root
        if conf.mirror:
            root = f"{conf.mirror.rstrip('/')}/{root.partition('://')[2]}"
        return root + path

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
            from .asking import read_reply

            body = read_reply(self.name, self.url(path), params, form, absent)
            return _ABSENT if body is None else body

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
        identity = json.dumps([self.url(), key], sort_keys=True, default=str)
        entry = self._folder / hashlib.sha256(identity.encode()).hexdigest()
        cached, age = _read_entry(entry)
        if cached is not None and (conf.offline or age <= max_days):
            try:
                return parse(cached)
            except NoDataError:
                if conf.offline or age <= ABSENT_DAYS:
                    raise
        if conf.offline:
            reason = f"offline, and the {self.name} data are not in the cache"
            raise SourceError(reason, cause=OFFLINE)

        from .asking import persistently

        try:
            body, result = persistently(self.name, lambda: self._ask(request, parse))
        except SourceError:
            if cached is None:
                raise
            return parse(cached)
        with atomic_path(entry) as temporary:
            temporary.write_bytes(hashlib.sha256(body).digest() + body)
        if isinstance(result, NoDataError):
            raise result
        return result

    def _ask(
        self, request: Callable[[], bytes], parse: Callable[[bytes], Parsed]
    ) -> tuple[bytes, Parsed | NoDataError]:
        """Return the first valid reply from the root or a mirror, or the root's fault."""
        faults = []
        for root in self.root, *self.mirrors:
            token = _MIRROR_IN_USE.set((self, root))
            try:
                with self._connection():
                    body = request()
                try:
                    return body, parse(body)
                except NoDataError as absence:
                    return body, absence
            except Exception as fault:
                faults.append(fault)
            finally:
                _MIRROR_IN_USE.reset(token)
        raise faults[0]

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


def _read_entry(path: Path) -> tuple[bytes | None, float]:
    """Return a cached reply, unless it is missing or damaged, and its age in days."""
    with suppress(FileNotFoundError):
        stored, age = path.read_bytes(), (time.time() - path.stat().st_mtime) / 86400
        digest, body = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
        if hashlib.sha256(body).digest() == digest:
            return body, age
    return None, math.inf
