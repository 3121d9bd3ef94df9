"""Cases with expected calls: what one holds, what meets it, and reading a file of them."""

import json
import re
from collections.abc import Iterator
from itertools import islice, product
from pathlib import Path
from typing import Any
from unicodedata import normalize

import jsonschema
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from ..errors import CourseError, shorten
from ..extras.schemas import validator_of
from ..language import tr
from ..paths import data_path, read_text

MAX_BYTES = 5_000_000
MAX_TRIES = 200  # combinations of an argument's any_of lists that are tried against its schema


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class ToolSchema(Strict):
    name: str = Field(min_length=1)
    description: str = ""
    parameters: dict[str, Any] = {"type": "object", "properties": {}}
    strict: bool | None = Field(None, exclude_if=lambda strict: strict is None)

    @model_validator(mode="before")
    @classmethod
    def _unwrap(cls, tool: Any) -> Any:
        """OpenAI writes `"type": "function"` beside a tool's fields, or puts them under `"function"`."""
        if isinstance(tool, dict) and tool.get("type") == "function":
            inner = tool["function"] if isinstance(tool.get("function"), dict) else {}
            fields = (tool | inner).items()
            return {
                name: value
                for name, value in fields
                if name not in ("type", "function") and value is not None
            }
        return tool


class ExpectedCall(Strict):
    name: str
    args: dict[str, Any] = {}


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
                raise ValueError(tr("the properties of the tool {name} must be an object", name=name))
        for call in self.calls:
            if call.name not in declared:
                raise ValueError(
                    tr("it expects a call to {tool}, which is not among its tools", tool=call.name)
                )
            if unknown := call.args.keys() - set(declared[call.name].get("properties", {})):
                raise ValueError(
                    tr(
                        "the tool {tool} has no argument called {argument}",
                        tool=call.name,
                        argument=min(unknown),
                    )
                )
            for name, wanted in call.args.items():
                if fault := _refusal(declared[call.name], name, wanted):
                    raise ValueError(
                        tr(
                            "the schema of {tool} rejects the expected {name}: {reason}",
                            tool=call.name,
                            name=name,
                            reason=fault,
                        )
                    )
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
                raise ValueError(
                    tr(
                        'write several right values as {{"any_of": ["a", "b"]}}, not as {written}',
                        written=written,
                    )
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


def _refusal(schema: dict[str, Any], name: str, wanted: Any) -> str | None:
    """Why no right value of this argument fits its schema, if none does. Text is read as scoring reads it."""
    values = _right_values(wanted)
    validator = validator_of(schema, enum=_enum, const=_const, pattern=_pattern)
    if not validator or len(values) == MAX_TRIES:
        return None
    argument = validator.evolve(schema=schema["properties"][name])
    faults: list[Any] = [next(argument.iter_errors(value), None) for value in values]
    return shorten(faults[0].message, 200) if all(faults) else None


def load_cases(path: Path | str | None = None) -> list[Case]:
    """The cases of a file that holds JSON Lines or one JSON array, or the course's own."""
    path = Path(path) if path else data_path("eval/cases.jsonl")
    if not path.is_file():
        raise CourseError("There is no file {path}.", path=path)
    if path.stat().st_size > MAX_BYTES:
        raise CourseError("{path} is over the limit of {limit} MB.", path=path, limit=MAX_BYTES // 1_000_000)
    cases = []
    for name, place, entry in _entries(path):
        try:
            case = Case.model_validate(entry)
        except RecursionError:
            cause = tr("nested too deeply")
        except ValidationError as error:
            fault = error.errors()[0]
            where = ".".join(map(str, fault["loc"])) or tr("the case")
            cause = f"{where}: {fault['msg'].removeprefix('Value error, ')}"
        else:
            cases.append(case.model_copy(update={"id": case.id or name}))
            continue
        raise CourseError(f"{place}: {cause}.")
    if not cases:
        raise CourseError("{path} holds no cases.", path=path)
    return cases


def _entries(path: Path) -> Iterator[tuple[str, str, Any]]:
    """Each case's default id, the words that say where it is, and its plain data."""
    table = CourseError(
        "{path} looks like a CSV file or a spreadsheet. Write the cases as JSON Lines.", path=path
    )
    try:
        text = read_text(path).replace("\r\n", "\n").replace("\r", "\n")
    except CourseError:
        if path.suffix.lower() in (".csv", ".tsv", ".xls", ".xlsx"):  # saving it as UTF-8 would not help
            raise table from None
        raise
    if re.match(r"\s*[\w\"][^\n{]*[,;\t]", text):
        raise table
    if text.lstrip().startswith("["):
        for number, entry in enumerate(_parse(text, path), 1):
            yield f"case {number}", tr("Case {number} of {path}", number=number, path=path), entry
        return
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            yield (
                f"line {number}",
                tr("Line {number} of {path}", number=number, path=path),
                _parse(line.strip(), path, number),
            )


def _parse(text: str, path: Path, line: int = 0) -> Any:
    """One numbered line, or the whole file."""
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        cause = tr("not JSON ({reason}, column {column})", reason=error.msg, column=error.colno)
        if line:
            cause += ". " + tr("Write each case whole on one line, or all of them in one JSON array")
        line = line or error.lineno
    except RecursionError:
        cause = tr("nested too deeply")
    except ValueError:
        cause = tr("a number is too long")
    place = tr("Line {number} of {path}", number=line or 1, path=path)
    raise CourseError(f"{place}: {cause}.")
