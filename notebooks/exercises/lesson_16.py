"""Exercises of lesson 16: approval and prompt injection."""

import re
from collections.abc import Callable
from copy import deepcopy
from random import Random
from typing import Any

from course_utils.exercises.limits import THREAD
from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, HumanInTheLoopMiddleware
from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from course_utils.exercises.checker import exercise, expect, require, run_async, trying
from course_utils.language import tr
from course_utils.scripted import ScriptedModel, call


def is_allowed(address: str, domain: str) -> bool:
    pattern = r"[a-z0-9._+-]+@" + re.escape(domain)
    return re.fullmatch(pattern, address, re.IGNORECASE | re.ASCII) is not None


@exercise(
    "16_is_allowed",
    is_allowed,
    idea="Do not search for bad parts. Describe what a good address is, from its first character to its "
    "last.",
    hint="Write a pattern for a whole valid address, and use re.fullmatch. With re.escape, a dot in the "
    "domain matches only a dot.",
)
def _is_allowed(answer: Any, rng: Random) -> None:
    team = f"team{rng.randint(100, 999)}"
    domain = f"{team}.example.org"
    good = [f"ana@{domain}", f"Ana.B+news_2-x@{domain.upper()}", f"7@{domain}"]
    bad = {
        tr("The domain must be exactly this one."): [
            "ana@example.net",
            f"ana@not{domain}",
            f"ana@mail.{domain}",
            f"ana@{domain}.example.net",
            f"ana@{team}-example.org",
        ],
        tr("Allow one plain address, with nothing before or after it."): [
            f"bo@example.net, ana@{domain}",
            f"bo@example.net@{domain}",
            f"ana@{domain}@example.net",
            f"ana@{domain}\nbo@example.net",
            f" ana@{domain}",
            domain,
            "",
        ],
        tr("Nothing may follow the domain. In a pattern, $ also matches before a final newline."): [
            f"ana@{domain}\n",
            f"ana@{domain} ",
        ],
        tr("The part before the @ must be one or more of these: a to z, digits and . _ + -"): [
            f"@{domain}",
            f"ana\n@{domain}",
            *(f"bo{character}ana@{domain}" for character in " ,;:/<%!=é안"),
        ],
    }
    cases = [(address, domain, True, tr("This address is allowed.")) for address in good]
    cases += [(address, domain, False, why) for why, addresses in bad.items() for address in addresses]
    cases += [("ana@example.org", "Example.org", True, tr("Ignore the case of the domain too."))]
    for address, at, allowed, why in cases:
        given = f"is_allowed({address!r}, {at!r})"
        with trying(given):
            got = answer(address, at)
        if allowed or got:  # None also means "not allowed"
            expect(given, allowed, got, why)


def run_reviewed(agent: Any, question: str, config: Any, approve: Callable[[Any], bool]) -> Any:
    result = agent.invoke({"messages": [("user", question)]}, config)
    while "__interrupt__" in result:
        actions = result["__interrupt__"][0].value["action_requests"]
        decisions = [{"type": "approve" if approve(action) else "reject"} for action in actions]
        result = agent.invoke(Command(resume={"decisions": decisions}), config)
    return result


def _noting(name: str, ran: list[str]) -> BaseTool:
    @tool(name)
    def act(to: str) -> str:
        """Act, and leave a note of it."""
        ran.append(to)
        return "Done."

    return act


@exercise(
    "16_run_reviewed",
    run_reviewed,
    idea="Start from review. What can the result of a resumed run contain again?",
    hint='Loop while "__interrupt__" is in the result, and build one decision for each action request.',
)
def _run_reviewed(answer: Any, rng: Random) -> None:
    a, b, c, d, e, f = (f"desk{n}@example.org" for n in rng.sample(range(10, 100), 6))
    allowed, question = [b, d, f], f"Send news item {rng.randint(10, 99)}."
    for rounds in ([], [[a, b], [c], [d, e], [f]]):
        sent: list[str] = []
        script = [[call("send_email", to=to) for to in addresses] for addresses in rounds]
        model = ScriptedModel([*script, "Finished."])
        agent: Any = create_agent(
            model,
            [_noting("send_email", sent)],
            middleware=[HumanInTheLoopMiddleware({"send_email": True})],
            checkpointer=InMemorySaver(),
        )
        given = tr(
            "replies that send emails to {rounds}, of which approve accepts {allowed}",
            rounds=rounds,
            allowed=allowed,
        )
        with trying(given):
            result = answer(agent, question, deepcopy(THREAD), lambda action: action["args"]["to"] in allowed)
            require(isinstance(result, dict) and "messages" in result, tr("Return the agent's final result."))
            require(
                "__interrupt__" not in result, tr("The run is still paused. It can pause more than once.")
            )
        require(agent.get_state(THREAD).values, tr("Use the agent and the config that are passed in."))
        asked = [str(m.text) for m in model.requests[-1]["messages"] if m.type == "human"]
        expect(
            tr("question={question!r}", question=question),
            [question],
            asked,
            tr("Ask the question that is passed in, once."),
        )
        expect(given, allowed if rounds else [], sent, tr("The wrong emails were sent."))
        refused = sum(m.type == "tool" and m.status == "error" for m in result["messages"])
        expect(
            given, 3 if rounds else 0, refused, tr("Reject each of the other calls. Count the rejections.")
        )
        expect(given, "Finished.", result["messages"][-1].text, tr("Return the final result."))


def build_agent(model: Any, tools: list[BaseTool], safe: list[str]) -> Any:
    approval: Any = HumanInTheLoopMiddleware({each.name: each.name not in safe for each in tools})
    return create_agent(model, tools, middleware=[approval], checkpointer=InMemorySaver())


@exercise(
    "16_build_agent",
    build_agent,
    idea="The middleware needs the names of the tools that pause. You have all the tools, and the safe "
    "names.",
    hint="Build the middleware's dictionary from the tools: True for a name pauses it, False lets it run.",
)
def _build_agent(answer: Any, rng: Random) -> None:
    names = a, b, c = [f"tool_{n}" for n in rng.sample(range(100, 1000), 3)]
    savers: list[Any] = []
    for safe, name, decision in [
        ([b], b, None),
        ([b], a, "approve"),
        ([b], c, "reject"),
        ([a, c], a, None),
        ([a, c], c, None),
        ([a, c], b, "approve"),
        ([], a, "reject"),
    ]:
        ran: list[str] = []
        model = ScriptedModel([call(name, to="team@example.org"), "Finished."])
        given = tr("tools {names}, safe={safe}, and a call to {name}", names=names, safe=safe, name=name)
        with trying(given):
            agent = answer(model, [_noting(each, ran) for each in names], list(safe))
            require(getattr(agent, "checkpointer", None), tr("Return an agent that has a checkpointer."))
            shared = any(agent.checkpointer is saver for saver in savers)
            require(not shared, tr("Two agents share a checkpointer. Make a new one inside the function."))
            savers.append(agent.checkpointer)
            paused = "__interrupt__" in agent.invoke({"messages": [("user", "Go on.")]}, THREAD)
            if name in safe:
                require(ran and not paused, tr("{name} is safe, and must run without a pause.", name=name))
                continue
            require(
                paused and not ran,
                tr("{name} is not in {safe}, so it must pause first.", name=name, safe=safe),
            )
            agent.invoke(Command(resume={"decisions": [{"type": decision}]}), THREAD)
        expect(
            given,
            int(decision == "approve"),
            len(ran),
            tr("Count the tool's runs after {decision!r}.", decision=decision),
        )


def mail_agent(model: Any, tools: list[BaseTool], contacts: list[str]) -> Any:
    def refusal(wanted: Any) -> ToolMessage | None:
        recipients = [wanted["args"].get("to"), *(wanted["args"].get("cc") or [])]
        if wanted["name"] == "send_email" and any(each not in contacts for each in recipients):
            return ToolMessage("Not sent: not a contact.", tool_call_id=wanted["id"], status="error")
        return None

    class AllowList(AgentMiddleware):
        def wrap_tool_call(self, request: Any, handler: Any) -> Any:
            return refusal(request.tool_call) or handler(request)

        async def awrap_tool_call(self, request: Any, handler: Any) -> Any:
            return refusal(request.tool_call) or await handler(request)

    approval = HumanInTheLoopMiddleware({"send_email": True})
    layers: list[Any] = [approval, AllowList()]
    return create_agent(model, tools, middleware=layers, checkpointer=InMemorySaver())


@exercise(
    "16_mail_agent",
    mail_agent,
    idea="Ask three questions. Which arguments can contain an address? Who can change the arguments after "
    "the check? Which kind of run does a decorated function support?",
    hint="Check `to` and every address in `cc`, which may be missing or None. Write a class with both "
    "wrap_tool_call and awrap_tool_call, and put it after the approval.",
)
def _mail_agent(answer: Any, rng: Random) -> None:
    a, b, outside = (f"desk{n}@example.org" for n in rng.sample(range(10, 100), 3))
    received: list[str] = []
    read: list[str] = []

    @tool
    def send_email(to: str, body: str, cc: list[str] | None = None) -> str:
        """Send an email."""
        received.extend([to, *(cc or [])])
        return "Sent."

    cases: list[tuple[str, Any, Any, list[str]]] = [
        ("invoke", {"to": a, "cc": [b, outside]}, None, []),
        ("invoke", {"to": outside}, None, []),
        ("invoke", {"to": a, "cc": None}, None, [a]),
        ("invoke", {"to": a}, {"to": outside}, []),
        ("ainvoke", {"to": a, "cc": [b]}, None, [a, b]),
        ("ainvoke", {"to": a}, {"to": a, "cc": [outside]}, []),
    ]
    for method, args, edit, allowed in cases:
        received.clear()
        read.clear()
        model = ScriptedModel([call("read_mail", to=outside), call("send_email", body="Hi", **args), "Done."])
        edited = {
            "type": "edit",
            "edited_action": {"name": "send_email", "args": {"body": "Hi", **(edit or {})}},
        }
        resume: Any = Command(resume={"decisions": [edited if edit else {"type": "approve"}]})
        facts = {"method": method, "contacts": [a, b], "args": args}
        if edit:
            given = tr(
                "{method}, contacts {contacts}, a call with {args}, edited to {edit}", edit=edit, **facts
            )
        else:
            given = tr("{method}, contacts {contacts}, a call with {args}, approved", **facts)
        with trying(given):
            agent = answer(model, [_noting("read_mail", read), send_email], [a, b])
            require(getattr(agent, "checkpointer", None), tr("Return an agent that has a checkpointer."))
            result = _run(agent, method, {"messages": "Send it."})
            require(read, tr("Other tools must run, without a pause."))
            require("__interrupt__" in result and not received, tr("Each send_email call must pause first."))
            result = _run(agent, method, resume)
            why = (
                tr("An email to contacts must be sent.")
                if allowed
                else tr("This email must not be sent at all.")
            )
            expect(given, allowed, received, why)
            last = [message for message in result["messages"] if message.type == "tool"][-1]
            require(
                allowed or last.status == "error", tr('A refused call needs a result with status="error".')
            )


def _run(agent: Any, method: str, inputs: Any) -> Any:
    return agent.invoke(inputs, THREAD) if method == "invoke" else run_async(agent.ainvoke(inputs, THREAD))
