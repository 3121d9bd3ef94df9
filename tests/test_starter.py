"""The starter as a project: it stands alone, its own tests pass, and it explains bad settings."""

import os
import re
import shutil
import socket
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from agent_desk import command
from agent_desk.settings import load
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from starter_fixtures import no_settings_fixture, world_fixture  # noqa: F401
from support_desk.settings import Settings

from benchmarks.desk_world import STARTER
from course_cli import main
from course_utils import cli as new

MODEL = "DESK_MODEL=ollama:mock\n"
REAL = MODEL + "DESK_SHOP_URL=http://127.0.0.1/\nDESK_USERINFO_URL=http://127.0.0.1/me\n"
RECORDED_TEST = """
import os
import pytest
from agent_desk.testing import Client, running_desk
from my_agent import build_agent

@pytest.mark.anyio
async def test_hello(replayed, tmp_path):
    async with running_desk(build_agent(), replayed, tmp_path) as http:
        view = await Client(http).say("Hello " + os.environ["CRM_TOKEN"])
    assert view["entries"][-1]["text"].startswith("Echo: Hello")
"""


def own_tests(*arguments, **settings):
    Path("desk/course_utils.py").write_text("raise ImportError('The starter must stand alone.')", "utf-8")
    env = (
        os.environ
        | settings
        | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_PLUGINS": "anyio.pytest_plugin"}
    )
    command = [sys.executable, "-m", "pytest", *arguments]
    done = subprocess.run(command, cwd="desk", env=env, capture_output=True, text=True)
    return done.stdout + done.stderr


@pytest.mark.parametrize("options", [[], ["--blank"]])
def test_its_own_tests_pass_in_a_copy_that_cannot_import_the_course(options):
    assert main(["new", "desk", *options]) == 0
    assert re.search(r"= \d+ passed in", output := own_tests()), output


def test_a_blank_copy_has_no_word_of_the_shop():
    assert main(["new", "desk", "--blank"]) == 0
    files = [path for path in Path("desk").rglob("*") if path.is_file() and path.name != "README.md"]
    words = re.compile(r"shop|refund|customer|kettle|order_id|support", re.I)
    assert (
        len(files) > 40 and [path for path in files if words.search(path.read_text(encoding="utf-8"))] == []
    )


def test_it_declares_all_that_it_imports():
    project = tomllib.loads((STARTER / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    lines = sum(project["optional-dependencies"].values(), project["dependencies"])
    declared = {canonicalize_name(Requirement(line).name) for line in lines} | {
        "psycopg-pool",
        "fastmcp-slim",
    }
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
    names += [path.name for path in STARTER.glob("*_desk/[a-z]*.py")]
    names += [f"{path.parent.name}/" for path in STARTER.glob("agent_desk/*/__init__.py")]
    readme = "".join(
        (STARTER / name).read_text(encoding="utf-8") for name in ("README.md", "support_desk/README.md")
    )
    assert [name for name in names if f"`{name}`" not in readme] == []


def why_it_cannot_start(env_file, arguments, monkeypatch):
    Path(".env").write_text(env_file, encoding="utf-8")
    monkeypatch.setattr(sys, "argv", ["support_desk", *arguments.split()])
    monkeypatch.setattr(command.uvicorn, "run", lambda *args, **options: pytest.fail("The desk started."))
    with pytest.raises(SystemExit, match="The desk cannot start") as stop:
        command.main("support_desk.agent")
    return str(stop.value)


@pytest.mark.parametrize(
    ("env_file", "arguments", "advice"),
    [
        ("", "--demo", "Set DESK_MODEL"),
        (MODEL, "", "Set DESK_USERINFO_URL"),
        (MODEL + "DESK_USERINFO_URL=http://127.0.0.1/me", "", "Set DESK_SHOP_URL"),
        (MODEL, "--demo my_agnet", "No module named 'my_agnet'"),
        (REAL, "--demo", "cannot be used with DESK_USERINFO_URL"),
        (MODEL, "--demo --host desk.invalid", "listens only on 127.0.0.1"),
        (REAL, "--workers 2", "set DATABASE_URL"),
        (REAL + "DESK_TURN_SECONDS=hunter2", "", "DESK_TURN_SECONDS: "),
        (REAL + "DESK_MODEL_OPTIONS={api_key: hunter2}", "", "DESK_MODEL_OPTIONS must be JSON"),
        (REAL + "DESK_DOCUMENTS=missing", "", "no .md or .txt file with text in missing"),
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
def test_the_settings_load_as_windows_saves_them(encoding):
    Path(".env").write_text(REAL + "DESK_DOCUMENTS=문서\n", encoding=encoding, newline="\r\n")
    assert (load().model, Settings().documents) == ("ollama:mock", Path("문서"))


def test_a_recording_is_made_once_holds_no_secret_and_shows_what_has_changed(world):
    assert main(["new", "desk", "--blank"]) == 0
    test = Path("desk/tests/test_recorded.py")
    test.write_text(RECORDED_TEST, encoding="utf-8")
    secret = {"CRM_TOKEN": "hunter2-hunter2"}
    live = world.settings() | secret | {"DESK_MODEL_OPTIONS": '{"streaming": true}'}
    assert "1 passed" in own_tests("tests/test_recorded.py", "--record", **live)
    [recording] = Path("desk/tests/recordings").rglob("*.json")
    assert "Echo: Hello ***" in recording.read_text(encoding="utf-8")
    assert "hunter2" not in recording.read_text(encoding="utf-8")

    changed = RECORDED_TEST.replace('"Hello ', '"Hi ')
    Path("desk/tests/test_changed.py").write_text(changed, encoding="utf-8")
    shutil.copytree(recording.parent, recording.parent.with_name("test_changed"))
    output = own_tests("tests/test_recorded.py", "tests/test_changed.py", CRM_TOKEN="another-secret")
    assert "1 failed, 1 passed" in output and "pytest --record" in output
    assert re.search(r'- +"text": "Hello \*\*\*"\n\+ +"text": "Hi ', output)
