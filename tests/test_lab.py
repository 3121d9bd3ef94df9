import os
from pathlib import Path

import pytest

from course_cli import lab, main
from course_utils import data_path, script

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
    paths = (path for path in folder.rglob("*") if path.is_file() and path.name != "edition.json")
    return {path.relative_to(folder).as_posix(): path.read_bytes().decode() for path in paths}


@pytest.fixture
def shipped(tmp_path, monkeypatch):
    put(tmp_path / "package", FILES)
    monkeypatch.setattr(lab, "SHIPPED", tmp_path / "package")
    return tmp_path / "package"


@pytest.fixture
def mine(shipped, tmp_path):
    lab.lay_out(tmp_path / "내 강의")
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


def test_an_upgrade_goes_beside_the_old_edition_and_names_its_lessons(shipped, mine, monkeypatch):
    put(mine, {"notebooks/02_two.ipynb": "my work"})
    before = files_in(mine)
    newer = {"data/recordings/01_one.json": "new replies", "notebooks/03_three.ipynb": "three"}
    put(shipped, newer | {"notebooks/scripts/server.py": "new server"})
    assert lab.lay_out(mine).endswith("Lessons with newer versions:\n  01_one\n  03_three (new)")
    [edition] = mine.glob("edition-*")
    assert files_in(edition) == files_in(shipped)
    assert {name: text for name, text in files_in(mine).items() if "edition" not in name} == before

    for folder, age in [(mine, ""), (edition, "new ")]:
        monkeypatch.chdir(folder / "notebooks")
        assert data_path("recordings/01_one.json").read_text(encoding="utf-8") == f"{age}replies"
        assert script("server.py").read_text(encoding="utf-8") == f"{age}server"


def test_edits_in_a_newer_edition_survive_too(shipped, mine):
    put(shipped, {"notebooks/01_one.ipynb": "second"})
    lab.lay_out(mine)
    put(next(mine.glob("edition-*")), {"notebooks/01_one.ipynb": "my work"})
    lab.lay_out(mine)
    put(shipped, {"notebooks/01_one.ipynb": "third"})
    lab.lay_out(mine)
    texts = {path.read_text(encoding="utf-8") for path in mine.rglob("01_one.ipynb")}
    assert texts == {"one", "my work", "third"}


def test_line_ends_do_not_make_an_edition(shipped, tmp_path):
    put(shipped, {"notebooks/01_one.ipynb": "a\nb\n"})
    lab.lay_out(tmp_path / "mine")
    put(shipped, {"notebooks/01_one.ipynb": "a\r\nb\r\n"})
    assert "edition" not in lab.lay_out(tmp_path / "mine").removeprefix(f"The course is in {tmp_path}")


@pytest.mark.parametrize("record", ["{", "[1]", "null"])
def test_a_damaged_record_loses_nothing(mine, record):
    put(mine, {lab.MANIFEST: record, "notebooks/01_one.ipynb": "my work"})
    lab.lay_out(mine)
    assert files_in(mine)["notebooks/01_one.ipynb"] == "my work"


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
    assert seen["folder"] == mine and seen["command"][-1] == "--port=9000"
    assert "COURSE_MODEL" not in seen["env"] and seen["env"]["OLLAMA_HOST"] == "127.0.0.1:1"
