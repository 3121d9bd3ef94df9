"""Lesson 01: descriptions, fixed choices and rules in a schema."""

from math import isclose
from random import Random
from typing import Any, Literal

from course_utils.exercises.fields import accepts, require_no_comma
from langchain_core.tools import BaseTool, tool
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import BaseModel, Field

from course_utils.exercises.checker import exercise, expect, require, trying
from course_utils.language import tr


def _parameters(answer: Any, *names: str) -> dict[str, Any]:
    """The tool's parameters, as a model is told them."""
    require(isinstance(answer, BaseTool), tr("This is still a plain function. Put @tool above it."))
    schema = convert_to_openai_tool(answer)["function"]
    parameters = schema["parameters"]["properties"]
    expect(tr("the tool's parameters"), sorted(names), sorted(parameters), tr("Keep the parameters' names."))
    _require_descriptions({tr("the tool"): schema.get("description")})
    return dict(parameters)


def _require_descriptions(descriptions: dict[str, Any]) -> None:
    for name, text in descriptions.items():
        require(text, tr("Give {name} a description.", name=name))
        require(
            len(text.split()) >= 2 or (len(text) >= 4 and not text.isascii()),  # not all scripts have spaces
            tr(
                "A model learns nothing from {text!r}. Describe {name} in two words or more.",
                text=text,
                name=name,
            ),
        )
    require(
        len(set(descriptions.values())) == len(descriptions),
        tr("Two descriptions are the same, so a model cannot tell the arguments apart. Give each its own."),
    )


@tool(parse_docstring=True)
def count_letter(text: str, letter: str) -> int:
    """Count how often a letter occurs in a text, ignoring case.

    Args:
        text: The word or sentence to look in.
        letter: The single letter to count.
    """
    return text.lower().count(letter.lower())


@exercise(
    "01_count_letter",
    count_letter,
    idea='Read "Describe each argument" again, and look at your schema with show. Which parts of a '
    "function become the types, and which become the descriptions?",
    hint="Use multiply as an example: @tool(parse_docstring=True), type hints, and an Args: section after "
    "a blank line. Convert both strings to lower case before you count.",
)
def _count_letter(answer: Any, rng: Random) -> None:
    parameters = _parameters(answer, "text", "letter")
    for name, schema in parameters.items():
        require(
            schema.get("type") == "string", tr("The schema does not say that {name} is a string.", name=name)
        )
        require(
            schema.get("description"),
            tr(
                "The schema has no description of {name}. Add an Args: line and parse_docstring=True.",
                name=name,
            ),
        )
    _require_descriptions({name: schema["description"] for name, schema in parameters.items()})
    for letter in (rng.choice("abc"), rng.choice("DEF"), "z"):
        times = 0 if letter == "z" else rng.randint(2, 6)
        letters = [*rng.choices("mnop", k=5), *(letter.lower() + letter.upper() * times)[:times]]
        args = {"text": "".join(rng.sample(letters, len(letters))), "letter": letter}
        with trying(str(args)):
            expect(
                str(args), times, answer.invoke(args), tr("Return the count, and ignore the case of both.")
            )


@tool
def convert_temperature(degrees: float, to: Literal["celsius", "fahrenheit"]) -> float:
    """Convert a temperature from Celsius to Fahrenheit, or from Fahrenheit to Celsius."""
    if to == "fahrenheit":
        return degrees * 9 / 5 + 32
    return (degrees - 32) * 5 / 9


@exercise(
    "01_convert_temperature",
    convert_temperature,
    idea='An if in the body is not enough, because the model sees only the schema. "Offer fixed choices" '
    "shows how choices get into it.",
    hint="Give `to` a Literal type, as round_number does. To get Celsius, subtract 32 before you multiply.",
)
def _convert_temperature(answer: Any, rng: Random) -> None:
    parameters = _parameters(answer, "degrees", "to")
    types = [option.get("type") for option in parameters["degrees"].get("anyOf", [parameters["degrees"]])]
    require(any(types), tr("Give degrees a type hint."))
    require("number" in types, tr("degrees can be 36.6, so make it a float."))
    choices = sorted(parameters["to"].get("enum", []))
    expect(
        tr("the choices for `to`"), ["celsius", "fahrenheit"], choices, tr("List the choices with Literal.")
    )
    for sign in (1, -1):
        degrees = sign * (9 * rng.randint(1, 4) + 0.125)  # so that rounding always shows
        for to, expected in [("fahrenheit", degrees * 1.8 + 32), ("celsius", (degrees - 32) / 1.8)]:
            args = {"degrees": degrees, "to": to}
            with trying(str(args)):
                got = answer.invoke(args)
            if not (isinstance(got, int | float) and isclose(got, expected)):
                expect(
                    str(args),
                    expected,
                    got,
                    tr("Return the conversion to {to} as a number, unrounded.", to=to),
                )


class SplitBillArgs(BaseModel):
    """The arguments of a tool that splits a bill."""

    total: float = Field(gt=0, description="The bill before the tip.")
    people: int = Field(ge=1, le=20, description="How many share it, from 1 to 20.")
    tip_percent: float = Field(default=0, ge=0, description="The tip, such as 15 for 15%.")


@exercise(
    "01_split_bill",
    SplitBillArgs,
    idea="Each row of the table is a type, limits and perhaps a default. For each limit, ask whether the "
    "limit itself is an allowed value.",
    hint="Use DivideArgs as an example. Field takes gt (greater than), ge, le, default and description. "
    "A field with no default is required.",
)
def _split_bill(answer: Any, rng: Random) -> None:
    require(
        isinstance(answer, type) and issubclass(answer, BaseModel), tr("Keep it a subclass of BaseModel.")
    )
    require_no_comma(answer)
    fields = answer.model_fields
    expect(
        tr("the fields"),
        ["people", "tip_percent", "total"],
        sorted(fields),
        tr("Use the table's three names."),
    )
    _require_descriptions({name: field.description for name, field in fields.items()})

    usual = {"total": rng.randint(10, 500) + 0.5, "people": rng.randint(2, 19)}
    require(
        accepts(answer, usual),
        tr("{args} was refused. Check the types, and the tip's default.", args=usual),
    )
    expect(
        tr("tip_percent of {args}", args=usual),
        0,
        answer(**usual).tip_percent,
        tr("The tip is 0 if left out."),
    )
    rules: list[tuple[str, list[Any], list[Any]]] = [
        ("total", [0.001, 10**7], [0, -rng.randint(1, 99), "a lot"]),
        ("people", [1, 20], [0, -1, 21, 2.5]),
        ("tip_percent", [0, 12.5, 150], [-0.5, "a little"]),
    ]
    for name, good, bad in rules:
        for value in good + bad:
            args = usual | {name: value}
            expected = tr("accepted") if value in good else tr("refused")
            got = tr("accepted") if accepts(answer, args) else tr("refused")
            expect(str(args), expected, got, tr("Check the type and the limits of {name}.", name=name))
    for name in usual:
        require(fields[name].is_required(), tr("{name} is required, so it must have no default.", name=name))
