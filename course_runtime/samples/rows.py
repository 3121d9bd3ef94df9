"""The rows of a sample file, checked, because learners add their own."""

import json
import reprlib
from datetime import date
from pathlib import Path
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from pydantic import BaseModel, Field, FiniteFloat, StringConstraints, ValidationError

from ..errors import Failure

ARXIV_ID = r"(\d{4}\.\d{4,5}|[a-z-]+(?:\.[A-Z]{2})?/\d{7})(?:v(\d+))?"
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Rows = list[dict[str, Any]]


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


def parse_rows(text: str, path: Path) -> Rows:
    """The rows in the text of a file. The file's name says which fields they need."""
    rows = []
    for number, line in enumerate(text.encode().splitlines(), 1):  # bytes split only at real line ends
        try:
            if line.strip():
                rows.append(_checked(json.loads(line), SHAPES.get(path.stem)))
        except (ValueError, RecursionError) as error:
            raise Failure(
                "Line {line} of {path}: {cause}.", line=number, path=path, cause=_cause(error)
            ) from None
    return rows


def _checked(row: Any, shape: type[BaseModel] | None) -> Any:
    if shape is None:  # a file of the learner's own
        return row
    if not isinstance(row, dict):
        raise ValueError("each line must be one JSON object, from { to }")
    try:
        return row | shape.model_validate(row).model_dump(mode="json", exclude_unset=True)
    except OSError:  # ZoneInfo("Asia") finds a folder
        raise ValueError(f"there is no time zone {reprlib.repr(row['timezone'])}") from None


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
        return f'the field "{fault["loc"][0]}" cannot be {reprlib.repr(fault["input"])}. {fault["msg"]}'
    return str(error)
