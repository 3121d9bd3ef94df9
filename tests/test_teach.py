"""The one command that trains and scores, on a tiny random model and the real llama.cpp."""

import json
import os
import subprocess
from pathlib import Path

import pytest
import tiny_model

from course_runtime.engine import process, weights
from course_utils import embedded, settings
from training import teach
from training.base import GGUFFile

FILES = ["내 files/chats.jsonl", "내 files/tasks.json"]
TOOL = {"name": "sum", "description": "Add.", "action": "calculate", "arguments": {"expression": {}}}


def write(question="What is 2 + 3?", encoding="utf-8"):
    chat = {"messages": [{"role": "user", "content": "Hi there"}, {"role": "assistant", "content": "hello"}]}
    domain = {"name": "sums", "tools": [TOOL], "tasks": [{"question": question, "calls": [], "answer": [5]}]}
    Path(FILES[0]).parent.mkdir(exist_ok=True)
    for name, content in zip(FILES, [chat, domain], strict=True):
        Path(name).write_text(json.dumps(content), encoding=encoding)


@pytest.fixture
def refusal(monkeypatch):
    """Runs the command, which must stop before it downloads or trains."""
    monkeypatch.setattr(teach, "find_spec", lambda name: True)
    monkeypatch.setattr(embedded, "fetch", lambda name: pytest.fail("it downloads"))
    monkeypatch.setattr(subprocess, "call", lambda command: pytest.fail("it trains"))

    def run(*options):
        with pytest.raises(SystemExit) as stopped:
            teach.main([*FILES, *options])
        return str(stopped.value)

    write()
    return run


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_it_states_its_costs_and_waits_for_a_yes(refusal, encoding, monkeypatch, capsys):
    write(encoding=encoding)
    monkeypatch.setattr("builtins.input", lambda question: "")
    assert "Nothing was started" in refusal()
    said = capsys.readouterr().out
    assert "Time:     about 1 min" in said and "about 9 GB" in said and "the model, 1.9 GB" in said


def test_a_task_that_is_among_the_conversations_is_refused(refusal):
    write(question=" hi THERE")
    assert "sums-1 is also in the conversations" in refusal("--yes")


def test_a_class_engine_is_refused_because_it_would_score_another_adapter(refusal):
    os.environ.update(COURSE_ENGINE_URL="http://127.0.0.1:1", COURSE_ENGINE_API_KEY="a1b2c3d4")
    assert "COURSE_ENGINE_URL" in refusal("--yes")


def test_a_missing_pytorch_and_a_missing_file_are_named(refusal, monkeypatch):
    monkeypatch.setattr(teach, "find_spec", lambda name: None)
    assert "needs PyTorch" in refusal("--yes")
    Path(FILES[1]).unlink()
    assert "tasks.json" in refusal("--yes")


def test_it_trains_scores_both_adapters_and_stops_its_engines(monkeypatch, capsys):
    pytest.importorskip("xllamacpp")
    adapters = pytest.importorskip("training.adapter", reason="needs the dependency group `training`")
    os.environ["OMP_THREAD_LIMIT"] = "1"
    (cache := embedded.store().cache).mkdir()
    padding = [f"x{n}" for n in range(-len(tiny_model.TOKENS) % 32)]  # matmul.c takes 32 rows at a time
    monkeypatch.setattr(tiny_model, "TOKENS", tiny_model.TOKENS + padding)
    model = tiny_model.build(cache).rename(cache / weights.BUILT)
    tiny_model.replace_shipped_adapter()
    adapters.Adapter(GGUFFile(model)).write(shipped := embedded.store().adapter)
    served, connect = [], process.connect

    def noting(*given):
        served.append(engine := connect(*given))
        return engine

    monkeypatch.setattr(process, "connect", noting)
    write()
    teach.main([*FILES, "--yes"])

    said, adapter = capsys.readouterr().out, Path("내 files/adapter/adapter.gguf").absolute()
    assert "Download: nothing" in said and said.count("Right: 0 of 1.") == 2
    assert adapter.read_bytes() != shipped.read_bytes()
    assert [engine.model.rpartition(" + ")[2] for engine in served] == [shipped.name, adapter.name]
    assert process.running(embedded.store()) == []

    del os.environ["COURSE_MODEL"]
    Path(".env").write_text(said.splitlines()[-1], encoding="utf-8")
    settings.load()
    assert embedded.adapter_of(settings.model()[1]) == adapter.resolve()
