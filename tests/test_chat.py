"""The chat panel, driven through its own widgets."""

import asyncio
import html
import json
import math
from types import SimpleNamespace

import httpx
import ipywidgets
import pytest
from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.tools import tool
from langchain_ollama import ChatOllama
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import interrupt

from course_utils import CourseError, ScriptedModel, call, chat_panel
from course_utils.errors import UNRECORDED
from course_utils.extras import chat
from course_utils.paths import SHIPPED


@pytest.fixture(autouse=True)
def recorded(monkeypatch):
    monkeypatch.setenv("COURSE_MODEL", "recorded")
    monkeypatch.setenv("COURSE_SERVICES", "sample")


@tool
def share(among: int) -> float:
    """Share 120."""
    return 120 / among


@tool
def pause() -> str:
    """Wait for approval."""
    return interrupt("May I?")


@tool
async def remote() -> str:
    """Work only in an async run, as an MCP tool does."""
    return "Done."


def make(replies, conversations=(), **options):
    model = ScriptedModel(replies, **options)
    agent = create_agent(model, [share, pause, remote], checkpointer=InMemorySaver())
    return chat_panel(agent, conversations), model


def send(panel, text):
    panel.box.value = text
    panel.send_button.click()


def shown_in(panel):
    return "".join(turn.value for turn in panel.transcript.children)


def last_request(model):
    return [message.text for message in model.requests[-1]["messages"]]


def offered(panel):
    return [button.description for button in panel.offers.children]


def test_a_turn_shows_the_call_the_result_and_the_answer_once_each():
    panel, _ = make([call("share", among=8), "Fifteen each.", "Bye."])
    send(panel, "Share it.")
    send(panel, "Thanks.")
    for text in ("Share it.", "share(among=8)", "15.0", "Fifteen each.", "Thanks.", "Bye."):
        assert shown_in(panel).count(text) == 1
    assert panel.box.value == ""


def test_the_answer_appears_piece_by_piece(monkeypatch):
    monkeypatch.setattr(chat, "PAUSE", 0)
    model = GenericFakeChatModel(messages=iter(["alpha beta gamma"]))
    panel, frames = chat_panel(create_agent(model, checkpointer=InMemorySaver())), []
    panel.note.observe(lambda change: frames.append(change.new), "value")
    send(panel, "Go.")
    assert any("alpha beta" in frame and "gamma" not in frame for frame in frames)
    assert shown_in(panel).count("alpha beta gamma") == 1 and "alpha" not in panel.note.value


def streaming(provider, ending):
    """A real client, whose server sends two words and then the given reason for stopping, if any."""
    asked = []

    def answer(request):
        asked.append([message["content"] for message in json.loads(request.content)["messages"]])
        said = {"role": "assistant", "content": "Take two"}
        if provider == "ollama":
            end = {"message": said | {"content": ""}, "done": True, "done_reason": ending}
            lines = [{"message": said, "done": False}, *([end] if ending else [])]
            return httpx.Response(200, text="\n".join(map(json.dumps, lines)))
        choices = [{"delta": said}, *([{"delta": {}, "finish_reason": ending}] if ending else [])]
        return httpx.Response(200, text="".join(f"data: {json.dumps({'choices': [c]})}\n\n" for c in choices))

    address, transport = "http://127.0.0.1", httpx.MockTransport(answer)
    if provider == "ollama":
        model = ChatOllama(model="m", base_url=address, sync_client_kwargs={"transport": transport})
    else:
        model = ChatOpenAI(
            model="m", base_url=address, api_key="none", http_client=httpx.Client(transport=transport)
        )
    return chat_panel(create_agent(model, checkpointer=InMemorySaver())), asked


@pytest.mark.parametrize("provider", ["ollama", "openai"])
@pytest.mark.parametrize("ending", ["stop", "length", None])
def test_a_reply_that_was_cut_off_is_not_shown_as_whole(provider, ending):
    panel, asked = streaming(provider, ending)
    assert panel.ask("one") and "Take two" in shown_in(panel)
    assert ("cut off" in shown_in(panel).lower()) == (ending != "stop")
    panel.ask("two")
    assert asked[1] == ["one", "Take two", "two"]


def test_the_browser_gets_no_turn_twice_and_no_message_for_each_word(monkeypatch):
    sent = []
    monkeypatch.setattr(chat, "PAUSE", math.inf)
    monkeypatch.setattr(ipywidgets.Widget, "_send", lambda _, msg, buffers=None: sent.append(json.dumps(msg)))
    model = GenericFakeChatModel(messages=iter(["alpha " * 100, "omega " * 100]))
    panel = chat_panel(create_agent(model, checkpointer=InMemorySaver()))
    assert panel.ask("Go.") and panel.ask("Go on.")
    assert "".join(sent).count("alpha") == "".join(sent).count("omega") == 100


def test_it_remembers_until_it_is_reset():
    panel, model = make(["a", "b", "c"])
    send(panel, "one")
    send(panel, "two")
    assert last_request(model) == ["one", "a", "two"]
    panel.reset_button.click()
    assert shown_in(panel) == ""
    send(panel, "three")
    assert last_request(model) == ["three"]


@pytest.mark.parametrize("earlier", [[], ["before", "fine"]])
@pytest.mark.parametrize(
    ("failure", "shown"),
    [
        (ConnectionError("no route for secret-value"), "no route for <SOME_API_KEY>"),
        (call("share", among=0), "ZeroDivisionError"),
        (call("pause"), "paused to ask for approval"),
        (call("pause"), "It asks: May I?"),
        (call("remote"), "use lesson 13's achat()"),
    ],
)
def test_a_failed_turn_is_shown_and_forgotten(monkeypatch, earlier, failure, shown):
    monkeypatch.setenv("SOME_API_KEY", "secret-value")
    panel, model = make([*earlier[1:], failure, "recovered", "still here"])
    for text in [*earlier[:1], "doomed"]:
        send(panel, text)
    assert html.escape(shown) in shown_in(panel)
    assert panel.box.value == "doomed" and not panel.send_button.disabled
    send(panel, "after")
    send(panel, "more")
    assert last_request(model) == [*earlier, "after", "recovered", "more"]


def test_a_looping_agent_is_stopped():
    panel, model = make([call("share", among=2)], repeat=True)
    send(panel, "Go.")
    assert "GraphRecursionError" in shown_in(panel) and len(model.requests) <= 6


def test_blank_and_overlong_messages_never_reach_the_model():
    panel, model = make(["unused"])
    send(panel, "  ")
    assert shown_in(panel) == ""
    send(panel, "x" * 4001)
    assert "at most 4000" in shown_in(panel) and not model.requests


@pytest.mark.parametrize(
    ("events", "sent"),
    [
        (["Enter", "all of it"], ["all of it"]),
        (["a draft"], []),
        (["a draft", "Enter"], ["a draft"]),
        (["a draft", "Enter", "a draft, finished"], ["a draft, finished"]),
        (["Enter", "one", "a draft"], ["one"]),
        (["Enter", "one", "Enter", "two"], ["one", "two"]),
        (["one", "Enter", "Enter", "two"], ["one", "two"]),
        (["one", "Enter", "Enter"], ["one"]),
    ],
)
def test_enter_sends_the_text_that_the_browser_reports_after_it(events, sent):
    panel, model = make(["ok"], repeat=True)

    async def browser():
        for event in events:
            if event == "Enter":
                panel.box._handle_custom_msg({"event": "submit"}, [])
            else:
                panel.box.set_state({"value": event})
        await asyncio.sleep(0.6)

    asyncio.run(browser())
    assert [request["messages"][-1].text for request in model.requests] == sent


def test_an_enter_still_counts_when_its_text_arrives_after_a_long_reply(monkeypatch):
    panel, model = make([ConnectionError("down"), "ok"])
    ask, later = panel.ask, []
    monkeypatch.setattr(chat, "time", SimpleNamespace(monotonic=lambda: 100 + sum(later)))
    monkeypatch.setattr(panel, "ask", lambda text: later.append(60) or ask(text))

    async def browser():
        panel.box._handle_custom_msg({"event": "submit"}, [])
        panel.box.set_state({"value": "one"})
        panel.box._handle_custom_msg({"event": "submit"}, [])
        await asyncio.sleep(0.6)
        panel.box.set_state({"value": "two"})
        await asyncio.sleep(0.1)

    asyncio.run(browser())
    assert [request["messages"][-1].text for request in model.requests] == ["one", "two"]


def test_markup_stays_text():
    panel, _ = make(["<i>model</i>"])
    send(panel, "<i>user</i>")
    assert "<i>" not in shown_in(panel) and shown_in(panel).count("&lt;i&gt;") == 2


def test_offers_follow_the_conversation_and_a_double_click_counts_once():
    panel, model = make(["ok"], [["a", "b"], ["a", "c"], ["d"]], repeat=True)
    assert offered(panel) == ["a", "d"]
    first = panel.offers.children[0]
    first.click()
    first.click()
    assert offered(panel) == ["b", "c"] and len(model.requests) == 1
    panel.offers.children[1].click()
    assert offered(panel) == [] and "Press Reset" in panel.note.value
    panel.reset_button.click()
    assert offered(panel) == ["a", "d"]


def test_misuse_is_explained():
    with pytest.raises(CourseError, match="checkpointer=InMemorySaver"):
        chat_panel(create_agent(ScriptedModel(["a"])))
    with pytest.raises(CourseError, match="list of questions"):
        make(["a"], ["a question"])


def test_everything_that_lesson_13_offers_is_recorded_even_after_an_unrecorded_question():
    notebook = json.loads((SHIPPED / "notebooks/13_memory_and_chat.ipynb").read_text(encoding="utf-8"))
    names = {"__name__": "__main__"}
    for cell in notebook["cells"]:
        source = "".join(cell["source"])
        if cell["cell_type"] == "code" and "panel" not in names and "async with" not in source:
            exec(source, names)  # noqa: S102
    panel, paths, answered = names["panel"], [[]], []
    for path in paths:  # grows, until every order of clicking has been tried
        panel.reset()
        for question in path:
            assert not panel.ask("Something that nobody recorded.")
            assert UNRECORDED in shown_in(panel)
            assert question in offered(panel) and panel.ask(question)
        answered += path[-1:]
        paths += [[*path, question] for question in offered(panel)]
    assert sorted(answered) == sorted(q for questions in names["conversations"] for q in questions)
