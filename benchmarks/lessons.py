"""Each lesson's seconds and peak kernel memory, recorded, beside kernels that only import (Linux).

The floor of a lesson is a kernel that runs the third-party imports in its cells, and those that
`get_model()` makes for it. The floor without the second kind is printed too.
"""

import argparse
import ast
import sys
import time
from pathlib import Path
from statistics import median

from IPython.core.inputtransformer2 import TransformerManager
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_notebook

from course_cli import notebooks, running

from .figures import KERNEL_MB, PRINT_PEAK_MB, finish, positive, print_machine, target

MODEL_CLIENT = "from langchain.chat_models import init_chat_model\nfrom langchain_ollama import ChatOllama"
# As on a learner's machine, Python keeps what it compiles.
ENV = running.RECORDED | {"PYTHONDONTWRITEBYTECODE": ""}


def third_party_imports(code: str) -> str:
    lines = []
    for node in ast.parse(TransformerManager().transform_cell(code)).body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            module = node.module if isinstance(node, ast.ImportFrom) else node.names[0].name
            if str(module).partition(".")[0] not in {*sys.stdlib_module_names, "course_utils"}:
                lines.append(ast.unparse(node))
    return "\n".join(lines)


def measure(cells: list[NotebookNode], folder: Path) -> tuple[float, float]:
    """Seconds from starting a kernel to the end of its last cell, and its peak memory in MB."""
    notebook = new_notebook(cells=[*cells, new_code_cell(PRINT_PEAK_MB)])
    times = [time.perf_counter()]  # not up to the shutdown, which takes 2 s longer in some runs of any kernel
    run = running.run(notebook, folder, ENV, variations=False, step=lambda: times.append(time.perf_counter()))
    return times[-1] - times[0], float(running.text_of(run.notebook.cells[-1]))


def main() -> bool:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.lessons", description=__doc__)
    parser.add_argument("lessons", nargs="*", help="numbers or names (default: all)")
    parser.add_argument("--repeats", type=positive, default=3, help="runs to take the median of (default: 3)")
    options = parser.parse_args()
    if sys.platform != "linux":
        parser.error("peak memory is read from /proc, so this needs Linux")
    paths = notebooks.find(options.lessons)
    print_machine()
    print(f"{'lesson':34}{'peak MB':>8}{'seconds':>9}{'floor':>9}{'cells only':>12}")
    core, later, peaks = [], [], []
    for path in paths:
        sources = [cell.source for cell in notebooks.read(path).cells if cell.cell_type == "code"]
        kinds = [sources]
        if path.stem < "09":
            imports = "\n".join(third_party_imports(source) for source in sources)
            client = MODEL_CLIENT if any("get_model(" in source for source in sources) else ""
            kinds += [[imports, client], [imports]]
        rounds = [
            [measure([new_code_cell(source) for source in kind], path.parent) for kind in kinds]
            for _ in range(options.repeats)
        ]
        seconds = [median(took for took, _ in runs) for runs in zip(*rounds, strict=True)]
        peaks.append(max(results[0][1] for results in rounds))
        (core if path.stem < "09" else later).append(seconds)
        columns = "".join(f"{took:{width}.1f}" for took, width in zip(seconds, (9, 9, 12), strict=False))
        print(f"{path.stem:34}{peaks[-1]:8.0f}{columns}", flush=True)

    met = [target("largest kernel", round(max(peaks)), KERNEL_MB, " MB")]
    if core:
        total, floor, cells_only = (sum(column) for column in zip(*core, strict=True))
        label = f"{len(core)} of lessons 00-08, {total:.1f} s over a floor of {floor:.1f} s"
        met.append(target(label, total / floor, 1.5, "x"))
        print(f"       over the imports in the cells only, {cells_only:.1f} s: {total / cells_only:.2f}x")
    if later:
        met.append(target("slowest lesson after 08", max(later)[0], 15, " s"))
    return all(met)


if __name__ == "__main__":
    finish(main)
