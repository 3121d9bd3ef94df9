"""Exercises of lesson 07: schemas, Unions and failed validation."""

import re
from contextlib import suppress
from random import Random
from typing import Any, Literal

from course_utils.exercises.fields import accepts, require_no_comma
from langchain_core.exceptions import OutputParserException
from pydantic import BaseModel, Field, ValidationError, create_model

from course_utils.exercises.checker import exercise, expect, require, trying
from course_utils.language import tr
from course_utils.scripted import ScriptedModel


class Review(BaseModel):
    """One person's opinion of a movie."""

    title: str
    stars: int = Field(ge=1, le=5)
    verdict: Literal["watch", "skip"]
    quote: str | None = None


@exercise(
    "07_review",
    Review,
    idea="Each field needs a type, and some need a rule. Movie and lesson 01 have examples of all of them. "
    "Allowing None is not the same as allowing a field to be left out.",
    hint="Field(ge=..., le=...) limits a number, Literal[...] lists the allowed strings, and a field is "
    "optional only if it has a default.",
)
def _review(answer: Any, rng: Random) -> None:
    accepted, rejected = tr("accepted"), tr("rejected")
    require(isinstance(answer, type) and issubclass(answer, BaseModel), tr("Review must subclass BaseModel."))
    require_no_comma(answer)
    expect(tr("the field names"), sorted(Review.model_fields), sorted(answer.model_fields))
    least = {"title": f"Film {rng.randint(2, 99)}", "stars": 3, "verdict": "watch"}
    full = least | {"quote": "A fine film."}
    cases: list[tuple[dict[str, Any], str, str]] = [
        (full, accepted, tr("This review is valid.")),
        (least, accepted, tr("quote needs a default, so that it can be left out.")),
        (
            full | {"quote": None, "verdict": "skip"},
            accepted,
            tr('quote may be None, and verdict may be "skip".'),
        ),
        *((full | {"stars": n}, accepted, tr("1 and 5 stars are allowed.")) for n in (1, 5)),
        *((full | {"stars": n}, rejected, tr("stars is an integer from 1 to 5.")) for n in (0, 6, 2.5)),
        *((full | {"stars": n}, accepted, tr("Every number from 1 to 5 is allowed.")) for n in (2, 4)),
        *(
            (full | {"verdict": v}, rejected, tr('verdict is "watch" or "skip".'))
            for v in ("maybe", "watched")
        ),
        *((full | {name: None}, rejected, tr("{name} must not be None.", name=name)) for name in least),
        *(
            (full | {name: [1]}, rejected, tr("{name} is a string.", name=name))
            for name in ("title", "quote")
        ),
        *(
            ({k: v for k, v in full.items() if k != name}, rejected, tr("{name} is required.", name=name))
            for name in least
        ),
    ]
    for data, wanted, why in cases:
        expect(str(data), wanted, accepted if accepts(answer, data) else rejected, why)
    expect(str(least), None, answer(**least).quote, tr("A quote that is left out is None."))


def ask_either(model: Any, question: str, first: Any, second: Any) -> BaseModel:
    class Either(BaseModel):
        """The answer, in whichever shape fits."""

        answer: first | second

    return model.with_structured_output(Either, method="json_schema").invoke(question).answer


@exercise(
    "07_ask_either",
    ask_either,
    idea="Response and ask do this for Movie and Chat. Here the two classes are known only when the "
    "function runs, so where must the wrapper be defined?",
    hint="You can define a class inside a function, and annotate its field with `first | second`.",
)
def _ask_either(answer: Any, rng: Random) -> None:
    city, total = create_model("City", name=str), create_model("Total", value=int)
    for wanted in (city(name=rng.choice(["Seoul", "Lima", "Oslo"])), total(value=rng.randint(2, 999))):
        model, question = ScriptedModel([{"answer": wanted.model_dump()}]), f"Question {rng.randint(2, 999)}"
        given = tr("first=City, second=Total, and a model whose `answer` is {wanted!r}", wanted=wanted)
        with trying(given):
            got = answer(model, question, city, total)
            expect(given, wanted, got, tr("Return the object inside the wrapper."))
            sent = [m.text for request in model.requests for m in request["messages"]]
            require(any(question in text for text in sent), tr("Send the model the question."))


def extract(model: Any, schema: type[BaseModel], question: str) -> BaseModel | None:
    structured = model.with_structured_output(schema, method="json_schema")
    prompt = question
    for _ in range(2):
        try:
            return structured.invoke(prompt)
        except (ValidationError, OutputParserException) as error:  # which one depends on the client
            prompt = f"{question}\nYour last answer was rejected: {error}"
    return None


@exercise(
    "07_extract",
    extract,
    idea='The table under "When validation fails" lists what can be raised. The model remembers nothing, '
    "so what must the second request hold?",
    hint="Try twice, in a loop. Catch ValidationError and OutputParserException, and make the next prompt "
    "an f-string that holds the question and the error.",
)
def _extract(answer: Any, rng: Random) -> None:
    film, year = create_model("Film", year=int), rng.randint(1950, 2020)
    good, bad, question = {"year": year}, {"year": "long ago"}, f"When was film {rng.randint(2, 999)} made?"
    trials: list[tuple[list, Any]] = [([good], film(**good)), ([bad, good], film(**good)), ([bad, bad], None)]
    for replies, wanted in trials:
        model = ScriptedModel([*replies, good])
        given = tr("a schema with `year: int`, and a model that gives {replies}", replies=replies)
        with trying(given):
            expect(given, wanted, answer(model, film, question), tr("Return the parsed object, or None."))
            expect(
                given, len(replies), len(model.requests), tr("The model got the wrong number of requests.")
            )
            for number, request in enumerate(model.requests):
                prompt = "\n".join(m.text for m in request["messages"])
                require(
                    question in prompt, tr("Every request needs the question: the model remembers nothing.")
                )
                if number:
                    require("valid integer" in prompt, tr("Put the text of the error in the second prompt."))


def read_email(model: Any, email: str) -> BaseModel | None:
    class Request(BaseModel):
        """What a customer asks for."""

        wants: Literal["refund", "exchange", "other"]
        order: str | None = Field(description="The order number as written, or null if there is none")

    structured = model.with_structured_output(Request, method="json_schema")
    try:
        request = structured.invoke(f"What does this customer want? Use null for a missing order.\n{email}")
    except (ValidationError, OutputParserException):
        return None
    if request.order not in re.findall(r"\d+", email):  # a schema cannot know what the email says
        request.order = None
    return request


@exercise(
    "07_read_email",
    read_email,
    idea="For each line of the output, decide whether a better schema can fix it. Is an order number "
    "really a number? One line has the right shape but a false value, so only code can catch it.",
    hint='Make order a `str | None`. After parsing, set it to None unless it is in re.findall(r"\\d+", '
    "email). Catch only ValidationError and OutputParserException.",
)
def _read_email(answer: Any, rng: Random) -> None:
    number = str(rng.randint(1000, 9999))
    for email, wants, order, wanted, why in [
        (
            f"Refund order 00{number}.",
            "refund",
            f"00{number}",
            f"00{number}",
            tr("Keep the number as written."),
        ),
        (f"Swap 2 mugs (#{number})", "exchange", number, number, tr("Keep a number that is in the email.")),
        ("Are you open on Sunday?", "other", None, None, tr("An email with no order number is valid.")),
        ("I want my money back.", "refund", number, None, tr("Drop a number that is not in the email.")),
        (f"Refund order 7{number}.", "refund", number, None, tr("A part of a longer number does not count.")),
    ]:
        model = ScriptedModel([reply := {"wants": wants, "order": order}], repeat=True)
        given = tr("the email {email!r}, and a model that gives {reply}", email=email, reply=reply)
        with trying(given):
            got = answer(model, email)
            require(
                isinstance(got, BaseModel),
                tr("{why} Return an object with wants and order, not {got!r}.", why=why, got=got),
            )
            expect(given, reply | {"order": wanted}, got.model_dump(include={"wants", "order"}), why)
            sent = [m.text for request in model.requests for m in request["messages"]]
            require(any(email in text for text in sent), tr("Send the model the email."))
    with trying(given := tr('a model that gives wants="discount"')):
        got = answer(ScriptedModel([{"wants": "discount", "order": None}], repeat=True), "Any discount?")
        expect(given, None, got, tr("Return None for a reply that fails validation."))
    with trying(tr("a model that raises ConnectionError")), suppress(ConnectionError):
        got = answer(ScriptedModel([ConnectionError("The model is down.")], repeat=True), "Hello.")
        require(False, tr("The model failed, and you returned {got!r}. Do not catch that error.", got=got))
