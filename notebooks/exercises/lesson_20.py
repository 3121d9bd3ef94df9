"""Exercises of lesson 20: tasks of several steps."""

import json
import re
from collections.abc import Callable
from random import Random
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from langchain_core.tools import BaseTool, ToolException, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from course_utils import stepwise
from course_utils.exercises.checker import exercise, expect, require, trying
from course_utils.language import tr
from course_utils.scripted import ScriptedModel, call


def is_repeat(name: str, args: dict[str, Any], messages: list[BaseMessage]) -> bool:
    for message in reversed(messages):
        if isinstance(message, HumanMessage):
            break
        for made in getattr(message, "tool_calls", []):
            if made["name"] == name and made["args"] == args:
                return True
    return False


@exercise(
    "20_is_repeat",
    is_repeat,
    idea="Only the messages after the last request count. What makes two calls the same call?",
    hint="Go through the messages from the end, and stop at the first HumanMessage. Only an AIMessage has "
    "tool_calls. Do not compare whole calls, because each has its own id.",
)
def _is_repeat(answer: Any, rng: Random) -> None:
    old, first, second, third, new = (f"A-{number}" for number in rng.sample(range(1000, 9999), 5))
    history: list[BaseMessage] = []
    for replies in ([[old]], [[first, second], [third]]):
        history.append(HumanMessage("Please refund my orders."))
        for ids in replies:
            calls = [call("refund_order", order_id=each) for each in ids]
            history.append(AIMessage("", tool_calls=calls))
            history += [ToolMessage("Refunded.", tool_call_id=each["id"]) for each in calls]
    for name, order_id, repeat, why in [
        ("refund_order", third, True, tr("This call was made in the last reply.")),
        ("refund_order", first, True, tr("This call was made in an earlier reply to the same request.")),
        ("refund_order", second, True, tr("This call was the second one of its reply.")),
        ("refund_order", new, False, tr("The same tool with other arguments is not a repeat.")),
        ("track_order", third, False, tr("Another tool with the same arguments is not a repeat.")),
        ("refund_order", old, False, tr("This call was made before the user's last message.")),
    ]:
        args = {"order_id": order_id}
        given = tr(
            "{name!r}, {args}, and a history: user, {old}, user, {first} and {second}, {third}",
            name=name,
            args=args,
            old=old,
            first=first,
            second=second,
            third=third,
        )
        with trying(given):
            expect(given, repeat, answer(name, args, list(history)), why)


def guessed_ids(args: dict[str, Any], texts: list[str]) -> list[str]:
    words = {word for text in texts for word in re.findall(r"[\w-]+", text)}
    return [name for name, value in args.items() if name.endswith("_id") and str(value) not in words]


@exercise(
    "20_guessed_ids",
    guessed_ids,
    idea="`in` on a string also finds a part of a word. Split the texts into words first.",
    hint=r'Collect the words of every text in a set, with re.findall(r"[\w-]+", text). An id can be a '
    "number, so compare str(value).",
)
def _guessed_ids(answer: Any, rng: Random) -> None:
    order, member, other = rng.sample(range(1000, 9999), 3)
    texts = [f"I am member {member}.", f'[{{"order_id": "A-{order}"}}]']
    cases: list[tuple[dict[str, Any], list[str], str]] = [
        ({"order_id": f"A-{other}"}, ["order_id"], tr("This id is in no text.")),
        ({"order_id": f"A-{order}"}, [], tr("This id is in the second text.")),
        ({"member_id": member}, [], tr("This number is in the first text.")),
        ({"order_id": f"A-{order // 10}"}, ["order_id"], tr("A part of a longer id does not count.")),
        ({"reason": "broken", "paid": True}, [], tr("Only a name that ends in _id is an id.")),
        (
            {"order_id": "B-1", "member_id": other},
            ["order_id", "member_id"],
            tr("Return every guess, in order."),
        ),
    ]
    for args, names, why in cases:
        given = f"{args}, {texts}"
        with trying(given):
            expect(given, names, answer(dict(args), list(texts)), why)


def shop_agent(model: Any, tools: list[Any]) -> Any:
    middleware: list[Any] = [stepwise(max_steps=3), HumanInTheLoopMiddleware({"refund_order": True})]
    return create_agent(model, tools, middleware=middleware, checkpointer=InMemorySaver())


@exercise(
    "20_shop_agent",
    shop_agent,
    idea="Start from the cell that defines `guarded`. Only one of the rules is missing there.",
    hint="Give create_agent two pieces of middleware, stepwise(max_steps=...) and HumanInTheLoopMiddleware. "
    "A paused run needs a checkpointer.",
)
def _shop_agent(answer: Any, rng: Random) -> None:
    order_id, done = f"A-{rng.randint(1000, 9999)}", []

    @tool
    def find_orders(customer: str) -> str:
        """List the orders of a customer."""
        done.append("find_orders")
        return order_id

    @tool
    def refund_order(order_id: str) -> str:
        """Refund an order."""
        done.append("refund_order")
        return "Refunded."

    def step(name: str, **args: str) -> str:
        return json.dumps({"thought": "", "step": {"tool": name, "args": args}})

    tools, config = [find_orders, refund_order], {"configurable": {"thread_id": "1"}, "recursion_limit": 100}
    script = [step("find_orders", customer="Jo"), step("refund_order", order_id=order_id), "Done."]
    with trying(given := tr("a model that looks up an order, and then refunds it")):
        agent = answer(ScriptedModel(script), tools)
        require(hasattr(agent, "invoke"), tr("Return the agent that create_agent makes."))
        require(getattr(agent, "checkpointer", None), tr("A paused run needs a checkpointer."))
        paused = agent.invoke({"messages": "Refund Jo's order."}, config).get("__interrupt__")
        require(done or paused, tr("The model's step was not run. Add stepwise() to the middleware."))
        expect(
            given, ["find_orders"], done, tr("The run must pause for the refund, and only for the refund.")
        )
        agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}), config)
        expect(given, ["find_orders", "refund_order"], done, tr("After approval, the refund must run."))
    done.clear()
    with trying(given := tr("a model that never stops looking up customers")):
        endless = ScriptedModel([step("find_orders", customer=name) for name in "ABCDEFGHIJ"], repeat=True)
        answer(endless, tools).invoke({"messages": "Look up every customer."}, config)
        expect(given, 3, len(done), tr("Count the tool calls: the limit is 3 for each request."))


def make_refund_tool(find: Callable[[str], list[dict]], refund: Callable[[str], None]) -> BaseTool:
    @tool
    def refund_item(customer: str, item: str) -> str:
        """Refund the delivered order in which a customer bought an item."""
        orders = find(customer)
        matches = [order for order in orders if order["item"].lower() == item.lower()]
        if not matches:
            items = ", ".join(order["item"] for order in orders) or "nothing"
            raise ToolException(f"{customer} did not order {item}. They ordered: {items}.")
        delivered = [order["order_id"] for order in matches if order["status"] == "delivered"]
        if not delivered:
            raise ToolException(f"Not refunded, because the order is {matches[0]['status']}.")
        if len(delivered) > 1:
            raise ToolException(f"Not refunded. Ask the user which order they mean: {', '.join(delivered)}.")
        refund(delivered[0])
        return f"Order {delivered[0]} is refunded."

    refund_item.handle_tool_error = True
    return refund_item


@exercise(
    "20_make_refund_tool",
    make_refund_tool,
    idea="List every possible result of the lookup. Only one of them allows a refund.",
    hint="Keep the orders of that item, then the delivered ones among them. Raise ToolException unless "
    "exactly one is left, and set handle_tool_error = True on the tool, so that it becomes an error result.",
)
def _make_refund_tool(answer: Any, rng: Random) -> None:
    one, two, three, four = rng.sample(["Kettle", "Lamp", "Chair", "Clock", "Mirror", "Radio"], 4)
    ids = [f"A-{number}" for number in rng.sample(range(1000, 9999), 5)]
    rows = [
        (one, "shipped"),
        (one, "delivered"),
        (two, "shipped"),
        (three, "delivered"),
        (three, "delivered"),
    ]
    orders = [{"order_id": id, "item": i, "status": s} for id, (i, s) in zip(ids, rows, strict=True)]
    done: list[str] = []
    with trying("make_refund_tool(find, refund)"):
        made = answer(lambda customer: orders if customer == "Jo" else [], done.append)
        require(isinstance(made, BaseTool), tr("Return a tool: a function with @tool."))
        expect(
            tr("the arguments"), {"customer", "item"}, set(made.args), tr("The model must not need an id.")
        )
    for customer, item, refunded, words, why in [
        (
            "Jo",
            one.lower(),
            [ids[1]],
            [ids[1]],
            tr("One order of this item is delivered. Compare names case-insensitively."),
        ),
        ("Jo", two, [], ["shipped"], tr("This order is not delivered.")),
        ("Jo", three, [], ids[3:], tr("Two delivered orders match.")),
        ("Jo", four, [], [one, two, three], tr("Jo did not order this item.")),
        ("Sam", one, [], [], tr("Sam has no orders.")),
    ]:
        done.clear()
        given = tr(
            "customer={customer!r}, item={item!r}, where Jo has {orders}",
            customer=customer,
            item=item,
            orders=orders,
        )
        with trying(given):
            result = made.invoke(call(made.name, customer=customer, item=item))
            expect(given, refunded, done, tr("{why} Look at what was refunded.", why=why))
            expect(
                given,
                "success" if refunded else "error",
                result.status,
                tr("{why} Look at the status.", why=why),
            )
            missing = [word for word in words if word.lower() not in result.text.lower()]
            require(
                not missing,
                tr(
                    "{why} The result must name {missing}. It is: {text}",
                    why=why,
                    missing=", ".join(missing),
                    text=result.text,
                ),
            )
