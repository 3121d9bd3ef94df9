"""The one generator of every notebook's setup cells."""

import json
import re
from urllib.parse import quote

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

from course_utils.errors import CourseError, shorten
from course_utils.language import messages, msg, width
from course_utils.paths import data_path, read_text

# The one place that says where Colab installs the course from. `course stamp SOURCE` writes it.
SOURCE_FILE = "colab_source.txt"
_ADDRESS = re.compile(r"(git\+)?(https?://[\w.:-]+|file://)/[\w./%+~:@-]+", re.ASCII)
_GITHUB = re.compile(r"git\+https://github\.com/([\w.-]+/[\w.-]+?)(?:\.git)?/?(?:@(.+))?")

# This runs before the course is installed, perhaps in the wrong Python, so it imports nothing from it.
BOOTSTRAP = """\
# @title TITLE
def _prepare():
    import glob
    import importlib.util
    import os
    import subprocess
    import sys
    import sysconfig
    import tempfile

    class SetupError(Exception):
        def _render_traceback_(self):
            return [str(self)]

    if all(map(importlib.util.find_spec, ["course_utils", "langgraph", "langchain_ollama"])):
        return
    if "google.colab" not in sys.modules:
        raise SetupError(WRONG_KERNEL.format(version=sys.version.split()[0], path=sys.executable))

    source = SOURCE
    source = max(glob.glob("./tool_calling_course-*-any.whl"), key=os.path.getmtime, default=source)
    if not source:
        raise SetupError(NO_WHEEL)

    def file_times():
        files = {name: getattr(m, "__dict__", {}).get("__file__") for name, m in list(sys.modules.items())}
        return {(name, os.stat(f).st_ctime_ns) for name, f in files.items() if f and os.path.exists(f)}

    from importlib.metadata import distributions

    print(INSTALLING)
    kernel = ("ipy", "jupyter", "notebook", "widgetsnb", "pyzmq", "tornado", "traitlets")
    held = {d.name: d.version for d in list(distributions())[::-1] if str(d.name).lower().startswith(kernel)}
    before = file_times()
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as pins:
        print(*(f"{name}=={version}" for name, version in held.items()), sep="\\n", file=pins, flush=True)
        command = [sys.executable, "-m", "pip", "install", "--quiet", "--constraint", pins.name, source]
        pip = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")

    # Forget the modules that pip replaced. A compiled one loads afresh only by a new spelling of its path.
    stale = tuple(name + "." for name, _ in before - file_times())
    for name in [name for name in sys.modules if (name + ".").startswith(stale)]:
        del sys.modules[name]
    sys.path[:] = [p + "/." if stale and p == sysconfig.get_path("platlib") else p for p in sys.path]
    importlib.invalidate_caches()
    if pip.returncode:
        raise SetupError(PIP_FAILED.format(source=source, reason=pip.stderr[-1500:]))


_prepare()"""
TITLE = msg("Check the kernel, and on Colab install the course (nothing to read or edit here)")
WORDS = {
    "WRONG_KERNEL": msg(
        "The course is not installed in this kernel: Python {version} at {path}.\nRun `python start.py` in "
        "the course's folder, and use the JupyterLab that it opens. In an editor, choose the kernel in that "
        "folder's .venv."
    ),
    "NO_WHEEL": msg(
        "Upload the course's wheel, tool_calling_course-<version>-py3-none-any.whl, in the Files pane on "
        "the left, then run this cell again.\nTo make the wheel, run `python -m pip wheel --no-deps .` in "
        "the course's folder."
    ),
    "INSTALLING": msg("Installing the course. This takes a minute or two."),
    "PIP_FAILED": msg("pip could not install {source}:\n{reason}"),
}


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
    """The set of recordings that a notebook names. One from before there were sets names none."""
    return notebook.metadata.get("course", {}).get("recordings", "")


def language_of(notebook: NotebookNode) -> str:
    return notebook.metadata.get("course", {}).get("lang", "en")


def _bootstrap(language: str, source: str) -> str:
    """A line that holds a message or an address can be of any length, so the linter leaves it alone."""
    words = messages(language)
    values = {name: words.get(text, text) for name, text in WORDS.items()} | {"SOURCE": source}

    def fill(found: re.Match[str]) -> str:
        line = found[1] + json.dumps(values[found[2]], ensure_ascii=False) + found[3]
        return line + "  # fmt: skip  # noqa: E501, UP032" * (width(line) > 105 or ".format(" in line)

    code = BOOTSTRAP.replace("TITLE", words.get(TITLE, TITLE))
    return re.sub(f"(?m)^(.*?)({'|'.join(values)})(.*)", fill, code)


def _cells(lesson: str, set_name: str, language: str, source: str) -> list[NotebookNode]:
    arguments = json.dumps(lesson, ensure_ascii=False)
    arguments += f", recordings={json.dumps(set_name)}" * bool(set_name)
    arguments += f", lang={json.dumps(language)}" * (language != "en")
    hidden = {"cellView": "form", "jupyter": {"source_hidden": True}}
    cells = [
        new_code_cell(_bootstrap(language, source), id="setup-kernel", metadata=hidden),
        new_code_cell(
            f"from course_utils import setup\n\nsetup({arguments})",
            id="setup-lesson",
        ),
    ]
    if github := _GITHUB.fullmatch(source):
        colab = "https://colab.research.google.com"
        file = "notebooks/" + f"{language}/" * (language != "en") + f"{quote(lesson)}.ipynb"
        page = f"{colab}/github/{github[1]}/blob/{github[2] or 'main'}/{file}"
        badge = f"[![Open in Colab]({colab}/assets/colab-badge.svg)]({page})"
        cells.insert(0, new_markdown_cell(badge, id="setup-badge"))
    return cells
