"""The reference model's Modelfile for Ollama: what it says, and whether Ollama serves just that."""

import hashlib
import json
import re
from typing import Any

from course_utils.errors import CourseError
from course_utils.paths import command, data_path, read_text
from course_utils.providers import ollama_server

SMALL, FILE = "course-smollm3", "Modelfile.smollm3"
_TEMPLATE = re.compile(r'^TEMPLATE """(.*?)"""', re.MULTILINE | re.DOTALL)


def is_ours(name: str) -> bool:
    return name.removesuffix(":latest") == SMALL


def text() -> str:
    """The file with LF line ends, however it was checked out."""
    return read_text(data_path(FILE)).replace("\r\n", "\n")


def read() -> tuple[str, dict[str, Any]]:
    """The template and the parameters, in the form that Ollama's API takes."""
    if not (block := _TEMPLATE.search(text())):
        raise CourseError('{path} has no TEMPLATE """...""" block.', path=data_path(FILE))
    lines = re.findall(r"^PARAMETER[ \t]+(.*)", _TEMPLATE.sub("", text()), re.MULTILINE)
    return block[1], _parameters("\n".join(lines))


def is_current() -> bool:
    """Whether Ollama has the model, with this file's template and parameters."""
    served = ollama_server.show(SMALL)
    return served is not None and (served.template, _parameters(served.parameters or "")) == read()


def served_digest(name: str) -> str | None:
    """The Modelfile's digest, for the model that is built from it."""
    if not is_ours(name):
        return None
    if not is_current():
        raise CourseError(
            "{name} was built from another Modelfile. Run `{command}`.",
            name=name,
            command=command("pull small"),
        )
    return hashlib.sha256(text().encode()).hexdigest()


def _parameters(lines: str) -> dict[str, Any]:
    """Read `name value` lines, as a Modelfile and Ollama's /api/show both write them."""
    found: dict[str, Any] = {}
    for name, written in re.findall(r"^(\w+)[ \t]+(.*\S)", lines, re.MULTILINE):
        try:
            value = json.loads(written)
        except ValueError:  # quotes are optional
            value = written
        found[name] = [*found.get(name, []), str(value)] if name == "stop" else value
    return found
