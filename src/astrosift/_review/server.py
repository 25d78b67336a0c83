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
from .decisions import ConflictError, Decision, DecisionsFile, Entry
from .results_file import ResultsFile

log = logging.getLogger(__name__)

HOST = "127.0.0.1"
MAX_NOTE = 2000
_OTHER_PORT = "Choose another with --port."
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
        secret, ticket = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
        app = _application(results, decisions, secret, [ticket])
        if not 0 <= port < 2**16:
            raise AstrosiftError(f"There is no port {port}. {_OTHER_PORT}")
        try:
            listener = socket.create_server((HOST, port))
        except OSError as error:
            message = f"Cannot listen on port {port}: {error}. {_OTHER_PORT}"
            raise AstrosiftError(message) from error
        with listener:
            origin = f"http://{HOST}:{listener.getsockname()[1]}"
            fd = listener.fileno()
            self.http = make_server(
                HOST, port, app, threaded=True, request_handler=_QuietHandler, fd=fd
            )
        self.url, self.launch_url = f"{origin}/{secret}/", f"{origin}/{ticket}/"


def _application(
    results: ResultsFile, decisions: DecisionsFile, secret: str, tickets: list[str]
) -> flask.Flask:
    app, request = flask.Flask(__name__, static_folder=None), flask.request
    app.config.update(TRUSTED_HOSTS=[HOST, "localhost"], MAX_CONTENT_LENGTH=2**16)
    app.after_request(_with_headers)
    app.register_error_handler(Exception, _refusal)

    @app.before_request
    def admit() -> Any:
        origin = request.host_url.rstrip("/")  # refuses any other Host: DNS rebinding
        if request.origin not in (None, origin):
            flask.abort(403, "Only the review page itself may ask.")
        key = request.path.split("/")[1].encode()
        if any(secrets.compare_digest(key, one.encode()) for one in tickets):
            tickets.clear()
            return flask.redirect(f"/{secret}/")
        if not secrets.compare_digest(key, secret.encode()):
            flask.abort(
                403,
                "This address is out of date, since each review has a new one. Open the "
                "one that astrosift review printed. Saved decisions are not lost.",
            )
        if (request.view_args or {}).get("row", 0) >= len(results.identities):
            flask.abort(404, "There is no such row.")
        return None

    @app.get(f"/{secret}/")
    def page() -> str:
        content = decided() | {
            "hasPictures": results.analysis is not None,
            "choices": results.classes,
            "columns": {"path": results.paths},
        }
        context = {"results": results, "decisions": decisions, "max_note": MAX_NOTE}
        return render("review", results.listing, results.analysis, content, **context)

    @app.get(f"/{secret}/pictures/<int:row>")
    def pictures(row: int) -> Any:
        return {"panels": results.draw(row)}

    @app.get(f"/{secret}/decisions/")
    def decided() -> dict[str, Any]:
        known, rows = decisions.read(), enumerate(results.identities)
        by_row = {row: known[identity] for row, identity in rows if identity in known}
        return {"decisions": by_row, "notices": decisions.take_notices()}

    @app.put(f"/{secret}/decisions/<int:row>")
    def decide(row: int) -> Any:
        change = _Change.model_validate(request.json)
        # A label typed into the file, in another spelling, may stay as a note changes.
        if change.label not in ("", change.seen.label, *results.classes):
            flask.abort(400, f"The classes are {', '.join(results.classes)}.")
        if not results.listing.drawable[row]:
            flask.abort(400, "A source without data cannot be reviewed.")
        printable = "".join(one if one.isprintable() else " " for one in change.note)
        cells = results.decision_cells(row, Decision(change.label, printable.strip()))
        entry = Entry(results.source_cells(row), cells, change.key)
        decisions.record(entry, change.seen)
        return decided()

    @app.put(f"/{secret}/undo/<int:row>")
    def undo(row: int) -> Any:
        change = _Undo.model_validate(request.json)
        decisions.undo(results.source_cells(row), change.key, change.seen)
        return decided()

    @app.errorhandler(ConflictError)
    def conflict(error: ConflictError) -> Any:
        return decided() | {"error": str(error)}, 409

    return app


def _with_headers(response: flask.Response) -> flask.Response:
    response.headers.update(_HEADERS)
    return response


def _refusal(error: Exception) -> Any:
    message, status = str(error), 500
    if isinstance(error, HTTPException):
        message, status = str(error.description), error.code or status
    elif isinstance(error, pydantic.ValidationError):
        message = f"Send a label, and a note of up to {MAX_NOTE} characters."
        status = 400
    else:
        log.error("%s", error, exc_info=log.isEnabledFor(logging.DEBUG))
    if "text/html" in flask.request.accept_mimetypes.values():  # a person is looking
        return flask.render_template_string(_REFUSAL, message=message), status
    return {"error": message}, status
