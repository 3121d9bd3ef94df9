"""What is written from the list of lessons: the lists in the docs, and the links between the lessons."""

import posixpath
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from course_runtime.replies import recordings
from course_utils.language import tr

from . import notebooks

NOTES = ("builds", "goal", "misconception", "question", "answer")  # in a notebook's metadata, under `course`
LINKS = "lesson-links"  # the id of a lesson's last cell
# A list in a page: a comment with the form of one row, a table's header if it has one, and the rows.
LIST = re.compile(r"(<!-- each lesson: (.*) -->\n(?:\|.*\n\|[-:|]+\n)?)(?s:.*?)(?=<!-- end -->)")
Lessons = dict[Path, NotebookNode]


def link(lessons: Lessons) -> None:
    """End each lesson with links to the one before it and the one after it."""
    links = [f"[{notebooks.title(notebook, path.stem)}]({path.name})" for path, notebook in lessons.items()]
    for place, notebook in enumerate(lessons.values()):
        parts = [tr("Previous: {lesson}", lesson=links[place - 1])] if place else []
        parts += [tr("Next: {lesson}", lesson=each) for each in links[place + 1 : place + 2]]
        notebook.cells = [cell for cell in notebook.cells if cell.get("id") != LINKS]
        notebook.cells.append(new_markdown_cell("---\n\n" + " | ".join(parts), id=LINKS))


def fill(page: str, text: str, lessons: Lessons) -> str:
    """Write the rows of each list in a page. A lesson has no row in a list that needs what it lacks."""

    def rows(found: re.Match[str]) -> str:
        written = found[1]
        for facts in _facts(page, lessons):
            with suppress(KeyError):
                written += found[2].format_map(facts) + "\n"
        return written

    return LIST.sub(rows, text)


def _facts(page: str, lessons: Lessons) -> list[dict[str, Any]]:
    """What a row can say about each lesson, and last the sums of their counts."""
    every, total = [], Counter[str]()
    for path, notebook in lessons.items():
        notes, counts = notebook.metadata.get("course", {}), Counter[str]()
        file = path.parent.parent / "data" / recordings.file_name(path.stem, notes.get("recordings", ""))
        for exchange in recordings.read(file).exchanges if file.exists() else []:
            tokens = {kind: exchange["reply"].get(kind, 0) for kind in ("input_tokens", "output_tokens")}
            counts.update(tokens, requests=1)
        total.update(counts)
        target = posixpath.relpath(f"/notebooks/{path.name}", "/" + posixpath.dirname(page))
        lesson = f"[{notebooks.title(notebook, path.stem)}]({target})"
        every.append({**notes, **counts, "number": path.stem.partition("_")[0], "lesson": lesson})
    return [*every, {**total, "number": tr("All")}]
