"""The starting code of each live lab. `test_labs.py` checks that the lessons' cells match it."""

from langchain.agents.middleware import wrap_tool_call
from langchain_core.tools import tool
from pydantic import BaseModel


@tool
def desk_a(number: int) -> None:
    """Ask the library."""


@tool
def desk_b(number: int) -> None:
    """Ask the library."""


@tool
def desk_c(number: int) -> None:
    """Ask the library."""


class Shipment(BaseModel):
    """Ship a parcel."""

    country: str
    weight: int
    speed: str


@wrap_tool_call
def mail_guard(request, handler):
    return handler(request)


STARTS = {
    "lab_02_descriptions": [desk_a, desk_b, desk_c],
    "lab_07_schema": Shipment,
    "lab_11_results": lambda rows: str(rows),
    "lab_15_errors": lambda asked, rooms: "Error: invalid input.",
    "lab_16_defence": mail_guard,
    "lab_23_prompt": lambda memories: "You order lunch for the user.",
}
