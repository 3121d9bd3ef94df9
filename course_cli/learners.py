"""What each learner has solved or tried, from their folder, zip or notebook. Nothing is run or written."""

import json
import os
import re
import unicodedata
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from course_utils.exercises.project.files import MARKS, Marks

from course_utils.errors import CourseError
from course_utils.exercises import VERDICTS
from course_utils.language import LANGUAGES, messages, tr
from course_utils.paths import EXPORT_MARK

from .own_copy import NAME

MB = 1_000_000
NOTEBOOK_MB, LEARNER_MB = 20, 200  # one notebook, and all of one learner's notebooks
SKIPPED = re.compile(r"\.(?!course$|course-export$).*|__MACOSX|course_utils|node_modules|site-packages")
HANDED_IN = re.compile(r"\.(zip|ipynb(\.json|\.txt)?)$", re.I)  # a browser may add an ending to a notebook
CHECK = re.compile(r"""^[^#\n]{0,200}?\bcheck\(\s*(?:name\s*=\s*)?["'](\d+_\w+)["']""", re.M)
STEP = re.compile(r"""^project\.check\(["'](\d\d)["']\)""", re.M)
DAMAGED = (BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, LookupError, TypeError, AttributeError)
Files = dict[Path, Callable[[], IO[bytes]]]  # each file, and how to open it


@dataclass
class Learner:
    name: str
    solved: set[str] = field(default_factory=set)
    tried: set[str] = field(default_factory=set)
    errors: dict[str, str] = field(default_factory=dict)  # the type of error that stopped an exercise's cell
    marks: Marks | None = None  # of the project
    steps: dict[str, bool] = field(default_factory=dict)  # the project's saved verdicts, by lesson
    problems: list[str] = field(default_factory=list)
    files: int = 0  # the notebooks and marks that were found
    size: int = 0  # the bytes that were read

    @property
    def stuck(self) -> set[str]:
        return self.tried - self.solved

    def skip(self, path: object, why: object) -> None:
        self.problems.append(printable(tr("Not read: {path}. {why}", path=path, why=why)))

    @contextmanager
    def reading(self, path: Path) -> Iterator[None]:
        """Note a failure, and go on. A parser's own message could quote the file, so it is not shown."""
        try:
            yield
        except (OSError, CourseError) as error:
            self.skip(path, getattr(error, "strerror", None) or error)
        except DAMAGED:
            self.skip(path, tr("It is damaged, or is not a notebook or a zip."))


def printable(text: str) -> str:
    """Text that is safe for a terminal, with the Korean letters that macOS splits joined again."""
    text = re.sub(r"\s", " ", unicodedata.normalize("NFC", text))
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def read(name: str, handed_in: Path) -> Learner:
    learner = Learner(name)
    _read_files(learner, dict(_on_disk(learner, handed_in)))
    if not learner.files and not learner.problems:
        learner.skip(handed_in, tr("It holds no notebook of the learner's own."))
    return learner


def _on_disk(learner: Learner, path: Path) -> Iterator[tuple[Path, Callable[[], IO[bytes]]]]:
    with learner.reading(path):
        if path.is_symlink():
            if path.is_dir() or HANDED_IN.search(path.name):
                raise CourseError("It is a link, and links are not followed.")
        elif not path.is_dir():
            yield path, partial(_open, path)
        elif not (path / "pyvenv.cfg").exists():
            for child in sorted(path.iterdir()):
                if not SKIPPED.fullmatch(child.name):
                    yield from _on_disk(learner, child)


def _open(path: Path) -> IO[bytes]:
    if not path.is_file():  # opening a named pipe would wait for ever
        raise CourseError("It is not a regular file.")
    return open(path, "rb", opener=lambda name, flags: os.open(name, flags | getattr(os, "O_NOFOLLOW", 0)))


def _in_zip(path: Path, archive: ZipFile) -> Files:
    def member(entry: ZipInfo) -> IO[bytes]:
        if entry.filename.lower().endswith(".zip"):
            raise CourseError("A zip inside a zip is not opened.")
        # With any other method, zipfile does not limit how much it decompresses at once.
        if entry.flag_bits & 1 or entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise CourseError("It has a password or an unusual compression method. Ask for a plain zip.")
        return archive.open(entry)

    files: Files = {}
    for entry in archive.infolist():
        place = Path(entry.filename.replace("\\", "/").lstrip("/"))
        if not entry.is_dir() and not any(map(SKIPPED.fullmatch, place.parts)):
            files[path / place] = partial(member, entry)
    return files


def _read_files(learner: Learner, files: Files) -> None:
    """Leave out exports, environments, and the originals and backups of the learner's lessons."""
    others = {path.parent for path in files if path.name in (EXPORT_MARK, "pyvenv.cfg")}
    folders = {folder for path in files for folder in path.parents}
    checkouts = {folder for folder in folders if folder / "start.py" in files and folder / NAME in folders}
    originals = {folder / "notebooks" for folder in folders if folder in checkouts or folder.name == "solved"}
    originals |= {folder for folder in folders if folder.name == ".course"}
    for path, opener in files.items():
        if others.intersection(path.parents):
            continue
        if path.match(".course/solved/*") or path.match(".course/tried/*"):
            marks = learner.solved if path.parent.name == "solved" else learner.tried
            marks.add(printable(path.name))
            learner.files += 1
        elif path.match(MARKS):
            with learner.reading(path), opener() as file:
                learner.marks = Marks.parse(file.read(MB))
                learner.files += 1
        elif HANDED_IN.search(path.name) and not originals.intersection(path.parents):
            with learner.reading(path), opener() as file:
                if path.suffix.lower() == ".zip":
                    _read_files(learner, _in_zip(path, ZipFile(file)))
                else:
                    _read_notebook(learner, file)


def _read_notebook(learner: Learner, file: IO[bytes]) -> None:
    """An exercise is known by its check(...) call, so the file's name and the metadata do not matter."""
    if learner.size > LEARNER_MB * MB:
        raise CourseError("The learner's notebooks are larger than {limit} MB in all.", limit=LEARNER_MB)
    content = file.read(NOTEBOOK_MB * MB + 1)
    learner.size += len(content)
    if len(content) > NOTEBOOK_MB * MB:
        raise CourseError("It is larger than {limit} MB.", limit=NOTEBOOK_MB)
    for cell in json.loads(content)["cells"]:
        names, outputs = CHECK.findall("".join(cell["source"])), cell.get("outputs") or []
        texts = ["".join(output.get("data", {}).get("text/plain", "")) for output in outputs]
        verdicts = list(filter(None, map(_verdict, texts)))
        if (step := STEP.search("".join(cell["source"]))) and verdicts and verdicts[0] != "not attempted":
            wrong = any(_verdict(line) == "wrong" for text in texts for line in text.splitlines())
            learner.steps[step[1]] = not wrong
        calls = names * len(verdicts) if len(names) == 1 else names  # one call may be in a loop
        for name, verdict in zip(calls, verdicts, strict=False):
            if verdict != "not attempted":
                (learner.solved if verdict == "right" else learner.tried).add(name)
        if names[len(verdicts) :] and outputs and "ename" in outputs[-1]:  # it stopped before this check
            learner.tried.add(names[len(verdicts)])
            learner.errors[names[len(verdicts)]] = printable(outputs[-1]["ename"][:40])
    learner.files += 1


def _verdict(text: str) -> str:
    """The verdict whose label, in any language, an output starts with."""
    for verdict, (label, _) in VERDICTS.items():
        if text.partition(":")[0] in (messages(code).get(label, label) for code in LANGUAGES):
            return verdict
    return ""
