"""A few short requests that any working live model gets right. `pytest --live` runs them."""

import pytest
from langchain.agents import create_agent
from langchain_core.tools import tool
from pydantic import BaseModel

from course_utils import get_model, go_live, session, settings, setup

pytestmark = pytest.mark.live
PATIENCE = 1800  # seconds
QUESTION = {"role": "user", "content": "What is the weather in Busan?"}


@tool
def get_weather(city: str) -> str:
    """Get the current weather in a city."""
    return "17 degrees and foggy"


@pytest.fixture
def model():
    settings.load()
    assert not settings.recorded(), "Set COURSE_MODEL to a live model."
    return get_model(timeout=PATIENCE)


def test_a_call_and_then_an_answer_from_its_result(model):
    model = model.bind_tools([get_weather])
    reply = model.invoke([QUESTION])
    assert [(call["name"], call["args"]) for call in reply.tool_calls] == [("get_weather", {"city": "Busan"})]
    assert "17" in model.invoke([QUESTION, reply, get_weather.invoke(reply.tool_calls[0])]).text


def test_the_tuned_models_second_call_uses_the_result_of_its_first(monkeypatch):
    settings.load()
    if settings.model() != ("local", ""):
        pytest.skip("this needs the embedded model")
    monkeypatch.setenv("COURSE_MODEL", "local:tuned")
    model = get_model(timeout=PATIENCE)

    @tool
    def find_employee(name: str) -> dict:
        """Find an employee's role and city."""
        return {"name": name, "role": "editor", "city": "Tromso"}

    agent = create_agent(model, [get_weather, find_employee]).with_config(recursion_limit=8)
    messages = agent.invoke({"messages": ["What is the weather where Dana Ruiz lives?"]})["messages"]
    calls = [call["args"] for message in messages if message.type == "ai" for call in message.tool_calls]
    assert calls == [{"name": "Dana Ruiz"}, {"city": "Tromso"}] and "17" in messages[-1].text


def test_a_json_schema(model):
    class Person(BaseModel):
        name: str
        age: int

    extract = model.with_structured_output(Person, method="json_schema")
    person = extract.invoke("Give the name and age as JSON: Mina is 31 years old.")
    assert person == Person(name="Mina", age=31)


def test_go_live_switches_an_agent_that_exists(monkeypatch):
    settings.load()
    if settings.model() != ("local", ""):
        pytest.skip("go_live() would download the embedded model")
    monkeypatch.setenv("COURSE_MODEL", "recorded")
    setup("00_setup", recordings=session.SET)
    agent = create_agent(get_model(timeout=PATIENCE), [get_weather]).with_config(recursion_limit=6)
    with pytest.raises(Exception, match="no recorded reply"):
        agent.invoke({"messages": [QUESTION]})
    go_live()
    messages = agent.invoke({"messages": [QUESTION]})["messages"]
    assert messages[1].tool_calls and "17" in messages[-1].text
