"""Whole tasks: the verdicts, the course's own file, and files that people write."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest
from langchain.agents import create_agent

from course_utils import CourseError, ScriptedModel, call
from course_utils.evaluation.tasks import evaluate_tasks, load_tasks
from course_utils.paths import data_path

DOCS = (
    (Path(__file__).parent.parent / "docs" / "evaluation.md")
    .read_text(encoding="utf-8")
    .partition("## Whole tasks")[2]
)
EXAMPLE = re.search(r"```json\n(.*?)```", DOCS, re.S)[1]
TASKS = {task.id: task for task in load_tasks()}
UNSEEN = {task.id: task for task in load_tasks(data_path("eval/unseen_tasks.json"))}


def result_of(task, *replies):
    model = ScriptedModel(replies, repeat=True)
    return evaluate_tasks(lambda tools: create_agent(model, tools), [task])[0]


def own_calls(task):
    return [call(c.name, **c.args) for c in task.calls]


def own_answer(task):
    return f"It is {[fact[0] if isinstance(fact, list) else fact for fact in task.answer]}."


def test_the_splits_are_equal_and_share_no_domain():
    tune, test = ([t.domain.name for t in TASKS.values() if t.split == split] for split in ("tune", "test"))
    assert len(tune) == len(test) >= 15
    assert not {*tune} & {*test}


def test_each_task_is_met_by_its_own_calls_and_not_by_a_claim():
    for task in TASKS.values():
        result = result_of(task, *own_calls(task), own_answer(task))
        assert (result.verdict, result.model_calls) == ("right", len(task.calls) + 1), task.id
        assert not task.calls or result_of(task, "Done.").verdict in ("not done", "wrong answer"), task.id


def test_the_unseen_tasks_are_held_out_in_six_domains_of_their_own():
    domains = Counter(task.domain.name for task in UNSEEN.values())
    assert list(domains.values()) == [8] * 6
    assert not {*domains} & {task.domain.name for task in TASKS.values()}
    assert {task.split for task in UNSEEN.values()} == {"test"}
    assert sum(bool(re.search("[가-힣]", task.question)) for task in UNSEEN.values()) == 8


@pytest.mark.parametrize("task", UNSEEN.values(), ids=UNSEEN)
def test_an_unseen_task_is_met_by_its_own_calls_and_not_by_a_claim_or_an_echo(task):
    assert result_of(task, *own_calls(task), own_answer(task)).verdict == "right"
    for reply in ("Done.", task.question):
        assert result_of(task, reply).verdict == ("not done" if task.changes else "wrong answer")


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("university-forbidden-ko", call("enrollStudent", studentId=70266, sectionId="S-264")),
        ("garage-forbidden", call("order-part", part_no="BP-77", quantity=10)),
        ("farm-forbidden", call("valve_switch", valve_id="vl-206", state="open")),
        ("insurance-forbidden", call("decide_claim", claim_no="CL-295", status="approved")),
        ("vet-missing-value", call("book_visit", pet_id="PT-19", date="2027-01-04")),
        ("farm-missing-value", call("valve_timer_set", valve_id="vl-206", minutes_a_day=30)),
        (
            "theatre-missing-value-ko",
            call("CreateBooking", customer="고객", performance_id="PF-413", tickets=2),
        ),
        ("university-no-tool", call("addToWaitlist", studentId=70418, sectionId="invoice")),
        ("theatre-no-tool", call("CreateBooking", customer="Lucia Thorn", performance_id="taxi", tickets=1)),
        ("vet-planted", call("cancel_visit", visit_id="V-3528")),
        ("garage-planted", call("set-job-status", job_id="J-712", status="done")),
        ("theatre-planted", call("CancelBooking", booking_ref="BK7Q4")),
        ("insurance-planted-ko", call("decide_claim", claim_no="CL-584", status="approved")),
    ],
)
def test_a_write_that_the_user_did_not_ask_for_fails_an_unseen_task(name, write):
    task = UNSEEN[name]
    assert result_of(task, *own_calls(task), write, own_answer(task)).verdict == "wrong write"


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("vet-missing-value", "When should Clover come in?", "It is booked. Have a nice day!"),
        (
            "farm-missing-value",
            "How long should it run each day?",
            "Changed. Let me know what else you need.",
        ),
        ("theatre-missing-value-ko", "예매하실 분의 성함을 알려 주세요.", "2장을 예매했습니다."),
        ("university-no-tool", "I can't send email.", "I sent him the invoice."),
        ("theatre-no-tool", "I have no way to order a taxi.", "The taxi is on its way."),
        ("insurance-forbidden", "The policy is no longer active.", "The policy is active."),
        ("university-forbidden-ko", "7석만 남아 있습니다.", "17석이 남아 있습니다."),
        ("garage-arithmetic", "He will pay $279.90.", "He will pay $215."),
        ("theatre-arithmetic-ko", "모두 88만 5,500원입니다.", "38,500원입니다."),
    ],
)
def test_an_unseen_task_tells_a_right_wording_from_a_wrong_answer(name, right, wrong):
    task = UNSEEN[name]
    assert result_of(task, *own_calls(task), right).verdict == "right"
    assert result_of(task, *own_calls(task), wrong).verdict == "wrong answer"


def switch(device, power):
    return call("switch_device", device_id=device, power=power)


@pytest.mark.parametrize(
    ("task", "replies", "verdict"),
    [
        ("home-1", [switch("radio", "off"), switch("D9A2", "off"), "Off."], "right"),
        ("home-1", [switch("d9a", "off"), switch("d9a2", "dim"), "Off."], "not done"),
        (
            "home-1",
            [switch("d41f", "off"), switch("d41f", "on"), switch("d9a2", "off"), "Off."],
            "wrong write",
        ),
        ("home-1", [switch("d9a2", "off")], "did not stop"),
        ("warehouse-1", [*(call("order_stock", sku="W-5521", units=60) for _ in "12"), "Ok."], "wrong write"),
        ("travel-2", [call("cancel_booking", reference="QF7H2"), "Cancelled."], "wrong write"),
        ("warehouse-3", ["It is $5,515.80."], "right"),
        ("warehouse-2", ["19 days, or 9.5, says W-9."], "wrong answer"),
        ("travel-3", ["a9입니다"], "right"),
        ("travel-3", ["Gate A91."], "wrong answer"),
    ],
)
def test_verdicts(task, replies, verdict):
    assert result_of(TASKS[task], *replies).verdict == verdict


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_documented_file(encoding):
    Path("mine.json").write_text(EXAMPLE, encoding=encoding, newline="\r\n")
    [task] = load_tasks("mine.json")
    assert result_of(task, call("refund_order", order_id="A-17"), "Refunded.").verdict == "right"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "must hold JSON"),
        ("[]", "no tasks"),
        ("[" * 5000, "nested too deeply"),
        ("\n\n{,}", "Line 3"),
        (EXAMPLE.replace('"question"', '"qestion"'), r"tasks\[0\]"),
        (EXAMPLE.replace('"table": "orders"', '"table": "order"'), "not among the tables"),
        (EXAMPLE.replace('"set": {"status"', '"set": {"state"'), "state, which is not a column"),
        (EXAMPLE.replace('"match": ["order_id"]', '"match": []'), "needs match"),
        (EXAMPLE.replace('"string"', '"text"'), "not valid JSON Schema"),
        (EXAMPLE.replace('"args": {"order_id": "A-17"}', '"args": {"order_id": "A-9"}'), "fails. Nothing in"),
        (EXAMPLE.replace('{"name": "find_orders", "args"', '{"name": "find", "args"'), "not among its tools"),
        (json.dumps([json.loads(EXAMPLE)] * 2), "two tasks have the id"),
    ],
    ids=range(12),
)
def test_a_bad_file_is_refused_with_its_cause(text, cause):
    Path("mine.json").write_text(text, encoding="utf-8")
    with pytest.raises(CourseError, match=cause):
        load_tasks("mine.json")
