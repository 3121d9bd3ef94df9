"""`run_pytest()`: pytest, on test functions that were defined in a notebook's cells. For lesson 25."""

import inspect
import io
import re
import sys
import tempfile
import textwrap
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from types import ModuleType

import pytest

from ..errors import CourseError, redact

FILE, CELLS = "test_lesson", "lesson_cells"
OPTIONS = [
    *("-v", "--no-header", "--tb=short", "-rN", "--color=no", "-o", "console_output_style=classic"),
    *("-o", "truncation_limit_lines=0", "-o", "truncation_limit_chars=0"),  # as pytest does where CI is set
    *("--capture=sys", "--import-mode=importlib", "--disable-plugin-autoload"),
    *("-p", "no:cacheprovider", "-p", "no:faulthandler"),  # a kernel's stderr may have no file behind it
]


def run_pytest(*tests: Callable[..., object]) -> None:
    """Write the functions to a test file, run pytest on it in this process, and print its report.

    The file imports every name of the notebook, fixtures included. The report leaves out paths and times.
    """
    if not tests or not all(inspect.isfunction(test) and test.__name__.startswith("test") for test in tests):
        raise CourseError("Give run_pytest functions whose names start with test, with no quotes and no ().")
    names = {name: value for name, value in tests[0].__globals__.items() if re.match(r"(?!__)\w", name)}
    cells = ModuleType(CELLS)
    vars(cells).update(names, __all__=list(names))
    sources = [f"from {CELLS} import *\n", *(textwrap.dedent(inspect.getsource(test)) for test in tests)]
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(io.StringIO()) as report:
        file, settings = Path(folder, f"{FILE}.py"), Path(folder, "pytest.ini")
        file.write_text("\n\n".join(sources), encoding="utf-8")
        settings.touch()  # so that no project's settings apply
        sys.modules[CELLS] = cells
        try:
            pytest.main([*OPTIONS, "-c", str(settings), *(f"{file}::{test.__name__}" for test in tests)])
        finally:
            del sys.modules[CELLS]
            sys.modules.pop(FILE, None)
    print(redact(steady(report.getvalue())))


def steady(report: str) -> str:
    """The report without what depends on the machine: folders, seconds and the terminal's width."""
    report = re.sub(rf"(?m)^(?!E ).*?(?={FILE}\.py:)", "", report)
    report = re.sub(r"(?m)^([=_-])\1* (.+?)( in [\d.]+s.*?)? \1+$", r"\1\1\1 \2 \1\1\1", report)
    return re.sub(r"(?m)^(=== test session starts|collecting ).*\n", "", report).strip()
