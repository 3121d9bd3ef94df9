"""A translated edition: its notebooks and pages, made from the English ones and a catalogue for each."""

import posixpath
from copy import deepcopy
from pathlib import Path

from nbformat import NotebookNode

from course_utils.language import LANGUAGES, messages, msg

from . import notebooks, setup_cell, translatable
from .layout import place
from .translatable import Say

NOTICE = msg("*This page is model-translated. The original is in [English]({original}).*")


def page(name: str, text: str, say: Say, language: str) -> str:
    """Each heading keeps its English anchor, so that the same links work in every edition."""
    pairs = zip(translatable.markdown(text, say).split("\n"), translatable.lines(text), strict=True)
    rows = [translatable.with_anchor(row, *english) for row, english in pairs]
    return _relinked(name, "\n".join(rows).rstrip() + _notice(name, language) + "\n", language)


def lesson(path: Path, say: Say, language: str) -> NotebookNode:
    """The lesson with its prose and comments translated, and with no outputs."""
    name, notebook = f"notebooks/{path.name}", deepcopy(notebooks.read(path))
    notebook.metadata["course"] = {**notebook.metadata.get("course", {}), "lang": language}
    setup_cell.stamp(notebook, path.stem)
    for number, cell in enumerate(notebook.cells):
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
        if notebooks.notes(cell).get("setup"):
            continue
        if cell.cell_type == "code":
            cell.source = translatable.comments(cell.source, say)
        else:
            text = translatable.markdown(cell.source, say) + _notice(name, language) * (number == 0)
            cell.source = _relinked(name, text, language)
    return notebook


def _notice(name: str, language: str) -> str:
    return "\n\n" + messages(language).get(NOTICE, NOTICE).format(original=posixpath.basename(name))


def _relinked(name: str, text: str, language: str) -> str:
    """Links lead to the same edition, except one whose label is the name of a language."""

    def change(label: str, file: str) -> str:
        target = posixpath.normpath(posixpath.join(posixpath.dirname(name), file))
        target = target if label in LANGUAGES.values() else place(target, language)
        return posixpath.relpath(f"/{target}", "/" + posixpath.dirname(place(name, language)))

    return translatable.links(text, change)
