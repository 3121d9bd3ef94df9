"""Cases with expected calls: what one holds, what meets it, and reading a file of them."""

import json
import re
from collections.abc import Iterator
from itertools import islice, product
from pathlib import Path
from typing import Any
from unicodedata import normalize

import jsonschema
from pydantic import Field, model_validator

from course_runtime.errors import Invalid
from course_runtime.schemas import declares, validator_of
from course_runtime.worlds import ExpectedCall, Strict

from ..errors import CourseError, shorten
from ..language import msg, tr
from ..paths import data_path
from . import files

MAX_TRIES = 200  # combinations of an argument's any_of lists that are tried against its schema


class ToolSchema(Strict):
    name: str = Field(min_length=1)
    description: str = ""
    parameters: dict[str, Any] = {"type": "object", "properties": {}}
    strict: bool | None = Field(None, exclude_if=lambda strict: strict is None)

    @model_validator(mode="before")
    @classmethod
    def _unwrap(cls, tool: Any) -> Any:
        """OpenAI writes `"type": "function"` beside a tool's fields, or puts them under `"function"`."""
        if not isinstance(tool, dict) or tool.get("type") != "function":
            return tool
        inner = tool["function"] if isinstance(tool.get("function"), dict) else {}
        fields = tool | inner | {"type": None, "function": None}
        return {name: value for name, value in fields.items() if value is not None}


class Case(Strict):
    id: str = ""
    split: str = "test"
    category: str = "other"
    question: str = Field(min_length=1)
    calls: list[ExpectedCall]
    tools: list[ToolSchema] = Field(min_length=1)

    @model_validator(mode="after")
    def _can_be_met(self) -> "Case":
        """A case that no valid call can meet would be scored against the model."""
        declared = {tool.name: tool.parameters for tool in self.tools}
        for name, schema in declared.items():
            if not isinstance(schema.get("properties", {}), dict):
                raise Invalid("the properties of the tool {name} must be an object", name=name)
        for call in self.calls:
            if call.name not in declared:
                raise Invalid("it expects a call to {tool}, which is not among its tools", tool=call.name)
            for name, wanted in call.args.items():
                _require_possible(call.name, declared[call.name], name, wanted)
        return self

    @property
    def schemas(self) -> list[dict[str, Any]]:
        """The tools, as `bind_tools` takes them."""
        return [tool.model_dump() for tool in self.tools]


def same_value(wanted: Any, got: Any) -> bool:
    """Text is compared in NFC, without its case. `{"any_of": [...]}` lists several right values."""
    if isinstance(wanted, dict) and "any_of" in wanted:
        return any(same_value(option, got) for option in wanted["any_of"])
    if isinstance(wanted, str) and isinstance(got, str):
        return normalize("NFC", wanted).strip().casefold() == normalize("NFC", got).strip().casefold()
    if isinstance(wanted, list) and isinstance(got, list):
        return len(wanted) == len(got) and all(map(same_value, wanted, got))
    if isinstance(wanted, dict) and isinstance(got, dict):
        wanted, got = ({normalize("NFC", name): item for name, item in d.items()} for d in (wanted, got))
        return wanted.keys() == got.keys() and all(same_value(wanted[name], got[name]) for name in wanted)
    return wanted == got and isinstance(wanted, bool) == isinstance(got, bool)


def _right_values(wanted: Any) -> list[Any]:
    """The plain values that an expected one stands for, up to MAX_TRIES. A malformed any_of raises."""
    values: Any = [wanted]
    if isinstance(wanted, list):
        values = map(list, product(*map(_right_values, wanted)))
    elif isinstance(wanted, dict):
        misspelt = len(wanted) == 1 and re.fullmatch(r"(?i)\W?(any|one)[-_ ]?of", next(iter(wanted)))
        if "any_of" in wanted or misspelt:
            options = wanted.get("any_of")
            if len(wanted) > 1 or not options or not isinstance(options, list):
                written = shorten(json.dumps(wanted, ensure_ascii=False), 80)
                raise Invalid(
                    'write several right values as {{"any_of": ["a", "b"]}}, not as {written}',
                    written=written,
                )
            values = [value for option in options for value in _right_values(option)]
        else:
            rows = product(*map(_right_values, wanted.values()))
            values = (dict(zip(wanted, row, strict=True)) for row in rows)
    return list(islice(values, MAX_TRIES))


def _enum(validator: Any, allowed: list[Any], value: Any, schema: Any) -> Iterator[Exception]:
    if not any(same_value(value, option) for option in allowed):
        yield jsonschema.ValidationError(f"{value!r} is not one of {allowed!r}")


def _const(validator: Any, only: Any, value: Any, schema: Any) -> Iterator[Exception]:
    return _enum(validator, [only], value, schema)


def _pattern(validator: Any, form: str, value: Any, schema: Any) -> Iterator[Exception]:
    if isinstance(value, str) and not re.search(form, normalize("NFC", value).strip(), re.IGNORECASE):
        yield jsonschema.ValidationError(f"{value!r} does not match {form!r}")


def _require_possible(tool: str, schema: dict[str, Any], name: str, wanted: Any) -> None:
    """Some right value of this argument must fit its schema. Text is read as scoring reads it."""
    if not declares(schema, name):
        raise Invalid("the tool {tool} has no argument called {argument}", tool=tool, argument=name)
    values = _right_values(wanted)
    validator = validator_of(schema, enum=_enum, const=_const, pattern=_pattern)
    if not validator or len(values) == MAX_TRIES:
        return
    argument = validator.evolve(schema=schema.get("properties", {}).get(name, {}))
    faults: list[Any] = [next(argument.iter_errors(value), None) for value in values]
    if all(faults):
        why = shorten(faults[0].message, 200)
        raise Invalid(
            "the schema of {tool} rejects the expected {name}: {reason}", tool=tool, name=name, reason=why
        )


def load_cases(path: Path | str | None = None) -> list[Case]:
    """The cases of a file that holds JSON Lines or one JSON array, or the course's own."""
    path = Path(path) if path else data_path("eval/cases.jsonl")
    text = files.read(path)
    if text.lstrip().startswith("["):
        unit, place = "case", msg("Case {number} of {path}")
        entries = dict(enumerate(files.parse(text, path), 1))
    else:
        unit, place = "line", msg("Line {number} of {path}")
        lines = enumerate(text.split("\n"), 1)
        entries = {number: files.parse(line.strip(), path, number) for number, line in lines if line.strip()}
    if not entries:
        raise CourseError("{path} holds no cases.", path=path)
    cases = []
    for number, entry in entries.items():
        case = files.validated(Case, entry, tr(place, number=number, path=path))
        case.id = case.id or f"{unit} {number}"
        cases.append(case)
    return cases
