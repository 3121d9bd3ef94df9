"""A model whose replies you write yourself: to cause a failure on purpose, and to check exercises."""

import json
import threading
from collections.abc import Sequence
from typing import Any
from uuid import uuid4

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, ToolCall, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import Runnable
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import Field

from .errors import CourseError, shorten

_taking_turns = threading.Lock()  # batch() asks one model from several threads


def call(name: str, /, **args: Any) -> ToolCall:
    """A tool call, as a model would make it: `call("add", a=1, b=2)`."""
    return ToolCall(name=name, args=args, id=str(uuid4()), type="tool_call")


class ScriptedModel(BaseChatModel):
    """Gives its replies in order, whatever it is asked. With `repeat=True` it starts again at the end.

    A reply is a string, a `call(...)`, a list of calls, an `AIMessage`, an exception to raise, or a
    plain dict to answer `with_structured_output`. `requests` keeps what the model was sent.
    """

    replies: list[Any]
    repeat: bool = False
    requests: list[dict[str, Any]] = Field(default_factory=list)

    def __init__(self, replies: Sequence[Any], **options: Any) -> None:
        if _is_reply(replies) and not isinstance(replies, list):
            raise CourseError('ScriptedModel takes a list of replies, such as ScriptedModel(["Hello!"]).')
        replies = list(replies)
        for reply in replies:
            if not _is_reply(reply):
                raise CourseError(
                    "ScriptedModel cannot reply with {reply}. A reply is a string, a call(...), a "
                    "list of calls, an AIMessage, an exception or a dict.",
                    reply=shorten(repr(reply), 60),
                )
        super().__init__(**{"replies": replies, **options})

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, tools: Sequence[Any], **options: Any) -> Runnable[Any, AIMessage]:
        return self.bind(tools=[convert_to_openai_tool(tool)["function"] for tool in tools], **options)

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **options: Any
    ) -> ChatResult:
        require_pairs(messages)
        tools = options.get("tools", [])
        with _taking_turns:
            turn = len(self.requests)
            if not self.replies or (turn >= len(self.replies) and not self.repeat):
                raise CourseError(
                    "The script has {count} replies, and the model was asked for one more. Make a "
                    "new ScriptedModel to start again.",
                    count=len(self.replies),
                )
            self.requests.append({"messages": list(messages), "tools": [tool["name"] for tool in tools]})
        reply = self.replies[turn % len(self.replies)]
        if isinstance(reply, Exception):
            raise reply
        if isinstance(reply, dict) and reply.get("type") != "tool_call":
            reply = call(tools[-1]["name"], **reply) if tools else json.dumps(reply, ensure_ascii=False)
        if isinstance(reply, str):
            reply = AIMessage(reply)
        if not isinstance(reply, AIMessage):
            reply = AIMessage("", tool_calls=reply if isinstance(reply, list) else [reply])
        message = reply.model_copy(deep=True)
        message.response_metadata["source"] = "scripted"
        if turn >= len(self.replies):  # a repeated message or call is a new one, so it needs a new id
            message.id = None
            message.tool_calls = [call(c["name"], **c["args"]) for c in message.tool_calls]
        return ChatResult(generations=[ChatGeneration(message=message)])


def _is_reply(reply: Any) -> bool:
    if isinstance(reply, list):
        return all(isinstance(item, dict) and {"name", "args", "id"} <= item.keys() for item in reply)
    return isinstance(reply, str | dict | AIMessage | Exception)


def require_pairs(messages: Sequence[BaseMessage]) -> None:
    """Refuse what hosted providers refuse: a call with no result, or a result with no call."""
    waiting: dict[str | None, str | None] = {}
    for message in messages:
        if isinstance(message, ToolMessage):
            if message.tool_call_id not in waiting:
                raise CourseError("A tool result answers no call: its tool_call_id matches no waiting call.")
            del waiting[message.tool_call_id]
        elif waiting:
            break
        elif isinstance(message, AIMessage):
            waiting = {c["id"]: c["name"] for c in message.tool_calls}
            waiting |= {c["id"]: c["name"] for c in message.invalid_tool_calls}
    if waiting:
        name = next(iter(waiting.values()))
        raise CourseError(
            "The call to {name} has no result. Every call must be followed by its ToolMessage.", name=name
        )
