"""A state machine: a user does things at random while the shop, the model and the database fail at random.

After each step the page, the model and the shop must agree, and nothing may have been sent to the shop that
the user has not just approved or asked to retry. STARTER_SEEDS=200 runs more stories.
"""

import os
from collections import Counter
from functools import partial
from random import Random
from typing import Any

import httpx
import pytest
from agent_desk.testing import Client
from starter_fixtures import (  # noqa: F401
    Strict,
    anyio_backend_fixture,
    database_fixture,
    mina_at,
    no_settings_fixture,
    postgres_fixture,
    refund,
    support_agent,
)

pytestmark = pytest.mark.anyio
SEEDS, STEPS = int(os.environ.get("STARTER_SEEDS", 4)), 30
FAULTS = ["none", "none", "lost reply", "still running", "lost request", "no connection", 401, 402, 429, 503]


class Shop(httpx.AsyncBaseTransport):
    """It follows the IETF's Idempotency-Key draft. The gateway before it has a fault for each request."""

    def __init__(self):
        self.rng, self.faults = Random(), ["none"]
        self.answers, self.running = {}, {}  # by key: the first answer; the order of a request in progress
        self.paid, self.received = [], []

    async def handle_async_request(self, request):
        order_id = request.url.path.split("/")[2]
        if request.method == "GET":
            order = {"order_id": order_id, "item": "cup", "status": "delivered", "total_cents": 100}
            return httpx.Response(200, json=order)
        key, fault = request.headers["Idempotency-Key"], self.rng.choice(self.faults)
        self.received.append(order_id)
        if fault in ("no connection", "lost request"):
            raise httpx.ConnectError("") if fault == "no connection" else httpx.ReadTimeout("")
        if fault in (401, 429, 503):
            return httpx.Response(fault)
        if key in self.running:
            return httpx.Response(409, json={"detail": "A request with this key is still being processed."})
        if key not in self.answers:
            if fault == "still running":
                self.running[key] = order_id
                return httpx.Response(504)
            self.answers[key] = 402 if fault == 402 else self.pay(order_id)
        if fault == "lost reply":
            raise httpx.ReadTimeout("")
        return httpx.Response(self.answers[key], json={"refund_id": "R-1", "amount_cents": 100})

    def pay(self, order_id):
        self.paid.append(order_id)
        return 201

    def finish(self):
        while self.running:
            key, order_id = self.running.popitem()
            self.answers[key] = self.pay(order_id)


class Model(Strict):
    fault: Any = None

    def reply(self, messages):
        reply = super().reply(messages)
        if self.fault == "error":
            raise ConnectionError
        return reply.model_copy(update={"response_metadata": {"finish_reason": self.fault or "stop"}})


class Outage:
    """After `left` more writes, the database saves nothing. A killed worker leaves the same data."""

    def __init__(self, storage):
        self.left, self.error_after_saving = None, False
        for saver in [storage.checkpointer, *getattr(storage.locks, "sessions", {}).values()]:
            saver.aput, saver.aput_writes = (
                partial(self.write, saver.aput),
                partial(self.write, saver.aput_writes),
            )

    async def write(self, save, *args, **options):
        if self.left == 0:
            if self.error_after_saving:
                self.error_after_saving = False
                await save(*args, **options)
            raise OSError("The database is gone.")
        self.left = self.left and self.left - 1
        return await save(*args, **options)


class Story:
    def __init__(self, seed, http, shop, model, outage, seen):
        self.rng, self.mina = Random(seed), Client(http, conversation=f"seed-{seed}")
        self.shop, self.model, self.outage, self.seen = shop, model, outage, seen
        self.prefix = f"S{seed}-"
        self.numbers = (f"{self.prefix}{number}" for number in range(1000))
        self.approved, self.outcomes, self.page = set(), {}, []
        shop.rng = Random(seed)

    async def step(self, view):
        rng, shop = self.rng, self.shop
        shop.faults, shop.received = rng.choice([["none"], FAULTS, FAULTS[2:], [rng.choice(FAULTS)]]), []
        self.model.fault = rng.choice([None] * 8 + ["error", "length"])
        self.outage.left = rng.randrange(7) if rng.random() < 0.25 else None
        self.outage.error_after_saving = rng.random() < 0.3
        likely = self.decide if view["approval"] else self.retry if view["unfinished"] else self.ask
        action = rng.choice([likely] * 7 + [self.ask, self.chat, self.retry, self.give_up])
        self.mina.events = []
        allowed = await action(view)
        assert set(shop.received) <= allowed, f"{action.__name__} sent what the user did not ask for"
        if rng.random() < 0.5:
            shop.finish()

    async def ask(self, view):
        await self.mina.say(refund(*(next(self.numbers) for _ in range(self.rng.choice([1, 1, 2, 3])))))
        return set()

    async def chat(self, view):
        await self.mina.say(self.rng.choice(["cancel", "Yes"]))
        return set()

    async def give_up(self, view):
        await self.mina.post("give-up")
        return set()

    async def retry(self, view):
        await self.mina.post("retry")
        # With nothing unknown, the last decision may have been saved just before the outage.
        return {call["args"]["order_id"] for call in view["unknown"]} or self.approved - self.outcomes.keys()

    async def decide(self, view):
        decisions, self.approved = [], set()
        for call in view["approval"]["calls"]:
            kind = self.rng.choice(["approve", "approve", "edit", "reject"])
            order_id = next(self.numbers) if kind == "edit" else call["args"]["order_id"]
            decisions.append({"type": kind, "args": {"order_id": order_id, "reason": "edited"}})
            self.approved |= set() if kind == "reject" else {order_id}
        await self.mina.post(f"approvals/{view['approval']['id']}", decisions)
        return self.approved

    def check(self, view):
        entries, shop = view["entries"], self.shop
        results = [entry for entry in entries if "call" in entry]
        outcomes = {entries[each["call"]]["args"]["order_id"]: each["kind"] for each in results}
        assert len(outcomes) == len(results)
        unknown = {call["args"]["order_id"] for call in view["unknown"]}
        charged = {each for each in [*shop.paid, *shop.running.values()] if each.startswith(self.prefix)}
        assert len(shop.paid) == len(set(shop.paid))
        for order_id in charged:  # the page never hides a payment, or calls it refused
            assert order_id in unknown or outcomes.get(order_id) in ("result", "unknown"), order_id
        assert all(order_id in shop.paid for order_id, kind in outcomes.items() if kind == "result")
        assert self.outcomes.items() <= outcomes.items(), "a settled outcome has changed"
        self.outcomes = outcomes
        self.seen.update([*outcomes.values(), *(["open"] if unknown else [])])

    def check_events(self, view):
        """A page that has followed the events shows what is saved."""
        if self.mina.events and "entries" in (last := self.mina.events[-1]):
            assert self.page[: last["start"]] + last["entries"] == view["entries"]
            assert (last["unknown"], last["approval"]) == (view["unknown"], view["approval"])
        self.page = view["entries"]

    def check_model(self):
        """Each result that the model has read says the same as the page."""
        for messages in self.model.requests:
            made = {}
            for message in messages:
                made |= {call["id"]: call["args"] for call in getattr(message, "tool_calls", [])}
                if message.type == "tool":
                    args = message.response_metadata.get("desk", {}).get("args", made[message.tool_call_id])
                    told = "result" if "Refunded $" in message.text else "refusal"
                    told = "unknown" if "may or may not" in message.text else told
                    assert args["order_id"] in message.text or args == made[message.tool_call_id]
                    assert self.outcomes[args["order_id"]] == told
        self.model.requests.clear()


async def test_the_page_the_model_and_the_shop_never_disagree(database):
    shop, model, seen = Shop(), Model(), Counter()
    async with mina_at(support_agent(shop), model, database) as mina:
        outage = Outage(mina.desk.storage)
        for seed in range(SEEDS):
            story = Story(seed + 1000 * bool(database), mina.http, shop, model, outage, seen)
            view = await story.mina.read()
            for _ in range(STEPS):
                await story.step(view)
                view = await story.mina.read()
                story.check(view)
                story.check_events(view)
                story.check_model()
            outage.left, model.fault = None, None
            await story.mina.post("give-up")
            assert (await story.mina.say("Hello"))["entries"][-1]["text"] == "Echo: Hello"
            story.check(await story.mina.read())
            story.check_model()
    assert seen.keys() == {"result", "refusal", "unknown", "open"}
