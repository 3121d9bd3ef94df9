"""Lessons 13 to 19 as learners really run them: a cell twice, a restart, an edited or a dead server."""

import re
import runpy
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from langchain.agents import create_agent
from lesson_checks import module_of
from nbformat.v4 import new_code_cell, new_notebook

from course_cli import notebooks, running
from course_utils import ScriptedModel, call

ROOT = Path(__file__).resolve().parent.parent
OFFLINE = running.RECORDED | {"PYTHONPATH": str(ROOT / "tests" / "no_network")}


def cells(lesson, until='check("1'):
    """The lesson's code, before the first cell that holds `until`."""
    notebook = notebooks.read(ROOT / "notebooks" / f"{lesson}.ipynb")
    sources = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
    return sources[: next(n for n, source in enumerate(sources) if until in source)]


def run(sources):
    """What each cell shows, in a fresh kernel in the test's own folder. A cell that raises fails the test."""
    notebook = new_notebook(cells=[new_code_cell(source) for source in sources])
    return [running.text_of(cell) for cell in running.run(notebook, Path.cwd(), OFFLINE).notebook.cells]


@pytest.mark.parametrize(
    "lesson", ["13_memory_and_chat", "15_errors_and_limits", "16_approval_and_injection"]
)
def test_a_cell_that_uses_a_saved_thread_shows_the_same_when_it_is_run_twice(lesson):
    shown = run([source for source in cells(lesson) for _ in range(2)])
    assert shown[::2] == shown[1::2]


def test_13s_restart_recipe_works_and_so_does_the_lesson_afterwards():
    section = cells("13_memory_and_chat", until="class Shopping")
    recipe = [re.sub(r"(?m)^database = .*", 'database = "chats.sqlite"', source) for source in section]
    first = run(recipe)
    skipping = [source for source in recipe if "delete_thread" not in source]
    restarted = run(skipping + recipe)
    assert "ai: Your name is Mina." in restarted[len(skipping) - 1]
    assert restarted[len(skipping) :] == first


def test_the_spend_solution_carries_out_one_of_two_parallel_calls_and_says_so():
    both = [call("spend", amount=60), call("spend", amount=30)]
    model = ScriptedModel([both, call("spend", amount=30), "Done."])
    agent = create_agent(model, [module_of("13_ask").spend], state_schema=module_of("13_ask").Budget)
    state = agent.invoke({"messages": "Buy both.", "balance": 100}, {"recursion_limit": 10})
    first, second, again = (message.text for message in state["messages"] if message.type == "tool")
    assert (first, again, state["balance"]) == ("40 left.", "10 left.", 10)
    assert second.startswith("Nothing was spent")


def test_14_shows_an_edited_servers_tools_and_the_log_of_the_server_that_died():
    shutil.copy(ROOT / "notebooks" / "scripts" / "math_server.py", ".")
    *before, discover = (
        source.replace('str(script("math_server.py"))', '"math_server.py"')
        for source in cells("14_mcp", until="by_name = ")
    )

    def edit(old, new):
        return (
            "from pathlib import Path; file = Path('math_server.py')\n"
            f"file.write_text(file.read_text().replace({old!r}, {new!r}))"
        )

    failing = "try:\n" + re.sub(r"(?m)^", "    ", discover) + "\nexcept Exception as error:\n    print(error)"
    *_, old, _, new, _, weather_died, _, math_died = run(
        [
            *before,
            discover,
            edit("def add(", "def plus("),
            discover,
            "weather.process.kill(); weather.process.wait()",
            failing,
            edit("from fastmcp", "from fastmpc"),
            failing,
        ]
    )
    assert "math_add" in old
    assert "math_plus" in new and "math_add" not in new
    assert "weather_server.py is no longer running" in weather_died and "/mcp HTTP" in weather_died
    assert "No module named 'fastmpc'" in math_died and "weather" not in math_died


def test_16_takes_no_for_an_answer():
    shown = run(cells("16_approval_and_injection", until="HumanInTheLoopMiddleware"))[-1]
    assert "Outbox after 'yes': [{'to': 'team@example.org'" in shown
    assert "Not sent: the user said no." in shown and shown.endswith("Outbox after 'no': []")


class LikeClaude(ScriptedModel):
    """Current Claude models refuse a forced tool, so only method="json_schema" is sure to give the schema."""

    def with_structured_output(self, schema, *, method="function_calling"):
        return super().with_structured_output(schema) if method == "json_schema" else self


def test_19s_router_and_writer_get_their_schemas_from_a_current_claude_model():
    finished = SimpleNamespace(**runpy.run_path(str(ROOT / "notebooks" / "scripts" / "assistant.py")))
    fine = {"kind": "reply", "text": "Fine."}
    names = {"finished": finished, "model": LikeClaude([{"kind": "chat"}, {"answer": fine}])}
    code = "\n".join(cells("19_capstone", until="mine = "))
    exec("\n".join(re.findall(r"(?m)^.*with_structured_output.*$", code)), names)  # noqa: S102
    assert names["router"].invoke("Hello!").kind == "chat"
    assert names["writer"].invoke("Hello!").answer.text == "Fine."
