"""Reading `.env` with python-dotenv, and finding the settings that were meant for it but are not read."""

import io
import logging
import os
import re
from collections.abc import Collection, Iterator
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path

from dotenv import dotenv_values

from ..errors import CourseError
from ..language import speaking, tr
from ..paths import read_text, upward

STRAYS = (".env", ".env.txt", ".env.example", ".env.local", "env", "env.txt", "env.example")
# Names that other tutorials use. They are too far from ours to be found by spelling.
OTHER_NAMES = {
    **dict.fromkeys(["MODEL", "MODEL_NAME", "OLLAMA_MODEL", "OPENAI_MODEL"], "COURSE_MODEL"),
    **dict.fromkeys(["OLLAMA_URL", "OLLAMA_BASE_URL", "OLLAMA_API_BASE"], "OLLAMA_HOST"),
    **dict.fromkeys(["OPENAI_URL", "OPENAI_API_URL", "OPENAI_API_BASE"], "OPENAI_BASE_URL"),
    "OPENAI_KEY": "OPENAI_API_KEY",
    "TAVILY_KEY": "TAVILY_API_KEY",
}


@dataclass
class EnvFile:
    path: Path | None = None
    values: dict[str, str] = field(default_factory=dict)
    skipped: list[str] = field(default_factory=list)  # a warning for each line that is not read


def nearest() -> Path | None:
    return next((folder / ".env" for folder in upward() if (folder / ".env").is_file()), None)


def read(path: Path, ours: Collection[str], stale: Collection[str] = ()) -> EnvFile:
    """Other programs may share the file, so a bad line is an error only if it is about one of `ours`.

    `stale` names the variables that came from an earlier reading. `${NAME}` must not see those.
    """
    if path.stat().st_size > 100_000:
        raise CourseError("{path} is over 100 kB, too large for a settings file.", path=path)
    text = read_text(path, errors="replace")  # settings are ASCII, so an old code page harms only comments
    parsed, unparsed = _parse(text, stale)
    good = {
        name: (value or "").strip()
        for name, value in parsed.items()
        if re.fullmatch(r"\w+" if value is None else r"[\w.-]+", name, re.ASCII)
    }
    file = EnvFile(path, {name: value for name, value in good.items() if value})
    # On the first reading, the language that this file chooses is not in the environment yet.
    language = file.values.get("COURSE_LANG") if ours and not os.environ.get("COURSE_LANG") else None
    with speaking(language) if language else nullcontext():
        file.skipped += _skipped(path, text, good, parsed.keys() - good.keys(), unparsed, ours)
    return file


def _skipped(
    path: Path, text: str, good: Collection[str], odd: set[str], unparsed: set[object], ours: Collection[str]
) -> Iterator[str]:
    """A warning for each line that is not read. A mistake in one of `ours` raises an error."""
    pending = False
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        pending = pending or number in unparsed  # python-dotenv counts from the blank lines before it
        if not line.strip():
            continue
        where, start = tr("Line {number} of {path}", number=number, path=path), re.split("[=#]", line)[0]
        name = start.strip().removeprefix("export ").strip()
        if pending or line.lstrip().removeprefix("export ").startswith(tuple(odd)):
            if any(known in start.upper() for known in ours):
                raise CourseError("{line} is not of the form NAME=value.", line=where)
            yield tr("{line} is not of the form NAME=value, so it is not read.", line=where)
        elif name in good and name not in ours:
            guess = _close(name, ours)
            if guess.startswith("COURSE_") or guess == name.upper():
                raise CourseError(
                    "{line}: there is no setting called {name}. Did you mean {guess}?",
                    line=where,
                    name=name,
                    guess=guess,
                )
            if name.upper().startswith("COURSE_"):
                yield tr("{line}: the course has no setting called {name}.", line=where, name=name)
        pending = False


def _parse(text: str, stale: Collection[str]) -> tuple[dict[str, str | None], set[object]]:
    """What python-dotenv reads, and the lines that it would otherwise log at every reading."""
    unparsed: set[object] = set()

    def note(record: logging.LogRecord) -> bool:
        unparsed.update(record.args or ())
        return False

    log = logging.getLogger("dotenv.main")
    log.addFilter(note)
    hidden = {name: os.environ.pop(name) for name in stale if "${" + name in text}
    try:
        return dotenv_values(stream=io.StringIO(text, newline=None)), unparsed
    finally:
        os.environ.update(hidden)
        log.removeFilter(note)


def _close(name: str, ours: Collection[str]) -> str:
    return "".join(get_close_matches(name.upper(), list(ours), n=1, cutoff=0.87))


def near_misses(file: EnvFile, ours: Collection[str]) -> Iterator[tuple[str, str]]:
    """Each variable that looks like one of `ours` that is not set, and the one that it looks like."""
    for name in sorted({*os.environ, *file.values} - {*ours}):
        meant = (name in file.values and OTHER_NAMES.get(name.upper())) or _close(name, ours)
        if meant and not os.environ.get(meant, "").strip():
            yield name, meant


def strays(ours: Collection[str]) -> Iterator[str]:
    """A warning for each file that looks like `.env`, and whose settings are not in use."""
    used = nearest()
    for path in (folder / name for folder in upward() for name in STRAYS):
        with suppress(CourseError, OSError):  # a file called env can be anything
            if path == used or not path.is_file():
                continue
            if path.name == ".env.txt":
                yield tr("{path} is not read. Rename it to .env, with no .txt.", path=path)
                continue
            values = {name: value for name, value in read(path, ()).values.items() if name in ours}
            if path.name == ".env":  # the nearer file may differ on purpose
                lost = [name for name in values if name not in os.environ]
            else:
                lost = [name for name in values if os.environ.get(name) != values[name]]
            if lost:
                fix = (
                    tr("Put that in {path}.", path=used)
                    if used
                    else tr("Copy the file to .env, with a dot at the start.")
                )
                yield tr(
                    "{path} sets {names}, but that file is not read. {fix}",
                    path=path,
                    names=", ".join(lost),
                    fix=fix,
                )
