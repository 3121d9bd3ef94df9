"""A class's progress as a table of learners by lesson, for a terminal or a spreadsheet."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

from course_utils.language import pad, tr, width

from .learners import Learner

Lessons = dict[str, list[str]]  # the exercises of each lesson
WORST = 5  # exercises in the closing list
PLAIN_TEXT = re.compile(r"[^\W\d_]|\d+_")  # how a text starts that is no formula or number
CONVERTED = re.compile(r"true|false|(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]*[\d\W]+", re.I)


def lines(learners: list[Learner], lessons: Lessons, columns: int) -> Iterator[str]:
    """One character for each lesson. Where the lessons' numbers do not fit across, they read downwards."""
    every = _every(lessons)
    numbers = [exercises[0].partition("_")[0] for exercises in lessons.values()]
    digits = max(map(len, numbers), default=1)
    totals = [f"{len(each.solved & every)}/{len(every)}" + "?" * bool(each.problems) for each in learners]
    room = columns - max(map(len, totals)) - 4
    names = max(width(learner.name) for learner in learners)
    step = digits if names + (digits + 1) * len(numbers) <= room else 1
    names = min(names, max(room - (step + 1) * len(numbers), 10))

    def row(name: str, cells: list[str], end: str = "") -> str:
        middle = "".join(cell.rjust(step + 1) for cell in cells)
        return f"{pad(_cut(name, names), names)} {middle}  {end}".rstrip()

    for start in range(0, digits, step):
        yield row("", [number.rjust(digits)[start : start + step] for number in numbers])
    for learner, total in zip(learners, totals, strict=True):
        yield row(learner.name, [_cell(learner, set(exercises)) for exercises in lessons.values()], total)
    yield ""
    yield tr("! stuck (tried, not solved)   * all solved   2 two solved   . not started")
    if any(learner.problems for learner in learners):
        yield tr("? some of this learner's files were not read")
    yield ""

    stuck = {name: [each.name for each in learners if name in each.stuck] for name in sorted(every)}
    worst = sorted(filter(stuck.get, stuck), key=lambda name: -len(stuck[name]))[:WORST]
    yield tr("Where most learners are stuck:") if worst else tr("No one is stuck on an exercise.")
    for name in worst:
        solved = sum(name in learner.solved for learner in learners)
        counts = tr("{stuck} stuck, {solved} solved", stuck=len(stuck[name]), solved=solved)
        yield _cut(f"  {pad(name, max(map(width, worst)))}  {counts}: {', '.join(stuck[name])}", columns - 1)


def _every(lessons: Lessons) -> set[str]:
    return {name for exercises in lessons.values() for name in exercises}


def _cell(learner: Learner, exercises: set[str]) -> str:
    if learner.stuck & exercises:
        return "!"
    return "*" if exercises <= learner.solved else str(min(len(exercises & learner.solved), 9) or ".")


def _cut(text: str, columns: int) -> str:
    """Shorten the middle, because names often differ only at the end."""
    if width(text) <= columns:
        return text
    head, tail = text[:-3], text[-3:]
    while head and width(f"{head}..{tail}") > columns:
        head = head[:-1]
    return f"{head}..{tail}"


def write_csv(file: Path, learners: list[Learner], lessons: Lessons) -> None:
    """Counts are plain numbers, since a spreadsheet takes 2/4 for a date. Excel needs the byte order mark."""
    every = _every(lessons)
    with file.open("w", encoding="utf-8-sig", newline="") as output:
        writer = csv.writer(output, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(["learner", "solved", "stuck", *map(_as_text, lessons), "stuck_on", "not_read"])
        for each in learners:
            stuck = sorted(each.stuck & every)
            counts = [len(each.solved.intersection(names)) for names in (every, *lessons.values())]
            start = [_as_text(each.name), counts[0], len(stuck)]
            writer.writerow([*start, *counts[1:], " ".join(stuck), len(each.problems)])


def _as_text(name: str) -> str:
    """An apostrophe keeps a spreadsheet from reading a name as a formula, a number or a date."""
    return name if PLAIN_TEXT.match(name) and not CONVERTED.fullmatch(name) else f"'{name}"
