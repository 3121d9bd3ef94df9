"""Exercises of lesson 05: ToolNode, streaming and search."""

import inspect
import threading
from random import Random
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, ToolException
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.runtime import Runtime

from course_utils.exercises.checker import exercise, expect, require, trying
from course_utils.language import tr
from course_utils.scripted import ScriptedModel, call
from course_utils.tools.base import course_tool
from course_utils.tools.calculator import calculator
from course_utils.tools.notes import local_search


def _names_in(function: Any) -> set[str]:
    """The names that a function uses, with those of the learner's functions and classes that it uses."""
    names: set[str] = set()
    waiting = [function.__code__]
    while waiting:
        code = waiting.pop()
        waiting += filter(inspect.iscode, code.co_consts)
        for name in {*code.co_names} - names:
            names.add(name)
            value = function.__globals__.get(name)
            if inspect.isfunction(value) and value.__globals__ is function.__globals__:
                waiting.append(value.__code__)
            elif inspect.isfunction(value) or inspect.isclass(value):
                names |= {each.__name__ for each in (value, *getattr(value, "__orig_bases__", ()))}
    return names


def build_graph(model: BaseChatModel, tools: list[BaseTool]) -> Any:
    model_with_tools = model.bind_tools(tools)

    def think(state: MessagesState) -> dict[str, Any]:
        return {"messages": [model_with_tools.invoke(state["messages"])]}

    builder = StateGraph(MessagesState)
    builder.add_node("think", think)
    builder.add_node("act", ToolNode(tools))
    builder.add_edge(START, "think")
    builder.add_conditional_edges("think", tools_condition, {"tools": "act", END: END})
    builder.add_edge("act", "think")
    return builder.compile()


@exercise(
    "05_build_graph",
    build_graph,
    idea='The router still returns the same two strings, whatever your nodes are called. "A common '
    'mistake" shows how to handle that.',
    hint='Bind the tools inside your function. tools_condition returns "tools" or END, so give '
    'add_conditional_edges a path map that maps "tools" to "act".',
)
def _build_graph(answer: Any, rng: Random) -> None:
    for rounds in (1, 0, 2):
        numbers = rng.sample(range(2, 999), rounds)
        model = ScriptedModel([*(call("calculator", expression=f"{n} * 3") for n in numbers), "Done."])
        with trying("build_graph(model, [calculator])"):
            graph = answer(model, [calculator])
            require(hasattr(graph, "stream"), tr("Return the compiled graph: builder.compile()."))
        inputs = {"messages": [("user", "Triple my numbers.")]}
        given = tr("a model that makes {rounds} round(s) of calls", rounds=rounds)
        with trying(given):
            updates = graph.stream(inputs, {"recursion_limit": 10}, stream_mode="updates")
            path = [node for update in updates for node in update]
            expect(given, ["think", "act"] * rounds + ["think"], path, tr("The graph took a different path."))
            require(model.requests, tr("Use the model that is passed in."))
        last = model.requests[-1]
        expect(
            given, ["calculator"], last["tools"], tr("The model was not offered the tools: use bind_tools.")
        )
        sent = [str(m.text) for m in last["messages"] if m.type in ("human", "tool")]
        expected = ["Triple my numbers.", *(str(n * 3) for n in numbers)]
        expect(given, expected, sent, tr("The model must see the question and every result."))
    for part in ("MessagesState", "ToolNode", "tools_condition"):
        require(part in _names_in(answer), tr("The graph works, but it does not use {part}.", part=part))


def progress(graph: Any, question: str) -> list[str]:
    lines = []
    inputs = {"messages": [("user", question)]}
    for update in graph.stream(inputs, {"recursion_limit": 10}, stream_mode="updates"):
        if "tools" in update:
            for result in update["tools"]["messages"]:
                lines.append(f"{result.name}: {result.text}")
    return lines


@exercise(
    "05_progress",
    progress,
    idea="Start from stream_steps, and print a whole update. Which node's updates hold the results, and "
    "how many can one update hold?",
    hint='Each update is {node name: {"messages": [...]}}. Keep those from "tools", and remember that '
    "one update holds several results when the calls were parallel.",
)
def _progress(answer: Any, rng: Random) -> None:
    def run(given: str, replies: list[Any], expected: list[str]) -> None:
        model, question, limits = ScriptedModel(replies), f"Question {rng.randint(2, 999)}", []

        def agent(state: MessagesState, config: RunnableConfig) -> dict[str, Any]:
            limits.append(config.get("recursion_limit"))
            return {"messages": [model.invoke(state["messages"])]}

        builder = StateGraph(MessagesState)
        builder.add_node("agent", agent)
        builder.add_node("tools", ToolNode([calculator, local_search]))
        builder.add_edge(START, "agent")
        builder.add_conditional_edges("agent", tools_condition)
        builder.add_edge("tools", "agent")
        with trying(given):
            got = answer(builder.compile(), question)
            require(
                model.requests, tr("Run the graph that is passed in. A stream runs when you loop over it.")
            )
        expect(given, expected, got, tr("There should be one line for each tool result, and no others."))
        expect(
            tr("the question"),
            question,
            str(model.requests[0]["messages"][-1].text),
            tr("Pass the question to the graph."),
        )
        expect(tr("the run's recursion_limit"), 10, limits[0], tr("Give every run a step limit."))

    a, b = rng.sample(range(2, 999), 2)
    parallel = [call("calculator", expression=f"{a} + 1"), call("local_search", query="lunch")]
    lunch = local_search.invoke({"query": "lunch"})
    lines = [f"calculator: {a + 1}", f"local_search: {lunch}", f"calculator: {b * 2}"]
    replies = [parallel, call("calculator", expression=f"{b} * 2"), "Done."]
    run(tr("a run with two parallel calls, then one more"), replies, lines)
    run(tr("a run with no calls"), ["Hello."], [])
    failing = [call("calculator", expression="1 / 0") for _ in range(2)]
    lines = [f"calculator: {calculator.invoke(made).text}" for made in failing]
    run(
        tr("a run whose reply has text and two calls that fail"),
        [AIMessage("Let me see.", tool_calls=failing), "No."],
        lines,
    )
    require("stream" in _names_in(answer), tr("The lines are right, but get them from graph.stream."))


def find_notes(query: str, notes: dict[str, str]) -> str:
    words = query.lower().split()
    found = [text for title, text in notes.items() if any(word.startswith(title.lower()) for word in words)]
    return "\n".join(found) or "No note matches."


@exercise(
    "05_find_notes",
    find_notes,
    idea="Ask one question about each note: does any word of the query match it? Looping over the "
    "notes, instead of the words, keeps their order and avoids repeats.",
    hint="Lower-case the query and split it into words. Then loop over the notes, and keep a text if "
    "any(word.startswith(...) for word in words).",
)
def _find_notes(answer: Any, rng: Random) -> None:
    notes = {
        title: f"Note {rng.randint(100, 999)} on {title}." for title in ("ticket", "Lunch", "art", "점심")
    }
    for query, why in [
        ("one ticket please", tr("A word that equals a title matches.")),
        ("점심은 언제예요?", tr("A word only has to start with the title.")),
        ("TICKETS and lunch?", tr("Ignore case, in the query and in the titles.")),
        ("art tickets, ticket", tr("Give each note once, in the order of the notes.")),
        ("a party", tr("A title in the middle of a word does not match. If nothing matches, say so.")),
        ("", tr("If nothing matches, say so.")),
    ]:
        given = f"find_notes({query!r}, {notes})"
        with trying(given):
            expect(given, find_notes(query, notes), answer(query, dict(notes)), why)


def booking_tool(rooms: list[str], booked: set[tuple[str, int]]) -> BaseTool:
    lock = threading.Lock()

    @course_tool
    def book_room(room: str, hour: int) -> str:
        """Book a meeting room for one hour today.

        Args:
            room: The name of the room.
            hour: The starting hour, from 9 to 17.
        """
        if room not in rooms:
            raise ToolException(f"There is no such room. The rooms are: {', '.join(rooms)}.")
        if not 9 <= hour <= 17:
            raise ToolException("The hour must be from 9 to 17.")
        with lock:  # no other call can come between the test and the booking
            if (room, hour) in booked:
                free = [other for other in rooms if (other, hour) not in booked]
                raise ToolException(f"That room is taken. Free at that hour: {', '.join(free) or 'none'}.")
            booked.add((room, hour))
        return f"Booked {room} at {hour}:00."

    return book_room


@exercise(
    "05_booking_tool",
    booking_tool,
    idea="The model sees only the schema and the results, so each refusal must say what to try next. For "
    "the last rule, ask what happens if two threads both check the room before either books it.",
    hint="Define book_room inside the function, with @course_tool and an Args: section, and raise "
    "ToolException for each refusal. Make one threading.Lock() outside book_room, and put the check "
    "and booked.add in the same `with lock:` block.",
)
def _booking_tool(answer: Any, rng: Random) -> None:
    class SlowSet(set):
        def add(self, item: Any) -> None:
            if item[1] == 12:  # as slow as a database, so that two calls overlap
                threading.Event().wait(0.2)
            super().add(item)

    a, b, c = rooms = rng.sample(["Maple", "Cedar", "Birch", "Willow", "Aspen"], 3)
    booked = SlowSet({(b, 9)})
    with trying(f"booking_tool({rooms}, {set(booked)})"):
        made = answer(list(rooms), booked)
        require(isinstance(made, BaseTool), tr("Return the tool that you made."))
    types = {name: about.get("type") for name, about in made.args.items() if about.get("description")}
    expect(
        tr("the described arguments"),
        {"room": "string", "hour": "integer"},
        types,
        tr("Give both arguments a type and a description."),
    )
    cases: list[tuple[list[tuple[str, int]], int, list[str], str]] = [
        ([(a, 11)], 1, [], tr("Book a free room.")),
        ([(a, 9), (a, 17)], 2, [], tr("The hours 9 and 17 are both allowed.")),
        ([(a, 10), (b, 10)], 2, [], tr("Book each free room.")),
        ([("Attic", 9)], 0, rooms, tr("Refuse an unknown room, and name every real one.")),
        ([(c, 8), (c, 18)], 0, ["9", "17"], tr("Refuse an hour outside 9 to 17, and give that range.")),
        ([(a, 9)], 0, [c], tr("Refuse a booked room, and name only the other rooms that are free then.")),
        ([(c, 12), (c, 12)], 1, [], tr("Of two parallel calls for one room and hour, only one may succeed.")),
    ]
    for slots, successes, words, why in cases:
        calls, before = [call(made.name, room=room, hour=hour) for room, hour in slots], set(booked)
        given = tr(
            "one reply that books {slots}, with rooms={rooms} and booked={booked}",
            slots=slots,
            rooms=rooms,
            booked=before,
        )
        with trying(given):
            results = ToolNode([made]).invoke([AIMessage("", tool_calls=calls)], runtime=Runtime())
            statuses = ["error"] * (len(slots) - successes) + ["success"] * successes
            expect(given, statuses, sorted(result.status for result in results), why)
            expect(given, before | set(slots if successes else []), set(booked), tr("`booked` is now wrong."))
            for text in (result.text for result in results):
                right = all(word in text for word in words) and not (words == [c] and b in text)
                require(right, tr("{why} Your tool said {text!r}.", why=why, text=text))
