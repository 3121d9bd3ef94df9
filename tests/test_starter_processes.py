"""The starter over real HTTP: stalls, closed connections, killed processes, and PostgreSQL."""

import asyncio
from contextlib import ExitStack

import httpx
import pytest
from agent_desk.testing import Client
from starter_fixtures import (  # noqa: F401
    anyio_backend_fixture,
    desk_fixture,
    kinds,
    no_settings_fixture,
    postgres_fixture,
    world_fixture,
)

from benchmarks.desk_world import KEY, PATIENCE, DeskProcess, wait_for
from benchmarks.starter import service_round

pytestmark = [pytest.mark.anyio, pytest.mark.slow]
POINTS = {"ana": "before payment", "bo": "after payment", "chen": "model"}


def client(desk):
    return httpx.AsyncClient(
        base_url=desk.url, timeout=PATIENCE, trust_env=False, headers={"Connection": "close"}
    )


async def until(condition):
    await asyncio.to_thread(wait_for, condition)


async def test_stalled_models_hold_up_nobody_else(desk, world):
    world.holds = {("model", f"slow {number}.") for number in range(50)}  # more than a pool has threads
    async with client(desk) as http:
        stalled = [asyncio.create_task(Client(http, f"u{n}-key").say(f"slow {n}.")) for n in range(50)]
        await until(lambda: world.reached == world.holds)
        ana = Client(http, "ana-key")
        await ana.decide(await ana.say("refund ana-1"))
        assert world.refunds("ana-1") == 1
        assert (await Client(http, "u0-key", "two").say("Hello"))["type"] == "done"
        assert (await Client(http, "u0-key").say("Hello"))["type"] == 409
        assert not any(task.done() for task in stalled)
        world.holds.clear()
        answers = [view["entries"][-1]["text"] for view in await asyncio.gather(*stalled)]
    assert answers == [f"Echo: slow {number}." for number in range(50)]


async def test_a_stalled_turn_ends_at_its_limit_and_the_conversation_goes_on(desk, world):
    world.holds.add(("model", "slow"))
    desk.state.desk.turn_seconds = 1
    async with client(desk) as http:
        ana = Client(http, "ana-key")
        assert (await ana.say("slow"))["text"] == "The model did not answer. Please try again."
        desk.state.desk.turn_seconds = PATIENCE
        assert (await ana.say("Hello"))["entries"][-1]["text"] == "Echo: Hello"


async def test_a_closed_tab_does_not_stop_an_approved_refund(desk, world):
    world.holds.add(("before payment", "ana-1"))
    async with client(desk) as http:
        ana = Client(http, "ana-key")
        tab = asyncio.create_task(ana.decide(await ana.say("refund ana-1")))
        await until(lambda: world.reached)
        tab.cancel()
        assert (await Client(http, "bo-key").say("Hello"))["type"] == "done"
        world.holds.clear()
        await until(lambda: not desk.state.desk.running)
        assert (await ana.read())["entries"][-1]["text"].startswith("Echo: Refunded")
    assert world.refunds("ana-1") == 1


async def test_a_models_error_shows_its_key_nowhere_and_can_be_retried(desk, world, caplog):
    world.holds.add(("model fails", "Hello"))
    async with client(desk) as http:
        ana = Client(http, "ana-key")
        assert (await ana.say("Hello"))["text"] == "Something went wrong. Please try again."
        assert "Refused Bearer ***" in caplog.text and KEY not in caplog.text
        world.holds.clear()
        assert [entry["text"] for entry in (await ana.post("retry"))["entries"]] == ["Echo: Hello"]


async def test_the_login_service_decides_and_sample_tokens_do_not_work(desk, world):
    async with client(desk) as http:
        assert [(await Client(http, token).say("Hi"))["type"] for token in ("mina-token", "old")] == [
            401,
            401,
        ]
        login = desk.state.find_user.__self__
        url, login.url = login.url, f"{world.url}/missing"
        assert (await Client(http, "ana-key").say("Hi"))["type"] == 503

        login.url = url  # a failure is not kept, and an answer is kept for a minute
        await asyncio.gather(*(Client(http, "ana-key").read() for _ in range(10)))
        await Client(http, "ana-key").say("Hi")
        assert world.logins == ["ana"]
        login.answers.expire(login.answers.timer() + 61)
        await Client(http, "ana-key").read()
        assert world.logins == ["ana", "ana"]


async def kill_during_refunds(world, desk, other=None):
    """Kill the desk while each refund is at another point, and while Dara's waits for her approval."""
    async with client(desk) as http:
        await Client(http, "dara-key").say("refund dara-1")
        clicks = []
        for name, point in POINTS.items():
            waiting = await (user := Client(http, f"{name}-key")).say(f"refund {name}-1")
            world.holds.add((point, f"{name}-1"))
            clicks.append(asyncio.create_task(user.decide(waiting)))
        await until(lambda: world.reached == world.holds)
        assert [world.refunds(f"{name}-1") for name in POINTS] == [0, 1, 1]
        if other:  # the lock holds across workers
            assert (await Client(other, "bo-key").post("retry"))["type"] == 409
        desk.kill()
        ends = await asyncio.gather(*clicks, return_exceptions=True)
        assert all(isinstance(end, httpx.TransportError) for end in ends)
    world.holds.clear()


async def assert_each_refund_ends_once(world, http):
    for name in [*POINTS, "dara"]:
        user = Client(http, f"{name}-key")
        view = await user.read()
        assert (view["unfinished"], bool(view["approval"])) == (name != "dara", name == "dara")
        assert bool(view["unknown"]) == (name in ("ana", "bo"))
        async with asyncio.timeout(PATIENCE):  # PostgreSQL needs a moment to see that a worker has gone
            while (done := await (user.decide(view) if view["approval"] else user.post("retry")))[
                "type"
            ] == 409:
                await asyncio.sleep(0.1)
        assert done["type"] == "done" and kinds(await user.read()) == ["user", "call", "result", "answer"]
        assert world.refunds(f"{name}-1") == 1


async def test_a_kill_and_a_restart_on_sqlite(world, tmp_path):
    with DeskProcess(tmp_path, world.settings()) as first:
        await until(first.is_ready)
        await kill_during_refunds(world, first)
    with DeskProcess(tmp_path, world.settings()) as second:
        await until(second.is_ready)
        async with client(second) as http:
            await assert_each_refund_ends_once(world, http)


async def test_two_workers_on_postgres_share_clicks_and_survive_a_kill(world, postgres, tmp_path):
    from psycopg import connect

    settings = world.settings() | {"DATABASE_URL": postgres}
    with ExitStack() as stack:
        first, second = (stack.enter_context(DeskProcess(tmp_path, settings)) for _ in range(2))
        await until(lambda: first.is_ready() and second.is_ready())
        async with client(first) as one, client(second) as two:
            for number in range(5):
                tabs = [Client(http, "eli-key") for http in (one, two, one, two)]
                waiting = await tabs[number % 2].say(f"refund eli-{number}")
                assert (await Client(two, "femi-key").decide(waiting))["type"] == 409
                answers = await asyncio.gather(*(tab.decide(waiting) for tab in tabs))
                assert sorted(str(answer["type"]) for answer in answers) == ["409", "409", "409", "done"]
                assert world.refunds(f"eli-{number}") == 1

            await kill_during_refunds(world, first, two)
            await assert_each_refund_ends_once(world, two)

            with connect(postgres) as admin:  # end the worker's connections, as a database's restart does
                admin.execute(
                    "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity "
                    "WHERE datname = current_database() AND pid <> pg_backend_pid()"
                )
            await asyncio.sleep(1.1)  # the worker trusts a connection for one second
            assert (await Client(two, "eli-key").say("Hello"))["type"] == "done"
            listed = await two.get("/api/conversations", headers=tabs[0].headers)
            assert listed.json()["conversations"] == [{"id": "one", "title": "refund eli-0"}]
    assert not (tmp_path / ".desk-data").exists()


async def test_the_workers_option_loses_and_mixes_no_conversation(world, postgres, tmp_path):
    with DeskProcess(tmp_path, world.settings() | {"DATABASE_URL": postgres}, workers=2) as desk:
        await until(desk.is_ready)
        times, wrong = await service_round(desk.url, world, [f"user{number}" for number in range(20)])
    assert (len(times), wrong, len(world.paid)) == (20, 0, 20)
