"""`course progress --class`, on what learners hand in and on a hub's layout."""

import csv
import io
import json
import os
import re
import sys
import unicodedata
import zipfile
from pathlib import Path

import pytest
import released

from course_cli import learners, main
from course_utils import check
from course_utils.exercises.checker import find
from course_utils.paths import MANIFEST, SHIPPED

LESSON = "notebooks/03_manual_tool_loop.ipynb"
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs links, pipes or unusual file names")


@pytest.fixture(autouse=True)
def marks_in_place(monkeypatch):
    monkeypatch.delenv("COURSE_PROGRESS_DIR", raising=False)


def notebook(**verdicts):
    """As Colab saves it: with no metadata of ours. `ask="Right"` is the verdict on 03_ask."""
    cells = [
        {
            "cell_type": "code",
            "source": ["open('ran', 'w')\n", f"check('03_{name}', {name})"],
            "outputs": [{"output_type": "display_data", "data": {"text/plain": [f"{label}: ...\n", "..."]}}],
        }
        for name, label in verdicts.items()
    ]
    return json.dumps({"cells": cells, "nbformat": 4}, ensure_ascii=False).encode()


RIGHT, WRONG = notebook(ask="Right"), notebook(ask="Not yet")


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(content := io.BytesIO(), "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def hand_in(files):
    released.write(Path("class"), files)


def table(*folders, status=0):
    """Each learner's number of solved exercises in lesson 03, and those that they are stuck on."""
    assert (
        main(["progress", "3", "--csv", "out.csv", "--overwrite", "--class", *(folders or ["class"])])
        == status
    )
    with open("out.csv", encoding="utf-8-sig", newline="") as file:
        return {row["learner"]: (int(row["solved"]), row["stuck_on"]) for row in csv.DictReader(file)}


def test_folders_and_zips_in_both_languages_are_read_and_nothing_is_run_or_written(capsys):
    korean = notebook(run_call="정답", unanswered="다시 도전", ask="다시 도전", cached_agent="풀기 전")
    hand_in(
        {
            "Ada/03_manual_tool_loop (1).ipynb": notebook(run_call="Right", ask="Not yet"),
            "Ben.zip": zipped({"work\\a.ipynb": WRONG, "work\\b.IPYNB": RIGHT, "__MACOSX/._a.ipynb": b"\0"}),
            "Cy/upload.zip": zipped({"notebooks/ko/.course/solved/03_ask": b""}),
            unicodedata.normalize("NFD", "김민준.zip"): zipped({"3강.ipynb": korean}),
        }
    )
    before = set(Path().rglob("*"))
    assert table() == {
        "Ada": (1, "03_ask"),
        "Ben": (1, ""),
        "Cy": (1, ""),
        "김민준": (1, "03_ask 03_unanswered"),
    }
    assert set(Path().rglob("*")) - before == {Path("out.csv")}
    assert Path("out.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    shown = capsys.readouterr().out.splitlines()
    assert shown[:4] == ["0", "3", "!   1/4  Ada", "1   1/4  Ben"]
    assert shown[-2:] == [
        "  03_ask         2 stuck, 2 solved: Ada, 김민준",
        "  03_unanswered  1 stuck, 0 solved: 김민준",
    ]


def test_each_loose_notebook_is_a_learner_even_after_the_teacher_has_run_one():
    hand_in({"Ada.ipynb": RIGHT, "김민준.ipynb.txt": WRONG, ".course/solved/03_ask": b"", "roster.xlsx": b""})
    assert table() == {"Ada": (1, ""), "김민준": (0, "03_ask")}


def test_one_zip_of_a_whole_class_gets_advice(capsys):
    hand_in({"all.zip": zipped({"Ada/a.ipynb": RIGHT, "Ben/a.ipynb": WRONG})})
    assert table("class/all.zip") == {"all": (1, "")}
    assert "unpack its zip" in capsys.readouterr().out


def test_the_marks_of_the_first_release_count():
    names = ["03_run_call", "03_unanswered", "03_ask"]
    hand_in({f"Ada/notebooks/.course/solved/{name}": b"" for name in names})
    assert table() == {"Ada": (len(names), "")}


def test_a_real_lesson_counts_only_once_it_is_answered():
    content = (SHIPPED / LESSON).read_bytes()
    answered = content.replace(b'"Not attempted: ', b'"Right: ', 1).replace(
        b'"Not attempted: ', b'"Not yet: ', 1
    )
    hand_in({f"new/{LESSON}": content, "busy/mine.ipynb": answered})
    assert table() == {"new": (0, ""), "busy": (1, "03_unanswered")}


def test_verdicts_go_to_the_right_calls_and_a_crash_before_the_check_is_named(capsys):
    cell = json.loads(notebook(a="Right", b="Not yet"))["cells"]
    source = '# check("03_cached_agent", x)\ncheck("03_run_call", f)\ncheck(\n    "03_ask",\n    g,\n)'
    printed = {"output_type": "stream", "text": "Right: printed"}
    both = {"source": source, "outputs": [printed, *cell[0]["outputs"], *cell[1]["outputs"]]}
    typo = {"source": 'def f(:\ncheck("03_unanswered", f)', "outputs": [{"ename": "SyntaxError"}]}
    no_setup = {"source": 'check("03_cached_agent", f)', "outputs": [{"ename": "NameError"}]}
    hand_in({"Ada/a.ipynb": json.dumps({"cells": [both, typo, no_setup]}).encode()})
    assert table() == {"Ada": (1, "03_ask 03_cached_agent 03_unanswered")}
    assert "03_cached_agent  1 stuck, 0 solved: Ada (NameError)" in capsys.readouterr().out


def test_the_marks_of_check_on_a_hub_s_layout(tmp_path, monkeypatch):
    def stub():
        raise NotImplementedError

    right = find("03_run_call").parts[-1]
    for name, answers in {"a": [stub], "b": [print], "c": [print, right, print]}.items():
        course = released.write(tmp_path / "home" / name / "course", {MANIFEST: b"{}", LESSON: notebook()})
        monkeypatch.chdir(course / "notebooks")
        for answer in answers:
            check("03_run_call", answer)
    monkeypatch.chdir(tmp_path)
    assert not list(tmp_path.glob("home/b/**/solved/*"))
    assert table("home/*/course") == {"a": (0, ""), "b": (0, "03_run_call"), "c": (1, "")}
    assert table("home/b/course") == {"b": (0, "03_run_call")}


@pytest.mark.parametrize("as_zip", [False, True])
@pytest.mark.parametrize(
    "others",
    [
        {"start.py": b"", LESSON: RIGHT},
        {f"solved/{LESSON}": RIGHT},
        {"key/.course-export": b"{}", f"key/{LESSON}": RIGHT, "key/.course/solved/03_ask": b""},
        {".venv/a.ipynb": RIGHT, "env/pyvenv.cfg": b"", "env/share/a.ipynb": RIGHT},
        {".ipynb_checkpoints/a.ipynb": RIGHT, f".course/replaced/1/{LESSON}": RIGHT},
    ],
    ids=["checkout", "solved", "export", "environments", "old copies"],
)
def test_what_is_not_the_learner_s_work_does_not_count(others, as_zip):
    files = {f"top/{name}": data for name, data in (others | {f"my-course/{LESSON}": WRONG}).items()}
    hand_in({"Ada.zip": zipped(files)} if as_zip else {f"Ada/{name}": data for name, data in files.items()})
    assert table() == {"Ada": (0, "03_ask")}


def test_work_in_a_checkout_of_the_first_release_counts():
    hand_in({"Ada/start.py": b"", f"Ada/{LESSON}": RIGHT})
    assert table() == {"Ada": (1, "")}


@pytest.mark.parametrize(
    ("name", "content", "why"),
    [
        ("b.ipynb", RIGHT[:50], "damaged"),
        ("b.ipynb", b'{"cells": [1]}', "damaged"),
        ("b.ipynb", b"[" * 100_000, "damaged"),
        ("b.zip", b"not a zip", "damaged"),
        ("b.zip", zipped({"in.zip": b""}), "inside a zip"),
        ("b.zip", zipped({"a.ipynb": RIGHT}, zipfile.ZIP_BZIP2), "compression"),
        ("b.zip", zipped({"a.ipynb": RIGHT + b" " * 20_000_000}), "larger than 20 MB"),
    ],
    ids=["cut", "shape", "deep", "zip", "nested", "bzip2", "large"],
)
def test_an_unreadable_file_is_named_and_the_rest_is_shown(name, content, why, capsys):
    hand_in({"Ada/a.ipynb": WRONG, f"Ada/{name}": content, "Ben/a.ipynb": RIGHT})
    assert table(status=1) == {"Ada": (0, "03_ask"), "Ben": (1, "")}
    shown = capsys.readouterr()
    assert re.search(f"{name}.*{why}", shown.err) and "0/4? Ada" in shown.out and "1/4  Ben" in shown.out


def test_the_size_limit_of_one_learner(monkeypatch, capsys):
    monkeypatch.setattr(learners, "LEARNER_MB", 1)
    large = WRONG + b" " * learners.MB
    hand_in({"Ada.zip": zipped({"a.ipynb": large, "b.ipynb": RIGHT}, zipfile.ZIP_STORED)})
    assert table(status=1)["Ada"][0] == 0
    assert "larger than 1 MB" in capsys.readouterr().err


def test_a_private_an_empty_and_a_missing_folder_are_named(monkeypatch, capsys):
    def iterdir(path, real=Path.iterdir):
        if path.name == "private":  # root can read any folder, whatever its mode
            raise PermissionError(13, "Permission denied")
        return real(path)

    hand_in({"private/a.ipynb": RIGHT, "empty/a.pdf": b"", "Ben/a.ipynb": RIGHT, "Cy.7z": b""})
    monkeypatch.setattr(Path, "iterdir", iterdir)
    assert table("class/*", "04", status=1) == {"Ben": (1, ""), "empty": (0, ""), "private": (0, "")}
    said = capsys.readouterr().err
    for part in ("private. Permission", "empty. It holds no", "04. No such", "Cy.7z. Each learner"):
        assert part in said


@posix
def test_links_are_not_followed_and_a_pipe_is_not_opened(capsys):
    hand_in({"Ada/a.ipynb": WRONG, "Ben/a.ipynb": RIGHT, "Ben/.course/solved/03_ask": b""})
    links = {"Ada/b.ipynb": "Ben/a.ipynb", "Ada/.course": "Ben/.course", "Ada/loop": "Ada", "Cy": "Ben"}
    for link, target in links.items():
        Path("class", link).symlink_to(Path("class", target).resolve())
    os.mkfifo("class/Ada/pipe.ipynb")
    assert table(status=1) == {"Ada": (0, "03_ask"), "Ben": (1, ""), "Cy": (0, "")}
    said = capsys.readouterr().err
    assert said.count("It is a link") == 4 and "pipe.ipynb. It is not a regular file" in said


@posix
def test_names_stay_text_and_hold_no_control_characters(capsys):
    names = {name: f"'{name}" for name in ("=1+1", "+82", "-x", "@a", "007", "1e5", "TRUE", "May 1")}
    names |= {"\t=a": "'=a", "\r=b": "'=b", "a\x1b[2J\u202e": "a?[2J?", "May": "May", 'a,"b': 'a,"b'}
    hand_in({f"{name}/a.ipynb": WRONG for name in names} | {"May/\x1b[2J.ipynb": b""})
    assert set(table(status=1)) == set(names.values())
    assert "".join(capsys.readouterr()).replace("\n", "").isprintable()


def test_two_learners_with_one_name_are_not_merged():
    hand_in({"am/Kim/a.ipynb": RIGHT, "pm/Kim/a.ipynb": WRONG})
    assert table("class/am/*", "class/pm/*") == {"Kim": (1, ""), "Kim (2)": (0, "03_ask")}


def test_each_lesson_has_a_column_under_its_number_and_every_stuck_exercise_is_listed(capsys):
    stuck = re.findall(
        r'"exercise": "(\w+)"', "".join(p.read_text("utf-8") for p in SHIPPED.glob("notebooks/0[34]*"))
    )
    hand_in({f"김민준/.course/tried/{name}": b"" for name in stuck})
    assert main(["progress", "--class", "class"]) == 0
    tens, units, row, *rest = capsys.readouterr().out.splitlines()
    assert [tens[at] + units[at] for at, mark in enumerate(row) if mark == "!"] == ["03", "04"]
    assert len(stuck) > 5 and [line.split()[0] for line in rest if "1 stuck" in line] == sorted(stuck)


def test_a_file_is_replaced_only_when_that_is_asked_for(capsys):
    hand_in({"Ada/a.ipynb": RIGHT})
    Path("out.csv").write_bytes(b"my grades")
    assert main(["progress", "--class", "class", "--csv", "out.csv"]) == 1
    assert "--overwrite" in capsys.readouterr().err and Path("out.csv").read_bytes() == b"my grades"
    assert table() == {"Ada": (1, "")}


def test_mistakes_in_the_command_are_explained(capsys):
    hand_in({"Ada/a.ipynb": RIGHT})
    for arguments, said in {
        "--csv out.csv": "needs --class",
        "99 --class class": "no lesson '99'",
        "--class nowhere": "No learner was found",
        "--class class --csv nowhere/out.csv": "nowhere/out.csv",
    }.items():
        assert main(["progress", *arguments.split()]) == 1
        assert said in capsys.readouterr().err
