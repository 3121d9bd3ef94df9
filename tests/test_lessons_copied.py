"""Code that learners copy from the lessons does no harm in their own programs."""

import asyncio
import re
import runpy
import sqlite3
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import httpx2
import pytest
from fastmcp import FastMCP
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.tools import StructuredTool
from langchain_openai import AzureChatOpenAI, ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from lesson_checks import NOTEBOOKS, module_of, taught
from opentelemetry.semconv._incubating.attributes.gen_ai_attributes import GenAiProviderNameValues

from course_cli import notebooks
from course_utils import ScriptedModel, call, script, start_server

pytestmark = pytest.mark.filterwarnings("ignore:`langchain.mcp` is in beta")
THREAD = {"configurable": {"thread_id": "1"}, "recursion_limit": 30}
each_method = pytest.mark.parametrize("method", ["invoke", "ainvoke"])


@pytest.mark.parametrize("sql", ["VACUUM INTO 'other.db'", "ATTACH 'other.db' AS other", "DELETE FROM staff"])
def test_11s_query_writes_no_file(sql):
    with closing(sqlite3.connect(path := Path("staff.db").resolve())) as db:
        db.executescript("CREATE TABLE staff (name); INSERT INTO staff VALUES ('Ada')")
    query = taught("11", "only_read safe_query", public=path).safe_query
    with pytest.raises(sqlite3.DatabaseError, match="authoriz"):
        query(sql)
    assert not Path("other.db").exists()
    assert query("SELECT count(*), upper(name) FROM staff") == [(1, "ADA")]


class LikeClaude(ScriptedModel):
    """Signs its thinking with all that came before it, and refuses thinking after anything else."""

    def _generate(self, messages, stop=None, run_manager=None, **options):
        def signature(before):
            return repr([options.get("tools"), [(message.type, message.content) for message in before]])

        for place, message in enumerate(messages):
            for block in message.content if isinstance(message.content, list) else []:
                if block["type"] == "thinking" and block["signature"] != signature(messages[:place]):
                    raise ValueError("Invalid `signature` in `thinking` block.")
        result = super()._generate(messages, stop, run_manager, **options)
        reply = result.generations[0].message
        thinking = {"type": "thinking", "thinking": "", "signature": signature(messages)}
        reply.content = [thinking, {"type": "text", "text": reply.content}]
        return result

    def kept_its_thinking(self):
        """Whether the latest request sent back the thinking of the call that it answers."""
        return self.requests[-1]["messages"][-2].content[0]["type"] == "thinking"


def ask(agent, method, text, **options):
    result = getattr(agent, method)({"messages": text}, THREAD, **options)
    return asyncio.run(result) if method == "ainvoke" else result


def tools_named(*names):
    return [
        StructuredTool.from_function(lambda: "Found. " * 20, name=n, description="A tool.") for n in names
    ]


@each_method
def test_claude_accepts_13s_trimmed_history(method):
    model = LikeClaude([call("look"), "Done."], repeat=True)
    layer = taught("13", "trim RecentOnly").RecentOnly(400)
    agent = create_agent(model, tools_named("look"), middleware=[layer], checkpointer=InMemorySaver())
    for text in ["First.", "Second.", "Long. " * 1000, "Fourth.", "Fifth."]:
        ask(agent, method, text)
        assert model.kept_its_thinking()
    assert [m.text for m in model.requests[-1]["messages"] if m.type == "human"] == ["Fourth.", "Fifth."]


@pytest.mark.parametrize("n", [1, 2, 3])
def test_claude_accepts_the_last_turns_of_13s_solution(n):
    last_turns = module_of("13_last_turns").last_turns
    model, history = LikeClaude([call("look"), "Done."], repeat=True), []
    for number in range(5):
        history.append(HumanMessage(f"Turn {number}."))
        history.append(model.invoke(last_turns(history, n)))
        history.append(ToolMessage("Found.", tool_call_id=history[-1].tool_calls[0]["id"]))
        history.append(model.invoke(last_turns(history, n)))
        assert model.kept_its_thinking()
    assert model.requests[-1]["messages"][0].text == f"Turn {5 - n}."


@each_method
def test_claude_accepts_22s_changing_tools(method):
    model = LikeClaude([call("get_points"), "Done.", call("get_cart"), "Done."])
    tools, layer = (
        tools_named("get_points", "get_cart"),
        taught("22", "words select SelectTools").SelectTools(),
    )
    agent = create_agent(model, tools, middleware=[layer], checkpointer=InMemorySaver())
    for text in ["My points?", "My cart?"]:
        ask(agent, method, text)
        assert model.kept_its_thinking()
    assert [request["tools"] for request in model.requests[::2]] == [["get_points"], ["get_cart"]]


@each_method
def test_claude_accepts_23s_changing_prompt(method):
    lesson = taught("23", "User memories_of Topic remember forget with_facts Recall BRIEF new_assistant")
    saving, deleting = call("remember", topic="city", fact="Busan"), call("forget", topic="city")
    model = LikeClaude(["Hello.", saving, "Saved.", deleting, "Deleted."])
    agent = lesson.new_assistant(model)
    for text in ["Hello.", "Remember Busan.", "Forget it."]:
        ask(agent, method, text, context=lesson.User("mina"))
    assert ["Busan" in each["messages"][0].text for each in model.requests] == [
        False,
        False,
        True,
        True,
        False,
    ]


@each_method
def test_23s_summary_waits_for_a_new_turn_and_keeps_that_turns_thinking(method):
    writer = ScriptedModel(["A summary."], repeat=True)
    layer = taught("23", "Summarise KEEP_FACTS WHEN summarise", model=writer).summarise
    model = LikeClaude([call("look"), "Done."], repeat=True)
    agent = create_agent(model, tools_named("look"), middleware=[layer], checkpointer=InMemorySaver())
    for text, summaries in [("First.", 0), ("Second.", 0), ("Third.", 1)]:
        ask(agent, method, text)
        assert model.kept_its_thinking() and len(writer.requests) == summaries
    assert [message.type for message in model.requests[-1]["messages"]] == ["human", "human", "ai", "tool"]


@each_method
def test_23s_clearing_leaves_the_current_turn_whole(method):
    long = StructuredTool.from_function(lambda: "x" * 5000, name="look", description="A tool.")
    model = LikeClaude([call("look"), call("look"), "Done."], repeat=True)
    layer = taught("23", "cleared ClearOldResults").ClearOldResults()
    agent = create_agent(model, [long], middleware=[layer], checkpointer=InMemorySaver())
    for text in ["First.", "Second."]:
        result = ask(agent, method, text)
    sent = model.requests[-1]["messages"]
    assert [m.text[:9] for m in sent if m.type == "tool"] == ["[cleared]"] * 2 + ["x" * 9] * 2
    assert [m.content[0]["type"] for m in sent if m.type == "ai"] == ["text"] * 3 + ["thinking"] * 2
    assert [len(m.text) for m in result["messages"] if m.type == "tool"] == [5000] * 4


def test_23s_files_are_found_only_by_name_and_by_their_owner():
    lesson = taught("23", "User files short_result search_file")

    def search(user_id, file):
        return lesson.search_file.func(file, "OVEN", SimpleNamespace(context=lesson.User(user_id)))

    with lesson.files:
        assert lesson.short_result("Short.", "mina") == "Short."
        note = lesson.short_result("Stir.\n" * 500 + "오븐 oven", "mina")
        name = re.search(r"\w+\.txt", note)[0]
        lesson.short_result("Wait.\n" * 500, "omar")
        assert len(note) < 200 and search("mina", name) == "오븐 oven"
        assert search("omar", name) == search("omar", f"../mina/{name}") == "There is no such file."


@each_method
def test_claude_accepts_the_tools_that_22s_search_adds(method):
    tools = tools_named("get_points", "get_cart")
    lesson = taught(
        "22", "words select SelectTools catalogue new_search by_words FoundTools", generated=tools
    )
    searches = [call("search_tools"), call("search_tools", query="points")]  # the first is invalid
    model = LikeClaude([*searches, call("get_points"), "Done."])
    agent = create_agent(model, [lesson.by_words, *tools], middleware=[lesson.FoundTools()])
    ask(agent, method, "Hello.")
    offered = [request["tools"] for request in model.requests]
    assert offered == [["search_tools"]] * 2 + [["search_tools", "get_points"]] * 2
    assert model.kept_its_thinking()


@pytest.mark.parametrize("whose", ["script", "solution"])
def test_claude_accepts_19s_remembered_turns(whose):
    finished = SimpleNamespace(**runpy.run_path(str(script("assistant.py"))))
    remember = finished.remember if whose == "script" else module_of("19_remember").remember
    model, history = LikeClaude([call("look"), "A draft."], repeat=True), []
    researcher = finished.build_researcher(model, tools_named("look"), "Look.")
    for number in range(finished.TURNS + 2):
        turn = ask(researcher, "invoke", [*history, HumanMessage(f"Turn {number}.")])["messages"][
            len(history) :
        ]
        history = remember(history, turn, "An answer.")
    assert model.requests[-1]["messages"][1].text == "Turn 1." and model.kept_its_thinking()


def test_23s_summary_reads_what_came_before_a_long_result():
    writer, reading = ScriptedModel(["A summary."]), call("look")
    layer = taught("23", "Summarise KEEP_FACTS WHEN summarise", model=writer).summarise
    long = [AIMessage("", tool_calls=[reading]), ToolMessage("x" * 17_000, tool_call_id=reading["id"])]
    history = [("user", "No peanuts."), ("ai", "Noted."), ("user", "Look."), *long, ("ai", "Done."), "And?"]
    result = ask(create_agent(ScriptedModel(["Fine."]), middleware=[layer]), "invoke", history)
    assert "No peanuts." in writer.requests[0]["messages"][0].text
    assert result["messages"][0].text.endswith("A summary.")


def test_14s_tools_act_for_their_own_user_and_need_a_token():
    lesson = taught("14", "tools_for", MCPAdapter=adapter())

    async def notes(url, *tokens):
        found = [await lesson.tools_for(url, token) for token in tokens]
        return [(await tool.ainvoke(call("my_notes"))).text.split("'")[0] for (tool,) in found]

    with start_server(script("notes_server.py")) as server:
        assert asyncio.run(notes(server.url, "mina-token", "omar-token")) == ["Mina", "Omar"]
        for headers in ({}, {"Authorization": "Bearer unknown"}):
            assert httpx2.post(server.url + "/mcp", headers=headers, trust_env=False).status_code == 401


def adapter():
    from langchain.mcp import MCPAdapter  # the import warns, and the filter applies only inside a test

    return MCPAdapter


def test_22s_tools_report_a_write_whose_response_has_an_undeclared_null():
    schema = {"type": "object", "properties": {"note": {"type": "string"}}}
    responses = {"200": {"description": "Done.", "content": {"application/json": {"schema": schema}}}}
    paths = {"/refunds": {"post": {"operationId": "refund", "responses": responses}}}
    spec = {"openapi": "3.1.0", "info": {"title": "Shop", "version": "1"}, "paths": paths}
    shop = httpx2.MockTransport(lambda request: httpx2.Response(200, json={"note": None}))
    names = {
        "FastMCP": FastMCP,
        "spec": spec,
        "client": httpx2.AsyncClient(base_url="http://shop", transport=shop),
    }
    code = "\n".join(cell.source for cell in notebooks.read(NOTEBOOKS / "22_many_tools.ipynb").cells)
    exec(re.search(r"(?m)^from_spec = .*", code)[0], names)  # noqa: S102

    async def refund():
        (tool,) = await adapter()(names["from_spec"]).list_tools()
        return await tool.ainvoke(call("refund"))

    result = asyncio.run(refund())
    assert (result.status, result.text) == ("success", '{"note":null}')


def test_25s_spans_have_the_well_known_name_of_the_provider_even_if_the_call_fails():
    lesson = taught("25", "memory new_provider tracer mark_failed operation PROVIDERS chat_span")
    assert set(lesson.PROVIDERS.values()) <= {each.value for each in GenAiProviderNameValues}
    azure = AzureChatOpenAI(azure_endpoint="http://127.0.0.1", api_version="1", api_key="none", model="a")
    for model in (ChatOpenAI(model="a", api_key="none"), azure):  # no request is sent
        with pytest.raises(ConnectionError), lesson.chat_span(SimpleNamespace(model=model)):
            raise ConnectionError
    named = [span.attributes["gen_ai.provider.name"] for span in lesson.memory.get_finished_spans()]
    assert named == ["openai", "azure.ai.openai"]
