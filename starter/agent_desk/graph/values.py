"""Checking values against a schema, and saying in plain words what is wrong."""

from typing import Any

from jsonschema import Draft202012Validator
from langchain_core.tools import BaseTool, ToolException
from pydantic import ValidationError
from referencing import Registry

from .history import Json

KINDS = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
}
BOUNDS = {
    "minimum": "{} or more",
    "maximum": "{} or less",
    "exclusiveMinimum": "more than {}",
    "exclusiveMaximum": "less than {}",
    "minLength": "at least {} characters",
    "maxLength": "at most {} characters",
}


class BadValue(ToolException):
    def __init__(self, name: str, schema: Json, detail: str) -> None:
        super().__init__(f"The value of {name} is not valid.{expected(schema)}")
        self.add_note(detail)  # the library's own words, for the model


def expected(schema: Json) -> str:
    if "enum" in schema:
        return f" It must be one of: {', '.join(map(str, schema['enum']))}."
    rules = [text.format(schema[key]) for key, text in BOUNDS.items() if key in schema]
    kind = KINDS.get(str(schema.get("type")))
    return f" It must be {', '.join([kind, *rules])}." if kind else ""


def check_value(value: Any, schema: Json, name: str = "your answer") -> None:
    # With an empty registry, a schema from an MCP server cannot make the desk fetch an address.
    for error in Draft202012Validator(schema, registry=Registry()).iter_errors(value):
        if error.validator == "required":
            missing = next(key for key in error.validator_value if key not in error.instance)
            raise BadValue(missing, error.schema.get("properties", {}).get(missing, {}), error.message)
        raise BadValue(".".join(map(str, error.path)) or name, error.schema, error.message)


def check_arguments(tool: BaseTool, args: Json) -> None:
    if isinstance(tool.args_schema, dict):
        return check_value(args, tool.args_schema, "the call")
    try:
        tool.get_input_schema().model_validate(args)  # type: ignore[union-attr]
    except ValidationError as error:
        for problem in error.errors():
            name = str(problem["loc"][0]) if problem["loc"] else "the call"
            is_injected = problem["type"] == "missing" and name not in tool.args  # such as `runtime`
            if not is_injected:
                raise BadValue(name, tool.args.get(name, {}), problem["msg"]) from None
