"""The generator's conversations are sound and wide, and keep away from what the model is scored on."""

import json
import re
from collections import Counter
from pathlib import Path

import jsonschema
import pytest

from training.conversations import read
from training.generator import generate, scenarios
from training.generator.__main__ import main
from training.generator.blanks import is_korean

EVAL = Path(__file__).resolve().parent.parent / "data" / "eval"
SOURCES = scenarios.sources("scenarios") | scenarios.sources("corrections")
STORIES = [story for text in SOURCES.values() for story in scenarios.parse(text).stories]
SKILLS = {"single", "chain", "parallel", "each", "retry", "error", "condition", "ask", "nofit", "chat"}
SKILLS |= {"system", "followup", "planted", "given", "choice", "compute", "list", "long"}
# The domains that are kept for test tasks, and words that would show them in a scenario.
RESERVED = {
    "veterinary clinic": r"vets?|veterinar\w+|pets?|dogs?|vaccin\w+",
    "university registration": r"universit\w+|students?|semesters?|professors?|enrol\w*",
    "car repair garage": r"garages?|mechanics?|tyres?|tires?",
    "farm irrigation": r"farms?|irrigat\w+|crops?|harvest\w*",
    "theatre box office": r"theat(re|er)s?|seats?|performances?",
    "insurance claims": r"insur\w+|claims?|polic(y|ies)|premiums?",
}


@pytest.fixture(scope="module")
def conversations():
    return generate(0) + generate(0, "corrections") + generate(1)


def taught_calls(conversation):
    """Each call that the model learns, with all the text that came before it."""
    before = ""
    for message in conversation.messages:
        if message.is_taught:
            yield from ((call.function, before) for call in message.tool_calls or [])
        before += message.content or ""


def test_an_epoch_is_always_the_same_and_differs_from_the_next(conversations):
    first = generate(0)
    assert first == conversations[: len(first)]
    assert sum(each in first for each in conversations[len(first) :]) < len(first) / 20


def test_every_call_fits_its_schema(conversations):
    for conversation in conversations:
        schemas = {tool.function.name: tool.function.parameters for tool in conversation.tools}
        for call, _ in taught_calls(conversation):
            schema = schemas[call.name] | {"additionalProperties": False}
            jsonschema.Draft202012Validator(schema).validate(call.arguments)


def test_no_call_guesses_an_id(conversations):
    ids = [
        (str(value), before)
        for conversation in conversations
        for call, before in taught_calls(conversation)
        for name, value in call.arguments.items()
        if re.search(r"(^id|_id|Id|_no|No|_ref|Ref)$", name)
    ]
    assert len(ids) > 200
    assert [value for value, before in ids if value not in before] == []


def test_no_blank_is_left(conversations):
    assert [found for each in conversations if (found := re.search(r"\$[A-Za-z]", repr(each)))] == []


def test_a_sixth_is_korean_and_every_answer_is_in_the_language_of_its_question(conversations):
    korean = 0
    for conversation in conversations:
        asked = is_korean(conversation.messages[len(conversation.system)].content)
        korean += asked
        for message in conversation.messages:
            if message.role == "assistant" and message.content:
                assert is_korean(message.content) == asked, message.content
    assert 0.15 < korean / len(conversations) < 0.22


def test_every_skill_has_several_stories():
    counts = Counter(skill for story in STORIES for skill in story.skills)
    assert counts.keys() == SKILLS
    assert min(counts.values()) >= 4


def test_a_condition_is_shown_both_met_and_not_met():
    for story in STORIES:
        if "condition" in story.skills:
            assert len({sum(word == "call" for word, _ in path) for path in story.paths}) > 1, story


@pytest.mark.parametrize("skill", ["nofit", "chat"])
def test_no_call_is_made_where_none_fits(skill):
    words = {word for story in STORIES if skill in story.skills for path in story.paths for word, _ in path}
    assert words == {"user", "says", "opens"}


def test_tools_and_results_come_in_many_styles(conversations):
    sizes = {len(conversation.tools) for conversation in conversations}
    assert (min(sizes), max(sizes)) == (2, 12)
    names = " ".join({tool.function.name for each in conversations for tool in each.tools})
    for style in (r"\b[a-z]+_[a-z]+\b", r"\b[a-z]+[A-Z]", r"\b[A-Z][a-z]+[A-Z]", r"[a-z]-[a-z]"):
        assert len(re.findall(style, names)) >= 10, style
    results = [m.content for each in conversations for m in each.messages if m.role == "tool"]
    for style in (r'\{"', r'\[\{"', r"\{'", r"\w+: .* \| ", "Found one", "Error", "No"):
        assert sum(bool(re.match(style, result)) for result in results) >= 5, style


def test_a_branch_starts_from_the_lines_above_it():
    text = "tool f(a, b?: [int]) Does it.\n# chain\nuser Q\ncall f a=1\n- none\n  says No.\ndone\nsays Yes."
    scenario = scenarios.parse(text)
    assert [[word for word, _ in path] for path in scenario.stories[0].paths] == [
        ["user", "call", "done", "says"],
        ["user", "call", "none", "says"],
    ]
    parameters = scenario.tools[0]["parameters"]
    assert parameters["required"] == ["a"]
    assert scenarios.fields("a=1, b=[2, 3]", parameters["properties"]) == {"a": "1", "b": [2, 3]}


@pytest.mark.parametrize("line", ["tool f(a:int) Does it.", "tool f(a)"])
def test_a_misspelt_tool_is_refused(line):
    with pytest.raises(ValueError, match="a:int|f\\(a\\)"):
        scenarios.parse(line)


@pytest.mark.parametrize("domain", RESERVED)
def test_no_scenario_touches_a_reserved_domain(domain):
    words = re.compile(rf"(?<![a-z])({RESERVED[domain]})(?![a-z])", re.I)
    assert {name: found[0] for name, text in SOURCES.items() if (found := words.search(text))} == {}


def test_no_scenario_shares_a_tool_or_a_question_with_the_evaluation_files():
    scored = "\n".join(path.read_text(encoding="utf-8") for path in EVAL.rglob("*.json*"))
    names = set(re.findall(r'"name":\s*"([\w-]+)"', scored))
    questions = {json.loads(text) for text in re.findall(r'"question":\s*("(?:[^"\\]|\\.)*")', scored)}
    assert "refund_order" in names and len(questions) > 150
    assert {
        tool["name"] for text in SOURCES.values() for tool in scenarios.parse(text).tools
    } & names == set()
    assert {text for story in STORIES for word, text in story.paths[0] if word == "user"} & questions == set()


def test_the_conversations_can_be_written_and_read_again_but_never_over_a_file(tmp_path, conversations):
    path = tmp_path / "대화.jsonl"
    main([str(path)])
    written = read(path)
    assert written == conversations[: len(written)] and len(written) > 300
    path.write_text("mine", encoding="utf-8")
    with pytest.raises(SystemExit, match="Cannot write"):
        main([str(path)])
    assert path.read_text(encoding="utf-8") == "mine"


def test_a_note_is_the_text_of_the_reply_that_holds_the_next_calls(conversations):
    replies = [m for each in conversations for m in each.messages if m.tool_calls]
    assert {(bool(reply.content), reply.is_taught) for reply in replies} == {(True, True), (False, False)}
    assert any(len(reply.tool_calls) > 1 for reply in replies)
