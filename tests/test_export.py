import re
from pathlib import Path

import pytest
from nbformat.v4 import new_code_cell, new_notebook

from course_cli import main, notebooks
from course_runtime.files import write_whole
from course_utils.paths import EXPORT_MARK, MANIFEST

pytestmark = pytest.mark.slow


def test_a_lesson_is_exported_solved_and_needs_no_network():
    assert main(["export", "00"]) == 0
    page = Path("solved/html/00_setup.html").read_text(encoding="utf-8")
    assert "Your answer passed every check." in page
    assert 'href="01_defining_tools.html"' in page
    assert not re.search(r"<script[^>]*src=|import\(", page)
    assert "Not attempted:" not in Path("solved/notebooks/00_setup.ipynb").read_text(encoding="utf-8")


def write_course(**lessons):
    write_whole(Path(MANIFEST), "{}")
    for name, source in lessons.items():
        notebooks.write(Path(f"notebooks/{name}.ipynb"), new_notebook(cells=[new_code_cell(source)]))


@pytest.mark.parametrize("made_by", ["today's course", "the release"])
def test_a_second_export_keeps_edits(made_by, capsys):
    write_course(one="1")
    for name in ("edited", "untouched"):
        write_whole(Path("data", name), "old")
    if made_by == "the release":  # which noted no digests, so any file may hold edits
        write_whole(Path("solved", EXPORT_MARK), "")
        write_whole(Path("solved/data/untouched"), "old")
    else:
        assert main(["export"]) == 0
    edited = [Path("solved", name) for name in ("notebooks/one.ipynb", "html/one.html", "data/edited")]
    for path in edited:
        write_whole(path, "my edit")
    write_whole(Path("data/untouched"), "new")
    assert main(["export"]) == 0
    said = capsys.readouterr().out
    assert all(path.read_bytes() == b"my edit" and f"Kept {path}" in said for path in edited)
    assert Path("solved/data/untouched").read_bytes() == (b"old" if made_by == "the release" else b"new")


def test_a_failing_lesson_is_named_and_the_rest_are_exported(capsys):
    write_course(first="1 / 0", second="2")
    assert main(["export"]) == 1
    said = capsys.readouterr().err
    assert "first was not exported" in said and "ZeroDivisionError" in said
    assert sorted(path.name for path in Path("solved/html").iterdir()) == ["index.html", "second.html"]


def test_a_folder_with_other_files_is_left_alone(capsys):
    Path("mine.txt").write_text("mine", encoding="utf-8")
    assert main(["export", "00", "--to", "."]) == 1
    assert "holds other files" in capsys.readouterr().err
    assert [path.name for path in Path().iterdir()] == ["mine.txt"]
