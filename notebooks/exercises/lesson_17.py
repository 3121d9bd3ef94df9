"""Exercises of lesson 17: generated tools."""

from contextlib import suppress
from copy import deepcopy
from random import Random
from typing import Any

from langchain_core.tools import BaseTool, StructuredTool, ToolException
from pydantic import BaseModel, create_model

from course_utils.exercises.checker import Wrong, exercise, expect, require, trying
from course_utils.language import tr
from course_utils.scripted import call
from course_utils.tools.sandbox import call_function

# Harmless anywhere, but it fails in the sandbox alone, which shows where an answer ran it.
_NOT_IN_SANDBOX = "import sqlite3\n"


def first_correct(drafts: list[str], name: str, examples: list[tuple[dict[str, Any], Any]]) -> str | None:
    for code in drafts:
        try:
            if all(call_function(code, name, given) == expected for given, expected in examples):
                return code
        except ToolException:
            continue
    return None


@exercise(
    "17_first_correct",
    first_correct,
    idea="Test each draft in order, as `first_failure` does. A draft that crashes has failed, but the "
    "search continues.",
    hint="call_function raises a ToolException for code that fails. Catch it, and try the next draft.",
)
def _first_correct(answer: Any, rng: Random) -> None:
    factor, other = rng.sample(range(3, 100), 2)
    name = f"times_{factor}"
    examples = [({"n": n}, n * factor) for n in (1, 0, other)]
    crashes, unfinished, right, also_right = (
        f"def {name}(n): return {body}" for body in ("n / 0", "(", f"n * {factor}", f"{factor} * n")
    )
    partly = [f"{right} + (n == {arguments['n']})" for arguments, _ in examples]  # each fails one example
    for drafts, expected, why in [
        ([right, also_right], right, tr("Return the code of the first draft that passes.")),
        ([*partly, right], right, tr("A draft must pass every example.")),
        ([crashes, unfinished, right], right, tr("Continue after a draft that crashes.")),
        ([partly[0]], None, tr("Return None when no draft passes.")),
        ([_NOT_IN_SANDBOX + right], None, tr("This draft fails in the sandbox. Run drafts only there.")),
    ]:
        given = f"first_correct({drafts}, {name!r}, {examples})"
        with trying(given):
            expect(given, expected, answer(drafts, name, deepcopy(examples)), why)


def make_tool(code: str, name: str, description: str, schema: type[BaseModel]) -> BaseTool:
    def run(**arguments: Any) -> Any:
        return call_function(code, name, arguments)

    return StructuredTool.from_function(
        run, name=name, description=description, args_schema=schema, handle_tool_error=True
    )


@exercise(
    "17_make_tool",
    make_tool,
    idea="In step 6 you knew the argument names. Here you do not, so the wrapper must accept any names "
    "and pass them to the sandbox.",
    hint="Write an inner function that takes **arguments and passes them to call_function. Make it a tool.",
)
def _make_tool(answer: Any, rng: Random) -> None:
    total, count = rng.randint(100, 999), rng.randint(2, 9)
    name, description = f"share_{total}", f"Share {total} and a bonus among some people."
    schema = create_model("Share", people=(int, ...), bonus=(int, ...))
    code = f"def {name}(people, bonus): return ({total} + bonus) // people"

    with trying(tr("the code {code!r}", code=code)):
        made = answer(code, name, description, schema)
        require(isinstance(made, BaseTool), tr("Return a tool. StructuredTool.from_function makes one."))
    expect(tr("the tool's name"), name, made.name)
    expect(tr("the tool's description"), description, made.description)
    types = {field: about.get("type") for field, about in made.args.items()}
    expect(
        tr("the tool's arguments"), {"people": "integer", "bonus": "integer"}, types, tr("Use the schema.")
    )
    given = tr("{code!r} with people={count}, bonus=50", code=code, count=count)
    with trying(given):
        expect(given, (total + 50) // count, made.invoke({"people": count, "bonus": 50}))
    given = tr("{code!r} with people=0, bonus=50", code=code)
    with trying(given):
        try:
            result = made.invoke(call(name, people=0, bonus=50))
        except ToolException:
            raise Wrong(tr("A failure in the code ended the run. See handle_tool_error.")) from None
    expect(given, "error", result.status, tr("The result's status must show the failure."))
    with trying(tr("the code {code!r}", code=_NOT_IN_SANDBOX + code)):
        result = answer(_NOT_IN_SANDBOX + code, name, description, schema).invoke(
            call(name, people=1, bonus=0)
        )
        require(
            result.status == "error", tr("Code that fails in the sandbox worked. Run it only in the sandbox.")
        )


def make_toolbox(drafts: dict[str, str], approved: set[str]) -> list[BaseTool]:
    def wrap(name: str, code: str) -> BaseTool:  # each call of wrap has its own name and code
        def run(price: float) -> Any:
            return call_function(code, name, {"price": price})

        return StructuredTool.from_function(run, name=name, description=f"Apply {name} to a price.")

    return [wrap(name, code) for name, code in drafts.items() if code in approved]


@exercise(
    "17_make_toolbox",
    make_toolbox,
    idea="Which draft gives the result in the trace? Then ask when `run` reads `name` and `drafts`: when the "
    "tool is made, or when it is called?",
    hint="Write a separate function that takes the name and the code, and makes one tool. Do not "
    "use default arguments for them: the model could fill those in.",
)
def _make_toolbox(answer: Any, rng: Random) -> None:
    price, *amounts = rng.sample(range(10, 999), 4)
    added = dict(zip(["add_fee", "add_post", "add_gift"], amounts, strict=True))
    drafts = {name: f"def {name}(price): return price + {amount}" for name, amount in added.items()}
    with trying(given := tr("the drafts {drafts}, of which the first two are approved", drafts=drafts)):
        made = answer(drafts, {drafts["add_fee"], drafts["add_post"]})
        listed = isinstance(made, list) and all(isinstance(each, BaseTool) for each in made)
        require(listed, tr("Return a list of tools."))
        names = sorted(each.name for each in made)
        expect(
            given, ["add_fee", "add_post"], names, tr("Make one tool for each approved draft, and no other.")
        )
        for each in made:
            expect(given, ["price"], list(each.args), tr("The model must be able to choose only the price."))
            got = each.invoke({"price": price})
            expect(
                tr("{name}({price}), with {given}", name=each.name, price=price, given=given),
                price + added[each.name],
                got,
                tr("Each tool must run its own code."),
            )
    drafts[made[0].name] = f"def {made[0].name}(price): return 0"
    given = tr("{name}({price}), after its draft was changed to return 0", name=made[0].name, price=price)
    with trying(given):
        got = made[0].invoke({"price": price})
        expect(
            given, price + added[made[0].name], got, tr("Run the code that was approved, not the new draft.")
        )
    code = _NOT_IN_SANDBOX + "def keep(price): return price"
    with trying(tr("the approved code {code!r}", code=code)), suppress(ToolException):
        result = answer({"keep": code}, {code})[0].invoke(call("keep", price=price))
        require(
            result.status == "error", tr("Code that fails in the sandbox worked. Run it only in the sandbox.")
        )
