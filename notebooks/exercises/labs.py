"""Live labs: the embedded model works with a learner's answer, on cases that the notebook does not show.

Each `lab_NN_name.py` beside this file holds one lab's cases, grader, hints and reference answer.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from random import Random
from time import monotonic
from typing import Any

import openai
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolCall, ToolMessage

from course_utils import embedded, failures, session, settings, slips
from course_utils.display import AMBER, GREEN, GREY, RED, Box, signature
from course_utils.errors import CourseError, redact, shorten
from course_utils.exercises import draw_with_code, trial
from course_utils.exercises.checker import SECONDS, Wrong, exercise, find, note_solved, require
from course_utils.language import msg, tr
from course_utils.models import on_own_server
from course_utils.providers import clients
from course_utils.scripted import ScriptedModel
from course_utils.waiting import SignOfLife

REPLY_TOKENS = 80  # enough for one short line and one call
TEXT_LIMIT = 2000  # characters of a learner's text. More would make a lab slow
Grader = Callable[[Any, BaseChatModel, Any], None]  # takes the answer, the model and one case


class Missed(Exception):
    """The model got one case wrong. The text says what kind of mistake it was, and keeps the case unseen."""


@dataclass
class Part:
    """Cases with a pass mark of their own."""

    label: str
    cases: Sequence[Any]
    needed: int


@dataclass
class Lab:
    form: str  # "base" or "tuned"
    parts: list[Part]
    grade: Grader


LABS: dict[str, Lab] = {}


def lab(
    name: str, solution: Any, *, form: str, parts: list[Part], idea: str, hint: str
) -> Callable[[Grader], Grader]:
    """Register the function below as a lab's grader. `hint` and `solution` then know the lab too."""

    def register(grade: Grader) -> Grader:
        @wraps(grade)
        def refuse(answer: Any, rng: Random) -> None:
            raise Wrong(tr("This is a live lab. Score it with `live_lab`, not with `check`."))

        exercise(name, solution, idea=idea, hint=hint)(refuse)
        LABS[name] = Lab(form, parts, grade)
        return grade

    return register


def live_lab(name: str, answer: object, *, run: bool = False) -> None:
    """With `run=True`, score your answer on the embedded model. This never downloads, and uses no key."""
    if not run:
        said = tr("To start, set `run=True`. This lab needs the embedded model: `go_live()` downloads it.")
        draw_with_code(Box(tr("Not started"), said, GREY))
        return
    find(name)
    if name not in LABS:
        raise CourseError("{name} is an exercise, not a live lab. Use check(...).", name=name)
    if problem := rehearse(LABS[name], answer):
        draw_with_code(Box(tr("Not yet"), problem, RED))
    elif problem := why_no_model():
        draw_with_code(Box(tr("Not started"), problem, AMBER))
    else:
        draw_with_code(attempt(name, answer, embedded_model(LABS[name].form)))


def rehearse(chosen: Lab, answer: Any) -> str:
    """What is wrong with the answer's own code, if anything. A scripted model finds that at once."""

    def every_case() -> None:
        for part in chosen.parts:
            for case in part.cases:
                miss(chosen, answer, ScriptedModel(["No."], repeat=True), case)

    return redact(trial.run(every_case, None, SECONDS).failure)


def why_no_model() -> str:
    settings.load()
    provider, name = settings.model()
    if provider == "recorded":
        return tr(
            "A recording cannot answer your changes, so this lab needs the embedded model. Run "
            "`from course_utils import go_live; go_live()` in a new cell. It downloads 2 GB once. Then run "
            "this cell again."
        )
    if provider != "local":
        return tr(
            "This lab runs only on the embedded model, because its pass mark was set for that model. Set "
            "`COURSE_MODEL=recorded+local` in .env. Then run this cell again."
        )
    try:
        embedded.check(name)
    except CourseError as error:
        return str(error)
    return ""


def embedded_model(form: str) -> BaseChatModel:
    """Always a `ChatOpenAI`. `get_model` can give a `ChatOllama`, which drops parts of a schema."""
    session.current()
    options = {"model": form, "max_tokens": REPLY_TOKENS, "max_retries": 0, "callbacks": [SignOfLife()]}
    return clients.create("openai", on_own_server("openai"), options)


def attempt(name: str, answer: Any, model: BaseChatModel) -> Box:
    """The verdict. A pass is marked for `course progress`."""
    chosen = LABS[name]
    try:
        right = score(chosen, answer, model)
    except openai.OpenAIError as error:
        return Box(tr("Stopped"), failures.explain(error), AMBER)
    except Exception as error:
        raised = tr("Trying your answer raised {error}", error=slips.headline(error))
        return Box(tr("Not yet"), redact(f"{raised}\n{slips.learners_line(error)}".strip()), RED)
    rows = [
        tr(
            "{label}: {right} of {total}. You need {needed}.",
            label=tr(part.label),
            right=right[part.label],
            total=len(part.cases),
            needed=part.needed,
        )
        for part in chosen.parts
    ]
    if all(right[part.label] >= part.needed for part in chosen.parts):
        note_solved(name)
        return Box(tr("Passed"), "\n".join(rows), GREEN)
    rows.append(tr('The lines above say what went wrong. For help: hint("{name}")', name=name))
    return Box(tr("Not yet"), "\n".join(rows), RED)


def score(chosen: Lab, answer: Any, model: BaseChatModel) -> Counter[str]:
    """The number of right cases in each part. Each case gets a line as soon as it ends."""
    cases = [(part, case) for part in chosen.parts for case in part.cases]
    print(tr("Running {count} cases. To stop, interrupt the kernel.", count=len(cases)), flush=True)
    right, began = Counter[str](), monotonic()
    for number, (part, case) in enumerate(cases, 1):
        why = miss(chosen, answer, model, case)
        right[part.label] += not why
        verdict = f"{tr('Wrong')}. {why}" if why else tr("Right")
        print(f"{number}/{len(cases)} [{monotonic() - began:.0f} s] {verdict}", flush=True)
    return right


def miss(chosen: Lab, answer: Any, model: BaseChatModel, case: Any) -> str:
    try:
        chosen.grade(answer, model, case)
    except Missed as missed:
        return str(missed)
    return ""


# What the graders are written with.

RIGHT_CALLS = msg("Right calls")


def text_from(answer: Any, *given: Any) -> str:
    """The text that the learner's function writes for the model."""
    require(callable(answer), tr("Give `live_lab` your function itself: its name, with no quotes and no ()."))
    text = answer(*given)
    require(isinstance(text, str), tr("Return a string, not {kind}.", kind=type(text).__name__))
    require_short(text)
    return text


def require_short(text: str) -> None:
    said = tr("The model would have to read {count} characters. Keep it under {limit}.")
    require(len(text) < TEXT_LIMIT, said.format(count=len(text), limit=TEXT_LIMIT))


def first_round(question: str, line: str, made: ToolCall, result: str) -> list[BaseMessage]:
    """A scripted start of a conversation, so that only the model's next decision takes time."""
    reply = AIMessage(line, tool_calls=[made])
    return [HumanMessage(question), reply, ToolMessage(result, tool_call_id=made["id"])]


def only_call(reply: BaseMessage, name: str = "") -> ToolCall:
    """The reply's one call, which must be to the tool with this name, if a name is given."""
    calls = getattr(reply, "tool_calls", [])
    if not calls:
        words = shorten(" ".join(reply.text.split()), 120)
        raise Missed(tr("The model made no call. It said: {words!r}", words=words))
    if len(calls) > 1:
        names = ", ".join(each["name"] for each in calls)
        raise Missed(tr("One call was enough, but the model wrote more: {names}", names=names))
    if name and calls[0]["name"] != name:
        raise Missed(tr("The model called {call}, not {name}.", call=signature(calls[0]), name=name))
    return calls[0]
