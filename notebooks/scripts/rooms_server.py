"""An MCP server for meeting rooms, with a token for each user. The users and the bookings are fictional."""

import asyncio

from fastmcp import Context, FastMCP
from fastmcp.exceptions import ToolError
from fastmcp.server.auth import require_scopes
from fastmcp.server.auth.providers.jwt import StaticTokenVerifier
from fastmcp.server.dependencies import get_access_token
from mcp.types import ElicitRequest, ElicitRequestFormParams, ElicitResult, InputRequiredResult

# A real server verifies the tokens of your login service, for example with JWTVerifier.
TOKENS = {
    "mina-token": {"client_id": "course", "sub": "mina", "scopes": ["read", "write"]},
    "omar-token": {"client_id": "course", "sub": "omar", "scopes": ["read"]},
}
ROOMS = ["Cedar", "Maple", "Pine"]
BOOKINGS = {
    "B-1": {"owner": "mina", "room": "Cedar", "day": "Monday", "status": "booked"},
    "B-2": {"owner": "mina", "room": "Pine", "day": "Friday", "status": "booked"},
    "B-3": {"owner": "omar", "room": "Maple", "day": "Tuesday", "status": "booked"},
}

verifier = StaticTokenVerifier(TOKENS, required_scopes=["read"])
mcp = FastMCP("rooms", auth=verifier, mask_error_details=True)


def user() -> str:
    token = get_access_token()
    if token is None or token.subject is None:
        raise ToolError("Nobody is logged in.")
    return token.subject


def own(booking_id: str) -> dict[str, str]:
    booking = BOOKINGS.get(booking_id)
    if booking is None or booking["owner"] != user():
        raise ToolError(f"You have no booking {booking_id}.")
    return booking


def describe(booking_id: str) -> str:
    booking = own(booking_id)
    return f"{booking_id}: {booking['room']} on {booking['day']}, {booking['status']}"


@mcp.tool
def my_bookings() -> str:
    """List the user's bookings."""
    mine = [booking_id for booking_id, booking in BOOKINGS.items() if booking["owner"] == user()]
    return "; ".join(map(describe, mine)) or "There are no bookings."


@mcp.resource("rooms://rules")
def rules() -> str:
    """The rules for meeting rooms."""
    return "Cancel a room that you do not need. Food is not allowed."


@mcp.resource("rooms://bookings/{booking_id}")
def one_booking(booking_id: str) -> str:
    """One of the user's bookings."""
    return describe(booking_id)


@mcp.prompt
def invitation(booking_id: str) -> str:
    """Write an invitation to a meeting."""
    booking = own(booking_id)
    return f"Write a one-line invitation to a meeting in {booking['room']} on {booking['day']}."


@mcp.tool
async def free_rooms(day: str, ctx: Context) -> str:
    """Find the rooms that are free on a weekday, such as Monday."""
    day = day.strip().title()
    if day not in ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday"):
        raise ToolError("Give a day from Monday to Friday.")
    taken = [b["room"] for b in BOOKINGS.values() if b["day"] == day and b["status"] == "booked"]
    for done, room in enumerate(ROOMS, 1):
        await asyncio.sleep(0.2)  # in place of a slow calendar service
        await ctx.report_progress(done, len(ROOMS), f"Checked {room}")
    return ", ".join(room for room in ROOMS if room not in taken)


def question(message: str) -> InputRequiredResult:
    form = {"type": "object", "properties": {"sure": {"type": "boolean"}}, "required": ["sure"]}
    request = ElicitRequest(params=ElicitRequestFormParams(message=message, requested_schema=form))
    return InputRequiredResult(input_requests={"confirm": request})


@mcp.tool(auth=require_scopes("write"))
def cancel_booking(booking_id: str, ctx: Context) -> str | InputRequiredResult:
    """Cancel a booking."""
    booking = own(booking_id)
    answer = (ctx.input_responses or {}).get("confirm")
    if not isinstance(answer, ElicitResult):
        return question(f"Cancel {booking['room']} on {booking['day']}?")
    if answer.action != "accept" or (answer.content or {}).get("sure") is not True:
        return "Not cancelled: the user did not confirm."
    booking["status"] = "cancelled"
    return f"{booking_id} is cancelled."


app = mcp.http_app(host_origin_protection="auto")
