from typing import Literal

from pydantic import BaseModel, field_validator


class ValidatorReturnsNothing(BaseModel):
    title: str
    stars: int
    verdict: Literal["watch", "skip"]
    quote: str | None = None

    @field_validator("stars")
    @classmethod
    def is_in_range(cls, stars):
        if not 1 <= stars <= 5:
            raise ValueError("Give 1 to 5 stars.")


def hides_its_own_typo(model, schema, question):
    prompt = question
    for _ in range(2):
        try:
            return model.with_structured_outputs(schema).invoke(prompt)
        except Exception as error:
            prompt = f"{question} {error}"


def asks_for_the_raw_reply(model, schema, question):
    with_raw = model.with_structured_output(schema, include_raw=True)
    result = with_raw.invoke(question)
    return result["parsed"] or with_raw.invoke(f"{question} {result['parsing_error']}")["parsed"]


WRONG = {
    "07_review": [
        (" = Field(ge=1, le=5)", "", "from 1 to 5"),
        ("ge=1, le=5", "gt=1, lt=5", "1 and 5 stars are allowed"),
        ("str | None = None", "str | None", "needs a default"),
        ('Literal["watch", "skip"]', "str", '"watch" or "skip"'),
        ("title: str", "title: str | None", "title must not be None"),
        ("str | None = None", "str | None = None,", "comma at the end of the line of quote"),
        (ValidatorReturnsNothing, "stars was lost"),
    ],
    "07_ask_either": [
        (".invoke(question).answer", ".invoke(question)", "inside the wrapper"),
        ("answer: first | second", "answer: first", "Field required"),
        ("invoke(question)", 'invoke("question")', "Send the model the question"),
    ],
    "07_extract": [
        (": {error}", "", "text of the error"),
        ("{question}\\n", "", "needs the question"),
        ("range(2)", "range(3)", "Return the parsed object, or None"),
        (hides_its_own_typo, "Your code caught AttributeError"),
    ],
    "07_read_email": [
        ("order: str | None", "order: int", "as written"),
        ("order: str | None", "order: str", "no order number is valid"),
        ('not in re.findall(r"\\d+", email)', "and request.order not in email", "A part of a longer number"),
        ("request.order = None", "pass", "not in the email"),
        ("(ValidationError, OutputParserException)", "Exception", "Do not catch that error"),
    ],
}

RIGHT = {
    "07_review": [("int = Field(ge=1, le=5)", "Literal[1, 2, 3, 4, 5]")],
    "07_ask_either": [(', method="json_schema"', "")],
    "07_extract": [asks_for_the_raw_reply],
    "07_read_email": [
        ('request.order not in re.findall(r"\\d+", email)', 'not re.search(rf"\\b{request.order}\\b", email)')
    ],
}
