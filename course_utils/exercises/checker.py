"""What the lessons' checks are written with, and the judge that runs them."""

import ast
import asyncio
import dis
import inspect
import os
import re
import sys
from collections.abc import Callable, Coroutine
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from random import Random
from types import CodeType
from typing import Any

from ..errors import CourseError, did_you_mean, redact, shorten
from ..language import tr
from ..paths import SHIPPED
from . import own, trial
from .trial import Wrong as Wrong
from .trial import trying as trying

SECONDS = 20
LESSONS = f"{__package__}.lesson_"
Check = Callable[[Any, Random], None]


@dataclass
class Exercise:
    parts: list[Any]  # the solution's functions, classes or tools; the last is the answer
    hint: str
    check: Check
    idea: str = ""  # the first hint: where to look, without the code

    def code(self) -> str:
        """The solution as a cell: its source, below those imports of its module that it uses."""
        text = inspect.getsource(sys.modules[self.check.__module__])
        top = ast.parse(text).body
        names = [_name_of(part) for part in self.parts]
        lines, sources = text.split("\n"), []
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


EXERCISES: dict[str, Exercise] = {}


def exercise(name: str, solution: Any, *, hint: str, idea: str = "") -> Callable[[Check], Check]:
    """Register the function below as the check of an exercise."""

    def register(check: Check) -> Check:
        if not check.__module__.startswith(LESSONS) and _is_the_courses(name):
            raise CourseError("The course already has an exercise {name!r}. Choose another name.", name=name)
        parts = solution if isinstance(solution, list) else [solution]
        EXERCISES[name] = Exercise(parts, hint, check, idea)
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
    if not isinstance(name, str):
        near = [known for known in EXERCISES if known.partition("_")[2] == _name_of(name)]
        raise CourseError(
            'Give the exercise\'s name first, in quotes, such as "{value}". It is in the check(...) '
            "line of the exercise's cell.",
            value=near[-1] if near else "00_cost",
        )
    number = name.partition("_")[0]
    file = own.file_of(number) if number.isdigit() and not _is_the_courses(name) else None
    if file:
        _load_own(number, file)
    if name not in EXERCISES:
        advice = did_you_mean(name, EXERCISES) or " " + tr("Its name is in the check(...) line of its cell.")
        if file:
            advice += " " + tr("This lesson's exercises are in {file}.", file=file)
        elif number.isdigit() and LESSONS + number not in sys.modules:
            advice += " " + tr(
                "A teacher's own lesson needs exercises/lesson_{number}.py beside its notebook.",
                number=number,
            )
        raise CourseError("There is no exercise {name!r}.{advice}", name=name, advice=advice)
    return EXERCISES[name]


def _is_the_courses(name: str) -> bool:
    number = name.partition("_")[0]
    file = SHIPPED / "notebooks" / "exercises" / f"lesson_{number}.py"
    if number.isdigit() and file.exists() and LESSONS + number not in sys.modules:
        own.load(LESSONS + number, file)
    return name in EXERCISES and EXERCISES[name].check.__module__.startswith(LESSONS)


def _load_own(number: str, file: Path) -> None:
    """Put the exercises that a teacher's file has now in place of those that it had before."""

    def registered() -> list[str]:
        return [name for name, each in EXERCISES.items() if each.check.__module__ == own.PREFIX + number]

    for name in registered():
        del EXERCISES[name]
    own.load(own.PREFIX + number, file)
    for name in registered():
        if not re.fullmatch(rf"{number}_\w+", name):
            why = tr(
                "Rename {name!r}: start with {number}_, and use only letters, digits and underscores.",
                name=name,
                number=number,
            )
            raise own.broken(file, why)
        if not EXERCISES[name].code():
            why = tr("The solution of {name} must be a `def` or a `class` in this file.", name=name)
            raise own.broken(file, why)


def _try_solution(name: str, wanted: Exercise, rng: Random) -> None:
    """No test suite covers a teacher's check. If its own solution fails too, the answer is not to blame."""
    raised: list[BaseException] = []

    def attempt() -> None:
        try:
            wanted.check(wanted.parts[-1], rng)
        except Exception as error:
            raised.append(error)
            raise

    if failure := trial.run(attempt, None, SECONDS):
        why = tr("The check of {name} fails with the file's own solution as the answer:", name=name)
        raise own.broken(Path(inspect.getfile(wanted.check)), f"{why}\n{failure}", *raised)


def judge(name: str, answer: Any, rng: Random | None = None) -> tuple[str, str]:
    """("right", "wrong" or "not attempted"), and what to tell the learner."""
    wanted, inputs = find(name), rng or Random()
    same_inputs = copy(inputs)
    failure = trial.run(lambda: wanted.check(answer, inputs), _code_of(answer), SECONDS)
    if not failure:
        return "right", tr("Your answer passed every check.")
    if wanted.check.__module__.startswith(own.PREFIX):
        _try_solution(name, wanted, same_inputs)
    if _untouched(answer):
        return "not attempted", tr(
            'Write your answer above and run the cell again. For help: hint("{name}")', name=name
        )
    if not callable(answer) and not hasattr(answer, "invoke"):
        return "wrong", tr("Give check your function or class itself: its name, with no quotes and no ().")
    return "wrong", redact(failure)


def _name_of(thing: Any) -> str | None:
    return getattr(thing, "__name__", None) or getattr(thing, "name", None)


def _code_of(answer: Any) -> CodeType | None:
    function = getattr(answer, "func", None) or getattr(answer, "coroutine", None) or answer
    return function.__code__ if inspect.isfunction(function) else None


def _untouched(answer: Any) -> bool:
    """Is it still the stub: a class with no fields, or a function that only raises NotImplementedError?"""
    if answer is None or answer is ...:
        return True
    if isinstance(answer, type):
        return not getattr(answer, "model_fields", None) and not getattr(answer, "__annotations__", None)
    code = _code_of(answer)
    if code is None or code.co_names != ("NotImplementedError",):
        return False
    return not any(step.opname in ("RETURN_VALUE", "RETURN_CONST") for step in dis.get_instructions(code))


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
