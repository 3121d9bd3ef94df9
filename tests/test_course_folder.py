"""One rule says which folder is the course, for lessons and for every command."""

from pathlib import Path

import pytest
import released
from nbformat.v4 import new_code_cell, new_notebook

from course_cli import main, notebooks
from course_utils import data_path, paths

RECORDING = "data/recordings/smollm3/03_manual_tool_loop.json"


@pytest.mark.parametrize(
    "marks",
    [
        {"start.py": b"", "course_utils/__init__.py": b""},
        {".course/edition.json": b"{}"},
        {".course-export": b""},
        {RECORDING: released.files()[RECORDING]},
    ],
    ids=["checkout", "lab", "export", "copied by hand"],
)
def test_a_course_is_found_from_below_another_notebooks_folder(marks, tmp_path, monkeypatch):
    released.write(
        tmp_path, marks | {"data/samples/README.md": b"", "notebooks/x/notebooks/thesis.ipynb": b""}
    )
    monkeypatch.chdir("notebooks/x")
    assert notebooks.course_folder() == tmp_path
    assert data_path("samples/README.md") == tmp_path / "data/samples/README.md"


@pytest.mark.parametrize("command", ["stamp", "export", "record", "progress", "bundle"])
def test_someone_elses_notebooks_are_not_read_run_or_written(command, tmp_path, monkeypatch, capsys):
    thesis = tmp_path / "notebooks/thesis.ipynb"
    notebooks.write(thesis, new_notebook(cells=[new_code_cell("open('ran', 'w').close()")]))
    released.write(
        tmp_path, {"data/samples/README.md": b"", "data/recordings/a.json": b"{}", "projects/x/a.py": b""}
    )
    before = thesis.read_bytes(), set(tmp_path.rglob("*"))
    monkeypatch.chdir("projects/x")
    assert notebooks.course_folder() == paths.SHIPPED
    assert data_path("samples/README.md") == paths.SHIPPED / "data/samples/README.md"

    monkeypatch.setattr(notebooks, "SHIPPED", Path("a wheel"))
    assert main([command]) == 1
    assert "is not in a course" in capsys.readouterr().err
    assert (thesis.read_bytes(), set(tmp_path.rglob("*"))) == before
