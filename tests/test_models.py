import asyncio
import os
from pathlib import Path

import httpx
import pytest
from langchain.chat_models import init_chat_model
from langchain_ollama import ChatOllama
from langchain_openai import ChatOpenAI
from mock_chat import talker_fixture  # noqa: F401
from mock_ollama import ADD, exchange, fake_recording, serving, silent_port
from mock_openai import MockGateway
from ollama import Client

from course_runtime.engine import weights
from course_runtime.engine.download import digest_file
from course_utils import CourseError, embedded, get_model, service, setup
from course_utils.providers import clients, ollama_server
from course_utils.providers.names import PROVIDERS

KEY = "sk-proj-A1b2C3d4E5f6G7h8"


@pytest.fixture
def ollama():
    with serving() as mock:
        os.environ.update(COURSE_MODEL="ollama:tiny", OLLAMA_HOST=mock.url)
        mock.has("tiny")
        yield mock


def shown_for(model):
    """What a notebook shows when a request fails."""
    with pytest.raises(Exception) as caught:
        model.invoke("Hi")
    [text] = caught.value._render_traceback_()
    return text


def test_a_live_ollama_gets_the_options(ollama):
    assert get_model(num_ctx=8192).invoke("Hi").text == "Hello."
    [sent] = ollama.bodies("/api/chat")
    assert (sent["model"], sent["options"]) == ("tiny", {"temperature": 0, "num_ctx": 8192})


def test_the_set_up_cell_names_a_live_model(ollama, capsys):
    setup("00_setup")
    assert "ollama:tiny, live (set in the environment)" in capsys.readouterr().out


@pytest.mark.parametrize("listening", [False, True], ids=["down", "stalled"])
def test_no_ollama(listening, monkeypatch):
    monkeypatch.setattr(ollama_server, "SHOW_TIMEOUT", 0.05)
    with silent_port(listening) as address:
        os.environ.update(COURSE_MODEL="ollama:tiny", OLLAMA_HOST=address)
        with pytest.raises(CourseError, match=f"No Ollama answers at {address}.*ollama serve"):
            get_model()


def test_a_model_that_is_not_pulled(ollama):
    ollama.models.clear()
    with pytest.raises(CourseError, match="cannot find the model tiny.*start.py pull"):
        get_model()


def test_a_model_without_tools(ollama):
    ollama.has("tiny", capabilities=["completion"])
    with pytest.raises(CourseError, match="tiny does not support tools"):
        get_model()


@pytest.mark.parametrize(
    "answer", [(200, "<html>Hi</html>"), (200, "[]"), (404, "<html>Not found</html>"), (502, "[]"), (500, {})]
)
def test_another_kind_of_server_is_not_a_missing_model(ollama, answer):
    ollama.canned["/api/show"] = answer
    with pytest.raises(CourseError, match="OLLAMA_HOST"):
        get_model()


@pytest.mark.parametrize(
    ("environment", "message"),
    [
        ({"COURSE_MODEL": "ollama:x", "OLLAMA_HOST": "localhost:port"}, "OLLAMA_HOST is not an address"),
        ({"COURSE_MODEL": "openai:x"}, "OPENAI_API_KEY is not set"),
        ({"COURSE_MODEL": "openai:x", "OPENAI_API_KEY": "sk-..."}, "placeholder"),
        ({"COURSE_MODEL": "openai:x", "OPENAI_BASE_URL": "localhost/v1"}, "starts with http://"),
        ({"COURSE_MODEL": "groq:x"}, "langchain-groq"),
    ],
)
def test_settings_that_cannot_give_a_model(environment, message):
    os.environ.update(environment)
    with pytest.raises(CourseError, match=message):
        get_model()


def test_openai_gets_a_time_out_and_no_temperature():
    os.environ.update(COURSE_MODEL="openai:x", OPENAI_API_KEY=KEY)
    model = get_model()
    assert (model.temperature, model.request_timeout) == (None, clients.TIMEOUT)


@pytest.mark.parametrize(
    ("answer", "advice"),
    [((None, ""), "server is running"), ((200, [{"error": "out of memory"}]), "out of memory")],
)
def test_ollama_failing_in_mid_request(ollama, answer, advice):
    ollama.canned["/api/chat"] = answer
    assert advice in shown_for(get_model())


def test_a_stalled_request_ends(ollama):
    with silent_port(listening=True) as address:
        assert "took too long" in shown_for(get_model(base_url=address, timeout=0.05))


@pytest.mark.parametrize("variable", ["HTTP_PROXY", "http_proxy", "ALL_PROXY"])
def test_a_proxy_does_not_catch_loopback(ollama, variable):
    import requests

    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        del os.environ[name]
    fake_recording("99_test", exchange("Hi", "Recorded."))
    setup("99_test", quiet=True)
    with serving() as proxy:
        os.environ[variable] = proxy.url
        assert get_model().invoke("Hi").text == "Hello."
        os.environ["COURSE_MODEL"] = "recorded"
        assert get_model().invoke("Hi").text == "Recorded."
        assert ChatOpenAI(**service("openai")).invoke("Hi").text == "Recorded."
        assert requests.get(service("geocoding")["url"], {"name": "Seoul"}, timeout=30).json()["results"]
    assert proxy.seen == []


def test_the_recorded_model_works_beside_a_socks_proxy():
    fake_recording("99_test", exchange("Hi", "Recorded."))
    setup("99_test", quiet=True)
    with silent_port() as address:
        os.environ.update(dict.fromkeys(["ALL_PROXY", "all_proxy"], address.replace("http", "socks")))
        assert get_model().invoke("Hi").text == "Recorded."


def test_an_ollama_too_old_to_list_capabilities_is_tried(ollama):
    del ollama.models["tiny"]["capabilities"]
    assert get_model().invoke("Hi").text == "Hello."
    ollama.canned["/api/chat"] = 400, {"error": "tiny does not support tools"}
    assert "(HTTP 400): tiny does not support tools." in shown_for(get_model())


@pytest.mark.parametrize(
    "host", ["", ":1", "Box", "box:1/a/", "http://box", "https://box/a", "https://me:pw@box:1", "[::1]"]
)
def test_ollama_host_means_what_it_means_to_ollamas_client(host):
    os.environ["OLLAMA_HOST"] = host
    sent = []
    nowhere = httpx.MockTransport(lambda r: sent.append(r.url) or httpx.Response(200, json={"models": []}))
    Client(transport=nowhere).list()
    assert sent == [httpx.URL(ollama_server.address() + "/api/tags")]


def test_the_providers_are_those_of_langchain():
    with pytest.raises(ValueError) as caught:
        init_chat_model("x", model_provider="none")
    assert set(str(caught.value).rpartition(": ")[2].split(", ")) == set(PROVIDERS) - {"class"}


@pytest.fixture
def gateway():
    with serving(MockGateway) as mock:
        os.environ["OPENAI_BASE_URL"] = mock.url + "/v1"
        yield mock


@pytest.mark.parametrize(
    ("name", "real", "path"),
    [
        ("o4-mini", "o4-mini", "/v1/chat/completions"),
        ("class-model", "gpt-5.4", "/v1/chat/completions"),
        ("gpt-5.6-luna", "gpt-5.6-luna", "/v1/responses"),
        ("azure/GPT-5.6-terra", "gpt-5.6-terra", "/v1/responses"),
        ("gpt-6-luna", "gpt-6-luna", "/v1/responses"),
        ("openai/gpt-6-luna", "gpt-6-luna", "/v1/responses"),
    ],
)
def test_a_reasoning_model_behind_a_gateway_calls_tools(gateway, name, real, path):
    os.environ["COURSE_MODEL"], gateway.real = f"openai:{name}", real
    for model in (get_model(), ChatOpenAI(**service("openai"))):
        assert model.bind_tools([ADD]).invoke("Add.").tool_calls[0]["args"] == {"a": 1, "b": 2}
    assert [seen for seen, _ in gateway.seen] == [path, path]


def test_openai_itself_gets_the_responses_api_too():
    os.environ.update(COURSE_MODEL="openai:gpt-5.6-luna", OPENAI_API_KEY=KEY)
    assert get_model().use_responses_api


def test_a_refused_option_comes_with_its_fix(gateway):
    os.environ["COURSE_MODEL"] = "openai:class-model"
    assert "Pass temperature=None" in shown_for(get_model(temperature=0))
    assert "use_responses_api=True" in shown_for(get_model().bind_tools([ADD]))
    assert get_model(use_responses_api=True).bind_tools([ADD]).invoke("Add.").tool_calls


@pytest.mark.parametrize("name", ["Qwen/Qwen3-4B", "course-smollm3", "ministral-3b", "phi4", "mine.gguf"])
def test_an_open_weights_model_keeps_temperature_0(gateway, name):
    os.environ["COURSE_MODEL"], gateway.real = f"openai:{name}", name
    get_model().invoke("Hi")
    assert gateway.bodies("/v1/chat/completions")[0]["temperature"] == 0


def test_a_client_of_another_protocol_reaches_the_live_model_and_is_told_how(talker, capsys):
    fake_recording("99_test", exchange("Hi", "Recorded."))
    talker.choose("openai")
    setup("99_test", quiet=True)
    model = ChatOllama(**service("ollama"))
    assert "converts this client's requests for openai:tiny" in capsys.readouterr().out
    assert model.invoke("Hi").text == "Live."
    assert [path for path, _ in talker.seen] == ["/v1/chat/completions"]


def test_skipping_the_set_up_cell_is_named_unless_a_live_model_is_set(talker):
    fake_recording("99_test", exchange("Hi", "Recorded."))
    for attempt in (get_model, lambda: service("openai")):
        with pytest.raises(CourseError, match="setup cell has not run"):
            attempt()
    talker.choose("openai", "recorded+")
    assert get_model().invoke("Hi").text == "Live."


@pytest.mark.parametrize("prefix", ["", "recorded+"])
def test_ollama_refuses_a_history_that_is_too_long_and_both_sizes_are_given(ollama, prefix):
    os.environ["COURSE_MODEL"] = prefix + "ollama:tiny"
    history = [("user", "My ticket is 7342."), ("assistant", "word " * 8000), ("user", "Which ticket?")]
    for ask in (
        get_model().invoke,
        lambda messages: asyncio.run(get_model().ainvoke(messages)),
        ChatOllama(**service("ollama")).invoke,
        ChatOpenAI(**service("openai")).invoke,
    ):
        with pytest.raises(Exception, match=r"roughly 100\d\d tokens, and the context window holds 4096"):
            ask(history)
        assert ask(history[:1]).text == "Hello."


@pytest.mark.parametrize(
    ("in_file", "sent"),
    [
        ("COURSE_MODEL=openai:x\nOPENAI_BASE_URL={url}", "none"),
        ("COURSE_MODEL=openai:x\nOPENAI_BASE_URL={url}\nOPENAI_API_KEY=the-servers-key", "the-servers-key"),
        ("COURSE_MODEL=class:x\nCOURSE_CLASS_URL={url}\nOPENAI_API_KEY=my-other-key", "none"),
        ("COURSE_MODEL=class:x\nCOURSE_CLASS_URL={url}\nCOURSE_CLASS_API_KEY=class-key", "class-key"),
        ("COURSE_MODEL=recorded+class:x\nCOURSE_CLASS_URL={url}", "none"),
    ],
)
def test_a_classrooms_server_never_gets_the_learners_own_key(talker, in_file, sent):
    os.environ["OPENAI_API_KEY"] = KEY
    Path(".env").write_text(in_file.format(url=talker.url + "/v1"), encoding="utf-8")
    for model in (get_model(), ChatOpenAI(**service("openai"))):
        assert model.invoke("Hi", stream=True).text == "Live."
    assert talker.keys == [sent, sent]


def test_a_class_model_with_no_address_does_not_go_to_openai():
    os.environ.update(COURSE_MODEL="class:x", COURSE_CLASS_API_KEY=KEY)
    with pytest.raises(CourseError, match="COURSE_CLASS_URL is not set"):
        get_model()


def test_the_shipped_adapter_is_the_one_that_its_card_describes():
    adapter = embedded.store().adapter
    digest = weights.adapter_digest(adapter)
    assert digest == digest_file(adapter).read_text(encoding="utf-8").strip()
    assert f"`{digest}`" in adapter.with_name("README.md").read_text(encoding="utf-8")
