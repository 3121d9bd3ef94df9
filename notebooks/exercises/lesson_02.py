"""Lesson 02: binding tools, and reading calls."""

import json
from random import Random
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.tools import BaseTool, tool

from course_utils.exercises.checker import exercise, expect, require, trying
from course_utils.language import tr
from course_utils.scripted import ScriptedModel, call


def tools_wanted(model: BaseChatModel, tools: list[BaseTool], question: str) -> list[str]:
    reply = model.bind_tools(tools).invoke(question)
    return [tool_call["name"] for tool_call in reply.tool_calls]


@exercise(
    "02_tools_wanted",
    tools_wanted,
    idea='Look at the reply under "Offer the tools": where in it are the calls? "A common mistake" shows '
    "which object to invoke.",
    hint='Invoke the model that bind_tools returns. Then collect the "name" of each item in tool_calls.',
)
def _tools_wanted(answer: Any, rng: Random) -> None:
    ran = []

    def look_up(number: int) -> None:
        """Look up a number."""
        ran.append(number)

    names = rng.sample(["track_parcel", "check_invoice", "find_order", "get_price", "count_stock"], 3)
    tools = [tool(name)(look_up) for name in names]
    several = [names[2], names[0], names[2], names[1]]
    for text, wanted in [
        ("", names[1:2]),
        ("", several),
        ("No tool is needed.", []),
        ("One moment.", names[:1]),
    ]:
        question = f"What about number {rng.randint(1000, 9999)}?"
        reply = AIMessage(text, tool_calls=[call(name, number=1) for name in wanted])
        model = ScriptedModel([reply], repeat=True)
        given = tr("a reply with the text {text!r} and calls to {names}", text=text, names=wanted)
        with trying(given):
            got = answer(model, list(tools), question)
            require(model.requests, tr("Ask the model that your function is given."))
            require(not ran, tr("Only report the names. Do not run the tools."))
        sent = model.requests[0]
        why = tr("Invoke the model that bind_tools returns.")
        expect(tr("the tools offered"), sorted(names), sorted(sent["tools"]), why)
        expect(
            tr("the question sent"),
            question,
            str(sent["messages"][-1].text),
            tr("Send the question to the model unchanged."),
        )
        expect(given, wanted, got, tr("Return the name of every call, in order."))


def read_calls(message: dict[str, Any]) -> list[dict[str, Any]]:
    return [
        {
            "name": item["function"]["name"],
            "args": json.loads(item["function"]["arguments"]),
            "id": item["id"],
            "type": "tool_call",
        }
        for item in message.get("tool_calls", [])
    ]


@exercise(
    "02_read_calls",
    read_calls,
    idea="Compare the two formats key by key. One value changes both its type and its position, and one key "
    "can be missing.",
    hint="The arguments are a string, which json.loads turns into a dictionary. "
    'message.get("tool_calls", []) handles a reply that has no calls.',
)
def _read_calls(answer: Any, rng: Random) -> None:
    calls = [
        call("divide", a=rng.randint(10, 999), b=rng.randint(2, 9)),
        call("find_order", number=rng.randint(1000, 9999), paid=True),
    ]
    for made, number in zip(calls, rng.sample(range(100, 999), 2), strict=True):
        made["id"] = f"call_{number}"
    for text, expected in [(None, calls[:1]), (None, calls), ("Hello!", []), ("One moment.", calls[1:])]:
        message: dict[str, Any] = {"role": "assistant", "content": text}
        for made in expected:
            function = {"name": made["name"], "arguments": json.dumps(made["args"])}
            message.setdefault("tool_calls", []).append(
                {"id": made["id"], "type": "function", "function": function}
            )
        with trying(str(message)):
            expect(
                str(message),
                expected,
                answer(message),
                tr("Return every call, with its args as a dictionary."),
            )
