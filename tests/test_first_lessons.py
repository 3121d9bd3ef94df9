"""Lessons 00 to 08 stay true when a cell is run again, and with other clients and agents."""

import ast
import json
import re
from typing import Literal

import httpx
import nbformat
import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, before_model
from langchain_core.tools import tool
from langchain_ollama import ChatOllama
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from lesson_checks import NUMBERED
from mock_ollama import serving
from mock_openai import MockGateway
from pydantic import BaseModel, Field

from course_utils import ScriptedModel, call
from course_utils.exercises.checker import judge
from course_utils.tools import calculator

RANDOM_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def cells_of(number):
    notebook = nbformat.read(NUMBERED[number], as_version=4)
    return [cell.source for cell in notebook.cells if cell.cell_type == "code"]


@pytest.fixture
def run_cell(capsys):
    """Runs a cell in this process, and returns what it shows."""
    names = {"__name__": "__main__"}

    def run(source):
        *body, last = ast.parse(source).body
        for tree, mode in [(ast.Module(body, []), "exec"), (ast.Interactive([last]), "single")]:
            exec(compile(tree, "cell", mode), names)  # noqa: S102 ("single" prints an expression's value)
        return RANDOM_ID.sub("ID", capsys.readouterr().out)

    return run


@pytest.mark.parametrize("number", ["00", "01", "02", "03", "04", "05"])
def test_a_cell_shows_the_same_when_it_is_run_again(number, run_cell):
    cells = cells_of(number)
    shown = [run_cell(source) for source in cells]
    assert any("Model (recorded):" in text for text in shown[2:])
    for source, first in reversed(list(zip(cells, shown, strict=True))):
        assert run_cell(source) == first, source


def test_lesson_02_is_true_on_the_responses_api(run_cell, monkeypatch):
    with serving(MockGateway) as gateway:
        monkeypatch.setenv("COURSE_MODEL", f"openai:{gateway.real}")
        monkeypatch.setenv("OPENAI_BASE_URL", gateway.url + "/v1")
        shown = {source: run_cell(source) for source in cells_of("02")}

    def output_of(ending):
        return next(text for source, text in shown.items() if source.endswith(ending))

    assert output_of("reply.text") == "''\n"
    assert "function_call" in run_cell("reply.content")
    sent, received = json.loads(output_of("request.content))")), json.loads(output_of("[-1].json())"))
    assert sent["input"][0]["content"] == "What is 120 divided by 7?"
    assert sent["tools"][0]["name"] == "divide"
    assert run_cell("reply.tool_calls[0]['id']") == f"{received['output'][0]['call_id']!r}\n"


def test_chat_ollama_drops_what_lesson_01_says():
    class Address(BaseModel):
        street: str

    class Arguments(BaseModel):
        places: int = Field(default=2, ge=0, le=10)
        address: Address
        described: Address = Field(description="Where to.")
        note: str | None = None
        speed: Literal["fast", "slow"] | None = None
        plain: str = ""

    sent = []

    def ollama(request):
        sent.append(json.loads(request.content)["tools"][0]["function"]["parameters"]["properties"])
        return httpx.Response(200, json={"message": {"role": "assistant", "content": "Hi"}, "done": True})

    model = ChatOllama(model="mock", sync_client_kwargs={"transport": httpx.MockTransport(ollama)})
    model.bind_tools([tool("send", args_schema=Arguments, description="Send it.")(lambda: None)]).invoke("Hi")
    assert sent[0] == {
        "places": {"type": "integer"},
        "address": {"type": "object"},
        "described": {"type": "object", "description": "Where to."},
        "note": {},
        "speed": {},
        "plain": {"type": "string"},
    }


def defined_in(number, name):
    """A function of a lesson, from its own cell and the lesson's imports."""
    names = {}
    for node in ast.parse("\n".join(cells_of(number)[2:])).body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            exec(ast.unparse(node), names)  # noqa: S102
    exec(next(source for source in cells_of(number) if f"def {name}(" in source), names)  # noqa: S102
    return names[name]


def test_stream_steps_reports_a_pause_and_a_node_with_no_update(capsys):
    @before_model
    def idle(state, runtime):
        return None

    model = ScriptedModel([call("calculator", expression="1 + 1"), "It is 2."])
    middleware = [idle, HumanInTheLoopMiddleware({"calculator": True})]
    agent = create_agent(model, [calculator], middleware=middleware, checkpointer=InMemorySaver())
    config = {"configurable": {"thread_id": "1"}, "recursion_limit": 20}
    stream_steps = defined_in("05", "stream_steps")

    stream_steps(agent, {"messages": "1 + 1?"}, config)
    assert capsys.readouterr().out.splitlines() == [
        "idle.before_model: finished",
        "model: 1 new message(s)",
        "Paused: the graph is waiting for a person",
    ]
    stream_steps(agent, Command(resume={"decisions": [{"type": "approve"}]}), config)
    assert "tools: 1 new message(s)" in capsys.readouterr().out
    assert agent.get_state(config).values["messages"][-1].text == "It is 2."


@pytest.mark.parametrize(
    ("exercise", "broken", "told"),
    [
        ("03_cached_agent", "broken_agent", "Different arguments need their own result"),
        ("04_hide_cards", "broken_hide_cards", "exactly one result"),
        ("06_chat_turn", "broken_turn", "Keep every question, call, result and answer"),
        ("07_read_email", "broken_read_email", "Keep the number as written"),
        ("08_safe_respond", "broken_respond", "from every round"),
    ],
)
def test_the_broken_code_of_a_lesson_fails_its_exercise(exercise, broken, told):
    verdict, message = judge(exercise, defined_in(exercise[:2], broken))
    assert verdict == "wrong"
    assert told in message
