"""A released my-course/ after today's update: its notebooks run on their own files, with today's package."""

from pathlib import Path

import pytest
import released
from nbformat.v4 import new_markdown_cell

from course_cli import export, lab, main, notebooks, running
from course_utils.errors import UNRECORDED
from course_utils.paths import MANIFEST, SHIPPED

OFFLINE = running.RECORDED | {"PYTHONPATH": str(Path(__file__).resolve().with_name("no_network"))}
# That release put no starter into my-course/. The update must supply the one that its lesson 26 runs on.
FILES = {name: content for name, content in released.files().items() if not name.startswith("starter/")}
WORK = ["answers.ipynb", "notebooks/03_manual_tool_loop.ipynb", "notebooks/30_shopping.ipynb"]
LESSONS = [name for name in FILES if Path(name).match("notebooks/[012]*.ipynb")]


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    """The learner has written in every lesson, so the update keeps them all."""
    folder = released.write(tmp_path_factory.mktemp("my-course"), FILES)
    for name in LESSONS:
        notebook = notebooks.read(folder / name)
        notebook.cells.append(new_markdown_cell("My note."))
        notebooks.write(folder / name, notebook)
    lab.start(folder, None)
    return folder


def run(path):
    """Run a notebook where it lies. It fails if a cell does, or if a request has lost its recorded reply."""
    saved = notebooks.read(path)
    result = running.run(saved, path.parent, OFFLINE)
    for then, now in zip(saved.cells, result.notebook.cells, strict=True):
        if now.cell_type == "code" and UNRECORDED in running.text_of(now):  # some cells catch that error
            assert "no recorded reply" in running.text_of(then), running.text_of(now)
    return result


@pytest.mark.parametrize("name", LESSONS, ids=lambda name: Path(name).stem)
def test_a_released_lesson_runs(course, name):
    result = run(course / name)
    assert result.expected
    assert [tool for _, tool, met in result.expected if not met] == []
    assert len(result.variations) == 2
    for cell in result.variations:
        assert UNRECORDED not in running.text_of(cell), running.text_of(cell)


@pytest.mark.parametrize("name", WORK, ids=lambda name: Path(name).stem)
def test_a_right_answer_is_still_right(course, name):
    cells = [cell for cell in run(course / name).notebook.cells if cell.cell_type == "code"]
    assert len([cell for cell in cells if running.text_of(cell).startswith("Right")]) == 1


def test_the_work_and_the_marks_are_whole(tmp_path, capsys):
    released.write(tmp_path, FILES)
    assert main(["lab", "--no-open"]) == 0
    marks = [name for name in FILES if ".course/" in name and name != MANIFEST]
    for name in [*WORK, *marks, "notebooks/exercises/lesson_30.py", "data/recordings/30_shopping.json"]:
        assert Path(name).read_bytes() == FILES[name]
    assert main(["progress"]) == 0
    assert "\n3 of " in capsys.readouterr().out


def test_an_own_lesson_30_counts_beside_the_course_s(course, monkeypatch, capsys):
    monkeypatch.chdir(course)
    assert main(["progress", "30"]) == 0
    rows = [line.split()[:2] for line in capsys.readouterr().out.splitlines() if line.startswith("30_")]
    assert [(name, count[0]) for name, count in rows] == [("30_shopping", "1"), ("30_teach_a_model", "0")]
    assert main(["export", "30_shopping", "--to", str(course.parent / "solved-30")]) == 0


def test_the_course_s_lesson_30_runs_beside_an_own_one(tmp_path):
    released.write(tmp_path, FILES)
    assert main(["lab", "--no-open"]) == 0
    for path in (next(tmp_path.rglob("notebooks/30_teach_a_model.ipynb")), tmp_path / WORK[-1]):
        solved = running.run(export.solved(notebooks.read(path)), path.parent, OFFLINE, variations=False)
        checks = [cell for cell in solved.notebook.cells if "check(" in cell.source and cell.get("outputs")]
        assert checks and all(running.text_of(cell).startswith("Right") for cell in checks)


def test_every_lesson_that_was_only_run_and_saved_is_updated(tmp_path):
    assert len(LESSONS) == 27
    untouched = {name: FILES[name] for name in FILES if name not in WORK}
    released.write(tmp_path, untouched)
    assert main(["lab", "--no-open"]) == 0
    assert not list(tmp_path.glob("edition-*"))
    for path in SHIPPED.glob("notebooks/**/[0-9]*.ipynb"):
        assert (tmp_path / path.relative_to(SHIPPED)).read_bytes() == path.read_bytes()
