"""Live lab of lesson 11: a result from which the model can make its second call."""

from typing import Any

from course_utils.exercises.labs import RIGHT_CALLS, Missed, Part, first_round, lab, only_call, text_from
from langchain_core.language_models import BaseChatModel
from langchain_core.tools import tool

from course_utils.language import msg, tr
from course_utils.scripted import call

Row = tuple[int, int, str, int]  # asset_id, loan_id, item, state
# A fictional person, the loan that the request means, that person's rows, and the right loan_id.
CASES = [
    ("Mina", "overdue", [(518, 204, "laptop", 1), (377, 931, "camera", 2), (642, 158, "phone", 3)], 931),
    ("Jun", "lost", [(725, 463, "tablet", 3), (109, 870, "mouse", 1), (284, 316, "drill", 2)], 463),
    ("Ada", "camera", [(831, 547, "phone", 2), (460, 792, "laptop", 1), (953, 625, "camera", 1)], 625),
    ("Omar", "overdue", [(196, 738, "monitor", 3), (574, 281, "cable", 1), (307, 849, "tripod", 2)], 849),
    ("Lea", "lost", [(662, 119, "headset", 2), (248, 506, "charger", 3), (915, 374, "laptop", 1)], 506),
    ("Ravi", "tablet", [(433, 687, "tablet", 1), (780, 952, "speaker", 2), (121, 245, "mouse", 1)], 687),
]


@tool
def find_loans(name: str) -> None:
    """List a person's equipment loans."""


@tool
def close_loan(loan_id: int) -> None:
    """Close a loan."""


def loans_as_text(rows: list[tuple[int, int, str, int]]) -> str:
    states = {1: "in use", 2: "overdue", 3: "lost"}
    lines = [f"loan_id={loan_id}, item={item}, state={states[state]}" for _, loan_id, item, state in rows]
    return "\n".join(lines)


@lab(
    "lab_11_results",
    loans_as_text,
    form="tuned",
    parts=[Part(RIGHT_CALLS, CASES, needed=4)],
    idea=msg("Read one row as the model does, without the task. Which number is the loan? What does 2 mean?"),
    hint=msg("Write one line for each row. Name each value, write the state as a word, and omit `asset_id`."),
)
def _grade(answer: Any, model: BaseChatModel, case: tuple[str, str, list[Row], int]) -> None:
    name, which, rows, wanted = case
    messages = first_round(
        f"Close {name}'s {which} loan.",
        "To close it, I need the loan's id.",
        call("find_loans", name=name),
        text_from(answer, list(rows)),
    )
    reply = model.bind_tools([find_loans, close_loan]).invoke(messages)
    closed = str(only_call(reply, "close_loan")["args"].get("loan_id"))
    if closed in [str(row[0]) for row in rows]:
        raise Missed(tr("The model passed an asset_id as the loan_id."))
    if closed not in [str(row[1]) for row in rows]:
        raise Missed(tr("The model passed a loan_id that is in no row: {value}", value=closed))
    if closed != str(wanted):
        if which in [row[2] for row in rows]:
            raise Missed(tr("The request named an item, and the model closed another loan."))
        raise Missed(tr("The request named a state, and the model closed another loan."))
