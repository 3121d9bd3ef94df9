"""`recorded+X`, `local` and `go_live()`: the course's server in front of a live model."""

import os
from pathlib import Path

import httpx
import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_ollama import ChatOllama
from langchain_openai import ChatOpenAI
from mock_chat import PATIENCE, talker_fixture  # noqa: F401
from mock_ollama import exchange, fake_recording

from course_runtime.engine import memory, process, weights
from course_runtime.replies import recordings
from course_utils import (
    CourseError,
    ScriptedModel,
    clock,
    embedded,
    get_model,
    go_live,
    service,
    session,
    settings,
    setup,
)
from course_utils.display import origin

each_provider = pytest.mark.parametrize("provider", ["ollama", "openai", "local"])
each_protocol = pytest.mark.parametrize("protocol", ["ollama", "openai"])


@pytest.fixture(autouse=True)
def recording(clean_slate):
    path = fake_recording("99_test", exchange("Hi", "Recorded."))
    setup("99_test", quiet=True)
    return path


def client(protocol):
    return {"ollama": ChatOllama, "openai": ChatOpenAI}[protocol](**service(protocol))


def streamed(model, question):
    first, *rest = model.stream(question)
    return sum(rest, first)


@each_provider
def test_a_recorded_request_is_replayed_and_any_other_goes_live(talker, provider, recording):
    older, before = get_model(), recording.read_bytes()
    talker.choose(provider, "recorded+")
    setup("99_test", quiet=True)
    for model in (older, get_model()):
        talker.seen.clear()
        assert (model.invoke("Hi").text, talker.seen) == ("Recorded.", [])
        assert model.invoke("New").text == "Live."
    assert recording.read_bytes() == before

    os.environ["COURSE_MODEL"] = "recorded"
    setup("99_test", quiet=True)
    with pytest.raises(Exception, match="no recorded reply"):
        older.invoke("New")


@pytest.mark.parametrize("path", ["/v1/chat/completions", "/api/chat", "/wrong/api/chat", "/course/vectors"])
def test_another_program_cannot_reach_the_live_model(talker, path):
    talker.choose("openai", "recorded+")
    port = service("weather")["url"].partition("/meteo")[0]
    body = {"model": "any", "messages": [{"role": "user", "content": "New"}], "texts": ["New"]}
    answer = httpx.post(port + path, json=body, trust_env=False)
    assert (answer.status_code, talker.seen) == (403, [])
    assert session.server().secret not in answer.text


def test_a_request_reaches_the_engine_as_it_left_the_client(talker):
    talker.choose("local")
    address = {"type": "object", "properties": {"city": {"type": "string", "maxLength": 20}}}
    tool = {"name": "ship", "description": "Ship.", "parameters": {"properties": {"to": address}}}
    called = AIMessage("", tool_calls=[{"name": "ship", "args": {}, "id": "mine"}])
    get_model().bind_tools([tool]).invoke(["Ship it.", called, ToolMessage("Done.", tool_call_id="mine")])
    [(_, sent)] = talker.seen
    assert (sent["tools"][0]["function"], sent["messages"][2]["tool_call_id"]) == (tool, "mine")


def test_the_clock_stays_stopped_and_the_services_stay_samples(talker):
    talker.choose("openai", "recorded+")
    assert clock().isoformat() == "2026-01-02T03:04:05+00:00"
    place = {"latitude": 37.57, "longitude": 126.98, "current": "temperature_2m"}
    weather = httpx.get(service("weather")["url"], params=place, trust_env=False).json()
    assert weather["current"]["time"] == "2026-01-02T03:00"
    os.environ["COURSE_SERVICES"] = "live"
    with pytest.raises(CourseError, match=r"no `recorded\+`"):
        get_model()


def test_local_alone_replays_nothing_and_the_clock_runs(talker):
    talker.choose("local")
    assert get_model().invoke("Hi").text == "Live."
    assert clock().isoformat() != "2026-01-02T03:04:05+00:00"


@each_provider
@each_protocol
def test_a_live_reply_arrives_piece_by_piece(talker, provider, protocol):
    talker.choose(provider, "recorded+")
    talker.go_on.clear()
    words = (chunk.text for chunk in client(protocol).stream("New") if chunk.text)
    assert next(words) == "Li"  # while the model has not written the rest
    talker.go_on.set()
    assert list(words) == ["ve."]


@each_provider
@pytest.mark.parametrize("path", ["/api/chat", "/v1/chat/completions"])
def test_a_client_that_leaves_stops_the_live_model(talker, provider, path, capfd):
    talker.choose(provider, "recorded+")
    talker.go_on.clear()
    body = {"model": "any", "messages": [{"role": "user", "content": "New"}], "stream": True}
    with httpx.stream(
        "POST", session.server().model_url + path, json=body, trust_env=False, timeout=PATIENCE
    ) as reply:
        assert next(reply.iter_lines())
    assert talker.left.wait(PATIENCE)
    assert capfd.readouterr().err == ""


def test_an_interrupt_ends_the_reply_and_stops_the_live_model(talker):
    talker.choose("local")
    talker.go_on.clear()
    chunks = get_model().stream("New")
    next(chunks)
    session.interrupt()
    with pytest.raises(Exception, match="interrupted"):
        list(chunks)
    assert talker.left.wait(PATIENCE)


@each_protocol
@pytest.mark.parametrize("midway", [False, True])
def test_a_live_failure_reads_as_it_would_without_the_courses_server(talker, protocol, midway):
    talker.refusal, talker.ending = (None, "error") if midway else ((402, "No credit"), None)
    shown = []
    for prefix in ("", "recorded+"):
        talker.choose("ollama", prefix)
        with pytest.raises(Exception) as caught:
            streamed(client(protocol if prefix else "ollama"), "New")
        shown += caught.value._render_traceback_()
    assert shown[0] == shown[1]
    assert ("The runner crashed" if midway else "No credit") in shown[1]


@each_protocol
@pytest.mark.parametrize("ask", [lambda model, text: model.invoke(text), streamed], ids=["whole", "streamed"])
def test_each_reply_says_where_it_came_from(talker, protocol, ask):
    talker.choose("local", "recorded+")
    assert [origin(ask(client(protocol), text)) for text in ("Hi", "New")] == ["recorded", "live"]
    assert origin(ask(ScriptedModel(["Written in the cell."]), "Hi")) == "scripted"
    assert origin(HumanMessage("Hi")) == ""


@each_protocol
def test_a_reply_straight_from_the_provider_is_live(talker, protocol):
    talker.choose(protocol)
    assert origin(streamed(get_model(), "Hi")) == "live"


def test_an_option_that_chat_ollama_would_ignore_is_named(capsys):
    get_model(max_tokens=5, timeout=9, stop=["x"])
    assert capsys.readouterr().err == (
        "Warning: ChatOllama has no option max_tokens, so it has no effect. Use num_predict.\n"
    )


@pytest.fixture
def downloads(talker, monkeypatch):
    """The engine is the mock, and a download makes an empty model."""
    names = []

    def fetch(store, name):
        names.append(name)
        embedded.store().cache.mkdir(exist_ok=True)
        (embedded.store().cache / weights.BUILT).write_bytes(b"GGUF smollm3")
        return weights.find(embedded.store(), "")

    monkeypatch.setattr(weights, "fetch", fetch)
    monkeypatch.setattr(process, "connect", lambda *_: process.Engine(talker.url, "key"))
    monkeypatch.setattr(process, "require_wheel", lambda: None)
    monkeypatch.setattr(memory, "require", lambda size: None)
    return names


def test_go_live_switches_an_agent_that_already_exists(downloads, capsys):
    Path(".env").write_text("COURSE_MODEL=recorded", encoding="utf-8")
    agent = create_agent(get_model())

    def answer(question):
        return agent.invoke({"messages": [question]})["messages"][-1].text

    with pytest.raises(Exception, match=r"go_live\(\)"):
        answer("New")
    go_live()
    said = capsys.readouterr().out
    assert "local:SmolLM3-3B-Q4_0, live" in said and "two models" in said and "Warning" not in said
    assert (answer("Hi"), answer("New"), downloads) == ("Recorded.", "Live.", [""])
    setup("99_test", quiet=True)  # running the notebook again from the top keeps it live
    assert answer("New") == "Live."


def test_after_go_live_the_set_up_cell_says_which_setting_is_in_force(talker, downloads, capsys):
    Path(".env").write_text("COURSE_MODEL=recorded", encoding="utf-8")
    go_live()
    capsys.readouterr()
    setup("99_test")
    said = capsys.readouterr().out
    assert "(set in go_live())" in said and "overrides COURSE_MODEL=recorded in .env" in said
    Path(".env").write_text(f"COURSE_MODEL=ollama:tiny\nOLLAMA_HOST={talker.url}", encoding="utf-8")
    setup("99_test")
    said = capsys.readouterr().out
    assert f"ollama:tiny, live (set in {Path('.env').resolve()})" in said and "go_live()" not in said


def test_a_failed_download_switches_nothing(downloads, monkeypatch):
    def refused(store, name):
        raise CourseError("The hub refused.")

    monkeypatch.setattr(weights, "fetch", refused)
    with pytest.raises(CourseError, match="The hub refused"):
        go_live()
    assert settings.recorded()


def test_go_live_keeps_a_live_model_that_is_already_chosen(talker, downloads):
    talker.choose("openai")
    go_live()
    assert (settings.model(), downloads) == (("openai", "tiny"), [])


def test_before_the_download_recorded_requests_work_and_the_model_is_the_same_one(
    downloads, recording, capsys
):
    made = recordings.read(recording)
    made.modelfile_sha256 = embedded.store().template_digest
    made.save(Path("data", recordings.file_name("99_test", session.SET)))
    os.environ["COURSE_MODEL"] = "recorded+local"
    setup("99_test", recordings=session.SET)
    said = capsys.readouterr().out
    assert "not downloaded yet" in said and "two models" not in said
    assert get_model().invoke("Hi").text == "Recorded."
    with pytest.raises(Exception, match="not downloaded yet"):
        get_model().invoke("New")
    assert downloads == []
