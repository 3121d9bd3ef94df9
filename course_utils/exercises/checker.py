"""What the lessons' checks are written with, and the judge that runs them."""

import ast
import asyncio
import inspect
import os
import re
from collections.abc import Callable, Coroutine
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from random import Random
from typing import Any

from ..errors import CourseError, did_you_mean, redact, shorten
from ..language import tr
from . import answers, loader, trial
from .trial import Wrong as Wrong
from .trial import trying as trying

SECONDS = 20
Check = Callable[[Any, Random], None]


@dataclass
class Exercise:
    parts: list[Any]  # the solution's functions, classes or tools; the last is the answer
    hint: str
    check: Check
    idea: str  # the first hint: where to look, without the code
    source: str = ""  # the text of its file

    def code(self) -> str:
        """The solution as a cell: its source, below those imports of its module that it uses."""
        top = ast.parse(self.source).body
        names = [answers.name_of(part) for part in self.parts]
        lines, sources = re.split(r"\r\n?|\n", self.source), []
        for node in top:
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) and node.name in names:
                first = min(part.lineno for part in [node, *node.decorator_list])
                sources.append("\n".join(lines[first - 1 : node.end_lineno]))
        used = {node.id for node in ast.walk(ast.parse("\n".join(sources))) if isinstance(node, ast.Name)}
        imports = []
        for node in top:
            if isinstance(node, ast.Import | ast.ImportFrom):
                node.names = [a for a in node.names if (a.asname or a.name).split(".")[0] in used]
                imports += [ast.unparse(node)] if node.names else []
        return "\n\n\n".join(filter(None, ["\n".join(imports), *sources]))


_registered: dict[str, dict[str, Exercise]] = {}  # by the module that defines them


def exercise(name: str, solution: Any, *, hint: str, idea: str = "") -> Callable[[Check], Check]:
    """Register the function below as the check of an exercise."""

    def register(check: Check) -> Check:
        parts = solution if isinstance(solution, list) else [solution]
        _registered.setdefault(check.__module__, {})[name] = Exercise(parts, hint, check, idea)
        return check

    return register


def expect(given: str, expected: Any, got: Any, why: str = "") -> None:
    if got != expected:
        wanted, found = shorten(repr(expected), 400), shorten(repr(got), 400)
        rows = [trial.row(tr("Input"), given), trial.row(tr("Expected"), wanted), trial.row(tr("Got"), found)]
        raise Wrong("\n".join([why or tr("The result differs."), *rows]))


def require(condition: object, message: str) -> None:
    if not condition:
        raise Wrong(message)


def run_async(coroutine: Coroutine[Any, Any, Any]) -> Any:
    """Await an answer. A check has a thread of its own, so the notebook's event loop is not in the way."""
    require(inspect.iscoroutine(coroutine), tr("Define the function with `async def`."))
    return asyncio.run(coroutine)


def find(name: str) -> Exercise:
    """The exercise, from the first of its lesson's files that has it. So the course's own always wins."""
    if not isinstance(name, str):
        known = [each for names in _registered.values() for each in names]
        near = [each for each in known if each.partition("_")[2] == answers.name_of(name)]
        raise CourseError(
            'Give the exercise\'s name first, in quotes, such as "{value}". It is in the check(...) '
            "line of the exercise's cell.",
            value=near[-1] if near else "00_cost",
        )
    number = name.partition("_")[0]
    files = loader.files_of(number)
    found: dict[str, Exercise] = {}
    for file in files:
        found |= _load(file, loader.source_of(file), number)
        if name in found:
            return found[name]
    advice = did_you_mean(name, found) or " " + tr("Its name is in the check(...) line of its cell.")
    if own := ", ".join(str(file) for file in files if loader.is_own(file)):
        advice += " " + tr("This lesson's exercises are in {file}.", file=own)
    elif number.isdigit():
        needs = tr(
            "A teacher's own lesson needs exercises/lesson_{number}.py beside its notebook.", number=number
        )
        advice += " " + needs
    raise CourseError("There is no exercise {name!r}.{advice}", name=name, advice=advice)


@cache  # the text is part of the key, so an edited file is run again
def _load(file: Path, source: str, number: str) -> dict[str, Exercise]:
    exercises = _registered.get(loader.run(file, source).__name__, {})
    for name, each in exercises.items():
        each.source = source
        if not re.fullmatch(rf"{number}_\w+", name):
            why = tr(
                "Rename {name!r}: start with {number}_, and use only letters, digits and underscores.",
                name=name,
                number=number,
            )
            raise loader.broken(file, why)
        if not each.code():
            why = tr("The solution of {name} must be a `def` or a `class` in this file.", name=name)
            raise loader.broken(file, why)
    return exercises


def judge(name: str, answer: Any, rng: Random | None = None) -> tuple[str, str]:
    """("right", "wrong" or "not attempted"), and what to tell the learner."""
    wanted, inputs = find(name), rng or Random()
    same_inputs, file = copy(inputs), Path(inspect.getfile(wanted.check))
    failure = trial.run(lambda: wanted.check(answer, inputs), answers.code_of(answer), SECONDS).failure
    if not failure:
        return "right", tr("Your answer passed every check.")
    if loader.is_own(file):  # no test suite covers a teacher's check, so the fault may lie there
        solved = trial.run(lambda: wanted.check(wanted.parts[-1], same_inputs), None, SECONDS)
        if solved.failure:
            why = tr("The check of {name} fails with the file's own solution as the answer:", name=name)
            raise loader.broken(file, f"{why}\n{solved.failure}", solved.error)
    if answers.is_stub(answer):
        return "not attempted", tr(
            'Write your answer above and run the cell again. For help: hint("{name}")', name=name
        )
    if not callable(answer) and not hasattr(answer, "invoke"):
        return "wrong", tr("Give check your function or class itself: its name, with no quotes and no ().")
    if earlier := answers.earlier_tools(answer):
        why = tr("Use the tools that are passed in. Your code reads `{name}` from outside.", name=earlier)
        failure = f"{why}\n{failure}"
    return "wrong", redact(failure)


def note_solved(name: str) -> None:
    """Leave a mark for `course progress`. In a read-only folder the verdict still stands."""
    _mark(Path(os.environ.get("COURSE_PROGRESS_DIR", ".course/solved")), name)


def note_tried(name: str) -> None:
    """Leave a mark of a wrong answer, for `course progress --class`."""
    _mark(Path(os.environ.get("COURSE_PROGRESS_DIR", ".course"), "tried"), name)


def _mark(folder: Path, name: str) -> None:
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
