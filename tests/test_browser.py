"""Lesson 13's chat panel and a quiz, in JupyterLab, in a real browser."""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from course_utils.paths import SHIPPED

playwright = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on PATH")

LESSON = "13_memory_and_chat.ipynb"
PATIENCE = 300  # seconds
SLOW_AGENT = """
import os
import time

from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from course_utils import chat_panel


def answer(state):
    while not os.path.exists("go"):
        time.sleep(0.1)
    asked = state["messages"][::2]
    if asked[-1].text == "fail":
        raise ValueError
    return {"messages": [AIMessage(f"Heard <{asked[-1].text}> as message {len(asked)}.")]}


chat_panel(StateGraph(MessagesState).add_node(answer).add_edge(START, "answer").compile(InMemorySaver()))
"""
expect = playwright.expect


@pytest.fixture
def lesson_url(tmp_path, request):
    """JupyterLab, with settings of its own, on the lesson with no saved outputs, or on one given cell."""
    notebook = json.loads((SHIPPED / "notebooks" / LESSON).read_text(encoding="utf-8"))
    if hasattr(request, "param"):
        notebook["cells"] = [{"cell_type": "code", "id": "one", "metadata": {}, "source": request.param}]
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
    (tmp_path / LESSON).write_text(json.dumps(notebook), encoding="utf-8")
    preferences = tmp_path / "config/lab/user-settings/@jupyterlab"
    for name, values in {
        "notebook-extension/tracker": {"windowingMode": "none"},  # draw the cells that are off screen too
        "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    }.items():
        path = preferences / f"{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(values), encoding="utf-8")

    token, log = secrets.token_hex(), tmp_path / "lab.log"
    env = {f"JUPYTER_{name.upper()}_DIR": str(tmp_path / name) for name in ("config", "data", "runtime")}
    env |= {"JUPYTER_TOKEN": token, "COURSE_MODEL": "recorded", "COURSE_SERVICES": "sample"}
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--expose-app-in-browser"]
    options.append("--LabApp.extension_manager=readonly")
    with log.open("wb") as output:
        lab = psutil.Popen(
            [sys.executable, "-m", "jupyterlab", *options],
            cwd=tmp_path,
            env=os.environ | env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    try:
        deadline = time.monotonic() + PATIENCE
        while not list(tmp_path.glob("runtime/jpserver-*-open.html")):  # written after the .json
            assert lab.poll() is None and time.monotonic() < deadline, log.read_text(encoding="utf-8")
            time.sleep(0.5)
        info = json.loads(next(tmp_path.glob("runtime/jpserver-*.json")).read_text(encoding="utf-8"))
        yield f"http://127.0.0.1:{info['port']}/lab/tree/{LESSON}?token={token}"
    finally:
        with suppress(psutil.NoSuchProcess):
            for process in [*lab.children(recursive=True), lab]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        lab.wait()


def recorded_answer(question):
    recording = json.loads((SHIPPED / "data/recordings/smollm3/13_memory_and_chat.json").read_bytes())
    for exchange in recording["exchanges"]:
        messages = exchange["request"]["messages"]
        asked = [message["content"] for message in messages if message["role"] == "user"]
        if asked[-1] == question and messages[-1]["role"] == "tool":
            return exchange["reply"]["content"]
    raise AssertionError(f"No answer to {question!r} is recorded.")


@pytest.fixture
def page(lesson_url):
    """The notebook in the browser, after Run All Cells."""
    expect.set_options(timeout=PATIENCE * 1000)
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM)
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        page.set_default_timeout(PATIENCE * 1000)
        page.goto(lesson_url)
        page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'",
            polling=500,
        )
        page.get_by_role("menuitem", name="Run", exact=True).click()
        page.get_by_text("Run All Cells", exact=True).click()
        yield page
        browser.close()


def test_a_learner_runs_lesson_13_and_chats(page, tmp_path):
    panel = page.locator(".widget-vbox").first
    box = panel.get_by_placeholder("Type a message")
    box.fill("What is the weather in Seoul?")
    box.press("Enter")
    expect(panel).to_contain_text("get_weather(city='Seoul')")
    expect(panel).to_contain_text(recorded_answer("What is the weather in Seoul?"))

    panel.get_by_role("button", name="And what is the weather in Tokyo?").click()
    expect(panel).to_contain_text(recorded_answer("And what is the weather in Tokyo?"))

    box.fill("<b>Not</b> recorded")
    panel.get_by_role("button", name="Send").click()
    expect(panel).to_contain_text("There is no recorded reply")
    expect(panel).to_contain_text("<b>Not</b> recorded")
    panel.screenshot(path=tmp_path / "panel.png")

    panel.get_by_role("button", name="Reset").click()
    expect(panel).not_to_contain_text("get_weather")
    expect(panel.get_by_role("button", name="Atlantis")).to_be_visible()
    expect(page.locator("[data-mime-type='application/vnd.jupyter.stderr']")).to_have_count(0)


@pytest.mark.parametrize("lesson_url", [SLOW_AGENT], indirect=True, ids=["slow agent"])
def test_a_message_that_is_typed_during_a_reply_is_sent_whole(page, tmp_path):
    panel = page.locator(".widget-vbox").first
    box = panel.get_by_placeholder("Type a message")

    def enter(text):
        box.press_sequentially(text)
        box.press("Enter")

    enter("first")
    expect(panel).to_contain_text("You: first")
    enter("두 번째, typed early")
    (tmp_path / "go").touch()
    expect(panel).to_contain_text("Heard <두 번째, typed early> as message 2.")
    for number in (3, 4):
        enter("the same")
        expect(panel).to_contain_text(f"Heard <the same> as message {number}.")

    enter("fail")
    expect(panel).to_contain_text("ValueError")
    expect(box).to_have_value("fail")
    box.press("End")
    enter(" no more")
    expect(panel).to_contain_text("Heard <fail no more> as message 5.")

    box.press_sequentially("a draft")
    panel.get_by_role("button", name="Reset").click()
    expect(panel).not_to_contain_text("Heard")
    box.press("Enter")
    expect(panel).to_contain_text("Heard <a draft> as message 1.")


@pytest.mark.parametrize(
    "lesson_url", ['from course_utils import quiz\nquiz("03")'], indirect=True, ids=["quiz"]
)
def test_a_double_click_on_a_quiz_reveals_no_answer(page, tmp_path):
    question = page.get_by_text("Question 1.")
    question.dblclick()
    page.locator(".jp-OutputArea pre").first.dblclick()
    expect(question).to_be_visible()
    assert not re.search(r"\b(Right|Wrong)\.", page.locator(".jp-Notebook").inner_text())
    page.locator(".jp-OutputArea summary").first.click()
    assert len(re.findall(r"\b(Right|Wrong)\.", page.locator(".jp-Notebook").inner_text())) == 1
    page.screenshot(path=tmp_path / "quiz.png")
