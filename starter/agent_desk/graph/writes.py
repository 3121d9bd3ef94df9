"""An approved write ends as done, refused or unknown. An unknown one gets no result: the run stops there."""

from contextvars import ContextVar
from typing import Any, NoReturn
from uuid import NAMESPACE_URL, uuid5

from langchain.agents.middleware import wrap_tool_call
from langchain.tools import ToolRuntime
from langchain_core.messages import ToolMessage
from langgraph.errors import GraphInterrupt

from ..logs import log_error
from .approval import approval_of
from .errors import explain, is_for_langgraph, is_refusal
from .history import last_reply, noted
from .values import check_arguments

# True inside a write that the user tries again. An earlier attempt may have happened, or may still run.
repeating = ContextVar("repeating", default=False)


def idempotency_key(runtime: ToolRuntime[Any]) -> str:
    """The same each time that this call runs, in any process, and different for every other call."""
    thread = runtime.config["configurable"]["thread_id"]
    reply = last_reply(runtime.state["messages"])
    # Some model servers use the same call id in every reply, so that id alone is not enough.
    return str(uuid5(NAMESPACE_URL, f"{thread}/{reply.id}/{runtime.tool_call_id}"))


def is_repeat(request: Any) -> bool:
    return request.tool_call["id"] in request.runtime.config["configurable"].get("repeated_calls", [])


def leave_unknown(request: Any, error: Exception) -> NoReturn:
    """Stop with the call still open, as a killed worker would. Unlike an error, this lets other calls end."""
    log_error(f"The outcome of {request.tool_call['name']} is unknown", error, request.runtime.context.user)
    raise GraphInterrupt


@wrap_tool_call
async def settle_writes(request: Any, handler: Any) -> Any:
    """The innermost wrapper, so that no other middleware can repeat a write, or report it as failed."""
    if not (approval := approval_of(request.tool)):
        return await handler(request)
    before = repeating.set(is_repeat(request))
    try:
        check_arguments(request.tool, request.tool_call["args"])
        result = await handler(request)
    except Exception as error:
        if is_for_langgraph(error):
            raise
        # "No" to a second attempt says nothing about the first, unless both are one request for the server.
        if is_refusal(error, request.tool) and (approval.idempotent or not repeating.get()):
            refusal = explain(error, request.tool_call, request.tool, request.runtime.context.user)
            return noted(refusal, outcome="refused")
        leave_unknown(request, error)
    finally:
        repeating.reset(before)
    if isinstance(result, ToolMessage) and result.status == "error":
        # LangGraph reports a ValidationError inside a tool as bad arguments, even after the tool's work.
        leave_unknown(request, RuntimeError(result.text))
    return result
