"""Finding, reading and writing the lessons' notebooks."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode

from course_runtime.files import write_whole
from course_utils.errors import CourseError, did_you_mean
from course_utils.paths import SHIPPED, course_folders, is_checkout


def course_folder() -> Path:
    """The course that you are in, or else the checkout that is installed. Never an installed wheel."""
    for folder in [*course_folders(), *filter(is_checkout, [SHIPPED])]:
        if folder.parent.name != "course_utils":
            return folder
    raise CourseError("{path} is not in a course. Go to the folder that `course lab` made.", path=Path.cwd())


def find(names: Sequence[str] = (), folders: Sequence[Path] = ()) -> list[Path]:
    """The notebooks meant by numbers (3, 03), names (03_manual_tool_loop) or paths. None means all."""
    paths = (sorted(folder.glob("notebooks/*.ipynb")) for folder in folders or [course_folder()])
    every = {path.stem: path for each in paths for path in each}
    found = []
    for name in names:
        stem = Path(name).name.removesuffix(".ipynb")
        matches = [path for key, path in every.items() if key == stem or key.split("_")[0] == stem.zfill(2)]
        if not matches:
            raise CourseError(
                "There is no lesson {name!r} in notebooks/.{guess}",
                name=name,
                guess=did_you_mean(stem, every),
            )
        found += matches
    return list(dict.fromkeys(found or every.values()))


def of_the_course(root: Path) -> list[Path]:
    """The lessons that the README lists. A teacher's own lesson lies beside them, and has no `builds`."""
    paths = sorted(root.glob("notebooks/*.ipynb"))
    return [path for path in paths if "builds" in read(path).metadata.get("course", {})]


def read(path: Path) -> NotebookNode:
    try:
        return nbformat.reads(path.read_text(encoding="utf-8-sig"), as_version=4)
    except (ValueError, AttributeError, nbformat.ValidationError) as error:
        raise CourseError("{path} is not a readable notebook ({error}).", path=path, error=error) from None


def write(path: Path, notebook: NotebookNode) -> None:
    write_whole(path, nbformat.writes(notebook) + "\n")


def notes(cell: NotebookNode) -> dict[str, Any]:
    """What the course keeps in a cell's metadata: `setup`, `expect`, `variations` or `exercise`."""
    return cell.metadata.get("course", {})


def is_hidden(cell: NotebookNode) -> bool:
    """Whether a code cell shows only its output, as a diagram does."""
    return cell.cell_type == "code" and bool(cell.metadata.get("jupyter", {}).get("source_hidden"))


def title(notebook: NotebookNode, default: str) -> str:
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    found = re.search(r"^# (.+)", prose, re.M)
    return found[1].replace("`", "") if found else default
