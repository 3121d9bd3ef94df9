"""A stand-in for Hugging Face's hub, and for the storage server to which it redirects large files."""

import hashlib
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from huggingface_hub import constants, file_download

from course_runtime.engine import process
from course_utils import embedded

COMMIT = "c0" * 20


class Hub:
    """Any file that is not published is refused. `faults` spoil the next downloads, one each."""

    def __init__(self, monkeypatch):
        self.monkeypatch = monkeypatch
        self.url = self.storage = ""
        self.files, self.faults, self.seen = {}, [], []

    def publish(self, repository, files, revision="main"):
        self.files |= {f"/{repository}/resolve/{revision}/{name}": data for name, data in files.items()}

    def pin(self, source, files):
        """Publish small files in place of a source's real ones, and make the course expect their digests."""
        assert files.keys() == source.files.keys()
        self.publish(source.repository, files, source.revision)
        for name, data in files.items():
            self.monkeypatch.setitem(source.files, name, hashlib.sha256(data).hexdigest())

    def downloads(self):
        return [request for request in self.seen if request.method == "GET" and request.sent]

    def answer(self, request):
        if (data := self.files.get(request.path)) is None:
            return 403, {}, b"Forbidden"
        about = {"X-Repo-Commit": COMMIT, "Accept-Ranges": "bytes"}
        if request.path.endswith(".json"):  # git holds a small file itself
            about["ETag"] = f'"{hashlib.sha1(b"blob %d" % len(data) + bytes(1) + data).hexdigest()}"'
        elif not request.at_storage:
            about["X-Linked-Etag"] = f'"{hashlib.sha256(data).hexdigest()}"'
            about |= {"X-Linked-Size": len(data), "Location": self.storage + request.path}
            return 302, about, b"Found"
        elif "Authorization" in request.headers:
            return 400, {}, b"A signed address takes no other authorization."
        if request.method == "HEAD":
            return 200, about, data

        request.sent, fault = True, self.faults.pop(0) if self.faults else ""
        if fault == "down":
            return 503, {}, b"Unavailable"
        if fault == "login page":
            return 200, {"Content-Type": "text/html"}, b"<html>Sign in</html>"
        status, size = 200, len(data)
        if (asked := re.fullmatch(r"bytes=(\d+)-", request.headers["Range"] or "")) and fault != "no ranges":
            if (start := int(asked[1])) >= size:
                return 416, {"Content-Range": f"bytes */{size}"}, b""
            status, data, about["Content-Range"] = 206, data[start:], f"bytes {start}-{size - 1}/{size}"
        spoiled = {"cut": data[: len(data) // 2], "wrong bytes": data[::-1]}
        return status, about | {"Content-Length": len(data)}, spoiled.get(fault, data)


@contextmanager
def listening(hub, at_storage, tls=None):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            request = SimpleNamespace(
                method=self.command, path=self.path, headers=self.headers, at_storage=at_storage, sent=False
            )
            hub.seen.append(request)
            status, headers, body = hub.answer(request)
            self.send_response(status)
            for name, value in ({"Content-Length": len(body)} | headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

        do_HEAD = do_GET

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server.server_port
        server.shutdown()


@pytest.fixture(name="hub")
def hub_fixture(tmp_path, monkeypatch):
    """The only hub, and an empty cache. Engines that the test starts end with it."""
    hub = Hub(monkeypatch)
    with listening(hub, False) as port, listening(hub, True) as storage:
        hub.url, hub.storage = f"http://127.0.0.1:{port}", f"http://localhost:{storage}"
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        monkeypatch.setenv("HF_TOKEN", "hf_a1b2c3d4e5f6")
        monkeypatch.setenv("COURSE_CACHE_DIR", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "DOWNLOAD_CHUNK_SIZE", 1000)  # the files here are small
        monkeypatch.setattr(file_download, "time", SimpleNamespace(sleep=lambda seconds: None))  # retries
        yield hub
        monkeypatch.setenv("COURSE_CACHE_DIR", str(tmp_path / "cache"))
        for engine in process.running(embedded.store()):
            engine.stop()
