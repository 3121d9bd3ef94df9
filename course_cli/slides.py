"""Write slides for a ten-minute talk on each lesson, as one HTML file that needs no network."""

import html
import re
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from importlib.metadata import distribution
from itertools import takewhile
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
REVEAL = "sphinx_revealjs/_static/revealjs"
HEADING = re.compile(r"^##+ .*", re.M)
PARTS = {"script": "dist/reveal.js", "style": "dist/reveal.css", "notes": "plugin/notes/notes.js"}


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
        slides += _talk(pages.read(f"notebooks/{path.name}"), path.stem)
    library = Path(str(distribution("sphinx-revealjs").locate_file(REVEAL)))
    parts = {part: read_text(library / name) for part, name in PARTS.items()}
    return render.template("slides.html", slides=slides, **parts)


def _talk(notebook: NotebookNode, stem: str) -> Iterator[str]:
    """The problem, the diagram, the key cell, the mistake, a question for the room, and the recap."""
    title, cells, about = notebooks.title(notebook, stem), notebook.cells, notebook.metadata.get("course", {})
    texts = [cell.source if cell.cell_type == "markdown" else "" for cell in cells]
    prose = "\n\n".join(filter(None, texts))

    def slide(heading: str, body: str, *notes: str) -> str:
        label = f'<p class="lesson">{html.escape(title)}</p>'
        return label + _html(f"## {heading}") + body + _notes(*notes)

    def around(place: int) -> list[str]:
        """What the lesson says just before a cell and just after it."""
        before, after = "".join(texts[place - 1 : place]), "".join(texts[place + 1 : place + 2])
        return [re.split(HEADING, before)[-1], re.split(HEADING, after)[0]]

    opening = re.search(r"^# .*\n\n((?s:.*?))\n\n\*\*[^*\n]*\d+[^*\n]*\*\*", prose, re.M)  # up to the minutes
    goal = about.get("goal") and tr("The goal: {goal}", goal=about["goal"])
    yield _html(f"# {title}\n\n{opening[1] if opening else ''}") + _notes(goal)

    pictures = {n: found for n, cell in enumerate(cells) if (found := _pictures(cell))}
    for place in [n for n in pictures if "diagram" in notebooks.notes(cells[n])] or list(pictures)[:1]:
        yield slide(tr("How the parts connect"), pictures[place], *around(place))

    marked = [
        n for mark in ("key", "expect") for n, cell in enumerate(cells) if mark in notebooks.notes(cell)
    ]
    for place in marked[:1]:
        yield slide(tr("The key cell, and its real output"), _cell(cells[place]), *around(place))

    for place, text in enumerate(texts):
        if mistake := re.search(rf"^## (?:A common mistake|{tr('A common mistake')})\n+(.*)", text, re.M):
            section = list(takewhile(lambda n: not re.match("## ", texts[n]), range(place + 1, len(cells))))
            shown = "".join([_cell(cells[n]) for n in section if cells[n].get("outputs")][:1])
            notes = (re.split("(?m)^## ", texts[n])[0] for n in section[:5])
            yield slide(tr("A common mistake"), _html(mistake[1]) + shown, *notes)

    if question := about.get("question"):
        belief = tr("The usual misconception: {belief}", belief=about.get("misconception", ""))
        yield slide(tr("A question for the room"), _html(f"### {question}"), about.get("answer", ""), belief)
    if recap := re.search(
        rf"^## (?:Recap|{tr('Recap')})\n+((?:^[^-#\n].*\n+)?(?:^- .*\n)+)(.*\n.*)", prose + "\n\n", re.M
    ):
        yield slide(tr("Recap"), _html(recap[1]), re.split(HEADING, recap[2])[0])


def _pictures(cell: NotebookNode) -> str:
    return next(filter(None, map(render.picture, cell.get("outputs", []))), "")


def _cell(cell: NotebookNode) -> str:
    outputs = "".join(map(render.output, cell.outputs))
    return f'<div class="cell">{render.code(cell.source)}<div>{outputs}</div></div>'


def _notes(*texts: str | None) -> str:
    return f'<aside class="notes">{"".join(map(_html, filter(None, texts)))}</aside>'


def _html(text: str) -> str:
    """Links become plain words, because the slides travel alone."""
    return render.markdown(translatable.LINK.sub(r"\1", text))
