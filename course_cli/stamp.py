"""Write the setup cells, and the place that Colab installs the course from, into every notebook."""

import re
from argparse import ArgumentParser, Namespace
from copy import deepcopy

from nbformat import NotebookNode

from course_runtime.files import write_whole
from course_runtime.replies.recordings import file_name
from course_utils.language import LANGUAGES
from course_utils.paths import data_path

from . import notebooks, setup_cell


def arguments(parser: ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument(
        "source",
        nargs="?",
        help=f"the address of a git repository (with @TAG if you like) or of a wheel; kept in "
        f"data/{setup_cell.SOURCE_FILE} for next time",
    )
    choice.add_argument("--upload", action="store_true", help="forget the source: learners upload a wheel")


def run(args: Namespace) -> int:
    folder = notebooks.course_folder() / "notebooks"
    paths = [*notebooks.find(), *(path for code in LANGUAGES for path in folder.glob(f"{code}/*.ipynb"))]
    lessons = {path: notebooks.read(path) for path in paths}  # a bad one stops us before any write
    if args.upload or args.source is not None:
        source = "" if args.upload else setup_cell.pip_source(args.source.strip())
        write_whole(notebooks.course_folder() / "data" / setup_cell.SOURCE_FILE, source + "\n")

    changed = 0
    for path, notebook in lessons.items():
        before = deepcopy(notebook)
        setup_cell.stamp(notebook, _lesson(notebook, path.stem))
        if notebook != before:
            notebooks.write(path, notebook)
            changed += 1
    source = setup_cell.saved_source() or "a wheel that the learner uploads"
    print(f"Changed {changed} of {len(lessons)} notebooks in {notebooks.course_folder()}.")
    print(f"On Colab they install the course from {source}.")
    return 0


def _lesson(notebook: NotebookNode, stem: str) -> str:
    """A lesson that was saved under another name keeps its recording, until it has one of its own."""
    code = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "code")
    names = [stem, *re.findall(r'(?m)^setup\("([^"]+)"', code)]
    recorded = (name for name in names if data_path(file_name(name, setup_cell.set_of(notebook))).is_file())
    return next(recorded, stem)
