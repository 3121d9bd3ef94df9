import os
from pathlib import Path

import pytest

from course_cli import lab, main

FILES = {
    "notebooks/00_setup.ipynb": "zero",
    "notebooks/01_one.ipynb": "one",
    "notebooks/02_two.ipynb": "two",
    "notebooks/scripts/server.py": "server",
    "data/recordings/01_one.json": "replies",
    "data/samples/cities.jsonl": "cities",
}


def put(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and path.parent.name != ".course")
    return {path.relative_to(folder).as_posix(): path.read_bytes().decode() for path in paths}


@pytest.fixture
def shipped(tmp_path, monkeypatch):
    put(tmp_path / "package", FILES)
    monkeypatch.setattr(lab, "SHIPPED", tmp_path / "package")
    return tmp_path / "package"


@pytest.fixture
def mine(shipped, tmp_path):
    lab.start(tmp_path / "내 강의", None)
    return tmp_path / "내 강의"


def test_lays_out_notebooks_scripts_and_data_but_no_caches(shipped, tmp_path):
    put(shipped, {"notebooks/scripts/__pycache__/server.pyc": "", "notebooks/.course/solved/01_x": ""})
    assert main(["lab", "--no-open"]) == 0
    assert files_in(tmp_path / lab.DEFAULT_FOLDER) == FILES


def test_running_again_keeps_edits_and_restores_what_is_missing(mine, monkeypatch, capsys):
    put(mine, {"notebooks/01_one.ipynb": "my work"})
    (mine / "notebooks/02_two.ipynb").unlink()
    monkeypatch.chdir(mine / "notebooks")
    assert main(["lab", "--no-open"]) == 0
    assert files_in(mine) == FILES | {"notebooks/01_one.ipynb": "my work"}
    assert "newer" not in capsys.readouterr().out


def test_a_folder_with_other_notebooks_gets_the_course_itself(shipped, tmp_path):
    put(tmp_path / "work", {"thesis.ipynb": "mine"})
    assert main(["lab", "--no-open", "work"]) == 0
    assert files_in(tmp_path / "work") == FILES | {"thesis.ipynb": "mine"}


def test_a_file_or_the_package_itself_is_refused(shipped, tmp_path, capsys):
    put(tmp_path, {"taken": "text"})
    for place, message in [(tmp_path / "taken", "is a file"), (shipped / "data/x", "inside the installed")]:
        assert main(["lab", "--no-open", str(place)]) == 1
        assert message in capsys.readouterr().err
    assert files_in(shipped) == FILES


def test_a_checkout_without_git_gets_a_copy_and_is_otherwise_left_as_it_is(tmp_path):
    checkout = FILES | {"start.py": "", "course_utils/__init__.py": ""}
    put(tmp_path / "zip", checkout)
    assert main(["lab", "--no-open", "zip"]) == 0
    assert files_in(tmp_path / "zip") == checkout | {
        f"my-course/{name}": text for name, text in FILES.items()
    }


@pytest.mark.parametrize(("user", "options", "count"), [(0, [], 1), (1000, [], 0), (0, ["--allow-root"], 1)])
def test_only_root_gets_allow_root(mine, monkeypatch, user, options, count):
    monkeypatch.setattr(os, "geteuid", lambda: user, raising=False)
    monkeypatch.setattr(os, "execve", lambda *_: None)
    monkeypatch.setattr(lab.signal, "signal", lambda *_: None)
    monkeypatch.setattr(lab.subprocess, "call", lambda command, env: command.count("--allow-root"))
    assert lab.start(mine, options) == count


def test_jupyterlab_starts_in_the_folder_with_no_settings_frozen_from_dotenv(mine, tmp_path, monkeypatch):
    put(tmp_path, {".env": "COURSE_MODEL=ollama:some-model\n"})
    monkeypatch.setenv("OLLAMA_HOST", "127.0.0.1:1")
    seen = {}

    def start(command, env):
        seen.update(command=command, env=env, folder=Path.cwd())
        raise SystemExit

    monkeypatch.setattr(os, "execve", lambda _, command, env: start(command, env))
    monkeypatch.setattr(lab.subprocess, "call", start)
    monkeypatch.setattr(lab.signal, "signal", lambda *_: None)
    with pytest.raises(SystemExit):
        main(["lab", str(mine), "--port", "9000"])
    assert seen["folder"] == tmp_path  # so a relative path in an option keeps its meaning
    assert {f"--ServerApp.root_dir={mine}", "--port=9000"} <= set(seen["command"])
    assert "COURSE_MODEL" not in seen["env"] and seen["env"]["OLLAMA_HOST"] == "127.0.0.1:1"
