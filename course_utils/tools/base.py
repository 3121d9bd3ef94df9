"""`@course_tool`: `@tool`, with failures that the model can read."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from langchain_core.tools import BaseTool, ToolException, tool

from ..errors import CourseError, redact
from ..language import for_model


def course_tool(function: Callable[..., Any]) -> BaseTool:
    """Make a tool that answers a `ToolException` or bad arguments with an error message."""
    made: Any = tool(function, parse_docstring=True)
    made.func = made.func and _course_errors_too()(made.func)  # a missing key, or a bad sample file
    made.handle_tool_error = lambda error: redact(str(error))
    made.handle_validation_error = _bad_arguments
    return made


@contextmanager
def _course_errors_too() -> Iterator[None]:
    try:
        with for_model():
            yield
    except CourseError as error:
        raise ToolException(str(error)) from None


def _bad_arguments(error: Any) -> str:
    faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
    return f"Bad arguments. {'; '.join(faults)}."
