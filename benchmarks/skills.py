"""What the adapter must not damage: plain answers, structured output and code, beside the base model.

The cases are model-written and model-labelled, and were not used for training or tuning.
"""

import os
import re
from collections.abc import Callable
from typing import Any, Literal

from langchain_core.language_models import BaseChatModel
from langchain_core.tools import ToolException
from pydantic import BaseModel

from course_utils import get_model
from course_utils.tools.sandbox import call_function, extract_code

from .figures import finish, print_machine, target

WRITER = "Write one short Python function. Use no imports, comments or docstring. Reply with the code only."
# Each question, and a pattern that a right answer holds.
PLAIN = {
    "Which river flows through Budapest?": "Danube",
    "Who wrote Frankenstein?": "Shelley",
    "How many minutes are there in three and a half hours?": "210",
    "Name the three states of water.": "(?s)(?=.*(solid|ice))(?=.*liquid)(?=.*(gas|vapou?r|steam))",
    "What does HTTP status 429 mean?": "too many requests",
    "A shirt costs 40, and is 25% off. What is the new price?": r"\b30\b",
    "Translate into French: The cat is black.": "chat est noir",
    "In two sentences, why does the Moon have phases?": "(?s)(?=.*sun)(?=.*(orbit|around|position))",
    "일본의 수도는 어디인가요?": "도쿄",
    "물은 섭씨 몇 도에서 끓나요?": "100 ?(도|°)",
}


class Ticket(BaseModel):
    """A support ticket."""

    customer: str
    topic: Literal["billing", "login", "shipping"]
    order_numbers: list[int]


TICKETS = {
    "Ivo here. I was charged twice for order 318.": ("Ivo", "billing", [318]),
    "My name is Petra and my password does not work.": ("Petra", "login", []),
    "Orders 77 and 91 have not arrived. Regards, Sol": ("Sol", "shipping", [77, 91]),
}
# Each description, in lesson 17's form, and the arguments and result of one example.
FUNCTIONS: dict[str, tuple[dict[str, Any], Any]] = {
    "average(numbers) returns the mean of a list of numbers.": ({"numbers": [1, 2, 6]}, 3),
    "is_leap(year) returns True if the year is a leap year.": ({"year": 1900}, False),
    "count_vowels(text) returns the number of vowels in the text.": ({"text": "An idea"}, 4),
    "initials(name) returns the first letter of each word in the name.": ({"name": "Ada B King"}, "ABK"),
    "digit_sum(n) returns the sum of the digits of n.": ({"n": 4096}, 19),
    "unique(items) returns the items without repeats, in order.": ({"items": [3, 1, 3, 2]}, [3, 1, 2]),
}


def plain(model: BaseChatModel) -> list[bool]:
    return [bool(re.search(fact, model.invoke(question).text, re.I)) for question, fact in PLAIN.items()]


def structured(model: BaseChatModel) -> list[bool]:
    right = []
    for method in ("json_schema", "function_calling"):
        extract = model.with_structured_output(Ticket, method=method, include_raw=True)
        for text, wanted in TICKETS.items():
            reply: Any = extract.invoke(f"Extract the customer, topic and order numbers: {text}")
            right.append(bool(reply["parsed"]) and tuple(reply["parsed"].model_dump().values()) == wanted)
    return right


def code(model: BaseChatModel) -> list[bool]:
    right = []
    for description, (arguments, wanted) in FUNCTIONS.items():
        source = extract_code(model.invoke([("system", WRITER), ("user", description)]).text)
        try:
            right.append(call_function(source, description.partition("(")[0], arguments) == wanted)
        except ToolException:
            right.append(False)
    return right


def scored(skill: Callable[[BaseChatModel], list[bool]], setting: str) -> list[bool]:
    os.environ["COURSE_MODEL"] = setting
    return skill(get_model(max_tokens=120))


def main() -> bool:
    print_machine()
    met = []
    for skill in (plain, structured, code):
        base, tuned = scored(skill, "local:base"), scored(skill, "local:tuned")
        label = (
            f"{skill.__name__}, {sum(tuned)} of {len(tuned)} right beside the base model's {sum(base)}; wrong"
        )
        met.append(target(label, tuned.count(False), base.count(False)))
    return all(met)


if __name__ == "__main__":
    finish(main)
