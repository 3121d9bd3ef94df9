"""Run each of the learners' edits under recorded+local, and judge its answer.

An edit replaces text in one cell, and the lesson then runs from the top to that cell. It is a dead end if a
cell fails or reports that there is no recorded reply.
"""

import argparse
import re
from pathlib import Path

from nbformat import NotebookNode

from course_cli import notebooks, running
from course_utils import CourseError, embedded, settings
from course_utils.errors import UNRECORDED

from .figures import finish, print_machine, target
from .learner_edits import EDITS

GO_LIVE = running.RECORDED | {"COURSE_MODEL": "recorded+local"}


def edited(path: Path, old: str, new: str) -> NotebookNode:
    """The lesson as far as the first code cell that holds `old`, with that text replaced."""
    notebook = notebooks.read(path)
    for index, cell in enumerate(notebook.cells):
        if cell.cell_type == "code" and old in cell.source:
            cell.source = cell.source.replace(old, new, 1)
            del notebook.cells[index + 1 :]
            return notebook
    raise CourseError(f"No code cell of {path.stem} holds {old!r}. Update benchmarks/learner_edits.py.")


def verdict(seen: str, right: str) -> str:
    """Only the model's last turn and what follows it count: a tool's result may hold the right words too."""
    if UNRECORDED in seen:
        return "DEAD END"
    seen = re.sub(r"^\[\d+ s\] .*\n", "", seen, flags=re.M)  # the waiting line, cleared after the cell ends
    answer = re.split(r"^(?=Model\b| *answer:)", seen, flags=re.M)[-1]
    return "right" if re.search(right, answer, re.I | re.S) else "wrong"


def outcome(notebook: NotebookNode, folder: Path, right: str) -> tuple[str, str]:
    """The verdict, and what the learner saw."""
    try:
        run = running.run(notebook, folder, GO_LIVE, variations=False)
    except CourseError as error:
        return "DEAD END", str(error)
    seen = running.text_of(run.notebook.cells[-1])
    return verdict(seen, right), seen


def main() -> bool:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.edits", description=__doc__)
    parser.add_argument("lessons", nargs="*", help="numbers or names (default: all)")
    parser.add_argument("--show", action="store_true", help="print what each edited cell showed")
    options = parser.parse_args()
    ours = notebooks.of_the_course(notebooks.course_folder())
    paths = {path.stem[:2]: path for path in notebooks.find(options.lessons) if path in ours}
    settings.load()
    embedded.check("")
    print_machine()

    verdicts = []
    for lesson, old, new, right in (edit for edit in EDITS if edit[0] in paths):
        said, seen = outcome(edited(paths[lesson], old, new), paths[lesson].parent, right)
        verdicts.append(said)
        print(f"{said:8} {lesson} {new}", flush=True)
        if said != "right" or options.show:
            print(seen, end="\n\n", flush=True)
    print(f"Right answers: {verdicts.count('right')} of {len(verdicts)}.")
    return target(f"dead ends in {len(verdicts)} edits", verdicts.count("DEAD END"), 0)


if __name__ == "__main__":
    finish(main)
