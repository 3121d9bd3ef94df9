"""Lesson 29 on another model, and the files that lesson 30 writes for the trainer."""

import json

from langchain_core.utils.function_calling import convert_to_openai_tool
from lesson_checks import NOTEBOOKS
from mock_chat import talker_fixture  # noqa: F401

from course_cli import notebooks
from course_runtime.worlds import World
from course_utils.tools import calculator
from training import teach
from training.conversations import read


def run(number):
    """The names that a lesson's cells define, when they run in this process."""
    names = {"__name__": "lesson"}
    for cell in notebooks.read(next(NOTEBOOKS.glob(f"{number}_*.ipynb"))).cells:
        if cell.cell_type == "code" and not notebooks.notes(cell).keys() & {"exercise", "diagram"}:
            exec(compile(cell.source, "cell", "exec", dont_inherit=True), names)  # noqa: S102
    return names


def test_29_says_what_it_needs_on_a_model_that_gives_no_prompt(talker, capsys):
    talker.choose("ollama")
    assert run("29")["first"].prompt == ""
    assert "needs a recorded request, or the embedded model" in capsys.readouterr().out


def test_30s_files_fit_the_trainer_and_the_real_tools_even_if_the_model_makes_no_call(talker):
    talker.choose("ollama")
    lesson = run("30")
    assert [result.verdict for result in lesson["tuned"]] == ["wrong answer"] * 2 + ["not done"] * 2
    conversations, tasks = read(lesson["folder"] / "conversations.jsonl"), lesson["tasks"]
    teach.require_held_out(tasks, conversations)

    tools = {tool.name: tool for tool in World(tasks[0].domain, calculator).tools}
    taught = [tool.model_dump()["function"] for tool in conversations[0].tools]
    assert json.dumps(taught) == json.dumps([convert_to_openai_tool(t)["function"] for t in tools.values()])

    def form(result):
        start, brace, rest = result.partition("{")
        return start, tuple(json.loads(brace + rest))

    calls = {
        "find_item": {"thing": "scarf"},
        "desk_hours": {"desk": "D1"},
        "mark_returned": {"item_id": "LF-204"},
    }
    written = {form(m.content) for each in conversations for m in each.messages if m.role == "tool"}
    assert written == {form(tools[name].invoke(args)) for name, args in calls.items()}
