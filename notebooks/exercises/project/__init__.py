"""The running project: the learner's own agent, in one file that gains an ability in each lesson."""

import os
from contextlib import suppress
from hashlib import sha256
from itertools import count
from pathlib import Path
from random import Random
from types import ModuleType

from filelock import FileLock

from course_runtime.files import write_whole
from course_utils.display import AMBER, Box, publish, show_code
from course_utils.errors import CourseError
from course_utils.exercises import CODE, VERDICTS
from course_utils.language import tr
from course_utils.paths import read_text

from . import board, files
from .bench import Ability, Bench
from .files import NAME, Marks


def check(lesson: str) -> None:
    """Check this lesson's step and the earlier ones. With no file yet, make it as it should stand here."""
    number, file = _steps(lesson)[0].lesson, files.own_file()
    if file is None:
        return _draw([_box("not attempted", _no_file())])
    try:
        has_work = _start(file, number)
    except OSError as error:
        said = tr("Cannot write {path}: {reason}.", path=file, reason=error.strerror)
        return _draw([_box("not attempted", said)])
    if not has_work:
        said = tr("Add this step to {name}, save the file, and run this cell again.", name=NAME)
        return _draw([_box("not attempted", said)])
    wanted = [each for each in board.abilities() if each.lesson <= number]
    failures, broken = board.score(file, wanted, begun=number)
    if broken:
        return _draw([_box("wrong", broken)])
    earlier = [each for each in wanted if each.lesson < number and failures[each.name]]
    boxes = []
    for each in [*_steps(lesson), *earlier[:1]]:
        said = f"{each.name[:2]} · {tr(each.title)}\n{failures[each.name]}".strip()
        boxes.append(_box("wrong" if failures[each.name] else "right", said))
    if earlier:
        said = tr(
            "These earlier steps fail: {lessons}. If you skipped them, run "
            'project.catch_up("{number:02}"). It keeps a copy of your file.',
            lessons=", ".join(dict.fromkeys(each.name[:2] for each in earlier)),
            number=number,
        )
        boxes.append(Box("", said, AMBER))
    elif not any(failures.values()):
        boxes.append(
            Box("", tr("{passed} of {total} abilities work.", passed=len(wanted), total=len(wanted)))
        )
    _draw(boxes)


def hint(lesson: str) -> None:
    _draw([Box(tr("Hint"), tr(each.hint), AMBER) for each in _steps(lesson)])


def solution(lesson: str) -> None:
    """Show what the reference adds or changes in this lesson. Yours may differ and be just as right."""
    how = tr("Add each part to your file, or put it in place of the part with the same name.")
    order = tr("Keep a tool or a middleware above the list that names it.")
    show_code(f"# {how}\n# {order}\n{files.changes(_steps(lesson)[0].lesson)}")


def reference(lesson: str) -> str:
    """The text of the whole reference agent, as it stands after this lesson."""
    return files.reference(_steps(lesson)[0].lesson)


def catch_up(lesson: str) -> None:
    """Take the reference as it stands before this lesson's step. Your own file is kept under another name."""
    number, file = _steps(lesson)[0].lesson, path()
    if not _is_untouched(file, number):
        if os.path.lexists(file):
            names = (file.with_stem(f"{file.stem}_old_{n}") for n in count(1))
            file.rename(kept := next(name for name in names if not os.path.lexists(name)))
            print(tr("Your file is now {name}.", name=kept.name))
        _give(file, number, Marks.beside(file))
    print(
        tr(
            "{name} is ready for lesson {number:02}. If it is open, close it and open it again.",
            name=file,
            number=number,
        )
    )


def path() -> Path:
    """Where your file is."""
    if not (file := files.own_file()):
        raise CourseError(_no_file())
    return file


def load() -> ModuleType:
    """Your file as it is saved now, as a module: `project.load().ask(model, "Do you have Emma?")`."""
    return Bench(read_text(path()), path(), Random()).module


def _steps(lesson: str) -> list[Ability]:
    if not (found := [each for each in board.abilities() if each.name[:2] == str(lesson).zfill(2)[:2]]):
        raise CourseError(
            'There is no project step {name!r}. Give a lesson\'s number, such as "03".', name=lesson
        )
    return found


def _start(file: Path, number: int) -> bool:
    """Whether the file holds work to check. One that holds nothing of the learner's follows the lesson."""
    with FileLock(file.parent / files.LOCK):  # two notebooks can run at once
        marks = Marks.beside(file)
        is_ours = file.is_file() and sha256(file.read_bytes()).hexdigest() == marks.digest
        if not os.path.lexists(file) or (is_ours and "passed" not in map(marks.state, marks.results)):
            _give(file, number, Marks())
        return not _is_untouched(file, number)


def _is_untouched(file: Path, number: int) -> bool:
    with suppress(CourseError):
        return read_text(file).splitlines() == files.reference(number - 1).splitlines()
    return False


def _give(file: Path, number: int, old: Marks) -> None:
    """Write the reference. An earlier step that the learner had passed stays theirs."""
    write_whole(file, content := files.reference(number - 1).encode())
    earlier = [each.name for each in board.abilities() if each.lesson < number]
    own = {name: True for name in earlier if old.state(name) == "passed"}
    given = [name for name in earlier if name not in own]
    Marks(own, given, sha256(content).hexdigest()).save_beside(file)


def _no_file() -> str:
    return tr(
        "This notebook is the course's source, so it makes no file. Run `python start.py`, and open the "
        "lesson in my-course/."
    )


def _box(verdict: str, text: str) -> Box:
    label, colour = VERDICTS[verdict]
    return Box(tr(label), text, colour)


def _draw(boxes: list[Box]) -> None:
    """As `draw`, with each name in backticks set as code."""
    html = CODE.sub(r'<code style="font-family:monospace">\1</code>', "".join(box.html() for box in boxes))
    publish({"text/plain": "\n".join(box.plain() for box in boxes), "text/html": html})
