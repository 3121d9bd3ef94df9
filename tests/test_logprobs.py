"""Token probabilities, the prompt and cached tokens: from the real llama.cpp, into a recording, and back."""

import os
from pathlib import Path

import pytest
import tiny_model
from langchain_ollama import ChatOllama
from langchain_openai import ChatOpenAI
from mock_ollama import ADD

from course_cli import main
from course_runtime.engine import weights
from course_runtime.replies import recordings
from course_runtime.replies.sources import Record, Replay
from course_runtime.server import Loopback, Served
from course_utils import session
from course_utils.failures import explain

pytest.importorskip("xllamacpp")
pytestmark = pytest.mark.slow
DRAFT = Path("draft.json")
OPTIONS = {"logprobs": True, "top_logprobs": 3, "max_tokens": 4}


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    tiny_model.build(folder).rename(folder / weights.BUILT)
    yield folder
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COURSE_CACHE_DIR", str(folder))
        main(["engine", "stop"])


@pytest.fixture
def recorder(cache, clean_slate):
    os.environ.update(COURSE_CACHE_DIR=str(cache), OMP_THREAD_LIMIT="1")
    tiny_model.replace_shipped_adapter()
    live = session.live_source("local", "")
    return Record(live.about, DRAFT, live)


def serving(source):
    return Loopback(Served(source, source.about.time, list), {}, explain)


def ask(source, question, *, tools=(), streaming=False, **options):
    with serving(source) as server:
        address = {"base_url": f"{server.model_url}/v1", "api_key": "none"}
        model = ChatOpenAI(model="base", streaming=streaming, stream_usage=True, **address, **options)
        return (model.bind_tools(tools) if tools else model).invoke(question)


@pytest.mark.parametrize("tools", [[], [ADD]], ids=["plain", "with tools"])
def test_probabilities_and_the_prompt_are_recorded_and_replayed(recorder, tools):
    reply = ask(recorder, "Hello", tools=tools, **OPTIONS)
    steps, prompt = (reply.response_metadata["logprobs"][part] for part in ("content", "prompt"))
    assert "".join(step["token"] for step in steps) == reply.text != ""
    assert [len(step["top_logprobs"]) for step in steps] == [3] * 4
    assert all(step["logprob"] < 0 for step in steps)
    assert "user\nHello<|im_end|>" in prompt["text"] and ("<tools>" in prompt["text"]) == bool(tools)
    assert len(prompt["tokens"]) == reply.usage_metadata["input_tokens"]
    assert "bytes" not in DRAFT.read_text(encoding="utf-8")

    for streaming in (False, True):
        again = ask(Replay(recordings.read(DRAFT)), "Hello", tools=tools, streaming=streaming, **OPTIONS)
        replayed = again.response_metadata["logprobs"]
        assert replayed["prompt"] == prompt
        assert [step["logprob"] for step in replayed["content"]] == [step["logprob"] for step in steps]


def test_a_token_that_is_a_part_of_a_character_is_still_text(recorder):
    prompt = ask(recorder, "집", **OPTIONS).response_metadata["logprobs"]["prompt"]
    assert "집" in prompt["text"] and r"\xec\xa7\x91" in "".join(prompt["tokens"])


def test_cached_tokens_are_recorded_and_no_probabilities_are_unless_asked_for(recorder):
    ask(recorder, "One shared start, and then A", max_tokens=1)
    usage = ask(recorder, "One shared start, and then B", max_tokens=1).usage_metadata
    assert len("One shared start") < usage["input_token_details"]["cache_read"] < usage["input_tokens"]
    again = ask(Replay(recordings.read(DRAFT)), "One shared start, and then B", max_tokens=1)
    assert again.usage_metadata == usage
    assert "logprobs" not in DRAFT.read_text(encoding="utf-8")


def test_ollamas_client_is_told_that_it_gets_no_probabilities(recorder):
    with serving(recorder) as server, pytest.raises(Exception, match="option `logprobs`"):
        ChatOllama(model="base", base_url=server.model_url, logprobs=True).invoke("Hello")
    assert not DRAFT.exists()
