"""What lessons 13, 16 and 18 claim about their own code, on inputs that their cells do not show."""

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import PIIMiddleware
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from lesson_checks import taught

from course_utils import ScriptedModel, call, data_path, evaluation
from course_utils.evaluation.tasks import evaluate_tasks, load_tasks


def test_going_back_to_before_a_tool_runs_it_again():
    sent, config = [], taught("13", "thread").thread("mina")

    @tool
    def send() -> str:
        """Send an email."""
        sent.append("email")
        return "Sent."

    model = ScriptedModel([call("send"), "Done.", "Done."])
    agent = create_agent(model, [send], checkpointer=InMemorySaver())
    agent.invoke({"messages": "Send it."}, config)
    agent.invoke(None, next(s for s in agent.get_state_history(config) if s.next == ("tools",)).config)
    assert sent == ["email", "email"]


@pytest.fixture(scope="module")
def privacy():
    return taught("16", "EMAIL CARD PII hide redact Redacting")


def what_the_model_reads(layer, text):
    model = ScriptedModel(["Noted."])
    create_agent(model, middleware=[layer]).invoke({"messages": text})
    return model.requests[0]["messages"][0].text


@pytest.mark.parametrize(
    "secret", ["mina@example.org", "A.b+c@mail.example.org", "4111-1111-1111-1111", "378282246310005"]
)
@pytest.mark.parametrize("form", ["Use {} now.", "주소는{}입니다"])
def test_16_redacts_in_english_and_in_korean(privacy, secret, form):
    text, wanted = form.format(secret), form.format("[REDACTED_PII]")
    assert privacy.redact(text) == what_the_model_reads(privacy.hide, text) == wanted


def test_the_built_in_detector_misses_the_address_that_16_says_it_misses():
    assert "mina@" in what_the_model_reads(PIIMiddleware("email"), "mina@example.org입니다")
    assert "mina@" not in what_the_model_reads(PIIMiddleware("email"), "mina@example.org 입니다")


def test_16s_formatter_redacts_a_traceback(privacy):
    error = ValueError("No mailbox mina@example.org")
    record = privacy.logging.makeLogRecord({"msg": "Failed.", "exc_info": (ValueError, error, None)})
    assert privacy.Redacting().format(record).endswith("ValueError: No mailbox [REDACTED_PII]")


def first_right(value):
    return value["any_of"][0] if isinstance(value, dict) and "any_of" in value else value


def test_18s_verdict_agrees_with_course_eval_on_every_case():
    verdict, seen = taught("18", "same fits verdict").verdict, set()
    for case in evaluation.load_cases() + evaluation.load_cases(data_path("eval/hard.jsonl")):
        right = [call(c.name, **{k: first_right(v) for k, v in c.args.items()}) for c in case.calls]
        changed = [c | {"args": dict.fromkeys(c["args"], "other")} for c in right]
        for calls in (right, right[::-1], right[:1] * len(right), changed, [], [call("other")]):
            reply = AIMessage("", tool_calls=calls)
            assert verdict(case, reply) == evaluation.verdict(case, reply), (case.id, calls)
            seen.add(verdict(case, reply))
    assert seen == {"right", "wrong arguments", "wrong tools", "no call", "needless call"}


@pytest.mark.parametrize(
    ("number", "script", "wanted"),
    [
        (0, [call("close_ticket", ticket_id="T-8125"), "Done."], "right"),
        (0, [call("close_ticket", ticket_id="T-6630"), "Done."], "wrong write"),
        (0, ["Done."], "not done"),
        (0, [call("search_tickets", subject="printer")], "did not stop"),
        (2, ["It is 555-0187."], "wrong answer"),
        (2, ["It is 555-0142."], "right"),
    ],
)
def test_18s_task_verdict_agrees_with_course_eval(number, script, wanted):
    task = [task for task in load_tasks() if task.domain.name == "helpdesk"][number]
    given, _ = taught("18", "task_verdict run_task").run_task(ScriptedModel(script, repeat=True), task)
    [result] = evaluate_tasks(lambda tools: create_agent(ScriptedModel(script, repeat=True), tools), [task])
    assert given == result.verdict == wanted
