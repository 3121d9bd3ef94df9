"""How the checks try a Pydantic class that is an answer."""

from typing import Any

from pydantic import BaseModel, ValidationError

from course_utils.exercises.checker import expect, require, trying
from course_utils.language import tr


def require_no_comma(schema: type[BaseModel]) -> None:
    """Python reads `total: float = Field(gt=0),` as a field with no rules, whose default is a tuple."""
    for name, field in schema.model_fields.items():
        require(
            not (isinstance(field.default, tuple) and len(field.default) == 1),
            tr("Remove the comma at the end of the line of {name}. It makes the value a tuple.", name=name),
        )


def accepts(schema: type[BaseModel], data: dict[str, Any]) -> bool:
    """Whether the data passes validation. A validator that loses a value is a wrong answer."""
    with trying(str(data)):
        try:
            made = schema.model_validate(dict(data))
        except ValidationError:
            return False
        require(isinstance(made, schema), tr("A model_validator must end with `return self`."))
        for name, value in data.items():
            if getattr(made, name) is None:
                why = tr("The value of {name} was lost. A validator must return the value.", name=name)
                expect(str(data), value, None, why)
    return True
