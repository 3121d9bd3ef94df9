"""A teacher's own lesson: the example in docs/own-lessons.md, taken from the page itself."""

import json
import os
import re
import shlex
import sys
from pathlib import Path

import pytest
import released
from mock_chat import talker_fixture  # noqa: F401
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from course_cli import main, notebooks, running
from course_runtime.files import write_whole
from course_utils import CourseError, check, hint, solution
from course_utils.exercises import loader
from course_utils.exercises.checker import find, judge
from course_utils.paths import MANIFEST

PAGE = (Path(__file__).resolve().parent.parent / "docs/own-lessons.md").read_text(encoding="utf-8")
(_, EXERCISES), *CELLS, (_, METADATA), (_, COMMANDS) = re.findall(r"```(\w+)\n(.*?)```", PAGE, re.S)
FILE, LESSON = Path("notebooks/exercises/lesson_90_shopping.py"), Path("notebooks/90_shopping.ipynb")


def total(items):
    return sum(item["quantity"] * item["price"] for item in items)


@pytest.fixture(autouse=True)
def example(monkeypatch):
    monkeypatch.delenv("COURSE_PROGRESS_DIR", raising=False)
    make = {"python": new_code_cell, "markdown": new_markdown_cell}
    cells = [make[kind](source.strip()) for kind, source in CELLS]
    cells[-1].metadata.update(json.loads(METADATA))
    notebooks.write(LESSON, new_notebook(cells=cells))
    write_whole(FILE, EXERCISES)


def test_the_page_s_commands_work_and_the_three_files_are_enough(talker, tmp_path, monkeypatch, capsys):
    write_whole(Path(MANIFEST), "{}")
    talker.calls = [("get_price", '{"product": "pen"}')]
    talker.choose("openai")
    for command in COMMANDS.splitlines():
        assert main(shlex.split(command)[1:]) == 0, capsys.readouterr().err
    assert "90_shopping  0/1  to do: 90_total" in capsys.readouterr().out
    assert running.text_of(notebooks.read(LESSON).cells[-1]).startswith("Not attempted")
    assert running.text_of(notebooks.read("solved" / LESSON).cells[-1]).startswith("Right")
    assert list(Path("solved/notebooks/exercises").iterdir()) == ["solved" / FILE]
    assert "<details><summary>A. The model" in Path("solved/html/90_shopping.html").read_text(
        encoding="utf-8"
    )

    three = [LESSON, FILE, *Path("data/recordings").rglob("90_shopping.json")]
    ada = released.write(
        tmp_path.with_name(f"{tmp_path.name}-class") / "Ada", {p: p.read_bytes() for p in three}
    )
    answered = notebooks.read(ada / LESSON)
    answered.cells[-1].source = answered.cells[-1].source.replace("raise NotImplementedError", "return 0")
    notebooks.write(ada / LESSON, running.run(answered, ada / "notebooks", running.RECORDED).notebook)
    assert "get_price(product='pen')" in (ada / LESSON).read_text(encoding="utf-8")
    assert len(talker.seen) == 1
    assert main(["progress", "--class", str(ada.parent)]) == 0
    assert "90_total  1 stuck, 0 solved: Ada" in capsys.readouterr().out

    monkeypatch.chdir(ada / "notebooks")
    check("90_total", total)
    assert main(["progress"]) == 0
    assert f"1 of 1 exercises solved in {ada}" in capsys.readouterr().out


@pytest.mark.parametrize("folder", [".", "notebooks", "notebooks/ko"])
def test_check_hint_and_solution_find_the_file_in_a_plain_folder(folder, monkeypatch, capsys):
    Path(folder).mkdir(exist_ok=True)
    monkeypatch.chdir(folder)
    check("90_total", total)
    hint("90_total")
    solution("90_total")
    shown = capsys.readouterr().out
    assert shown.startswith("Right") and "What does one item cost?" in shown and "def total(items):" in shown


def test_a_file_in_an_unrelated_folder_above_is_not_run(monkeypatch):
    Path("notebooks/other").mkdir()
    monkeypatch.chdir("notebooks/other")
    with pytest.raises(CourseError, match=r"needs exercises/lesson_90\.py beside its notebook"):
        find("90_total")


def test_an_edit_takes_effect_at_once(monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    assert judge("90_total", total)[0] == "right" and '"] * item' in find("90_total").code()
    second = int(FILE.stat().st_mtime)
    write_whole(FILE, EXERCISES.replace('"] * item', '"] + item'))
    os.utime(FILE, (second, second))  # the same size and second, which is all that a .pyc file compares
    assert judge("90_total", total)[0] == "wrong" and '"] + item' in find("90_total").code()
    write_whole(FILE, EXERCISES.replace("90_total", "90_totals"))
    with pytest.raises(CourseError, match=r"Did you mean 90_totals\?.*lesson_90_shopping\.py"):
        find("90_total")


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("def total(items):", "def total(items)", "line 4\nSyntaxError"),
        ("from course_utils", "from course_tools", "line 1\nModuleNotFoundError"),
        ("    hint=", "    help=", "line 8\nTypeError"),
        ('"90_total"', '"91_total"', "Rename '91_total': start with 90_"),
        ("    total,", '    "total",', "solution of 90_total must be a `def`"),
        ("expect(given, expected, got)", "expect(given, expectd, got)", "line 20\n.*own solution.*NameError"),
        ("expect(given, expected, got)", "expect(given, -1, got)", "line 20\n.*own solution.*Expected: -1"),
    ],
)
def test_a_broken_file_is_named_and_the_learner_is_not_blamed(old, new, said):
    write_whole(FILE, EXERCISES.replace(old, new))
    with pytest.raises(CourseError, match=rf"(?s)not caused by your answer.*lesson_90_shopping\.py.*{said}"):
        check("90_total", total)
    assert not Path(".course").exists()
    write_whole(FILE, EXERCISES)
    assert judge("90_total", total)[0] == "right"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(encoding):
    write_whole(FILE, f"# 장보기\n{EXERCISES}".replace("\n", "\r\n").encode(encoding))
    assert judge("90_total", total)[0] == "right"
    assert find("90_total").code().startswith("def total(items):\n    return sum(")


def test_a_file_in_an_old_code_page_is_explained():
    write_whole(FILE, f"# 장보기\n{EXERCISES}".encode("cp949"))
    with pytest.raises(CourseError, match="(?s)not caused by your answer.*as UTF-8"):
        find("90_total")


def test_only_the_learner_s_lines_are_quoted():
    def no_arguments():
        return 0

    def wrong_key(items):
        return items[0]["cost"]

    verdict, message = judge("90_total", no_arguments)
    assert verdict == "wrong" and "TypeError" in message and "At line" not in message
    assert 'in wrong_key: return items[0]["cost"]' in judge("90_total", wrong_key)[1]


@pytest.mark.parametrize("file", ["lesson_00.py", "lesson_00_mine.py"])
def test_the_course_s_exercises_can_be_added_to_but_not_replaced(file):
    both = EXERCISES.replace("90_total", "00_extra") + EXERCISES.replace("90_total", "00_cost")
    write_whole(FILE.with_name(file), both)
    assert judge("00_extra", total)[0] == "right"
    assert find("00_cost").parts[-1].__name__ == "cost"


@pytest.mark.parametrize("own", ["notebooks/exercises/lesson_90.py", "installed/lesson_90_shopping.py"])
def test_an_own_lesson_runs_beside_the_course_s_lesson_of_that_number(own, monkeypatch):
    installed = Path("course/notebooks/exercises").resolve()
    write_whole(installed / "lesson_90.py", EXERCISES.replace("90_total", "90_theirs"))
    FILE.rename(own.replace("installed", str(installed)))
    monkeypatch.setattr(loader, "SHIPPED", installed.parent.parent)
    monkeypatch.setattr(loader, "COURSES", installed)
    assert judge("90_total", total)[0] == judge("90_theirs", total)[0] == "right"


def test_an_own_file_can_import_what_the_course_s_files_import():
    write_whole(FILE, f"from course_utils.exercises.limits import LimitReader\n{EXERCISES}")
    assert judge("90_total", total)[0] == "right"
