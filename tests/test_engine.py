"""The real llama.cpp, on a tiny model with random weights."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import httpx
import psutil
import pytest
import tiny_model
from mock_ollama import ADD, exchange, fake_recording, silent_port

from course_cli import main
from course_runtime.engine import process, weights
from course_utils import CourseError, get_model, go_live, session, setup
from course_utils.failures import explain

pytest.importorskip("xllamacpp")
KEY = "a1b2c3d4-of-the-class"


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    """A cache with the tiny model in the reference model's place. Tests share its engine."""
    folder = tmp_path_factory.mktemp("모델 cache")
    tiny_model.build(folder).rename(folder / weights.BUILT)
    yield folder
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COURSE_CACHE_DIR", str(folder))
        main(["engine", "stop"])


@pytest.fixture(autouse=True)
def local(cache, clean_slate):
    os.environ.update(COURSE_MODEL="local", COURSE_CACHE_DIR=str(cache), OMP_THREAD_LIMIT="1")


def ask(question="Hello", **options):
    return get_model(num_predict=3, **options).invoke(question)


def failure(*question, **options):
    with pytest.raises(Exception) as caught:
        ask(*question, **options)
    return explain(caught.value)


def engine():
    return process.connect(weights.find())


def slot(engine):
    headers = {"Authorization": f"Bearer {engine.key}"}
    return httpx.get(f"{engine.url}/slots", headers=headers, trust_env=False, timeout=300).json()[0]


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_ten_callers_and_another_process_share_one_engine():
    main(["engine", "stop"])
    with ThreadPoolExecutor(10) as pool:
        replies = list(pool.map(ask, ["Hello"] * 10))
    assert all(reply.text.isalpha() and reply.usage_metadata["output_tokens"] == 3 for reply in replies)
    code = "from course_runtime.engine import process, weights; print(process.connect(weights.find()).pid)"
    assert int(subprocess.check_output([sys.executable, "-c", code])) == engine().pid
    commands = [child.as_dict(["cmdline"])["cmdline"] or [] for child in psutil.Process().children()]
    assert sum(str(weights.find()) in command for command in commands) == 1


def test_it_listens_on_loopback_behind_a_key_that_is_shown_nowhere(capsys):
    ours = engine()
    sockets = ours.process().net_connections()
    assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
    for headers in ({}, {"Authorization": "Bearer wrong"}):
        with httpx.Client(base_url=ours.url, headers=headers, trust_env=False, timeout=300) as client:
            assert client.post("/v1/chat/completions", json={}).status_code == 401
            assert client.get("/slots").status_code == 401
    assert main(["engine"]) == 0
    status, note = capsys.readouterr().out, process.note_path(weights.find())
    assert ours.url in status
    log = note.with_suffix(".log").read_text(encoding="utf-8")
    assert ours.key not in str([status, log, ours, ours.process().cmdline(), ours.process().environ()])
    assert os.name == "nt" or note.parent.stat().st_mode & 0o077 == 0


def test_go_live_switches_a_model_that_exists_and_keeps_the_recording():
    del os.environ["COURSE_MODEL"]
    fake_recording(
        "lesson", exchange("Hi", "Recorded.", request={"options": {"temperature": 0, "num_predict": 3}})
    )
    setup("lesson")
    model = get_model(num_predict=3)
    assert "go_live" in failure("Something new")
    go_live()
    assert model.invoke("Hi").text == "Recorded." and len(model.invoke("Something new").text) == 3


def test_a_prompt_longer_than_the_window_is_refused_and_not_cut():
    assert "the context window holds 8192" in failure("x" * 9000)
    assert "the context window holds 200" in failure("x" * 300, num_ctx=200)
    assert ask("x" * 300, num_ctx=500).usage_metadata["input_tokens"] > 300


def test_a_client_that_leaves_stops_the_generation():
    with closing(get_model(num_predict=8000).stream("Hello")) as chunks:
        next(chunk for chunk in chunks if chunk.text)
        assert slot(engine())["is_processing"]
    wait_for(lambda: not slot(engine())["is_processing"])
    assert slot(engine())["n_prompt_tokens"] < 8000  # what it read and wrote


def test_it_comes_back_after_it_is_killed_even_in_a_reply():
    first = engine()
    chunks = get_model(num_predict=8000).stream("Hello")
    next(chunk for chunk in chunks if chunk.text)
    first.process().kill()
    with pytest.raises(Exception, match="stopped before its reply was complete"):
        list(chunks)
    assert ask().text and engine().key != first.key


def test_it_ends_when_idle():
    main(["engine", "stop"])
    os.environ["COURSE_ENGINE_IDLE"] = "15 min"
    assert "number of seconds" in failure()
    os.environ["COURSE_ENGINE_IDLE"] = "1"
    assert ask().text
    wait_for(lambda: not process.running())


def test_a_file_that_is_cut_short_or_too_large(monkeypatch):
    Path("half.gguf").write_bytes(weights.find().read_bytes()[:30000])
    os.environ["COURSE_MODEL"] = "local:half.gguf"
    assert "may be damaged or incomplete" in failure()
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=5e8))
    assert "needs 1.0 GB of free memory" in failure()


def test_a_class_shares_the_teachers_engine(tmp_path, capsys):
    assert main(["engine", "serve"]) == 1 and "COURSE_ENGINE_API_KEY is not set" in capsys.readouterr().err
    os.environ["COURSE_ENGINE_API_KEY"] = KEY
    with silent_port(listening=True) as taken:
        assert main(["engine", "serve", "--port", taken.rpartition(":")[2]]) == 1
    assert "Choose another --port" in capsys.readouterr().err

    command = [sys.executable, "-m", "course_cli", "engine", "serve", "--port=0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as teacher:
        try:
            said = teacher.stdout.readline() + teacher.stdout.readline()
            assert KEY not in said
            os.environ.update(COURSE_ENGINE_URL=said.split("=")[-1].strip(), COURSE_CACHE_DIR=str(tmp_path))
            assert ask().text and not process.running()
            assert session.current().source.about.modelfile_sha256 == weights.template_digest()
            assert main(["engine"]) == 0 and f"{weights.BUILT} answers" in capsys.readouterr().out
            os.environ["COURSE_ENGINE_API_KEY"] = "last-years-key"
            assert "COURSE_ENGINE_API_KEY" in (said := failure()) and "last-years" not in said
            with pytest.raises(CourseError, match="refused COURSE_ENGINE_API_KEY"):
                process.served_by(process.shared())
            if os.name != "nt":
                teacher.send_signal(signal.SIGINT)
                assert teacher.wait(300) == 130
        finally:
            teacher.kill()


def test_the_doctor_puts_its_question_to_the_engine(capsys):
    os.environ["COURSE_MODEL"] = "recorded+local"
    asking = exchange("Add.", request={"tools": [ADD]}, calls=[{"name": "add", "args": {}}])
    fake_recording(f"{session.SET}/00_setup", asking)
    assert main(["doctor"]) == 1
    said = capsys.readouterr().out
    assert f"is loaded at {engine().url}" in said and "(replayed)" in said and "made no call" in said


def test_a_recorded_lesson_imports_nothing_of_the_engine():
    fake_recording("lesson", exchange("Hi", "Recorded."))
    code = "from course_utils import get_model, go_live, setup, show; import sys; setup('lesson')\n"
    code += "show(get_model().invoke('Hi')); print(*sys.modules)"
    said = subprocess.check_output(
        [sys.executable, "-c", code], env=os.environ | {"COURSE_MODEL": ""}
    ).decode()
    assert "Recorded." in said
    assert not {"course_runtime.engine", "xllamacpp", "gguf", "huggingface_hub"} & set(said.split())
