import importlib.util
import sys
from copy import deepcopy

import nbformat
import pytest
from delivery import ROOT, other_python, run
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from course_cli import main, notebooks, setup_cell
from course_runtime.files import write_whole
from course_utils.paths import MANIFEST


def lesson(*middle):
    return new_notebook(
        cells=[new_markdown_cell("# Title", id="title"), *middle, new_code_cell("1", id="one")]
    )


def ids(notebook):
    return [cell.id for cell in notebook.cells]


@pytest.fixture
def path(tmp_path):
    """One notebook, in a course folder that has no source yet."""
    write_whole(tmp_path / MANIFEST, "{}")
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / setup_cell.SOURCE_FILE).write_bytes(b"")
    notebooks.write(tmp_path / "notebooks/01_one.ipynb", lesson())
    return tmp_path / "notebooks/01_one.ipynb"


def test_cells_go_after_the_title_or_where_they_are_marked(path):
    plain = lesson()
    marked = lesson(new_markdown_cell("Why", id="why"), new_code_cell(metadata={"course": {"setup": True}}))
    for notebook in (plain, marked):
        setup_cell.stamp(notebook, "01_one")
        nbformat.validate(notebook)
    assert ids(plain) == ["title", "setup-kernel", "setup-lesson", "one"]
    assert ids(marked) == ["title", "why", "setup-kernel", "setup-lesson", "one"]
    assert plain.cells[2].source.endswith('setup("01_one")')


def test_stamping_again_keeps_saved_outputs_and_changes_nothing(path):
    notebook = lesson()
    setup_cell.stamp(notebook, "01_one")
    notebook.cells[2].update(outputs=[new_output("stream", text="Model: ...")], execution_count=2)
    before = deepcopy(notebook)
    setup_cell.stamp(notebook, "01_one")
    assert notebook == before


def test_a_lesson_saved_under_another_name_keeps_its_recording_until_it_has_its_own(path):
    notebook, copy = lesson(), path.with_name("answers.ipynb")
    setup_cell.stamp(notebook, "01_one")
    notebooks.write(copy, notebook)
    for recorded in ("01_one", "answers"):
        write_whole(path.parents[1] / f"data/recordings/{recorded}.json", "{}")
        assert main(["stamp"]) == 0
        assert notebooks.read(copy).cells[2].source.endswith(f'setup("{recorded}")')


@pytest.mark.parametrize(
    ("source", "page"),
    [
        ("https://github.com/owner/name", "owner/name/blob/main"),
        ("https://github.com/owner/name.git", "owner/name/blob/main"),
        ("git+https://github.com/owner/na.me.git@v1.2", "owner/na.me/blob/v1.2"),
    ],
)
def test_a_github_source_is_remembered_and_gets_a_badge(path, source, page, capsys):
    assert main(["stamp", source]) == 0
    badge, bootstrap = notebooks.read(path).cells[1:3]
    assert badge.source.endswith(f"/github/{page}/notebooks/01_one.ipynb)")
    assert f'default="git+{source.removeprefix("git+")}"' in bootstrap.source
    assert main(["stamp"]) == 0
    assert "Changed 0 of 1" in capsys.readouterr().out
    assert main(["stamp", "--upload"]) == 0
    assert "github" not in path.read_text(encoding="utf-8")


def test_a_korean_notebook_is_stamped_too_and_its_badge_opens_it(path):
    (notebook := lesson()).metadata["course"] = {"lang": "ko"}
    notebooks.write(korean := path.parent / "ko" / path.name, notebook)
    assert main(["stamp", "https://github.com/owner/name"]) == 0
    badge, bootstrap, call = notebooks.read(korean).cells[1:4]
    assert badge.source.endswith("/notebooks/ko/01_one.ipynb)") and "owner/name" in bootstrap.source
    assert call.source.endswith('setup("01_one", lang="ko")')


@pytest.mark.parametrize(
    "source", ["git+https://git.example/a/b", "https://files.example/c-1-py3-none-any.whl"]
)
def test_other_sources_get_no_badge(path, source):
    assert main(["stamp", source]) == 0
    notebook = notebooks.read(path)
    assert "setup-badge" not in ids(notebook) and f'default="{source}"' in notebook.cells[1].source


@pytest.mark.parametrize(
    "source",
    [
        "",
        "some-package",
        "git@git.example:owner/name.git",
        "https://user:secret@git.example/owner/name",
        'https://git.example/a"; print("b',
        "https://github.com/owner/name/tree/main",
    ],
)
def test_a_bad_source_changes_nothing(path, source, capsys):
    before = path.read_bytes()
    assert main(["stamp", source]) == 1
    said = capsys.readouterr().err
    assert "https://" in said and "secret" not in said
    assert path.read_bytes() == before and setup_cell.saved_source() == ""


@pytest.mark.parametrize("length", [5, 72, 150])
def test_the_cells_pass_ruff(path, length):
    pytest.importorskip("ruff")
    main(["stamp", "https://github.com/owner/" + "n" * length])
    for check in (["check"], ["format", "--check"]):
        run(sys.executable, "-m", "ruff", *check, "--no-cache", "--config", ROOT / "pyproject.toml", path)


def test_every_lesson_carries_the_current_cells(monkeypatch):
    monkeypatch.chdir(ROOT)
    for path in notebooks.find():
        notebook = notebooks.read(path)
        setup_cell.stamp(notebook, path.stem)
        assert notebook == notebooks.read(path), f"{path.name} is out of date: run `course stamp`"


def bootstrap():
    notebook = lesson()
    setup_cell.stamp(notebook, "01_one")
    return notebook.cells[1].source


def run_bootstrap():
    exec(bootstrap(), {})  # noqa: S102


def test_the_right_kernel_says_nothing(path, capsys):
    run_bootstrap()
    assert capsys.readouterr() == ("", "")


def test_a_wrong_kernel_gets_its_name_and_the_fix(path, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(Exception, match="not installed in this kernel") as caught:
        run_bootstrap()
    assert sys.executable in str(caught.value) and "python start.py" in str(caught.value)


def test_an_old_wrong_kernel_gets_that_message_too(path):
    assert "not installed in this kernel: Python 3.6" in run(other_python("3.6"), "-c", bootstrap(), status=1)


def test_colab_with_no_source_says_what_to_upload(path, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    monkeypatch.setitem(sys.modules, "google.colab", object())
    with pytest.raises(Exception, match=r"Upload the course's wheel, tool_calling_course-.*\.whl"):
        run_bootstrap()


def test_the_rest_of_the_colab_install_needs_only_the_standard_library():
    run(sys.executable, "-S", "-c", "import course_runtime.colab", cwd=ROOT)
