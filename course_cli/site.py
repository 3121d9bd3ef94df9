"""Build the course as a website, in English and Korean, from the saved notebooks. Nothing is run."""

import json
import re
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from html import unescape
from pathlib import Path

from course_runtime.files import write_whole
from course_utils.errors import CourseError
from course_utils.language import LANGUAGES, speaking, tr

from . import book, layout, notebooks, render, slides
from .book import Book, address

MARK = ".course-site"


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="a new folder, or an earlier site")


def run(args: Namespace) -> int:
    folder, root = args.folder.expanduser().resolve(), notebooks.course_folder()
    if any(folder.is_relative_to(root.resolve() / part) for part in book.PUBLIC):
        raise CourseError(f"{folder} is among the files that the site is made from. Choose another folder.")
    if folder.exists() and not (folder / MARK).exists() and (folder.is_file() or any(folder.iterdir())):
        raise CourseError(f"{folder} holds other files. Name a new or empty folder.")
    files = {".nojekyll": b""}  # GitHub Pages then serves every file as it is
    for language in LANGUAGES:
        with speaking(language):
            files |= _edition(Book(root, language, LANGUAGES))
            files[address("slides", language)] = slides.deck(root, [], language)
    earlier = layout.read_digests(folder / MARK) or {}
    for name, digest in layout.digests(folder, earlier.keys() - files.keys()).items():
        if digest == earlier[name]:  # a page of the earlier site whose source is gone
            (folder / name).unlink()
    write_whole(folder / MARK, json.dumps({name: layout.digest(files[name]) for name in files}, indent=1))
    for name, content in files.items():
        write_whole(folder / name, content)
    print(f"The site is in {folder}. Open index.html there, or put the folder on any web server.")
    return 0


def _edition(pages: Book) -> Iterator[tuple[str, bytes]]:
    lessons = [f"notebooks/{path.name}" for path in notebooks.find()]
    titles, bodies = {}, {}
    for name in ["README.md", *lessons]:
        notebook = pages.read(name)
        titles[name], bodies[name] = notebooks.title(notebook, Path(name).stem), pages.body(name, notebook)
    for name, title, body in pages.texts():
        titles[name], bodies[name] = title, body
    docs = [name for name in titles if re.fullmatch(r"docs/[^/]+\.md", name)]
    docs.sort(key=lambda name: bodies["README.md"].rfind(f'"{address(name)}"'))  # as in its last table

    found = [(pages.link("search", name), titles[name], _words(bodies[name])) for name in titles]
    titles["search"] = tr("Search")
    bodies["search"] = render.template(
        "search.html", pages=found, none=tr("No page has these words.")
    ).decode()
    for name, body in bodies.items():
        menu = {
            caption: [(pages.link(name, each), titles[each], each == name) for each in names]
            for caption, names in {tr("Lessons"): lessons, tr("Docs"): docs}.items()
        }
        bar = {own: pages.link(name, name, code) for code, own in LANGUAGES.items() if code != pages.language}
        bar[tr("Slides")] = pages.link(name, "slides")
        if pages.language != "en" and pages.source(name) == name and name.endswith((".md", ".ipynb")):
            body = f"<p>{tr('This page is in English only.')}</p>{body}"
        search = {"label": titles["search"], "link": pages.link(name, "search")}
        page = pages.page(
            name, titles[name], body, menu=menu, bar=bar, search=search, contents=tr("Contents")
        )
        yield address(name, pages.language), page
    yield from pages.pictures()


def _words(body: str) -> str:
    """The text of a page, for the search."""
    return " ".join(unescape(re.sub("<[^>]*>", "", body.replace("</p>", " "))).split())
