"""The released notebooks, unchanged, on their own recordings, samples and scripts, with today's package."""

from pathlib import Path

import pytest
import released

from course_cli import notebooks, running
from course_utils import data_path, script
from course_utils.errors import UNRECORDED

OFFLINE = running.RECORDED | {"PYTHONPATH": str(Path(__file__).resolve().with_name("no_network"))}
LESSONS = sorted(Path(name).stem for name in released.files() if name.endswith(".ipynb"))


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    return released.lab_folder(tmp_path_factory.mktemp("released"))


def test_the_twenty_lessons_get_the_releases_own_files(course, monkeypatch):
    assert len(LESSONS) == 20
    monkeypatch.chdir(course / "notebooks")
    assert data_path("recordings/00_setup.json") == course / "data/recordings/00_setup.json"
    assert data_path("samples/staff.jsonl") == course / "data/samples/staff.jsonl"
    assert script("math_server.py") == course / "notebooks/scripts/math_server.py"


@pytest.mark.parametrize("lesson", LESSONS)
def test_a_released_lesson_runs(course, lesson):
    saved = notebooks.read(course / "notebooks" / f"{lesson}.ipynb")
    result = running.run(saved, course / "notebooks", OFFLINE)  # raises if a cell fails

    assert result.expected
    assert [tool for _, tool, met in result.expected if not met] == []
    # A cell may catch the error for an unrecorded request. Only one that did so in the release may now.
    for then, now in zip(saved.cells, result.notebook.cells, strict=True):
        if now.cell_type == "code" and UNRECORDED in running.text_of(now):
            assert "no recorded reply" in running.text_of(then), running.text_of(now)
    assert len(result.variations) == 2
    for cell in result.variations:
        assert UNRECORDED not in running.text_of(cell), running.text_of(cell)
