"""The ways in which programs differ: how they name things, describe tools and word results."""

import json
import re
from dataclasses import dataclass
from random import Random
from typing import Any

from pydantic.alias_generators import to_camel, to_pascal

SNAKE_CASE = re.compile(r"\b[a-z]+(?:_[a-z]+)+\b")
NAMINGS = ["snake"] * 5 + ["camel", "camel", "pascal", "kebab", "prefix"]
FORMATS = ["json"] * 5 + ["compact", "python", "wrapped", "lines", "prose"]
NO_MATCH = [
    "[]",
    "No results.",
    '{"results": [], "count": 0}',
    "Nothing found for {asked}.",
    "Error: no record has {asked}.",
    "No match for {asked}.",
    '{"error": "not found"}',
]
ERRORS = [
    "Error: {reason}",
    "{reason}",
    '{"error": "{reason}"}',
    "Error: {reason}\n Please fix your mistakes.",
]
SUCCESSES = [
    "OK",
    "Done.",
    '{"ok": true}',
    '{"status": "success"}',
    "Saved: {sent}",
    "{sent}",
    "Changed: {sent}",
]
SYSTEM_PROMPTS = [""] * 9 + [
    "You are a helpful assistant.",
    "Use the tools when you need them. Keep your answers short.",
    "You help our staff with their daily work. Do not invent facts.",
    "Answer in the user's language.",
]


@dataclass
class Style:
    naming: str
    format: str
    no_match: str
    error: str
    success: str
    type_first: bool  # schemas as people write them, and not in Pydantic's order
    nullable: bool  # an optional argument as Pydantic describes `str | None = None`

    @classmethod
    def draw(cls, random: Random) -> "Style":
        wordings = (random.choice(each) for each in (NAMINGS, FORMATS, NO_MATCH, ERRORS, SUCCESSES))
        naming, format, no_match, error, success = wordings
        return cls(naming, format, no_match, error, success, random.random() < 0.4, random.random() < 0.25)

    def rename(self, source: str, domain: str) -> str:
        """A scenario's text, with the names of its tools and fields in this style."""
        tools = re.findall(r"^tool (\w+)", source, re.M)

        def renamed(found: re.Match[str]) -> str:
            name = found[0]
            if self.naming == "camel":
                return to_camel(name)
            others = {
                "pascal": to_pascal(name),
                "kebab": name.replace("_", "-"),
                "prefix": f"{domain}_{name}",
            }
            return others.get(self.naming, name) if name in tools else name

        return SNAKE_CASE.sub(renamed, source)

    def schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        properties = {}
        for name, each in schema["properties"].items():
            if self.type_first:
                each = {"type": each["type"]} | each
            elif self.nullable and name not in schema.get("required", []):
                each = {"anyOf": [each, {"type": "null"}], "default": None}
            properties[name] = each
        return ({"type": "object"} if self.type_first else {}) | schema | {"properties": properties}

    def rows(self, rows: list[dict[str, Any]]) -> str:
        value = rows[0] if len(rows) == 1 else rows
        match self.format:
            case "compact":
                return json.dumps(rows, ensure_ascii=False, separators=(",", ":"))
            case "python":
                return repr(value)
            case "wrapped":
                return _json({"data": value})
            case "lines":
                return "\n".join(" | ".join(f"{k}: {v}" for k, v in row.items()) for row in rows)
            case "prose":
                return " ".join(f"Found one with {_in_words(row)}." for row in rows)
        return _json(value)

    def nothing(self, arguments: dict[str, Any]) -> str:
        return self.no_match.replace("{asked}", _in_words(arguments) or "that request")

    def failure(self, reason: str) -> str:
        return self.error.replace("{reason}", reason)

    def confirmation(self, arguments: dict[str, Any]) -> str:
        return self.success.replace("{sent}", _json(arguments))


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _in_words(row: dict[str, Any]) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {value!r}" for name, value in row.items())
