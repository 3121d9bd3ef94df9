"""Live lab of lesson 02: descriptions that let the model choose among three tools."""

from typing import Any

from course_utils.exercises.labs import RIGHT_CALLS, Missed, Part, lab, only_call, require_short
from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool, tool

from course_utils.exercises.checker import require
from course_utils.language import msg, tr

TOPICS = {"desk_a": msg("a book"), "desk_b": msg("a fee"), "desk_c": msg("a study room")}
CASES = [
    ("Is book 412 on the shelf?", "desk_a"),
    ("How much does member 77 owe?", "desk_b"),
    ("Is room 5 free now?", "desk_c"),
    ("Can I borrow novel 903 today?", "desk_a"),
    ("Are there late fees on card 18?", "desk_b"),
    ("Can our group study in room 12?", "desk_c"),
    ("Has someone taken out book 66?", "desk_a"),
    ("Does member 240 have a fine to pay?", "desk_b"),
    ("Has anyone reserved study room 3?", "desk_c"),
]


@tool
def desk_a(number: int) -> None:
    """Check whether a library book is available to borrow, by the book's number."""


@tool
def desk_b(number: int) -> None:
    """Get the fees and fines that a library member owes, by the member's card number."""


@tool
def desk_c(number: int) -> None:
    """Check whether a study room is free or reserved, by the room's number."""


@lab(
    "lab_02_descriptions",
    [desk_a, desk_b, desk_c],
    form="base",
    parts=[Part(RIGHT_CALLS, CASES, needed=7)],
    idea=msg("The model sees only the names and the docstrings. What in them tells the three tools apart?"),
    hint=msg("In each docstring, say what the tool finds out, and what its number is the number of."),
)
def _grade(answer: Any, model: BaseChatModel, case: tuple[str, str]) -> None:
    tools = list(answer) if isinstance(answer, list | tuple) else []
    names = sorted(each.name if isinstance(each, BaseTool) else "" for each in tools)
    require(names == list(TOPICS), tr("Give a list of the three tools, and keep their names and `@tool`."))
    require_short("".join(each.description for each in tools))
    question, wanted = case
    chosen = only_call(model.bind_tools(tools).invoke(question))["name"]
    if chosen != wanted:
        raise Missed(tr("A question about {topic} went to {name}.", topic=tr(TOPICS[wanted]), name=chosen))
