"""A teacher's own exercises: finding and loading `exercises/lesson_NN.py` beside the notebooks."""

import sys
import traceback
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from typing import NoReturn

from ..errors import CourseError, shorten
from ..language import LANGUAGES, tr
from ..paths import SHIPPED, course_folders

# The module's name puts it inside the package, so `stopping.is_learners` does not take it for an answer.
PREFIX = f"{__package__}.own_"


class Uncached(SourceFileLoader):
    """Python's bytecode cache would miss an edit made in the same second. With no file times, it is off."""

    def path_stats(self, path: str) -> NoReturn:
        raise OSError


def file_of(number: str) -> Path | None:
    """The nearest file for this lesson. A translated notebook shares that of the folder above it."""
    here = Path.cwd()
    beside = [here, here.parent] if here.name in LANGUAGES else [here]
    folders = beside + [course / "notebooks" for course in (here, *course_folders(), SHIPPED)]
    return next(filter(Path.is_file, (f / "exercises" / f"lesson_{number}.py" for f in folders)), None)


def load(module_name: str, file: Path) -> None:
    """Run the file as it is now, which registers its exercises."""
    try:
        file.read_text(encoding="utf-8")
    except UnicodeDecodeError:
        raise broken(file, tr("Save the file as UTF-8.")) from None
    loader = Uncached(module_name, str(file))
    spec = spec_from_loader(loader.name, loader)
    assert spec
    sys.modules[loader.name] = module = module_from_spec(spec)
    try:
        loader.exec_module(module)
    except (Exception, SystemExit) as error:
        why = error.msg if isinstance(error, SyntaxError) else str(error)
        raise broken(file, f"{type(error).__name__}: {shorten(why, 400)}", error) from None


def broken(file: Path, why: str, error: BaseException | None = None) -> CourseError:
    """An error that names the file, and the line of it at which `error` was raised."""
    frames = traceback.extract_tb(error.__traceback__) if error else []
    lines = [frame.lineno for frame in frames if frame.filename == str(file)]
    if isinstance(error, SyntaxError) and error.filename == str(file) and error.lineno:
        lines.append(error.lineno)
    where = tr("{file}, line {line}", file=file, line=lines[-1]) if lines else file
    said = tr("The lesson's exercises file has an error. This is not caused by your answer.")
    return CourseError(f"{said}\n{where}\n{why}")
