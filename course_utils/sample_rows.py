"""The rows of the files in `data/samples/`, checked, because learners add their own."""

import json
from datetime import date
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from pydantic import BaseModel, Field, FiniteFloat, StringConstraints, ValidationError

from .errors import CourseError, shorten
from .language import for_model
from .paths import data_path, read_text

ARXIV_ID = r"(\d{4}\.\d{4,5}|[a-z-]+(?:\.[A-Z]{2})?/\d{7})(?:v(\d+))?"
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class SampleError(CourseError):
    """A sample file cannot be used. Tools and sample services report this to a model, so it is English."""


class Note(BaseModel):
    title: str
    text: str


class Page(BaseModel):
    url: Text
    title: str
    content: str


class Person(BaseModel):
    name: Text
    team: Text
    role: str


class Paper(BaseModel):
    id: Annotated[Text, StringConstraints(pattern=f"^{ARXIV_ID}$")]
    title: Text
    authors: list[Text] = Field(min_length=1)
    published: date
    category: Text
    summary: str
    versions: int = Field(1, ge=1)


class City(BaseModel):
    name: Text
    korean: str
    region: str = ""
    country: Text
    country_code: Text
    latitude: float = Field(ge=-90, le=90)
    longitude: float = Field(ge=-180, le=180)
    timezone: ZoneInfo
    temperature: FiniteFloat


SHAPES: dict[str, type[BaseModel]] = {
    "notes": Note,
    "pages": Page,
    "staff": Person,
    "papers": Paper,
    "cities": City,
}


def samples(name: str) -> list[dict[str, Any]]:
    """The rows of one sample file. A bad line is an error that names the file, the line and the cause."""
    path = data_path(f"samples/{name}.jsonl")
    try:
        with for_model():
            text = read_text(path)
    except CourseError as error:
        raise SampleError(str(error)) from None
    rows = []
    for number, line in enumerate(text.encode().splitlines(), 1):  # bytes split only at real line ends
        try:
            if line.strip():
                rows.append(_checked(json.loads(line), SHAPES.get(name)))
        except (ValueError, RecursionError) as error:
            raise SampleError(f"Line {number} of {path}: {_cause(error)}.") from None
    return rows


def _checked(row: Any, shape: type[BaseModel] | None) -> Any:
    if shape is None:  # a file of the learner's own
        return row
    if not isinstance(row, dict):
        raise ValueError("each line must be one JSON object, from { to }")
    try:
        return row | shape.model_validate(row).model_dump(mode="json", exclude_unset=True)
    except OSError:  # ZoneInfo("Asia") finds a folder
        raise ValueError(f"there is no time zone {shorten(row['timezone'], 60)!r}") from None


def _cause(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return (
            f"this is not valid JSON at column {error.colno} ({error.msg}). Write one whole object on "
            "each line, with double quotes, and with no comma before or after the last }"
        )
    if isinstance(error, ValidationError):
        fault = error.errors()[0]
        if fault["type"] == "missing":
            return f'the field "{fault["loc"][0]}" is missing'
        return f'the field "{fault["loc"][0]}" cannot be {shorten(repr(fault["input"]), 60)}. {fault["msg"]}'
    return str(error)
