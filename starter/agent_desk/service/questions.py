"""Any `interrupt()` as a form, and the form's answers as the value that resumes it."""

import json
from typing import Any

from langchain_core.tools import ToolException
from langgraph.types import Interrupt
from pydantic_core import to_jsonable_python

from ..graph.history import Json
from ..graph.values import check_value


def is_from_mcp(pause: Interrupt) -> bool:
    return isinstance(pause.value, dict) and pause.value.get("type") == "mcp_elicitation"


def form(pause: Interrupt) -> Json:
    """Each part has a text, and the JSON Schema of its answer. An MCP server can give a URL instead."""
    if is_from_mcp(pause):
        parts = [
            {"text": each["message"], "schema": each.get("requested_schema"), "url": each.get("url")}
            for each in pause.value["requests"]
        ]
    else:
        parts = [{"text": text_of(pause.value), "schema": pause.response_schema or {}, "url": None}]
    return {"id": pause.id, "parts": parts, "can_decline": is_from_mcp(pause)}


def text_of(value: Any) -> str:
    if isinstance(value, dict) and len(value) == 1:
        [value] = value.values()
    if isinstance(value, str):
        return value
    return json.dumps(to_jsonable_python(value, fallback=str), ensure_ascii=False, indent=2)


def resume_value(pause: Interrupt, answers: list[Any] | None) -> Any:
    """With no answers, the user declines. It raises ToolException if the answers do not fit."""
    parts = form(pause)["parts"]
    if answers is None and is_from_mcp(pause):
        return {"responses": {each["key"]: {"action": "decline"} for each in pause.value["requests"]}}
    if answers is None or len(answers) != len(parts):
        raise ToolException("Give one answer for each part of the question.")
    for part, answer in zip(parts, answers, strict=True):
        check_value(answer, part["schema"] or {})
    if not is_from_mcp(pause):
        return answers[0]
    responses = {
        each["key"]: {"action": "accept", "content": answer if each["mode"] == "form" else None}
        for each, answer in zip(pause.value["requests"], answers, strict=True)
    }
    return {"responses": responses}
