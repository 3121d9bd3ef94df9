"""`course new`, from a checkout and from the wheel."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from delivery import ROOT, build_wheel, copy_course, environment, run

from course_cli import main
from course_utils import cli as new

LEFT_BEHIND = [
    ".env",
    ".env.txt",
    "support_desk/.env",
    ".desk-data/checkpoints.sqlite",
    "support_desk/chats.sqlite-wal",
    "support_desk/__pycache__/app.cpython-311.pyc",
    "support_desk/documents/.ipynb_checkpoints/returns-checkpoint.md",
    "tests/.pytest_cache/README.md",
    ".venv/lib/site.py",
    ".langgraph_api/store.pckl",
]


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def shipped():
    return {name: (ROOT / "starter" / name).read_bytes() for name in new.starter_files()}


def used_starter(folder):
    assert main(["new", str(folder)]) == 0
    for name in LEFT_BEHIND:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("private", encoding="utf-8")
    return folder


@pytest.mark.parametrize("folder", ["desk", "내 프로젝트/my desk", "."])
def test_it_copies_into_a_new_or_empty_folder(folder, capsys):
    assert main(["new", folder]) == 0
    assert contents(folder) == shipped()
    assert str(Path(folder).resolve()) in capsys.readouterr().out


@pytest.mark.skipif(not (ROOT / ".git").exists() or not shutil.which("git"), reason="this needs a git clone")
def test_no_file_of_the_starter_is_left_out():
    tracked = subprocess.check_output(["git", "ls-files"], cwd=ROOT / "starter", text=True)
    assert set(tracked.split()) == set(new.starter_files())


@pytest.mark.parametrize("mine", ["desk", "desk/README.md", "desk/.env"])
def test_it_never_overwrites(mine, capsys):
    Path(mine).parent.mkdir(exist_ok=True)
    Path(mine).write_bytes(b"mine")
    assert main(["new", "desk"]) == 1
    assert "already exists" in capsys.readouterr().err
    assert contents(".") == {mine: b"mine"}


def test_keys_databases_and_caches_stay_behind(tmp_path, monkeypatch):
    expected = shipped()
    monkeypatch.setattr(new, "STARTER", used_starter(tmp_path / "used"))
    assert main(["new", "desk"]) == 0
    assert contents("desk") == expected


def test_a_missing_starter_is_explained(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(new, "STARTER", tmp_path / "gone")
    assert main(["new", "desk"]) == 1
    assert "Install the course again" in capsys.readouterr().err
    assert not Path("desk").exists()


def test_a_kept_notebook_gets_the_starter_of_its_own_edition(tmp_path):
    assert main(["lab", "--no-open", "mine"]) == 0
    assert contents("mine/starter") == shipped()
    Path("mine/starter/README.md").write_bytes(b"kept")
    run(sys.executable, "-m", "course_utils.cli", "new", tmp_path / "desk", cwd="mine/notebooks")
    assert contents("desk") == shipped() | {"README.md": b"kept"}


@pytest.mark.delivery
def test_it_copies_from_the_wheel(tmp_path):
    source = copy_course(tmp_path / "source")
    shutil.copytree(used_starter(tmp_path / "used"), source / "starter", dirs_exist_ok=True)
    with zipfile.ZipFile(build_wheel(source, tmp_path / "dist")) as wheel:
        assert [name for name in wheel.namelist() if name.endswith(("/.env", "checkpoints.sqlite"))] == []
        wheel.extractall(tmp_path / "site")
    env = environment(PYTHONPATH=str(tmp_path / "site"))
    where = run(sys.executable, "-c", "from course_utils.cli import STARTER; print(STARTER)", env=env)
    assert f"site{os.sep}course_utils{os.sep}_course" in where
    run(sys.executable, "-m", "course_cli", "new", "desk", env=env)
    assert contents("desk") == shipped()
