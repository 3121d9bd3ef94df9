"""Running a lesson in a fresh kernel, with its Try-it variations, and noting the calls it makes."""

import os
import re
import sys
import tempfile
from ast import literal_eval
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path

from jupyter_client.kernelspec import KernelSpec, KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

from course_utils.config import tracing
from course_utils.errors import CourseError, shorten

from .notebooks import notes

RECORDED = {"COURSE_MODEL": "recorded", "COURSE_SERVICES": "sample", "COURSE_LANG": "en"} | dict.fromkeys(
    tracing.SWITCHES, "false"
)
CHOICE = re.compile(r"^choice = \d+", re.M)
TAKE = "__import__('importlib').import_module('course_cli.observer').take()"


@dataclass
class Run:
    notebook: NotebookNode
    variations: list[NotebookNode] = field(default_factory=list)
    expected: list[tuple[int, str, bool]] = field(default_factory=list)  # cell number, tool, was it called

    def report(self) -> list[str]:
        return [f"{'met   ' if met else 'MISSED'} {tool} (cell {cell})" for cell, tool, met in self.expected]


class ThisPython(KernelSpecManager):
    """Whichever kernel a notebook names, use the Python that the course is installed in."""

    def get_kernel_spec(self, kernel_name: str) -> KernelSpec:
        argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        return KernelSpec(argv=argv, language="python")


def private_address(folder: str) -> dict[str, str]:
    """Socket files for a kernel. A free TCP port can be taken by another program before the kernel starts."""
    stem = os.path.join(folder, "kernel")
    fits = os.name == "posix" and len(os.fsencode(stem)) < 100  # macOS allows 103 bytes, with the number
    return {"transport": "ipc", "ip": stem} if fits else {}


def run(
    notebook: NotebookNode,
    folder: Path,
    env: dict[str, str],
    *,
    variations: bool = True,
    step: Callable[[], object] = lambda: None,
) -> Run:
    """Run a copy of the notebook in `folder`. `step` is called after each of its code cells."""
    result, sockets = Run(deepcopy(notebook)), tempfile.TemporaryDirectory()
    client = NotebookClient(
        result.notebook,
        km=AsyncKernelManager(kernel_spec_manager=ThisPython(), **private_address(sockets.name)),
        timeout=3600,
        startup_timeout=300,
        record_timing=False,
        store_widget_state=False,
        extra_arguments=["--HistoryManager.enabled=False", "--log-level=ERROR"],
    )

    def execute(cell: NotebookNode, index: int, count: int | None = None) -> NotebookNode:
        """Run a cell. One with no count is run on the side, and leaves no trace in the notebook."""
        kept, result.notebook.cells[index] = result.notebook.cells[index], cell
        try:
            client.execute_cell(cell, index, execution_count=count, store_history=count is not None)
        except CellExecutionError as error:
            said = (
                re.sub(r"\x1b\[[\d;]*m", "", cell.outputs[-1].traceback[-1]) if cell.outputs else error.evalue
            )
            raise CourseError(f"This cell failed:\n\n{shorten(cell.source, 600)}\n\n{said}") from None
        except (CellTimeoutError, DeadKernelError) as error:
            raise CourseError(f"The kernel stopped in this cell:\n\n{cell.source}\n\n{error}") from None
        result.notebook.cells[index] = kept
        return cell

    def calls(index: int) -> list[str]:
        return literal_eval(execute(new_code_cell(TAKE), index).outputs[-1].data["text/plain"])

    code = [(index, cell) for index, cell in enumerate(result.notebook.cells) if cell.cell_type == "code"]
    with (
        sockets,
        tempfile.TemporaryDirectory() as progress,
        client.setup_kernel(
            cwd=str(folder), env={**os.environ, "COURSE_PROGRESS_DIR": progress, **env}, cleanup_kc=True
        ),
    ):
        for count, (index, cell) in enumerate(code, 1):
            if wanted := notes(cell).get("expect"):
                calls(index)
            execute(cell, index, count)
            if wanted:
                made = calls(index)
                result.expected += [(count, tool, tool in made) for tool in wanted]
            for choice in range(1, notes(cell).get("variations", 0) if variations else 0):
                source = CHOICE.sub(f"choice = {choice}", cell.source)
                result.variations.append(execute(new_code_cell(source), index))
            step()
    for cell in [*(cell for _, cell in code), *result.variations]:  # not sooner: a later cell can update one
        cell.outputs = joined(cell.outputs)
    return result


def joined(outputs: list[NotebookNode]) -> list[NotebookNode]:
    """Join neighbouring prints, and drop empty displays, such as the line that showed a reply arriving.

    nbclient's `coalesce_streams` would move the prints ahead of what lies between them.
    """
    kept: list[NotebookNode] = []
    for output in outputs:
        if output.output_type == "display_data" and not any(output.data.values()):
            continue
        if kept and output.output_type == "stream" and kept[-1].get("name") == output.name:
            kept[-1].text += output.text
        else:
            kept.append(output)
    return kept


def text_of(cell: NotebookNode) -> str:
    """A cell's outputs as plain text."""
    parts = (output.get("text") or output.get("data", {}).get("text/plain", "") for output in cell.outputs)
    return "\n".join(part.rstrip("\n") for part in parts)
