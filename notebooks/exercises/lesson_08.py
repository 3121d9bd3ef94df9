"""Exercises of lesson 08: a respond node that loses nothing."""

from random import Random
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from langchain_core.tools import BaseTool
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from pydantic import BaseModel, create_model

from course_utils.exercises.checker import exercise, expect, require, trying
from course_utils.language import tr
from course_utils.scripted import ScriptedModel, call
from course_utils.tools import calculator


def this_turn(messages: list[BaseMessage]) -> tuple[str, list[str]]:
    question = ""
    results: list[str] = []
    for message in messages:
        if isinstance(message, HumanMessage):
            question, results = message.text, []
        elif isinstance(message, ToolMessage) and message.status != "error":
            results.append(message.text)
    return question, results


@exercise(
    "08_this_turn",
    this_turn,
    idea="A turn starts at a human message. What should happen to the results that you have collected "
    "when a new turn starts?",
    hint="Loop over the messages once. At each human message, remember its text and empty your list.",
)
def _this_turn(answer: Any, rng: Random) -> None:
    def round_of(*results: str) -> list[BaseMessage]:
        calls = [call("get_movie") for _ in results]
        replies = [
            ToolMessage(text, tool_call_id=c["id"], status="error" if text == "No such film." else "success")
            for c, text in zip(calls, results, strict=True)
        ]
        return [AIMessage("", tool_calls=calls), *replies]

    a, b, c = (
        f"{title} is on screen {rng.randint(1, 99)}." for title in ("Jaws", "Alien", "Trial and Error")
    )
    old, new = (f"Where is film {n}?" for n in rng.sample(range(1, 99), 2))
    turn = [HumanMessage(old), *round_of(a, b), *round_of(c), AIMessage("There you are.")]
    for messages, wanted, why in [
        (turn, (old, [a, b, c]), tr("Keep every result of every round, in order.")),
        (
            [*turn, HumanMessage(new), *round_of(b)],
            (new, [b]),
            tr("Keep only the latest question's results."),
        ),
        (
            [*turn, HumanMessage(old), *round_of(a, a)],
            (old, [a, a]),
            tr("A question or a result may repeat."),
        ),
        ([*turn, HumanMessage(new), AIMessage("Pardon?")], (new, []), tr("This turn has no results.")),
        (
            [HumanMessage(new), *round_of("No such film.", c)],
            (new, [c]),
            tr('Leave out results with status="error".'),
        ),
    ]:
        with trying(given := "; ".join(f"{m.type}: {m.text or 'tool_calls'}" for m in messages)):
            expect(given, wanted, answer(messages), why)


def build_graph(model: BaseChatModel, tools: list[BaseTool], schema: type[BaseModel]) -> Any:
    class State(MessagesState):
        final_response: Any

    def agent(state: State) -> dict[str, Any]:
        return {"messages": [model.bind_tools(tools).invoke(state["messages"])]}

    def respond(state: State) -> dict[str, Any]:
        facts = [m.text for m in state["messages"] if m.type in ("human", "tool")]
        structured = model.with_structured_output(schema, method="json_schema")
        return {"final_response": structured.invoke("\n".join(facts))}

    builder = StateGraph(State)
    builder.add_node("agent", agent)
    builder.add_node("tools", ToolNode(tools))
    builder.add_node("respond", respond)
    builder.add_edge(START, "agent")
    builder.add_conditional_edges("agent", tools_condition, {"tools": "tools", END: "respond"})
    builder.add_edge("tools", "agent")
    builder.add_edge("respond", END)
    return builder.compile()


@exercise(
    "08_build_graph",
    build_graph,
    idea="List the global names that the lesson's agent, respond and build use. Which of them must now "
    "come from your arguments?",
    hint="Start from the lesson's build(), and define both nodes inside your function, so that they use its "
    "model, tools and schema. The lesson's State and briefing can be used as they are.",
)
def _build_graph(answer: Any, rng: Random) -> None:
    total = create_model("Total", value=int)
    a, b, c = rng.sample(range(1000, 9999), 3)
    first, second, third = (call("calculator", expression=f"{n} * 100") for n in (a, b, c))
    cases: list[tuple[list[Any], list[int]]] = [([[first, second], third], [a, b, c]), ([], [])]
    for rounds, numbers in cases:
        value, question = rng.randint(2, 999), f"What is the total of order {rng.randint(2, 999)}?"
        model = ScriptedModel([*rounds, "I have what I need.", {"value": value}])
        given = tr(
            "tools=[calculator], schema=Total, and a model that makes {count} round(s) of calls",
            count=len(rounds),
        )
        with trying(given):
            graph = answer(model, [calculator], total)
            require(hasattr(graph, "invoke"), tr("Return the compiled graph: builder.compile()."))
            result = graph.invoke({"messages": [("user", question)]}, {"recursion_limit": 20})
            why = tr(
                "final_response must be a key of the state, and every path must reach the node that fills it."
            )
            expect(given, total(value=value), result.get("final_response"), why)
            expect(
                given, ["calculator"], model.requests[0]["tools"], tr("Bind the tools in the agent's node.")
            )
            prompt = "\n".join(m.text for m in model.requests[-1]["messages"])
            for fact in (str(n * 100) for n in numbers):
                require(
                    fact in prompt,
                    tr(
                        "The last request lacks the result {fact}. It was: {prompt!r}",
                        fact=fact,
                        prompt=prompt,
                    ),
                )
            require(
                question in prompt,
                tr("The last request lacks the question. It was: {prompt!r}", prompt=prompt),
            )


def safe_respond(state: dict[str, Any], model: Any, schema: type[BaseModel]) -> dict[str, Any]:
    messages = state["messages"]
    start = max(n for n, m in enumerate(messages) if m.type == "human")
    results = [m.text for m in messages[start:] if m.type == "tool" and m.status != "error"]
    if not results:
        return {"final_response": schema(showings=[])}  # with no update, the old listing would stay
    prompt = "\n".join(["Results:", *results, f"Using only these results, answer: {messages[start].text}"])
    listing = model.with_structured_output(schema, method="json_schema").invoke(prompt)
    found = [s for s in listing.showings if any(s.title in text and s.time in text for text in results)]
    return {"final_response": schema(showings=found)}


@exercise(
    "08_safe_respond",
    safe_respond,
    idea="There are three bugs. Which results does the reversed loop reach when there are two rounds? "
    "What happens to a key of the state that a node does not return? And does any code compare the "
    "model's listing with the results?",
    hint="Take the successful results after the last human message, as in exercise 1. If there are none, "
    "return schema(showings=[]) as the update. Otherwise ask the model, and keep each showing s for "
    "which any(s.title in text and s.time in text for text in results).",
)
def _safe_respond(answer: Any, rng: Random) -> None:
    showing: Any = create_model("Showing", title=str, time=str, screen=int)
    schema = create_model("Listing", showings=list[showing])
    titles, minutes = ["Jaws", "Alien", "Up", "Heat"], rng.sample(range(10, 59), 4)
    a, b, c, d = ({"title": t, "time": f"20:{m}", "screen": 1} for t, m in zip(titles, minutes, strict=True))
    state: dict[str, Any] = {"messages": []}
    results: list[str] = []
    turns: list[tuple[list[list[Any]], list[Any], list[Any], str]] = [
        ([[a], [b, None]], [a, b], [a, b], tr("Keep the showings of every round.")),
        ([[None]], [], [], tr("A turn with no successful result gets an empty listing.")),
        ([], [], [], tr("A turn with no calls gets an empty listing.")),
        (
            [[c, d]],
            [a, c, d | {"time": c["time"]}],
            [c],
            tr("Keep a showing only if one result has its title and time."),
        ),
    ]
    for turn, (rounds, written, wanted, why) in enumerate(turns, 1):
        question, good = f"What is on, for guest {turn}?", []
        state["messages"].append(HumanMessage(question))
        for batch in rounds:
            calls = [call("get_movie") for _ in batch]
            state["messages"].append(AIMessage("", tool_calls=calls))
            for made, found in zip(calls, batch, strict=True):
                text = "{title} starts at {time} on screen 1.".format(**found) if found else "No such movie."
                status = "success" if found else "error"
                state["messages"].append(ToolMessage(text, tool_call_id=made["id"], status=status))
                results.append(text)
                good += [text] if found else []
        state["messages"].append(AIMessage("There you are."))
        model = ScriptedModel([{"showings": written}])
        given = tr(
            "turn {turn}, with the successful results {good}, and a model that lists {written}",
            turn=turn,
            good=good,
            written=written,
        )
        with trying(given):
            state |= answer(state, model, schema) or {}
            require(
                good or not model.requests,
                tr("With no successful result in this turn, do not ask the model."),
            )
            if good:
                prompt = "\n".join(m.text for request in model.requests for m in request["messages"])
                require(question in prompt, tr("Send the model this turn's question."))
                sent = [text for text in results if text in prompt]
                expect(
                    given,
                    good,
                    sent,
                    tr("Send this turn's successful results, from every round, and no others."),
                )
            expect(given, schema(showings=wanted), state.get("final_response"), why)
