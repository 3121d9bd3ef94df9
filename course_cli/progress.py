"""Show which exercises are solved: those whose check has passed in this course folder, or in a class."""

import shutil
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from course_utils.errors import CourseError
from course_utils.language import pad, tr, width
from course_utils.paths import SHIPPED, course_folders

from . import class_table, learners, notebooks
from .class_table import Lessons
from .own_copy import NAME

# The checker leaves an empty file for each solved exercise, under the folder that the kernel works in.
SOLVED = (".course/solved/*", "notebooks/**/.course/solved/*", "edition-*/notebooks/**/.course/solved/*")


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("lessons", nargs="*", metavar="LESSON", help=tr("a number or a name (default: all)"))
    parser.add_argument(
        "--class",
        dest="folders",
        nargs="+",
        action="extend",
        metavar="FOLDER",
        help=tr(
            "show a class: a folder, zip or notebook for each learner, or one folder that holds them all"
        ),
    )
    parser.add_argument(
        "--csv", type=Path, metavar="FILE", help=tr("with --class, also save the table as CSV")
    )


def run(args: Namespace) -> int:
    if args.csv and not args.folders:
        raise CourseError("--csv saves the table of a class, so it needs --class FOLDER.")
    installed = args.folders and not course_folders()  # such as on a hub
    lessons, problems = _exercises(_installed(args.lessons) if installed else notebooks.find(args.lessons))
    if args.folders:
        problems += _show_class(lessons, args.folders, args.csv)
    else:
        _show_own(lessons)
    sys.stdout.flush()
    if problems:
        raise CourseError("\n".join(dict.fromkeys(problems)))
    return 0


def _installed(names: list[str]) -> list[Path]:
    every = sorted(SHIPPED.glob("notebooks/*.ipynb"))
    found = []
    for name in names:
        stem = Path(name).stem.zfill(2)
        matches = [path for path in every if stem in (path.stem, path.stem.partition("_")[0])]
        if not matches:
            raise CourseError("The installed course has no lesson {name!r}.", name=name)
        found += matches
    return found or every


def _exercises(paths: list[Path]) -> tuple[Lessons, list[str]]:
    """The exercises of each lesson that has any, and the notebooks that could not be read."""
    lessons, unreadable = {}, []
    for path in paths:
        try:
            cells = notebooks.read(path).cells
        except (CourseError, OSError) as error:
            unreadable.append(str(error))
            continue
        names = []
        for cell in cells:
            if name := notebooks.notes(cell).get("exercise"):
                names.append(name)
            elif cell.cell_type == "code":
                names += learners.CHECK.findall(cell.source)
        if names:
            lessons[path.stem] = list(dict.fromkeys(names))
    return lessons, unreadable


def _show_own(lessons: Lessons) -> None:
    folder = notebooks.course_folder()
    places = {folder, folder / NAME, *course_folders()}
    solved = {path.name for place in places for pattern in SOLVED for path in place.glob(pattern)}
    columns = max(map(width, lessons), default=0)
    for lesson, exercises in lessons.items():
        left = [name for name in exercises if name not in solved]
        state = tr("to do: {names}", names=", ".join(left)) if left else tr("done")
        print(f"{pad(lesson, columns)}  {len(exercises) - len(left)}/{len(exercises)}  {state}")
    every = {name for exercises in lessons.values() for name in exercises}
    counts = {"solved": len(every & solved), "total": len(every)}
    print(tr("{solved} of {total} exercises solved in {folder}", folder=folder, **counts))


def _show_class(lessons: Lessons, folders: list[str], file: Path | None) -> list[str]:
    everyone, problems = learners.gather(folders)
    if not everyone:
        return [*problems, tr("No learner was found.")]
    # A copy of a lesson, such as 03_manual_tool_loop-Copy1, gets no column of its own.
    originals = {tuple(lessons[name]): name for name in sorted(lessons, key=len, reverse=True)}
    lessons = {name: exercises for name, exercises in lessons.items() if name in originals.values()}
    print(*class_table.lines(everyone, lessons, shutil.get_terminal_size().columns), sep="\n")
    if len(everyone) == 1:
        print(tr("This is one learner. For a class, unpack its zip and name the folder of the learners."))
    if file:
        try:
            class_table.write_csv(file, everyone, lessons)
        except OSError as error:
            problems.append(tr("Not saved: {path}. {why}", path=file, why=error.strerror))
    return problems
