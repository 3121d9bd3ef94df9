"""The course as web pages: which files become pages, their addresses, and the links between them.

Every page is held as a notebook. A file is known by its English name, such as docs/install.md.
"""

import html
import posixpath
import re
from base64 import b64encode
from collections.abc import Iterable
from copy import deepcopy
from pathlib import Path

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell, new_notebook

from course_utils.language import LANGUAGES, tr
from course_utils.paths import SHIPPED, read_text

from . import layout, notebooks, translatable

PUBLIC = (*layout.PARTS, "starter", "LICENSE", *(layout.place("README.md", code) for code in LANGUAGES))
PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp")
LEXERS = {".py": "python", ".html": "html", ".jinja": "jinja"}
STYLE = Path(__file__).with_name("web") / "course.css"


def address(name: str, language: str = "en") -> str:
    """A file's place on the site. English is at the top, and another language in a folder of its own."""
    if name == "README.md":
        name = "index"
    elif name.endswith(".ipynb"):
        name = posixpath.basename(name).removesuffix(".ipynb")
    elif not name.endswith(PICTURES):
        name = name.removesuffix(".md").lstrip(".")
    return f"{language}/" * (language != "en") + name + ".html" * (not name.endswith(PICTURES))


def relative(target: str, page: str) -> str:
    return posixpath.relpath(f"/{target}", "/" + posixpath.dirname(page))


def fenced(text: str, kind: str) -> str:
    """A block of Markdown that no run of backticks in the text can end."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{kind}\n{text.rstrip()}\n{fence}"


def description(output: NotebookNode) -> str:
    """A picture in words. A graph's plain form is its edges."""
    words = output.data.get("text/plain", "")
    if not re.search(r" (-->|\.\.>) ", words):
        return words
    edges = words.replace(" --> ", " → ").replace(" ..> ", f" → ({tr('conditional')}) ")
    return tr("A graph with these edges: {edges}", edges="; ".join(edges.splitlines()))


class Book:
    """One language's pages. A file that is not translated appears in English."""

    def __init__(self, root: Path, language: str, languages: Iterable[str]) -> None:
        self.language, self.languages = language, list(languages)
        self.files = {
            name: top / name for top in (SHIPPED, root) for name in layout.shipped_files(top, PUBLIC)
        }
        places = [(layout.place(name, code), name) for name in self.files for code in LANGUAGES]
        self.english = {name: name for name in self.files} | {to: n for to, n in places if to != n}
        self.linked: dict[str, None] = {}  # each file that a page so far links to

    def source(self, name: str) -> str:
        return place if (place := layout.place(name, self.language)) in self.files else name

    def read(self, name: str) -> NotebookNode:
        """Any text file as a notebook."""
        path = self.files[self.source(name)]
        if name.endswith(".ipynb"):
            return notebooks.read(path)
        text = read_text(path, "replace").replace("\r\n", "\n")
        if not name.endswith(".md"):
            text = f"# `{name}`\n\n{fenced(text, LEXERS.get(path.suffix, 'text'))}"
        elif self.source(name) == name:  # a translated page has its anchors already
            rows = (translatable.with_anchor(line, line, code) for line, code in translatable.lines(text))
            text = "\n".join(rows)
        return new_notebook(cells=[new_markdown_cell(text)])

    def page(self, name: str, notebook: NotebookNode) -> NotebookNode:
        """A copy for the web: no setup that only a kernel needs, and links that lead to pages."""

        def change(label: str, file: str) -> str:
            target = posixpath.normpath(posixpath.join(posixpath.dirname(self.source(name)), file))
            language = {own: code for code, own in LANGUAGES.items()}.get(label, self.language)
            target = self.english.get(target, "")
            if not target or language not in self.languages:
                return ""
            self.linked[target] = None
            return relative(address(target, language), address(name, self.language))

        notebook = deepcopy(notebook)
        notebook.cells = [cell for cell in notebook.cells if cell.get("id") != "setup-kernel"]
        for cell in notebook.cells:
            if cell.cell_type == "markdown":
                text = re.sub(r"!\[([^\]]*)\]\(https?:[^)]*\)", r"\1", cell.source)  # such as Colab's badge
                cell.source = translatable.links(text, change)
        return notebook

    def others(self) -> Iterable[tuple[str, NotebookNode | bytes]]:
        """Every page and picture, other than a lesson, that the pages so far lead to."""
        done: set[str] = set()
        while name := next((n for n in self.linked if n not in done and not n.endswith(".ipynb")), ""):
            done.add(name)
            if name.endswith(PICTURES):
                yield name, self.files[self.source(name)].read_bytes()
            else:
                yield name, self.page(name, self.read(name))


def title(notebook: NotebookNode, default: str) -> str:
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    found = re.search(r"^# (.+)", prose, re.M)
    return found[1].replace("`", "") if found else default


def image(output: NotebookNode) -> str:
    """An output's picture as HTML that holds its own bytes and a description, or "" if it has none."""
    data = output.get("data", {})
    kind = next((kind for kind in ("image/svg+xml", "image/png", "image/jpeg") if kind in data), "")
    if not kind:
        return ""
    coded = b64encode(data[kind].encode()).decode() if kind == "image/svg+xml" else data[kind].strip()
    return f'<img src="data:{kind};base64,{html.escape(coded)}" alt="{html.escape(description(output))}">'
