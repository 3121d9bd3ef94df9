"""Whole tasks: the verdicts, the course's own file, and files that people write."""

import json
import re
from pathlib import Path

import pytest
from langchain.agents import create_agent

from course_utils import CourseError, ScriptedModel, call
from course_utils.evaluation.tasks import evaluate_tasks, load_tasks

DOCS = (Path(__file__).parent.parent / "docs" / "tasks.md").read_text(encoding="utf-8")
EXAMPLE = re.search(r"```json\n(.*?)```", DOCS, re.S)[1]
TASKS = {task.id: task for task in load_tasks()}


def result_of(task, *replies):
    model = ScriptedModel(replies, repeat=True)
    return evaluate_tasks(lambda tools: create_agent(model, tools), [task])[0]


def test_the_splits_are_equal_and_share_no_domain():
    tune, test = ([t.domain.name for t in TASKS.values() if t.split == split] for split in ("tune", "test"))
    assert len(tune) == len(test) >= 15
    assert not {*tune} & {*test}


def test_each_task_is_met_by_its_own_calls_and_not_by_a_claim():
    for task in TASKS.values():
        facts = [fact[0] if isinstance(fact, list) else fact for fact in task.answer]
        result = result_of(task, *(call(c.name, **c.args) for c in task.calls), f"It is {facts}.")
        assert (result.verdict, result.model_calls) == ("right", len(task.calls) + 1), task.id
        assert not task.calls or result_of(task, "Done.").verdict in ("not done", "wrong answer"), task.id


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
