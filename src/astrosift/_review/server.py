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
from .decisions import ConflictError, DecisionsFile
from .history import Decision, Entry
from .results_file import ResultsFile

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
    seen: Decision
    key: str = ""


class _Undo(pydantic.BaseModel):
    seen: Decision | None = None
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
        app.get(f"/{self._secret}/decisions/")(self._decided)
        app.put(f"/{self._secret}/decisions/<int:row>")(self._decide)
        app.put(f"/{self._secret}/undo/<int:row>")(self._undo)
        app.register_error_handler(ConflictError, self._conflict)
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
        content = self._decided() | {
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
        # A label typed into the file, in another spelling, may stay as a note changes.
        if change.label not in ("", change.seen.label, *results.classes):
            flask.abort(400, f"The classes are {', '.join(results.classes)}.")
        if not results.listing.drawable[row]:
            flask.abort(400, "A source without data cannot be reviewed.")
        printable = "".join(one if one.isprintable() else " " for one in change.note)
        decided = results.decision_cells(row, Decision(change.label, printable.strip()))
        entry = Entry(results.source_cells(row), decided, change.key)
        self._decisions.record(entry, change.seen)
        return self._decided()

    def _undo(self, row: int) -> Any:
        undo = _Undo.model_validate(flask.request.json)
        self._decisions.undo(self._results.source_cells(row), undo.key, undo.seen)
        return self._decided()

    def _conflict(self, error: ConflictError) -> Any:
        return self._decided() | {"error": str(error)}, 409

    def _decided(self) -> dict[str, Any]:
        known, rows = self._decisions.read(), enumerate(self._results.identities)
        decisions = {
            row: known[identity] for row, identity in rows if identity in known
        }
        return {"decisions": decisions, "notices": self._decisions.take_notices()}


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
