import pytest
from nbformat.v4 import new_code_cell, new_notebook

from course_cli import main, notebooks
from course_runtime.files import write_whole
from course_utils.exercises.checker import note_solved, note_tried
from course_utils.paths import MANIFEST


@pytest.fixture(autouse=True)
def course(tmp_path, monkeypatch):
    monkeypatch.delenv("COURSE_PROGRESS_DIR", raising=False)
    write_whole(tmp_path / MANIFEST, "{}")
    for lesson, names in {"00_setup": ["00_a"], "01_one": ["01_a", "01_b"], "notes": []}.items():
        cells = [new_code_cell(metadata={"course": {"exercise": name}}) for name in names]
        notebooks.write(tmp_path / f"notebooks/{lesson}.ipynb", new_notebook(cells=[new_code_cell(), *cells]))


@pytest.mark.parametrize(
    "kernel_folder",
    [
        ".",
        "notebooks",
        "notebooks/ko",
        "my-course/notebooks/ko",
        "edition-0.2.0-abcdef/notebooks",
        "my-course/notebooks",
        "my-course/edition-2/notebooks",
    ],
)
def test_shows_what_the_checker_noted(tmp_path, monkeypatch, capsys, kernel_folder):
    (tmp_path / kernel_folder).mkdir(parents=True, exist_ok=True)
    monkeypatch.chdir(tmp_path / kernel_folder)
    for name in ("00_a", "01_b", "99_no_longer_in_the_course"):
        note_solved(name)
    monkeypatch.chdir(tmp_path)
    assert main(["progress"]) == 0
    assert capsys.readouterr().out.splitlines() == [
        "00_setup  1/1  done",
        "01_one    1/2  to do: 01_a",
        f"2 of 3 exercises solved in {tmp_path}",
    ]


def test_a_passed_lab_is_shown_apart_from_the_exercises(tmp_path, capsys):
    note_solved("lab_07_schema")
    assert main(["progress"]) == 0
    assert capsys.readouterr().out.splitlines()[2:] == [
        f"0 of 3 exercises solved in {tmp_path}",
        "Optional live labs: 1 of 6 passed (lab_07_schema)",
    ]


def test_both_languages_share_one_progress_and_a_wrong_answer_is_not_solved(tmp_path, monkeypatch, capsys):
    korean = tmp_path / "notebooks/ko/01_one.ipynb"
    write_whole(korean, (tmp_path / "notebooks/01_one.ipynb").read_bytes())
    for folder, name in {tmp_path / "notebooks": "01_a", korean.parent: "01_b"}.items():
        monkeypatch.chdir(folder)
        note_solved(name)
        note_tried("00_a")
    for folder in (tmp_path, tmp_path / "notebooks", korean.parent):
        monkeypatch.chdir(folder)
        assert main(["progress"]) == 0
        assert capsys.readouterr().out.startswith("00_setup  0/1  to do: 00_a\n01_one    2/2  done\n2 of 3")


def test_a_copy_of_a_lesson_gets_no_column_in_the_table_of_a_class(tmp_path, capsys):
    write_whole(tmp_path / "notebooks/01_one-Copy1.ipynb", (tmp_path / "notebooks/01_one.ipynb").read_bytes())
    assert main(["progress", "--class", "."]) == 0
    assert capsys.readouterr().out.splitlines()[:2] == ["0 0", "0 1"]


@pytest.mark.parametrize("chosen", [[], ["30"]])
def test_a_lesson_that_was_handed_out_counts(tmp_path, capsys, chosen):
    cell = new_code_cell('check("30_total", total)')
    notebooks.write(tmp_path / "my-course/notebooks/30_shopping.ipynb", new_notebook(cells=[cell]))
    write_whole(tmp_path / "my-course/notebooks/.course/solved/30_total", "")
    assert main(["progress", *chosen]) == 0
    assert "30_shopping  1/1  done" in capsys.readouterr().out


def test_one_lesson(capsys):
    assert main(["progress", "1"]) == 0
    assert capsys.readouterr().out.startswith("01_one  0/2  to do: 01_a, 01_b\n0 of 2")


def test_a_damaged_notebook_is_named_and_the_rest_are_shown(tmp_path, capsys):
    (tmp_path / "notebooks/00_setup.ipynb").write_bytes(b"{")
    assert main(["progress"]) == 1
    shown = capsys.readouterr()
    assert "01_one  0/2" in shown.out and "00_setup.ipynb is not a readable notebook" in shown.err
