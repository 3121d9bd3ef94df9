"""Reading `.env` with python-dotenv's parser, and finding the lines and files that are not read."""

import io
import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path

from dotenv.parser import parse_stream
from dotenv.variables import parse_variables

from ..errors import CourseError
from ..language import msg, tr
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
NOT_A_SETTING = msg("Line {number} of {path} is not of the form NAME=value, so it is not read.")
ESCAPED = msg(
    "Line {number} of {path}: {name} is not read, because in double quotes a backslash starts an escape "
    "sequence, such as \\t for a tab. Remove the quotes, or write / in place of each \\."
)


@dataclass
class EnvFile:
    path: Path | None = None
    values: dict[str, str] = field(default_factory=dict)
    unread: dict[int, tuple[str, str]] = field(default_factory=dict)  # line number -> the name in it, and why

    def problems(self, among: Collection[str] | None = None) -> list[str]:
        """What is wrong with each unread line, or with each that is about one of these settings."""
        return [
            tr(why, number=number, path=self.path, name=name)
            for number, (name, why) in self.unread.items()
            if among is None or any(known in name.upper() for known in among)
        ]


def nearest() -> Path | None:
    return next((folder / ".env" for folder in upward() if (folder / ".env").is_file()), None)


def read(path: Path, ours: Collection[str], environment: Mapping[str, str]) -> EnvFile:
    """`${NAME}` is looked up in the lines above it, and then in `environment`."""
    if path.stat().st_size > 100_000:
        raise CourseError("{path} is over 100 kB, too large for a settings file.", path=path)
    text = read_text(path, errors="replace")  # settings are ASCII, so an old code page harms only comments
    file = EnvFile(path)
    for name, value, original, failed in parse_stream(io.StringIO(text, newline=None)):
        line = original.string.lstrip()
        number = original.line + original.string.removesuffix(line).count("\n")  # less the empty lines above
        if failed or (name and not re.fullmatch(r"\w+" if value is None else r"[\w.-]+", name, re.ASCII)):
            is_path = re.match(r'\w+ *= *"\w:\\', line)  # in "D:\models\", the last quote is escaped
            file.unread[number] = line.partition("=")[0], ESCAPED if is_path else NOT_A_SETTING
        elif name and value and re.search(r"[\a-\r]", value) and (name in ours or value[1:2] == ":"):
            file.unread[number] = name, ESCAPED  # another program's value may have lines, but no path has
        elif name:
            known = {**environment, **file.values}
            file.values[name] = "".join(part.resolve(known) for part in parse_variables(value or "")).strip()
    file.values = {name: value for name, value in file.values.items() if value}
    return file


def near_misses(file: EnvFile, ours: Collection[str]) -> Iterator[tuple[str, str]]:
    """Each variable that looks like one of `ours` that is not set, and the one that it looks like."""
    for name in sorted({*os.environ, *file.values} - {*ours}):
        close = "".join(get_close_matches(name.upper(), list(ours), n=1, cutoff=0.87))
        meant = OTHER_NAMES.get(name.upper(), close) if name in file.values else close
        if meant and not os.environ.get(meant, "").strip():
            yield name, meant


def strays(ours: Collection[str]) -> Iterator[str]:
    """A warning for each file that looks like `.env`, and whose settings are not in use."""
    used = nearest()
    fix = (
        tr("Put that in {path}.", path=used)
        if used
        else tr("Copy the file to .env, with a dot at the start.")
    )
    for path in (folder / name for folder in upward() for name in STRAYS):
        with suppress(CourseError, OSError):  # a file called env can be anything
            if path == used or not path.is_file():
                continue
            if path.name == ".env.txt":
                yield tr("{path} is not read. Rename it to .env, with no .txt.", path=path)
                continue
            values = read(path, ours, os.environ).values
            lost = [name for name in values if name in ours and os.environ.get(name) != values[name]]
            if path.name == ".env":  # the nearer file may differ on purpose
                lost = [name for name in lost if name not in os.environ]
            if lost:
                names = ", ".join(lost)
                yield tr(
                    "{path} sets {names}, but that file is not read. {fix}", path=path, names=names, fix=fix
                )
