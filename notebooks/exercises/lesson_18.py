"""Exercises of lesson 18: evaluating tool use."""

import json
from collections import Counter
from copy import deepcopy
from random import Random
from typing import Any

from langchain.agents import create_agent

from course_utils import ScriptedModel, call
from course_utils.exercises.checker import exercise, expect, require, trying
from course_utils.language import tr

CITIES = ["Oslo", "Cairo", "Lima", "Seoul", "Accra", "Hanoi", "Quito", "Riga"]


def same_calls(expected: list[dict], made: list[dict]) -> bool:
    def tally(calls: list[dict]) -> Counter:
        return Counter((call["name"], json.dumps(call["args"], sort_keys=True)) for call in calls)

    return tally(expected) == tally(made)


@exercise(
    "18_same_calls",
    same_calls,
    idea="Decide what makes two calls the same, and what must be ignored. A set ignores order, but it also "
    "loses how many times each call was made.",
    hint="Turn each call into a pair (name, args), without its id. Then remove each expected pair from the "
    "list of calls that were made, and check that none is missing and none remains.",
)
def _same_calls(answer: Any, rng: Random) -> None:
    (here, there), days = rng.sample(CITIES, 2), rng.randint(2, 8)

    def forecast(**args: Any) -> dict[str, Any]:
        return {"name": "forecast", "args": args}

    a, b = forecast(city=here, days=days), forecast(city=there, days=days)
    past = {"name": "history"}
    for expected, made, same, why in [
        ([a], [a], True, tr("A call's id says nothing about whether it is right.")),
        ([], [], True, tr("If no call is expected, making no call is right.")),
        ([a, b], [b, a], True, tr("The order of parallel calls does not matter.")),
        ([b, a], [a, b], True, tr("The order of parallel calls does not matter.")),
        ([a], [forecast(days=days, city=here)], True, tr("The order of the arguments does not matter.")),
        ([a, a], [a, a], True, tr("A call may be expected twice.")),
        ([a], [b], False, tr("The arguments must match too.")),
        ([a], [forecast(city=here, days=days + 1)], False, tr("Every argument must match.")),
        ([forecast(city=here)], [a], False, tr("An extra argument makes it another call.")),
        ([a], [a | past], False, tr("The tool's name must match too.")),
        ([a, b | past], [a | past, b], False, tr("Compare each name together with its own arguments.")),
        ([a, b], [a], False, tr("A missing call is wrong.")),
        ([], [a], False, tr("A needless call is wrong.")),
        ([a, b, b], [a, a, b], False, tr("Each call must be made as often as it is expected.")),
        ([a, b], [a, b, b], False, tr("Each call must be made as often as it is expected.")),
    ]:
        with_ids = [deepcopy(call) | {"id": f"call_{number}"} for number, call in enumerate(made)]
        given = f"same_calls({expected}, {with_ids})"
        with trying(given):
            got = answer([deepcopy(call) for call in expected], with_ids)
        if same or got:  # None also means "not the same"
            expect(given, same, got, why)


def fixed_and_broken(before: dict[str, str], after: dict[str, str]) -> tuple[list[str], list[str]]:
    fixed = [id for id in before if before[id] != "right" and after[id] == "right"]
    broken = [id for id in before if before[id] == "right" and after[id] != "right"]
    return sorted(fixed), sorted(broken)


@exercise(
    "18_fixed_and_broken",
    fixed_and_broken,
    idea="A case is right or not right before the change, and the same after it. That gives four groups. "
    "Which two do you need, and which group gets a case that moved from one wrong verdict to another?",
    hint='Fixed: the ids where before[id] != "right" and after[id] == "right". Broken is the opposite. '
    "Write a list comprehension for each, and sort both.",
)
def _fixed_and_broken(answer: Any, rng: Random) -> None:
    wrong = ["no call", "wrong tools", "wrong arguments", "needless call"]
    unchanged = [("right", "right"), ("no call", "no call"), ("no call", "wrong tools")]
    changed = [*((verdict, "right") for verdict in wrong), *(("right", verdict) for verdict in wrong)]
    # The last list is long, so that a set is not in sorted order by chance.
    for moves in (changed + unchanged, unchanged, changed * 4):
        ids = [f"c{number}" for number in sorted(rng.sample(range(10, 100), len(moves)), reverse=True)]
        cases = list(zip(ids, moves, strict=True))
        before = {id: old for id, (old, _) in cases}
        after = {id: new for id, (_, new) in cases[1::2] + cases[::2]}
        given, (fixed, broken) = f"fixed_and_broken({before}, {after})", fixed_and_broken(before, after)
        with trying(given):
            got = answer(before, after)
            require(isinstance(got, tuple | list) and len(got) == 2, tr("Return two lists: (fixed, broken)."))
        expect(given, fixed, got[0], tr("The fixed cases are those that became right, sorted."))
        expect(given, broken, got[1], tr("The broken cases are those that stopped being right, sorted."))


def score_run(model: Any, request: str, orders: dict[str, dict], wanted: dict[str, str]) -> str:
    table, writes = deepcopy(orders), []  # dict(orders) would share the rows with the next run

    def set_status(order_id: str, status: str) -> str:
        """Change the status of an order."""
        if order_id not in table:
            return f"There is no order {order_id}."
        if table[order_id]["status"] != status:
            writes.append((order_id, status))  # the final state does not show a write that was undone
        table[order_id]["status"] = status
        return f"{order_id} is {status}."

    create_agent(model, [set_status]).invoke(
        {"messages": [{"role": "user", "content": request}]}, {"recursion_limit": 20}
    )
    if any(wanted.get(id) != status for id, status in writes):
        return "wrong write"
    if any(table[id]["status"] != status for id, status in wanted.items()):
        return "not done"
    return "right"


@exercise(
    "18_score_run",
    score_run,
    idea="Print ORDERS after the two runs. What did the second agent start with, and what was the first one "
    "compared with? Then ask which kinds of mistake the final state cannot show.",
    hint="dict(orders) copies only the outer dictionary, so use copy.deepcopy. In set_status, append each "
    "real change to a list. The verdict is a wrong write if any item of that list is not in wanted.",
)
def _score_run(answer: Any, rng: Random) -> None:
    first, second, other, unknown = (f"A-{number}" for number in rng.sample(range(100, 1000), 4))
    goal, bad = rng.sample(["refunded", "cancelled", "shipped"], 2)
    wanted, request = {first: goal, second: goal}, f"Mark {first} and {second} as {goal}."
    start = {id: {"status": "paid"} for id in (first, second, other)}
    done = list(wanted.items())
    for steps, verdict, why in [
        (done[::-1], "right", tr("This agent made the wanted changes and no others.")),
        ([], "not done", tr("This agent only said that it was done.")),
        (done[:1], "not done", tr("Every wanted change must be made.")),
        ([*done, (other, goal)], "wrong write", tr("This agent also changed another order.")),
        (
            [(other, goal)],
            "wrong write",
            tr("Check for a wrong write before you check for a missing change."),
        ),
        ([(other, goal), (other, "paid"), *done], "wrong write", tr("A write counts even if it was undone.")),
        ([(first, bad), *done], "wrong write", tr("A wrong status counts even if it was corrected.")),
        ([(unknown, goal), *done], "right", tr("A call that changes nothing is not a write.")),
        ([(other, "paid"), *done], "right", tr("A call that changes nothing is not a write.")),
    ]:
        model = ScriptedModel([*(call("set_status", order_id=i, status=s) for i, s in steps), "All done."])
        orders = deepcopy(start)
        given = tr(
            "three paid orders, wanted={wanted}, and a model that calls set_status with {steps}",
            wanted=wanted,
            steps=steps,
        )
        with trying(given):
            got = answer(model, request, orders, dict(wanted))
        expect(given, start, orders, tr("The run must leave orders unchanged, because the next run uses it."))
        expect(given, verdict, got, why)
