"""Score the configured model's tool calls or whole tasks: the course's own, or those in your own file."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from http import HTTPStatus
from pathlib import Path
from statistics import mean
from typing import TypeVar

from tqdm import tqdm

from course_runtime import reasons
from course_runtime.schemas import validator_of
from course_runtime.worlds import Task
from course_utils import failures, models, session, settings
from course_utils.display import signature
from course_utils.errors import CourseError, shorten
from course_utils.evaluation import Case, Result, evaluate, interval, load_cases
from course_utils.evaluation.tasks import TaskResult, evaluate_tasks, load_tasks
from course_utils.extras.careful import careful_caller
from course_utils.language import msg, pad, tr, width
from course_utils.paths import command, data_path

LESSON = "18_evaluating_tool_use"
NO_LESSON = "eval"  # nothing is recorded under this name
ENOUGH = 0.7  # of the cases that need a call
PLURALS = {msg("case"): msg("cases"), msg("task"): msg("tasks")}
Item = TypeVar("Item", Case, Task)
Scored = TypeVar("Scored", Result, TaskResult)


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("cases", nargs="?", type=Path, metavar="FILE", help=tr("default: the course's own"))
    parser.add_argument("--split", help=tr("only the cases or tasks of this split, such as tune or test"))
    parser.add_argument("--hard", action="store_true", help=tr("the course's harder cases"))
    parser.add_argument(
        "--careful", action="store_true", help=tr("score careful_caller, not plain bind_tools")
    )
    parser.add_argument("--tasks", action="store_true", help=tr("score an agent on whole tasks"))
    parser.add_argument("--stepwise", action="store_true", help=tr("with --tasks: give the agent stepwise()"))


def run(args: Namespace) -> int:
    if args.tasks and (args.careful or args.hard):
        raise CourseError("--careful and --hard are for cases, so they cannot be used with --tasks.")
    if args.stepwise and not args.tasks:
        raise CourseError("--stepwise is for whole tasks. Add --tasks.")
    if args.hard and args.cases:
        raise CourseError("Give either --hard or a file of your own, not both.")
    # One score has one source: with a live model nothing is replayed, even under `recorded+`.
    session.select(LESSON if settings.recorded() else NO_LESSON, session.SET)
    for line in run_tasks(args) if args.tasks else run_cases(args):
        print(printable(line))
    return 0


def run_cases(args: Namespace) -> Iterator[str]:
    cases = in_split(load_cases(data_path("eval/hard.jsonl") if args.hard else args.cases), args.split)
    unchecked = {tool.name for case in cases for tool in case.tools if not validator_of(tool.parameters)}
    for name in sorted(unchecked):
        yield tr(
            "The parameters of {name} are not valid JSON Schema, so no value is checked by them.", name=name
        )
    model = models.get_model()
    bind = partial(careful_caller, model) if args.careful else model.bind_tools
    results = score(partial(evaluate, bind), cases, "case")
    for result in results:
        if result.verdict != "right":
            made = ", ".join(map(signature, result.reply.tool_calls)) or repr(result.reply.text)
            yield f"{result.case.id}: {result.verdict}: {shorten(made, 110)}"
    yield from ["", *table(results, "case"), "", advice(results)]


def run_tasks(args: Namespace) -> Iterator[str]:
    from langchain.agents import create_agent  # slow to import, and cases do not need it

    from course_utils.extras.stepwise import stepwise

    tasks = in_split(load_tasks(args.cases), args.split)
    make_agent = partial(create_agent, models.get_model(), middleware=[stepwise()] if args.stepwise else [])
    results = score(partial(evaluate_tasks, make_agent), tasks, "task")
    for result in results:
        if result.verdict != "right":
            calls = [signature(c) for message in result.messages for c in getattr(message, "tool_calls", [])]
            made, said = shorten(", ".join(calls), 160) or tr("no call"), result.messages[-1].text
            yield f"{result.task.id}: {result.verdict}: {made}; {shorten(said, 80)!r}"
    yield from ["", *table(results, "task"), ""]
    wrong = sum(result.verdict == "wrong write" for result in results)
    yield tr("Tasks with a wrong write: {wrong} of {count}.", wrong=wrong, count=len(results))


def in_split(items: list[Item], split: str | None) -> list[Item]:
    if chosen := [item for item in items if split in (None, item.split)]:
        return chosen
    splits = printable(shorten(", ".join(sorted({item.split for item in items})), 200))
    raise CourseError(
        "Nothing is in the split {split!r}. The splits are: {splits}.", split=split, splits=splits
    )


def score(scorer: Callable[[list[Item]], list[Scored]], items: list[Item], unit: str) -> list[Scored]:
    """Score each item. With no live model, only those that lesson 18 recorded can be scored."""
    recording = session.recording() if settings.recorded() else None
    units = tr(PLURALS[unit])
    results: list[Scored] = []
    for item in tqdm(items, unit=tr(unit), leave=False):
        try:
            results += scorer([item])
        except (Exception, KeyboardInterrupt) as error:
            if recording and reasons.answer(error)[0] == HTTPStatus.BAD_REQUEST:  # it was not recorded
                continue
            print(*map(printable, table(results, unit)), sep="\n")
            why = printable(failures.explain(error)) if isinstance(error, Exception) else tr("Interrupted.")
            raise CourseError(
                "Stopped after {count} of {total} {units}. {why}",
                count=len(results),
                total=len(items),
                units=units,
                why=why,
            ) from None
    if not results:
        raise CourseError("These {units} need a live model. {advice}", units=units, advice=_go_live())
    if recording:
        print(
            tr(
                "These are the recorded replies of {model}, which cover {count} of the {total} "
                "{units}.\nTo score a live model: {advice}\n",
                model=recording.model,
                count=len(results),
                total=len(items),
                units=units,
                advice=_go_live(),
            )
        )
    return results


def _go_live() -> str:
    return tr(
        "Set COURSE_MODEL=local in .env (`{command}` downloads that model), or name another one, "
        "such as ollama:qwen3:4b-instruct.",
        command=command("pull local"),
    )


def printable(text: str) -> str:
    """Write out control characters, which a terminal would obey."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def table(results: Sequence[Result | TaskResult], unit: str) -> Iterator[str]:
    if not results:
        return
    groups: dict[str, list[Result | TaskResult]] = {}
    for result in results:
        name = result.case.category if isinstance(result, Result) else result.task.domain.name
        groups.setdefault(name, []).append(result)
    yield _row(
        tr("category") if unit == "case" else tr("domain"), tr("right"), tr("rate"), tr("95% interval")
    )
    for name, group in [*groups.items(), (tr("all"), results)]:
        right, total = sum(result.verdict == "right" for result in group), len(group)
        low, high = interval(right, total)
        between = tr("{low:.0%} to {high:.0%}", low=low, high=high)
        yield _row(name, f"{right}/{total}", f"{right / total:.0%}", between)
    calls, tokens = mean(r.model_calls for r in results), mean(r.tokens for r in results)
    yield tr(
        "For each {unit}: {calls:.1f} model calls, {tokens:.0f} tokens.",
        unit=tr(unit),
        calls=calls,
        tokens=tokens,
    )


def _row(name: str, right: str, rate: str, between: str) -> str:
    return f"{pad(name, 12)} {' ' * (7 - width(right))}{right} {' ' * (5 - width(rate))}{rate}   {between}"


def advice(results: list[Result]) -> str:
    needed = [result.verdict == "right" for result in results if result.case.calls]
    if not needed:
        return tr("No case here needs a call, so this says nothing about making them.")
    rate = sum(needed) / len(needed)
    answer = tr("Good enough for this course") if rate >= ENOUGH else tr("Not good enough for this course")
    return tr(
        "{answer}: {rate:.0%} right where a call is needed (the threshold is {threshold:.0%}).",
        answer=answer,
        rate=rate,
        threshold=ENOUGH,
    )
