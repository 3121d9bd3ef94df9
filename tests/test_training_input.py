"""Reading a user's conversations, and choosing the tokens to learn. None of this needs PyTorch."""

import json
import re
from pathlib import Path

import pytest
import tiny_base
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage, convert_to_openai_messages
from langchain_core.utils.function_calling import convert_to_openai_tool

from course_utils.errors import CourseError
from training import packing
from training.base import GGUFFile
from training.conversations import Conversation, read
from training.packing import Encoder, Tree, plan

ROOT = Path(__file__).resolve().parent.parent
TOOLS = [{"type": "function", "function": {"name": "ping"}}]
USER, ANSWER = {"role": "user", "content": "안녕"}, {"role": "assistant", "content": "Hello"}
CALL = {"role": "assistant", "tool_calls": [{"function": {"name": "ping", "arguments": '{"to": "집"}'}}]}
RESULT = {"role": "tool", "content": "pong"}
CALL_TEXT = '<tool_call>\n{"name": "ping", "arguments": {"to": "집"}}\n</tool_call><|im_end|>'


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    base = GGUFFile(tiny_base.build(tmp_path_factory.mktemp("model") / "tiny.gguf"))
    return Encoder((ROOT / "data" / "smollm3.jinja").read_text(encoding="utf-8"), base.tokenizer())


def line(*messages, tools=TOOLS):
    return json.dumps({"tools": tools, "messages": messages}, ensure_ascii=False)


def conversation(*messages):
    return Conversation.model_validate_json(line(*messages))


def learned(encoder, *messages):
    _, turns = encoder.encode(conversation(*messages))
    return encoder.tokenizer.decode([token for token, weight in turns if weight])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_from_windows_is_read(tmp_path, encoding):
    path = tmp_path / "mine.jsonl"
    path.write_bytes(f"{line(USER, CALL)}\r\n\r\n{line(USER, ANSWER)}\r\n".encode(encoding))
    assert read(path) == [conversation(USER, CALL), conversation(USER, ANSWER)]


def test_a_langchain_run_is_a_conversation(encoder):
    def ping(to: str) -> str:
        """Ping a place."""

    call = {"name": "ping", "args": {"to": "집"}, "id": "1"}
    run = [HumanMessage("Hi"), AIMessage("", tool_calls=[call]), ToolMessage("pong", tool_call_id="1")]
    messages = convert_to_openai_messages([*run, AIMessage("Done")])
    _, turns = encoder.encode(Conversation(tools=[convert_to_openai_tool(ping)], messages=messages))
    assert encoder.tokenizer.decode([t for t, weight in turns if weight]) == CALL_TEXT + "Done<|im_end|>"


def test_the_readme_example_is_read(tmp_path):
    readme = (ROOT / "training" / "README.md").read_text(encoding="utf-8")
    (tmp_path / "mine.jsonl").write_text(re.search(r"```json\n(.*?)```", readme, re.S)[1], encoding="utf-8")
    assert [message.role for message in read(tmp_path / "mine.jsonl")[0].messages][-2:] == [
        "tool",
        "assistant",
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("question,answer", "line 2: each line must be one whole conversation"),
        (f"[{line(USER, ANSWER)}]", "line 2: each line must be one whole conversation"),
        (line(USER), "no assistant message"),
        (line(USER, ANSWER | {"weight": 0}), "no assistant message"),
        (line(ANSWER), "must be the user's"),
        (line(USER, CALL, ANSWER), "followed by one tool message"),
        (line(USER, RESULT, ANSWER), "followed by one tool message"),
        (line(USER, CALL, tools=[]), "calls ping, which is not among its tools"),
        (line(USER, {"role": "assistant"}), "at messages.1: an assistant message needs content or"),
        (line({"role": "human", "content": "Hi"}, ANSWER), "at messages.0.role"),
        (line(USER, ANSWER | {"prefix": True}, USER, ANSWER), "only the last message"),
        (line(USER, CALL).replace('\\"to\\"', "to"), "at messages.1.tool_calls.0.function.arguments"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, text, cause):
    (tmp_path / "mine.jsonl").write_text(f"{line(USER, ANSWER)}\n{text}\n", encoding="utf-8")
    with pytest.raises(CourseError, match="line 2") as raised:
        read(tmp_path / "mine.jsonl")
    assert cause in str(raised.value)


def test_an_empty_file_is_refused(tmp_path):
    (tmp_path / "mine.jsonl").write_text("\n", encoding="utf-8")
    with pytest.raises(CourseError, match="no conversations"):
        read(tmp_path / "mine.jsonl")


def test_only_the_replies_are_learned(encoder):
    assert learned(encoder, USER, CALL, RESULT, ANSWER) == CALL_TEXT + "Hello<|im_end|>"
    assert learned(encoder, USER, CALL | {"weight": 0}, RESULT, ANSWER) == "Hello<|im_end|>"
    assert learned(encoder, USER, ANSWER | {"prefix": True}) == "Hello"


def test_the_tokens_are_the_whole_conversation(encoder):
    whole = conversation({"role": "system", "content": "Be brief."}, USER, CALL, RESULT, ANSWER, USER, ANSWER)
    prompt, turns = encoder.encode(whole)
    text = encoder.tokenizer.decode(prompt + [token for token, _ in turns])
    assert text + "\n" == encoder.render(whole, whole.messages)
    assert "Be brief." in encoder.tokenizer.decode(prompt)


def test_a_shared_start_is_stored_and_learned_once():
    tree = Tree()
    tree.add([(10, 0), (11, 1), (12, 0), (13, 1)])
    tree.add([(10, 0), (11, 1), (22, 0), (23, 0.5)])
    assert (tree.tokens, tree.parents) == ([10, 11, 12, 22], [-1, 0, 1, 1])
    assert tree.targets == {(0, 11): 1, (2, 13): 1, (3, 23): 0.5}


def test_a_longer_plan_starts_with_the_shorter_one_and_loses_nothing(encoder):
    many = [conversation({"role": "user", "content": f"{n} " * 60}, ANSWER) for n in range(40)]
    per_answer = len(encoder.tokens("Hello<|im_end|>"))
    once = plan(lambda epoch: many, encoder)
    assert max(len(pack.trees) for pack in once) == packing.TREES
    assert sum(len(tree.targets) for pack in once for tree in pack.trees) == 40 * per_answer
    longer = plan(lambda epoch: many, encoder, tokens=2 * sum(pack.size for pack in once))
    assert longer[: len(once)] == once and longer[len(once)] != once[0]


def test_a_conversation_over_the_limit_is_refused(encoder):
    long = conversation(USER, CALL, RESULT | {"content": "x" * packing.MAX_TURNS}, ANSWER)
    with pytest.raises(CourseError, match="Conversation 2 has .* The limits are"):
        plan(lambda epoch: [conversation(USER, ANSWER), long], encoder)


@pytest.mark.parametrize("content", [None, b"", b"not a model", b"GGUF\3\0\0\0"])
def test_a_file_that_is_no_model_is_named(tmp_path, content):
    if content is not None:
        (tmp_path / "x.gguf").write_bytes(content)
    with pytest.raises(CourseError, match="x.gguf"):
        GGUFFile(tmp_path / "x.gguf")
