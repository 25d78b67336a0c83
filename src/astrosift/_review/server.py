"""Serving the review page to one person, on loopback.

Every address begins with a secret, which no other page can read. It is not a cookie,
since browsers send those to every port of a host.
"""

import logging
import secrets
import socket
from typing import Any

import flask
import pydantic
from werkzeug.exceptions import HTTPException
from werkzeug.serving import WSGIRequestHandler, make_server

from .._base.exceptions import AstrosiftError
from .._report.pages import render
from .decisions import ConflictError, Decision, DecisionsFile, MissingFileError, Placed
from .results_file import ResultsFile
from .sheet import Cells

log = logging.getLogger(__name__)

HOST = "127.0.0.1"
MAX_NOTE = 2000
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}
_REFUSAL = """<!DOCTYPE html><meta name="viewport" content="width=device-width">
<title>astrosift</title><p style="font: 1.2rem system-ui; margin: 2rem">{{ message }}"""


class _Change(pydantic.BaseModel):
    """A decision, the one that the page showed, and a key by which to undo it."""

    label: str
    note: str = pydantic.Field(max_length=MAX_NOTE)
    seen: tuple[str, str]
    key: str = ""


class _Undo(pydantic.BaseModel):
    seen: tuple[str, str]
    key: str


class _QuietHandler(WSGIRequestHandler):
    def log(self, type: str, message: str, *args: Any) -> None:
        """Log no requests, whose addresses hold the secret."""


class ReviewServer:
    """The page, pictures and decisions of one review.

    Attributes
    ----------
    url : str
        The page's address.
    launch_url : str
        An address that leads to the page once. It is the one to start a browser with,
        since other users of a machine can read a program's arguments.
    http : `socketserver.BaseServer`
        The server, already listening.
    """

    def __init__(
        self, results: ResultsFile, decisions: DecisionsFile, port: int = 0
    ) -> None:
        self._results, self._decisions = results, decisions
        self._secret, ticket = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
        self._tickets = [ticket]
        self._changes: dict[tuple[int, str], tuple[Cells, Placed]] = {}
        if not 0 <= port < 2**16:
            raise AstrosiftError(
                f"There is no port {port}. Choose another with --port."
            )
        try:
            listener = socket.create_server((HOST, port))
        except OSError as error:
            raise AstrosiftError(
                f"Cannot listen on port {port}: {error}. Choose another with --port."
            ) from error
        with listener:
            self.http = make_server(
                HOST,
                port,
                self._application(),
                threaded=True,
                request_handler=_QuietHandler,
                fd=listener.fileno(),
            )
            origin = f"http://{HOST}:{listener.getsockname()[1]}"
        self.url, self.launch_url = f"{origin}/{self._secret}/", f"{origin}/{ticket}/"

    def _application(self) -> flask.Flask:
        app = flask.Flask(__name__, static_folder=None)
        app.config.update(TRUSTED_HOSTS=[HOST, "localhost"], MAX_CONTENT_LENGTH=2**16)
        app.before_request(self._admit)
        app.after_request(_with_headers)
        app.register_error_handler(Exception, _refusal)
        app.get(f"/{self._secret}/")(self._page)
        app.get(f"/{self._secret}/pictures/<int:row>")(self._pictures)
        app.put(f"/{self._secret}/decisions/<int:row>")(self._decide)
        app.put(f"/{self._secret}/undo/<int:row>")(self._undo)
        app.register_error_handler(ConflictError, self._conflict)
        app.register_error_handler(
            MissingFileError, lambda why: ({"error": str(why)}, 410)
        )
        return app

    def _admit(self) -> Any:
        request = flask.request
        origin = request.host_url.rstrip("/")  # refuses any other Host: DNS rebinding
        if request.origin not in (None, origin):
            flask.abort(403, "Only the review page itself may ask.")
        key = request.path.split("/")[1].encode()
        if any(secrets.compare_digest(key, one.encode()) for one in self._tickets):
            self._tickets.clear()
            return flask.redirect(f"/{self._secret}/")
        if not secrets.compare_digest(key, self._secret.encode()):
            flask.abort(
                403,
                "This address is out of date, since each review has a new one. Open the "
                "one that astrosift review printed. Saved decisions are not lost.",
            )
        if (request.view_args or {}).get("row", 0) >= len(self._results.identities):
            flask.abort(404, "There is no such row.")
        return None

    def _page(self) -> str:
        results = self._results
        content = {
            "decisions": self._decided(),
            "reviewable": results.listing.drawable.astype(int).tolist(),
            "hasPictures": results.analysis is not None,
            "choices": results.classes,
            "columns": {"path": results.paths},
        }
        return render(
            "review",
            results.listing,
            results.analysis,
            content,
            results=results,
            decisions=self._decisions,
            max_note=MAX_NOTE,
        )

    def _pictures(self, row: int) -> Any:
        return {"panels": self._results.draw(row)}

    def _decide(self, row: int) -> Any:
        results, change = self._results, _Change.model_validate(flask.request.json)
        seen = Decision(*change.seen)
        # A label typed into the file, in another spelling, may stay as a note changes.
        if change.label not in ("", seen.label, *results.classes):
            flask.abort(400, f"The classes are {', '.join(results.classes)}.")
        if not results.listing.drawable[row]:
            flask.abort(400, "A source without data cannot be reviewed.")
        printable = "".join(one if one.isprintable() else " " for one in change.note)
        decided = results.decision_cells(row, Decision(change.label, printable.strip()))
        earlier = self._decisions.record(results.source_cells(row), decided, seen)
        # A request that timed out is sent again, perhaps after it has taken effect.
        self._changes.setdefault((row, change.key), (decided, earlier))
        return {"decisions": self._decided()}

    def _undo(self, row: int) -> Any:
        undo = _Undo.model_validate(flask.request.json)
        if not (change := self._changes.get((row, undo.key))):
            flask.abort(404, "There is no such change.")
        source = self._results.source_cells(row)
        self._decisions.restore(source, *change, Decision(*undo.seen))
        return {"decisions": self._decided()}

    def _conflict(self, error: ConflictError) -> Any:
        return {"error": str(error), "decisions": self._decided()}, 409

    def _decided(self) -> dict[int, Decision]:
        known = self._decisions.read()
        return {
            row: known[identity]
            for row, identity in enumerate(self._results.identities)
            if identity in known
        }


def _with_headers(response: flask.Response) -> flask.Response:
    response.headers.update(_HEADERS)
    return response


def _refusal(error: Exception) -> Any:
    message, status = str(error), 500
    if isinstance(error, HTTPException):
        message, status = str(error.description), error.code or status
    elif isinstance(error, pydantic.ValidationError):
        message, status = (
            f"Send a label, and a note of up to {MAX_NOTE} characters.",
            400,
        )
    else:
        log.error("%s", error, exc_info=log.isEnabledFor(logging.DEBUG))
    if "text/html" in flask.request.accept_mimetypes.values():  # a person is looking
        return flask.render_template_string(_REFUSAL, message=message), status
    return {"error": message}, status
