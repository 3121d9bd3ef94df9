from enum import StrEnum

from langchain_core.tools import tool
from pydantic import BaseModel, Field, field_validator, model_validator


class Scale(StrEnum):
    FAHRENHEIT = "fahrenheit"
    CELSIUS = "celsius"


@tool
def convert_with_an_enum(degrees: float, to: Scale) -> float:
    """Convert a temperature."""
    return degrees * 1.8 + 32 if to == Scale.FAHRENHEIT else (degrees - 32) / 1.8


class NoRuleForTotal(BaseModel):
    total: float = Field(description="The bill before the tip.")
    people: int = Field(ge=1, le=20, description="How many share it.")
    tip_percent: float = Field(default=0, ge=0, description="The tip, in percent.")


class WithAValidator(NoRuleForTotal):
    @field_validator("total")
    @classmethod
    def is_positive(cls, total):
        if total <= 0:
            raise ValueError("The total must be above 0.")
        return total


class ValidatorReturnsNothing(NoRuleForTotal):
    @field_validator("total")
    @classmethod
    def is_positive(cls, total):
        if total <= 0:
            raise ValueError("The total must be above 0.")


class ModelValidatorReturnsNothing(NoRuleForTotal):
    @model_validator(mode="after")
    def is_positive(self):
        if self.total <= 0:
            raise ValueError("The total must be above 0.")


WRONG = {
    "01_count_letter": [
        ("@tool(parse_docstring=True)\n", "", "Put @tool above it"),
        ("@tool(parse_docstring=True)", "@tool", "no description of text"),
        ("text.lower()", "text", "ignore the case"),
        ("The single letter to count.", "x", "two words or more"),
        ("The single letter to count.", "The word or sentence to look in.", "are the same"),
    ],
    "01_convert_temperature": [
        ('Literal["celsius", "fahrenheit"]', "str", "List the choices with Literal"),
        ("degrees: float", "degrees: int", "make it a float"),
        ("degrees: float", "degrees", "Give degrees a type hint"),
        ("(degrees - 32) * 5 / 9", "degrees * 5 / 9 - 32", "conversion to celsius"),
        ("degrees * 9 / 5 + 32", "round(degrees * 9 / 5 + 32, 2)", "unrounded"),
    ],
    "01_split_bill": [
        ("gt=0", "ge=0", "limits of total"),
        ("le=20", "lt=20", "limits of people"),
        ("default=0, ", "", "the tip's default"),
        ("ge=1,", "default=1, ge=1,", "people is required"),
        ("ge=0,", "ge=0, le=100,", "limits of tip_percent"),
        (ValidatorReturnsNothing, "total was lost"),
        (ModelValidatorReturnsNothing, "return self"),
        ('from 1 to 20.")', 'from 1 to 20."),', "comma at the end of the line of people"),
    ],
}

RIGHT = {
    "01_count_letter": [
        ("The single letter to count.", "셀 글자"),
        ("text.lower().count(letter.lower())", "sum(c.upper() == letter.upper() for c in text)"),
    ],
    "01_convert_temperature": [
        ("degrees: float", "degrees: int | float"),
        convert_with_an_enum,
    ],
    "01_split_bill": [
        ("ge=1, le=20", "gt=0, lt=21"),
        WithAValidator,
    ],
}
