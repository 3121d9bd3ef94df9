"""Exercises of lesson 12: models and tool settings."""

from collections.abc import Callable
from random import Random
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import wrap_model_call
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import BaseTool, tool
from langgraph.errors import GraphRecursionError
from langgraph.graph import START, MessagesState, StateGraph

from course_utils.exercises.checker import Wrong, exercise, expect, require, trying
from course_utils.language import tr
from course_utils.scripted import ScriptedModel, call


def split_thinking(text: str) -> tuple[str, str]:
    text = text.strip()
    thinking, closed, answer = text.removeprefix("<think>").partition("</think>")
    closed_alone = closed and "<think>" not in thinking  # the opening tag was in the prompt
    if text.startswith("<think>") or closed_alone:
        return thinking.strip(), answer.strip()
    return "", text


@exercise(
    "12_split_thinking",
    split_thinking,
    idea="There are three cases: no tag at the start, a tag that is closed, and a tag that is never "
    "closed. Which tag ends the thinking?",
    hint='str.partition("</think>") splits at the first closing tag, and also works when there is none. '
    "Then decide whether the part before it is thinking.",
)
def _split_thinking(answer: Any, rng: Random) -> None:
    thought, said = f"Maybe {rng.randint(2, 999)}.", f"It is {rng.randint(2, 999)}."
    about = f"{said} Models write <think> and </think>."
    for text, expected, why in [
        (
            f"<think>{thought}</think>{said}",
            (thought, said),
            tr("Return (thinking, answer), without the tags."),
        ),
        (f" {said}\n", ("", said), tr("With no tags, everything is the answer, stripped.")),
        (
            f"\n<think>\n{thought}\nNo.\n</think>\n\n{said}\n",
            (f"{thought}\nNo.", said),
            tr("Strip both parts."),
        ),
        (
            f"<think> {thought}\n",
            (thought, ""),
            tr("If the tag is never closed, everything is thinking, stripped."),
        ),
        (
            "<think>think it</think>think not",
            ("think it", "think not"),
            tr("Remove only the tags, and no other characters."),
        ),
        (f"<think></think>{said}", ("", said), tr("The thinking may be empty.")),
        (about, ("", about), tr("Thinking counts only at the start of the text.")),
        (
            f"<think>{thought}</think>{about}",
            (thought, about),
            tr("Tags after the thinking are part of the answer."),
        ),
    ]:
        with trying(repr(text)):
            got = answer(text)
        expect(repr(text), expected, tuple(got) if isinstance(got, list) else got, why)
    text = f"{thought}</think>{said}"  # splitting this is optional, but losing a part of it is wrong
    with trying(repr(text)):
        if (got := tuple(answer(text))) != ("", text):
            expect(
                repr(text),
                (thought, said),
                got,
                tr("If there is only a closing tag, split there, or keep all the text as the answer."),
            )


def first_call_only(reply: AIMessage) -> AIMessage:
    return AIMessage(reply.text, tool_calls=reply.tool_calls[:1])


@exercise(
    "12_first_call_only",
    first_call_only,
    idea="A reply's calls are an ordinary list, which may be empty. Make a new message, and do not edit "
    "the old one.",
    hint="Build a new AIMessage from the old one's text and a slice of its tool_calls. "
    "Unlike [0], a slice also works on an empty list.",
)
def _first_call_only(answer: Any, rng: Random) -> None:
    for count in (3, 1, 0):
        calls = [call(name, a=rng.randint(2, 99)) for name in ("pay", "ship", "email")[:count]]
        text = f"Step {rng.randint(2, 99)}."
        reply = AIMessage(text, tool_calls=calls)
        original = reply.model_copy(deep=True)
        given = tr("a reply with the text {text!r} and {count} calls", text=text, count=count)
        with trying(given):
            got = answer(reply)
            require(
                isinstance(got, AIMessage), tr("Return an AIMessage, not {name}.", name=type(got).__name__)
            )
            expect(
                given, original.tool_calls[:1], got.tool_calls, tr("Keep the first call only, with its id.")
            )
            expect(given, text, str(got.text), tr("Keep the reply's text."))
            require(reply == original, tr("The original reply was changed. Return a new message."))


def build_routed(sort: Callable[[str], str], model: Any, tools: list[Any]) -> Any:
    def route(state: MessagesState) -> str:
        return sort(state["messages"][-1].text)

    builder = StateGraph(MessagesState)
    builder.add_node("chat", create_agent(model))
    builder.add_node("tools", create_agent(model, tools))
    builder.add_conditional_edges(START, route, ["chat", "tools"])
    return builder.compile()


@exercise(
    "12_build_routed",
    build_routed,
    idea="You need two agents, one with tools and one without. In a graph, what makes a choice, and "
    "at which point is it made here?",
    hint="An agent is a graph, and a graph can be a node. Add one with tools and one without, "
    "and choose between them with a conditional edge from START.",
)
def _build_routed(answer: Any, rng: Random) -> None:
    @tool
    def double(n: int) -> int:
        """Double a number."""
        return 2 * n

    n = rng.randint(2, 999)
    history = [f"I am in room {n}.", "Noted.", f"What about {n}?"]  # the same for both routes: `sort` decides

    def run(route: str, replies: list[Any], tools: list[str], added: list[str], why: str) -> None:
        model, sorted_texts = ScriptedModel(replies), []

        def sort(text: str) -> str:
            sorted_texts.append(text)
            return route

        given = tr("the conversation {history}, when sort returns {route!r}", history=history, route=route)
        with trying(given):
            graph = answer(sort, model, [double])
            require(hasattr(graph, "invoke"), tr("Return the compiled graph: builder.compile()."))
            start = [HumanMessage(history[0]), AIMessage(history[1]), HumanMessage(history[2])]
            messages = graph.invoke({"messages": start}, {"recursion_limit": 20})["messages"]
            expect(given, history[-1:], sorted_texts[:1], tr("Call sort with the text of the last message."))
            require(model.requests, tr("The model was never asked."))
            expect(given, tools, model.requests[0]["tools"], why)
            for request in model.requests:
                seen = [str(message.text) for message in request["messages"] if message.type != "system"]
                expect(given, history, seen[:3], tr("The model must see the whole conversation."))
            texts = [str(message.text) for message in messages]
            expect(
                given, history + added, texts, tr("Add every reply and every tool result to the messages.")
            )

    run("chat", ["Hello!"], [], ["Hello!"], tr("For chat, the model must have no tools bound."))
    replies = [call("double", n=n), call("double", n=2 * n), "Doubled twice."]
    added = ["", str(2 * n), "", str(4 * n), "Doubled twice."]
    run("tools", replies, ["double"], added, tr("On the tools route, the model needs the tools."))


def build_tool_first(model: Any, tool: BaseTool) -> Any:
    @wrap_model_call
    def tool_first(request: Any, handler: Any) -> Any:
        choice = tool.name if request.messages[-1].type == "human" else "auto"
        return handler(request.override(tool_choice=choice))

    return create_agent(model, [tool], middleware=[tool_first])


class _Obedient(ScriptedModel):
    """Follows tool_choice. A forced call, or a call that it may not make, takes the place of its reply."""

    def _generate(
        self, messages: Any, stop: Any = None, run_manager: Any = None, **options: Any
    ) -> ChatResult:
        choice, tools = options.get("tool_choice") or "auto", options.get("tools")
        reply: Any = super()._generate(messages, **options).generations[0].message
        if reply.tool_calls and (choice == "none" or not tools):
            reply = AIMessage("I could not call the tool.")
        elif tools and choice not in ("auto", "none") and not reply.tool_calls:
            reply = AIMessage("", tool_calls=[call(tools[0]["name"], word="forced")])
        return ChatResult(generations=[ChatGeneration(message=reply)])


@exercise(
    "12_build_tool_first",
    build_tool_first,
    idea="The run ends only at a reply with no call. Look at the second request: what does it allow the "
    "model to reply? Why was that not a problem on Ollama?",
    hint="Choose tool_choice inside the middleware: the tool's name if the last message is the user's, "
    "and 'auto' if it is a result.",
)
def _build_tool_first(answer: Any, rng: Random) -> None:
    @tool(f"look_up_{rng.randint(10, 99)}")
    def look_up(word: str) -> str:
        """Look a word up."""
        return f"{word} call"

    def run(history: list[Any], replies: list[Any], added: list[str], why: str) -> list[Any]:
        start = [*history, HumanMessage("What does it mean?")]
        given = tr(
            "a question after {count} messages, to a model that guesses unless a call is forced",
            count=len(history),
        )
        with trying(given):
            graph = answer(_Obedient(replies=["A guess.", *replies], repeat=True), look_up)
            require(hasattr(graph, "invoke"), tr("Return the compiled graph: builder.compile()."))
            try:
                messages = graph.invoke({"messages": start}, {"recursion_limit": 16})["messages"]
            except GraphRecursionError:
                raise Wrong(
                    tr("The run reached the step limit: the model was never allowed to answer.")
                ) from None
        expect(given, added, [str(m.text) for m in messages[len(start) :] if m.text], why)
        return list(messages)

    once = ["forced call", "Done."]
    history = run(
        [], ["Done."], once, tr("The first reply must be a call, and the model chooses the next one.")
    )
    run(history, ["Done."], once, tr("A later question must also start with a call."))
    again = [call(look_up.name, word="chosen"), "Done."]
    run([], again, ["forced call", "chosen call", "Done."], tr("After a result, the model may call again."))
