"""Write the lists of lessons, update the catalogues, and write the Korean edition from them."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from nbformat import NotebookNode

from course_runtime.files import write_whole
from course_utils import language
from course_utils.errors import CourseError, shorten
from course_utils.paths import is_checkout, read_text

from . import catalogues, edition, index, layout, notebooks, running
from .translatable import Say

TARGETS = [code for code in language.LANGUAGES if code != "en"]


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("lessons", nargs="*", metavar="LESSON", help="a number or a name (default: all)")
    parser.add_argument("--run", action="store_true", help="run a lesson even if its code has not changed")


def run(args: Namespace) -> int:
    if not is_checkout(root := notebooks.course_folder()):
        raise CourseError(f"Translations are made in a checkout of the course, and {root} is not one.")
    sources, unfinished = catalogues.sources(root), 0
    paths = [path for path in notebooks.find(args.lessons) if f"lessons/{path.stem}" in sources]
    if not paths:
        raise CourseError("Only the course's lessons are translated. They have `builds` in their metadata.")
    _write(root, "en", paths, args.run)
    if args.lessons:
        sources = {f"lessons/{path.stem}": sources[f"lessons/{path.stem}"] for path in paths}
    for code in TARGETS:
        for name, list_units in sources.items():
            catalogues.update(file := catalogue(root, name, code), units := list_units())
            for problem in catalogues.problems(file, units):
                print(f"{file.relative_to(root).as_posix()}: {shorten(problem, 100)}")
                unfinished += 1
        language.messages.cache_clear()
        _write(root, code, paths, args.run)
    if unfinished:
        raise CourseError(f"Entries to translate or correct: {unfinished}. Then run this again.")
    print("Every translation is up to date.")
    return 0


def catalogue(root: Path, name: str, code: str) -> Path:
    return root / "data" / language.CATALOGUES.name / code / f"{name}.po"


def _say(root: Path, name: str, code: str) -> Say:
    done = language.read(catalogue(root, name, code))
    return lambda text: done.get(text, text)


def with_own_questions(path: Path) -> list[NotebookNode]:
    """The editions of a lesson that ask the model in their own language, and so need their own replies."""
    root = path.parent.parent
    if not (is_checkout(root) and edition.asks(notebooks.read(path))):
        return []
    return [edition.lesson(path, _say(root, f"lessons/{path.stem}", code), code) for code in TARGETS]


def lessons(root: Path, code: str) -> index.Lessons:
    """Each lesson as it should be in one language. A translated one has no outputs yet."""
    made = {}
    for path in notebooks.of_the_course(root):
        if code == "en":
            made[path] = notebooks.read(path)
        else:
            made[path] = edition.lesson(path, _say(root, f"lessons/{path.stem}", code), code)
    with language.speaking(code):
        index.link(made)
    return made


def pages(root: Path, code: str, made: index.Lessons) -> dict[str, str]:
    """Every generated file but the notebooks. start.py runs before Babel is installed, so it gets JSON."""
    with language.speaking(code):
        if code == "en":
            return {name: index.fill(name, read_text(root / name), made) for name in layout.PAGES}
        start = language.read(catalogue(root, "messages/start", code))
        files = {
            f"data/translations/{code}/start.json": json.dumps(start, ensure_ascii=False, indent=1) + "\n"
        }
        for name in layout.PAGES:
            say = _say(root, f"docs/{Path(name).stem}", code)
            files[layout.place(name, code)] = edition.page(name, read_text(root / name), say, code, made)
    return files


def _write(root: Path, code: str, chosen: list[Path], always_run: bool) -> None:
    made = lessons(root, code)
    for name, text in pages(root, code, made).items():
        write_whole(root / name, text)
    for path, notebook in made.items():
        target = root / layout.place(f"notebooks/{path.name}", code)
        if code == "en" and notebook != notebooks.read(path):
            notebooks.write(path, notebook)
        elif code != "en" and path in chosen:
            notebooks.write(target, _with_outputs(notebook, target, always_run))


def _with_outputs(notebook: NotebookNode, target: Path, always_run: bool) -> NotebookNode:
    """Outputs come from a run of the translated notebook, and are kept while its code stays the same."""
    new = _code(notebook)
    old = _code(notebooks.read(target)) if target.exists() and not always_run else []
    if [cell.source for cell in old] != [cell.source for cell in new]:
        print(f"Running {target.parent.name}/{target.name}.", flush=True)
        target.parent.mkdir(exist_ok=True)
        return running.run(notebook, target.parent, running.RECORDED, variations=False).notebook
    for cell, earlier in zip(new, old, strict=True):
        cell.outputs, cell.execution_count = earlier.outputs, earlier.execution_count
    return notebook


def _code(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if cell.cell_type == "code"]
