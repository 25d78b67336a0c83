"""Asking a web service: reading its reply, trying again, and saying what went wrong."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import requests
import tenacity
from urllib3.exceptions import InvalidHeader, ProtocolError
from urllib3.exceptions import TimeoutError as ReadTimeoutError
from urllib3.util import Retry

from .._base.config import conf
from .._base.exceptions import SourceError

Result = TypeVar("Result")

MAX_REPLY_BYTES = 256 * 2**20
MAX_RETRY_AFTER = 300


def read_reply(name: str, url: str, form: Any, **options: Any) -> bytes:
    """Return the body of a reply, or raise `requests.HTTPError`."""
    method = "POST" if form else "GET"
    with requests.request(method, url, data=form, stream=True, **options) as response:
        if not response.ok:
            explanation = response.raw.read(4096, decode_content=True)
            raise requests.HTTPError(explanation, response=response)
        body = response.raw.read(MAX_REPLY_BYTES, decode_content=True)
        if response.raw.read(1, decode_content=True):
            raise SourceError(f"{name} sent more than 256 MiB", cause="too_large")
        return bytes(body)


def persistently(name: str, attempt: Callable[[], Result]) -> Result:
    """Repeat an attempt while its fault may pass; then raise `SourceError`."""
    retrying = tenacity.Retrying(
        stop=tenacity.stop_after_attempt(conf.attempts),
        retry=tenacity.retry_if_exception(may_pass),
        wait=_pause,
        reraise=True,
    )
    try:
        return retrying(attempt)
    except SourceError:
        raise
    except Exception as error:
        reason, cause = describe(error)
        raise SourceError(f"{name} {reason}", cause=cause) from error


def is_silence(error: BaseException) -> bool:
    """Return whether a request ran out of time."""
    return isinstance(error, requests.Timeout | TimeoutError | ReadTimeoutError)


def _response(error: BaseException | None) -> requests.Response | None:
    return error.response if isinstance(error, requests.HTTPError) else None


def _is_busy(response: requests.Response) -> bool:
    return response.status_code >= 500 or response.status_code in (408, 429)


def _retry_after(error: BaseException | None) -> float:
    if (response := _response(error)) is not None:
        with suppress(InvalidHeader, KeyError):
            return Retry().parse_retry_after(response.headers["Retry-After"])
    return 0


def may_pass(error: BaseException) -> bool:
    """Return whether a fault is the host's, so that a later try may succeed."""
    if (response := _response(error)) is not None:
        return _is_busy(response) and _retry_after(error) <= MAX_RETRY_AFTER
    return isinstance(error, Exception) and not isinstance(error, SourceError)


def _pause(state: tenacity.RetryCallState) -> float:
    asked = _retry_after(state.outcome.exception() if state.outcome else None)
    return max(asked, conf.retry_wait * 2 ** (state.attempt_number - 1))


def describe(error: Exception) -> tuple[str, str]:
    """Return what the service did, and the cause."""
    if (response := _response(error)) is not None:
        body = next((one for one in error.args if isinstance(one, bytes)), None)
        status = f"HTTP {response.status_code}"
        status += _explanation(response.content if body is None else body)
        if _is_busy(response):
            return f"answered {status}; try again later", "archive_down"
        return f"refused the request with {status}", "archive_refused"
    if is_silence(error):
        return "did not answer in time; try again later", "archive_down"
    if isinstance(error, requests.ConnectionError | ProtocolError):
        reason = "cannot be reached; check the network, or give local files"
        return reason, "archive_down"
    reason = f"sent a reply that cannot be read ({str(error)[:200]}); try again later"
    return reason, "bad_reply"


def _explanation(body: bytes) -> str:
    """Return the service's own words, from JSON or plain text but not from a web page."""
    text = body[:4096].decode(errors="replace")
    with suppress(ValueError, AttributeError):
        values = json.loads(text).values()
        text = ": ".join(value for value in values if isinstance(value, str))
    text = " ".join(text.split())
    is_plain = text and text.isprintable() and not text.startswith("<")
    return f" ({text[:200]})" if is_plain else ""
