"""Write each lesson with its solutions filled in and run, as a notebook and as static HTML."""

import json
import sys
from argparse import ArgumentParser, Namespace
from copy import deepcopy
from pathlib import Path

from nbformat import NotebookNode, writes

from course_runtime.files import write_whole
from course_utils import settings
from course_utils.errors import CourseError
from course_utils.exercises.checker import find
from course_utils.exercises.loader import is_own
from course_utils.language import LANGUAGES, speaking, tr
from course_utils.paths import EXPORT_MARK

from . import layout, notebooks, render, running
from .book import Book, address


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("lessons", nargs="*", metavar="LESSON", help="a number or a name (default: all)")
    parser.add_argument("--to", type=Path, default=Path("solved"), metavar="DIR", help="default: solved")
    parser.add_argument("--lang", choices=LANGUAGES, help="default: COURSE_LANG")


def run(args: Namespace) -> int:
    paths, root = notebooks.find(args.lessons), notebooks.course_folder()
    if args.to.exists() and any(args.to.iterdir()) and not (args.to / EXPORT_MARK).exists():
        raise CourseError(f"{args.to} holds other files. Choose an empty folder with --to.")
    own = [path for path in root.glob("notebooks/exercises/lesson_*.py") if is_own(path)]
    parts = ("data", "docs", "notebooks/scripts", *(path.relative_to(root).as_posix() for path in own))
    for name in layout.shipped_files(root, parts):  # so that the solved notebooks run where they lie
        if not name.endswith(".gguf"):  # the adapter is read from the installed course
            _write(args.to, name, (root / name).read_bytes())
    with speaking(language := args.lang or settings.language()):
        pages = Book(root, language, [language])
        failed = [path.stem for path in paths if not _export(f"notebooks/{path.name}", pages, args.to)]
        files = {address(name, language): pages.page(name, *text) for name, *text in pages.texts()}
        files[address("README.md", language)] = _index(pages, args.to)
        for name, content in [*files.items(), *pages.pictures()]:
            _write(args.to, f"html/{name}", content)
    if failed:
        raise CourseError(f"Not exported: {', '.join(failed)}. The reasons are above.")
    return 0


def _export(name: str, pages: Book, folder: Path) -> bool:
    path = pages.files[source := pages.source(name)]
    try:
        filled = solved(notebooks.read(path))
        notebook = running.run(filled, path.parent, running.RECORDED, variations=False).notebook
    except CourseError as error:
        print(f"{path.stem} was not exported. {error}\n", file=sys.stderr)
        return False
    page = pages.page(name, notebooks.title(notebook, path.stem), pages.body(name, notebook, solved=True))
    files = {source: (writes(notebook) + "\n").encode(), f"html/{address(name, pages.language)}": page}
    if [file for file, content in files.items() if _write(folder, file, content)]:
        print(f"{path.stem}: exported to {folder}")
    return True


def _index(pages: Book, folder: Path) -> bytes:
    """Each lesson that this export or an earlier one has written."""
    rows = [f"# {tr('Tool calling with LLMs')}", ""]
    for path in notebooks.find():
        name = f"notebooks/{path.name}"
        if (folder / "html" / address(name, pages.language)).exists():
            rows.append(
                f"- [{notebooks.title(pages.read(name), path.stem)}]({pages.link('README.md', name)})"
            )
    return pages.page("README.md", tr("Lessons"), render.markdown("\n".join(rows)))


def _write(folder: Path, name: str, content: bytes) -> bool:
    """Write a file, unless that would replace anything but what an earlier export wrote."""
    path, exported = folder / name, layout.read_digests(folder / EXPORT_MARK) or {}
    new = layout.digest(content)
    if path.exists() and layout.digest(path.read_bytes()) not in (exported.get(name), new):
        print(f"Kept {path}, which may hold your edits. To get a new one, rename or delete it.")
        return False
    write_whole(path, content)
    write_whole(folder / EXPORT_MARK, json.dumps(exported | {name: new}, indent=1) + "\n")
    return True


def solved(notebook: NotebookNode) -> NotebookNode:
    """A copy in which each exercise's cell holds its solution, then its check."""
    notebook = deepcopy(notebook)
    for cell in notebook.cells:
        if name := notebooks.notes(cell).get("exercise"):
            answer = find(name).parts[-1]
            called = getattr(answer, "__name__", None) or answer.name
            cell.source = f'{find(name).code()}\n\n\ncheck("{name}", {called})'
    return notebook
