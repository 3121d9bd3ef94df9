"""Claude accepts a thinking block only after exactly the prompt, tools and messages that it was written for.

Trimming, a summary or a new tool changes those. So each reply with thinking is stamped with a digest of
what came before it, and its thinking is sent again only while that digest is still right.
"""

import json
from hashlib import sha256
from typing import Any

from langchain.agents.middleware import wrap_model_call
from langchain_core.messages import AnyMessage
from langchain_core.utils.function_calling import convert_to_openai_tool

from .history import noted, notes


@wrap_model_call
async def keep_valid_thinking(request: Any, handler: Any) -> Any:
    if any(map(has_thinking, request.messages)):
        request = request.override(messages=checked_history(request)[0])
    response = await handler(request)
    if has_thinking(response.result[0]):
        response.result[0] = noted(response.result[0], written_after=checked_history(request)[1])
    return response


def checked_history(request: Any) -> tuple[list[AnyMessage], str]:
    """The messages without the thinking that no longer fits, and the digest of the whole request."""
    system = request.system_message and request.system_message.content
    digest = sha256(encoded([system, *map(convert_to_openai_tool, request.tools)]))
    messages = []
    for message in request.messages:
        if has_thinking(message) and notes(message).get("written_after") != digest.hexdigest():
            rest = [block for block in message.content if not is_thinking(block)]
            message = message.model_copy(update={"content": rest or "…"})
        digest.update(encoded([message.type, message.content, getattr(message, "tool_calls", None)]))
        messages.append(message)
    return messages, digest.hexdigest()


def encoded(value: Any) -> bytes:
    return json.dumps(value, sort_keys=True, default=str).encode()


def has_thinking(message: AnyMessage) -> bool:
    return isinstance(message.content, list) and any(map(is_thinking, message.content))


def is_thinking(block: Any) -> bool:
    return isinstance(block, dict) and block.get("type") in ("thinking", "redacted_thinking")
