"""The trainer's input: JSON Lines in OpenAI's chat format, with one conversation on each line."""

import json
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError, field_validator, model_validator

from course_utils.errors import CourseError
from course_utils.paths import read_text


class Signature(BaseModel):
    name: str
    description: str = ""
    parameters: dict[str, Any] = {}


class Tool(BaseModel):
    function: Signature


class Request(BaseModel):
    name: str
    arguments: dict[str, Any]

    @field_validator("arguments", mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        return json.loads(value) if isinstance(value, str) else value


class Call(BaseModel):
    function: Request


class Message(BaseModel):
    role: Literal["system", "user", "assistant", "tool"]
    content: str | None = None
    tool_calls: list[Call] | None = None
    weight: Literal[0, 1] = 1  # 0: the model reads this reply, and does not learn it
    prefix: bool = False  # only the start of a reply: the model does not learn to stop after it

    @model_validator(mode="after")
    def _is_not_empty(self) -> "Message":
        if self.role != "assistant" and (self.content is None or self.tool_calls):
            raise ValueError(f"a {self.role} message needs content, and cannot have tool_calls")
        if self.role == "assistant" and not (self.content or self.tool_calls):
            raise ValueError("an assistant message needs content or tool_calls")
        return self

    @property
    def is_taught(self) -> bool:
        return self.role == "assistant" and self.weight == 1


class Conversation(BaseModel):
    tools: list[Tool] = []
    messages: list[Message]

    @property
    def system(self) -> list[Message]:
        return [message for message in self.messages[:1] if message.role == "system"]

    @model_validator(mode="after")
    def _makes_sense(self) -> "Conversation":
        if not any(message.is_taught for message in self.messages):
            raise ValueError("there is no assistant message to learn from")
        if self.messages[len(self.system)].role != "user":
            raise ValueError("the first message, after a system message, must be the user's")
        if any(message.prefix for message in self.messages[:-1]):
            raise ValueError("only the last message can be a prefix")
        names, waiting = {tool.function.name for tool in self.tools}, 0
        for message in self.messages:
            if (message.role == "tool") != (waiting > 0):
                raise ValueError("each tool call must be followed by one tool message")
            calls = [call.function.name for call in message.tool_calls or []]
            waiting = waiting - 1 if waiting else len(calls)
            if message.is_taught and (unknown := set(calls) - names):
                raise ValueError(f"it calls {min(unknown)}, which is not among its tools")
        return self


def read(path: Path) -> list[Conversation]:
    conversations = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not line.strip():
            continue
        try:
            conversations.append(Conversation.model_validate_json(line))
        except ValidationError as error:
            fault = error.errors()[0]
            place = f"{path}, line {number}"
            if fault["loc"]:
                place += ", at " + ".".join(map(str, fault["loc"]))
            cause = fault["msg"].removeprefix("Value error, ")
            if fault["type"] in ("json_invalid", "model_type") and not fault["loc"]:
                cause = "each line must be one whole conversation, as a JSON object"
            raise CourseError("{place}: {cause}.", place=place, cause=cause) from None
    if not conversations:
        raise CourseError("{path} holds no conversations.", path=path)
    return conversations
