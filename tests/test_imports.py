"""Imports run one way. The source is read, so an import inside a function counts too."""

import ast
import re
from functools import cache
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import nbformat
import pytest
from IPython.core.inputtransformer2 import TransformerManager

ROOT = Path(__file__).resolve().parent.parent
PACKAGES = ["course_runtime", "course_utils", "course_cli"]  # each may import only those before it
FILES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in sorted(ROOT.glob("course_*/**/*.py"))
}
# The private names of libraries that have no public way, and what each is needed for.
NO_PUBLIC_WAY = {("course_utils.tools.papers", "_session")}  # a timeout for arxiv.Client
DOCUMENTED = {"_exit", "_getframe", "_current_frames"}  # in Python's own manual, under os and sys


@cache
def tree(module):
    return ast.parse(FILES[module].read_bytes())


def imported(code, package=""):
    """The dotted name of everything that the code imports."""
    for node in ast.walk(code):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{base}.{alias.name}" for alias in node.names)


def imports_of(module):
    return set(
        imported(tree(module), module if FILES[module].stem == "__init__" else module.rpartition(".")[0])
    )


def within(name, package):
    return f"{name}.".startswith(f"{package}.")


def cycle(names):
    """Given each module's imports, the modules of one cycle, or an empty list."""
    homes = {
        module: {name if name in names else name.rpartition(".")[0] for name in used} & names.keys()
        for module, used in names.items()
    }
    try:
        TopologicalSorter(homes).prepare()
    except CycleError as error:
        return error.args[1]
    return []


def test_there_is_no_cycle():
    assert cycle({module: imports_of(module) for module in FILES}) == []


def test_a_cycle_through_a_function_would_be_found():
    names = {module: imports_of(module) for module in FILES}
    names["course_utils.errors"] = set(
        imported(ast.parse("def late():\n from .lesson import clock"), "course_utils")
    )
    assert "course_utils.errors" in cycle(names)


@pytest.mark.parametrize("number", [0, 1])
def test_a_package_does_not_import_those_above_it(number):
    modules = [module for module in FILES if within(module, PACKAGES[number])]
    used = [(module, name) for module in modules for name in imports_of(module)]
    assert modules
    assert [(module, name) for module, name in used if name.partition(".")[0] in PACKAGES[number + 1 :]] == []


def test_the_runtime_reads_no_setting_of_the_course():
    sources = {module: path.read_text(encoding="utf-8") for module, path in FILES.items()}
    reads = re.compile(r"(environ|getenv)\W+(get\W+)?COURSE_")
    assert reads.search(sources["course_utils.language"])
    assert [m for m in sources if within(m, "course_runtime") and reads.search(sources[m])] == []


def test_lessons_import_neither_the_commands_nor_the_runtime():
    sources = [(path.name, path.read_bytes()) for path in ROOT.glob("notebooks/scripts/*.py")]
    for path in ROOT.glob("notebooks/*.ipynb"):
        cells = [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code"]
        sources += [(path.name, TransformerManager().transform_cell(cell.source)) for cell in cells]
    used = {(file, name) for file, source in sources for name in imported(ast.parse(source))}
    assert ("00_setup.ipynb", "course_utils.setup") in used
    assert [
        (file, name) for file, name in used if within(name, "course_cli") or within(name, "course_runtime")
    ] == []


def test_no_private_name_of_a_library_is_used():
    def is_private(name):
        return name.startswith("_") and not name.endswith("_") and name not in DOCUMENTED

    used, own = set(), set()
    for module in FILES:
        used |= {(module, n) for name in imports_of(module) for n in name.split(".") if is_private(n)}
        for node in ast.walk(tree(module)):
            if isinstance(node, ast.Attribute) and ast.unparse(node.value) not in ("self", "cls", "super()"):
                used |= {(module, node.attr)} if is_private(node.attr) else set()
            elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                own.add((module, node.name))
    assert used - own == NO_PUBLIC_WAY
