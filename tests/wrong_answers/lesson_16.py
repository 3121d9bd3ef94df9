from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

saver = InMemorySaver()


def makes_its_own_config(agent, question, config, approve):
    config = {"configurable": {"thread_id": "1"}}
    result = agent.invoke({"messages": question}, config)
    while "__interrupt__" in result:
        actions = result["__interrupt__"][0].value["action_requests"]
        decisions = [{"type": "approve" if approve(action) else "reject"} for action in actions]
        result = agent.invoke(Command(resume={"decisions": decisions}), config)
    return result


def shares_a_checkpointer(model, tools, safe):
    approval = HumanInTheLoopMiddleware({each.name: each.name not in safe for each in tools})
    return create_agent(model, tools, middleware=[approval], checkpointer=saver)


WRONG = {
    "16_is_allowed": [
        ("re.fullmatch", "re.match", ".example.net"),
        ("re.escape(domain)", "domain", "-example.org"),
        ("[a-z0-9._+-]+@", ".+@", "bo@example.net, "),
        ("re.IGNORECASE | ", "", "EXAMPLE.ORG"),
        ("re.fullmatch(pattern,", 're.match(pattern + "$",', "final newline"),
        ("[a-z0-9._+-]", "[a-z0-9.+-_]", "bo@example.net@"),
    ],
    "16_run_reviewed": [
        ("while ", "if ", "still paused"),
        ("approve(action)", "approve(actions[0])", "wrong emails"),
        ('("user", question)', '("user", "Hello")', "Ask the question"),
        (makes_its_own_config, "config that are passed in"),
    ],
    "16_build_agent": [
        ("each.name not in safe", "True", "without a pause"),
        ("each.name not in safe", 'each.name == "send_email"', "must pause first"),
        (", checkpointer=InMemorySaver()", "", "checkpointer"),
        (shares_a_checkpointer, "share a checkpointer"),
    ],
    "16_mail_agent": [
        (', *(wanted["args"].get("cc") or [])', "", "must not be sent"),
        ("[approval, AllowList()]", "[AllowList(), approval]", "edited to"),
        ("async def awrap_tool_call", "async def unused", "NotImplementedError"),
        ('wanted["name"] == "send_email" and ', "", "Other tools must run"),
    ],
}

RIGHT = {
    "16_is_allowed": [
        ("re.fullmatch(pattern,", 're.match(pattern + r"\\Z",'),
        (" | re.ASCII", ""),
    ],
    "16_run_reviewed": [('"reject"}', '"reject", "message": "안 됩니다."}')],
    "16_build_agent": [
        ("each.name not in safe for each in tools", "True for each in tools if each.name not in safe")
    ],
    "16_mail_agent": [('{"send_email": True}', '{"send_email": {"allowed_decisions": ["approve", "edit"]}}')],
}
