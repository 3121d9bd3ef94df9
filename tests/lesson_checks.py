"""The module in which a lesson's solutions and checks are defined, and the code of its own cells."""

import ast
import inspect
from pathlib import Path
from types import SimpleNamespace

import nbformat

from course_cli import edition, notebooks
from course_utils.exercises.checker import find

NOTEBOOKS = Path(__file__).resolve().parent.parent / "notebooks"
LESSONS = notebooks.of_the_course(NOTEBOOKS.parent)  # of a teacher's own, nbval checks the saved outputs
NUMBERED = {path.stem[:2]: path for path in LESSONS}
WITH_QUESTIONS = [path for path in LESSONS if edition.asks(notebooks.read(path))]


def module_of(exercise):
    return inspect.getmodule(find(exercise).check)


def taught(number, names, **given):
    """A lesson's imports, and its statements that define these names, run in the lesson's order."""
    found, wanted = {"__name__": "lesson", **given}, set(names.split())
    for cell in nbformat.read(NUMBERED[number], as_version=4).cells:
        if cell.cell_type == "code" and not cell.metadata.get("course", {}).get("setup"):
            for node in ast.parse(cell.source).body:
                targets = [ast.unparse(target) for target in getattr(node, "targets", [])]
                defined = {getattr(node, "name", None), *targets}
                if isinstance(node, ast.Import | ast.ImportFrom) or defined & wanted:
                    exec(compile(ast.Module([node], []), f"lesson {number}", "exec"), found)  # noqa: S102
    return SimpleNamespace(**found)
