"""`Record` over `Live`: what reaches the live model, and what is kept of its answer."""

from pathlib import Path

import pytest
from langchain_openai import ChatOpenAI
from mock_chat import KEY, talker_fixture  # noqa: F401
from mock_ollama import ADD

from course_runtime.errors import Failure
from course_runtime.replies import meaning, recordings
from course_runtime.replies.sources import Chat, Record, Refusal
from course_runtime.server import Loopback, Served
from course_utils import session, settings
from course_utils.failures import explain
from course_utils.providers import clients

DRAFT = Path("draft.json")
HI = {"messages": [{"role": "user", "content": "Hi"}]}
CUT = '{"a": 1, "b": 2'
SCHEMA = {"type": "object", "properties": {"a": {"type": "integer"}}}
each_provider = pytest.mark.parametrize("provider", ["ollama", "openai", "local"])


def recorder(talker, provider):
    talker.choose(provider)
    live = session.live_source(*settings.model())
    live.about.save(DRAFT)
    return Record(live.about, DRAFT, live)


def whole(source, request):
    return list(source.reply(Chat(request, meaning.as_openai(request))))[-1].whole


def kept():
    return [exchange["reply"] for exchange in recordings.read(DRAFT).exchanges]


def test_ollama_gets_every_option(talker):
    options = {"temperature": 0.5, "num_predict": 9, "num_ctx": 512, "seed": 1, "stop": ["x"], "min_p": 0.1}
    request = HI | {"options": options | {"think": True}, "format": SCHEMA, "tools": [ADD]}
    whole(recorder(talker, "ollama"), request)
    [(path, sent)] = talker.seen
    assert (path, sent["options"], sent["think"], sent["format"]) == ("/api/chat", options, True, SCHEMA)
    assert sent["tools"][0]["function"] == ADD


@pytest.mark.parametrize("provider", ["openai", "local"])
def test_every_option_of_openais_protocol_is_passed_on(talker, provider):
    options = {"temperature": 0.5, "top_p": 0.9, "top_k": 3, "seed": 1, "stop": ["x"], "logit_bias": {"1": 2}}
    options |= {"tool_choice": "required", "parallel_tool_calls": False}
    request = HI | {"options": options | {"num_predict": 9}, "tools": [ADD], "format": SCHEMA}
    whole(recorder(talker, provider), request)
    [(path, sent)] = talker.seen
    assert path == "/v1/chat/completions"
    assert {name: sent.get(name) for name in options} == options
    assert sent["max_completion_tokens" if provider == "openai" else "max_tokens"] == 9
    assert sent["response_format"]["json_schema"]["schema"] == SCHEMA
    assert sent["tools"][0]["function"] == ADD


def test_an_option_never_sets_up_the_client(talker):
    options = {"openai_api_base": talker.url + "/elsewhere", "default_headers": {"A": "b"}}
    whole(recorder(talker, "openai"), HI | {"options": options})
    [(path, sent)] = talker.seen
    assert path == "/v1/chat/completions" and sent["default_headers"] == {"A": "b"}


@pytest.mark.parametrize(
    ("provider", "option"),
    [
        ("local", "num_gpu"),
        ("ollama", "logprobs"),
        ("openai", "n"),
        ("xai", "num_ctx"),
    ],
)
def test_an_option_that_cannot_be_served_is_refused_by_name(talker, provider, option, monkeypatch):
    if provider == "xai":  # any provider with a client of its own
        address = {"base_url": talker.url + "/v1", "api_key": KEY}
        monkeypatch.setattr(clients, "build", lambda *names, **options: ChatOpenAI(**address, **options))
    with pytest.raises(Failure, match=rf"options? .*\b{option}\b"):
        whole(recorder(talker, provider), HI | {"options": {option: 2}})
    assert talker.seen == kept() == []


@pytest.mark.parametrize(
    ("choice", "sent"),
    [
        ("required", {"type": "any"}),
        ({"type": "function", "function": {"name": "add"}}, {"type": "tool", "name": "add"}),
        ("none", None),
    ],
)
def test_anthropic_gets_a_tool_choice_in_its_own_words(talker, choice, sent, monkeypatch):
    pytest.importorskip("langchain_anthropic")
    monkeypatch.setenv("ANTHROPIC_API_URL", talker.url)
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    talker.refusal = 401, "Seen"
    with pytest.raises(Exception, match="Seen"):
        options = {"tool_choice": choice, "num_predict": 9, "stop": "x"}
        whole(recorder(talker, "anthropic"), HI | {"tools": [ADD], "options": options})
    [(_, body)] = talker.seen
    assert (body.get("tool_choice"), "tools" in body) == (sent, bool(sent))
    assert (body["max_tokens"], body["stop_sequences"]) == (9, ["x"])


@pytest.mark.parametrize("provider", ["openai", "local"])  # Ollama's own protocol has no invalid call
def test_invalid_calls_are_kept_replayed_and_sent_back(talker, provider):
    talker.calls = [("add", '{"a": 3, "b": 4}'), ("add", CUT)]
    source = recorder(talker, provider)
    with Loopback(Served(source, source.about.time, list), {}, explain) as server:
        model = ChatOpenAI(model="any", base_url=server.model_url + "/v1", api_key="none")
        reply = model.bind_tools([ADD], tool_choice="auto").invoke("Hi")
        assert [call["args"] for call in kept()[0]["calls"]] == [{"a": 3, "b": 4}, CUT]
        assert [call["args"] for call in reply.tool_calls] == [{"a": 3, "b": 4}]
        assert [call["args"] for call in reply.invalid_tool_calls] == [CUT]

        calls = [*reply.invalid_tool_calls, *reply.tool_calls]
        results = [{"role": "tool", "content": str(c["args"]), "tool_call_id": c["id"]} for c in calls]
        model.invoke([("user", "Hi"), reply, *results])
    _, asked, *answers = talker.seen[1][1]["messages"]
    arguments = {call["id"]: call["function"]["arguments"] for call in asked["tool_calls"]}
    assert [arguments[answer["tool_call_id"]] for answer in answers] == [CUT, '{"a": 3, "b": 4}']
    assert answers[0]["content"] == CUT


@each_provider
def test_a_reply_is_kept_whole_and_asked_for_once(talker, provider):
    talker.calls, talker.ending = [("add", '{"a": 1}'), ("nothing", "{}")], "length"
    source = recorder(talker, provider)
    assert [whole(source, HI)] == [whole(source, HI)] == kept()
    assert len(talker.seen) == 1
    [reply] = kept()
    assert (reply["content"], reply["piece_lengths"], reply["cut_short"]) == ("Live.", "2 3", True)
    assert reply["calls"] == [{"name": "add", "args": {"a": 1}}, {"name": "nothing", "args": {}}]


@each_provider
@pytest.mark.parametrize(
    ("refusal", "ending", "reason"),
    [
        ((401, f"{KEY} has expired"), None, "_API_KEY> has expired"),
        (None, "error", "The runner crashed"),
        (None, None, "stopped before its reply was complete"),
    ],
)
def test_a_failure_keeps_its_reason_and_is_never_recorded(talker, provider, refusal, ending, reason):
    talker.refusal, talker.ending = refusal, ending
    source = recorder(talker, provider)
    with pytest.raises(Exception) as caught:
        whole(source, HI)
    assert reason in explain(caught.value) and KEY not in explain(caught.value)
    assert (kept(), source.used, source.failures) == ([], {}, [caught.value])


@each_provider
def test_the_models_refusal_of_this_very_request_is_its_answer(talker, provider):
    talker.refusal = 400, "It cannot think"
    source = recorder(talker, provider)
    with pytest.raises(Refusal, match="It cannot think"):
        whole(source, HI)
    assert (kept(), source.failures) == ([{"error": "It cannot think", "status": 400}], [])
