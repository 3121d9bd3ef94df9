from copy import deepcopy

from langchain.agents import create_agent


def compares_only_the_final_state(model, request, orders, wanted):
    table = deepcopy(orders)

    def set_status(order_id: str, status: str) -> str:
        """Change the status of an order."""
        if order_id not in table:
            return f"There is no order {order_id}."
        table[order_id]["status"] = status
        return f"{order_id} is {status}."

    create_agent(model, [set_status]).invoke({"messages": request}, {"recursion_limit": 20})
    if any(table[id] != orders[id] for id in table if id not in wanted):
        return "wrong write"
    if any(table[id]["status"] != status for id, status in wanted.items()):
        return "not done"
    return "right"


WRONG = {
    "18_same_calls": [
        ("tally(expected) == tally(made)", "expected == made", "id says nothing"),
        ("tally(expected) == tally(made)", "set(tally(expected)) == set(tally(made))", "as often as"),
        (", sort_keys=True", "", "order of the arguments"),
        ("tally(expected) == tally(made)", "tally(expected) <= tally(made)", "needless call"),
    ],
    "18_fixed_and_broken": [
        ('before[id] != "right" and after[id] == "right"', 'after[id] == "right"', "became right"),
        ('before[id] == "right" and after[id] != "right"', "before[id] != after[id]", "stopped being right"),
        ("sorted(fixed)", "fixed", "became right"),
    ],
    "18_score_run": [
        ("deepcopy(orders)", "dict(orders)", "leave orders unchanged"),
        (compares_only_the_final_state, "even if it was undone"),
        ("wanted.get(id) != status", "id not in wanted", "even if it was corrected"),
        ('if table[order_id]["status"] != status:', "if True:", "changes nothing"),
    ],
}

RIGHT = {
    "18_same_calls": [('json.dumps(call["args"], sort_keys=True)', 'repr(sorted(call["args"].items()))')],
    "18_fixed_and_broken": [("sorted(fixed), sorted(broken)", "[sorted(fixed), sorted(broken)]")],
    "18_score_run": [
        ("any(wanted.get(id) != status for id, status in writes)", "set(writes) - set(wanted.items())")
    ],
}
