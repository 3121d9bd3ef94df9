import asyncio

import pytest
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.tools import StructuredTool, tool
from langgraph.graph import START, MessagesState, StateGraph
from pydantic import BaseModel

from course_utils import ScriptedModel, call, careful_caller
from course_utils.extras.careful import complaints_about, fault_in

YES, NO = "yes, and no other would", "**No.**"
PARAMETERS = {"type": "object", "properties": {"a": {"type": "integer"}}, "required": ["a"]}
SCHEMA = {"name": "double", "description": "Double a number.", "parameters": PARAMETERS}


def double(a: int) -> int:
    """Double a number."""
    return 2 * a


AS_MODEL = type("double", (BaseModel,), {"__doc__": "Double a number.", "__annotations__": {"a": int}})
AS_JSON_SCHEMA = PARAMETERS | {"title": "double", "description": "Double a number."}


@pytest.mark.parametrize(
    "form", [double, tool(double), AS_MODEL, SCHEMA, {"type": "function", "function": SCHEMA}, AS_JSON_SCHEMA]
)
def test_a_fitting_call_stands_whatever_form_the_tool_has(form):
    model = ScriptedModel([call("double", a=2), YES])
    assert careful_caller(model, [form]).invoke("Twice 2?").tool_calls[0]["args"] == {"a": 2}
    assert model.requests[1]["messages"][-1].text.startswith(
        "Tool: double: Double a number.\nRequest: Twice 2?"
    )


def test_a_needless_call_gives_way_to_an_answer_under_the_callers_own_prompt():
    model = ScriptedModel([call("double", a=1), NO, "Bonjour."])
    messages = [SystemMessage("Speak French."), HumanMessage("Hello")]
    reply = asyncio.run(careful_caller(model, [double]).ainvoke(messages))
    assert (reply.text, reply.tool_calls) == ("Bonjour.", [])
    assert model.requests[2] == {"messages": messages, "tools": []}


@pytest.mark.parametrize(
    ("bad", "complaint"),
    [
        ([call("double", a="two"), YES], "a: 'two' is not of type 'integer'"),
        ([call("double"), YES], "'a' is a required property"),
        ([call("double", a=2, b=1), YES], "'b' was unexpected"),
        ([call("twice", a=2)], "There is no tool called twice"),
        ([AIMessage("", invalid_tool_calls=[{"name": "double", "args": "{", "id": "1"}])], "not valid JSON"),
    ],
)
def test_a_faulty_call_is_tried_again_with_its_fault(bad, complaint):
    model = ScriptedModel([*bad, call("double", a=2)])
    assert careful_caller(model, [SCHEMA]).invoke("Twice 2?").tool_calls[0]["args"] == {"a": 2}
    assert complaint in model.requests[-1]["messages"][-2].text


@pytest.mark.parametrize(
    ("opinion", "stands"),
    [
        ("<think>Yes? Hmm.</think>\n\nNo.", False),
        ("Yes? Hmm.\n</think>\nno", False),
        ("<think>No doubt.</think>Yes.", True),
        ("No doubt about it.</think>yes", True),
        ("User wants: a greeting\nTool: double\nFits: no", False),
        ("User wants: a greeting\n**Fits:** No.", False),
        ("No other tool is needed.\nFits: yes", True),
        ("User wants: no idea", True),
    ],
)
def test_the_judges_answer_is_what_follows_its_thinking(opinion, stands):
    model = ScriptedModel([call("double", a=1), opinion, "Hello."])
    assert bool(careful_caller(model, [double]).invoke("Hi").tool_calls) == stands


@pytest.mark.parametrize(
    "given",
    ["Hi", HumanMessage("Hi"), [("user", "Hi")], ChatPromptTemplate([("user", "Hi")]).invoke({})],
)
def test_it_takes_what_a_model_takes(given):
    model = ScriptedModel(["Hello."])
    careful_caller(model, [double]).invoke(given)
    assert model.requests[0]["messages"] == [HumanMessage("Hi")]


@pytest.mark.parametrize("named", [{}, {"$schema": "http://json-schema.org/draft-07/schema#"}])
@pytest.mark.parametrize(
    ("rule", "good", "bad"),
    [
        ({"type": "array", "items": [{"type": "number"}, {"type": "string"}]}, [1, "a"], [1, 2]),
        ({"type": "number", "minimum": 0, "exclusiveMinimum": True}, 1, 0),
        ({"$ref": "#/properties/other"}, 1, "one"),
        ({"type": "string", "pattern": r"^\p{L}+$"}, "서울", 1),
    ],
)
def test_the_schemas_of_typescript_servers(named, rule, good, bad):
    schema = named | {"type": "object", "properties": {"a": rule, "other": {"type": "integer"}}}
    served = StructuredTool(name="f", description="Do it.", args_schema=schema, func=print)
    for form in (served, {"name": "f", "parameters": schema}):
        model = ScriptedModel([call("f", a=good), YES, call("f", a=bad), YES, "Again."])
        caller = careful_caller(model, [form])
        assert caller.invoke("Go.").tool_calls[0]["args"] == {"a": good}
        assert caller.invoke("Go.").text == "Again."


def test_a_rule_that_cannot_be_applied_is_no_fault_and_nothing_is_fetched(tmp_path):
    (tmp_path / "text.json").write_text('{"type": "string"}', encoding="utf-8")
    for rule in ({"$ref": (tmp_path / "text.json").as_uri()}, {"type": "float"}):
        assert fault_in(call("f", a=1), {"f": {"parameters": {"properties": {"a": rule}}}}) is None


def test_a_fault_is_not_hidden_by_a_call_with_the_same_id():
    reply = AIMessage("", tool_calls=[call("double", a=a) | {"id": ""} for a in ("two", 2)])
    first, second, _ = complaints_about(reply, {"double": SCHEMA})
    assert ("not of type" in first.text, second.text) == (True, "Not run yet.")


def test_three_model_calls_at_most():
    model = ScriptedModel([call("double", a="two"), YES], repeat=True)
    careful_caller(model, [double]).invoke("Twice 2?")
    assert len(model.requests) == 3


def test_a_later_round_is_not_judged():
    first = call("double", a=2)
    history = [HumanMessage("Double 2 twice"), AIMessage("", tool_calls=[first])]
    model = ScriptedModel([call("double", a=4)])
    reply = careful_caller(model, [double]).invoke([*history, ToolMessage("4", tool_call_id=first["id"])])
    assert reply.tool_calls[0]["args"] == {"a": 4}


def test_a_graph_does_not_stream_the_judges_words():
    caller = careful_caller(ScriptedModel([call("double", a=1), NO, "Hello."]), [double])
    graph = StateGraph(MessagesState).add_node("ask", lambda s: {"messages": caller.invoke(s["messages"])})
    stream = graph.add_edge(START, "ask").compile().stream({"messages": "Hi"}, stream_mode="messages")
    assert [message.text for message, _ in stream] == ["Hello."]


def test_the_start_of_the_judges_prompt_never_changes():
    model = ScriptedModel([call("double", a=2), YES, call("double", a=3), YES])
    careful_caller(model, [double]).invoke("Twice 2?")
    careful_caller(model, [double]).invoke("Twice 3?")
    first, second = (model.requests[turn]["messages"] for turn in (1, 3))
    assert first[:-1] == second[:-1] and second[-1].text.endswith("Request: Twice 3?")


def test_several_calls_are_validated_but_not_judged():
    good = [call("double", a=2), call("double", a=3)]
    model = ScriptedModel([[call("double", a="two"), call("double", a=3)], good])
    assert careful_caller(model, [double]).invoke("Twice 2, and twice 3?").tool_calls == good


@pytest.mark.parametrize(
    "rule",
    [{"type": "string"}, {"enum": ["red"]}, {"allOf": [{"type": "string"}]}, {"$ref": "#/properties/b"}],
)
def test_null_is_valid_only_where_the_schema_says_nullable(rule):
    def fault(value, **more):
        parameters = {"properties": {"a": rule | more, "b": {"type": "string"}}}
        return fault_in(call("f", a=value), {"f": {"parameters": parameters}})

    assert fault(None, nullable=True) is None
    assert fault(1, nullable=True) and fault(None)


@pytest.mark.parametrize("keyword", ["oneOf", "anyOf"])
def test_an_argument_may_be_declared_in_a_branch_of_the_root(keyword):
    branches = [{"properties": {name: {"type": "string"}}, "required": [name]} for name in ("city", "zip")]
    tool = SCHEMA | {"parameters": PARAMETERS | {keyword: branches}}
    model = ScriptedModel([call("double", a=2, city="Seoul"), YES])
    assert careful_caller(model, [tool]).invoke("Go.").tool_calls[0]["args"] == {"a": 2, "city": "Seoul"}
    assert "'b' was unexpected" in fault_in(call("double", a=2, city="Seoul", b=1), {"double": tool})
    assert "not valid under any" in fault_in(call("double", a=2, city=1), {"double": tool})
