"""The service, with an agent of its own. These tests stay as they are, whatever your agent does."""

import asyncio

import pytest
from langchain.tools import tool

from agent_desk import Agent, needs_approval
from agent_desk.testing import Client, Obedient, calls, running_desk

pytestmark = pytest.mark.anyio


@pytest.fixture
def sent():
    return []


@pytest.fixture
def agent(sent):
    @needs_approval
    @tool
    async def send(text: str, copies: int = 1) -> str:
        """Send a text."""
        sent.append(text)
        if text == "lost":
            raise TimeoutError
        return "Sent."

    return Agent("Test", "You send texts.", [send])


@pytest.fixture
async def mina(agent, tmp_path):
    async with running_desk(agent, Obedient(), tmp_path) as http:
        yield Client(http, "mina-token")


def kinds(view):
    return [entry["kind"] for entry in view["entries"]]


async def test_the_history_is_saved_and_each_turn_sends_only_its_own_entries(mina):
    await mina.say("One")
    assert [entry["text"] for entry in (await mina.say("Two"))["entries"]] == ["Two", "Echo: Two"]
    assert kinds(await mina.read()) == ["user", "answer", "user", "answer"]


async def test_a_write_waits_for_approval_and_a_double_click_runs_it_once(mina, sent):
    waiting = await mina.say(calls("send", text="Hello"))
    assert sent == []
    answers = await asyncio.gather(mina.decide(waiting), mina.decide(waiting))
    assert {answer["type"] for answer in answers} == {"done", 409}
    assert sent == ["Hello"]


async def test_an_old_click_does_not_approve_the_next_call(mina, sent):
    await mina.decide(first := await mina.say(calls("send", text="One")))
    await mina.say(calls("send", text="Two"))
    assert (await mina.decide(first))["type"] == 409
    assert sent == ["One"]


async def test_a_message_withdraws_the_approval(mina, sent):
    waiting = await mina.say(calls("send", text="Hello"))
    assert kinds(await mina.say("Yes, please")) == ["refusal", "user", "answer"]
    assert (await mina.decide(waiting))["type"] == 409
    assert sent == []


async def test_a_bad_edit_is_refused_and_the_approval_stays(mina, sent):
    waiting = await mina.say(calls("send", text="Hello"))
    refused = await mina.decide(waiting, "edit", text="Hi", copies="tow")
    assert refused["type"] == 422 and "copies is not valid. It must be a whole number." in refused["text"]
    done = await mina.decide(waiting, "edit", text="Hi", copies=2)
    assert sent == ["Hi"] and done["entries"][0]["args"] == {"text": "Hi", "copies": 2}


async def test_an_unknown_write_stays_in_view_and_only_a_retry_repeats_it(mina, sent):
    view = await mina.decide(await mina.say(calls("send", text="Hello")), "edit", text="lost")
    assert [call["args"] for call in view["unknown"]] == [view["entries"][0]["args"]] == [{"text": "lost"}]
    assert (await mina.say("cancel"))["type"] == 409
    assert sent == ["lost"]
    assert (await mina.post("retry"))["unknown"]
    assert kinds(await mina.post("give-up")) == ["unknown", "answer"]
    assert (await mina.say("Hello"))["type"] == "done"
    assert sent == ["lost", "lost"]


async def test_an_approval_survives_a_restart(agent, sent, tmp_path):
    async with running_desk(agent, Obedient(), tmp_path) as http:
        await Client(http).say(calls("send", text="Hello"))
    async with running_desk(agent, Obedient(), tmp_path) as http:
        await Client(http).decide(await Client(http).read())
    assert sent == ["Hello"]


async def test_a_user_cannot_read_or_approve_the_conversation_of_another(mina, sent):
    waiting = await mina.say(calls("send", text="Hello"))
    tom = Client(mina.http, "tom-token")  # the same conversation id, but Tom's own
    assert (await tom.read())["entries"] == []
    assert (await tom.decide(waiting))["type"] == 409
    assert (await Client(mina.http, "made-up").decide(waiting))["type"] == 401
    assert sent == []


@pytest.mark.parametrize(("length", "status"), [(0, 422), (2001, 422), (100_000, 413)])
async def test_an_empty_or_long_message_is_refused(mina, length, status):
    assert (await mina.say("x" * length))["type"] == status
    assert (await mina.read())["entries"] == []
