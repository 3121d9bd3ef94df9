"""The chat panel in a real kernel, whose text box is driven in the way that the browser drives it."""

import time
from contextlib import suppress
from queue import Empty

import pytest
from jupyter_client.manager import KernelManager

from course_cli.running import ThisPython, private_address

PATIENCE = 120  # seconds
SLOW_AGENT = """
import os
import time

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from course_utils import chat_panel


def answer(state):
    asked = [message.text for message in state["messages"][::2]]
    while not os.path.exists("go"):
        time.sleep(0.05)
    return {"messages": [("ai", f"Heard {' + '.join(asked)}.")]}


graph = StateGraph(MessagesState).add_node(answer).add_edge(START, "answer")
panel = chat_panel(graph.compile(InMemorySaver()))
print(panel.box.model_id, end="")
"""


class Browser:
    """ipywidgets reports Enter at once. It holds a change back until the kernel has finished with the one
    before it, and a newer change replaces the one that it holds."""

    def __init__(self, kernel, client):
        self.kernel, self.client, self.shown = kernel, client, ""
        self.unfinished = self.held = None
        printed = []
        client.execute_interactive(
            SLOW_AGENT, timeout=PATIENCE, output_hook=lambda m: printed.append(m["content"].get("text", ""))
        )
        self.box = "".join(printed)

    def send(self, **data):
        message = self.client.session.msg("comm_msg", {"comm_id": self.box, "data": data})
        self.client.shell_channel.send(message)
        return message["header"]["msg_id"]

    def change(self, text):
        if self.unfinished:
            self.held = text
        else:
            self.unfinished, self.held = self.send(method="update", state={"value": text}), None

    def enter(self, text):
        self.send(method="custom", content={"event": "submit"})
        self.change(text)

    def wait_for(self, text):
        deadline = time.monotonic() + 30
        while text not in self.shown:
            assert time.monotonic() < deadline, self.shown
            with suppress(Empty):
                self.receive(self.client.get_iopub_msg(timeout=0.1))

    def receive(self, message):
        content, cause = message["content"], message["parent_header"].get("msg_id")
        self.shown += content.get("data", {}).get("state", {}).get("value", "")
        if content.get("execution_state") == "idle" and cause == self.unfinished:
            self.unfinished = None
            if self.held:
                self.change(self.held)


@pytest.fixture
def browser(tmp_path, tmp_path_factory):
    address = private_address(str(tmp_path_factory.mktemp("k")))
    kernel = KernelManager(kernel_spec_manager=ThisPython(), **address)
    kernel.start_kernel(cwd=str(tmp_path))
    client = kernel.client()
    client.start_channels()
    try:
        client.wait_for_ready(PATIENCE)
        yield Browser(kernel, client)
    finally:
        client.stop_channels()
        kernel.shutdown_kernel(now=True)


def test_two_messages_that_are_entered_during_a_reply_are_both_sent(browser, tmp_path):
    browser.enter("one")
    browser.wait_for("Waiting for the model")
    browser.enter("two")
    browser.enter("three")
    (tmp_path / "go").touch()
    browser.wait_for("three.")
    assert "Heard one + two + three." in browser.shown


def test_a_reply_can_be_interrupted(browser, tmp_path):
    browser.enter("one")
    browser.wait_for("Waiting for the model")
    browser.kernel.interrupt_kernel()
    (tmp_path / "go").touch()  # LangGraph waits for the node's thread, even after an interrupt
    browser.wait_for("Interrupted.")
    browser.enter("two")
    browser.wait_for("two.")
    assert "Heard two." in browser.shown
