"""Build the course as a website, in English and Korean, from the saved notebooks. Nothing is run."""

import html
import json
import re
import shutil
import subprocess
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from nbformat import NotebookNode

from course_runtime.files import write_whole
from course_utils.errors import CourseError
from course_utils.exercises.checker import find
from course_utils.language import LANGUAGES, speaking, tr

from . import book, layout, notebooks, slides
from .book import Book, address, fenced, relative

MARK = ".course-site"
SETTINGS = Path(__file__).with_name("web")  # Sphinx's conf.py, and the style sheets


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="a new folder, or an earlier site")


def run(args: Namespace) -> int:
    if not all(map(find_spec, ["sphinx", "myst_parser", "furo"])):
        raise CourseError("`course site` needs Sphinx. Install the course with its [lab,site] extras.")
    folder, root = args.folder.expanduser().resolve(), notebooks.course_folder()
    if any(folder.is_relative_to(root.resolve() / part) for part in book.PUBLIC):
        raise CourseError(f"{folder} is among the files that the site is made from. Choose another folder.")
    if folder.exists() and not (folder / MARK).exists() and (folder.is_file() or any(folder.iterdir())):
        raise CourseError(f"{folder} holds other files. Name a new or empty folder.")
    with TemporaryDirectory(prefix="course-site-") as scratch:
        built = Path(scratch, "html")
        for language in LANGUAGES:
            with speaking(language):
                _write_sources(Book(root, language, LANGUAGES), sources := Path(scratch, language))
                _sphinx(sources, (built / address("README.md", language)).parent, language)
                write_whole(built / address("slides", language), slides.deck(root, [], language))
        names = [path.relative_to(built).as_posix() for path in built.rglob("*") if path.is_file()]
        earlier = layout.read_digests(folder / MARK) or {}
        for name, digest in layout.digests(folder, earlier.keys() - set(names)).items():
            if digest == earlier[name]:  # a page of the earlier site whose source is gone
                (folder / name).unlink()
        write_whole(folder / MARK, json.dumps(layout.digests(built, names), indent=1))
        shutil.copytree(built, folder, dirs_exist_ok=True)
    print(f"The site is in {folder}. Open index.html there, or put the folder on any web server.")
    return 0


def _sphinx(sources: Path, target: Path, language: str) -> None:
    command = [sys.executable, "-m", "sphinx", "--quiet", "--conf-dir", str(SETTINGS)]
    command += ["--doctree-dir", f"{sources}-trees", "-D", f"language={language}"]
    command += ["-D", f"html_title={tr('Tool calling with LLMs')}", str(sources), str(target)]
    if subprocess.call(command):
        raise CourseError("Sphinx could not build the site: its reason is above. Nothing was written.")


def _write_sources(pages: Book, folder: Path) -> None:
    lessons = [f"notebooks/{path.name}" for path in notebooks.find()]
    front = pages.page("README.md", pages.read("README.md"))
    made: dict[str, NotebookNode | bytes] = {name: pages.page(name, pages.read(name)) for name in lessons}
    made |= {"README.md": front, **dict(pages.others())}
    docs = [name for name in made if re.fullmatch(r"docs/[^/]+\.md", name)]
    docs.sort(key=lambda name: front.cells[0].source.rfind(f"({address(name)})"))  # as in its last table
    for name, page in made.items():
        if isinstance(page, bytes):
            write_whole(folder / address(name), page)
            continue
        text = _markdown(name, page, pages)
        if name == "README.md":
            text += _contents(tr("Lessons"), lessons) + _contents(tr("Docs"), docs)
        elif name not in lessons + docs:
            text = f"---\norphan: true\n---\n{text}"
        write_whole(folder / f"{address(name).removesuffix('.html')}.md", text)


def _contents(caption: str, names: list[str]) -> str:
    entries = "\n".join(address(name).removesuffix(".html") for name in names)
    return "\n\n" + fenced(f":hidden:\n:caption: {caption}\n\n{entries}", "{toctree}")


def _markdown(name: str, notebook: NotebookNode, pages: Book) -> str:
    here = address(name, pages.language)
    links = [(own, address(name, code), code) for code, own in LANGUAGES.items() if code != pages.language]
    links.append((tr("Slides"), address("slides", pages.language), pages.language))
    bar = " · ".join(
        f'<a href="{html.escape(relative(to, here))}" lang="{code}">{label}</a>' for label, to, code in links
    )
    if pages.language != "en" and pages.source(name) == name and name.endswith((".md", ".ipynb")):
        bar = f"{tr('This page is in English only.')} {bar}"
    parts = [part for cell in notebook.cells for part in _cell(cell)]
    if not re.match(r"\s*# ", parts[0] if parts else ""):
        parts.insert(0, f"# {book.title(notebook, Path(name).stem)}")
    return "\n\n".join([f'<p class="course-bar">{bar}</p>', *parts]) + "\n"


def _cell(cell: NotebookNode) -> Iterator[str]:
    if cell.cell_type == "markdown":
        yield cell.source
    if cell.cell_type != "code":
        return
    if not notebooks.is_hidden(cell):
        yield fenced(cell.source, "ipython3")
    if name := notebooks.notes(cell).get("exercise"):
        wanted = find(name)
        hints = "".join(f"<p>{html.escape(tr(text))}</p>" for text in (wanted.idea, wanted.hint) if text)
        yield fenced(f"<details><summary>{tr('Hint')}</summary>{hints}</details>", "{raw} html")
        yield from (f"<details><summary>{tr('Solution')}</summary>", fenced(wanted.code(), "python"))
        yield "</details>"
        return
    for output in cell.outputs:
        data = output.get("data", {})
        if "text/markdown" in data:
            yield f'<div class="course-output">\n\n{data["text/markdown"]}\n\n</div>'
            continue
        text = output.get("text") or data.get("text/plain") or output.get("evalue", "")
        drawn = book.image(output) or data.get("text/html") or f"<pre>{html.escape(text.rstrip())}</pre>"
        yield fenced(f'<div class="course-output">{drawn}</div>', "{raw} html")
