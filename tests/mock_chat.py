"""A live model that streams, in Ollama's protocol and in OpenAI's. It also plays a class's engine."""

import json
import os
import select
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

KEY = "sk-proj-A1b2C3d4E5f6G7h8"
PATIENCE = 60  # seconds. Only a test that fails waits this long.


class Talker(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.seen = []  # (path, body) of each chat request
        self.keys = []  # and the key that came with it
        self.calls = []  # (name, arguments as text), which follow the words "Li" and "ve."
        self.refusal = None  # (status, reason), in place of any reply
        self.ending = "stop"  # a finish reason, "error", or None to break off
        self.go_on, self.left = threading.Event(), threading.Event()
        self.go_on.set()  # clear it to hold each reply after its first word

    def choose(self, provider, prefix=""):
        os.environ.update(OLLAMA_HOST=self.url, OPENAI_BASE_URL=self.url + "/v1", OPENAI_API_KEY=KEY)
        os.environ.update(COURSE_ENGINE_URL=self.url, COURSE_ENGINE_API_KEY=KEY)
        os.environ["COURSE_MODEL"] = prefix + ("local" if provider == "local" else f"{provider}:tiny")


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        mock, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/api/show":
            return self.begin(200, {"capabilities": ["completion", "tools"], "model_info": {}})
        mock.seen.append((self.path, body))
        mock.keys.append(self.headers.get("Authorization", "").removeprefix("Bearer "))
        self.native = self.path == "/api/chat"
        if refusal := mock.refusal or self.broken_rule(body["messages"]):
            return self.begin(refusal[0], self.error(refusal[1]))
        with suppress(ConnectionError):
            self.begin(200)
            self.say({"role": "assistant", "content": "Li"})
            while not mock.go_on.wait(0.01):
                if select.select([self.connection], [], [], 0)[0]:
                    return mock.left.set()
            self.say({"content": "ve."})
            for index, (name, text) in enumerate(mock.calls):
                function = {"name": name, "arguments": json.loads(text) if self.native else text}
                self.say({"tool_calls": [{"index": index, "id": f"id{index}", "function": function}]})
            if mock.ending == "error":
                self.write(self.error("The runner crashed"))
            elif mock.ending:
                self.say({}, mock.ending)

    def broken_rule(self, messages):
        waiting = []
        for message in messages:
            calls = message.get("tool_calls") or []
            if any(isinstance(call["function"]["arguments"], dict) != self.native for call in calls):
                return 400, "Arguments are an object in Ollama's protocol, and text in OpenAI's."
            if message["role"] == "tool" and not self.native and message["tool_call_id"] not in waiting:
                return 400, "A result must answer a call of the message before it."
            waiting = waiting if message["role"] == "tool" else [call.get("id") for call in calls]
        return None

    def error(self, reason):
        return {"error": reason if self.native else {"message": reason}}

    def begin(self, status, body=None):
        self.send_response(status)
        self.send_header("Content-Type", "application/json" if body else "text/event-stream")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode() if body else b"")

    def say(self, delta, reason=None):
        if self.native:
            end = {"done": True, "done_reason": reason, "total_duration": 5} if reason else {"done": False}
            self.write({"model": "tiny", "message": {"role": "assistant", "content": ""} | delta} | end)
        else:
            head = {"id": "1", "object": "chat.completion.chunk", "created": 1, "model": "tiny"}
            self.write(head | {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]})

    def write(self, event):
        self.wfile.write(
            (f"{json.dumps(event)}\n" if self.native else f"data: {json.dumps(event)}\n\n").encode()
        )

    def log_message(self, *args):
        pass


@pytest.fixture(name="talker")
def talker_fixture(clean_slate):
    with Talker() as mock:
        threading.Thread(target=mock.serve_forever, args=[0.01], daemon=True).start()
        yield mock
        mock.go_on.set()
        mock.shutdown()
