"""The starter's storage: old databases, size, deleting, order, and databases that go wrong."""

import asyncio
import json
import re
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path
from typing import Annotated

import httpx
import pytest
from agent_desk.storage import sqlite
from agent_desk.testing import Client, calls
from langchain.agents import AgentState, create_agent
from langchain.agents.middleware import before_model
from langchain.tools import tool
from langgraph.channels import DeltaChannel
from langgraph.types import interrupt
from starter_fixtures import (  # noqa: F401
    Strict,
    anyio_backend_fixture,
    database_fixture,
    kinds,
    mina_at,
    mina_with,
    no_settings_fixture,
    postgres_fixture,
    refund,
    support_agent,
    texts,
)
from support_desk.demo_shop import create_shop

from benchmarks.desk_world import stored_bytes

pytestmark = pytest.mark.anyio
# The starter of commit 410c839 wrote these databases. The archive holds the script that ran it, and what
# that starter showed for each conversation. It never changes.
RELEASED = Path(__file__).resolve().parent / "released" / "starter-databases.tar.xz"


def restore(database):
    with tarfile.open(RELEASED) as archive:
        archive.extractall(filter="data")
    if database:
        with pytest.importorskip("psycopg").connect(database) as connection:
            dump = Path("postgres.sql").read_text(encoding="utf-8")
            connection.execute(re.sub(r"^(\\|SET transaction_timeout).*", "", dump, flags=re.M))
    return json.loads(Path("postgres.json" if database else "sqlite.json").read_text(encoding="utf-8"))


async def test_a_released_database_opens_whole_and_each_conversation_goes_on(database):
    then, shop = restore(database), create_shop()
    async with mina_at(support_agent(httpx.ASGITransport(shop)), database=database) as mina:
        users = {
            name: Client(mina.http, "tom-token" if name == "toms" else "mina-token", name)
            for name in then["views"]
        }
        edit = {"order_id": "A-4050", "reason": "Too small"}
        then["views"]["lost"]["entries"][1]["args"] = edit  # that starter did not show the user's edit
        for name, old in then["views"].items():
            now = await users[name].read()
            pairs = zip(old["entries"], now["entries"], strict=True)
            assert all(before.items() <= after.items() for before, after in pairs), name
            assert (now["unfinished"], bool(now["approval"])) == (old["unfinished"], bool(old["approval"]))
        assert await ids_of(mina) == ["failed", "lost", "pending", "talk"]

        assert "A-4417" in texts(await users["pending"].decide(then["views"]["pending"]), "result")[0]
        [unknown] = (await users["lost"].read())["unknown"]
        assert unknown["args"] == edit
        assert "A-4050" in texts(await users["lost"].post("retry"), "result")[0]
        assert ("mina", "A-4050", then["keys"]["A-4050"]) in shop.state.refunds  # the same key as then
        assert texts(await users["failed"].post("retry"), "answer") == ["Echo: fail"]
        await users["talk"].say("Hello")
        assert len((await users["talk"].read())["entries"]) == len(then["views"]["talk"]["entries"]) + 2


async def ids_of(user):
    listed = await user.http.get("/api/conversations", headers=user.headers)
    return [each["id"] for each in listed.json()["conversations"]]


async def test_the_list_is_in_order_of_last_use_and_deleting_leaves_nothing(database):
    async with mina_with(database=database) as mina:
        users = {name: Client(mina.http, conversation=name) for name in "abc"}
        for name in "abca":
            await users[name].say("Hello")
        tom = Client(mina.http, "tom-token", "a")
        assert (await ids_of(mina), await ids_of(tom)) == (["a", "c", "b"], [])
        await mina.http.delete(tom.path, headers=tom.headers)
        assert len((await users["a"].read())["entries"]) == 4
        for user in users.values():
            assert (await mina.http.delete(user.path, headers=user.headers)).status_code == 204
        assert (await ids_of(mina), (await users["a"].read())["entries"]) == ([], [])
        assert stored_bytes(Path("data"), database) == 0


async def test_each_turn_adds_the_same_to_the_database_and_sends_the_same_to_the_page(database):
    stored, sent = [], []
    async with mina_with(database=database) as mina:
        for _ in range(12):
            sent.append(len((await mina.say("Hello"))["entries"]))
            await mina.desk.storage.pruner.prune()
            stored.append(stored_bytes(Path("data"), database))
    assert set(sent) == {2} and stored[11] - stored[7] < 1.2 * (stored[5] - stored[1])


async def test_pruning_keeps_a_subagents_memory_and_its_question(database):
    @tool
    def confirm() -> str:
        """Ask the user."""
        return interrupt("Sure?")

    helper = create_agent(Strict(), [confirm], checkpointer=True)

    @tool
    async def delegate() -> str:
        """Ask the helper."""
        return str(len((await helper.ainvoke({"messages": calls("confirm")}))["messages"]))

    async with mina_with(delegate, database=database) as mina:
        for remembered in ("4", "8"):
            asked = await mina.say(calls("delegate"))
            await mina.desk.storage.pruner.prune()
            assert texts(await mina.answer(asked, "Yes"), "result") == [remembered]
            await mina.desk.storage.pruner.prune()


async def test_pruning_keeps_a_delta_channel():
    class State(AgentState):
        seen: Annotated[list, DeltaChannel(lambda old, writes: sum(writes, old))]

    @before_model(state_schema=State)
    def count(state, runtime):
        return {"seen": [len(state["seen"])]}

    async with mina_with(middleware=[count]) as mina:
        for _ in range(3):
            await mina.say("Hello")
            await mina.desk.storage.pruner.prune()
        state = await mina.desk.graph.aget_state({"configurable": {"thread_id": "mina/one"}})
    assert state.values["seen"] == [0, 1, 2]


async def test_no_token_is_saved_and_every_route_needs_one():
    async with mina_at(support_agent(httpx.ASGITransport(create_shop()))) as mina:
        await mina.decide(await mina.say(refund("A-4417")))
        for action in ("messages", "retry", "give-up", "stop", "approvals/1", "questions/1"):
            assert (await mina.http.post(f"{mina.path}/{action}", json={})).status_code == 401
        for method in ("GET", "DELETE"):
            assert (await mina.http.request(method, mina.path)).status_code == 401
    saved = b"".join(path.read_bytes() for path in Path("data").glob("*.sqlite*"))
    assert b"A-4417" in saved and b"mina-token" not in saved


async def test_text_that_cannot_be_stored_is_refused_in_plain_words():
    async with mina_with() as mina:
        headers = mina.headers | {"Content-Type": "application/json"}
        for body in [rb'{"text": "a\u0000"}', rb'{"text": "\ud800"}', b'{"text": 1}', b"{", b"[]"]:
            answer = await mina.http.post(f"{mina.path}/messages", content=body, headers=headers)
            assert answer.status_code == 422 and answer.json()["detail"].startswith(
                ("A message", "This part")
            )
        assert (await mina.read())["entries"] == []


async def test_a_second_desk_cannot_share_the_sqlite_files():
    async with mina_with():
        with pytest.raises(ValueError, match="Another desk"):
            async with mina_with():
                pass


@pytest.mark.parametrize("file", ["checkpoints", "store"])
async def test_the_next_request_works_after_another_program_has_written(file, monkeypatch):
    monkeypatch.setattr(sqlite, "BUSY_SECONDS", 0.05)
    async with mina_with() as mina:
        await mina.say("One")
        with closing(sqlite3.connect(f"data/{file}.sqlite", isolation_level=None)) as other:
            other.execute("BEGIN IMMEDIATE")
            other.execute("CREATE TABLE theirs (x)")
            assert (await mina.say("Two"))["type"] in ("error", 503)
            await mina.read()
            other.execute("COMMIT")
        assert texts(await mina.say("Three"), "answer") == ["Echo: Three"]


class Waiter:
    """A tool that waits until it is let go."""

    def __init__(self):
        self.entered, self.go = asyncio.Event(), asyncio.Event()

        @tool
        async def wait() -> str:
            """Wait."""
            self.entered.set()
            await self.go.wait()
            return "Waited."

        self.tool = wait

    async def start(self, user):
        turn = asyncio.create_task(user.say(calls("wait")))
        await self.entered.wait()
        return turn


async def test_a_turn_on_one_worker_is_seen_and_stopped_from_another(postgres):
    waiter = Waiter()
    async with mina_with(waiter.tool, database=postgres) as one, mina_with(database=postgres) as two:
        turn = await waiter.start(one)
        assert (await two.read())["running"] and (await two.say("Hello"))["type"] == 409
        await two.post("stop")
        assert (await turn)["text"] == "Stopped." and not (await two.read())["running"]


@pytest.mark.parametrize("noticed", [True, False])
async def test_a_worker_that_has_lost_its_lock_stops_and_saves_nothing(postgres, noticed, monkeypatch):
    from psycopg import connect

    monkeypatch.setattr("agent_desk.storage.postgres_locks.PING_SECONDS", 0.1 if noticed else 600)
    waiter = Waiter()
    async with mina_with(waiter.tool, database=postgres) as one:
        turn = await waiter.start(one)
        with connect(postgres) as admin:  # end all connections, as a database's restart does
            admin.execute(
                "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity "
                "WHERE datname = current_database() AND pid <> pg_backend_pid()"
            )
        async with mina_with(database=postgres) as two:
            await two.say("Hello")
            saved = await two.read()
            if not noticed:
                waiter.go.set()
            assert (await turn)["type"] == "error"
            assert await two.read() == saved and kinds(saved)[-2:] == ["user", "answer"]
        await asyncio.sleep(1.1)  # the worker trusts a connection for one second
        assert (await one.say("Again"))["type"] == "done"


async def test_a_worker_gives_up_its_locks_when_the_database_is_silent(postgres, monkeypatch):
    monkeypatch.setattr("agent_desk.storage.postgres_locks.SILENT_SECONDS", 2)
    waiter = Waiter()
    async with mina_with(waiter.tool, database=postgres) as mina:
        turn = await waiter.start(mina)
        [lock] = mina.desk.storage.locks.held.values()
        silence = asyncio.gather(lock.checkpointer.ask("SELECT pg_sleep(3600)"), return_exceptions=True)
        assert "connection to the database was lost" in (await turn)["text"]
        await silence
