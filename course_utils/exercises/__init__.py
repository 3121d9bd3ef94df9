"""Exercises that check themselves. `notebooks/exercises/` holds their checks, hints and solutions."""

import re

from ..display import AMBER, GREEN, GREY, RED, Box, publish, show_code
from ..errors import CourseError
from ..language import msg, tr
from .checker import find, judge, note_solved, note_tried
from .loader import COURSES

__path__.append(str(COURSES))  # so that an exercise file in any folder can import the helpers that lie there

CODE = re.compile(r"`([^`]+)`")  # how a hint or a verdict marks a name or a piece of code
VERDICTS = {
    "right": (msg("Right"), GREEN),
    "wrong": (msg("Not yet"), RED),
    "not attempted": (msg("Not attempted"), GREY),
}


def check(name: str, answer: object) -> None:
    """Try your answer on fresh inputs, and say how it did. A wrong answer never stops Run All."""
    verdict, message = judge(name, answer)
    if verdict == "right":
        note_solved(name)
    elif verdict == "wrong":
        note_tried(name)
    label, colour = VERDICTS[verdict]
    draw_with_code(Box(tr(label), message, colour))


def hint(name: str, step: int = 1) -> None:
    """Step 1 says where to look, and step 2 says what to write."""
    wanted = find(name)
    if step not in (1, 2):
        raise CourseError(
            'The steps are 1 and 2. After hint("{name}", 2), run solution("{name}").', name=name
        )
    if step == 1 and wanted.idea:
        more = tr('For more help: hint("{name}", 2)', name=name)
        box = Box(tr("Hint"), f"{tr(wanted.idea)}\n{more}", AMBER)
    else:
        box = Box(tr("Hint"), tr(wanted.hint), AMBER)
    draw_with_code(box, plain=r"'\1'")


def solution(name: str) -> None:
    """Show one right answer. Yours may differ and be just as right."""
    show_code(find(name).code())


def draw_with_code(box: Box, plain: str = r"`\1`") -> None:
    """Draw what is in backticks as code, except in quoted values and prints. `plain` is its plain form."""
    words = box.text.partition(f"\n{tr('Input')}:")[0].partition(f"\n{tr('You printed:')}")[0]
    drawn = box.html()
    if count := len(CODE.findall(words)):
        drawn = CODE.sub(r'<code style="font-family:monospace">\1</code>', drawn, count)
    publish({"text/plain": CODE.sub(plain, box.plain()), "text/html": drawn})
