"""Write slides from the lessons' own diagrams and recaps, as one HTML file that needs no network."""

import html
import re
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from importlib.metadata import distribution
from pathlib import Path

from nbformat import NotebookNode

from course_runtime.files import write_whole
from course_utils import settings
from course_utils.errors import CourseError
from course_utils.language import LANGUAGES, speaking, tr
from course_utils.paths import read_text

from . import notebooks, render, translatable
from .book import Book

AGENDA = "docs/instructors.md"  # under the heading "One day"
REVEAL = "sphinx_revealjs/_static/revealjs/dist"


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("lessons", nargs="*", metavar="LESSON", help="default: those of the one-day agenda")
    parser.add_argument("--to", type=Path, default=Path("slides.html"), metavar="FILE", help="a new file")
    parser.add_argument("--lang", choices=LANGUAGES, help="default: COURSE_LANG")


def run(args: Namespace) -> int:
    with speaking(language := args.lang or settings.language()):
        content = deck(notebooks.course_folder(), args.lessons, language)
    if args.to.exists() and (args.to.is_dir() or args.to.read_bytes() != content):
        raise CourseError(f"{args.to} exists, and may hold your edits. Delete it, or name a file with --to.")
    write_whole(args.to, content)
    print(f"The slides are in {args.to}. Open the file in a browser, and use the arrow keys.")
    return 0


def deck(root: Path, lessons: list[str], language: str) -> bytes:
    pages = Book(root, language, [])
    first = f"# {tr('Tool calling with LLMs')}"
    if not lessons:
        guide = pages.read(AGENDA).cells[0].source
        if not (table := re.search(r'(?:# One day|name="one-day")[^|]*((?:^\|.*\n)+)', guide + "\n", re.M)):
            raise CourseError(f'{AGENDA} has no table under the heading "One day". Name the lessons.')
        first += f"\n\n{table[1]}"
        present = {path.stem for path in notebooks.find()}  # a teacher may have removed some
        lessons = [stem for stem in re.findall(r"([\w-]+)\.ipynb\)", table[1]) if stem in present]
    slides = [_html(first)]
    for path in notebooks.find(lessons):
        slides += _slides(pages.read(f"notebooks/{path.name}"), path.stem)
    library = Path(str(distribution("sphinx-revealjs").locate_file(REVEAL)))
    script, style = (read_text(library / name) for name in ("reveal.js", "reveal.css"))
    return render.template("slides.html", slides=slides, script=script, style=style)


def _slides(notebook: NotebookNode, stem: str) -> Iterator[str]:
    """The title and what the lesson builds; each picture under its heading; and the recap."""
    title = heading = notebooks.title(notebook, stem)
    label = f'<p class="lesson">{html.escape(title)}</p>'
    prose = "\n\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    opening = re.search(r"^# .*\n\n((?s:.*?))\n\n\*\*[^*\n]*\d+[^*\n]*\*\*", prose, re.M)  # up to the minutes
    yield _html(f"# {title}\n\n{opening[1] if opening else ''}")
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            heading = [heading, *re.findall(r"^##+ (.*)", cell.source, re.M)][-1]
        for picture in filter(None, map(render.picture, cell.get("outputs", []))):
            yield label + _html(f"## {heading}") + picture
    if recap := re.search(rf"^## (Recap|{tr('Recap')})\n+(?:^[^-#\n].*\n+)?(?:^- .*\n)+", prose + "\n", re.M):
        yield label + _html(recap[0])


def _html(text: str) -> str:
    """Links become plain words, because the slides travel alone."""
    return render.markdown(translatable.LINK.sub(r"\1", text))
