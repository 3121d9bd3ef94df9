"""Exercises of lesson 23: context and long-term memory."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from random import Random
from threading import Barrier, BrokenBarrierError
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, dynamic_prompt
from langchain.tools import ToolRuntime, tool
from langchain_core.tools import BaseTool
from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore

from course_utils.exercises.checker import exercise, expect, require, run_async, trying
from course_utils.language import tr
from course_utils.scripted import ScriptedModel, call

LIMIT: Any = {"recursion_limit": 20}
NAMES = ["ana", "bo", "chen", "dara", "eli", "femi"]


@dataclass
class User:
    id: str


@tool
def cancel_order(order_id: str, runtime: ToolRuntime[User]) -> str:
    """Cancel one of the user's orders."""
    store: Any = runtime.store
    order = store.get(("orders",), order_id)
    if order is None or order.value["owner"] != runtime.context.id:
        return f"You have no order {order_id}."
    store.put(("orders",), order_id, order.value | {"status": "cancelled"})
    return f"Order {order_id} is cancelled."


@exercise(
    "23_cancel_order",
    [User, cancel_order],
    idea="The model chooses the order id, so it can be anyone's. Which value can the model not choose? "
    "Compare the order's owner with that value before you change anything.",
    hint='runtime.store.get(("orders",), order_id) returns None, or an item with a .value. Return the '
    'same refusal if it is None or its "owner" is not runtime.context.id. Otherwise save the whole value, '
    "with the new status.",
)
def _cancel_order(answer: Any, rng: Random) -> None:
    require(isinstance(answer, BaseTool), tr("Keep @tool above the function."))
    expect(
        tr("the tool's schema"),
        ["order_id"],
        list(answer.args),
        tr("The model may choose only the order id."),
    )
    owner, other = rng.sample(NAMES, 2)
    order_id = f"A-{rng.randint(1000, 9999)}"
    order = {"owner": owner, "status": "open", "item": rng.choice(["kettle", "lamp"])}

    def cancel(user_id: str, exists: bool, after: dict[str, str], why: str) -> str:
        store = InMemoryStore()
        if exists:
            store.put(("orders",), order_id, dict(order))
        model = ScriptedModel([call(answer.name, order_id=order_id), "Done."])
        agent: Any = create_agent(model, [answer], store=store, context_schema=User)
        if exists:
            given = tr(
                "{user} cancels {order_id}, which is {order}", user=user_id, order_id=order_id, order=order
            )
        else:
            given = tr("{user} cancels {order_id}, which does not exist", user=user_id, order_id=order_id)
        with trying(given):
            result = agent.invoke({"messages": [("user", "Cancel it.")]}, LIMIT, context=User(user_id))
            expect(given, [after] if exists else [], [item.value for item in store.search(())], why)
            return str(result["messages"][2].text)

    cancelled = order | {"status": "cancelled"}
    done = cancel(owner, True, cancelled, tr("Change the status, and keep other fields."))
    refused = cancel(other, True, order, tr("Another user's order must not change."))
    unknown = cancel(other, False, {}, tr("An unknown order must not be created."))
    expect(
        tr("{order_id}, first as an unknown order, then as another user's order", order_id=order_id),
        unknown,
        refused,
        tr("The refusals must be the same."),
    )
    require(done != refused, tr("The result must tell the model whether the order was cancelled."))


def erase_user(store: BaseStore, user_id: str) -> int:
    deleted = 0
    while page := store.search(("users", user_id), limit=100):
        for item in page:
            store.delete(item.namespace, item.key)
        deleted += len(page)
    return deleted


@exercise(
    "23_erase_user",
    erase_user,
    idea="One search returns only one page of items. After you delete that page, what does the same "
    "search return?",
    hint='Repeat store.search(("users", user_id)) until it is empty, with no offset. Delete each item with '
    "store.delete(item.namespace, item.key), and count it.",
)
def _erase_user(answer: Any, rng: Random) -> None:
    name, store = rng.choice(NAMES), InMemoryStore()
    many, few = rng.randint(1010, 1090), rng.randint(2, 5)
    others = [("users", f"{name}2", "memories"), ("teams", name, "memories")]
    sizes = {("users", name, "memories"): many, ("users", name, "settings"): few} | dict.fromkeys(others, 3)
    for namespace, size in sizes.items():
        for number in range(size):
            store.put(namespace, f"topic {number}", {"fact": "a sample"})
    given = tr("{name!r}, and a store with these numbers of items: {sizes}", name=name, sizes=sizes)
    with trying(given):
        deleted = answer(store, name)
        left = [len(store.search(namespace, limit=many)) for namespace in sizes]
        expect(given, [3, 3], left[2:], tr("Items that do not belong to this user must stay."))
        expect(given, [0, 0], left[:2], tr("Some of the user's memories or settings are left."))
        expect(given, many + few, deleted, tr("Return the number of deleted items."))
    with trying(given := tr("{name!r}, who has no items", name=name)):
        expect(given, 0, answer(store, name), tr("Return the number of deleted items."))


class Cache(AgentMiddleware):
    def __init__(self) -> None:
        self.replies: dict[Any, Any] = {}

    def key(self, request: Any) -> Any:
        return (request.system_prompt, *(message.text for message in request.messages))

    def wrap_model_call(self, request: Any, handler: Any) -> Any:
        key = self.key(request)  # a local variable, because all runs share self
        if key not in self.replies:
            self.replies[key] = handler(request)
        return self.replies[key]

    async def awrap_model_call(self, request: Any, handler: Any) -> Any:
        key = self.key(request)
        if key not in self.replies:
            self.replies[key] = await handler(request)
        return self.replies[key]


def cached_agent(model: Any, store: BaseStore, recall: Any) -> Any:
    # The cache comes last, so that its key holds everything that the model would read.
    return create_agent(model, middleware=[recall, Cache()], store=store, context_schema=User)


@dynamic_prompt
def _recall(request: Any) -> str:
    require(request.runtime.store is not None, tr("Give the store to create_agent."))
    items = request.runtime.store.search(("users", request.runtime.context.id, "memories"))
    return "Saved facts about the user: " + ", ".join(item.value["fact"] for item in items)


class _Busy(ScriptedModel):
    """Waits until a second request has arrived, and answers each with its own system prompt."""

    both: Any = None

    def _generate(self, messages: Any, *args: Any, **options: Any) -> Any:
        with suppress(BrokenBarrierError):  # an answer with a lock sends one request at a time
            self.both.wait(timeout=4)
        result = super()._generate(messages, *args, **options)
        result.generations[0].message.content = messages[0].text
        return result


def _at_the_same_time(answer: Any, method: str, facts: dict[str, str]) -> None:
    model, store = _Busy(replies=["Unused."], repeat=True, both=Barrier(2)), InMemoryStore()
    for user_id, fact in facts.items():
        store.put(("users", user_id, "memories"), "address", {"fact": fact})

    def ask(user_id: str) -> Any:
        return getattr(agent, method)({"messages": "Where do I live?"}, LIMIT, context=User(user_id))

    async def together() -> Any:
        return await asyncio.gather(*map(ask, facts))

    given = tr("with {method}, {facts} ask at the same time, and then again", method=method, facts=facts)
    with trying(given), ThreadPoolExecutor(2) as pool:
        agent = answer(model, store, _recall)
        for _ in range(2):
            results = run_async(together()) if method == "ainvoke" else list(pool.map(ask, facts))
            model.both.abort()
            got = [result["messages"][-1].text.rpartition(": ")[2] for result in results]
            why = tr("Two runs at the same time got mixed up. Keep nothing about one run on self.")
            expect(given, ([*facts.values()], 2), (got, len(model.requests)), why)


@exercise(
    "23_cached_agent",
    [User, Cache, cached_agent],
    idea="There is one `Cache` object for all users. What can change while a run waits for `handler`?",
    hint="Keep the key in a local variable, not on `self`. Write `wrap_model_call` in the same way, and "
    "keep the cache after `recall` in the list.",
)
def _cached_agent(answer: Any, rng: Random) -> None:
    for method in ("invoke", "ainvoke"):
        first, second = rng.sample(NAMES, 2)
        old, other, new = (f"{number} Hill Street" for number in rng.sample(range(1000, 9999), 3))
        model, store = ScriptedModel([f"Answer {number}." for number in range(1, 9)]), InMemoryStore()
        with trying(tr("a scripted model, a store and a recall middleware")):
            agent = answer(model, store, _recall)
        require(hasattr(agent, "invoke"), tr("Return the agent that create_agent makes."))
        story = tr("with {method}", method=method)
        for user_id, fact, question, number, why in [
            (first, old, "Where do I live?", 1, tr("The first question must reach the model.")),
            (second, other, "Where do I live?", 2, tr("This answer was made from another user's facts.")),
            (first, old, "Where do I live?", 1, tr("A repeated question must be answered from the cache.")),
            (first, old, "Is it far?", 3, tr("Another question needs a new answer.")),
            (
                first,
                new,
                "Where do I live?",
                4,
                tr("The user's facts changed, so the cached answer is stale."),
            ),
        ]:
            store.put(("users", user_id, "memories"), "address", {"fact": fact})
            step = tr("{user} ({fact}) asks {question!r}", user=user_id, fact=fact, question=question)
            with trying(story := f"{story}; {step}"):
                result = getattr(agent, method)({"messages": question}, LIMIT, context=User(user_id))
                result = run_async(result) if method == "ainvoke" else result
                expect(story, f"Answer {number}.", result["messages"][-1].text, why)
                sent = model.requests[number - 1]["messages"][0].text
                require(fact in sent, tr("The model did not get the user's facts. Keep recall in the list."))
        _at_the_same_time(answer, method, {first: old, second: other})
