import json
import os
import re
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.graph import END, START, MessagesState, StateGraph
from pydantic import BaseModel

from course_runtime.stderr import stderr_dropped
from course_utils import ScriptedModel, call, display, show, show_source


@pytest.fixture
def shown(monkeypatch):
    forms = {}
    monkeypatch.setattr(display, "publish", forms.update)
    return forms


@tool
async def double(number: int) -> int:
    """Double a number."""
    return 2 * number


def test_each_result_sits_under_its_own_call(capsys):
    first, second = call("add", a=1, b=2), call("weather", city="서울")
    messages = [
        HumanMessage("Both, please."),
        AIMessage("", tool_calls=[first, second]),
        ToolMessage("No such\ncity.", tool_call_id=second["id"], status="error"),
        ToolMessage("3", tool_call_id=first["id"]),
        AIMessage([{"type": "text", "text": "Three."}]),
    ]
    show({"messages": messages})
    assert capsys.readouterr().out.splitlines() == [
        "You: Both, please.",
        "Model:",
        "  Call 1: add(a=1, b=2)",
        "    Result: 3",
        "  Call 2: weather(city='서울')",
        "    Error: No such",
        "      city.",
        "Model: Three.",
    ]


@pytest.mark.parametrize("id", ["", None, "call_0"])
def test_results_find_their_calls_when_ids_are_empty_or_repeat(id, capsys):
    def asks(*calls):
        return AIMessage("", tool_calls=[made | {"id": id} for made in calls])

    def result(text, name=None):
        return ToolMessage(text, tool_call_id=id or "", name=name)

    show(
        [
            *(asks(call("add", a=1), call("add", a=2)), result("one"), result("two")),
            asks(call("add", a=3)),  # never answered
            *(asks(call("add", a=4), call("now")), result("noon", "now"), result("four", "add")),
        ]
    )
    assert [line.strip() for line in capsys.readouterr().out.splitlines()] == [
        *("Model:", "Call 1: add(a=1)", "Result: one", "Call 2: add(a=2)", "Result: two"),
        *("Model:", "Call 3: add(a=3)"),
        *("Model:", "Call 4: add(a=4)", "Result: four", "Call 5: now()", "Result: noon"),
    ]


@pytest.mark.parametrize("provider", [None, "anthropic", "openai", "ollama"])
def test_thinking_is_shown_once_in_each_providers_form(shown, provider):
    content = {
        "anthropic": [{"type": "thinking", "thinking": "Hmm.", "signature": "x"}],
        "openai": [
            {"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": "Hmm."}]}
        ],
        "ollama": [{"type": "reasoning", "reasoning": "Hmm."}],
        None: [{"type": "thinking", "thinking": "Hmm."}],
    }[provider]
    about = {"model_provider": provider}
    show(AIMessage([*content, {"type": "text", "text": "Yes."}], response_metadata=about))
    assert shown["text/plain"] == f"Model{' (live)' if provider else ''}: Yes.\n  Thinking: Hmm."


@pytest.mark.parametrize(
    "block",
    [
        {"type": "image", "base64": "AAAA", "mime_type": "image/png"},
        {"type": "image", "data": "AAAA", "mimeType": "image/png"},
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}},
        {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}},
        {"type": "image_url", "image_url": "data:image/png;base64,AAAA"},
    ],
)
def test_an_image_is_drawn_from_its_own_bytes(shown, block):
    show([HumanMessage([block]), ToolMessage([block], tool_call_id="1")])
    assert shown["text/plain"] == "You:\n  Image: (PNG)\nResult:\n  Image: (PNG)"
    assert shown["text/html"].count('<img src="data:image/png;base64,AAAA"') == 2


@pytest.mark.parametrize(
    ("block", "text"),
    [
        (
            {"type": "image", "url": "https://example.org/a.png"},
            "Image: https://example.org/a.png (not loaded)",
        ),
        (
            {"type": "image_url", "image_url": {"url": "//example.org/a.png"}},
            "//example.org/a.png (not loaded)",
        ),
        ({"type": "image", "base64": "AAAA", "mime_type": "image/svg+xml"}, "not loaded"),
        ({"type": "image", "base64": 'A" title="x', "mime_type": "image/png"}, "not loaded"),
        ({"type": "audio", "mime_type": "audio/wav", "base64": "A" * 9000}, "audio/wav"),
        ({"rows": 3}, 'Data: {"rows": 3}'),
    ],
)
def test_any_other_block_is_named_and_nothing_is_fetched(shown, block, text):
    show(HumanMessage([block]))
    assert text in shown["text/plain"] and len(shown["text/plain"]) < 400
    assert "<img" not in shown["text/html"]


def test_lines_nesting_and_labels_need_no_style(shown):
    asked = call("find")
    show([AIMessage("", tool_calls=[asked]), ToolMessage("a b\r\n\n  c", tool_call_id=asked["id"])])
    assert re.sub(r' style="[^"]*"', "", shown["text/html"]) == (
        "<div><p><b>Model:</b> </p>"
        "<blockquote><p><b>Call 1:</b> <code>find()</code></p>"
        "<blockquote><p><b>Result:</b> <code>a b<br/><br/>&#160; c</code></p>"
        "</blockquote></blockquote></div>"
    )


class Movie(BaseModel):
    title: str


@pytest.mark.parametrize(
    ("thing", "text"),
    [
        (AIMessage(""), "Model: (an empty reply)"),
        (ToolMessage("3", tool_call_id="1", name="add"), "Result of add: 3"),
        (
            AIMessage("", invalid_tool_calls=[{"name": "add", "args": "{a", "id": "1"}]),
            "Invalid call 1: add {a",
        ),
        (AIMessage("Yes.", additional_kwargs={"reasoning_content": "Hmm."}), "Thinking: Hmm."),
        ([("user", "Hi"), AIMessage("Hello")], "You: Hi\nModel: Hello"),
        ((AIMessage("Hello"), {"langgraph_node": "model"}), "langgraph_node"),
        (Movie(title="기생충"), 'Movie: {"title": "기생충"}'),
        (double, '"description": "Double a number."'),
        ([], "[]"),
    ],
)
def test_what_can_be_shown(shown, thing, text):
    show(thing)
    assert text in shown["text/plain"]


def test_text_stays_text_in_html(shown):
    markup = "<b>bold</b> & </code><i>"
    asked = call(markup, text=markup)
    show([AIMessage(markup, tool_calls=[asked]), ToolMessage(markup, tool_call_id="other", name=markup)])
    page = ElementTree.fromstring(f"<div>{shown['text/html']}</div>")
    assert "".join(page.itertext()).count(markup) == 5


def test_a_graph_is_drawn_here(shown):
    builder = StateGraph(MessagesState).add_node("model", lambda state: {}).add_edge(START, "model")
    show(builder.add_conditional_edges("model", lambda state: END, ["model", END]))
    assert shown["text/plain"].splitlines() == ["__start__ --> model", "model ..> __end__", "model ..> model"]
    assert shown["image/png"].startswith(b"\x89PNG")


def test_only_what_c_code_says_while_drawing_is_dropped(capfd):
    with stderr_dropped():
        os.write(2, b"font warning")
    os.write(2, b"later")
    assert capfd.readouterr().err == "later"


def test_the_source_of_an_async_tool(shown):
    show_source(double)
    assert shown["text/plain"].startswith("@tool\nasync def double")


@settings(max_examples=50, derandomize=True, deadline=None, database=None)
@given(
    st.recursive(
        st.none() | st.integers() | st.text(max_size=60),
        lambda inner: st.lists(inner) | st.dictionaries(st.text(max_size=9), inner),
        max_leaves=12,
    )
)
def test_folded_json_reads_back_the_same(value):
    assert json.loads(display.as_json(value)) == value


def test_a_scripted_reply_says_so(shown):
    show(ScriptedModel(["Hi."]).invoke("Hello"))
    assert shown["text/plain"] == "Model (scripted): Hi."
    assert "Model (scripted):" in shown["text/html"]


@pytest.mark.parametrize("about", [{"done_reason": "length"}, {"stop_reason": "max_tokens"}])
def test_a_reply_that_was_cut_off_says_so(shown, about):
    show(AIMessage("The answer is", response_metadata=about))
    assert shown["text/plain"].startswith("Model: The answer is\n  Cut off: The model was stopped")
