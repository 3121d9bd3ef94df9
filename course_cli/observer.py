"""Runs inside a lesson's kernel, unseen: reports the tool calls that the model makes in each cell."""

import re
from contextvars import ContextVar
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.outputs import LLMResult
from langchain_core.tracers.context import register_configure_hook

from course_runtime.replies.relay import TAG

STEP = re.compile(r'"step":\s*\{\s*"tool":\s*"([^"]+)"')  # a call as lesson 20 asks for it


class Observer(BaseCallbackHandler):
    run_inline = True

    def __init__(self) -> None:
        self.calls: list[str] = []
        self.real: set[Any] = set()

    def on_chat_model_start(self, serialized: Any, messages: Any, *, run_id: Any, **about: Any) -> None:
        scripted = (about.get("invocation_params") or {}).get("_type") == "scripted"
        if not scripted and TAG not in (about.get("tags") or []):
            self.real.add(run_id)

    def on_llm_end(self, response: LLMResult, *, run_id: Any, **about: Any) -> None:
        if run_id in self.real:
            reply: Any = response.generations[0][0]
            self.calls += [call["name"] for call in reply.message.tool_calls] or STEP.findall(reply.text)


_observer = Observer()
register_configure_hook(ContextVar("course_observer", default=_observer), inheritable=True)  # noqa: B039


def take() -> list[str]:
    """The names of the tools called since the last time of asking."""
    calls, _observer.calls = _observer.calls, []
    return calls
