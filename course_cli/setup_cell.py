"""The one generator of every notebook's setup cells."""

import json
import re
from urllib.parse import quote

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

from course_utils.errors import CourseError, shorten
from course_utils.language import msg, speaking, tr
from course_utils.paths import data_path, read_text

from .layout import place

# The one place that says where Colab installs the course from. `course stamp SOURCE` writes it.
SOURCE_FILE = "colab_source.txt"
_ADDRESS = re.compile(r"(git\+)?(https?://[\w.:-]+|file://)/[\w./%+~:@-]+", re.ASCII)
_GITHUB = re.compile(r"git\+https://github\.com/([\w.-]+/[\w.-]+?)(?:\.git)?/?(?:@(.+))?")

# This runs before the course is installed, perhaps in the wrong Python.
BOOTSTRAP = """\
# @title {title}
import glob
import importlib.util
import sys

if not all(map(importlib.util.find_spec, ["course_utils", "langgraph", "langchain_ollama"])):
    assert "google.colab" in sys.modules, f{wrong_kernel}  {unchecked}
    source = max(glob.glob("tool_calling_course-*-any.whl"), default={source})  {unchecked}
    assert source, {no_wheel}  {unchecked}
    get_ipython().system(f"{{sys.executable}} -m pip install -q --no-deps '{{source}}'")  # noqa: F821
    importlib.import_module("course_runtime.colab").install_requirements({installing})  {unchecked}"""
TITLE = msg("Check the kernel, and on Colab install the course (nothing to read or edit here)")
WRONG_KERNEL = msg(
    "The course is not installed in this kernel: Python {version} at {path}.\nRun `python start.py` in "
    "the course's folder, and use the JupyterLab that it opens. In an editor, choose the kernel in that "
    "folder's .venv."
)
NO_WHEEL = msg(
    "Upload the course's wheel, tool_calling_course-<version>-py3-none-any.whl, in the Files pane on "
    "the left, then run this cell again.\nTo make the wheel, run `python -m pip wheel --no-deps .` in "
    "the course's folder."
)
INSTALLING = msg("Installing the course. This takes a minute or two.")


def pip_source(address: str) -> str:
    """A git repository's or a wheel's address, as pip spells it."""
    if len(address) > 500 or not _ADDRESS.fullmatch(address):
        raise CourseError(
            "The source must be the address of a git repository (https://HOST/OWNER/NAME, with @TAG if you "
            "like) or of a wheel. It goes into every notebook, so it cannot hold a login or a query."
        )
    if address.startswith("git+") or address.endswith(".whl"):
        return address
    if re.match(r"https://github\.com/[^/]+/[^/@]+/(tree|blob)/", address):
        raise CourseError(
            f"{shorten(address, 100)} is a web page. Write https://github.com/OWNER/NAME@BRANCH."
        )
    return f"git+{address}"


def saved_source() -> str:
    """Where Colab installs the course from. Empty means an uploaded wheel."""
    path = data_path(SOURCE_FILE)
    address = read_text(path).strip() if path.is_file() else ""
    return pip_source(address) if address else ""


def stamp(notebook: NotebookNode, lesson: str) -> None:
    """Put fresh setup cells in place of the old ones, or else after the first Markdown cell."""
    cells = notebook.cells
    marked = [i for i, cell in enumerate(cells) if cell.metadata.get("course", {}).get("setup")]
    after_title = next((i + 1 for i, cell in enumerate(cells) if cell.cell_type == "markdown"), 0)
    position = marked[0] if marked else after_title
    old = {cells[i].get("id"): cells[i] for i in marked}

    fresh = _cells(lesson, set_of(notebook), language_of(notebook), saved_source())
    for cell in fresh:
        cell.metadata["course"] = {"setup": True}
        if cell.cell_type == "code" and cell.id in old:
            cell.outputs, cell.execution_count = old[cell.id].outputs, old[cell.id].execution_count
    others = [cell for i, cell in enumerate(cells) if i not in marked]
    notebook.cells = others[:position] + fresh + others[position:]
    notebook.nbformat_minor = max(notebook.nbformat_minor, 5)  # the first format with cell ids


def set_of(notebook: NotebookNode) -> str:
    """The set of recordings that a notebook names, if it names one."""
    return notebook.metadata.get("course", {}).get("recordings", "")


def language_of(notebook: NotebookNode) -> str:
    return notebook.metadata.get("course", {}).get("lang", "en")


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _bootstrap(language: str, source: str) -> str:
    with speaking(language):
        wrong_kernel = tr(WRONG_KERNEL, version="{sys.version.split()[0]}", path="{sys.executable}")
        return BOOTSTRAP.format(
            title=tr(TITLE),
            wrong_kernel=_literal(wrong_kernel),
            source=_literal(source),
            no_wheel=_literal(tr(NO_WHEEL)),
            installing=_literal(tr(INSTALLING)),
            unchecked="# fmt: skip  # noqa: E501",  # a message or an address can be of any length
        )


def _cells(lesson: str, set_name: str, language: str, source: str) -> list[NotebookNode]:
    arguments = _literal(lesson)
    if set_name:
        arguments += f", recordings={_literal(set_name)}"
    if language != "en":
        arguments += f", lang={_literal(language)}"
    hidden = {"cellView": "form", "jupyter": {"source_hidden": True}}
    cells = [
        new_code_cell(_bootstrap(language, source), id="setup-kernel", metadata=hidden),
        new_code_cell(f"from course_utils import setup\n\nsetup({arguments})", id="setup-lesson"),
    ]
    if github := _GITHUB.fullmatch(source):
        colab = "https://colab.research.google.com"
        file = place(f"notebooks/{quote(lesson)}.ipynb", language)
        page = f"{colab}/github/{github[1]}/blob/{github[2] or 'main'}/{file}"
        badge = f"[![Open in Colab]({colab}/assets/colab-badge.svg)]({page})"
        cells.insert(0, new_markdown_cell(badge, id="setup-badge"))
    return cells
