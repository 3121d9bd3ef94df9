"""Show which exercises are solved and what your own agent can do, in this course folder or in a class."""

import os
import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from glob import glob
from pathlib import Path

from course_utils.exercises.project import board, files

from course_utils.errors import CourseError
from course_utils.exercises import loader
from course_utils.language import pad, tr, width
from course_utils.paths import SHIPPED, course_folders

from . import class_table, learners, notebooks
from .class_table import Lessons
from .learners import HANDED_IN, SKIPPED, Learner
from .own_copy import NAME

# The checker leaves an empty file for each solved exercise, under the folder that the kernel works in.
SOLVED = (".course/solved/*", "notebooks/**/.course/solved/*", "edition-*/notebooks/**/.course/solved/*")
NOT_NAMES = {"course", NAME, "tool-calling-course", "notebooks"}  # the learner's name is further up the path


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("lessons", nargs="*", metavar="LESSON", help=tr("a number or a name (default: all)"))
    about = tr("show a class: a folder, zip or notebook for each learner, or one folder that holds them all")
    parser.add_argument("--class", dest="folders", nargs="+", action="extend", metavar="FOLDER", help=about)
    parser.add_argument("--csv", metavar="FILE", help=tr("with --class, also save the table as CSV"))
    parser.add_argument("--overwrite", action="store_true", help=tr("replace the CSV file if it exists"))


def run(args: Namespace) -> int:
    if args.csv and not args.folders:
        raise CourseError("--csv saves the table of a class, so it needs --class FOLDER.")
    if args.csv and os.path.lexists(args.csv) and not args.overwrite:
        raise CourseError("{path} exists. Name another file, or add --overwrite.", path=args.csv)
    installed = args.folders and not course_folders()  # such as on a hub
    folder = SHIPPED if installed else notebooks.course_folder()
    problems: list[str] = []
    editions = sorted([*folder.glob("edition-*"), *folder.glob(f"{NAME}/edition-*")])  # may hold new lessons
    lessons = _exercises(notebooks.find(args.lessons, [*editions, folder / NAME, folder]), problems)
    if not args.folders:
        _show_own(lessons, folder)
    elif everyone := _gather(args.folders, problems):
        print(*class_table.lines(everyone, lessons), sep="\n")
        if len(everyone) == 1:
            print(tr("This is one learner. For a class, unpack its zip and name the folder of the learners."))
        if args.csv:
            with open(args.csv, "w", encoding="utf-8-sig", newline="") as file:  # Excel needs the BOM
                class_table.write_csv(file, everyone, lessons)
    sys.stdout.flush()
    if problems:
        raise CourseError("\n".join(problems))
    return 0


def _exercises(paths: list[Path], problems: list[str]) -> Lessons:
    """The exercises of each lesson. A copy, such as 03_manual_tool_loop-Copy1, is not another lesson."""
    lessons: Lessons = {}
    for path in sorted(paths, key=lambda path: len(path.stem)):
        try:
            cells = [cell for cell in notebooks.read(path).cells if cell.cell_type == "code"]
        except (CourseError, OSError) as error:
            problems.append(str(error))
            continue
        names: list[str] = []
        for cell in cells:
            marked = notebooks.notes(cell).get("exercise")
            names += [marked] if marked else learners.CHECK.findall(cell.source)
        if set(names) - class_table.every(lessons):
            lessons[path.stem] = list(dict.fromkeys(names))
    return dict(sorted(lessons.items()))


def _show_own(lessons: Lessons, folder: Path) -> None:
    places = {folder, folder / NAME, *course_folders()}
    solved = {path.name for place in places for pattern in SOLVED for path in place.glob(pattern)}
    columns = max(map(width, lessons), default=0)
    for lesson, exercises in lessons.items():
        left = [name for name in exercises if name not in solved]
        state = tr("to do: {names}", names=", ".join(left)) if left else tr("done")
        print(f"{pad(lesson, columns)}  {len(exercises) - len(left)}/{len(exercises)}  {state}")
    every = class_table.every(lessons)
    counts = {"solved": len(every & solved), "total": len(every)}
    print(tr("{solved} of {total} exercises solved in {folder}", folder=folder, **counts))
    labs = [file.stem for file in loader.files_of("lab")]
    if passed := [name for name in labs if name in solved]:
        counts = {"passed": len(passed), "total": len(labs)}
        print(tr("Optional live labs: {passed} of {total} passed", **counts), f"({', '.join(passed)})")
    if (agent := files.own_file()) and agent.exists() and (steps := class_table.abilities(lessons)):
        for line in board.lines(agent, steps):
            print(line, flush=True)


def _gather(folders: list[str], problems: list[str]) -> list[Learner]:
    """The learners, in order of name."""
    paths, nobody = [], Learner("")
    for folder in map(os.path.expanduser, folders):  # a Windows shell leaves * to the program
        found = [folder] if os.path.lexists(folder) else sorted(glob(folder))
        if not found:
            nobody.skip(folder, tr("No such folder or file was found. Lesson numbers go before --class."))
        paths += [Path(os.path.abspath(path)) for path in found]
    if len(folders) == 1 and os.path.isdir(folders[0]) and not (paths[0] / "notebooks").exists():  # a class
        paths = [
            p for p in sorted(paths[0].iterdir()) if p.name != ".course" and not SKIPPED.fullmatch(p.name)
        ]

    everyone, seen = [], Counter[str]()
    for path in dict.fromkeys(paths):
        if not os.path.isfile(path) or HANDED_IN.search(path.name):
            name = next(step.name for step in (path, *path.parents) if step.name not in NOT_NAMES)
            name = learners.printable(HANDED_IN.sub("", name)).strip()
            seen[name] += 1
            everyone.append(learners.read(name if seen[name] == 1 else f"{name} ({seen[name]})", path))
        elif path.suffix.lower() not in (".csv", ".xlsx", ".txt", ".ini", ".db"):  # a roster, or Windows' own
            nobody.skip(path, tr("Each learner needs a folder, a zip or a notebook."))
    problems += [problem for each in (nobody, *everyone) for problem in each.problems]
    if not everyone:
        problems.append(tr("No learner was found."))
    return sorted(everyone, key=lambda learner: learner.name.casefold())
