"""Live lab of lesson 07: a schema that tells the model the form of each value."""

import json
from typing import Any, Literal

from course_utils.exercises.labs import RIGHT_CALLS, Missed, Part, lab, only_call, require_short
from langchain_core.language_models import BaseChatModel
from pydantic import BaseModel, Field

from course_utils.exercises.checker import require
from course_utils.language import msg, tr

FORMS = {
    "country": msg("the two-letter code of the country"),
    "weight": msg("the weight in grams"),
    "speed": msg("the right choice from 'standard' and 'express'"),
}
CASES = [
    ("Ship 2 kg to Japan, as fast as possible.", ("JP", 2000, "express")),
    ("Ship 300 g to France. No hurry.", ("FR", 300, "standard")),
    ("Ship 5 kg to Brazil by normal post.", ("BR", 5000, "standard")),
    ("Ship 750 grams to Germany. It is urgent.", ("DE", 750, "express")),
    ("Ship 1.5 kg to Canada, the cheap way.", ("CA", 1500, "standard")),
    ("Ship 80 g to Italy overnight.", ("IT", 80, "express")),
]


class Shipment(BaseModel):
    """Ship a parcel."""

    country: str = Field(description="Two-letter ISO country code, such as KR")
    weight: int = Field(description="Weight in grams. 1 kg is 1000 grams")
    speed: Literal["standard", "express"]


@lab(
    "lab_07_schema",
    Shipment,
    form="base",
    parts=[Part(RIGHT_CALLS, CASES, needed=5)],
    idea=msg("The model has not read the task. Which of its three rules can it find in your class?"),
    hint=msg("Give `country` and `weight` a `Field(description=...)`, and make `speed` a `Literal`."),
)
def _grade(answer: Any, model: BaseChatModel, case: tuple[str, tuple[str, int, str]]) -> None:
    fields = answer.model_fields if isinstance(answer, type) and issubclass(answer, BaseModel) else {}
    require(
        fields.keys() == FORMS.keys(),
        tr("Give the class itself, and keep its three fields: `country`, `weight` and `speed`."),
    )
    require_short(json.dumps(answer.model_json_schema(), ensure_ascii=False))
    question, wanted = case
    written = only_call(model.bind_tools([answer]).invoke(question))["args"]
    faults = [
        tr("{field}={got!r} is not {form}.", field=field, got=written.get(field), form=tr(FORMS[field]))
        for field, value in zip(FORMS, wanted, strict=True)
        if written.get(field) != value
    ]
    if faults:
        raise Missed(" ".join(faults))
