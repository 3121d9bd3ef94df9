"""A translated edition: its notebooks and pages, made from the English ones and a catalogue for each."""

import posixpath
import re
from pathlib import Path

from nbformat import NotebookNode

from course_utils.language import LANGUAGES, messages, msg

from . import index, notebooks, setup_cell, translatable
from .layout import place
from .translatable import Say

NOTICE = msg("*This page is model-translated. The original is in [English]({original}).*")


def page(name: str, text: str, say: Say, language: str, lessons: index.Lessons) -> str:
    """Each heading keeps its English anchor, so that the same links work in every edition."""
    text = index.fill(name, text, {})  # a row is translated with its lesson
    translated, rows = translatable.markdown(text, say).split("\n"), []
    for row, (english, is_code) in zip(translated, translatable.lines(text), strict=True):
        if re.match("##+ ", english) and not is_code:
            anchor = re.sub(r"[^\w -]", "", english.lstrip("# ").lower()).replace(" ", "-")  # as on GitHub
            rows += [f'<a name="{anchor}"></a>', ""]
        rows.append(row)
    text = index.fill(name, "\n".join(rows), lessons).rstrip() + _notice(name, language) + "\n"
    return _relinked(name, text, language)


def lesson(path: Path, say: Say, language: str) -> NotebookNode:
    """The lesson with its prose, comments and questions translated, and with no outputs."""
    name, notebook = f"notebooks/{path.name}", notebooks.read(path)
    notes = notebook.metadata.get("course", {})
    translated = {key: say(notes[key]) for key in index.NOTES if key in notes}
    notebook.metadata["course"] = {**notes, **translated, "lang": language}
    setup_cell.stamp(notebook, path.stem)
    for number, cell in enumerate(notebook.cells):
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
        if notebooks.notes(cell).get("setup") or cell.get("id") == index.LINKS:
            continue
        if cell.cell_type == "code":
            cell.source = translatable.strings(translatable.comments(cell.source, say), asks(notebook), say)
        else:
            notice = _notice(name, language) if number == 0 else ""
            cell.source = _relinked(name, translatable.markdown(cell.source, say) + notice, language)
    return notebook


def asks(notebook: NotebookNode) -> list[str]:
    """The strings in its code that each edition has in its own language: questions for the model."""
    return notebook.metadata.get("course", {}).get("asks", [])


def _notice(name: str, language: str) -> str:
    return "\n\n" + messages(language).get(NOTICE, NOTICE).format(original=posixpath.basename(name))


def _relinked(name: str, text: str, language: str) -> str:
    """Links lead to the same edition, except one whose label is the name of a language."""

    def change(label: str, file: str) -> str:
        target = posixpath.normpath(posixpath.join(posixpath.dirname(name), file))
        target = target if label in LANGUAGES.values() else place(target, language)
        return posixpath.relpath(f"/{target}", "/" + posixpath.dirname(place(name, language)))

    return translatable.links(text, change)
