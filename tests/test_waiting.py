"""A live reply in a real kernel: it shows as it arrives, and Interrupt stops it at the model's server."""

import json
import os
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from jupyter_client.manager import KernelManager

from course_cli.running import ThisPython

PATIENCE = 120  # seconds
START = """
from langchain.agents import create_agent
from course_utils import get_model
from course_utils import setup
setup("00_setup", recordings="smollm3")
model = get_model()
agent = create_agent(model)
"""


class SlowEngine(BaseHTTPRequestHandler):
    """Writes a word at a time, until the test lets it finish or its client leaves."""

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()
        event = {"choices": [{"delta": {"content": "word "}}]}
        try:
            while not self.server.finish.wait(0.1):
                self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())
            self.wfile.write(b'data: {"choices": [{"delta": {}, "finish_reason": "stop"}]}\n\n')
        except ConnectionError:
            self.server.left.set()

    def log_message(self, *words):
        pass


@pytest.fixture(scope="module")
def running():
    with ThreadingHTTPServer(("127.0.0.1", 0), SlowEngine) as engine:
        threading.Thread(target=engine.serve_forever, daemon=True).start()
        env = {
            "COURSE_MODEL": "recorded+local",
            "COURSE_SERVICES": "sample",
            "COURSE_ENGINE_URL": f"http://127.0.0.1:{engine.server_port}",
            "COURSE_ENGINE_API_KEY": "the-class-key",
        }
        kernel = KernelManager(kernel_spec_manager=ThisPython())
        kernel.start_kernel(env=os.environ | env)
        client = kernel.client()
        client.start_channels()
        try:
            client.wait_for_ready(PATIENCE)
            assert client.execute_interactive(START, timeout=PATIENCE)["content"]["status"] == "ok"
            yield engine, kernel, client
        finally:
            client.stop_channels()
            kernel.shutdown_kernel(now=True)
            engine.shutdown()


def start(running, code):
    engine, _, client = running
    engine.finish, engine.left = threading.Event(), threading.Event()
    cell = client.execute(code, stop_on_error=False)
    wait_for(client, cell, lambda text: "The live model is writing: word word" in text)
    return cell


def wait_for(client, cell, wanted):
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        message = client.get_iopub_msg(timeout=PATIENCE)
        text = message["content"].get("data", {}).get("text/plain")
        if message["parent_header"].get("msg_id") == cell and text is not None and wanted(text):
            return
    raise AssertionError("the cell never showed it")


def test_a_slow_reply_shows_in_its_own_cell_and_the_line_is_then_cleared(running):
    engine, _, client = running
    cell = start(running, "reply = model.invoke('Count for ever.')")
    engine.finish.set()
    wait_for(client, cell, lambda text: text == "")
    assert client.get_shell_msg(timeout=PATIENCE)["content"]["status"] == "ok"


@pytest.mark.parametrize(
    "code",
    [
        "model.invoke('Count for ever.')",
        "agent.invoke({'messages': 'Count for ever.'})",
        "for _ in agent.stream({'messages': 'Count for ever.'}, stream_mode='messages'): pass",
        "await agent.ainvoke({'messages': 'Count for ever.'})",
    ],
)
def test_interrupt_stops_the_generation(running, code):
    engine, kernel, client = running
    start(running, code)
    kernel.interrupt_kernel()
    try:
        assert engine.left.wait(PATIENCE)
    finally:
        engine.finish.set()
    assert client.get_shell_msg(timeout=PATIENCE)["content"]["status"] == "error"
