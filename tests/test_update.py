"""A learner's clone, with real git: work in it survives every update, and never stops one."""

import os
import shutil
import sys
from pathlib import Path

import pytest
import released
from delivery import ROOT, environment, run

from course_cli import lab, layout, main, own_copy
from course_utils import data_path

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")

ONE, TWO = "notebooks/01_defining_tools.ipynb", "notebooks/02_bind_tools.ipynb"
REPLIES_ONE, REPLIES_TWO = "data/recordings/01_defining_tools.json", "data/recordings/02_bind_tools.json"
STAFF = "data/samples/staff.jsonl"
OLD = released.files()


def retitled(name, title):
    return OLD[name].replace(b'"# 0', b'"# ' + title + b" 0", 1)


WORK = {
    ONE: retitled(ONE, b"My"),
    "notebooks/02_bind_tools-Copy1.ipynb": retitled(TWO, b"Copy"),
    "notebooks/내 메모.txt": b"notes",
    "notebooks/chats.sqlite": b"chats",
    "notebooks/.env": b"# mine",
    "notebooks/.course/solved/00_mark": b"",
    STAFF: OLD[STAFF] + b'{"name": "Mine"}\n',
    ".env.example": b"# edited",
}
NEW = {
    ONE: retitled(ONE, b"New"),
    TWO: retitled(TWO, b"New"),
    REPLIES_ONE: OLD[REPLIES_ONE] + b"\n",
    REPLIES_TWO: OLD[REPLIES_TWO] + b"\n",
    "docs/models.md": b"new",
}


def isolated():
    """Git's variables, with none of this user's settings."""
    who = {f"GIT_{role}_{key}": "test" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")}
    return environment(GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_NOSYSTEM="1", LC_ALL="C.UTF-8", **who)


def git(*arguments, cwd=None, status=0):
    return run("git", *arguments, cwd=cwd, env=isolated(), status=status)


def update(status=0):
    return run(sys.executable, "update.py", env=isolated(), status=status)


def start():
    assert main(["lab", "--no-open"]) == 0


def holds(folder, files):
    assert [name for name, content in files.items() if Path(folder, name).read_bytes() != content] == []


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """The working folder is a clone of the release. Upstream has moved on, and this commits more there."""
    upstream = tmp_path / "upstream"

    def commit(files):
        released.write(upstream, files)
        git("add", ".", cwd=upstream)
        git("commit", "-m", "An edition", cwd=upstream)

    git("init", "--initial-branch=main", upstream)
    commit(OLD | {"course_utils/__init__.py": b""})
    git("clone", upstream, "내 강의")
    monkeypatch.chdir("내 강의")
    commit({name: (ROOT / name).read_bytes() for name in ("start.py", "update.py", ".gitignore")})
    return commit


@pytest.fixture
def copy(publish):
    """A clone of today's course, started once."""
    git("pull")
    start()
    return Path(own_copy.NAME)


def fetch_the_script():
    for line in ("git fetch", "git checkout origin/main -- update.py"):
        assert line in (ROOT / "docs/install.md").read_text(encoding="utf-8")
        git(*line.split()[1:])


def assert_moved_and_up_to_date():
    assert git("status", "--short") == ""
    holds(".", NEW)
    start()
    holds("my-course", WORK | {name: OLD[name] for name in (REPLIES_ONE, REPLIES_TWO)})
    holds("my-course/edition-2", NEW)


def test_the_first_pull_of_an_old_clone(publish, monkeypatch):
    released.write(Path(), WORK)
    publish(NEW)
    git("config", "pull.rebase", "true")
    assert "commit or stash" in git("pull", status=128)
    fetch_the_script()
    assert ONE in update()
    assert_moved_and_up_to_date()
    assert "moved" not in update() and not list(Path("my-course").glob("edition-moved*"))
    monkeypatch.chdir("my-course/notebooks")
    assert data_path("samples/staff.jsonl").read_bytes() == WORK[STAFF]


def test_after_a_stash_that_came_back_with_conflicts(publish):
    released.write(Path(), WORK)
    publish(NEW)
    git("stash")
    git("pull")
    git("stash", "pop", status=1)
    update()
    assert_moved_and_up_to_date()
    assert b"<<<<<<<" in Path("my-course", ONE + ".merged").read_bytes()


def test_work_in_commits_is_moved_only_when_its_author_says_so(publish):
    released.write(Path(), WORK)
    git("commit", "-am", "My answers")
    publish(NEW)
    git("pull", "--no-rebase", status=1)
    fetch_the_script()
    assert "git merge --abort" in update(status=1)
    git("merge", "--abort")
    fetch_the_script()
    advice = update(status=1)
    holds(".", WORK)
    for line in advice.splitlines()[-2:]:
        git(*line.split()[1:])
    update()
    assert_moved_and_up_to_date()


def test_a_failed_pull_loses_nothing(publish, tmp_path):
    released.write(Path(), WORK)
    fetch_the_script()
    (tmp_path / "upstream").rename(tmp_path / "gone")
    assert "`git pull` failed" in update(status=1)
    holds("my-course", WORK)


def test_work_in_the_copy_and_generated_files_do_not_show_in_git(copy, publish):
    released.write(copy, WORK)
    released.write(Path(), {"solved/html/00.html": b"", "notebooks/chats.sqlite-wal": b""})
    publish(NEW)
    git("pull")
    assert_moved_and_up_to_date()


def test_lessons_with_no_work_are_updated_in_place(copy, publish, capsys):
    released.write(copy, {ONE: WORK[ONE]})
    git("mv", "notebooks/19_capstone.ipynb", "notebooks/20_capstone.ipynb", cwd="../upstream")
    publish(NEW)
    git("pull")
    start()
    holds(copy, NEW | {ONE: WORK[ONE], REPLIES_ONE: OLD[REPLIES_ONE]})
    assert capsys.readouterr().out.endswith("my-course/edition-2:\n  01_defining_tools\n")
    assert [path.name for path in copy.glob("notebooks/*capstone*")] == ["20_capstone.ipynb"]
    assert [path.read_bytes() for path in copy.glob(f".course/replaced/*/{TWO}")] == [OLD[TWO]]


def test_each_notebook_keeps_the_recording_of_its_own_set(copy, publish, capsys):
    later = {name: name.replace("recordings/", "recordings/later/") for name in (REPLIES_ONE, REPLIES_TWO)}
    moved = {
        name: OLD[name].replace(b'_tools\\")', b'_tools\\", recordings=\\"later\\")') for name in (ONE, TWO)
    }
    assert moved[ONE] != OLD[ONE]
    mine = {"notebooks/mine-1.ipynb": moved[ONE], "notebooks/mine-2.ipynb": OLD[TWO]}
    for content in (b"first", b"second"):
        publish(moved | dict.fromkeys(later.values(), content))
        git("pull")
        start()
        released.write(copy, mine)
    holds(copy, {later[REPLIES_ONE]: b"first", later[REPLIES_TWO]: b"second", REPLIES_TWO: OLD[REPLIES_TWO]})
    assert capsys.readouterr().out.endswith("my-course/edition-2:\n  01_defining_tools\n")


def test_new_samples_keep_every_lesson_with_its_own_edition(copy, publish):
    released.write(copy, {ONE: WORK[ONE]})
    publish(NEW | {STAFF: b"new"})
    git("pull")
    start()
    holds(copy, {ONE: WORK[ONE], TWO: OLD[TWO], STAFF: OLD[STAFF], "docs/models.md": b"new"})
    holds(copy / "edition-2", NEW | {STAFF: b"new"})


def test_editions_are_added_only_when_work_is_in_the_way(copy, publish):
    released.write(copy, {ONE: b"first work"})
    for number, editions in [(b"1", 1), (b"2", 1), (b"3", 2)]:
        if editions == 2:
            released.write(copy / "edition-2", {ONE: b"second work"})
        publish({ONE: number})
        git("pull")
        start()
        assert len(list(copy.glob("edition-*"))) == editions
    texts = [(copy / folder / ONE).read_bytes() for folder in (".", "edition-2", "edition-3")]
    assert texts == [b"first work", b"second work", b"3"]


def test_a_damaged_record_replaces_nothing_and_a_deleted_lesson_comes_back(copy):
    released.write(copy, {ONE: WORK[ONE], lab.MANIFEST: b"{"})
    (copy / TWO).unlink()
    start()
    holds(copy, {ONE: WORK[ONE], TWO: OLD[TWO]})


def test_edits_to_the_source_are_named_and_left_alone_until_committed(copy, capsys):
    released.write(Path(), {ONE: NEW[ONE]})
    start()
    said = capsys.readouterr().out
    assert ONE in said and "python update.py" in said
    holds(".", {ONE: NEW[ONE]})
    holds(copy, {ONE: OLD[ONE]})
    git("commit", "-am", "A better lesson")
    start()
    holds(copy, {ONE: NEW[ONE]})


def test_work_in_both_places_is_kept_apart(copy):
    released.write(copy, {ONE: b"in the copy"})
    released.write(Path(), {ONE: b"in the source"})
    update()
    holds(copy, {ONE: b"in the copy", f"edition-moved-1/{ONE}": b"in the source"})


def test_jupyterlab_opens_the_copy_or_else_the_work_that_is_not_moved_yet(publish, monkeypatch):
    git("pull")
    opened = []
    monkeypatch.setattr(lab, "_jupyterlab", lambda folder, options: opened.append((folder, options)))
    released.write(Path(), {ONE: WORK[ONE]})
    lab.start(Path.cwd(), [])
    assert not Path("my-course").exists()
    update()
    lab.start(Path.cwd() / "my-course", ["--port=9000"])
    page = "--LabApp.default_url=/lab/tree/my-course/notebooks/00_setup.ipynb"
    assert opened == [(Path.cwd(), [page.replace("my-course/", "")]), (Path.cwd(), [page, "--port=9000"])]


def test_a_folder_from_the_released_lab_is_untouched_by_an_upgrade(tmp_path):
    mine = released.write(released.lab_folder(tmp_path / "mine"), WORK)
    before = layout.digests(mine, layout.shipped_files(mine))
    assert main(["lab", "--no-open", "mine"]) == 0
    assert layout.digests(mine, layout.shipped_files(mine)) == before
    assert len(list(mine.glob("edition-*/notebooks/00_setup.ipynb"))) == 1
