"""A small world described as data: tables, tools that read and change them, and tasks to do there."""

import json
from collections import Counter
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, Literal
from unicodedata import normalize

from langchain_core.messages import ToolCall
from langchain_core.tools import BaseTool, StructuredTool, ToolException
from pydantic import BaseModel, ConfigDict, Field, model_validator

from .errors import Invalid
from .schemas import validator_of

Row = dict[str, Any]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class ExpectedCall(Strict):
    name: str
    args: Row = {}


class TableTool(Strict):
    name: str = Field(pattern=r"^[A-Za-z0-9_-]+$")
    description: str
    arguments: dict[str, dict[str, Any]] = {}
    action: Literal["find", "add", "update", "delete", "calculate"]
    table: str = ""
    match: list[str] = []
    set: Row = {}
    returns: list[str] = []

    @property
    def parameters(self) -> dict[str, Any]:
        return {"properties": self.arguments, "required": list(self.arguments), "type": "object"}

    @model_validator(mode="after")
    def _is_complete(self) -> "TableTool":
        if not validator_of(self.parameters):
            raise Invalid("the arguments of {tool} are not valid JSON Schema", tool=self.name)
        if self.action == "calculate" and list(self.arguments) != ["expression"]:
            raise Invalid("{tool} must have one argument, called expression", tool=self.name)
        if self.action in ("update", "delete") and not (self.match and {*self.match} <= {*self.arguments}):
            raise Invalid("{tool} needs match, a list of its arguments that choose the row", tool=self.name)
        return self


class TaskEntry(Strict):
    id: str = ""
    question: str = Field(min_length=1)
    calls: list[ExpectedCall]
    answer: list[float | str | list[float | str]] = []


class Domain(Strict):
    name: str = Field(min_length=1)
    split: str = "test"
    tables: dict[str, list[Row]] = {}
    tools: list[TableTool] = Field(min_length=1)
    tasks: list[TaskEntry] = Field(min_length=1)

    @model_validator(mode="after")
    def _tools_fit_tables(self) -> "Domain":
        if len({tool.name for tool in self.tools}) < len(self.tools):
            raise Invalid("two tools have the same name")
        for tool in self.tools:
            if tool.action != "calculate" and tool.table not in self.tables:
                raise Invalid(
                    "the table {table!r} of {tool} is not among the tables", table=tool.table, tool=tool.name
                )
            columns = {column for row in self.tables.get(tool.table, []) for column in row}
            if columns and (unknown := {*tool.arguments, *tool.set, *tool.returns} - columns):
                raise Invalid(
                    "{tool} uses {column}, which is not a column of {table}",
                    tool=tool.name,
                    column=min(unknown),
                    table=tool.table,
                )
        return self


def plain(value: Any) -> str:
    """A value as it is compared: text in NFC without its case, and 2.0 the same as 2."""
    value = int(value) if isinstance(value, float) and value.is_integer() else value
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True)
    return normalize("NFC", text).strip().casefold()


class World:
    """A fresh copy of a domain's tables. `changes` counts everything that its tools have written."""

    def __init__(self, domain: Domain, calculator: BaseTool) -> None:
        self.calculator = calculator
        self.tables = {name: dict(enumerate(deepcopy(rows))) for name, rows in domain.tables.items()}
        self.changes: Counter[tuple[Any, ...]] = Counter()
        self.tools: list[BaseTool] = [self._build(tool) for tool in domain.tools]

    def _build(self, tool: TableTool) -> BaseTool:
        def run(**args: Any) -> str:
            return self.run(tool, args)

        about = tool.model_dump(include={"name", "description"})
        return StructuredTool(**about, args_schema=tool.parameters, func=run, handle_tool_error=True)

    def run(self, tool: TableTool, args: Row) -> str:
        schema = tool.parameters | {"additionalProperties": False}
        if fault := next(validator_of(schema).iter_errors(args), None):
            raise ToolException(f"Invalid arguments: {fault.message}.")
        if tool.action == "calculate":
            result = self.calculator.invoke(ToolCall(type="tool_call", id="1", name=tool.name, args=args))
            if result.status == "error":
                raise ToolException(result.text)
            return result.text
        table = self.tables[tool.table]
        if tool.action == "add":
            row = table[max(table, default=-1) + 1] = args | tool.set
            self.changes[tool.table, "added", plain({name: plain(row[name]) for name in row})] += 1
            return "Added: " + _as_text(tool, [row])
        chosen = _choose(tool, table, args)
        rows = [table[place] for place in chosen]
        if tool.action == "find":
            return _as_text(tool, rows)
        written = {name: value for name, value in args.items() if name not in tool.match} | tool.set
        for place, row in zip(chosen, rows, strict=True):
            if tool.action == "delete":
                self.changes[tool.table, "deleted", place] += 1
                del table[place]
            for column, value in written.items():
                if plain(row.get(column)) != plain(value):
                    self.changes[tool.table, place, column, plain(value)] += 1
                    row[column] = value
        return ("Deleted: " if tool.action == "delete" else "Updated: ") + _as_text(tool, rows)


@dataclass
class Task:
    id: str
    split: str
    question: str
    calls: list[ExpectedCall]  # one right way to do it
    answer: list[Any]
    domain: Domain = field(repr=False)
    changes: Counter[tuple[Any, ...]] = field(repr=False)  # what those calls write


def tasks_of(domain: Domain, calculator: BaseTool) -> Iterator[Task]:
    """Make each task's own calls, to learn what they write. A task that cannot be done is refused here."""
    tools = {tool.name: tool for tool in domain.tools}
    for number, entry in enumerate(domain.tasks, 1):
        name, world = entry.id or f"{domain.name}-{number}", World(domain, calculator)
        for call in entry.calls:
            about = {"task": name, "tool": call.name}
            if call.name not in tools:
                raise Invalid("the task {task} calls {tool}, which is not among its tools.", **about)
            try:
                world.run(tools[call.name], call.args)
            except ToolException as error:
                raise Invalid(
                    "in the task {task}, the call to {tool} fails. {error}", error=error, **about
                ) from None
        yield Task(name, domain.split, entry.question, entry.calls, entry.answer, domain, world.changes)


def _choose(tool: TableTool, table: dict[int, Row], args: Row) -> list[int]:
    """The rows that hold these values. If none does, a search also accepts a part of a text."""
    wanted = {name: args[name] for name in tool.match or args}

    def holds(row: Row, name: str, partly: bool) -> bool:
        asked, held = plain(wanted[name]), plain(row.get(name))
        return asked == held or (partly and isinstance(row.get(name), str) and asked in held)

    for partly in (False, tool.action == "find"):
        if found := [place for place, row in table.items() if all(holds(row, n, partly) for n in wanted)]:
            return found
    about = " and ".join(f"{name} {value!r}" for name, value in wanted.items())
    raise ToolException(f"Nothing in {tool.table} has {about}." if about else f"{tool.table} is empty.")


def _as_text(tool: TableTool, rows: list[Row]) -> str:
    shown = [{name: row.get(name) for name in tool.returns or row} for row in rows]
    return json.dumps(shown[0] if len(shown) == 1 else shown, ensure_ascii=False)
