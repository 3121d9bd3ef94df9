"""A model that saves a live model's replies in a file, and later gives them again with no key."""

import difflib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.utils.function_calling import convert_to_openai_tool

from ..files import read_text
from ..graph.history import Json
from ..graph.replies import is_cut
from ..logs import without_secrets


class NotRecorded(AssertionError):
    """The request is not in the recording. No reply is made up for it."""


class Replayed(BaseChatModel):
    path: Path
    live: BaseChatModel | None = None  # with a live model, the file is written anew
    remove_secrets: Callable[[str], str] = (
        without_secrets  # applied to each text, before it is saved or matched
    )
    recorded: list[Json] = []
    misses: list[str] = []

    @property
    def _llm_type(self) -> str:
        return "replayed"

    def bind_tools(self, tools: Any, **options: Any) -> Any:
        return self.bind(tools=list(map(convert_to_openai_tool, tools)))

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **options: Any
    ) -> ChatResult:
        tools = options.get("tools", [])
        request = self.cleaned({"tools": tools, "messages": list(map(meaning, messages))})
        if self.live:
            model = self.live.bind_tools(tools) if tools else self.live
            reply = model.invoke(messages, {"callbacks": []})
            self.save(request, reply)
        else:
            reply = AIMessage(**self.find(request))
        return ChatResult(generations=[ChatGeneration(message=reply)])

    def save(self, request: Json, reply: AIMessage) -> None:
        saved = {
            "content": reply.text,
            "tool_calls": reply.tool_calls,
            "invalid_tool_calls": reply.invalid_tool_calls,
            "response_metadata": {"finish_reason": "length" if is_cut(reply, self.live) else "stop"},
        }
        self.recorded.append({"request": request, "reply": self.cleaned(saved)})
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_text(pretty(self.recorded) + "\n", encoding="utf-8")

    def find(self, request: Json) -> Json:
        """The first unused reply to this request, or else its last one."""
        saved = json.loads(read_text(self.path)) if self.path.exists() else []
        same = [each for each in saved if each["request"] == request]
        if not same:
            self.misses.append(self.explain(request, [each["request"] for each in saved]))
            raise NotRecorded(self.misses[-1])
        uses = sum(each["request"] == request for each in self.recorded)
        self.recorded.append(same[min(uses, len(same) - 1)])
        return self.recorded[-1]["reply"]

    def explain(self, request: Json, saved: list[Json]) -> str:
        now = pretty(request).splitlines()
        diffs = [
            list(difflib.unified_diff(pretty(each).splitlines(), now, "recorded", "now", lineterm="", n=1))
            for each in saved
        ]
        advice = f"This request is not in {self.path}. Run `pytest --record` with a live model."
        return "\n".join([advice, *min(diffs, key=len, default=[])])

    def cleaned(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self.cleaned(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return list(map(self.cleaned, value))
        return self.remove_secrets(str(value)) if isinstance(value, str) else value


def meaning(message: BaseMessage) -> Json:
    """A message without its ids, which differ in each run."""
    made = [[call["name"], call["args"]] for call in getattr(message, "tool_calls", [])]
    return {"role": message.type, "text": message.text} | ({"calls": made} if made else {})


def pretty(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, indent=1)
