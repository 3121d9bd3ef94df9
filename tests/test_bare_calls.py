"""A call that SmolLM3 writes as text, against a stand-in that streams the pieces it is given."""

import asyncio

import pytest
from langchain_core.messages import AIMessageChunk

from course_runtime.engine import adapter
from course_runtime.replies import bare_calls, llama_server, meaning

QUESTION = {"role": "user", "content": "What is 2 + 3?"}
OPENING = {"role": "assistant", "content": "<tool_call>"}
RESULT = {"role": "tool", "content": "5"}
CALL = AIMessageChunk("", tool_call_chunks=[{"name": "add", "args": "{}", "index": 0, "id": None}])


def run(pieces, last=QUESTION, **request):
    """What the caller gets, the bodies that were sent, and how far the stream was when each piece arrived."""
    sent, written = [], []

    async def send(body):
        sent.append(body)
        for piece in [CALL] if body.get("tool_choice") == "required" else pieces:
            written.append(piece)
            yield AIMessageChunk(piece) if isinstance(piece, str) else piece

    async def read():
        body = llama_server.adjusted(meaning.as_openai({"tools": [{"name": "add"}]} | request))
        return [(c, len(written)) async for c in bare_calls.prevent(send, body | {"messages": [last]})]

    got, progress = zip(*asyncio.run(read()), strict=True)
    return list(got), sent, list(progress)


@pytest.mark.parametrize(
    "text", ['{"name": "add", "arguments"', " {'name': 'add', ", "add(2, 3)", "add gave 5", "<tools>\n"]
)
def test_a_call_written_as_text_becomes_a_call(text):
    got, sent, _ = run(list(text))
    assert got == [CALL]
    assert [body["tool_choice"] for body in sent] == ["auto", "required"]
    assert sent[1]["messages"] == [QUESTION, OPENING]


def test_the_tuned_model_is_not_repaired_but_a_required_call_is_begun_for_it():
    body = llama_server.adjusted(meaning.as_openai({"tools": [{"name": "add"}]})) | {"messages": [RESULT]}
    assert llama_server.as_adapted(dict, body) == adapter.switched(body, on=True)
    assert llama_server.as_adapted(dict, body | {"tool_choice": "required"})["messages"] == [RESULT, OPENING]


def test_a_required_call_is_begun_for_the_model_unless_it_must_think_first():
    assert run([], options={"tool_choice": "required"})[1][0]["messages"] == [QUESTION, OPENING]
    assert run([], options={"tool_choice": "required", "think": True})[1][0]["messages"] == [QUESTION]


@pytest.mark.parametrize("text", ["It is 5.", '{"name": "Ada"}', "adding gives 5", "ad", "Use add(2, 3)."])
def test_any_other_text_arrives_whole(text):
    got, sent, _ = run(list(text))
    assert "".join(chunk.text for chunk in got) == text
    assert len(sent) == 1 and "logit_bias" not in sent[0]


@pytest.mark.parametrize(
    "first", ["It", CALL, AIMessageChunk("", additional_kwargs={"reasoning_content": "Hmm"})]
)
def test_words_calls_and_thoughts_are_not_delayed(first):
    assert run([first, " ", "add("])[2] == [1, 2, 3]


def test_after_a_result_the_json_is_made_less_likely_and_no_call_is_forced():
    got, [body], _ = run(['{"name": "add"'], RESULT)
    assert body["logit_bias"] == [['{"', -3]] and got != [CALL]
    assert run(["5"], RESULT, options={"logit_bias": {"7": 1}})[1][0]["logit_bias"] == {"7": 1}


@pytest.mark.parametrize("last", [QUESTION, RESULT])
@pytest.mark.parametrize(
    "request_", [{"tools": []}, {"format": {"type": "object"}}, {"options": {"tool_choice": "none"}}]
)
def test_a_request_that_asks_for_text_is_left_alone(last, request_):
    got, [body], _ = run(['{"name": "add"'], last, **request_)
    assert got[0].text == '{"name": "add"' and "logit_bias" not in body


@pytest.mark.parametrize("call", [['{"', 'name": "add"', ", "], list("{'name': 'add', ")])
def test_a_call_on_a_later_line_becomes_a_call_and_the_words_before_it_are_kept(call):
    got, sent, _ = run(["I will", " add:\n\n", *call])
    assert "".join(chunk.text for chunk in got) == "I will add:\n\n"
    assert got[-1] == CALL and len(sent) == 2


@pytest.mark.parametrize("text", ["Two tools:\nadd: sums\nadd(2, 3)", 'Here:\n{"name": "Ada"}\n', "So\n\n{"])
def test_other_later_lines_arrive_whole(text):
    got, sent, _ = run(list(text))
    assert "".join(chunk.text for chunk in got) == text and len(sent) == 1
