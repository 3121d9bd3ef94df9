"""Exercises of lesson 26: ship it. Each check builds its own small desk, so none needs the starter."""

import asyncio
import inspect
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from random import Random
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, HumanInTheLoopMiddleware, wrap_tool_call
from langchain.tools import tool
from langchain_core.messages import HumanMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from course_utils.exercises.checker import exercise, expect, require, run_async, trying
from course_utils.language import msg, tr
from course_utils.scripted import ScriptedModel, call

LIMIT: Any = {"recursion_limit": 20}


def refund_limit(max_cents: int) -> Any:
    @wrap_tool_call
    async def limit(request: Any, handler: Any) -> Any:
        made, context = request.tool_call, request.runtime.context
        if made["name"] == "refund_order":
            order = await context.shop.order(context.user, str(made["args"].get("order_id")))
            if order["total_cents"] > max_cents:
                why = "Not refunded: a person must handle a refund of this size."
                return ToolMessage(why, tool_call_id=made["id"], status="error")
        return await handler(request)

    return limit


@dataclass
class _Shop:
    owner: str
    total_cents: int

    async def order(self, user: str, order_id: str) -> dict[str, Any]:
        require(user == self.owner, tr("Give context.user to shop.order, as its first argument."))
        return {"order_id": order_id, "item": "desk", "status": "delivered", "total_cents": self.total_cents}


@dataclass
class _Context:
    user: str
    shop: _Shop


@exercise(
    "26_refund_limit",
    refund_limit,
    idea="The amount is not among the call's arguments, so ask the shop. A wrapper stops a tool when it "
    "returns a result of its own and does not call the handler.",
    hint="Use @wrap_tool_call on an async function. If request.tool_call['name'] is 'refund_order', await "
    "shop.order with the user from request.runtime.context. Above the limit, return ToolMessage(text, "
    "tool_call_id=..., status='error'). Otherwise return await handler(request).",
)
def _refund_limit(answer: Any, rng: Random) -> None:
    ran: list[str] = []

    @tool
    async def refund_order(order_id: str) -> str:
        """Refund an order."""
        ran.append(order_id)
        return "Refunded."

    @tool
    async def track_order(order_id: str) -> str:
        """Say where an order is."""
        ran.append(order_id)
        return "In Seoul."

    most = rng.randint(1000, 9000)
    for name, total, allowed, why in [
        ("refund_order", most - 500, True, tr("A refund below the limit must run.")),
        ("refund_order", most + 1, False, tr("A refund above the limit must not run.")),
        ("refund_order", most, True, tr("A refund of exactly the limit must run.")),
        ("track_order", most + 1, True, tr("Other tools have no limit.")),
    ]:
        ran.clear()
        order_id, user = f"A-{rng.randint(1000, 9999)}", rng.choice(["ana", "bo", "chen"])
        given = tr(
            "a limit of {most} cents, and {name} for an order of {total} cents",
            most=most,
            name=name,
            total=total,
        )
        with trying(given):
            middleware = answer(most)
            require(isinstance(middleware, AgentMiddleware), tr("Return a middleware."))
            model = ScriptedModel([call(name, order_id=order_id), "Done."])
            agent: Any = create_agent(model, [refund_order, track_order], middleware=[middleware])
            context = _Context(user, _Shop(user, total))
            result = run_async(agent.ainvoke({"messages": "Please."}, LIMIT, context=context))["messages"][2]
            expect(given, [order_id] * allowed, ran, why)
            expect(
                given,
                "success" if allowed else "error",
                result.status,
                tr("The result has the wrong status."),
            )


def make_refunder(pay: Any) -> Any:
    answers: dict[str, Any] = {}
    locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def refund(key: str, order_id: str) -> Any:
        async with locks[key]:
            if key not in answers:
                answers[key] = await pay(order_id)
            return answers[key]

    return refund


@exercise(
    "26_make_refunder",
    make_refunder,
    idea="A dictionary of results handles a repeated request that comes later. What is in that dictionary "
    "while the first request is still waiting for pay?",
    hint="Keep one asyncio.Lock for each key, such as in a defaultdict(asyncio.Lock). Inside the lock, await "
    "pay only if the key has no result yet, and save the result after pay has returned.",
)
def _make_refunder(answer: Any, rng: Random) -> None:
    async def story() -> None:
        paid: list[str] = []
        start, slow_may_end, failures = rng.randint(100, 900), asyncio.Event(), [ConnectionError()]

        async def pay(order_id: str) -> str:
            await (slow_may_end.wait() if order_id == "slow" else asyncio.sleep(0.01))
            if order_id == "failing" and failures:
                raise failures.pop()
            paid.append(order_id)
            return f"R-{start + len(paid)}"

        with trying(tr("a pay function")):
            refund = answer(pay)
        require(
            inspect.iscoroutinefunction(refund), tr("Return a function that is defined with `async def`.")
        )
        with trying(given := tr("the key k1 twice, and then k2, all for one order")):
            got = [await refund(key, "A-1") for key in ("k1", "k1", "k2")]
            expect(given, [f"R-{start + n}" for n in (1, 1, 2)], got, tr("Pay once for each key."))
        with trying(given := tr("the key k3 three times at the same moment")):
            got = await asyncio.gather(*(refund("k3", "A-2") for _ in range(3)))
            expect(
                given, [f"R-{start + 3}"] * 3, got, tr("A repeated request must wait for the first result.")
            )
        with trying(given := tr("the key k4 twice, and pay raises the first time")):
            with suppress(ConnectionError):
                expect(
                    given,
                    "ConnectionError",
                    await refund("k4", "failing"),
                    tr("The exception must reach the caller."),
                )
            expect(
                given,
                f"R-{start + 4}",
                await refund("k4", "failing"),
                tr("Do not save a failure as a result."),
            )
        with trying(tr("the key k6, while the payment for k5 is still running")):
            slow, other = (asyncio.create_task(refund(*each)) for each in [("k5", "slow"), ("k6", "A-3")])
            done, _ = await asyncio.wait([other], timeout=3)
            slow_may_end.set()
            await asyncio.gather(slow, other)
            require(done, tr("One key must not wait for another key."))

    run_async(story())


async def say(agent: Any, config: Any, text: str) -> None:
    state = await agent.aget_state(config)
    withdrawn = []
    if state.interrupts:  # nobody has approved these calls, so they have not run
        calls = state.values["messages"][-1].tool_calls
        withdrawn = [ToolMessage("Not done.", tool_call_id=each["id"], status="error") for each in calls]
    elif "tools" in state.next:  # these may have run, so only the shop knows their results
        await agent.ainvoke(None, config, interrupt_before=["model"])
    await agent.ainvoke({"messages": [*withdrawn, HumanMessage(text)]}, config)


@exercise(
    "26_say",
    say,
    idea="A call can be without a result for two reasons: it waits for approval, or it was approved and its "
    "reply was lost. In which case is 'Not done' true? Print state.interrupts and state.next in both.",
    hint="If state.interrupts is not empty, give each call an error result, as broken_say does. Otherwise, "
    "if 'tools' is in state.next, first await agent.ainvoke(None, config, interrupt_before=['model']), and "
    "do not catch its error. Then send the message.",
)
def _say(answer: Any, rng: Random) -> None:
    async def story(stage: str) -> None:
        sent: list[str] = []
        receipt, text = f"Refund id: R-{rng.randint(100, 999)}", f"Any news on day {rng.randint(2, 28)}?"
        replies_lost = True

        @tool
        async def refund_order(order_id: str) -> str:
            """Refund an order."""
            sent.append(order_id)
            if replies_lost:
                raise TimeoutError
            return receipt

        async def saved(kind: str) -> list[Any]:
            return [m for m in (await agent.aget_state(config)).values["messages"] if m.type == kind]

        calls = [] if stage == "new" else [call("refund_order", order_id="A-4417")]
        approval = HumanInTheLoopMiddleware({"refund_order": True}, interrupt_mode="batched")
        model = ScriptedModel([*calls, *["Noted."] * 4])
        agent: Any = create_agent(model, [refund_order], middleware=[approval], checkpointer=InMemorySaver())
        config = {"configurable": {"thread_id": "one"}, **LIMIT}
        if calls:
            await agent.ainvoke({"messages": "Refund A-4417."}, config)
        if stage == "approved":
            with suppress(TimeoutError):
                await agent.ainvoke(Command(resume={"decisions": [{"type": "approve"}]}), config)
            with trying(given := tr("an approved refund, and the shop still does not answer")):
                with suppress(TimeoutError):
                    await answer(agent, config, text)
                    require(False, tr("The result is unknown, so the tool's error must reach the caller."))
                expect(given, [], await saved("tool"), tr("The call must stay without a result."))
        replies_lost = False
        with trying(given := tr(STAGES[stage], text=text)):
            await answer(agent, config, text)
            results = await saved("tool")
            if stage == "waiting":
                expect(given, [], sent, tr("A message must never approve a call."))
                expect(
                    given,
                    ["error"],
                    [each.status for each in results],
                    tr("Give the waiting call an error result."),
                )
            if stage == "approved":
                expect(given, [receipt], [each.text for each in results], tr("Save the call's real result."))
            last = model.requests[-1]["messages"][-1].text if model.requests else None
            expect(given, text, last, tr("The model must answer the new message."))

    for stage in STAGES:
        run_async(story(stage))


STAGES = {
    "new": msg("the message {text!r}, in a new conversation"),
    "waiting": msg("the message {text!r}, while a call waits for approval"),
    "approved": msg("the message {text!r}, after the run stopped during an approved call"),
}
