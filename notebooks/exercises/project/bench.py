"""What the project's checks are written with: the list of abilities, and a learner's file under test."""

import inspect
import linecache
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from random import Random
from types import ModuleType
from typing import Any

from langchain_core.messages import BaseMessage, ToolMessage
from langgraph.types import Command

from course_utils.exercises.checker import require, trying
from course_utils.language import tr
from course_utils.scripted import ScriptedModel, call

APPROVE: Command[Any] = Command(resume={"decisions": [{"type": "approve"}]})
REJECT: Command[Any] = Command(resume={"decisions": [{"type": "reject"}]})


class Reactive(ScriptedModel):
    """A scripted model whose reply is a function of the messages, and of the names of the tools."""

    respond: Callable[[list[BaseMessage], list[str]], Any]

    def _generate(self, messages: Any, stop: Any = None, run_manager: Any = None, **options: Any) -> Any:
        self.replies.append(self.respond(messages, [each["name"] for each in options.get("tools", [])]))
        return super()._generate(messages, stop, run_manager, **options)


class Bench:
    """A fresh copy of the learner's module, so that a check can add data and tools of its own."""

    def __init__(self, source: str, path: Path, rng: Random) -> None:
        self.rng, self.module = rng, ModuleType("my_agent_under_test")
        self.module.__file__ = str(path)
        sys.modules[self.module.__name__] = self.module  # dataclasses and Pydantic look for it there
        linecache.cache[str(path)] = (len(source), None, source.splitlines(keepends=True), str(path))
        exec(compile(source, path, "exec"), vars(self.module))  # noqa: S102

    def __getitem__(self, name: str) -> Any:
        require(hasattr(self.module, name), tr("Your file has no `{name}`.", name=name))
        return getattr(self.module, name)

    def replace(self, name: str, value: Any) -> Any:
        old = self[name]
        setattr(self.module, name, value)
        return old

    def takes(self, function: str, *parameters: str) -> None:
        for name in parameters:
            said = tr("Give `{function}` the parameter `{name}`.", function=function, name=name)
            require(name in inspect.signature(self[function]).parameters, said)

    def word(self) -> str:
        return "".join(self.rng.choices("bcdfghjklmnpqrstvwxz", k=9))

    def book(self, title: str = "") -> tuple[str, dict[str, Any]]:
        """Add a book that the learner has never seen."""
        book_id = f"B{self.rng.randint(10**6, 10**7)}"
        book = {"title": title or self.word(), "author": self.word(), "copies": self.rng.randint(100, 999)}
        self["BOOKS"][book_id] = book
        return book_id, book

    def rule(self, text: str) -> str:
        rule_id = f"R{self.rng.randint(10**6, 10**7)}"
        self["RULES"][rule_id] = text
        return f"[{rule_id}]"

    def ask(self, model: ScriptedModel, question: Any = "Can you help me?", **options: Any) -> list[Any]:
        """Once the agent has chats, each question goes to a new one unless it names its own."""
        if "chat" in inspect.signature(self["ask"]).parameters:
            options.setdefault("chat", self.word())
        messages = self["ask"](model, question, **options)
        is_list = isinstance(messages, list) and messages and isinstance(messages[-1], BaseMessage)
        require(is_list, tr("`ask` must return the conversation, as a list of messages."))
        return messages

    def use(self, tool: str, args: dict[str, Any], **options: Any) -> ToolMessage:
        """The result that the model gets for this call, from a user who approves everything."""
        require(tool in [each.name for each in self["TOOLS"]], tr("Add `{name}` to `TOOLS`.", name=tool))
        if "chat" in inspect.signature(self["ask"]).parameters:
            options.setdefault("chat", self.word())
        model = ScriptedModel([call(tool, **args), "Done."])
        if getattr(self.ask(model, **options)[-1], "tool_calls", None):
            self.ask(model, APPROVE, **options)
        return results(model)[-1]

    def options(self) -> dict[str, Any]:
        """For a check that runs the graph itself: what the graph needs, at any lesson."""
        config = {"configurable": {"thread_id": self.word()}, "recursion_limit": 100}
        has_context = hasattr(self.module, "Context")
        return {"config": config} | ({"context": self["Context"](member="mina")} if has_context else {})


def calling(tool: str, **args: Any) -> Any:
    """Name a call as the input that a failure shows."""
    return trying(f"{tool}({', '.join(f'{name}={value!r}' for name, value in args.items())})")


def results(model: ScriptedModel) -> list[ToolMessage]:
    """The tools' results in the model's last request."""
    found = [m for request in model.requests[-1:] for m in request["messages"] if m.type == "tool"]
    require(found, tr("The model never got the result of its call."))
    return found


def last_read(model: ScriptedModel) -> str:
    return "\n".join(m.text for request in model.requests[-1:] for m in request["messages"])


@dataclass
class Ability:
    name: str  # it starts with its lesson's number
    title: str
    hint: str
    check: Callable[[Bench], None]

    @property
    def lesson(self) -> int:
        return int(self.name[:2])


ABILITIES: list[Ability] = []


def ability(name: str, title: str, hint: str) -> Callable[[Callable[[Bench], None]], None]:
    """Register the function below as the check of one row of the scoreboard."""
    return lambda check: ABILITIES.append(Ability(name, title, hint, check))
