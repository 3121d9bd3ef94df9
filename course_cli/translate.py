"""Bring the catalogues in step with the English, and write the Korean notebooks and pages from them."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from nbformat import NotebookNode

from course_runtime.files import write_whole
from course_utils import language
from course_utils.errors import CourseError, shorten
from course_utils.paths import is_checkout, read_text

from . import catalogues, edition, layout, notebooks, running
from .translatable import Say

TARGETS = [code for code in language.LANGUAGES if code != "en"]


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("lessons", nargs="*", metavar="LESSON", help="a number or a name (default: all)")
    parser.add_argument("--run", action="store_true", help="run a lesson even if its code has not changed")


def run(args: Namespace) -> int:
    if not is_checkout(root := notebooks.course_folder()):
        raise CourseError(f"Translations are made in a checkout of the course, and {root} is not one.")
    paths, sources, unfinished = notebooks.find(args.lessons), catalogues.sources(root), 0
    if args.lessons:
        own = [name for p in paths for name in (f"lessons/{p.stem}", f"messages/lesson_{p.stem[:2]}")]
        sources = {name: units for name, units in sources.items() if name in own}
    for code in TARGETS:
        for name, list_units in sources.items():
            catalogues.update(file := catalogue(root, name, code), units := list_units())
            for problem in catalogues.problems(file, units):
                print(f"{file.relative_to(root).as_posix()}: {shorten(problem, 100)}")
                unfinished += 1
        language.messages.cache_clear()
        for name, text in ({} if args.lessons else pages(root, code)).items():
            write_whole(root / name, text)
        for path in paths:
            _write_lesson(root, path, code, args.run)
    if unfinished:
        raise CourseError(f"Entries to translate or correct: {unfinished}. Then run this again.")
    print("Every translation is up to date.")
    return 0


def catalogue(root: Path, name: str, code: str) -> Path:
    return root / "data" / language.CATALOGUES.name / code / f"{name}.po"


def _say(root: Path, name: str, code: str) -> Say:
    done = language.read(catalogue(root, name, code))
    return lambda text: done.get(text, text)


def pages(root: Path, code: str) -> dict[str, str]:
    """Every generated file but the notebooks. start.py runs before Babel is installed, so it gets JSON."""
    start = catalogue(root, "messages/start", code)
    name = start.parent.with_name("start.json").relative_to(root).as_posix()
    files = {name: json.dumps(language.read(start), ensure_ascii=False, indent=1) + "\n"}
    for name in layout.PAGES:
        say = _say(root, f"docs/{Path(name).stem}", code)
        files[layout.place(name, code)] = edition.page(name, read_text(root / name), say, code)
    return files


def lesson(root: Path, path: Path, code: str) -> NotebookNode:
    return edition.lesson(path, _say(root, f"lessons/{path.stem}", code), code)


def _write_lesson(root: Path, path: Path, code: str, always_run: bool) -> None:
    """Outputs come from a run of the translated notebook, and are kept while its code stays the same."""
    target, notebook = root / layout.place(f"notebooks/{path.name}", code), lesson(root, path, code)
    new = _code(notebook)
    old = _code(notebooks.read(target)) if target.exists() and not always_run else []
    if [cell.source for cell in old] == [cell.source for cell in new]:
        for cell, earlier in zip(new, old, strict=True):
            cell.outputs, cell.execution_count = earlier.outputs, earlier.execution_count
    else:
        print(f"Running {target.relative_to(root).as_posix()}.", flush=True)
        target.parent.mkdir(exist_ok=True)
        notebook = running.run(notebook, target.parent, running.RECORDED, variations=False).notebook
    notebooks.write(target, notebook)


def _code(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if cell.cell_type == "code"]
