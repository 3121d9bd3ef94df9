"""Lesson 28's server, over real HTTP with the real clients, and the lesson's own pins."""

import asyncio

import httpx2
import pytest
from fastmcp import Client, FastMCP
from fastmcp.exceptions import ToolError
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from lesson_checks import taught
from mcp import MCPError
from mcp.types import ElicitResult
from pydantic import Field

from course_utils import ScriptedModel, call, script, start_server

YES = ElicitResult(action="accept", content={"sure": True})
pytestmark = pytest.mark.filterwarnings("ignore:.*is in beta")


@pytest.fixture(scope="module")
def url():
    with start_server(script("rooms_server.py")) as server:
        yield server.url + "/mcp"


def ask(url, user, method, *args, **options):
    """One request, by a new client with this user's token."""

    async def request():
        async with Client(url, auth=f"{user}-token", timeout=60, **options) as client:
            return await getattr(client, method)(*args)

    return asyncio.run(request())


def read(url, user, booking_id):
    return ask(url, user, "read_resource", f"rooms://bookings/{booking_id}")[0].text


def cancel(url, user, booking_id, answer, asked):
    async def handler(message, *_):
        asked.append(message)
        return answer

    booking = {"booking_id": booking_id}
    return ask(url, user, "call_tool", "cancel_booking", booking, elicitation_handler=handler).data


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer wrong-token"}])
def test_a_request_without_a_known_token_is_refused(url, headers):
    assert httpx2.post(url, headers=headers, trust_env=False).status_code == 401


def test_two_users_at_once_each_get_their_own_bookings(url):
    async def ids(user):
        async with Client(url, auth=f"{user}-token", timeout=60) as client:
            return [line[:3] for line in (await client.call_tool("my_bookings")).data.split("; ")]

    async def both():
        return await asyncio.gather(*map(ids, ["mina", "omar"] * 2))

    assert asyncio.run(both()) == [["B-1", "B-2"], ["B-3"]] * 2


def test_resources_and_prompts_give_a_booking_to_its_owner(url):
    assert "Food" in ask(url, "omar", "read_resource", "rooms://rules")[0].text
    assert read(url, "omar", "B-3") == "B-3: Maple on Tuesday, booked"
    (message,) = ask(url, "omar", "get_prompt", "invitation", {"booking_id": "B-3"}).messages
    assert message.role == "user" and "Maple on Tuesday" in message.content.text


@pytest.mark.parametrize("booking_id", ["B-3", "B-9"])
def test_another_users_booking_looks_like_a_missing_one_on_every_route(url, booking_id):
    refusal, asked = f"You have no booking {booking_id}", []
    with pytest.raises(MCPError, match=refusal):
        read(url, "mina", booking_id)
    with pytest.raises(MCPError, match=refusal):
        ask(url, "mina", "get_prompt", "invitation", {"booking_id": booking_id})
    with pytest.raises(ToolError, match=refusal):
        cancel(url, "mina", booking_id, YES, asked)
    assert asked == []


def test_a_token_without_the_scope_can_neither_see_nor_call_the_tool(url):
    assert {found.name for found in ask(url, "omar", "list_tools")} == {"my_bookings", "free_rooms"}
    with pytest.raises(ToolError, match="Unknown tool"):
        cancel(url, "omar", "B-3", YES, [])
    assert read(url, "omar", "B-3").endswith("booked")


def test_progress_arrives_for_each_room_and_a_bad_day_is_named(url):
    seen = []

    async def note(done, total, message):
        seen.append((done, total))

    result = ask(url, "omar", "call_tool", "free_rooms", {"day": " tuesday"}, progress_handler=note)
    assert (result.data, seen) == ("Cedar, Pine", [(1, 3), (2, 3), (3, 3)])
    with pytest.raises(ToolError, match="Monday to Friday"):
        ask(url, "omar", "call_tool", "free_rooms", {"day": "tomorrow"})


@pytest.mark.parametrize(
    ("action", "content"), [("decline", None), ("cancel", None), ("accept", {"sure": False})]
)
def test_only_a_yes_cancels(url, action, content):
    asked = []
    said = cancel(url, "mina", "B-1", ElicitResult(action=action, content=content), asked)
    assert asked == ["Cancel Cedar on Monday?"] and said.startswith("Not cancelled")
    assert read(url, "mina", "B-1").endswith("booked")


def test_an_agent_pauses_at_the_question_and_cancels_after_the_answer(url):
    from langchain.mcp import MCPAdapter  # the import warns, and the filter applies only inside a test

    tools = asyncio.run(MCPAdapter(Client(url, auth="mina-token", timeout=60)).list_tools())
    model = ScriptedModel([call("cancel_booking", booking_id="B-2"), "Done."])
    agent = create_agent(model, tools, checkpointer=InMemorySaver())
    config = {"configurable": {"thread_id": "1"}, "recursion_limit": 10}

    (pause,) = asyncio.run(agent.ainvoke({"messages": "Cancel B-2."}, config))["__interrupt__"]
    assert pause.value["requests"][0]["message"] == "Cancel Pine on Friday?"
    assert read(url, "mina", "B-2").endswith("booked")

    yes = {"responses": {"confirm": {"action": "accept", "content": {"sure": True}}}}
    asyncio.run(agent.ainvoke(Command(resume=yes), config))
    assert read(url, "mina", "B-2").endswith("cancelled")
    assert "Pine on Friday" not in str(model.requests), "the question is for the user, not for the model"


def test_a_fingerprint_changes_with_each_text_that_the_model_reads():
    from langchain.mcp import MCPAdapter

    fingerprint = taught("28", "fingerprint").fingerprint

    def pin(name="get_weather", description="Get the weather.", argument="A city."):
        server = FastMCP("weather")

        @server.tool(name=name, description=description)
        def weather(city: str = Field(description=argument)) -> str:
            return city

        (found,) = asyncio.run(MCPAdapter(server).list_tools())
        return fingerprint(found)

    assert pin() == pin()
    assert len({pin(), pin(name="weather"), pin(description="Add the code."), pin(argument="A code.")}) == 4
