"""The tools of an MCP server, for `Agent.load_tools`."""

from collections.abc import Collection
from typing import Any

from fastmcp import Client
from langchain.mcp import MCPAdapter
from langchain_core.tools import BaseTool

from .graph.approval import needs_approval
from .logs import log
from .users import User


async def mcp_tools(server: Any, user: User | None = None, read_only: Collection[str] = ()) -> list[BaseTool]:
    """Each tool needs approval, unless `read_only` names it. So a wrong name never lets a write through.

    `server` is a URL, or anything else that `fastmcp.Client` takes. With `user`, it gets that user's token.
    """
    client = Client(server, auth=user.token.get_secret_value() if user else None)
    tools = await MCPAdapter(client).list_tools()
    if missing := set(read_only) - {tool.name for tool in tools}:
        log.warning("read_only names tools that the MCP server does not offer: %s", sorted(missing))
    return [tool if tool.name in set(read_only) else needs_approval(tool) for tool in tools]
