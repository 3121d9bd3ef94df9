"""A scripted model, whose script is the user's message. It tests your tools, and not a model's choices."""

import json
from collections.abc import Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult

PREFIX = "Call "


def calls(name: str, /, **args: Any) -> str:
    """The message that makes `Obedient` call this tool. For several calls, add the messages together."""
    return f"{PREFIX}{json.dumps([name, args])}\n"


class Obedient(BaseChatModel):
    """It makes the calls that a message names, and repeats any other text or result."""

    requests: list[Sequence[BaseMessage]] = []

    @property
    def _llm_type(self) -> str:
        return "obedient"

    def bind_tools(self, tools: Any, **options: Any) -> "Obedient":
        return self

    def _generate(self, messages: list[BaseMessage], *args: Any, **options: Any) -> ChatResult:
        self.requests.append(messages)
        return ChatResult(generations=[ChatGeneration(message=self.reply(messages))])

    def reply(self, messages: Sequence[BaseMessage]) -> AIMessage:
        last = messages[-1]
        if last.type == "tool":
            return AIMessage(f"Result: {last.text}")
        if not last.text.startswith(f"{PREFIX}["):
            return AIMessage(f"Echo: {last.text}")
        wanted = [json.loads(line.removeprefix(PREFIX)) for line in last.text.splitlines()]
        made = [{"name": name, "args": args, "id": f"call-{n}"} for n, (name, args) in enumerate(wanted)]
        return AIMessage("", tool_calls=made)
