"""What any agent gets from the service: errors, limits, progress, questions and MCP tools."""

import asyncio
import re
from typing import Any, Literal

import pytest
from agent_desk import Agent, needs_approval
from agent_desk.graph.replies import TOO_MANY_STEPS
from agent_desk.mcp import mcp_tools
from agent_desk.service import turn
from agent_desk.testing import Client, calls
from fastmcp import Context, FastMCP
from fastmcp.exceptions import ToolError
from fastmcp.server.dependencies import get_http_headers
from fastmcp.utilities.tests import run_server_async
from langchain.agents.middleware import SummarizationMiddleware, before_model
from langchain.tools import ToolException, ToolRuntime, tool
from langchain_core.messages import AIMessage
from langgraph.types import interrupt
from mcp.types import ElicitRequest, ElicitRequestFormParams, InputRequiredResult
from pydantic import BaseModel, field_validator
from starter_fixtures import (  # noqa: F401
    Strict,
    anyio_backend_fixture,
    kinds,
    mina_at,
    mina_with,
    no_settings_fixture,
    texts,
)

from benchmarks.desk_world import STARTER, serving
from course_utils import ScriptedModel

pytestmark = pytest.mark.anyio


@tool
async def look(what: str, runtime: ToolRuntime[Any]) -> str:
    """Look something up."""
    runtime.stream_writer(f"Looking at {what}")
    if what == "forever":
        await asyncio.Event().wait()
    if error := {"no": ToolException("Try the name db-1."), "crash": KeyError("hunter2")}.get(what):
        raise error
    return "x" * 6_000_000 if what == "much" else "Seen."


@pytest.mark.parametrize(
    ("args", "for_user", "for_model"),
    [
        ({"what": "no"}, "Try the name db-1.", "Try the name db-1."),
        ({"what": "crash"}, "look is not available now.", "try again later"),
        ({"what": "forever"}, "look took too long.", "took too long"),
        ({"what": 5}, "This call was not valid.", "valid string"),
    ],
)
async def test_a_failed_read_is_explained_and_blocks_nothing(args, for_user, for_model):
    async with mina_with(look, tool_seconds=1) as mina:
        view = await mina.say(calls("look", **args))
    assert texts(view, "refusal") == [for_user] and for_model in texts(view, "answer")[0]
    assert view["type"] == "done" and "hunter2" not in str(view)


async def test_a_long_result_is_cut_and_says_so():
    async with mina_with(look) as mina:
        [result] = texts(await mina.say(calls("look", what="much")), "result")
        assert mina.desk.model.requests[-1][-1].text == result
    assert result == "x" * 20_000 + "\n[Cut: this is only the first 20,000 of 6,000,000 characters.]"


async def test_progress_and_artifacts_reach_the_page():
    @tool(response_format="content_and_artifact")
    def measure(size: int) -> tuple:
        """Measure."""
        return "Measured.", {"rows": "x" * size, "mean": float("nan"), "kind": range(2)}

    async with mina_with(look, measure) as mina:
        await mina.say(calls("look", what="logs"))
        assert {"type": "progress", "text": "Looking at logs"} in mina.events
        small, large = [(await mina.say(calls("measure", size=n)))["entries"][2] for n in (2, 2_000_000)]
    assert (small["artifact"]["rows"], small["artifact"]["mean"]) == ("xx", None)
    assert large["artifact"] == "[Cut: the artifact was too large.]"


async def test_a_slow_tool_is_not_blamed_on_the_model_and_the_stream_has_a_heartbeat(monkeypatch):
    monkeypatch.setattr(turn, "HEARTBEAT_SECONDS", 0.05)
    async with mina_with(look) as mina:
        mina.desk.turn_seconds = 2
        body = {"text": calls("look", what="forever")}
        stream = (await mina.http.post(f"{mina.path}/messages", json=body, headers=mina.headers)).text
        assert "\n\n: working\n\n" in stream and "A tool did not answer" in stream
        mina.desk.turn_seconds = 60
        assert kinds(await mina.say("Hello")) == ["refusal", "user", "answer"]


def summarize():
    return SummarizationMiddleware(
        ScriptedModel(["They talked."], repeat=True), trigger=("messages", 6), keep=("messages", 2)
    )


@pytest.mark.parametrize(("limit", "middleware"), [(3, []), (40, []), (8, [summarize()])])
async def test_the_one_step_limit_stops_a_loop(limit, middleware):
    class Looping(Strict):
        def reply(self, messages):
            return AIMessage("", tool_calls=[{"name": "look", "args": {"what": "again"}, "id": "1"}])

    async with mina_with(look, model=Looping(), model_calls=limit, middleware=middleware) as mina:
        assert (await mina.say("Hello"))["entries"][-1]["text"] == TOO_MANY_STEPS
        assert len(mina.desk.model.requests) == limit


async def test_the_model_reads_only_the_latest_turns_and_each_has_its_own_step_limit():
    async with mina_with(look, turns=2, model_calls=2) as mina:
        for word in ("a", "b", "c"):
            assert texts(await mina.say(calls("look", what=word)), "answer") == ["Result: Seen."]
        read = [each.text.strip() for each in mina.desk.model.requests[-1] if each.type == "human"]
        assert read == texts(await mina.read(), "user")[1:]


async def test_a_summary_is_never_the_users_message():
    async with mina_with(middleware=[summarize()]) as mina:
        for number in range(4):
            view = await mina.say(f"Number {number}")
    assert texts(view, "summary") == ["They talked."] and texts(view, "user") == ["Number 3"]
    assert not [each for each in mina.events if each["type"] == "token" and "talked" in each["text"]]


async def test_a_call_that_is_not_json_does_not_spoil_later_requests():
    broken = AIMessage("", invalid_tool_calls=[{"name": "look", "args": "{", "id": "1", "error": None}])
    async with mina_with(look, model=ScriptedModel([broken, "Hello."])) as mina:
        assert "not valid" in texts(await mina.say("One"), "answer")[0]
        assert texts(await mina.say("Two"), "answer") == ["Hello."]


async def test_two_calls_with_one_id_are_decided_separately():
    ran = []

    @needs_approval
    @tool
    def ring(name: str) -> str:
        """Ring someone."""
        return ran.append(name) or "Rung."

    class SameId(Strict):
        def reply(self, messages):
            reply = super().reply(messages)
            return reply.model_copy(update={"tool_calls": [each | {"id": "0"} for each in reply.tool_calls]})

    async with mina_with(ring, model=SameId()) as mina:
        waiting = await mina.say(calls("ring", name="a") + calls("ring", name="b"))
        await mina.post(f"approvals/{waiting['approval']['id']}", [{"type": "reject"}, {"type": "approve"}])
    assert ran == ["b"]


def test_two_tools_cannot_share_a_name():
    with pytest.raises(ValueError, match="Two tools have the name look"):
        Agent("Test", "", [look]).graph(Strict(), [look, look])


class Window(BaseModel):
    day: Literal["Monday", "Friday"]
    hours: int

    @field_validator("hours")
    @classmethod
    def is_even(cls, hours):
        assert hours % 2 == 0
        return hours


@tool
def plan() -> str:
    """Plan the work."""
    name, window = interrupt("Which server?"), interrupt({"question": "When?"}, response_schema=Window)
    return f"{name} on {window.day} for {window.hours}"


async def test_any_interrupt_is_a_form_that_stays_until_its_answer_fits():
    async with mina_with(plan) as mina:
        first = await mina.say(calls("plan"))
        assert first["question"]["parts"] == [{"text": "Which server?", "schema": {}, "url": None}]
        second = await mina.answer(first, "db-1")
        assert second["question"]["parts"][0]["schema"] == Window.model_json_schema()
        assert (await mina.answer(first, "db-2"))["type"] == 409
        assert "one of: Monday, Friday" in (await mina.answer(second, {"day": "Sun", "hours": 2}))["text"]
        odd = await mina.answer(second, {"day": "Friday", "hours": 3})
        assert "not accepted" in odd["text"] and odd["question"] == second["question"]
        assert texts(await mina.answer(odd, {"day": "Friday", "hours": 2}), "result") == [
            "db-1 on Friday for 2"
        ]

        await mina.say(calls("plan"))
        assert kinds(await mina.say("Never mind")) == ["refusal", "user", "answer"]


async def test_questions_of_parallel_calls_and_of_middleware_come_one_by_one():
    @tool
    def ask(what: str) -> str:
        """Ask."""
        return interrupt(what)

    @before_model
    def confirm(state, runtime):
        if state["messages"][-1].type == "tool":
            interrupt({"cost": 3, "unit": "credits"})

    async with mina_with(ask, middleware=[confirm]) as mina:
        view, asked = await mina.say(calls("ask", what="A?") + calls("ask", what="B?")), []
        while view["question"]:
            asked.append(view["question"]["parts"][0]["text"])
            view = await mina.answer(view, asked[-1].lower())
        assert texts(await mina.read(), "result") == ["a?", "b?"]
    assert asked[:2] == ["A?", "B?"] and '"cost": 3' in asked[2] and kinds(view) == ["answer"]


async def test_a_write_that_fails_after_its_question_is_unknown_and_keeps_the_answer():
    runs = []

    @needs_approval
    @tool
    def restart() -> str:
        """Restart."""
        runs.append(interrupt("Which server?"))
        if len(runs) == 1:
            raise ConnectionError
        return "Restarted."

    async with mina_with(restart) as mina:
        asked = await mina.decide(await mina.say(calls("restart")))
        assert asked["question"]["in_write"] and not asked["unknown"]
        assert (await mina.say("cancel"))["type"] == 409
        await mina.answer(asked, "db-1")
        view = await mina.read()
        assert view["unknown"] and not view["question"]
        assert texts(await mina.post("retry"), "result") == ["Restarted."] and runs == ["db-1", "db-1"]


@pytest.fixture(scope="module")
def server():
    mcp = FastMCP("Operations")
    mcp.restarted = []

    @mcp.tool
    def whoami() -> str:
        return get_http_headers(include_all=True)["authorization"]

    @mcp.tool
    def restart(name: str, ctx: Context) -> str | InputRequiredResult:
        if name == "locked":
            raise ToolError("This server is locked.")
        if name == "crash":
            raise OSError("The connection broke.")
        if not ctx.input_responses:
            schema = {
                "type": "object",
                "properties": {"minutes": {"type": "integer"}},
                "required": ["minutes"],
            }
            question = ElicitRequestFormParams(message="In how many minutes?", requested_schema=schema)
            return InputRequiredResult(input_requests={"when": ElicitRequest(params=question)})
        if (answer := ctx.input_responses["when"]).action != "accept":
            raise ToolError("Not restarted.")
        mcp.restarted.append((name, answer.content["minutes"]))
        return "Restarted."

    with serving(mcp.http_app()) as url:
        mcp.url = f"{url}/mcp"
        yield mcp


def tools_at(server, read_only="whoami"):
    return lambda user: mcp_tools(server.url, user, read_only=[read_only])


async def test_mcp_tools_get_each_users_own_token_and_a_wrong_name_means_approval(server):
    async with mina_with(load_tools=tools_at(server)) as mina:
        views = await asyncio.gather(
            *(Client(mina.http, f"{n}-token").say(calls("whoami")) for n in ("mina", "tom"))
        )
    assert [texts(view, "result") for view in views] == [["Bearer mina-token"], ["Bearer tom-token"]]
    async with mina_with(load_tools=tools_at(server, "who_am_i")) as mina:
        assert (await mina.say(calls("whoami")))["approval"]


async def test_an_mcp_write_is_approved_asks_its_question_and_ends_in_one_of_three_ways(server):
    async with mina_with(load_tools=tools_at(server)) as mina:

        async def approved(name):
            return await mina.decide(await mina.say(calls("restart", name=name)))

        asked = await approved("db-1")
        assert asked["question"]["parts"][0]["text"] == "In how many minutes?"
        assert "minutes is not valid" in (await mina.answer(asked, {}))["text"]
        assert texts(await mina.answer(asked, {"minutes": 5}), "result") == ["Restarted."]
        assert texts(await mina.answer(await approved("db-2")), "refusal") == ["Not restarted."]
        assert texts(await approved("locked"), "refusal") == ["This server is locked."]
        assert (await approved("crash"))["unknown"]
    assert server.restarted == [("db-1", 5)]


async def test_a_lost_mcp_connection_is_unknown_and_can_be_given_up_while_the_server_is_down():
    mcp, down = FastMCP("Slow"), []

    @mcp.tool
    async def restart() -> str:
        down.append(True)
        await asyncio.Event().wait()

    async def load_tools(user):
        if down:
            raise ConnectionError
        return await mcp_tools(f"{url}/mcp")

    async with mina_with(load_tools=load_tools) as mina:
        with serving(mcp.http_app()) as url:
            click = asyncio.create_task(mina.decide(await mina.say(calls("restart"))))
            while not down:
                await asyncio.sleep(0.01)
        assert (await click)["unknown"] and (await mina.read())["unknown"]
        assert (await mina.post("retry"))["type"] == 503
        assert kinds(await mina.post("give-up")) == ["unknown", "answer"]


async def test_the_agents_and_the_server_in_the_readme_work(monkeypatch):
    readme = (STARTER / "README.md").read_text(encoding="utf-8")
    rooms, calendar, served = examples = {}, {}, {}
    for code, names in zip(re.findall(r"```python\n(.*?)```", readme, re.S), examples, strict=False):
        exec(code, names)  # noqa: S102
    async with mina_at(rooms["build_agent"]()) as mina:
        assert "at most 4" in texts(await mina.say(calls("book_room", room="Seoul", hours=5)), "refusal")[0]
        done = await mina.decide(await mina.say(calls("book_room", room="Seoul", hours=2)))
        assert texts(done, "result") == ["Seoul is booked for mina."]
    async with run_server_async(served["server"]) as url, mina_at(calendar["build_agent"]()) as mina:
        monkeypatch.setenv("CALENDAR_MCP_URL", url)
        assert texts(await mina.say(calls("list_rooms")), "result") == ["Seoul, Busan"]
        asked = await mina.decide(await mina.say(calls("book_room", room="Seoul")), "edit", room="Busan")
        assert texts(await mina.answer(asked, {"hours": 2}), "result") == [
            "Busan is booked for mina, for 2 hours."
        ]
        asked = await mina.decide(await mina.say(calls("book_room", room="Seoul")))
        assert texts(await mina.answer(asked), "refusal") == ["The room was not booked."]
