import os
import subprocess
import sys
from pathlib import Path

import pytest
from mock_ollama import ADD, LOGIN_PAGE, exchange, fake_recording, serving, silent_port
from mock_tls import self_signed

from course_cli import doctor, main
from course_utils import session

LESSON = f"{session.SET}/00_setup"
KEY = "sk-proj-A1b2C3d4E5f6G7h8"
CALL = {"function": {"name": "add", "arguments": {"a": 1, "b": 2}}}


@pytest.fixture
def examine(capsys):
    def examine(status):
        got, output = main(["doctor"]), capsys.readouterr().out
        assert got == status, output
        assert output.count("FAIL ") == status
        return output

    return examine


@pytest.fixture
def server():
    """A live model on a mock Ollama, and a lesson 00 that asks it to add."""
    asking = exchange("Add 1 and 2.", request={"tools": [ADD]}, calls=[{"name": "add", "args": {}}])
    fake_recording(LESSON, exchange("Hi", "Hello."), asking)
    with serving() as mock:
        os.environ.update(COURSE_MODEL="ollama:tiny", OLLAMA_HOST=mock.url)
        mock.has("tiny")
        mock.message = {"content": "", "tool_calls": [CALL]}
        yield mock


def test_with_no_settings_a_call_of_the_shipped_lesson_is_replayed(examine):
    output = examine(0)
    assert "COURSE_MODEL=recorded (from the default)" in output and ") (replayed)" in output


def test_a_live_model_makes_one_call(examine, server):
    assert "2956.' -> add(a=1, b=2) (live)\n" in examine(0)
    [sent] = server.bodies("/api/chat")
    assert sent["tools"][0]["function"]["name"] == "add"


def test_behind_a_recording_the_live_model_is_asked_too(examine, server):
    os.environ["COURSE_MODEL"] = "recorded+ollama:tiny"
    output = examine(0)
    assert "add() (replayed)" in output and "add(a=1, b=2) (live)" in output
    server.message = {"content": "Three."}
    assert "made no valid call" in examine(1)


@pytest.mark.parametrize("setting", ["local", "recorded+local"])
def test_an_embedded_model_that_is_not_downloaded(examine, server, tmp_path, setting):
    os.environ.update(COURSE_MODEL=setting, COURSE_CACHE_DIR=str(tmp_path / "cache"))
    assert "start.py pull local" in examine(1)


def test_a_class_engine_that_is_down_or_is_something_else(examine, server):
    os.environ.update(COURSE_MODEL="local", COURSE_ENGINE_URL=server.url, COURSE_ENGINE_API_KEY=KEY)
    assert "something else answered" in examine(1)
    with silent_port() as os.environ["COURSE_ENGINE_URL"]:
        assert "Ask your teacher to start it" in examine(1)


def test_settings_are_listed_with_their_origin_and_no_secret(examine, server, tmp_path):
    lines = f"COURSE_MODEL=recorded\nOPENAI_API_KEY={KEY}\nCOURSE_SERVICES=live\n"
    lines += "COURSE_WEATHER_URL=https://me:hunter2@mirror.example/f?apikey=hunter3"
    Path(".env").write_text(lines, encoding="utf-16")
    Path(".env.txt").touch()
    output = examine(0)
    assert f"OPENAI_API_KEY is set (from {tmp_path / '.env'})" in output
    assert "COURSE_MODEL=ollama:tiny (from the environment)" in output
    for note in ("its other value in .env is not used", "Rename it to .env", "TAVILY_API_KEY is not set"):
        assert note in output
    assert KEY not in output and "hunter" not in output


@pytest.mark.parametrize(
    ("line", "fix"), [("COURSE_MODEL=olama:x", "mean ollama?"), ("set COURSE_MODEL=x", "Line 1 of")]
)
def test_bad_settings_stop_the_checks_that_need_them(examine, line, fix):
    Path(".env").write_text(line, encoding="utf-8")
    output = examine(1)
    assert fix in output and output.count("not checked") == 2


def test_ollama_down(examine):
    with silent_port() as address:
        os.environ.update(COURSE_MODEL="ollama:tiny", OLLAMA_HOST=address)
        assert "FAIL  Model      No Ollama answers" in examine(1)


def test_a_model_that_is_missing_toolless_or_stale(examine, server):
    server.models.clear()
    assert "FAIL  Model      Ollama cannot find" in examine(1)
    server.has("tiny", capabilities=["completion"])
    assert "does not support tools" in examine(1)
    os.environ["COURSE_MODEL"] = "ollama:course-smollm3"
    server.has("course-smollm3", template="old")
    assert "pull small" in examine(1)


@pytest.mark.parametrize(
    ("message", "finding"),
    [
        ({"content": "<tool_call> sum 1 2"}, "It answered: '<tool_call> sum 1 2'"),
        ({"tool_calls": [{"function": {"name": "plus", "arguments": {}}}]}, "'name': 'plus'"),
    ],
)
def test_a_reply_without_the_call(examine, server, message, finding):
    server.message = {"content": ""} | message
    output = examine(1)
    assert finding in output and "tool parser" in output


def test_a_failing_request_is_explained(examine, server):
    server.canned["/api/chat"] = 500, {"error": "model requires more system memory"}
    assert "more system memory" in examine(1)


OPENAI_CALL = {"id": "1", "type": "function", "function": {"name": "add", "arguments": '{"a": 1, "b": 2}'}}
OPENAI_REPLY = {"choices": [{"message": {"role": "assistant", "content": "", "tool_calls": [OPENAI_CALL]}}]}


@pytest.mark.parametrize(
    ("answer", "status", "finding"),
    [
        ((200, OPENAI_REPLY), 0, "add(a=1, b=2)"),
        ((200, LOGIN_PAGE), 1, "login"),
        ((404, {"error": {"message": "No such model"}}), 1, "No such model"),
        ((401, {"error": {"message": f"{KEY} expired"}}), 1, "<OPENAI_API_KEY> expired"),
    ],
)
def test_a_compatible_server(examine, server, answer, status, finding):
    os.environ.update(COURSE_MODEL="openai:tiny", OPENAI_BASE_URL=server.url + "/v1", OPENAI_API_KEY=KEY)
    server.canned["/v1/chat/completions"] = answer
    assert finding in examine(status)


def test_missing_and_mismatched_packages(examine, server, monkeypatch):
    monkeypatch.setattr(doctor.metadata, "requires", lambda name: ["langgraph<0.2", "not-installed-here"])
    output = examine(1)
    assert "but the course needs <0.2" in output and "not-installed-here is missing" in output
    assert "start.py" in output and "add(a=1, b=2)" in output


@pytest.mark.parametrize("package", ["dotenv", "lazy_loader", "babel", "packaging", "psutil", "ollama"])
def test_a_package_that_does_not_import_is_named_with_no_traceback(package):
    code = f"import sys; sys.modules[{package!r}] = None\n"
    code += "from course_cli import main; sys.exit(main(['doctor']))"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, encoding="utf-8")
    said = done.stdout + done.stderr
    assert done.returncode == 1 and "Traceback" not in said
    assert "missing or damaged" in said and package in said


def test_an_empty_recording(examine):
    fake_recording(LESSON)
    assert "Restore that file" in examine(1)


@pytest.mark.parametrize("provider", ["ollama", "openai"])
def test_an_untrusted_certificate(examine, provider):
    with serving(tls=self_signed()[0]) as server:
        os.environ.update(COURSE_MODEL=f"{provider}:x", OLLAMA_HOST=server.url, OPENAI_BASE_URL=server.url)
        output = examine(1)
    assert "is not trusted" in output and "answers at" not in output


def test_an_old_ollama(examine, server):
    del server.models["tiny"]["capabilities"]
    assert "upgrade Ollama" in examine(0)


def test_all_is_not_well_while_there_is_a_note(examine, server):
    assert "All checks passed" in examine(0)
    Path("notebooks/arxiv.py").touch()
    Path(".env").write_text("LANGSMITH_TRACING=true\nLANGSMITH_API_KEY=<your-key>", encoding="utf-8")
    output = examine(0)
    assert "`import arxiv`" in output and "Tracing is off" in output and "All checks passed" not in output
