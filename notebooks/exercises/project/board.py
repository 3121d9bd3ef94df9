"""The scoreboard: it runs the checks on a learner's file, and leaves their marks."""

import io
import sys
import warnings
from collections.abc import Iterator
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.tracers.context import register_configure_hook

from course_utils import slips
from course_utils.errors import CourseError, redact, shorten
from course_utils.exercises import trial
from course_utils.language import pad, tr, width
from course_utils.paths import SHIPPED, read_text

from . import steps_03_11, steps_12_19, steps_20_28  # noqa: F401
from .bench import ABILITIES, Ability, Bench
from .files import NAME, Marks

SECONDS = 10  # for each ability
SLOW_CHECKS = 2  # after so many that did not end, the rest are not run
Failures = dict[str, str]  # for each ability, what went wrong, or "" if it passed


class ToolErrors(BaseCallbackHandler):
    """From lesson 15 on, the agent hides a bug in a tool from the model. The learner must still see it."""

    run_inline = True
    last = ""

    def on_tool_error(self, error: BaseException, **about: Any) -> None:
        if line := slips.learners_line(error):
            self.last = f"{tr('A tool raised {error}', error=slips.headline(error))}\n{line}"


_tool_errors: ContextVar[ToolErrors | None] = ContextVar("project_tool_errors", default=None)
register_configure_hook(_tool_errors, inheritable=True)


def abilities() -> list[Ability]:
    """Those of the lessons that this course has, in order."""
    lessons = {path.name[:2] for path in SHIPPED.glob("notebooks/*.ipynb")}
    return sorted((each for each in ABILITIES if each.name[:2] in lessons), key=lambda each: each.lesson)


def run(path: Path, wanted: list[Ability], rng: Random | None = None) -> Failures:
    """Check each ability on a fresh copy of the module. A CourseError says that the file does not load."""
    source, inputs = read_text(path), rng or Random()

    def check(each: Ability) -> None:
        _tool_errors.set(errors := ToolErrors())
        try:
            each.check(Bench(source, path, inputs))
        except trial.Wrong as wrong:
            wrong.args = (f"{wrong}\n{errors.last}".strip(),)
            raise

    keyboard, sys.stdin = sys.stdin, io.StringIO()  # so that input() fails, and does not wait
    try:
        with warnings.catch_warnings(action="ignore"):
            _require_loading(source, path)
            failures, slow = {}, 0
            for each in wanted:
                if slow == SLOW_CHECKS:
                    failures[each.name] = tr("Not checked, because earlier checks did not end.")
                    continue
                failure = trial.run(partial(check, each), None, SECONDS).failure
                slow += failure.startswith(tr(trial.TOO_SLOW, seconds=SECONDS))
                failures[each.name] = redact(failure)
            return failures
    finally:
        sys.stdin = keyboard


def _require_loading(source: str, path: Path) -> None:
    def load() -> None:
        Bench(source, path, Random())

    loaded = trial.run(load, None, SECONDS)
    if isinstance(error := loaded.error, SyntaxError) and error.filename == str(path):
        why = tr("Line {line} is not valid Python: {why}", line=error.lineno, why=error.msg)
        raise CourseError("{name} does not load. {why}", name=NAME, why=why)
    if loaded.failure:
        raise CourseError("{name} does not load. {why}", name=NAME, why=loaded.failure)


def score(path: Path, wanted: list[Ability], begun: int = 0) -> tuple[Failures, str]:
    """Run and mark the checks. Return the failures of the steps that were begun, and why nothing loaded.

    A step was begun if its lesson is up to `begun`, or it or a later step has a mark or passes.
    """
    try:
        failures, broken = run(path, wanted), ""
    except CourseError as error:
        failures, broken = {each.name: str(error) for each in wanted}, str(error)
    marks = Marks.beside(path)
    reached = [each.lesson for each in wanted if marks.state(each.name) or not failures[each.name]]
    failures = {each.name: failures[each.name] for each in wanted if each.lesson <= max([begun, *reached])}
    marks.results |= {name: not failure for name, failure in failures.items()}
    marks.save_beside(path)
    return failures, broken


def lines(path: Path, wanted: list[Ability]) -> Iterator[str]:
    """The scoreboard for a terminal."""
    yield "\n" + tr("Your agent: {path}", path=path)
    failures, broken = score(path, wanted)
    if broken:
        yield broken
    words = {"passed": tr("passed"), "given": tr("given"), "failed": tr("failed"), "": tr("to do")}
    marks, columns = Marks.beside(path), max(map(width, words.values()))
    for each in wanted:
        failure = failures.get(each.name)
        state = "" if failure is None else "failed" if failure else marks.state(each.name)
        state = "passed" if failure == "" and state != "given" else state  # marks may be read-only
        yield f"{each.name[:2]}  {pad(words[state], columns)}  {tr(each.title)}"
        if failure and not broken:
            yield " " * (columns + 6) + shorten(failure.splitlines()[0], 160)
    passed = sum(not failure for failure in failures.values())
    yield tr("{passed} of {total} abilities work.", passed=passed, total=len(wanted))


def class_lines(everyone: dict[str, Marks], wanted: list[Ability]) -> Iterator[str]:
    """The marks of a class, with each lesson's number written downwards."""
    signs = {"passed": "*", "given": "g", "failed": "!", "": "."}
    yield "\n" + tr("The project, as each learner's own checks left it:")
    for place in range(2):
        yield " ".join(each.name[place] for each in wanted)
    for name, marks in everyone.items():
        states = [marks.state(each.name) for each in wanted]
        yield f"{' '.join(map(signs.__getitem__, states))} {states.count('passed'):3}/{len(wanted)}  {name}"
    yield "\n" + tr("* passed   ! failed   g given by the course, and not counted   . not checked")
    for each in wanted:
        if failing := [name for name, marks in everyone.items() if marks.state(each.name) == "failed"]:
            yield f"  {each.name[:2]} {tr(each.title)}: ! {', '.join(failing)}"
