"""The gettext catalogues: which English belongs in each, keeping them in step, and checking them."""

import re
import tomllib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from io import BytesIO
from pathlib import Path
from string import Formatter

from babel.messages.catalog import Catalog
from babel.messages.pofile import read_po, write_po
from markdown_it import MarkdownIt
from pygraphviz import AGraph

from course_runtime.files import write_whole
from course_utils import pictures
from course_utils.paths import read_text

from . import edition, index, layout, notebooks, translatable

HEADER = "# Model-translated. `course translate` keeps the English in step: see docs/contributing.md."
Units = dict[str, bool]  # each English text, and whether it is prose, as opposed to a message


def sources(root: Path) -> dict[str, Callable[[], Units]]:
    """Each catalogue's name, and the function that lists its English."""
    found: dict[str, Callable[[], Units]] = {}
    for path in notebooks.of_the_course(root):
        found[f"lessons/{path.stem}"] = partial(_lesson, root, path)
    for name in layout.PAGES:
        text = index.fill(name, read_text(root / name), {})
        found[f"docs/{Path(name).stem}"] = partial(_prose, partial(translatable.markdown, text))
    shared = [path for path in root.glob("notebooks/exercises/*.py") if not path.match("lesson_*")]
    found["messages/package"] = partial(_messages, [*root.glob("course_*/**/*.py"), *shared])
    found["messages/project"] = partial(_messages, [*root.glob("notebooks/exercises/project/*.py")])
    found["messages/start"] = partial(_messages, [root / "start.py"])
    return found


def _lesson(root: Path, path: Path) -> Units:
    """The notebook's prose, the labels of its diagrams, its quiz, and the messages of its exercises."""
    units = _prose(partial(edition.lesson, path, language="en"))
    for cell in notebooks.read(path).cells:
        if name := notebooks.notes(cell).get("diagram"):
            units |= _labels(root / f"data/diagrams/{name}.dot")
        if name := notebooks.notes(cell).get("quiz"):
            units |= _questions(root / f"notebooks/exercises/quizzes/{name}.toml")
    return units | _messages(root.glob(f"notebooks/exercises/lesson_{path.stem.partition('_')[0]}.py"))


def _prose(translate: Callable[[translatable.Say], object]) -> Units:
    said: dict[str, str] = {}
    translate(lambda text: said.setdefault(text, text))
    return dict.fromkeys(said, True)


def _messages(paths: Iterable[Path]) -> Units:
    """Sorted, so that moving code does not move a catalogue's entries."""
    texts = [text for path in paths for text in translatable.messages(read_text(path))]
    return dict.fromkeys(sorted(texts), False)


def _labels(path: Path) -> Units:
    graph = AGraph(string=read_text(path))
    labels = [graph.graph_attr["comment"], *(each["label"] for each in pictures.labelled(graph))]
    return dict.fromkeys(filter(None, labels), False)


def _questions(path: Path) -> Units:
    texts = []
    for question in tomllib.loads(read_text(path))["question"]:
        texts += [question["ask"], *(each[key] for each in question["choice"] for key in ("say", "why"))]
    return {text: False for text in texts if not translatable.NO_WORDS.fullmatch(text)}


def load(file: Path) -> Catalog:
    return read_po(BytesIO(read_text(file).encode())) if file.exists() else Catalog()


def update(file: Path, units: Iterable[str]) -> None:
    """Add new English and drop the old. A changed line keeps its translation, marked fuzzy."""
    catalogue, template = load(file), Catalog()
    for unit in units:
        template.add(unit)
    catalogue.update(template)
    save(file, catalogue)


def save(file: Path, catalogue: Catalog) -> None:
    for message in catalogue:
        message.flags &= {"fuzzy"}  # Babel takes any % or { for a placeholder
        # Babel reads the old English that it wrote after `#|` back as a translator's comment.
        message.user_comments = [line for line in message.user_comments if not line.startswith("|")]
        if not message.fuzzy:
            message.previous_id = []
    written = BytesIO()
    write_po(written, catalogue, width=0, omit_header=True, ignore_obsolete=True, include_previous=True)
    head = f'{HEADER}\nmsgid ""\nmsgstr "Content-Type: text/plain; charset=utf-8\\n"\n\n'
    write_whole(file, (head + written.getvalue().decode()).rstrip() + "\n")


def problems(file: Path, units: Units) -> Iterator[str]:
    """Each translation that is missing, stale, unused or broken."""
    entries = {str(message.id): message for message in load(file) if message.id}
    yield from (f"unused: {english}" for english in entries.keys() - set(units))
    for english, prose in units.items():
        if english not in entries or not entries[english].string:
            yield f"missing: {english}"
        elif entries[english].fuzzy:
            yield f"stale (fuzzy): {english}"
        elif why := fault(english, str(entries[english].string), prose=prose):
            yield f"{why}: {english}"


def fault(english: str, text: str, *, prose: bool) -> str:
    """What a translation has broken, if anything."""
    if not prose:
        return "" if _fields(english) == _fields(text) else "different placeholders"
    if "\n" in text:
        return "more than one line"
    if sorted(re.findall(r"\]\(([^)]*)", english)) != sorted(re.findall(r"\]\(([^)]*)", text)):
        return "different link targets"
    if english.startswith("|") and english.count("|") != text.count("|"):
        return "different table columns"
    before, after = (_drawn(each) for each in (english, text))
    if after.count("*") > before.count("*"):  # as in **도구(tool)**를, where ** has to touch a letter
        return "emphasis that Markdown does not close"
    return "two ~, which strike out the text between" if after.count("~") > max(1, before.count("~")) else ""


def _fields(text: str) -> list[str]:
    try:
        named = {f"{{{name}!{how}:{spec}}}" for _, name, spec, how in Formatter().parse(text) if name}
    except ValueError:  # a lone brace, which is fine only where there is nothing to fill in
        named = set(re.findall("[{}]", text))
    return sorted([*named]) + re.findall(r"%[sd]", text)


def _drawn(text: str) -> str:
    (line,) = MarkdownIt().parseInline(text)
    return "".join(token.content for token in line.children or [] if token.type == "text")
