"""The three outcomes of a write, one fault at a time. test_starter_faults.py mixes the faults at random."""

import asyncio
import runpy

import httpx
import pytest
from agent_desk import needs_approval
from agent_desk.testing import calls
from langchain.agents.middleware import ToolRetryMiddleware, wrap_tool_call
from langchain.tools import ToolException, tool
from pydantic import TypeAdapter
from starter_fixtures import (  # noqa: F401
    anyio_backend_fixture,
    kinds,
    mina_at,
    mina_with,
    no_settings_fixture,
    refund,
    support_agent,
    texts,
)
from support_desk.demo_shop import create_shop

from benchmarks.desk_world import STARTER

pytestmark = pytest.mark.anyio


class Gateway(httpx.ASGITransport):
    """In front of the demo shop. Each refund request gets the next of `answers`, and then the shop's own."""

    def __init__(self, *answers):
        super().__init__(create_shop())
        self.answers, self.keys, self.refunds = list(answers), [], self.app.state.refunds

    async def handle_async_request(self, request):
        if request.method == "POST":
            self.keys.append(request.headers["Idempotency-Key"])
            if self.answers:
                if isinstance(answer := self.answers.pop(0), Exception):
                    raise answer
                if answer == 504:
                    await super().handle_async_request(request)
                return answer if isinstance(answer, httpx.Response) else httpx.Response(answer)
        return await super().handle_async_request(request)


async def test_a_504_and_then_409_is_unknown_and_then_done():
    async with mina_at(support_agent(gateway := Gateway(504, *[409] * 5))) as mina:
        first = await mina.decide(await mina.say(refund("A-4417")))
        second = await mina.post("retry")
        assert first["unknown"] == second["unknown"] != [] and kinds(await mina.read()) == ["user", "call"]
        assert "R-1" in texts(await mina.post("retry"), "result")[0]
    assert len(gateway.refunds) == len(set(gateway.keys)) == 1


@pytest.mark.parametrize(
    ("answers", "reason"),
    [
        ([402], "refused (HTTP 402)"),
        ([httpx.Response(422, json={"errors": []})], "refused (HTTP 422)"),
        ([httpx.Response(422, json={"detail": [{"msg": "Field required"}]})], "refused (HTTP 422)"),
        ([httpx.Response(409, json={"detail": "Too late."})], "Too late."),
        ([401], "sign-in has expired"),
        ([503, 402], "refused (HTTP 402)"),
        ([429, httpx.ConnectError(""), 429], "nothing was changed"),
    ],
)
async def test_a_refusal_is_final_and_is_not_sent_again(answers, reason):
    async with mina_at(support_agent(gateway := Gateway(*answers))) as mina:
        view = await mina.decide(await mina.say(refund("A-4417")))
        assert view["type"] == "done" and reason in texts(view, "refusal")[0]
        await mina.say("Hello")
    assert len(gateway.keys) == len(answers) and not gateway.refunds


@pytest.mark.parametrize("answer", [401, 403, 404, 409, 429, 302, httpx.ConnectError("")])
async def test_these_answers_to_a_retry_say_nothing_about_the_first_attempt(answer):
    async with mina_at(support_agent(Gateway(504, 503, 503, *[answer] * 3))) as mina:
        await mina.decide(await mina.say(refund("A-4417")))
        assert (await mina.post("retry"))["unknown"]


async def test_one_unknown_write_does_not_stop_its_neighbour_which_never_runs_again():
    async with mina_at(support_agent(gateway := Gateway(httpx.Response(200, text="<html>")))) as mina:
        waiting = await mina.say(refund("A-4417", "A-4050"))
        view = await mina.post(f"approvals/{waiting['approval']['id']}", [{"type": "approve"}] * 2)
        assert (len(view["unknown"]), kinds(view)) == (1, ["result"])
        await mina.post("give-up")
        await mina.say("Hello")
        assert kinds(await mina.read())[3:] == ["result", "unknown", "answer", "user", "answer"]
    assert len(gateway.keys) == len(set(gateway.keys)) == 2


async def test_each_of_several_calls_gets_its_own_decision_and_its_own_result():
    async with mina_at(support_agent(gateway := Gateway())) as mina:
        waiting = await mina.say(refund("A-4417", "A-3361", "A-4050"))  # the second order is Tom's
        assert [each["args"]["order_id"] for each in waiting["approval"]["calls"]] == ["A-4417", "A-4050"]
        assert (await mina.decide(waiting))["type"] == 409
        await mina.post(f"approvals/{waiting['approval']['id']}", [{"type": "reject"}, {"type": "approve"}])
        entries = (await mina.read())["entries"]
    assert {
        entries[each["call"]]["args"]["order_id"]: each["text"] for each in entries if "call" in each
    } == {
        "A-4417": "Not done: the user did not approve this.",
        "A-3361": "There is no such order.",
        "A-4050": "Refunded $56.00 for order A-4050. Refund id: R-1.",
    }
    assert len(gateway.refunds) == 1


async def test_two_refunds_have_two_keys_although_the_model_repeats_its_call_id():
    async with mina_at(support_agent(gateway := Gateway())) as mina:
        for order_id in ("A-4417", "A-4050"):
            await mina.decide(await mina.say(refund(order_id)))
    assert len(set(gateway.keys)) == 2


@pytest.mark.parametrize(
    ("args", "reason"),
    [
        ({}, "order_id is not valid. It must be text."),
        ({"order_id": "A-4417", "reason": "x" * 301}, "It must be text, at most 300 characters."),
        ({"order_id": "A-4417", "reason": "a", "reson": "b"}, "no value named reson"),
        ({"order_id": "A-4471", "reason": "a"}, 'There is no such order."'),
        ({"order_id": "../x", "reason": "a"}, 'There is no such order."'),
    ],
)
async def test_a_bad_edit_is_refused_and_the_approval_stays(args, reason):
    async with mina_at(support_agent(gateway := Gateway())) as mina:
        waiting = await mina.say(refund("A-4417"))
        refused = await mina.decide(waiting, "edit", **args)
        assert refused["type"] == 422 and reason in refused["text"]
        assert (await mina.read())["approval"] == waiting["approval"] and not gateway.keys


def write_that(*endings):
    """A write with no idempotency key, and the list of its runs. Each run calls the next ending."""
    runs = []

    @needs_approval
    @tool
    async def deploy() -> str:
        """Deploy."""
        runs.append("deploy")
        return await endings[len(runs) - 1]()

    return deploy, runs


async def lost():
    raise ConnectionError("secret words")


async def refused():
    raise ToolException("It exists already.")


async def unreadable():
    TypeAdapter(int).validate_python("an answer of the wrong form")


async def slow():
    await asyncio.Event().wait()


@pytest.mark.parametrize("ending", [lost, unreadable, slow])
async def test_no_middleware_repeats_a_write_or_calls_it_failed(ending):
    deploy, runs = write_that(ending)
    async with mina_with(deploy, middleware=[ToolRetryMiddleware()], tool_seconds=1) as mina:
        view = await mina.decide(await mina.say(calls("deploy")))
    assert view["unknown"] == [{"name": "deploy", "args": {}, "description": "", "idempotent": False}]
    assert view["entries"] == [] and runs == ["deploy"] and "secret" not in str(view)


async def test_without_a_key_a_refusal_of_the_second_attempt_settles_nothing():
    deploy, runs = write_that(lost, refused)
    async with mina_with(deploy) as mina:
        await mina.decide(await mina.say(calls("deploy")))
        assert (await mina.post("retry"))["unknown"] and len(runs) == 2
        assert (await mina.http.delete(mina.path, headers=mina.headers)).status_code == 409
        await mina.post("give-up")
        await mina.say("Did it work?")
        assert "may or may not" in mina.desk.model.requests[-1][3].text


async def test_a_middleware_that_refuses_the_second_attempt_settles_nothing():
    deploy, runs = write_that(lost)

    @wrap_tool_call
    async def once(request, handler):
        return await (refused() if runs else handler(request))

    async with mina_with(needs_approval(deploy, idempotent=True), middleware=[once]) as mina:
        await mina.decide(await mina.say(calls("deploy")))
        assert (await mina.post("retry"))["unknown"]


async def test_stop_during_a_write_leaves_it_unknown():
    deploy, runs = write_that(slow)
    async with mina_with(deploy) as mina:
        click = asyncio.create_task(mina.decide(await mina.say(calls("deploy"))))
        while not runs:
            await asyncio.sleep(0.01)
        assert (await mina.read())["running"]
        await mina.post("stop")
        assert (await click)["unknown"] and not (await mina.read())["running"]


async def test_a_rejected_call_does_not_run_after_its_tool_has_lost_the_mark():
    deploy, runs = write_that(lost)
    async with mina_with(deploy) as mina:
        waiting = await mina.say(calls("deploy"))
    deploy.metadata = None
    async with mina_with(deploy) as mina:
        assert (await mina.decide(waiting, "reject"))["type"] == 422
        assert kinds(await mina.say("Hello")) == ["refusal", "user", "answer"] and not runs


def test_the_mark_cannot_be_lost_by_the_order_of_the_decorators():
    with pytest.raises(TypeError, match="above @tool"):
        needs_approval(lost)


async def test_the_desk_works_with_the_shop_of_lesson_22(monkeypatch):
    scripts = STARTER.parent / "notebooks" / "scripts"
    monkeypatch.syspath_prepend(scripts)
    shop = runpy.run_path(str(scripts / "shop_api.py"))["app"]
    customer = shop.state.customers["mina-token"]
    for number in range(20):  # so that the list has two pages
        order_id = f"B-{number}"
        customer.orders[order_id] = customer.orders["A-6120"].model_copy(update={"order_id": order_id})
    async with mina_at(support_agent(httpx.ASGITransport(shop))) as mina:
        [listed] = texts(await mina.say(calls("list_orders")), "result")
        await mina.decide(await mina.say(refund("A-4417")))
    assert [line.partition(":")[0] for line in listed.splitlines()] == list(customer.orders)
    assert [each.order_id for each in customer.refunds.values()] == ["A-4417"]
