"""A loopback stand-in for a live service, whose replies a test writes."""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pytest

from course_runtime import http_client
from course_utils import call
from course_utils.tools import papers

KEY = "tvly-a1b2c3d4e5f6"


def use(tool, value):
    """The ToolMessage that a one-argument tool gives."""
    return tool.invoke(call(tool.name, **{next(iter(tool.args)): value}))


def reply(body=b"", status=200, headers=None):
    data = body if isinstance(body, bytes) else json.dumps(body).encode()

    def send(handler):
        handler.send_response(status)
        for name, value in ({"Content-Length": str(len(data))} | (headers or {})).items():
            handler.send_header(name, value)
        handler.end_headers()
        handler.wfile.write(data)

    return send


def stall(handler):
    handler.server.done.wait(30)


def trickle(handler):
    handler.send_response(200)
    handler.end_headers()
    while not handler.server.done.wait(0.02):
        handler.wfile.write(b" ")


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        query = dict(parse_qsl(urlsplit(self.path).query))
        self.server.seen.append(SimpleNamespace(query=query, body=body, headers=self.headers))
        replies = self.server.replies
        with suppress(OSError):
            (replies.pop(0) if len(replies) > 1 else replies[0])(self)

    do_POST = do_GET

    def log_message(self, *args):
        pass


@pytest.fixture(name="live")
def live_fixture(monkeypatch):
    """Every live service is this mock. It gives `replies` in order, then repeats the last.

    The tools' sleeps take no time: they move a clock forward, and are noted in `waits`.
    """
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.replies, server.seen, server.waits, server.done = [], [], [], threading.Event()
    server.url = f"http://127.0.0.1:{server.server_address[1]}"
    for name in ("TAVILY", "ARXIV", "WEATHER", "GEOCODING"):
        monkeypatch.setenv(f"COURSE_{name}_URL", server.url)
    monkeypatch.setenv("COURSE_MODEL", "ollama:unused")
    monkeypatch.setenv("COURSE_SERVICES", "live")
    monkeypatch.setenv("TAVILY_API_KEY", KEY)
    clock = SimpleNamespace(sleep=server.waits.append, monotonic=lambda: time.monotonic() + sum(server.waits))
    monkeypatch.setattr(http_client, "time", clock)
    monkeypatch.setattr(papers, "time", clock)
    monkeypatch.setattr(papers, "cache", {})
    server.clock = clock
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.done.set()
    server.shutdown()
    server.server_close()
