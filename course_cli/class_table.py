"""A class's progress as a table of learners by lesson, for a terminal or a spreadsheet."""

import csv
import re
from collections.abc import Iterator
from typing import IO

from course_utils.exercises.project import board
from course_utils.exercises.project.bench import Ability
from course_utils.exercises.project.files import Marks

from course_utils.language import pad, tr, width

from .learners import Learner

Lessons = dict[str, list[str]]  # the exercises of each lesson
PLAIN_TEXT = re.compile(r"[^\W\d_]|\d+_")  # how a text starts that is no formula or number
CONVERTED = re.compile(r"true|false|(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]*[\d\W]+", re.I)


def every(lessons: Lessons) -> set[str]:
    return {name for exercises in lessons.values() for name in exercises}


def abilities(lessons: Lessons) -> list[Ability]:
    """The rows of the project's scoreboard that belong to these lessons."""
    return [each for each in board.abilities() if any(name[:3] == each.name[:3] for name in lessons)]


def _marks(learner: Learner, steps: list[Ability]) -> Marks:
    """The learner's marks, or else the verdicts in their saved notebooks."""
    saved = {each.name: learner.steps[each.name[:2]] for each in steps if each.name[:2] in learner.steps}
    return learner.marks or Marks(saved)


def lines(learners: list[Learner], lessons: Lessons) -> Iterator[str]:
    """One character for each lesson, under its number written downwards. Names come last, so none is cut."""
    names = every(lessons)
    numbers = [exercises[0].partition("_")[0] for exercises in lessons.values()]
    digits = max(map(len, numbers), default=0)
    for place in range(digits):
        yield " ".join(number.zfill(digits)[place] for number in numbers)
    for each in learners:
        cells = " ".join(_cell(each, set(exercises)) for exercises in lessons.values())
        total = f"{len(each.solved & names):3}/{len(names)}{'?' if each.problems else ' '}"
        yield f"{cells} {total} {each.name}"
    yield "\n" + tr("! stuck (tried, not solved)   * all solved   2 two solved   . not started")
    if any(each.problems for each in learners):
        yield tr("? some of this learner's files were not read")

    stuck = {name: [each for each in learners if name in each.stuck] for name in sorted(names)}
    worst = sorted(filter(stuck.get, stuck), key=lambda name: -len(stuck[name]))
    yield "\n" + (tr("Where most learners are stuck:") if worst else tr("No one is stuck on an exercise."))
    for name in worst:
        solved = sum(name in each.solved for each in learners)
        counts = tr("{stuck} stuck, {solved} solved", stuck=len(stuck[name]), solved=solved)
        who = [
            f"{each.name} ({each.errors[name]})" if name in each.errors else each.name for each in stuck[name]
        ]
        yield f"  {pad(name, max(map(width, worst)))}  {counts}: {', '.join(who)}"
    if (steps := abilities(lessons)) and any(each.marks or each.steps for each in learners):
        yield from board.class_lines({each.name: _marks(each, steps) for each in learners}, steps)


def _cell(learner: Learner, exercises: set[str]) -> str:
    if learner.stuck & exercises:
        return "!"
    return "*" if exercises <= learner.solved else str(min(len(exercises & learner.solved), 9) or ".")


def write_csv(file: IO[str], learners: list[Learner], lessons: Lessons) -> None:
    """Counts are plain numbers, since a spreadsheet takes 2/4 for a date."""
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    steps = abilities(lessons)
    project = ["project_passed", *(f"project_{step.name}" for step in steps)]
    writer.writerow(["learner", "solved", "stuck", *map(_as_text, lessons), "stuck_on", "not_read", *project])
    for each in learners:
        stuck = sorted(each.stuck & every(lessons))
        total, *counts = (
            len(each.solved.intersection(names)) for names in (every(lessons), *lessons.values())
        )
        row = [_as_text(each.name), total, len(stuck), *counts, " ".join(stuck), len(each.problems)]
        states = [_marks(each, steps).state(step.name) for step in steps]
        writer.writerow([*row, states.count("passed"), *states])


def _as_text(name: str) -> str:
    """An apostrophe keeps a spreadsheet from reading a name as a formula, a number or a date."""
    return name if PLAIN_TEXT.match(name) and not CONVERTED.fullmatch(name) else f"'{name}"
