"""Reading a file of cases or tasks, with errors that say where in it the fault is."""

import json
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from course_runtime.errors import Invalid

from ..errors import CourseError
from ..language import tr
from ..paths import read_text

MAX_BYTES = 5_000_000
Model = TypeVar("Model", bound=BaseModel)


def read(path: Path) -> str:
    if not path.is_file():
        raise CourseError("There is no file {path}.", path=path)
    if path.stat().st_size > MAX_BYTES:
        raise CourseError("{path} is over the limit of {limit} MB.", path=path, limit=MAX_BYTES // 1_000_000)
    text = read_text(path).replace("\r\n", "\n").replace("\r", "\n")
    if not text.lstrip().startswith(("[", "{")):
        raise CourseError("{path} must hold JSON, and start with [ or {{. CSV cannot be read.", path=path)
    return text


def parse(text: str, path: Path, line: int = 0) -> Any:
    """One numbered line, or the whole file."""
    try:
        return json.loads(text.rstrip())
    except json.JSONDecodeError as error:
        cause = tr("not JSON ({reason}, column {column})", reason=error.msg, column=error.colno)
        if line:
            cause += ". " + tr("Write each case whole on one line, or all of them in one JSON array")
        line = line or error.lineno
    except (RecursionError, ValueError):
        cause = tr("nested too deeply, or a number is too long")
    place = tr("Line {number} of {path}", number=line or 1, path=path)
    raise CourseError(f"{place}: {cause}.")


def validated(model: type[Model], data: Any, place: str) -> Model:
    try:
        return model.model_validate(data)
    except RecursionError:
        raise CourseError(f"{place}: {tr('nested too deeply, or a number is too long')}.") from None
    except ValidationError as error:
        fault = error.errors()[0]
    where = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in fault["loc"])
    raised = fault.get("ctx", {}).get("error")
    cause = tr(raised.text, **raised.values) if isinstance(raised, Invalid) else fault["msg"]
    raise CourseError(": ".join(filter(None, [place, where.lstrip("."), cause])) + ".")
