"""The Modelfiles of the course's own Ollama models: what each says, and whether Ollama serves just that."""

import hashlib
import json
import re
from typing import Any

from course_utils.errors import CourseError
from course_utils.paths import command, data_path, read_text
from course_utils.providers import ollama_server

SMALL = "course-smollm3"  # the reference model
REFERENCE = "course-smollm2"  # that of the first set of recordings. Released callers name no model.
FILES = {SMALL: "Modelfile.smollm3", REFERENCE: "Modelfile"}

_TEMPLATE = re.compile(r'^TEMPLATE """(.*?)"""', re.MULTILINE | re.DOTALL)


def ours(name: str) -> str | None:
    """The plain name of a model that the course builds, or None for any other."""
    return plain if (plain := name.removesuffix(":latest")) in FILES else None


def text(model: str = REFERENCE) -> str:
    """The file with LF line ends, however it was checked out."""
    return read_text(data_path(FILES[model])).replace("\r\n", "\n")


def digest(model: str = REFERENCE) -> str:
    return hashlib.sha256(text(model).encode()).hexdigest()


def template(model: str = REFERENCE) -> str:
    if not (block := _TEMPLATE.search(text(model))):
        raise CourseError('{path} has no TEMPLATE """...""" block.', path=data_path(FILES[model]))
    return block[1]


def parameters(model: str = REFERENCE) -> dict[str, Any]:
    """The PARAMETER lines, in the form that Ollama's API takes."""
    lines = re.findall(r"^PARAMETER[ \t]+(.*)", _TEMPLATE.sub("", text(model)), re.MULTILINE)
    return _parameters("\n".join(lines))


def is_current(model: str = REFERENCE) -> bool:
    """Whether Ollama has the model, with its file's template and parameters."""
    served = ollama_server.show(model)
    if served is None:
        return False
    return served.template == template(model) and _parameters(served.parameters or "") == parameters(model)


def served_digest(name: str) -> str | None:
    """The Modelfile's digest, for a model that is built from one."""
    if not (model := ours(name)):
        return None
    if not is_current(model):
        raise CourseError(
            "{name} was built from another Modelfile. Run `{command}`.",
            name=name,
            command=command("pull small"),
        )
    return digest(model)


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
