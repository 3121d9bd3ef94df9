"""What can be seen in an answer without running it."""

import dis
import inspect
from types import CodeType
from typing import Any

from langchain_core.tools import BaseTool


def name_of(answer: Any) -> str | None:
    return getattr(answer, "__name__", None) or getattr(answer, "name", None)


def code_of(answer: Any) -> CodeType | None:
    function = getattr(answer, "func", None) or getattr(answer, "coroutine", None) or answer
    return function.__code__ if inspect.isfunction(function) else None


def is_stub(answer: Any) -> bool:
    """A class with no fields, or a function that only raises NotImplementedError."""
    if answer is None or answer is ...:
        return True
    if isinstance(answer, type):
        return not getattr(answer, "model_fields", None) and not getattr(answer, "__annotations__", None)
    code = code_of(answer)
    if code is None or code.co_names != ("NotImplementedError",):
        return False
    return not any(step.opname in ("RETURN_VALUE", "RETURN_CONST") for step in dis.get_instructions(code))


def earlier_tools(answer: Any) -> str | None:
    """If a function takes tools: a global variable with other tools that it reads, itself or in a helper."""
    parameters = inspect.signature(answer).parameters if inspect.isfunction(answer) else {}
    if "tools" not in parameters and "tools_by_name" not in parameters:
        return None
    codes = [answer.__code__]
    for code in codes:  # the list grows as helpers are found
        codes += filter(inspect.iscode, code.co_consts)
        for name in [step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL"]:
            value = answer.__globals__.get(name)
            if _holds_tools(value):
                return name
            if inspect.isfunction(value) and value.__globals__ is answer.__globals__:
                codes += {value.__code__} - {*codes}
    return None


def _holds_tools(value: Any) -> bool:
    value = getattr(value, "tools_by_name", value)  # a tool node
    items = [*value.values()] if isinstance(value, dict) else value
    return isinstance(items, list) and any(isinstance(item, BaseTool) for item in items)
