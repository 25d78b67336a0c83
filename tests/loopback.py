"""An HTTP server on loopback that plays the archives."""

import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Reply:
    body: bytes | str = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    cut_short: bool = False


@dataclass
class Request:
    path: str
    query: dict
    agent: str = ""
    target: str = ""


class LoopbackArchive(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.routes = {}
        self.requests = []

    def route(self, prefix, *replies):
        """Answer "host/path..." with each reply in turn, then always with the last.

        A reply is a Reply, a body, or a function from a Request to either.
        """
        self.routes[f"/{prefix}"] = list(replies)

    def answer(self, request):
        self.requests.append(request)
        matches = [prefix for prefix in self.routes if request.path.startswith(prefix)]
        if not matches:
            return Reply(status=404)
        replies = self.routes[max(matches, key=len)]
        reply = replies.pop(0) if len(replies) > 1 else replies[0]
        reply = reply(request) if callable(reply) else reply
        return reply if isinstance(reply, Reply) else Reply(reply)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address = urlsplit(self.path)
        form = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        query = dict(parse_qsl(address.query) + parse_qsl(form))
        if form:
            query["body"] = form
        reply = self.server.answer(
            Request(address.path, query, self.headers.get("User-Agent"), self.path)
        )
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        self.send_response(reply.status)
        for name, value in {"Content-Length": len(body), **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if reply.cut_short else body)

    do_POST = do_GET

    def log_message(self, *args):
        pass
