"""The project's file, dropped into a new starter, runs in a browser."""

import shutil
import sys

import pytest
from agent_desk.agent import find_agent
from agent_desk.service.app import create_app
from agent_desk.settings import Settings

from benchmarks.desk_world import PATIENCE, serving
from course_cli import main
from course_utils import ScriptedModel, call
from course_utils.exercises import project

playwright = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on PATH")]


@pytest.fixture
def library(tmp_path, monkeypatch):
    """The module my_agent of a starter from `course new`, and not that of the course's own starter."""
    assert main(["new", "library", "--blank"]) == 0
    (tmp_path / "library/my_agent.py").write_text(project.reference("26"), encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path / "library")
    monkeypatch.delitem(sys.modules, "my_agent", raising=False)
    yield find_agent("my_agent"), sys.modules["my_agent"]
    del sys.modules["my_agent"]


def test_tom_reserves_a_book(library, tmp_path):
    agent, module = library
    script = [call("find_books", text="Emma"), call("reserve_book", book_id="B3"), "Emma is reserved."]
    app = create_app(agent, Settings(demo=True, data=tmp_path, database_url=None), ScriptedModel(script))
    with serving(app) as url, playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=CHROMIUM).new_page()
        page.set_default_timeout(PATIENCE * 1000)
        page.goto(url)
        for field, text in {"#token": "tom-token", "#text": "Reserve Emma for me."}.items():
            page.wait_for_selector(f"body:not(.busy) {field}:focus").fill(text)
            page.keyboard.press("Enter")
        approve = page.wait_for_selector("body:not(.busy) #approve")
        assert module.RESERVATIONS == []
        approve.click()
        page.wait_for_selector(".answer:has-text('Emma is reserved.')")
        page.screenshot(path=tmp_path / "library.png")
    assert module.RESERVATIONS == [("tom", "B3")]
