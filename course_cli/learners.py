"""What each learner has solved or tried, from their folder, zip or notebook. Nothing is run or written."""

import json
import os
import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from glob import glob
from pathlib import Path, PurePosixPath
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from course_utils.errors import CourseError
from course_utils.language import LANGUAGES, messages, tr
from course_utils.paths import EXPORT_MARK

from .own_copy import NAME

MB = 1_000_000
NOTEBOOK_MB, LEARNER_MB = 20, 200  # one notebook, and all of one learner's notebooks
SKIPPED = {"__MACOSX", "__pycache__", "course_utils", "node_modules", "site-packages", "venv"}
NOT_NAMES = {"course", NAME, "tool-calling-course", "notebooks"}  # the learner's name is further up the path
HANDED_IN = re.compile(r"\.(zip|ipynb(\.json|\.txt)?)$", re.I)  # a browser may add an ending to a notebook
CHECK = re.compile(r"""^[^#\n]{0,200}?\bcheck\(\s*(?:name\s*=\s*)?["'](\d+_\w+)["']""", re.M)
DAMAGED = (BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, LookupError, TypeError, AttributeError)
Files = dict[PurePosixPath, Callable[[], IO[bytes]]]  # each file's place, and how to open it


@dataclass
class Learner:
    name: str
    solved: set[str] = field(default_factory=set)
    tried: set[str] = field(default_factory=set)
    problems: list[str] = field(default_factory=list)
    files: int = 0  # the notebooks and marks that were found
    size: int = 0  # the bytes that were read

    @property
    def stuck(self) -> set[str]:
        return self.tried - self.solved

    def skip(self, path: object, why: str | Exception) -> None:
        """A parser's own message could quote the file, so it is not shown."""
        if isinstance(why, OSError):
            why = why.strerror or str(why)
        elif isinstance(why, CourseError):
            why = str(why)
        elif isinstance(why, Exception):
            why = tr("It is damaged, or is not a notebook or a zip.")
        self.problems.append(printable(tr("Not read: {path}. {why}", path=path, why=why)))


def printable(text: str) -> str:
    """Text that is safe for a terminal."""
    spaced = re.sub(r"\s", " ", _text(text))
    return "".join(letter if letter.isprintable() else "?" for letter in spaced)


def gather(folders: Sequence[str]) -> tuple[list[Learner], list[str]]:
    """The learners in order of name, and all that could not be read."""
    paths, nobody = [], Learner("")
    for folder in map(os.path.expanduser, folders):  # a Windows shell leaves * to the program
        found = [folder] if os.path.lexists(folder) else sorted(glob(folder))
        if not found:
            nobody.skip(folder, tr("No such folder or file was found. Lesson numbers go before --class."))
        paths += [Path(os.path.abspath(path)) for path in found]
    if len(folders) == 1 and os.path.isdir(folders[0]) and not (paths[0] / "notebooks").exists():  # a class
        paths = [p for p in sorted(paths[0].iterdir()) if p.name != ".course" and not _is_skipped(p.name)]

    learners, names = [], Counter[str]()
    for path in dict.fromkeys(paths):
        if not os.path.isfile(path):
            name = next(step.name for step in (path, *path.parents) if step.name not in NOT_NAMES)
        elif HANDED_IN.search(path.name):
            name = HANDED_IN.sub("", path.name)
        else:
            if path.suffix.lower() not in (".csv", ".xlsx", ".txt", ".ini", ".db"):  # a roster, or Windows'
                nobody.skip(path, tr("Each learner needs a folder, a zip or a notebook."))
            continue
        name = printable(name).strip()
        names[name] += 1
        learners.append(_read(Learner(name if names[name] == 1 else f"{name} ({names[name]})"), path))
    learners.sort(key=lambda learner: learner.name.casefold())
    return learners, [problem for each in (nobody, *learners) for problem in each.problems]


def _is_skipped(name: str) -> bool:
    return name in SKIPPED or (name.startswith(".") and name != ".course")


def _read(learner: Learner, path: Path) -> Learner:
    if os.path.islink(path):
        learner.skip(path, tr("It is a link, and links are not followed."))
    else:
        files: Files
        root, files = path.parent, {PurePosixPath(path.name): partial(_open, path)}
        if not os.path.isfile(path):
            root, files = path, dict(_walk(learner, path))
        for place, opener in _read_files(learner, root, files).items():
            _read_zip(learner, root / place, opener)
    if not learner.files and not learner.problems:
        learner.skip(path, tr("It holds no notebook of the learner's own."))
    return learner


def _walk(learner: Learner, root: Path) -> Iterator[tuple[PurePosixPath, Callable[[], IO[bytes]]]]:
    waiting, real = [root], Path(os.path.realpath(root))
    while waiting:
        folder = waiting.pop()
        try:
            for path in sorted(folder.iterdir()):
                place = PurePosixPath(*path.relative_to(root).parts)
                if _is_skipped(path.name) and path.name != EXPORT_MARK:
                    continue
                if (target := Path(os.path.realpath(path))) == real / place:  # not a link or a junction
                    if path.is_dir():
                        waiting.append(path)
                    else:
                        yield place, partial(_open, path)
                elif not target.is_relative_to(real) and (os.path.isdir(path) or HANDED_IN.search(path.name)):
                    learner.skip(path, tr("It is a link, and links are not followed."))
        except OSError as error:
            learner.skip(folder, error)


def _open(path: Path) -> IO[bytes]:
    if not path.is_file():  # opening a named pipe would wait for ever
        raise CourseError("It is not a regular file.")
    return open(path, "rb", opener=lambda name, flags: os.open(name, flags | getattr(os, "O_NOFOLLOW", 0)))


def _read_zip(learner: Learner, path: Path, opener: Callable[[], IO[bytes]]) -> None:
    def member(archive: ZipFile, entry: ZipInfo) -> IO[bytes]:
        # With any other method, zipfile does not limit how much it decompresses at once.
        if entry.flag_bits & 1 or entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise CourseError("It has a password or an unusual compression method. Ask for a plain zip.")
        return archive.open(entry)

    try:
        with opener() as file:
            archive = ZipFile(file)
            files: Files = {
                PurePosixPath(name.lstrip("/")): partial(member, archive, entry)
                for entry in archive.infolist()
                if not (name := entry.filename.replace("\\", "/")).endswith("/")
            }
            for place in _read_files(learner, path, files):
                learner.skip(path / place, tr("A zip inside a zip is not opened."))
    except (OSError, CourseError, *DAMAGED) as error:
        learner.skip(path, error)


def _read_files(learner: Learner, root: Path, files: Files) -> Files:
    """Read the marks and notebooks that are the learner's own work, and return the zips among it."""
    others = {place.parent for place in files if place.name in (EXPORT_MARK, "pyvenv.cfg")}
    copies = {folder for place in files for folder in place.parents if folder.name == NAME}
    sources = {copy.with_name("notebooks") for copy in copies if copy.with_name("start.py") in files}
    zips: Files = {}
    for place, opener in files.items():
        exported = "/solved/notebooks/" in f"/{root.name}/{place}"  # even if its hidden mark was lost
        if exported or any(map(_is_skipped, place.parts)) or others.intersection(place.parents):
            continue
        if ".course" in place.parts:
            marks = {(".course", "solved"): learner.solved, (".course", "tried"): learner.tried}
            if (kind := place.parts[-3:-1]) in marks:
                marks[kind].add(_text(place.name))  # type: ignore[index]
                learner.files += 1
        elif place.suffix.lower() == ".zip":
            zips[place] = opener
        elif HANDED_IN.search(place.name) and not sources.intersection(place.parents):
            if learner.size > LEARNER_MB * MB:
                why = tr("The learner's notebooks are larger than {limit} MB in all.", limit=LEARNER_MB)
                learner.skip(root, why)
                return {}
            try:
                _read_notebook(learner, opener)
            except (OSError, CourseError, *DAMAGED) as error:
                learner.skip(root / place, error)
    return zips


def _read_notebook(learner: Learner, opener: Callable[[], IO[bytes]]) -> None:
    """An exercise is known by its check(...) call, so the file's name and the metadata do not matter."""
    with opener() as file:
        content = file.read(NOTEBOOK_MB * MB + 1)
    learner.size += len(content)
    if len(content) > NOTEBOOK_MB * MB:
        raise CourseError("It is larger than {limit} MB.", limit=NOTEBOOK_MB)
    for cell in json.loads(content)["cells"]:
        outputs = cell.get("outputs") or []
        names = CHECK.findall(_text(cell["source"])) if outputs else []
        texts = [_text(output.get("data", {}).get("text/plain", "")) for output in outputs]
        verdicts = list(filter(None, (_verdicts().get(text.partition(":")[0]) for text in texts)))
        if any(output.get("ename") in ("SyntaxError", "IndentationError", "TabError") for output in outputs):
            learner.tried.update(names)  # the cell stopped before its check
        calls = names * len(verdicts) if len(names) == 1 else names  # one call may be in a loop
        for name, verdict in zip(calls, verdicts, strict=False):
            if verdict != "not attempted":
                (learner.solved if verdict == "right" else learner.tried).add(name)
    learner.files += 1


def _text(value: Any) -> str:
    """A string, or a notebook's list of lines, with the Korean letters that macOS splits joined again."""
    return unicodedata.normalize("NFC", "".join(value))


@cache
def _verdicts() -> dict[str, str]:
    """The verdict that each label stands for, in every language."""
    from course_utils.exercises import (
        VERDICTS,  # slow to import, and `course progress` alone does not need it
    )

    labels = {label: verdict for verdict, (label, _) in VERDICTS.items()}
    return {messages(code).get(label, label): labels[label] for code in LANGUAGES for label in labels}
