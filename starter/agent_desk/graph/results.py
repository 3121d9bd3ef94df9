"""Every call's result: a time limit, an error in plain words, and a size limit."""

import asyncio
from dataclasses import replace
from typing import Any

from langchain.agents.middleware import wrap_tool_call
from langchain_core.messages import ToolMessage
from pydantic_core import to_json, to_jsonable_python

from .approval import approval_of
from .errors import explain, is_for_langgraph, is_refusal
from .history import noted, notes
from .writes import is_repeat, leave_unknown

ATTACHMENT_BYTES = 1_000_000  # for a result's pictures and files together, and again for its artifact


def report_results(seconds: float, characters: int) -> Any:
    @wrap_tool_call
    async def report(request: Any, handler: Any) -> Any:
        call, tool = request.tool_call, request.tool
        if tool and "mcp" in (tool.metadata or {}):
            tool.handle_tool_error = False  # so that `explain` sees the error
        try:
            async with asyncio.timeout(seconds):
                result = await handler(request)
        except Exception as error:
            if is_for_langgraph(error):
                raise
            if approval_of(tool) and not is_refusal(error, tool):
                leave_unknown(request, error)
            result = explain(error, call, tool, request.runtime.context.user)

        if not isinstance(result, ToolMessage):  # a Command, which can hold the result among its updates
            return with_short_results(result, characters)
        if result.status == "error" and is_repeat(request) and notes(result).get("outcome") != "refused":
            leave_unknown(request, RuntimeError(f"The second attempt did not reach the tool: {result.text}"))
        return with_edit(shortened(in_plain_words(result, tool), characters), request)

    return report


def in_plain_words(result: ToolMessage, tool: Any) -> ToolMessage:
    """LangGraph's report of a wrong name or wrong arguments is good for the model, but not for the user."""
    if result.status == "error" and (not tool or result.text.startswith("Error invoking tool")):
        return noted(result, shown="This call was not valid.")
    return result


def with_edit(result: ToolMessage, request: Any) -> ToolMessage:
    """The model's message keeps its own arguments, so the result says which ones were used."""
    if request.tool_call["id"] not in request.state.get("hitl_edited_tool_calls", {}):
        return result
    return noted(result, args=request.tool_call["args"], shown=notes(result).get("shown", result.text))


def shortened(result: ToolMessage, characters: int) -> ToolMessage:
    text = str(result.text)
    blocks = [] if isinstance(result.content, str) else result.content
    files = [block for block in blocks if isinstance(block, dict) and block.get("type") != "text"]
    notice = ""
    if len(text) > characters:
        notice = f"\n[Cut: this is only the first {characters:,} of {len(text):,} characters.]"
    if len(to_json(files, fallback=str)) > ATTACHMENT_BYTES:
        files, notice = [], f"{notice}\n[Cut: the attached files were too large, and are left out.]"
    update: dict[str, Any] = {"artifact": as_json(result.artifact)}
    if notice:
        text = text[:characters] + notice
        update["content"] = [{"type": "text", "text": text}, *files] if files else text
    if len(shown := notes(result).get("shown", "")) > characters:
        result = noted(result, shown=shown[:characters] + notice)
    return result.model_copy(update=update)


def as_json(artifact: Any) -> Any:
    """The artifact as the page gets it. Any other object could not be saved."""
    plain = to_jsonable_python(artifact, fallback=str, bytes_mode="base64", inf_nan_mode="null")
    return plain if len(to_json(plain)) <= ATTACHMENT_BYTES else "[Cut: the artifact was too large.]"


def with_short_results(command: Any, characters: int) -> Any:
    update = getattr(command, "update", None)
    if not (isinstance(update, dict) and isinstance(update.get("messages"), list)):
        return command
    messages = [shortened(m, characters) if isinstance(m, ToolMessage) else m for m in update["messages"]]
    return replace(command, update=update | {"messages": messages})
