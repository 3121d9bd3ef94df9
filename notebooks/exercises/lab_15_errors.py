"""Live lab of lesson 15: an error message from which the model can correct its call."""

from typing import Any

from course_utils.exercises.labs import RIGHT_CALLS, Missed, Part, first_round, lab, only_call, text_from
from langchain_core.language_models import BaseChatModel
from langchain_core.tools import tool

from course_utils.language import msg, tr
from course_utils.scripted import call

# What the user calls the room, that building's rooms, and the right code.
CASES = [
    ("garden room", {"K4": "Library", "T9": "Garden Room", "B2": "Studio"}, "T9"),
    ("big hall", {"M7": "Main Hall", "D3": "Kitchen", "X5": "Attic"}, "M7"),
    ("roof", {"P1": "Cellar", "H8": "Lobby", "W6": "Roof Terrace"}, "W6"),
    ("music room", {"F2": "Music Studio", "Q7": "Gym", "N4": "Workshop"}, "F2"),
    ("cafe", {"J5": "Boardroom", "V3": "Chapel", "Z8": "Corner Cafe"}, "Z8"),
    ("lab", {"C6": "Theatre", "Y1": "Science Lab", "G9": "Lounge"}, "Y1"),
]


@tool
def count_seats(room: str) -> None:
    """Count the seats in a room."""


def room_error(asked: str, rooms: dict[str, str]) -> str:
    choices = ", ".join(f"{code} ({name})" for code, name in rooms.items())
    return f"Error: room must be a code, not {asked!r}. Call again with one of: {choices}."


@lab(
    "lab_15_errors",
    room_error,
    form="tuned",
    parts=[Part(RIGHT_CALLS, CASES, needed=5)],
    idea=msg("The model cannot see `rooms`. What must it know, and what should it do next?"),
    hint=msg("Say that `room` must be a code, list each code with its name, and ask for another call."),
)
def _grade(answer: Any, model: BaseChatModel, case: tuple[str, dict[str, str], str]) -> None:
    asked, rooms, wanted = case
    messages = first_round(
        f"How many seats are in the {asked}?",
        "I need the number of seats.",
        call("count_seats", room=asked),
        text_from(answer, asked, dict(rooms)),
    )
    room = str(only_call(model.bind_tools([count_seats]).invoke(messages), "count_seats")["args"].get("room"))
    if room == asked:
        raise Missed(tr("The model repeated the call that had failed."))
    if room not in rooms:
        raise Missed(tr("The model tried again with {value!r}, which is not one of the codes.", value=room))
    if room != wanted:
        raise Missed(tr("The model tried again with the code of another room."))
