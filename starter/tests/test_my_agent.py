"""The tools of my_agent.py. Replace these tests when you replace the tools."""

import pytest

from agent_desk.testing import Client, Obedient, calls, running_desk
from my_agent import build_agent

pytestmark = pytest.mark.anyio


@pytest.fixture
async def http(tmp_path):
    async with running_desk(build_agent(), Obedient(), tmp_path) as http:
        yield http


async def notes_of(user):
    return (await user.say(calls("list_notes")))["entries"][-2]["text"]


async def test_an_approved_note_is_saved_for_its_user_only(http):
    mina, tom = Client(http, "mina-token"), Client(http, "tom-token")
    waiting = await mina.say(calls("save_note", text="Buy tea"))
    assert waiting["approval"]["calls"][0]["description"] == "Save a note of 7 characters."
    await mina.decide(waiting)
    assert await notes_of(mina) == "Buy tea"
    assert await notes_of(tom) == "There are no notes."


async def test_a_rejected_note_is_not_saved(http):
    mina = Client(http)
    await mina.decide(await mina.say(calls("save_note", text="Buy tea")), "reject")
    assert await notes_of(mina) == "There are no notes."
