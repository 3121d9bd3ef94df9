"""The starter as a project: it stands alone, its own tests pass, and it explains bad settings."""

import os
import re
import socket
import subprocess
import sys
import tomllib
import unicodedata
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from support_desk import __main__ as command
from support_desk.search import Documents
from support_desk.settings import Settings, load

from benchmarks.desk_world import STARTER
from course_cli import main
from course_utils import cli as new

MODEL = "DESK_MODEL=ollama:mock\n"
REAL = MODEL + "DESK_SHOP_URL=http://127.0.0.1/\nDESK_USERINFO_URL=http://127.0.0.1/me\n"


@pytest.fixture(autouse=True)
def no_settings(clean_slate):
    for name in [name for name in os.environ if name.startswith(("DESK_", "DATABASE_URL"))]:
        del os.environ[name]


def test_its_own_tests_pass_in_a_copy_that_cannot_import_the_course():
    assert main(["new", "desk"]) == 0
    Path("desk/course_utils.py").write_text("raise ImportError('The starter must stand alone.')", "utf-8")
    env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_PLUGINS": "anyio.pytest_plugin"}
    done = subprocess.run(
        [sys.executable, "-m", "pytest"], cwd="desk", env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"= \d+ passed in", done.stdout), done.stdout


def test_it_declares_all_that_it_imports():
    project = tomllib.loads((STARTER / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    lines = sum(project["optional-dependencies"].values(), project["dependencies"])
    declared = {canonicalize_name(Requirement(line).name) for line in lines} | {"psycopg-pool"}
    code = "\n".join((STARTER / name).read_text(encoding="utf-8") for name in new.starter_files())
    assert "course_utils" not in code
    homes = packages_distributions()
    outside = (
        set(re.findall(r"^ *(?:from|import) (\w+)", code, re.M)) & homes.keys()
    ) - sys.stdlib_module_names
    assert "httpx" in outside
    assert [name for name in outside if not declared & set(map(canonicalize_name, homes[name]))] == []


def test_the_readme_names_every_setting_and_file():
    names = [(field.alias or f"DESK_{name}").upper() for name, field in Settings.model_fields.items()]
    names += [path.name for path in STARTER.glob("support_desk/[a-z]*.py")]
    readme = (STARTER / "README.md").read_text(encoding="utf-8")
    assert [name for name in names if f"`{name}`" not in readme] == []


def why_it_cannot_start(env_file, arguments, monkeypatch):
    Path(".env").write_text(env_file, encoding="utf-8")
    monkeypatch.setattr(sys, "argv", ["support_desk", *arguments.split()])
    monkeypatch.setattr(command.uvicorn, "run", lambda *args, **options: pytest.fail("The desk started."))
    with pytest.raises(SystemExit, match="The desk cannot start") as stop:
        command.main()
    return str(stop.value)


@pytest.mark.parametrize(
    ("env_file", "arguments", "advice"),
    [
        ("", "--demo", "Set DESK_MODEL"),
        (MODEL, "", "Set DESK_SHOP_URL and DESK_USERINFO_URL"),
        (REAL, "--demo", "cannot be used with DESK_USERINFO_URL"),
        (MODEL, "--demo --host desk.invalid", "listens only on 127.0.0.1"),
        (REAL, "--workers 2", "set DATABASE_URL"),
        (REAL + "DESK_TURN_SECONDS=hunter2", "", "DESK_TURN_SECONDS: "),
        (REAL + "DESK_MODEL_OPTIONS={api_key: hunter2}", "", "DESK_MODEL_OPTIONS must be JSON"),
        (REAL + "DESK_DOCUMENTS=missing", "", "Check DESK_DOCUMENTS"),
        (REAL + "DATABASE_URL=mysql://desk:hunter2@127.0.0.1/desk", "", "must start with postgresql://"),
        ("DESK_MODEL=openai:mock", "--demo", "OPENAI_API_KEY"),
    ],
)
def test_a_bad_setting_is_named_and_its_value_is_not_shown(env_file, arguments, advice, monkeypatch):
    message = why_it_cannot_start(env_file, arguments, monkeypatch)
    assert advice in message and "hunter2" not in message


def test_a_bad_database_url_does_not_show_its_password(monkeypatch):
    pytest.importorskip("langgraph.checkpoint.postgres", reason="the PostgreSQL libraries are not installed")
    with socket.create_server(("127.0.0.1", 0)) as ours:
        url = f"postgresql://desk:hunter2%zz@127.0.0.1:{ours.getsockname()[1]}/desk"
        message = why_it_cannot_start(f"{REAL}DATABASE_URL={url}", "", monkeypatch)
    assert "% as %25" in message and "hunter2" not in message


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_load_as_windows_saves_them(encoding):
    Path(".env").write_text(REAL + "DESK_DOCUMENTS=문서\n", encoding=encoding, newline="\r\n")
    Path("문서/.ipynb_checkpoints").mkdir(parents=True)
    Path("문서/.ipynb_checkpoints/old.md").write_text("The café was open.", encoding="utf-8")
    text = unicodedata.normalize("NFD", "# Café\nThe café opens at 9.\n```\n# not a heading\n```\n")
    Path("문서/HOURS.MD").write_text(text, encoding=encoding, newline="\r\n")
    [(source, found)] = Documents(load().documents).search("When is the café open?")
    assert source == "HOURS.MD#Café"
    assert found.startswith("The café opens at 9.") and "not a heading" in found


def test_a_document_in_another_encoding_is_named():
    Path("old.md").write_text("배송비", encoding="cp949")
    with pytest.raises(ValueError, match="old.md is not UTF-8"):
        Documents(Path())


@pytest.mark.parametrize("query", ['"', "", "NEAR(a b) OR NOT *", "text:'; DROP TABLE chunks; --", "_"])
def test_a_query_is_only_words(query):
    documents = Documents(Settings().documents)
    assert len(documents.search(query + " furniture")) >= 1
    assert "warranty.md#Length" not in dict(documents.search(query))
