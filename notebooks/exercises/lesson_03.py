"""Lesson 03: answering calls, pairing them with results, and the loop."""

import json
from random import Random
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolCall, ToolMessage
from langchain_core.tools import BaseTool, tool

from course_utils.display import signature
from course_utils.exercises.checker import exercise, expect, require, trying
from course_utils.language import tr
from course_utils.scripted import ScriptedModel, call


@tool
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@tool
def multiply(a: int, b: int) -> int:
    """Multiply two numbers."""
    return a * b


@tool
def find_order(number: int) -> str:
    """Find an order."""
    raise KeyError(f"Order {number} is lost")


@tool
def track_parcel(number: int) -> str:
    """Track a parcel."""
    raise ConnectionError(f"The depot of parcel {number} does not answer")


def run_call(tool_call: ToolCall, tools_by_name: dict[str, BaseTool]) -> ToolMessage:
    name = tool_call["name"]
    if name not in tools_by_name:
        problem = f"There is no tool called {name}."
    else:
        try:
            return tools_by_name[name].invoke(tool_call)
        except Exception as error:
            problem = f"The tool failed: {error}"
    return ToolMessage(problem, tool_call_id=tool_call["id"], status="error")


@exercise(
    "03_run_call",
    run_call,
    idea="The table has three cases. Which can you detect before the tool runs, and which only by "
    "running it? The model needs a result in all three.",
    hint="First test whether the name is in the dictionary. Then invoke the tool on the whole call, inside "
    'try/except. For either failure, make a ToolMessage yourself, with the id and status="error".',
)
def _run_call(answer: Any, rng: Random) -> None:
    a, b = rng.randint(2, 99), rng.randint(2, 99)
    unknown = rng.choice(["sqrt", "subtract", "get_weather"])
    for made, status, text in [
        (call("add", a=a, b=b), "success", str(a + b)),
        (call("multiply", a=a, b=b), "success", str(a * b)),
        (call(unknown, x=a), "error", unknown),
        (call("find_order", number=b), "error", f"Order {b} is lost"),
        (call("track_parcel", number=a), "error", f"The depot of parcel {a} does not answer"),
        (call("add", a=a), "error", "Field required"),
    ]:
        tools = {t.name: t for t in (add, multiply, find_order, track_parcel)}
        given = tr("a call to {call}, with the tools {tools}", call=signature(made), tools=list(tools))
        with trying(given):
            got = answer(made, tools)
            require(
                isinstance(got, ToolMessage),
                tr("Always return a ToolMessage. Yours returned {got!r}.", got=got),
            )
            expect(given, made["id"], got.tool_call_id, tr("The tool_call_id must be the id of the call."))
            expect(given, status, got.status, tr("The status tells the model whether the call worked."))
            if status == "success":
                expect(given, text, str(got.text), tr("The text is the tool's result."))
            require(
                text in got.text,
                tr("The text should include {text!r}. It is {content!r}.", text=text, content=got.content),
            )


def unanswered(messages: list[BaseMessage]) -> list[ToolCall]:
    answered = {m.tool_call_id for m in messages if isinstance(m, ToolMessage)}
    calls = [c for m in messages if isinstance(m, AIMessage) for c in m.tool_calls]
    return [c for c in calls if c["id"] not in answered]


@exercise(
    "03_unanswered",
    unanswered,
    idea="Results can come in any order, so counting them is not enough. What links a result to its call?",
    hint="Collect the tool_call_id of every ToolMessage in a set. Then go through the calls of every "
    "AIMessage, and keep those whose id is not in the set.",
)
def _unanswered(answer: Any, rng: Random) -> None:
    a, ids = rng.randint(2, 99), [f"call_{rng.randint(1, 9) + tens}" for tens in (30, 10, 40, 20)]
    calls = [ToolCall(name="add", args={"a": a, "b": 1}, id=label, type="tool_call") for label in ids]
    for positions in ([3], [], [2], [0, 3], [1], [0, 1, 2, 3]):
        missing = [calls[position] for position in positions]
        messages: list[BaseMessage] = [HumanMessage("Add these up.")]
        for batch in (calls[:2], calls[2:]):
            messages.append(AIMessage("", tool_calls=batch))
            messages += [add.invoke(made) for made in reversed(batch) if made not in missing]
        answered = [m.tool_call_id for m in messages if isinstance(m, ToolMessage)]
        given = tr(
            "replies with the calls {first_ids} and {second_ids}, results for {answered}, and an answer",
            first_ids=ids[:2],
            second_ids=ids[2:],
            answered=answered,
        )
        with trying(given):
            got = answer([*messages, AIMessage("Done.")])
        expect(given, missing, got, tr("Return the whole calls, in order, from every reply, matched by id."))


def ask(model: BaseChatModel, tools: list[BaseTool], question: str, max_steps: int) -> str | None:
    model_with_tools = model.bind_tools(tools)
    tools_by_name = {t.name: t for t in tools}
    messages: list[BaseMessage] = [HumanMessage(question)]
    for _ in range(max_steps):
        reply = model_with_tools.invoke(messages)
        messages.append(reply)
        if not reply.tool_calls:
            return reply.text
        for tool_call in reply.tool_calls:
            messages.append(tools_by_name[tool_call["name"]].invoke(tool_call))
    return None


class _GraphWatch(BaseCallbackHandler):
    """Notices when a model is asked from inside a graph, which is what create_agent builds."""

    seen = False

    def on_chat_model_start(self, serialized: Any, messages: Any, **about: Any) -> None:
        self.seen |= "langgraph_node" in (about.get("metadata") or {})


@exercise(
    "03_ask",
    ask,
    idea="Describe the loop in words first: ask, look for calls, answer each one, repeat. What must the "
    "conversation contain before the next request, and what are the two ways to end?",
    hint="In a for loop: invoke the model, append its reply, return reply.text if it has no calls, and "
    "otherwise append one result for each call. Return None after the loop.",
)
def _ask(answer: Any, rng: Random) -> None:
    a, b = rng.randint(2, 99), rng.randint(2, 99)
    question, final = f"Work on {a} and {b}.", f"It comes to {a + b + a * b}."
    both = [call("add", a=a, b=b), call("multiply", a=a, b=b)]

    def run(given: str, replies: list[Any], max_steps: int, expected: str | None, why: str) -> ScriptedModel:
        watch = _GraphWatch()
        given = tr("{replies}, with max_steps={max_steps}", replies=given, max_steps=max_steps)
        model = ScriptedModel([*replies, *["You asked again after the answer."] * 9], callbacks=[watch])
        with trying(given):
            got = answer(model, [add, multiply], question, max_steps)
            require(model.requests, tr("Ask the model that your function is given."))
            require(not watch.seen, tr("Write the loop yourself, without create_agent or a graph."))
            asked = len(model.requests)
            require(
                asked <= max_steps,
                tr("You asked the model {asked} times. Ask at most max_steps times.", asked=asked),
            )
            expect(given, expected, got, why)
            require(asked <= len(replies), tr("Stop at the first reply that has no calls."))
        return model

    why = tr("Return the text of the first reply that has no calls.")
    run(tr("a reply with only text"), [final], 3, final, why)

    given = tr("two rounds of calls, then an answer")
    rounds = [both, call("add", a=a + b, b=a * b), final]
    requests = run(given, rounds, 3, final, tr("Continue until the model answers.")).requests
    for request in requests:
        expect(
            tr("the tools offered"),
            ["add", "multiply"],
            sorted(request["tools"]),
            tr("Bind the tools to the model."),
        )
    expect(
        tr("the question and the results in the last request"),
        [question, str(a + b), str(a * b), str(a + b + a * b)],
        [str(m.text) for m in requests[-1]["messages"] if m.type in ("human", "tool")],
        tr("Send the whole conversation every time."),
    )
    run(given, rounds, 2, None, tr("Return None if there is no answer after max_steps requests."))

    steps = rng.randint(6, 8)
    many = [*(call("add", a=a, b=number) for number in range(steps - 1)), final]
    given = tr("{count} rounds of calls, then an answer", count=steps - 1)
    run(given, many, steps, final, tr("While there is no answer, continue until max_steps."))

    why = tr("Only a reply with no calls is the answer. Test reply.tool_calls, and not the content.")
    talking = AIMessage("Let me work that out.", tool_calls=both)
    run(tr("a reply with both text and calls, then an answer"), [talking, final], 3, final, why)
    run(tr("a reply with no text and no calls"), [""], 3, "", why)

    blocks = AIMessage([{"type": "text", "text": final}])
    why = tr("Return reply.text, which is always a string.")
    run(tr("an answer whose content is a list of blocks"), [blocks], 1, final, why)
    name = f"step_{a}"  # no earlier cell has a tool of this name
    model = ScriptedModel([call(name), final])
    with trying(given := tr("a reply that calls {name}, the only tool that is passed in", name=name)):
        answer(model, [tool(name, description="Take a step.")(lambda: "Taken.")], question, 2)
        expect(
            given, "Taken.", model.requests[-1]["messages"][-1].text, tr("Run the tools that are passed in.")
        )


def cached_agent(model: BaseChatModel, tools: list[BaseTool], question: str) -> list[BaseMessage]:
    tools_by_name = {t.name: t for t in tools}
    messages: list[BaseMessage] = [HumanMessage(question)]
    cache = {}  # made here, so that it ends with the run
    for _ in range(5):
        reply = model.bind_tools(tools).invoke(messages)
        messages.append(reply)
        if not reply.tool_calls:
            break
        for c in reply.tool_calls:
            key = (c["name"], json.dumps(c["args"], sort_keys=True))
            if key not in cache:
                cache[key] = tools_by_name[c["name"]].invoke(c["args"])
            messages.append(ToolMessage(str(cache[key]), tool_call_id=c["id"]))
    return messages


@exercise(
    "03_cached_agent",
    cached_agent,
    idea="There are two bugs. For each wrong result, find the earlier call that it really came from. "
    "What makes two calls the same, and how long should a saved result be kept?",
    hint="Make the cache inside the function. Its key needs the name and the arguments: "
    'json.dumps(c["args"], sort_keys=True) turns those into a string that ignores their order.',
)
def _cached_agent(answer: Any, rng: Random) -> None:
    ran: list[str] = []

    def look_up(name: str) -> BaseTool:
        def run(shop: str, items: list[int]) -> str:
            ran.append(name)
            return f"{name} of {items} in {shop} on day {day}"

        return tool(name, description="Look it up.")(run)

    tools, items = [look_up("stock"), look_up("price")], rng.sample(range(10, 99), 2)
    usual = {"shop": "A", "items": items}
    first, reordered = ("stock", usual), ("stock", {"items": items, "shop": "A"})
    cases: list[tuple[list[list[Any]], int, str]] = [
        ([[first, ("stock", usual | {"shop": "B"})]], 2, tr("Different arguments need their own result.")),
        ([[first]], 1, tr("A new question must not get an earlier question's result.")),
        ([[first, ("price", usual)]], 2, tr("Another tool needs its own result.")),
        ([[first, first], [reordered]], 1, tr("Run a repeated call once, in any order of its arguments.")),
    ]
    for day, (rounds, runs, why) in enumerate(cases, 1):
        ran.clear()
        replies = [[call(name, **args) for name, args in batch] for batch in rounds]
        model, calls = ScriptedModel([*replies, "Done."]), sum(replies, [])
        given = tr(
            "question {number}, with the calls {calls}", number=day, calls=", ".join(map(signature, calls))
        )
        with trying(given):
            got = answer(model, tools, "Look these up.")
            require(
                isinstance(got, list) and got and got[-1].text == "Done.",
                tr("Return the whole conversation."),
            )
            wanted = [f"{c['name']} of {items} in {c['args']['shop']} on day {day}" for c in calls]
            expect(given, wanted, [str(m.text) for m in got if m.type == "tool"], why)
            expect(tr("{given}; counting how often a tool ran", given=given), runs, len(ran), why)
    with trying(given := tr("a model that never stops calling; counting the requests")):
        answer(model := ScriptedModel([call("stock", **usual)], repeat=True), tools, "Look it up.")
        expect(given, 5, len(model.requests), tr("Keep the limit of five requests."))
