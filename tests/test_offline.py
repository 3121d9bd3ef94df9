import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_ollama import ChatOllama
from langchain_openai import ChatOpenAI
from mock_ollama import ADD, exchange, fake_recording

from course_runtime.replies import meaning
from course_utils import CourseError, clock, get_model, service, session, setup
from course_utils.errors import UNRECORDED

FORMAT_1 = Path(__file__).with_name("recording_format_1.json")  # one exchange, as release 0.1.0 saved it
TOOLS = [{"type": "function", "function": ADD}]
CALLS = [{"name": "add", "args": {"a": 1, "b": 2}}, {"name": "add", "args": {"a": 3, "b": 4}}]
HISTORY = [
    {"role": "user", "content": "Add."},
    {"role": "assistant", "content": "", "calls": CALLS[:1]},
    {"role": "tool", "content": "3"},
]
BOTH = [HISTORY[0], HISTORY[1] | {"calls": CALLS}, HISTORY[2], {"role": "tool", "content": "7"}]


@pytest.fixture(autouse=True)
def recording(clean_slate):
    path = fake_recording(
        "99_test",
        exchange("Greet\nme", "안녕, dear you", piece_lengths="3 5"),
        exchange("Add.", request={"tools": [ADD]}, calls=CALLS),
        exchange("", "It is 3.", request={"messages": HISTORY, "tools": [ADD]}),
        exchange("", "3 and 7.", request={"messages": BOTH}),
        exchange("Break.", calls=[{"name": "add", "args": '{"a": one}'}]),
        exchange("Go on", "And", request={"options": {"temperature": 0, "num_predict": 1}}, cut_short=True),
        *(exchange(f"Say {number}", str(number)) for number in range(20)),
    )
    setup("99_test", quiet=True)
    return path


@pytest.fixture(params=["ollama", "openai"])
def model(request, recording):
    return {"ollama": ChatOllama, "openai": ChatOpenAI}[request.param](**service(request.param))


def test_text_is_replayed_whole_streamed_and_awaited(model):
    reply = model.invoke("Greet\r\nme")
    assert (reply.text, reply.usage_metadata["total_tokens"]) == ("안녕, dear you", 10)
    assert [chunk.text for chunk in model.stream("Greet\nme") if chunk.text] == ["안녕,", " dear", " you"]
    assert asyncio.run(model.ainvoke("Greet\nme")).text == reply.text


def test_calls_are_replayed_with_ids_of_their_own(model):
    bound = model.bind_tools(TOOLS)
    first, *rest = bound.stream("Add.")
    for reply in (bound.invoke("Add."), sum(rest, first)):
        assert [{"name": c["name"], "args": c["args"]} for c in reply.tool_calls] == CALLS
        assert len({call["id"] for call in reply.tool_calls}) == 2


def test_ids_and_the_order_of_arguments_do_not_matter(model):
    call = {"name": "add", "args": {"b": 2.0, "a": 1}, "id": "any"}
    history = [HumanMessage("Add."), AIMessage("", tool_calls=[call]), ToolMessage("3", tool_call_id="any")]
    assert model.bind_tools(TOOLS).invoke(history).text == "It is 3."


def test_results_are_paired_with_calls_by_id():
    """Only OpenAI's protocol carries the ids."""
    asked = AIMessage("", tool_calls=[call | {"id": id} for call, id in zip(CALLS, "ab", strict=True)])

    def answer(**results):
        answers = [ToolMessage(text, tool_call_id=id) for id, text in results.items()]
        return ChatOpenAI(**service("openai")).invoke([HumanMessage("Add."), asked, *answers]).text

    assert answer(a="3", b="7") == answer(b="7", a="3") == "3 and 7."
    for results, message in [
        ({"b": "3", "a": "7"}, "no recorded reply"),
        ({"a": "3", "c": "7"}, "matches no call"),
        ({"b": "3"}, "needs one result"),
    ]:
        with pytest.raises(Exception, match=message):
            answer(**results)


def test_an_invalid_call_is_replayed_as_each_protocol_gives_one():
    [invalid] = ChatOpenAI(**service("openai")).invoke("Break.").invalid_tool_calls
    assert (invalid["name"], invalid["args"]) == ("add", '{"a": one}')
    reply = get_model().invoke("Break.")
    assert '{"a": one}' in reply.text and not reply.tool_calls


def test_a_lesson_gets_the_set_that_it_names():
    fake_recording("later/99_test", exchange("Say 1", "One."))
    model = get_model()
    for name, text in [("later", "One."), ("", "1")]:
        setup("99_test", recordings=name, quiet=True)
        assert (model.invoke("Say 1").text, session.inherited_set("other")) == (text, name)


def test_a_recording_replays_through_the_client_that_made_it():
    assert isinstance(get_model(), ChatOllama)
    fake_recording("98_new", exchange("Hi", "Hello."), client="openai")
    setup("98_new", quiet=True)
    assert isinstance(get_model(), ChatOpenAI) and get_model().invoke("Hi").text == "Hello."
    assert isinstance(get_model(reasoning=True), ChatOllama)


def test_a_recording_of_format_1_replays(recording):
    recording.write_bytes(FORMAT_1.read_bytes())
    [saved] = json.loads(FORMAT_1.read_bytes())["exchanges"]
    tools = [{"type": "function", "function": tool} for tool in saved["request"]["tools"]]
    [call] = get_model().bind_tools(tools).invoke(saved["request"]["messages"]).tool_calls
    assert [{"name": call["name"], "args": call["args"]}] == saved["reply"]["calls"]


def test_a_length_limit_means_the_same_in_both_protocols():
    assert get_model(num_predict=1).invoke("Go on").response_metadata["done_reason"] == "length"
    reply = ChatOpenAI(**service("openai"), max_tokens=1).invoke("Go on")
    assert reply.response_metadata["finish_reason"] == "length"


def test_parallel_requests_get_their_own_replies(model):
    with ThreadPoolExecutor(20) as pool:
        replies = pool.map(lambda number: model.invoke(f"Say {number}").text, range(20))
    assert list(replies) == [str(number) for number in range(20)]


def refusal(model, question):
    with pytest.raises(Exception, match="no recorded reply") as caught:
        model.invoke(question)
    [shown] = caught.value._render_traceback_()
    assert shown.startswith(UNRECORDED) and "go_live()" in shown and len(shown) < 800
    return shown


def test_an_unrecorded_prompt_shows_what_differs(model):
    assert "recorded: user: Greet\nme\n  yours:    user: Greet\nus" in refusal(model, "Greet\nus")
    assert "message 1" in refusal(model, "x" * 200_000)


def test_other_tools_or_options_are_another_request(model):
    changed = {"type": "function", "function": ADD | {"description": "Add up."}}
    assert "differs in the tool add" in refusal(model.bind_tools([changed]), "Add.")
    assert "differs in the options" in refusal(model.model_copy(update={"temperature": 1}), "Say 1")


def test_a_lesson_sees_only_its_own_recording(capsys):
    fake_recording("98_other", exchange("Other", "Yes."))
    refusal(get_model(), "Other")
    setup("97_new")
    assert "nothing is recorded for 97_new" in capsys.readouterr().out
    assert "Nothing is recorded" in refusal(get_model(), "Other")


def test_the_clock_stands_at_the_recording_and_says_so(capsys):
    setup("99_test")
    assert clock().isoformat() == "2026-01-02T03:04:05+00:00"
    assert "stopped at 2026-01-02 03:04 UTC" in capsys.readouterr().out


def test_docstring_indentation_does_not_matter():
    def key(description):
        return meaning.key(meaning.request([], [{"function": ADD | {"description": description}}], None, {}))

    assert key("Add.\n\n    Really.") == key("Add.\r\n\r\nReally.") != key("Add.\n\nTruly.")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"format": 1, "exch', "damaged"),
        ("[]", "damaged"),
        ('{"format": 1, "exchanges": [{"request": {}}]}', "damaged"),
        ('{"format": 1, "exchanges": [{"request": {}, "reply": {"content": "Hi"}}]}', "damaged"),
        ('{"format": 1, "clock": "noon"}', "damaged"),
        ('{"format": 4, "new": 1}', "newer version"),
    ],
)
def test_a_recording_that_cannot_be_used(recording, content, message):
    fake_recording("98_other")  # a good recording is what marks the folder as a course
    recording.write_text(content, encoding="utf-8")
    with pytest.raises(CourseError, match=f"99_test.json.*{message}"):
        get_model()


def test_a_crlf_checkout_with_a_bom_replays(recording):
    recording.write_bytes(b"\xef\xbb\xbf" + recording.read_bytes().replace(b"\n", b"\r\n"))
    assert get_model().invoke("Greet\nme").text == "안녕, dear you"


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("/api/chat", "{", 400),
        ("/v1/chat/completions", "{}", 400),
        ("/api/generate", "{}", 404),
        ("/api/show", json.dumps({"model": "other"}), 404),
    ],
)
def test_a_bad_request_gets_an_error_and_no_traceback(path, body, status, capfd):
    response = httpx.post(session.server().model_url + path, content=body, trust_env=False)
    assert (response.status_code, list(response.json())) == (status, ["error"])
    assert capfd.readouterr().err == ""
