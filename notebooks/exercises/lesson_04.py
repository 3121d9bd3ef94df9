"""Lesson 04: a router, and a graph with more than messages in its state."""

import operator
import re
from random import Random
from typing import Annotated, Any, TypedDict

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.tools import BaseTool, tool
from langgraph.graph import END, START, StateGraph, add_messages

from course_utils.exercises.checker import exercise, expect, require, trying
from course_utils.language import tr
from course_utils.scripted import ScriptedModel, call


def route_with_review(state: dict[str, Any]) -> str:
    names = [c["name"] for c in state["messages"][-1].tool_calls]
    if "send_email" in names:
        return "review"
    return "tools" if names else END


@exercise(
    "04_route_with_review",
    route_with_review,
    idea="Start from the lesson's route function. A reply can match two of the three cases, so the "
    "order of your tests matters.",
    hint='List the names of the calls in state["messages"][-1]. Test for "send_email" first, since a reply '
    "that has it may have other calls too.",
)
def _route_with_review(answer: Any, rng: Random) -> None:
    one, other = rng.sample(["now", "divide", "multiply", "read_email", "find_order"], 2)
    sent = call("send_email")
    earlier = [
        HumanMessage("Send the report."),
        AIMessage("", tool_calls=[sent]),
        ToolMessage("Sent.", tool_call_id=sent["id"]),
    ]
    for history in (earlier[:1], earlier):
        for names, expected in [
            ([], END),
            ([one], "tools"),
            ([one, other], "tools"),
            (["send_email_later"], "tools"),
            (["send_email"], "review"),
            ([one, "send_email", other], "review"),
        ]:
            for text in ("", "Very well."):
                reply = AIMessage(text, tool_calls=[call(name) for name in names])
                given = tr("a reply with the text {text!r} and calls to {names}", text=text, names=names)
                if history is earlier:
                    given = tr("{reply}, after an email was sent earlier", reply=given)
                with trying(given):
                    got = answer({"messages": [*history, reply]})
                why = tr("Look at the name of every call in the last message, and at nothing else.")
                expect(given, expected, got, why)


def build_graph(model: BaseChatModel, tools: list[BaseTool]) -> Any:
    class CountingState(TypedDict):
        messages: Annotated[list, add_messages]
        calls_made: Annotated[int, operator.add]  # this reducer adds each update to the total

    model_with_tools = model.bind_tools(tools)
    tools_by_name = {t.name: t for t in tools}

    def call_model(state: CountingState) -> dict:
        return {"messages": [model_with_tools.invoke(state["messages"])]}

    def run_tools(state: CountingState) -> dict:
        calls = state["messages"][-1].tool_calls
        results = [tools_by_name[c["name"]].invoke(c) for c in calls]
        return {"messages": results, "calls_made": len(results)}

    def route(state: CountingState) -> str:
        return "tools" if state["messages"][-1].tool_calls else END

    builder = StateGraph(CountingState)
    builder.add_node("model", call_model)
    builder.add_node("tools", run_tools)
    builder.add_edge(START, "model")
    builder.add_conditional_edges("model", route, ["tools", END])
    builder.add_edge("tools", "model")
    return builder.compile()


@exercise(
    "04_build_graph",
    build_graph,
    idea="Which node knows how many calls were run? Then remember what happens to the old value of a key "
    "when a node returns a new one.",
    hint="Declare a new state class with both keys, and write the model node inside build_graph so that it "
    'uses the given model. The tool node returns "calls_made" too: either the old count plus the number of '
    "results, or just that number if the key has the reducer operator.add.",
)
def _build_graph(answer: Any, rng: Random) -> None:
    @tool
    def double(number: int) -> int:
        """Double a number."""
        return 2 * number

    runs = [[[rng.randint(2, 99) for _ in range(size)] for size in sizes] for sizes in ([1], [3, 2], [])]
    replies: list[Any] = []
    for rounds in runs:
        calls = [[call("double", number=n) for n in batch] for batch in rounds]
        replies += [*(AIMessage("One moment.", tool_calls=batch) for batch in calls), "Done."]
    model = ScriptedModel(replies)
    with trying("build_graph(model, [double])"):
        graph = answer(model, [double])
        require(hasattr(graph, "stream"), tr("Return the compiled graph: builder.compile()."))
    for number, rounds in enumerate(runs, 1):
        sizes = [len(batch) for batch in rounds]
        given = tr(
            "run {number} of your graph: rounds of {sizes} calls (each with some text), then an answer",
            number=number,
            sizes=sizes,
        )
        start = {"messages": [HumanMessage("Go.")], "calls_made": 0}
        with trying(given):
            states = list(graph.stream(start, {"recursion_limit": 20}, stream_mode="values"))
            require(model.requests, tr("Use the model that is passed in."))
            last = model.requests[-1]
            expect(tr("the tools offered"), ["double"], last["tools"], tr("Bind the tools to the model."))
            said = ["Go.", *(str(2 * n) for batch in rounds for n in batch), "Done."]
            expect(
                given,
                said,
                [str(message.text) for message in states[-1]["messages"] if message.text != "One moment."],
                tr(
                    "The state should end with the question, every result and the answer. Check the "
                    "edges, the router and the reducer."
                ),
            )
            sent = [str(message.text) for message in last["messages"] if message.type in ("human", "tool")]
            expect(given, said[:-1], sent, tr("Send the model the whole conversation."))
            why = tr("calls_made is the total of calls in all rounds of this run.")
            expect(given, sum(sizes), states[-1].get("calls_made"), why)
            for state in states:
                results = sum(message.type == "tool" for message in state["messages"])
                require(
                    state["calls_made"] <= results, tr("Count a call when it has been run, and not before.")
                )


def hide_cards(state: dict[str, Any]) -> dict[str, Any]:
    edited = []
    for message in state["messages"]:
        if message.type == "tool":
            text = re.sub(r"\d{12}(\d{4})", r"****\1", message.text)
            edited.append(message.model_copy(update={"content": text}))  # the copy keeps the id
    return {"messages": edited}


@exercise(
    "04_hide_cards",
    hide_cards,
    idea='There are two bugs. How many results does one run of the tool node add? And under "The '
    'state, and its reducer", when does a message replace another?',
    hint='Go through every message of type "tool". Return an edited copy of each, with the same id: '
    'message.model_copy(update={"content": text}) keeps the id and every other field.',
)
def _hide_cards(answer: Any, rng: Random) -> None:
    def card() -> str:
        return str(rng.randrange(10**15, 10**16))

    def fields(message: Any) -> tuple[Any, ...]:
        return (
            str(message.text),
            *(getattr(message, key, None) for key in ("name", "status", "tool_call_id")),
        )

    messages: list[Any] = [HumanMessage(f"Who paid for order {card()}?")]
    wanted = [fields(messages[0])]
    for batch in (["Paid with {}."], ["{} was declined.", "Not paid.", "Paid with {} and {}."]):
        calls = [call("find_payment") for _ in batch]
        messages.append(AIMessage("", tool_calls=calls))
        wanted.append(fields(messages[-1]))
        for made, text in zip(calls, batch, strict=True):
            cards, status = [card(), card()], "error" if "declined" in text else "success"
            result = ToolMessage(
                text.format(*cards), tool_call_id=made["id"], name=made["name"], status=status
            )
            messages.append(result)
            wanted.append((text.format(*(f"****{c[12:]}" for c in cards)), *fields(result)[1:]))
        state: Any = add_messages([], messages)
        with trying(given := tr("a state with the texts {texts}", texts=[m.content for m in state])):
            update = answer({"messages": state})
            require(isinstance(update, dict), tr('A node returns an update: {"messages": [...]}.'))
        messages = list(add_messages(state, update.get("messages", [])))
        why = tr("The number of messages changed. Each call must still have exactly one result.")
        expect(given, len(wanted), len(messages), why)
        why = tr("Hide the card numbers in every tool result, and change no other text.")
        expect(given, [each[0] for each in wanted], [str(m.text) for m in messages], why)
        for before, after in zip(wanted, messages, strict=True):
            expect(given, before, fields(after), tr("A result keeps its name, status and tool_call_id."))
