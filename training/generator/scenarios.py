"""Reading a scenario file: one domain's tools, and stories of their use. ../README.md has the format."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

TYPES = {"str": "string", "int": "integer", "num": "number", "bool": "boolean"}
TOOL = re.compile(r"([\w-]+)\((.*?)\) (.+)")
ARGUMENT = re.compile(r'(\w+)(\?)?(?:: (\[\{.*?\}\]|[^ ,]+))?(?: "(.*?)")?(?:, |$)')
NEXT_FIELD = re.compile(r", (?=\w+=)")

Line = tuple[str, str]  # its first word, and the rest


@dataclass
class Story:
    skills: list[str]
    paths: list[list[Line]] = field(default_factory=lambda: [[]])  # the main path, then each branch


@dataclass
class Scenario:
    system: str = ""
    tools: list[dict[str, Any]] = field(default_factory=list)
    stories: list[Story] = field(default_factory=list)


def sources(folder: str) -> dict[str, str]:
    """The text of each scenario in `scenarios` or `corrections`, by its domain."""
    paths = sorted((Path(__file__).parent.parent / folder).glob("*.txt"))
    return {path.stem: path.read_text(encoding="utf-8") for path in paths}


def parse(text: str) -> Scenario:
    scenario = Scenario()
    for line in filter(str.strip, text.splitlines()):
        word, _, rest = line.lstrip("- ").partition(" ")
        if word == "system":
            scenario.system = rest
        elif word == "tool":
            scenario.tools.append(_tool(rest))
        elif word == "#":
            scenario.stories.append(Story(rest.split()))
        else:
            paths = scenario.stories[-1].paths
            if line.startswith("- "):
                paths.append(list(paths[0]))
            paths[-1 if line.startswith(("- ", "  ")) else 0].append((word, rest))
    return scenario


def _tool(text: str) -> dict[str, Any]:
    if not (found := TOOL.fullmatch(text)):
        raise ValueError(f"This is not NAME(ARGUMENTS) DESCRIPTION: {text}")
    return {"name": found[1], "description": found[3], "parameters": _object(found[2])}


def _object(arguments: str) -> dict[str, Any]:
    if ARGUMENT.sub("", arguments):
        raise ValueError(f"These arguments cannot be read: {arguments}")
    properties, required = {}, []
    for name, optional, kind, description in ARGUMENT.findall(arguments):
        properties[name] = ({"description": description} if description else {}) | _schema(kind or "str")
        required += [] if optional else [name]
    return {"properties": properties, **({"required": required} if required else {}), "type": "object"}


def _schema(kind: str) -> dict[str, Any]:
    if kind.startswith("["):
        return {"items": _schema(kind[1:-1]), "type": "array"}
    if kind.startswith("{"):
        return _object(kind[1:-1])
    if "|" in kind:
        return {"enum": kind.split("|"), "type": "string"}
    return {"type": TYPES[kind]}


def fields(text: str, properties: dict[str, Any] | None = None) -> dict[str, Any]:
    """`a=1, b=two` as a dict. A value is JSON if it can be, unless its schema asks for a string."""
    found: dict[str, Any] = {}
    for pair in NEXT_FIELD.split(text) if text else []:
        name, value = pair.split("=", 1)
        found[name] = value
        if (properties or {}).get(name, {}).get("type") != "string":
            with suppress(ValueError):
                found[name] = json.loads(value)
    return found
