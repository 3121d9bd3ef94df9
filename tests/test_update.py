"""An update of a learner's copy, in a checkout and outside one: work survives it, with all that it needs."""

import json
import os
import shutil
from pathlib import Path

import pytest
from delivery import ROOT, environment, run
from released import write

from course_cli import lab, layout, main
from course_utils import data_path
from course_utils.paths import MANIFEST

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")


def notebook(*sources, **extra):
    cells = [{"cell_type": "code", "source": source, **extra} for source in sources]
    return json.dumps({"cells": cells}).encode()


def lesson(name, *sources, **extra):
    return notebook(f'setup("{name}", recordings="a")', *sources, **extra)


ONE, TWO = "notebooks/01_one.ipynb", "notebooks/02_two.ipynb"
REPLIES_ONE, REPLIES_TWO = "data/recordings/a/01_one.json", "data/recordings/a/02_two.json"
STAFF, POLICY = "data/samples/staff.jsonl", "data/samples/shop_docs/returns.md"
SCRIPT, DIAGRAM, STARTER = "notebooks/scripts/server.py", "data/diagrams/loop.dot", "starter/README.md"
OLD = {ONE: lesson("01_one"), TWO: lesson("02_two"), SCRIPT: b'setup("02_two", recordings="a")'}
OLD |= dict.fromkeys([REPLIES_ONE, REPLIES_TWO, STAFF, POLICY, DIAGRAM, STARTER, "docs/models.md"], b"old")
NEW = {ONE: lesson("01_one", "new"), TWO: lesson("02_two", "new")}
NEW |= dict.fromkeys([REPLIES_ONE, REPLIES_TWO, "docs/models.md"], b"new")
MINE = lesson("01_one", "my answer")
CHECKOUT = {"start.py": b"", "course_utils/__init__.py": b""}


def start():
    assert main(["lab", "--no-open"]) == 0


def holds(folder, files):
    assert [name for name, content in files.items() if Path(folder, name).read_bytes() != content] == []


def old(*names):
    return {name: OLD[name] for name in names}


@pytest.fixture(params=["checkout", "wheel"])
def publish(request, tmp_path, monkeypatch):
    """The working folder is a copy of the old edition. This changes the installed course, and starts it."""
    source = write(tmp_path / "내 강의", OLD | CHECKOUT if request.param == "checkout" else OLD)
    copy = (source if request.param == "checkout" else tmp_path) / "my-course"
    monkeypatch.setattr(lab, "SHIPPED", source)
    assert main(["lab", "--no-open", str(copy)]) == 0
    monkeypatch.chdir(copy)

    def change(files, without=()):
        write(source, files)
        for name in without:
            (source / name).unlink()
        start()

    return change


def test_lessons_with_no_work_are_updated_in_place(publish, capsys):
    write(Path(), {ONE: MINE})
    publish(NEW)
    holds(".", NEW | {ONE: MINE} | old(REPLIES_ONE))
    holds("edition-2", OLD | NEW)
    assert capsys.readouterr().out.endswith("my-course/edition-2:\n  01_one\n")


def test_running_and_saving_is_no_edit_and_the_saved_file_is_kept(publish):
    saved = lesson("01_one", "", outputs=[{"text": "mine"}], id="a")
    write(Path(), {ONE: saved})
    start()
    holds(".", {ONE: saved})
    publish(NEW | {STAFF: b"new"})
    holds(".", NEW | {STAFF: b"new"})
    assert not Path("edition-2").exists()
    assert [path.read_bytes() for path in Path().glob(f".course/replaced/*/{ONE}")] == [saved]


def test_a_lesson_that_the_course_dropped_is_put_aside(publish):
    publish({}, without=[TWO])
    assert [path.parts[:2] for path in Path().rglob("02_two.ipynb")] == [(".course", "replaced")]


@pytest.mark.parametrize("name", ["answers.ipynb", "week 1/a/답.ipynb", "notebooks/01_one-Copy1.ipynb"])
@pytest.mark.parametrize(
    "content",
    [OLD[ONE], notebook("setup(\n  lesson='01_one', recordings='a')"), b"\xef\xbb\xbf" + MINE, MINE[:-5]],
    ids=["as it was", "typed again", "BOM", "damaged"],
)
def test_a_notebook_of_any_name_keeps_its_recording(publish, monkeypatch, name, content):
    write(Path(), {name: content})
    publish(NEW)
    holds(".", NEW | {name: content} | old(ONE, REPLIES_ONE))
    monkeypatch.chdir(Path(name).parent)
    assert data_path("recordings/a/01_one.json").read_bytes() == b"old"


@pytest.mark.parametrize(
    ("code", "needed"),
    [
        ("find_staff()", []),
        ('diagram("loop")', [DIAGRAM]),
        ('script("server.py")', [SCRIPT, REPLIES_TWO]),
        ('run([python, "-m", "course_utils.cli", "new", folder])', [STARTER]),
    ],
)
def test_a_notebook_keeps_what_its_code_uses_and_no_more(publish, code, needed):
    write(Path(), {"mine.ipynb": notebook(code)})
    newer = dict.fromkeys([DIAGRAM, SCRIPT, STARTER, REPLIES_TWO], b"new")
    publish(newer)
    holds(".", newer | old(*needed))


@pytest.mark.parametrize("sample", [STAFF, POLICY, "data/samples/shop_docs/added.md"])
def test_new_samples_keep_every_lesson_with_its_own_edition(publish, sample):
    write(Path(), {ONE: MINE})
    newer = NEW | {sample: b"new", "notebooks/03_three.ipynb": lesson("03_three")}
    publish(newer)
    holds(".", OLD | {ONE: MINE, "docs/models.md": b"new"})
    assert [*Path().glob("notebooks/03*"), *Path().glob("data/**/added.md")] == []
    holds("edition-2", newer)


def test_an_edited_sample_is_kept(publish):
    write(Path(), {STAFF: b"mine"})
    publish(NEW)
    holds(".", NEW | {STAFF: b"mine"})
    publish({STAFF: b"new"})
    holds(".", {STAFF: b"mine"})


def test_a_notebook_that_names_no_set_keeps_the_recording_outside_the_sets(publish):
    first = "data/recordings/01_one.json"
    publish({first: b"old"})
    write(Path(), {"mine.ipynb": notebook('setup("01_one")')})
    publish(NEW, without=[first])
    holds(".", NEW | {first: b"old"})


def test_checkpoints_exports_and_empty_notebooks_hold_nothing_back(publish):
    write(Path(), {"notebooks/.ipynb_checkpoints/a.ipynb": MINE, "Untitled.ipynb": notebook("")})
    write(Path("solved"), {".course-export": b"", ONE: MINE})
    publish(NEW | {STAFF: b"new"})
    holds(".", NEW | {STAFF: b"new"})


def test_checks_and_translations_are_not_copied_and_a_teachers_checks_survive(publish):
    teachers, installed = "notebooks/exercises/lesson_03.py", "notebooks/exercises/lesson_30.py"
    write(Path(), {teachers: b"mine", installed: b"same"})
    laid = json.loads(Path(MANIFEST).read_bytes()) | layout.digests(Path(), [teachers, installed])
    write(Path(), {MANIFEST: json.dumps(laid).encode()})
    publish({teachers: b"the course's", installed: b"same", "data/translations/ko/start.json": b"{}"})
    holds(".", {teachers: b"mine"})
    assert [*Path().glob("data/translations"), *Path().glob("edition-*"), *Path().glob(installed)] == []


def test_editions_are_added_only_when_work_is_in_the_way(publish):
    write(Path(), {ONE: b"first work"})
    for number, editions in [(b"1", 1), (b"2", 1), (b"3", 2)]:
        if editions == 2:
            write(Path("edition-2"), {ONE: b"second work"})
        publish({ONE: number})
        assert len(list(Path().glob("edition-*"))) == editions
    texts = [Path(folder, ONE).read_bytes() for folder in (".", "edition-2", "edition-3")]
    assert texts == [b"first work", b"second work", b"3"]


@pytest.mark.parametrize("record", [b"{", b"[1]", b"null"])
def test_a_damaged_record_replaces_no_work_and_a_deleted_lesson_comes_back(publish, record):
    write(Path(), {ONE: MINE, MANIFEST: record})
    Path(TWO).unlink()
    publish({REPLIES_ONE: b"new"})
    holds(".", OLD | {ONE: MINE})


def test_line_ends_make_no_new_edition(publish):
    publish({STAFF: b"a\nb\n"})
    write(Path(), {ONE: MINE})
    publish({STAFF: b"a\r\nb\r\n"})
    assert not Path("edition-2").exists()


def test_without_git_the_copy_is_carried_into_the_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path / "old", OLD | CHECKOUT))
    start()
    write(Path("my-course"), {ONE: MINE})
    monkeypatch.chdir(write(tmp_path / "new", OLD | CHECKOUT | NEW))
    shutil.copytree("../old/my-course", "my-course")
    start()
    holds("my-course", NEW | {ONE: MINE} | old(REPLIES_ONE))


def git(*arguments, cwd=None):
    """Run git, with none of this user's settings."""
    who = {f"GIT_{role}_{key}": "test" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")}
    env = environment(GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_NOSYSTEM="1", LC_ALL="C.UTF-8", **who)
    return run("git", *arguments, cwd=cwd, env=env)


@pytest.fixture
def clone(tmp_path, monkeypatch):
    """The working folder is a clone of the old edition. The new one waits upstream."""
    upstream = write(
        tmp_path / "upstream", OLD | CHECKOUT | {".gitignore": (ROOT / ".gitignore").read_bytes()}
    )
    for command in (["init"], ["add", "."], ["commit", "-m", "Old"], ["clone", ".", "../내 강의"]):
        git(*command, cwd=upstream)
    git("commit", "-am", "New", cwd=write(upstream, NEW))
    monkeypatch.chdir("내 강의")


@needs_git
def test_work_in_the_copy_and_generated_files_do_not_stop_a_pull(clone):
    start()
    write(Path(), {f"my-course/{ONE}": MINE, "solved/html/00.html": b"", "notebooks/chats.sqlite-wal": b""})
    assert git("status", "--short") == ""
    git("pull")
    start()
    holds("my-course", {ONE: MINE, TWO: NEW[TWO]})


@needs_git
def test_edits_to_the_source_are_named_and_left_alone_until_committed(clone, capsys):
    start()
    write(Path(), {ONE: MINE})
    start()
    assert ONE in capsys.readouterr().out
    holds("my-course", old(ONE))
    git("commit", "-am", "A better lesson")
    start()
    holds("my-course", {ONE: MINE})


@needs_git
def test_the_documented_steps_move_work_out_of_the_source(clone, monkeypatch):
    replies = b'{"modelfile_sha256": ""}'
    write(Path(), {ONE: MINE, REPLIES_ONE: replies})
    opened = []
    monkeypatch.setattr(lab, "_jupyterlab", opened.append)
    lab.start(Path.cwd(), [])
    assert opened[0][-1].endswith("/lab/tree/notebooks/00_setup.ipynb") and not Path("my-course").exists()

    Path("my-course/earlier").mkdir(parents=True)
    for part in ("notebooks", "data"):
        shutil.move(part, "my-course/earlier")
    for line in ("git restore --source=HEAD --staged --worktree notebooks data", "git pull"):
        assert line in (ROOT / "docs/install.md").read_text(encoding="utf-8")
        git(*line.split()[1:])
    lab.start(Path.cwd(), [])
    assert opened[1][-1].endswith("/lab/tree/my-course/notebooks/00_setup.ipynb")
    holds("my-course", NEW | {f"earlier/{ONE}": MINE})
    monkeypatch.chdir("my-course/earlier/notebooks")
    assert data_path("recordings/a/01_one.json").read_bytes() == replies
