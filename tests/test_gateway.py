"""The address of `course engine serve`, before a stand-in for llama.cpp that writes a call as text."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from langchain_openai import ChatOpenAI

from course_runtime.engine.process import Engine
from course_runtime.gateway import Gateway
from course_utils.providers import live

KEY = "the-class-key"
ADD = {"type": "function", "function": {"name": "add", "parameters": {"type": "object"}}}
BARE = '{"name": "add", "arguments": {"a": 1}}'


class Llama(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        self.server.seen.append(body)
        self.send_response(200 if self.headers["Authorization"] == f"Bearer {KEY}" else 401)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        call = {"index": 0, "function": {"name": "add", "arguments": '{"a": 1}'}}
        delta = {"tool_calls": [call]} if body.get("tool_choice") == "required" else {"content": BARE}
        event = {"choices": [{"index": 0, "delta": delta, "finish_reason": "stop"}]}
        self.wfile.write(f"data: {json.dumps(event)}\n\ndata: [DONE]\n\n".encode())

    def log_message(self, *args):
        pass


@pytest.fixture
def served():
    with ThreadingHTTPServer(("127.0.0.1", 0), Llama) as llama:
        llama.seen = []
        threading.Thread(target=llama.serve_forever, daemon=True).start()
        engine = Engine(f"http://127.0.0.1:{llama.server_port}", KEY)
        with Gateway(engine, live.on_engine("", lambda: engine), str, 0) as gateway:
            yield gateway.url, llama.seen
        llama.shutdown()


def post(url, key, **body):
    body = {"messages": [{"role": "user", "content": "Add."}], "tools": [ADD]} | body
    headers = {"Authorization": f"Bearer {key}"}
    return httpx.post(f"{url}/v1/chat/completions", json=body, headers=headers, trust_env=False), body


@pytest.mark.parametrize("streaming", [False, True])
def test_a_plain_client_gets_a_call_where_the_model_wrote_one_as_text(served, streaming):
    client = httpx.Client(trust_env=False)
    model = ChatOpenAI(base_url=f"{served[0]}/v1", api_key=KEY, streaming=streaming, http_client=client)
    reply = model.bind_tools([ADD]).invoke("Add.")
    assert (reply.text, [(c["name"], c["args"]) for c in reply.tool_calls]) == ("", [("add", {"a": 1})])


@pytest.mark.parametrize("more", [{"tools": []}, {"lora": [{"id": 0, "scale": 0}]}])
def test_a_request_that_needs_no_repair_reaches_the_engine_unchanged(served, more):
    answer, body = post(served[0], KEY, **more)
    assert served[1] == [body] and json.dumps(BARE) in answer.text


@pytest.mark.parametrize("key", ["last-years-key", KEY[:-1]])
def test_the_gateway_does_not_lend_its_key(served, key):
    assert post(served[0], key)[0].status_code == 401
