"""Finds and runs a lesson's exercise files: the course's, then those that a teacher has added."""

import sys
import traceback
from pathlib import Path
from types import ModuleType

from ..errors import CourseError, shorten
from ..language import LANGUAGES, tr
from ..paths import SHIPPED, course_folders, read_text

COURSES = SHIPPED / "notebooks" / "exercises"


def files_of(number: str) -> list[Path]:
    """The installed course's file, then each `lesson_NN.py` and `lesson_NN_name.py`, nearest first."""
    if not number.isdigit():
        return sorted(COURSES.glob("lab_*.py")) if number == "lab" else []  # the live labs
    here = Path.cwd()
    beside = [here, here.parent] if here.name in LANGUAGES else [here]
    files = [COURSES / f"lesson_{number}.py"]
    for folder in beside + [course / "notebooks" for course in (here, *course_folders(), SHIPPED)]:
        files += [folder / "exercises" / f"lesson_{number}.py"]
        files += sorted(folder.glob(f"exercises/lesson_{number}_*.py"))
    return [file for file in dict.fromkeys(files) if file.is_file()]


def is_own(file: Path) -> bool:
    return file.parent != COURSES or file.match("lesson_*_*.py")


def source_of(file: Path) -> str:
    try:
        return read_text(file)
    except CourseError as error:
        raise broken(file, str(error)) from None


def run(file: Path, source: str) -> ModuleType:
    """Run the file as a module of this package, so that its lines are never taken for a learner's."""
    module = ModuleType(f"{__package__}.{file.stem}_{abs(hash((file, source))):x}")
    module.__file__, module.__package__ = str(file), __package__
    sys.modules[module.__name__] = module
    try:
        exec(compile(source, file, "exec"), vars(module))  # noqa: S102
    except (Exception, SystemExit) as error:
        why = error.msg if isinstance(error, SyntaxError) else str(error)
        raise broken(file, f"{type(error).__name__}: {shorten(why, 400)}", error) from None
    return module


def broken(file: Path, why: str, error: BaseException | None = None) -> CourseError:
    """An error that names the file, and the line of it at which `error` was raised."""
    frames = traceback.extract_tb(error.__traceback__) if error else []
    lines = [frame.lineno for frame in frames if frame.filename == str(file)]
    if isinstance(error, SyntaxError) and error.filename == str(file) and error.lineno:
        lines.append(error.lineno)
    where = tr("{file}, line {line}", file=file, line=lines[-1]) if lines else file
    said = tr("The lesson's exercises file has an error. This is not caused by your answer.")
    return CourseError(f"{said}\n{where}\n{why}")
