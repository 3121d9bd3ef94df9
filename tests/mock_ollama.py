"""A stand-in for a model server on loopback, and made-up recordings, for the tests of the core."""

import hashlib
import json
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from course_runtime.replies.recordings import Recording

WEIGHTS = "ab" * 32
WINDOW = 4096
LOGIN_PAGE = "<!DOCTYPE html><html><title>Campus Wi-Fi</title><script>go()</script><p>Sign in</p></html>"
ADD = {
    "name": "add",
    "description": "Add two numbers.",
    "parameters": {
        "type": "object",
        "required": ["a", "b"],
        "properties": {"a": {"type": "integer"}, "b": {"type": "integer"}},
    },
}


class MockOllama:
    def __init__(self):
        self.url = ""
        self.models = {}  # name -> what /api/show says
        self.message = {"content": "Hello."}  # what /api/chat says
        self.canned = {}  # path -> (status, body), in place of the usual answer
        self.blobs = {}
        self.seen = []

    def has(self, name, capabilities=("completion", "tools"), template="", parameters=None):
        lines = [
            f"{key:<30} {json.dumps(value)}"
            for key, values in (parameters or {}).items()
            for value in (values if isinstance(values, list) else [values])
        ]
        self.models[name] = {
            "capabilities": list(capabilities),
            "template": template,
            "parameters": "\n".join(lines),
            "modelfile": f"# FROM {name}:latest\n\nFROM C:\\models\\blobs\\sha256-{WEIGHTS}\n",
            "model_info": {},
        }

    def bodies(self, path):
        return [json.loads(body) for seen, body in self.seen if seen == path]

    def answer(self, path, raw):
        self.seen.append((path, raw))
        if path in self.canned:
            return self.canned[path]
        if path.startswith("/api/blobs/"):
            digest = "sha256:" + hashlib.sha256(raw).hexdigest()
            self.blobs[digest] = raw
            return (201 if path.endswith(digest) else 400), ""
        body = json.loads(raw or "{}")
        name = body.get("model", "").removesuffix(":latest")
        if path == "/api/show":
            known = name in self.models
            return (200, self.models[name]) if known else (404, {"error": f"model '{name}' not found"})
        if path == "/api/ps":
            return 200, {"models": [{"model": f"{n}:latest", "context_length": WINDOW} for n in self.models]}
        if path == "/api/chat" and body.get("truncate") is False and len(raw) // 4 > WINDOW:
            return 400, {"error": "the input length exceeds the context length"}  # by default it is cut
        if path == "/api/chat":
            return 200, {"message": {"role": "assistant"} | self.message, "done": True, "done_reason": "stop"}
        if path == "/api/pull":
            self.has(name)
            layer = [{"status": "pulling layer", "total": 2000, "completed": done} for done in (0, 900, 2000)]
            return 200, [{"status": "pulling manifest"}, *layer, {"status": "success"}]
        if path == "/api/create":  # from 0.34.1, Ollama takes a GGUF file as it is, and converts nothing
            held = self.blobs | {f"sha256:{WEIGHTS}": b"GGUF"}
            if "quantize" in body or not all(
                held.get(x, b"").startswith(b"GGUF") for x in body["files"].values()
            ):
                return 200, [{"error": "only GGUF files that were uploaded can be imported"}]
            self.has(name, template=body["template"], parameters=body["parameters"])
            return 200, [{"status": "writing manifest"}, {"status": "success"}]
        return 404, "404 page not found"


@contextmanager
def serving(kind=MockOllama, tls=None):
    mock = kind()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            status, body = mock.answer(self.path, self.rfile.read(int(self.headers.get("Content-Length", 0))))
            if status is None:  # the server dies without a word
                return
            lines = body if isinstance(body, list) else [body]
            data = (body if isinstance(body, str) else "\n".join(map(json.dumps, lines))).encode()
            self.send_response(status)
            self.send_header("Content-Type", "text/html" if isinstance(body, str) else "application/json")
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

        do_GET = do_POST

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        mock.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        yield mock
        server.shutdown()


@contextmanager
def silent_port(listening=False):
    """An address of our own that refuses connections, or takes them and never answers."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        if listening:
            held.listen()
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


def exchange(question, content="", *, request=None, **reply):
    asked = {"messages": [{"role": "user", "content": question}], "options": {"temperature": 0}}
    return {
        "request": asked | (request or {}),
        "reply": {"content": content, "input_tokens": 7, "output_tokens": 3} | reply,
    }


def fake_recording(lesson, *exchanges, client="ollama"):
    """Lay a recording in the working folder, where it wins over the shipped one."""
    Path("notebooks").mkdir(exist_ok=True)
    path = Path(f"data/recordings/{lesson}.json")
    clock = "2026-01-02T03:04:05+00:00"
    about = {"model": "ollama:fake", "client": client, "capabilities": ["tools"], "clock": clock}
    Recording(**about, exchanges=list(exchanges)).save(path)
    return path
