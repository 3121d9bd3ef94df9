"""The user's decision about one call, as LangChain's approval middleware takes it."""

from langchain_core.messages import ToolCall
from langchain_core.tools import BaseTool, ToolException

from ..graph.approval import approval_of, check_call
from ..graph.history import Json
from .turn import Turn
from .view import NOT_APPROVED


async def checked_decision(decision: Json, call: ToolCall, tool: BaseTool | None, turn: Turn) -> Json:
    """It raises ToolException for a bad edit. That happens before the run resumes, so the approval stays."""
    if not (tool and approval_of(tool)):  # the middleware would now run the call, even after a rejection
        raise ToolException("This tool has changed. Send a message to withdraw the call.")
    if decision["type"] == "approve":
        return {"type": "approve"}
    if decision["type"] == "reject":
        return {"type": "reject", "message": NOT_APPROVED}
    args = decision["args"]
    if unknown := args.keys() - tool.args.keys() - call["args"].keys():
        raise ToolException(f"This call has no value named {min(unknown)}.")
    edited = ToolCall(name=call["name"], args=args, id=call["id"])
    await check_call(tool, edited, turn.saved.state.values, turn.context, turn.store)
    return {"type": "edit", "edited_action": {"name": call["name"], "args": args}}  # never another tool
