"""What the lessons teach works together: every pair of eight features, with the notebooks' own code.

One conversation is held with some features on. Each feature's effect must be seen if it is on, and must
be absent if it is off.
"""

import asyncio
import json
import warnings
from contextlib import asynccontextmanager
from itertools import combinations
from types import SimpleNamespace

import pytest
from fastmcp import FastMCP
from langchain.agents import create_agent
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from lesson_checks import taught

from course_utils import ScriptedModel, call, stepwise

with warnings.catch_warnings(action="ignore"):
    from langchain.mcp import MCPAdapter

FEATURES = ["mcp", "trimming", "saved", "retries", "allow_list", "approval", "streaming", "stepwise"]
OLD, QUESTION, ANSWER = "An old message. " * 500, "Tell everyone about lunch.", "That is all."
CONTACT, OUTSIDER, SECRET = "team@example.org", "prizes@example.org", "SECRET-123"
APPROVE = {"type": "approve"}


@pytest.fixture(scope="module")
def lessons():
    errors = taught("15", "TRANSIENT is_transient explain give_up tell_model retry raising")
    errors.retry.initial_delay = 0
    return SimpleNamespace(
        memory=taught("13", "thread trim RecentOnly print_event next_input chat achat"),
        errors=errors,
        safety=taught("16", "approval CONTACTS refusal ContactsOnly contacts_only ContactsOnlyTool"),
    )


class Mail:
    """A send_email tool, local or from an MCP server, whose first attempts raise the given errors."""

    def __init__(self, errors=()):
        self.errors, self.attempts, self.sent = list(errors), 0, []

    def send_email(self, to: str, body: str) -> str:
        """Send an email."""
        self.attempts += 1
        if self.errors:
            raise self.errors.pop(0)
        self.sent.append((to, body))
        return f"Sent to {to}."

    async def tools(self, mcp, name="send_email"):
        if not mcp:
            return [tool(name)(self.send_email)]
        server = FastMCP("mail")
        server.tool(self.send_email, name=name)
        return await MCPAdapter(server).list_tools()


def edit(to, body):
    return {"type": "edit", "edited_action": {"name": "send_email", "args": {"to": to, "body": body}}}


def script(with_steps):
    """An email to an outsider, and one to a contact. As steps, the model also repeats the second."""
    first, second = ({"to": to, "body": "Noon."} for to in (OUTSIDER, CONTACT))
    if not with_steps:
        return ["Noted.", call("send_email", **first), call("send_email", **second), ANSWER]
    steps = [{"tool": "send_email", "args": args} for args in (first, second, second)]
    steps = [{"answer": "Noted."}, *steps, {"answer": ANSWER}]
    return [json.dumps({"thought": "Next.", "step": step}) for step in steps]


async def converse(lessons, on, *, use_async, reverse=False):
    """Two turns. Each message and each decision goes to a new agent, as it would after a restart."""
    memory, errors, safety = lessons.memory, lessons.errors, lessons.safety
    failures = [ConnectionError(f"503 from the mail service, key={SECRET}")] * 2
    mail, model = Mail(failures if "retries" in on else []), ScriptedModel(script("stepwise" in on))
    tools = await mail.tools("mcp" in on)
    if {"mcp", "retries"} <= on:
        tools = errors.raising(tools)
    layers = {
        "trimming": [memory.RecentOnly(1000)],
        "stepwise": [stepwise()],
        "approval": [safety.approval],
        "retries": [errors.tell_model, errors.retry],
        "allow_list": [safety.contacts_only],
    }
    chosen = [layers[name] for name in layers if name in on][:: -1 if reverse else 1]
    in_memory, config = InMemorySaver(), memory.thread("mina")

    @asynccontextmanager
    async def open_saver():
        if "saved" not in on:
            yield in_memory
        elif use_async:
            async with memory.AsyncSqliteSaver.from_conn_string("chats.sqlite") as saver:
                yield saver
        else:
            with memory.SqliteSaver.from_conn_string("chats.sqlite") as saver:
                yield saver

    async def send(text):
        async with open_saver() as saver:
            agent = create_agent(model, tools, middleware=sum(chosen, []), checkpointer=saver)
            inputs = text if isinstance(text, Command) else {"messages": text}
            if use_async:
                streams = "streaming" in on
                await (memory.achat(agent, "mina", text) if streams else agent.ainvoke(inputs, config))
                return await agent.aget_state(config)
            memory.chat(agent, "mina", text) if "streaming" in on else agent.invoke(inputs, config)
            return agent.get_state(config)

    await send(OLD)
    state, attempts_at_pause = await send(QUESTION), []
    for decision in (APPROVE, edit(CONTACT, "Edited.")):
        if state.interrupts:
            attempts_at_pause.append(mail.attempts)
            state = await send(Command(resume={"decisions": [decision]}))
    return mail, model, state.values["messages"], attempts_at_pause


def assert_effects(lessons, capsys, on, **how):
    mail, model, messages, attempts_at_pause = asyncio.run(converse(lessons, on, **how))
    printed = capsys.readouterr().out
    seen = "\n".join(message.text for message in model.requests[-1]["messages"])
    results = [message for message in messages if message.type == "tool"]
    assert [messages[0].text, messages[-1].text] == [OLD, ANSWER]
    assert QUESTION in seen and f"Sent to {CONTACT}." in seen and SECRET not in seen

    with lessons.memory.SqliteSaver.from_conn_string("chats.sqlite") as saver:
        in_file = create_agent(model, checkpointer=saver).get_state(lessons.memory.thread("mina"))
    effects = {
        "mcp": isinstance(results[-1].content, list),  # content blocks
        "trimming": "An old message." not in seen,
        "saved": in_file.values.get("messages") == messages,
        "retries": mail.attempts == len(mail.sent) + 2,
        "allow_list": results[0].status == "error" and "not a contact" in seen,
        "approval": len(attempts_at_pause) == 2 and attempts_at_pause[0] == 0,
        "streaming": printed.count(ANSWER) == printed.count(f"Sent to {CONTACT}.") == 1,
        "stepwise": len(model.requests) == 5 and len(results) == 2,  # the repeated step was not run
    }
    assert {name for name, happened in effects.items() if happened} == on
    to_outsider = [] if "allow_list" in on else [(OUTSIDER, "Noon.")]
    assert mail.sent == [*to_outsider, (CONTACT, "Edited." if "approval" in on else "Noon.")]
    assert printed.count("[Paused: ") == (2 if {"streaming", "approval"} <= on else 0)
    assert '"thought"' not in printed and SECRET not in printed


@pytest.mark.parametrize("pair", list(combinations(FEATURES, 2)), ids="+".join)
@pytest.mark.parametrize("reverse", [False, True], ids=["async", "reversed and sync if possible"])
def test_every_pair(lessons, capsys, pair, reverse):
    assert_effects(lessons, capsys, set(pair), use_async="mcp" in pair or not reverse, reverse=reverse)


@pytest.mark.parametrize("mcp", [True, False])
def test_all_together(lessons, capsys, mcp):
    assert_effects(lessons, capsys, set(FEATURES if mcp else FEATURES[1:]), use_async=mcp)


async def result_of(tools, middleware, decision=None):
    """The result that the model gets for one email to a contact, or to an outsider if nobody reviews it."""
    model = ScriptedModel([call(tools[0].name, to=CONTACT if decision else OUTSIDER, body="Noon."), ANSWER])
    agent = create_agent(model, tools, middleware=middleware, checkpointer=InMemorySaver())
    config = {"configurable": {"thread_id": "1"}, "recursion_limit": 10}
    await agent.ainvoke({"messages": QUESTION}, config)
    if decision:
        await agent.ainvoke(Command(resume={"decisions": [decision]}), config)
    return model.requests[-1]["messages"][-1]


@pytest.mark.parametrize(
    ("error", "attempts"),
    [
        (RuntimeError(f"503 Service Unavailable, key={SECRET}"), 3),
        (RuntimeError(f"429, key={SECRET}"), 3),
        (RuntimeError(f"401 Unauthorized, key={SECRET}"), 1),
        (RuntimeError(f"No mailbox 15030, key={SECRET}"), 1),
    ],
)
def test_an_mcp_error_is_retried_only_if_transient_and_its_text_stays_hidden(lessons, error, attempts):
    mail, errors = Mail([error] * 9), lessons.errors
    tools = errors.raising(asyncio.run(mail.tools(mcp=True)))
    result = asyncio.run(result_of(tools, [errors.tell_model, errors.retry]))
    assert (mail.attempts, result.status) == (attempts, "error")
    assert SECRET not in str(result)


@pytest.mark.parametrize("mcp", [False, True])
@pytest.mark.parametrize("order", ["approval contacts_only", "contacts_only approval", "approval"])
@pytest.mark.parametrize("to", [OUTSIDER, "office@example.org"])
def test_the_allow_list_on_the_tool_checks_an_edit_in_any_order(lessons, mcp, order, to):
    mail, safety = Mail(), lessons.safety
    tools = [safety.ContactsOnlyTool(**dict(each)) for each in asyncio.run(mail.tools(mcp))]
    result = asyncio.run(result_of(tools, [getattr(safety, name) for name in order.split()], edit(to, "Hi")))
    assert (mail.sent, result.status) == (([], "error") if to == OUTSIDER else ([(to, "Hi")], "success"))


@pytest.mark.parametrize(
    ("order", "sent"), [("approval contacts_only", []), ("contacts_only approval", [(OUTSIDER, "Hi")])]
)
def test_lesson_16s_warning_about_the_order_of_middleware_is_true(lessons, order, sent):
    mail, layers = Mail(), [getattr(lessons.safety, name) for name in order.split()]
    asyncio.run(result_of(asyncio.run(mail.tools(mcp=True)), layers, edit(OUTSIDER, "Hi")))
    assert mail.sent == sent


def test_the_allow_list_knows_a_tool_that_has_its_servers_prefix(lessons):
    mail = Mail()
    tools = asyncio.run(mail.tools(mcp=True, name="mail_send_email"))
    result = asyncio.run(result_of(tools, [lessons.safety.contacts_only]))
    assert "not a contact" in result.text and not mail.sent


@pytest.fixture
def waiting(lessons):
    """An agent that will pause before its one email."""
    mail, model = Mail(), ScriptedModel([call("send_email", to=CONTACT, body="Noon."), ANSWER])
    tools, layers = asyncio.run(mail.tools(mcp=False)), [lessons.safety.approval]
    return mail, create_agent(model, tools, middleware=layers, checkpointer=InMemorySaver())


def test_a_message_typed_during_a_pause_is_refused_and_the_pause_can_still_be_answered(
    lessons, waiting, capsys
):
    mail, agent = waiting
    lessons.memory.chat(agent, "mina", QUESTION)
    lessons.memory.chat(agent, "mina", "Hello?")
    printed = capsys.readouterr().out
    assert printed.count("[Paused: ") == 2 and CONTACT in printed and "Not sent" in printed and not mail.sent
    lessons.memory.chat(agent, "mina", Command(resume={"decisions": [APPROVE]}))
    assert capsys.readouterr().out.endswith(ANSWER) and mail.sent == [(CONTACT, "Noon.")]


def test_lesson_05s_streaming_loop_shows_a_pause_and_goes_on_after_it(lessons, waiting, capsys):
    (mail, agent), config = waiting, lessons.memory.thread("mina")
    stream_steps = taught("05", "stream_steps").stream_steps
    stream_steps(agent, {"messages": QUESTION}, config)
    assert "Paused" in capsys.readouterr().out and not mail.sent
    stream_steps(agent, Command(resume={"decisions": [APPROVE]}), config)
    assert "tools: " in capsys.readouterr().out and mail.sent == [(CONTACT, "Noon.")]
