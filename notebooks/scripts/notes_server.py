"""An MCP server with private data. The token in each request decides whose notes it returns."""

from fastmcp import FastMCP
from fastmcp.exceptions import ToolError
from fastmcp.server.auth.providers.jwt import StaticTokenVerifier
from fastmcp.server.dependencies import get_access_token

# Fictional users. A real server verifies the tokens of your login service, for example with JWTVerifier.
TOKENS = {"mina-token": {"client_id": "mina"}, "omar-token": {"client_id": "omar"}}
NOTES = {"mina": "Mina's note: see the dentist.", "omar": "Omar's note: buy a chair."}

mcp = FastMCP("notes", auth=StaticTokenVerifier(TOKENS), mask_error_details=True)


@mcp.tool
def my_notes() -> str:
    """Read the user's notes."""
    if token := get_access_token():
        return NOTES[token.client_id]
    raise ToolError("Nobody is logged in.")


app = mcp.http_app(host_origin_protection="auto")
