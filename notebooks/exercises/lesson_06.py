"""Exercises of lesson 06: create_agent, system prompts and rounds."""

import re
import unicodedata
from contextlib import suppress
from random import Random
from typing import Any

from course_utils.exercises.limits import LimitReader
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from langchain_core.tools import BaseTool
from langgraph.errors import GraphRecursionError

from course_utils.exercises.checker import exercise, expect, require, trying
from course_utils.language import tr
from course_utils.scripted import ScriptedModel, call
from course_utils.tools import now
from course_utils.tools.calculator import calculator

# A prompt may name its language in English, in Korean or in that language.
NAMES = {
    "Korean": "korean|한국어|한국말|한글",
    "French": "french|프랑스어|불어|français",
    "Swahili": "swahili|스와힐리어?",
}
# Only phrases that clearly forbid the language: "Never answer in any language but French" asks for it.
FORBIDS = (
    r"(never|not|n['’]t|avoid)( ever)?( (answer|reply|respond|write|speak|talk|use|using)(ing)?)?"
    r"( (to )?(me|the user|your answers?))?( in)? ({name})"
    r"|({name}) ?(\(으\))?(으?로는?|[을를은는])? (절대로? )?\w+(지 ?(마|말|않(?!으면))|(?<!않으)면 안)"
)


def build_agent(model: BaseChatModel, tools: list[BaseTool], language: str) -> Any:
    return create_agent(model, tools, system_prompt=f"Always answer in {language}.")


@exercise(
    "06_build_agent",
    build_agent,
    idea='Under "System prompts", the language is fixed in the text. What has to change so that it comes '
    "from an argument?",
    hint="create_agent takes the model, the tools and system_prompt=. Insert the language with an f-string.",
)
def _build_agent(answer: Any, rng: Random) -> None:
    prompts = set()
    for language, name in NAMES.items():
        number = rng.randint(100, 999)
        model = ScriptedModel([call("calculator", expression=f"{number} * 2"), "Done."])
        with trying(given := f"build_agent(model, [calculator, now], {language!r})"):
            agent = answer(model, [calculator, now], language)
            require(hasattr(agent, "invoke"), tr("Return the agent."))
            agent.invoke({"messages": [("user", f"Double {number}.")]}, {"recursion_limit": 10})
            require(model.requests, tr("Use the model that is passed in."))
            for request in model.requests:
                expect(
                    given, ["calculator", "now"], sorted(request["tools"]), tr("Give the agent the tools.")
                )
                prompt = " ".join(m.text for m in request["messages"] if m.type == "system")
                require(prompt, tr("The model got no system prompt."))
                text = unicodedata.normalize("NFC", prompt).lower()
                require(
                    re.search(name, text),
                    tr("The prompt {prompt!r} does not name {language}.", prompt=prompt, language=language),
                )
                require(
                    re.search(name, re.sub(FORBIDS.format(name=name), "", text)),
                    tr(
                        "The prompt {prompt!r} tells the model not to answer in {language}.",
                        prompt=prompt,
                        language=language,
                    ),
                )
            results = [m.text for m in model.requests[-1]["messages"] if m.type == "tool"]
            expect(
                given,
                [str(number * 2)],
                results,
                tr("An agent runs the call, and gives the model its result."),
            )
            require(
                prompt not in prompts,
                tr("The prompt {prompt!r} is the same for another language.", prompt=prompt),
            )
            prompts.add(prompt)


def ask_within(agent: Any, question: str, rounds: int) -> str:
    try:
        result = agent.invoke({"messages": [("user", question)]}, {"recursion_limit": 2 * rounds + 2})
    except GraphRecursionError:
        return "I gave up."
    return result["messages"][-1].text


@exercise(
    "06_ask_within",
    ask_within,
    idea='Use the outputs under "A common mistake": which limit did two rounds need? Find the limit '
    "for zero rounds and for one round, and then the general rule.",
    hint="A round is two steps, the answer is one, and the limit must be greater than their sum. "
    "Catch GraphRecursionError, and nothing else.",
)
def _ask_within(answer: Any, rng: Random) -> None:
    question, reply = f"What is item {rng.randint(100, 999)}?", f"It is {rng.randint(100, 999)}."

    def ask(model: ScriptedModel, rounds: int) -> Any:
        return answer(create_agent(model, [calculator]).with_config(recursion_limit=30), question, rounds)

    for allowed, needed in [(2, 2), (2, 3), (0, 0), (0, 1), (5, 5), (5, 6), (1, 6)]:
        rounds = [[call("calculator", expression=f"{n} + 1") for n in (1, 2)] for _ in range(needed)]
        model = ScriptedModel([*rounds, reply])
        given = tr(
            "rounds={allowed}, with a model that needs {needed} round(s), each with two calls",
            allowed=allowed,
            needed=needed,
        )
        with trying(given):
            got = ask(model, allowed)
            if needed <= allowed:
                expect(given, reply, got, tr("The run fits its budget, so return its answer's text."))
            else:
                expect(given, "I gave up.", got, tr("The run is over its budget, so it should be stopped."))
            require(
                len(model.requests) <= allowed + 2,
                tr("The run continued past its budget. Stop it with recursion_limit."),
            )
            sent = [m.text for request in model.requests for m in request["messages"]]
            require(any(question in text for text in sent), tr("Send the agent the question."))
    for error in (ConnectionError("The model is down."), RuntimeError("The model is out of memory.")):
        with trying(tr("rounds=2, with a model that raises {error!r}", error=error)), suppress(type(error)):
            got = ask(ScriptedModel([error]), 2)
            require(
                False,
                tr("The model failed, and you returned {got!r}. Catch only GraphRecursionError.", got=got),
            )


def rounds_of(messages: list[BaseMessage]) -> list[list[str]]:
    return [
        [tool_call["name"] for tool_call in message.tool_calls]
        for message in messages
        if isinstance(message, AIMessage) and message.tool_calls
    ]


@exercise(
    "06_rounds_of",
    rounds_of,
    idea="Look at the output of a run with two rounds. Which message starts a round, and how does it "
    "differ from the answer?",
    hint="A round is one AIMessage whose tool_calls is not empty. Other kinds of message have no tool_calls.",
)
def _rounds_of(answer: Any, rng: Random) -> None:
    other = f"lookup_{rng.randint(10, 99)}"
    cases: list[list[list[str]]] = [[[other], ["add"]], [["now", "add"], ["now"], ["add", other, "add"]], []]
    for rounds in cases:
        messages: list[BaseMessage] = [HumanMessage("A question")]
        for number, names in enumerate(rounds):
            calls = [call(name) for name in names]
            messages.append(AIMessage("One more step." if number else "", tool_calls=calls))
            messages += [ToolMessage("A result", tool_call_id=c["id"], name=c["name"]) for c in calls]
        given = tr("a question, replies that call {rounds}, their results, and an answer", rounds=rounds)
        with trying(given):
            got = answer([*messages, AIMessage("The answer")])
        why = tr("Give one list for each message that has calls, with all of its calls in order.")
        expect(given, rounds, got, why)


def chat_turn(model: Any, tools: list[BaseTool], rules: str, history: list[Any], question: str) -> list[Any]:
    agent = create_agent(model, tools, system_prompt=rules)  # sent with each request, and never stored
    result = agent.invoke({"messages": [*history, HumanMessage(question)]}, {"recursion_limit": 10})
    return result["messages"]


@exercise(
    "06_chat_turn",
    chat_turn,
    idea="There are three bugs. Compare the last request with the first turn: what is there that should "
    "not be, and what is missing? Then ask what += does to the caller's list when a run fails.",
    hint="Give the rules as system_prompt=, which is not stored in the messages. Invoke the agent on a "
    'new list, [*history, HumanMessage(question)], and return all of result["messages"].',
)
def _chat_turn(answer: Any, rng: Random) -> None:
    history: list[Any] = []
    said: list[str] = []
    for turn, number in enumerate(rng.sample(range(100, 999), 3), 1):
        rules, question = f"Follow policy {turn}.", f"Double {number}."
        model = LimitReader(replies=[call("calculator", expression=f"{number} * 2"), f"Answer {turn}."])
        said += [question, "calculator", str(number * 2), f"Answer {turn}."]
        given = tr(
            "turn {turn}, with rules={rules!r} and question={question!r}",
            turn=turn,
            rules=rules,
            question=question,
        )
        with trying(given):
            history = answer(model, [calculator], rules, history, question)
            require(isinstance(history, list), tr("Return the new history, as a list of messages."))
            require(
                len(model.requests) == 2,
                tr("Run the agent on the model that is passed in, until it answers."),
            )
            for request in model.requests:
                prompts = [(n, str(m.text)) for n, m in enumerate(request["messages"]) if m.type == "system"]
                expect(
                    given,
                    [(0, rules)],
                    prompts,
                    tr("Send one system prompt, at position 0: this turn's rules."),
                )
            for messages, wanted in [(history, said), (model.requests[-1]["messages"], said[:-1])]:
                got = [str(m.text) or m.tool_calls[0]["name"] for m in messages if m.type != "system"]
                expect(
                    given, wanted, got, tr("Keep every question, call, result and answer, once and in order.")
                )
            expect(given, 10, model.step_limit, tr("Keep the recursion_limit of 10."))
    before = len(history)
    given = tr("the length of the caller's list, after a model raises ConnectionError")
    with trying(given):
        with suppress(ConnectionError):
            answer(
                ScriptedModel([ConnectionError("The model is down.")]), [calculator], "Rules.", history, "Hi"
            )
            require(False, tr("Do not catch the error: the caller needs it in order to retry."))
        expect(given, before, len(history), tr("A failed turn must leave the history unchanged."))
