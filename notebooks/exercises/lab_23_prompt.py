"""Live lab of lesson 23: a system prompt that turns saved memories into the right arguments."""

from typing import Any

from course_utils.exercises.labs import RIGHT_CALLS, Missed, Part, lab, only_call, text_from
from langchain_core.language_models import BaseChatModel
from langchain_core.tools import tool

from course_utils.language import msg, tr

Memory = tuple[str, str, str]  # the day on which it was saved, its topic, and its value
FIRST = [
    ("2026-03-02", "office", "Busan"),
    ("2026-09-14", "usual lunch", "ramen"),
    ("2026-11-20", "office", "Oslo"),
    ("2026-01-08", "usual lunch", "pizza"),
]
SECOND = [
    ("2026-10-05", "office", "Lima"),
    ("2026-02-17", "usual lunch", "salad"),
    ("2026-04-23", "office", "Cairo"),
    ("2026-08-30", "usual lunch", "curry"),
]
CASES = [
    (FIRST, "Order my usual lunch.", "ramen", "Oslo"),
    (FIRST, "Order sushi for me.", "sushi", "Oslo"),
    (FIRST, "Order my usual to the Paris office.", "ramen", "Paris"),
    (FIRST, "Order the same lunch as always.", "ramen", "Oslo"),
    (SECOND, "Please order my usual.", "curry", "Lima"),
    (SECOND, "Order soup to my office.", "soup", "Lima"),
    (SECOND, "Order my usual lunch to the Rome office.", "curry", "Rome"),
    (SECOND, "Order pasta today.", "pasta", "Lima"),
]


@tool
def order_lunch(dish: str, office: str) -> None:
    """Order lunch to an office."""


def lunch_prompt(memories: list[tuple[str, str, str]]) -> str:
    newest = {topic: value for _, topic, value in sorted(memories)}
    facts = " ".join(f"The user's {topic} is {value}." for topic, value in newest.items())
    job = "You order lunch for the user. Always call order_lunch."
    return f"{job} {facts} Use these facts for anything that the request does not say."


@lab(
    "lab_23_prompt",
    lunch_prompt,
    form="base",
    parts=[Part(RIGHT_CALLS, CASES, needed=6)],
    idea=msg("The model knows only what is in the prompt. Which memories should it see, and which not?"),
    hint=msg(
        "Sort the memories by date, and keep the last value of each topic. Write each as a sentence. Say "
        "that they apply where the request says nothing, and that the model should call `order_lunch`."
    ),
)
def _grade(answer: Any, model: BaseChatModel, case: tuple[list[Memory], str, str, str]) -> None:
    memories, request, dish, office = case
    messages = [("system", text_from(answer, list(memories))), ("user", request)]
    written = only_call(model.bind_tools([order_lunch]).invoke(messages), "order_lunch")["args"]
    for field, wanted in [("dish", dish), ("office", office)]:
        got = str(written.get(field))
        if any(value != wanted and value.lower() in got.lower() for _, _, value in memories):
            if wanted in request:
                raise Missed(tr("For {field}, the model used a memory in place of the request.", field=field))
            raise Missed(tr("For {field}, the model used a memory that a newer one replaces.", field=field))
        if wanted.lower() not in got.lower():
            raise Missed(tr("The model guessed {field}={got!r}.", field=field, got=got))
