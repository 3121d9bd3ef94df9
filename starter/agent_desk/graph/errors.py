"""What the model and the user are told about a tool's exception."""

import re

from langchain_core.messages import ToolCall, ToolMessage
from langchain_core.tools import BaseTool, ToolException
from langgraph.errors import GraphBubbleUp, is_invalid_resume

from ..logs import log_error
from ..users import User
from .history import failed

# How MCP servers report a tool that crashed or timed out, perhaps after it had done its work.
MCP_CRASH = re.compile(r"Error (calling|executing) tool|Upstream request timed out|Rate limited by upstream")


def is_for_langgraph(error: Exception) -> bool:
    """A pause is an exception too, and so is an answer that does not fit its question."""
    return isinstance(error, GraphBubbleUp) or is_invalid_resume(error)


def is_refusal(error: Exception, tool: BaseTool | None) -> bool:
    """A ToolException says "no, and nothing has changed". The MCP adapter also raises one for a failure."""
    if tool and "mcp" in (tool.metadata or {}) and (error.__cause__ or MCP_CRASH.match(str(error))):
        return False
    return isinstance(error, ToolException)


def explain(error: Exception, call: ToolCall, tool: BaseTool | None, user: User) -> ToolMessage:
    """A refusal keeps its words. Those of any other error can hold secrets, so they go only to the log."""
    if is_refusal(error, tool):
        return failed(call, str(error) or "Refused.", *getattr(error, "__notes__", []))
    log_error(f"{call['name']} failed", error, user)
    problem = "took too long" if isinstance(error, TimeoutError) else "is not available now"
    return failed(call, f"{call['name']} {problem}.", "Ask the user to try again later.")
