"""The course as web pages: which files become pages, their addresses, and the links between them.

Every page is held as a notebook. A file is known by its English name, such as docs/install.md.
"""

import posixpath
import re
from collections.abc import Iterable, Iterator
from html import escape
from pathlib import Path
from urllib.parse import quote

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell, new_notebook

from course_utils.exercises import CODE
from course_utils.exercises.checker import find
from course_utils.language import LANGUAGES, tr
from course_utils.paths import SHIPPED, read_text

from . import layout, notebooks, render, translatable

PUBLIC = (*layout.PARTS, "starter", "LICENSE", *(layout.place("README.md", code) for code in LANGUAGES))
PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp")


def address(name: str, language: str = "en") -> str:
    """A file's place on the site. English is at the top, and another language in a folder of its own."""
    if name == "README.md":
        name = "index.html"
    elif name.endswith(".ipynb"):
        name = posixpath.basename(name).removesuffix(".ipynb") + ".html"
    elif not name.endswith(PICTURES):
        name = name.removesuffix(".md").lstrip(".") + ".html"
    return name if language == "en" else f"{language}/{name}"


class Book:
    """One language's pages. A file that is not translated appears in English."""

    def __init__(self, root: Path, language: str, languages: Iterable[str]) -> None:
        self.language, self.languages = language, list(languages)
        self.files = {
            name: top / name for top in (SHIPPED, root) for name in layout.shipped_files(top, PUBLIC)
        }
        places = [(layout.place(name, code), name) for name in self.files for code in LANGUAGES]
        self.english = {name: name for name in self.files} | {to: n for to, n in places if to != n}
        self.linked: list[str] = []  # each file, other than a lesson, that a page so far links to

    def source(self, name: str) -> str:
        return place if (place := layout.place(name, self.language)) in self.files else name

    def read(self, name: str) -> NotebookNode:
        """Any text file as a notebook."""
        path = self.files[self.source(name)]
        if name.endswith(".ipynb"):
            return notebooks.read(path)
        text = read_text(path, "replace").replace("\r\n", "\n")
        if not name.endswith(".md"):
            fence = "```" + max(re.findall("`+", text), default="", key=len)  # longer than any in the text
            text = f"# `{name}`\n\n{fence}{path.suffix[1:]}\n{text}\n{fence}"
        return new_notebook(cells=[new_markdown_cell(text)])

    def link(self, page: str, target: str, language: str = "") -> str:
        """The way from one page to another."""
        folder = posixpath.dirname(address(page, self.language))
        return quote(posixpath.relpath(f"/{address(target, language or self.language)}", f"/{folder}"))

    def body(self, name: str, notebook: NotebookNode, *, solved: bool = False) -> str:
        """A page's content. Unless it is solved, an exercise has its hints and its solution folded below."""
        parts = []
        for cell in notebook.cells:
            if cell.cell_type == "markdown":
                parts.append(render.prose(self._relinked(name, cell.source), cell.get("attachments", {})))
            elif cell.cell_type == "code":
                if not notebooks.is_hidden(cell):
                    parts.append(render.code(cell.source))
                if not solved and (exercise := notebooks.notes(cell).get("exercise")):
                    parts.append(_help(exercise))
                else:
                    parts += [f'<div class="output">{render.output(each)}</div>' for each in cell.outputs]
        return "\n".join(parts)

    def _relinked(self, name: str, text: str) -> str:
        def change(label: str, file: str) -> str:
            target = posixpath.normpath(posixpath.join(posixpath.dirname(self.source(name)), file))
            target = self.english.get(target, "")
            language = {own: code for code, own in LANGUAGES.items()}.get(label, self.language)
            if not target or language not in self.languages:
                return ""
            if target not in self.linked and not target.endswith(".ipynb"):
                self.linked.append(target)
            return self.link(name, target, language)

        text = re.sub(r"!\[([^\]]*)\]\(https?:[^)]*\)", r"\1", text)  # a remote picture, like Colab's badge
        return translatable.links(text, change)

    def page(self, name: str, heading: str, body: str, **navigation: object) -> bytes:
        links = {
            "home": self.link(name, "README.md"),
            "sections": re.findall('<h2 id="(.+?)">(.*)</h2>', body),
        }
        return render.template("page.html", title=heading, body=body, **links, **navigation)

    def pictures(self) -> Iterator[tuple[str, bytes]]:
        """The address and content of each picture that the pages so far show."""
        for name in self.linked:
            if name.endswith(PICTURES):
                yield address(name, self.language), self.files[self.source(name)].read_bytes()

    def texts(self) -> Iterator[tuple[str, str, str]]:
        """The name, title and body of each page, other than a lesson, that the pages so far lead to."""
        for name in self.linked:  # the list grows as each page is read
            if not name.endswith(PICTURES):
                notebook = self.read(name)
                yield name, notebooks.title(notebook, name), self.body(name, notebook)


def _help(name: str) -> str:
    wanted = find(name)
    hints = "".join(f"<p>{escape(tr(text))}</p>" for text in (wanted.idea, wanted.hint) if text)
    folded = {tr("Hint"): CODE.sub(r"<code>\1</code>", hints), tr("Solution"): render.code(wanted.code())}
    return "".join(
        f"<details><summary>{label}</summary>{inside}</details>" for label, inside in folded.items()
    )
