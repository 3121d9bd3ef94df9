"""The tools and the middleware of lessons 09 to 12, on inputs that their recordings do not have."""

from pathlib import Path

import nbformat
import pytest
from langchain.agents import create_agent
from langchain_core.tools import tool
from lesson_checks import NOTEBOOKS, taught

from course_utils import ScriptedModel, call

EVEREST = "https://example.org/mount-everest"


def results(replies, tools, **options):
    model = ScriptedModel([*replies, "Done."])
    messages = create_agent(model, tools, **options).invoke({"messages": "Go."})["messages"]
    return [message for message in messages if message.type == "tool"], model


def test_09_opens_only_a_page_that_this_conversation_found():
    lesson = taught("09", "tavily search search_web pages_from read_page")
    lesson.read_page.handle_tool_error = True
    tools = [lesson.search_web, lesson.read_page]
    replies = [call("search_web", query="Everest"), call("read_page", url=EVEREST)]

    (found, read), model = results(replies, tools)
    assert "8,849" not in "".join(message.text for message in model.requests[1]["messages"])
    assert "8,849" in found.artifact[0]["content"] and "8,849" in read.text
    assert list(lesson.pages_from("read_page", [found, read])) == [EVEREST]

    (refused,), _ = results(replies[1:], tools)
    assert refused.status == "error"
    assert lesson.pages_from("read_page", [refused]) == {}


@pytest.fixture
def run_sql():
    """The lesson's tool, on the databases that the lesson's own cells make."""
    names = {"__name__": "lesson", "scratch": lambda name: Path(name).resolve()}
    for cell in nbformat.read(NOTEBOOKS / "11_database_and_api.ipynb", as_version=4).cells:
        if cell.cell_type == "code" and ("sqlite3." in cell.source or "def find_person" in cell.source):
            exec(cell.source, names)  # noqa: S102
    return lambda sql: names["run_sql"].invoke(call("run_sql", sql=sql))


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("SELECT name FROM staff WHERE salary > 500", "no such column"),
        # An authorizer that refuses the column is not asked about this join.
        ("SELECT name FROM staff JOIN (SELECT 50000 AS salary) USING (salary)", "column not present"),
        ("PRAGMA table_info(staff)", "not authorized"),
        ("SELECT 1; DELETE FROM staff", "one statement"),
        ("SELECT zeroblob(1000000000)", "too big"),
        ("SELECT 1 FROM " + ", ".join(["staff"] * 2), "more than 20 rows"),
        ("SELECT count(*) FROM " + ", ".join(["staff"] * 20), "interrupted"),
    ],
)
def test_11_refuses_sql_with_the_reason(run_sql, sql, reason):
    message = run_sql(sql)
    assert message.status == "error" and reason in message.text


@pytest.mark.parametrize(
    ("sql", "text"),
    [
        ("select COUNT(*) from STAFF;", "[(9,)]"),
        ("SELECT Name FROM staff WHERE role LIKE 'COPY%'", "[('Eva Pretend',)]"),
        ("SELECT name FROM staff WHERE team = 'design'", "No rows."),
    ],
)
def test_11_runs_an_ordinary_query(run_sql, sql, text):
    assert run_sql(sql).text == text


def test_12_runs_one_call_of_each_reply_and_answers_all():
    ran = []

    @tool
    def act(step: str) -> str:
        """Do a step."""
        ran.append(step)
        return "Done."

    replies = [[call("act", step="pay"), call("act", step="ship")], call("act", step="ship")]
    answered, _ = results(replies, [act], middleware=[taught("12", "one_at_a_time").one_at_a_time])
    assert [message.status for message in answered] == ["success", "error", "success"]
    assert ran == ["pay", "ship"]
