"""The running project's file, its scoreboard, and its marks in the class view."""

import csv
import json
import shutil
from pathlib import Path

import pytest
from course_utils.exercises.project import board, files
from course_utils.exercises.project.files import Marks

from course_cli import main, own_copy
from course_runtime.files import write_whole
from course_utils import CourseError, language
from course_utils.exercises import project
from course_utils.paths import MANIFEST, SHIPPED

NOT_ATTEMPTED = "Not attempted: Add this step to my_agent.py, save the file, and run this cell again.\n"
LESSONS = ["3", "4", "5"]


@pytest.fixture(autouse=True)
def file(tmp_path, monkeypatch):
    """A checkout, with the kernel in a Korean lesson of its my-course/."""
    monkeypatch.delenv("COURSE_PROGRESS_DIR", raising=False)
    for name in ("start.py", "course_utils/__init__.py", f"my-course/{MANIFEST}"):
        write_whole(tmp_path / name, "{}")
    for lesson in SHIPPED.glob("notebooks/0[345]_*.ipynb"):
        write_whole(tmp_path / "my-course/notebooks" / lesson.name, lesson.read_bytes())
    go(monkeypatch, tmp_path / "my-course/notebooks/ko")
    return tmp_path / "my-course" / files.NAME


def go(monkeypatch, folder):
    folder.mkdir(parents=True, exist_ok=True)
    monkeypatch.chdir(folder)


def mine(lesson):
    return f"{files.reference(lesson)}# my own words\n"


def scoreboard(capsys):
    capsys.readouterr()
    assert main(["progress", *LESSONS]) == 0
    return capsys.readouterr().out.partition("my_agent.py\n")[2]


def test_a_file_with_no_work_in_it_follows_the_lesson_and_the_output_stays_the_same(file, capsys):
    for lesson in ("10", "10", "03", "20"):
        project.check(lesson)
        assert capsys.readouterr().out == NOT_ATTEMPTED
        assert file.read_text(encoding="utf-8") == files.reference(int(lesson) - 1)


def test_own_work_is_checked_and_survives_a_later_lesson_and_an_update(file, tmp_path, capsys):
    project.check("03")
    write_whole(file, mine(3))
    project.check("03")
    assert "Right: 03 · Runs its tools, and stops" in capsys.readouterr().out
    project.check("06")
    assert "These earlier steps fail: 04, 05. If you skipped them" in capsys.readouterr().out
    own_copy.update(file.parent, SHIPPED, ("docs",))
    assert file.read_text(encoding="utf-8") == mine(3)


def test_a_copied_solution_is_work_too(file, capsys):
    project.check("03")
    write_whole(file, project.reference("03"))
    project.check("03")
    project.check("05")
    assert "Right" in capsys.readouterr().out and file.read_text(encoding="utf-8") == files.reference(3)


def test_catching_up_keeps_each_old_file_and_the_steps_that_were_earned(file, capsys):
    write_whole(file, mine(3))
    project.check("03")
    project.catch_up("05")
    write_whole(file, mine(4))
    project.catch_up("05")
    project.catch_up("05")
    project.check("03")  # a look at an earlier lesson takes nothing back
    kept = {path.name: path.read_text(encoding="utf-8") for path in file.parent.glob("*.py")}
    assert kept == {"my_agent_old_1.py": mine(3), "my_agent_old_2.py": mine(4), file.name: files.reference(4)}
    assert scoreboard(capsys).splitlines() == [
        "03  passed  Runs its tools, and stops",
        "04  given   Runs as a graph",
        "05  to do   Lets the model correct a bad call",
        "2 of 3 abilities work.",
    ]


def test_the_source_notebooks_make_no_file(file, tmp_path, monkeypatch, capsys):
    go(monkeypatch, tmp_path / "notebooks")
    before = set(tmp_path.rglob("*"))
    project.check("05")
    assert "my-course/" in capsys.readouterr().out and set(tmp_path.rglob("*")) == before
    with pytest.raises(CourseError, match="course's source"):
        project.catch_up("05")


def test_an_automatic_run_neither_reads_nor_writes_the_learners_file(file, tmp_path, monkeypatch, capsys):
    write_whole(file, mine(5))
    monkeypatch.setenv("COURSE_PROGRESS_DIR", str(tmp_path / "run"))
    project.check("05")
    assert capsys.readouterr().out == NOT_ATTEMPTED and not (file.parent / files.MARKS).exists()


def test_editions_share_one_file_and_colab_uses_the_working_folder(file, tmp_path_factory, monkeypatch):
    write_whole(file.parent / "edition-2" / MANIFEST, "{}")
    go(monkeypatch, file.parent / "edition-2/notebooks")
    assert project.path() == file
    go(monkeypatch, content := tmp_path_factory.mktemp("content"))
    project.check("04")
    assert [each.name for each in project.load().TOOLS] == ["find_books", "check_shelf"]
    assert project.path() == content / files.NAME


def test_a_folder_that_cannot_be_written_does_not_stop_the_lesson(file, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("COURSE_PROGRESS_DIR", str(tmp_path / "start.py"))
    project.check("05")
    assert capsys.readouterr().out.startswith("Not attempted: Cannot write")


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"x = 1\ndef ask(:", "Line 2 is not valid Python"),
        (b"import nowhere", "No module named 'nowhere'"),
        (b"raise SystemExit(3)", "SystemExit"),
        (b"input()", "EOFError"),
        (b"while True:\n    pass", "Does every loop end?"),
        ("# 도서관".encode("cp949"), "Save it again as UTF-8"),
    ],
)
def test_a_file_that_does_not_load_gets_a_message(file, capsys, monkeypatch, content, said):
    monkeypatch.setattr(board, "SECONDS", 1 if b"while" in content else 60)
    write_whole(file, content)
    shown = scoreboard(capsys)
    assert said in shown and "0 of 3 abilities" in shown and "Traceback" not in shown


def test_an_ask_that_never_ends_is_not_waited_for_in_every_row(file, monkeypatch):
    write_whole(file, f"{mine(5)}def ask(model, question):\n    while True:\n        pass\n")
    board.run(file, [])  # the imports
    monkeypatch.setattr(board, "SECONDS", 2)
    first, second, third = board.run(file, board.abilities()[:3]).values()
    assert "still running" in first and "still running" in second and third.startswith("Not checked")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_passes(file, capsys, encoding):
    write_whole(file, f"{mine(5)}# 도서관\n".replace("\n", "\r\n").encode(encoding))
    assert "3 of 3 abilities" in scoreboard(capsys)


def test_an_ability_that_breaks_later_is_marked_as_failed(file, capsys):
    write_whole(file, mine(5))
    scoreboard(capsys)
    write_whole(file, mine(4))
    assert "05  failed  Lets the model correct a bad call\n" in scoreboard(capsys)
    assert Marks.beside(file).state("05_bad_calls") == "failed"


def test_rows_are_only_for_lessons_that_exist(tmp_path, monkeypatch):
    write_whole(tmp_path / "notebooks/16_a.ipynb", "")
    monkeypatch.setattr(board, "SHIPPED", tmp_path)
    assert [each.name for each in board.abilities()] == ["16_approval", "16_injection"]
    with pytest.raises(CourseError, match="no project step"):
        project.hint("27")


def test_help_and_verdicts_are_korean(file, capsys):
    write_whole(file, mine(3))
    with language.speaking("ko"):
        project.check("04")
        project.hint("04")
        project.solution("04")
    shown = capsys.readouterr().out
    assert "그래프로 실행된다" in shown and "힌트: 두 노드와" in shown and "def build(model):" in shown


def test_the_class_view_shows_marks_and_saved_verdicts_and_runs_nothing(file, tmp_path, capsys):
    project.check("04")
    write_whole(file, mine(4))
    project.check("05")
    write_whole(file, "open('ran', 'w')")
    shutil.make_archive(str(tmp_path / "class/Ada"), "zip", file.parent)
    cells = [
        {"source": f'project.check("{lesson}")', "outputs": [{"data": {"text/plain": said}}]}
        for lesson, said in {"03": "정답: 03", "04": "Not yet: 04", "05": NOT_ATTEMPTED}.items()
    ]
    write_whole(tmp_path / "class/Ben.ipynb", json.dumps({"cells": cells}))
    write_whole(tmp_path / "class/Cy" / files.MARKS, '{"results": 7}')
    capsys.readouterr()

    assert main(["progress", *LESSONS, "--csv", "out.csv", "--class", str(tmp_path / "class")]) == 1
    shown = capsys.readouterr()
    assert "0 0 0\n3 4 5\ng * !   1/3  Ada\n* ! .   1/3  Ben\n. . .   0/3  Cy\n" in shown.out
    assert "04 Runs as a graph: ! Ben" in shown.out and "project.json" in shown.err
    with open("out.csv", encoding="utf-8-sig", newline="") as table:
        ada = next(csv.DictReader(table))
    assert {name: value for name, value in ada.items() if name.startswith("project_")} == {
        "project_passed": "1",
        "project_03_stops": "given",
        "project_04_graph": "passed",
        "project_05_bad_calls": "failed",
    }
    assert not Path("ran").exists()
