"""Lesson 11: a database and an API."""

import json
import sqlite3
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.tools import BaseTool, ToolException, tool

from course_utils.exercises.checker import Wrong, exercise, expect, require, trying
from course_utils.language import msg, tr
from course_utils.scripted import call

# Only a bound parameter can carry this value. SQL text cannot hold a null character, however it is quoted.
UNQUOTABLE = 'o\'neil "jr"\0x'
BIND = msg("The value became part of the SQL text. Use a bound parameter (?), not an f-string or escaping.")


@contextmanager
def _needing_a_parameter(given: str) -> Iterator[None]:
    """For an answer that already works on ordinary values, so that only the value can break its query."""
    with trying(given):
        try:
            yield
        except (sqlite3.Error, ValueError):
            raise Wrong(tr(BIND)) from None


def people_with_role(path: Path, role: str) -> list[str]:
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as db:
        rows = db.execute("SELECT name FROM staff WHERE role = ?", [role.strip().lower()])
        return sorted(name for (name,) in rows)


@exercise(
    "11_people_with_role",
    people_with_role,
    idea="The lesson's `query` function already has both protections. Only the SQL and the form of the "
    "result differ.",
    hint="Connect as `query` does, with mode=ro, and pass the normalised role for a `?`. "
    "Each row is a tuple.",
)
def _people_with_role(answer: Any, rng: Random) -> None:
    mia, zed, amy, kit, lou = (
        f"{name} {rng.randint(10, 99)}" for name in ("Mia", "Zed", "Amy", "Kit", "Lou")
    )
    rows = [
        (mia, "tester"),
        (zed, "tester"),
        (amy, "tester"),
        (kit, "lead tester"),
        (lou, "editor's assistant"),
    ]
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path, missing = Path(folder, "staff.db"), Path(folder, "missing.db")
        with closing(sqlite3.connect(path)) as db, db:
            db.execute("CREATE TABLE staff (name TEXT PRIMARY KEY, team TEXT, role TEXT)")
            db.executemany("INSERT INTO staff VALUES (?, 'support', ?)", [*rows, ("Odd", UNQUOTABLE)])
        for role, names, why in [
            ("tester", [amy, mia, zed], tr("Return the names with exactly that role, as a sorted list.")),
            (" Lead Tester ", [kit], tr("Ignore the case, and spaces around the role.")),
            ("x' or '1'='1", [], tr("The role was read as SQL. Use a bound parameter.")),
            ("editor's assistant", [lou], tr("A quote is part of the role.")),
            ("%", [], tr("Match with =, because LIKE reads % as a wildcard.")),
            ("teste_", [], tr("Match with =, because LIKE reads _ as a wildcard.")),
        ]:
            with trying(given := tr("the role {role!r} among {rows}", role=role, rows=rows)):
                expect(given, names, answer(path, role), why)

        with _needing_a_parameter(given := tr("the role {role!r}", role=UNQUOTABLE)):
            expect(given, ["Odd"], answer(path, UNQUOTABLE), tr(BIND))
        with trying(tr("the path of a file that does not exist")):
            returned = False
            with suppress(sqlite3.OperationalError):
                answer(missing, "tester")
                returned = True
            require(not missing.exists(), tr("A missing file was created. Open the database read-only."))
            require(
                not returned,
                tr("A missing database is a failure, not an empty list. Do not catch the error."),
            )

        # A connection that may write removes the journal that a crash left. A read-only one cannot.
        journal = Path(f"{path}-journal")
        journal.write_bytes(b"left by a crash")
        with trying(tr("a database that only a connection with write access could repair")):
            with suppress(sqlite3.OperationalError):
                answer(path, "tester")
            require(
                journal.exists(), tr("Your connection is allowed to write. Open it read-only, with mode=ro.")
            )


def failed_calls(messages: list[Any]) -> list[tuple[str, dict[str, Any], str]]:
    errors = {m.tool_call_id: m.text for m in messages if m.type == "tool" and m.status == "error"}
    return [
        (request["name"], request["args"], errors[request["id"]])
        for message in messages
        for request in getattr(message, "tool_calls", [])
        if request["id"] in errors
    ]


@exercise(
    "11_failed_calls",
    failed_calls,
    idea="A call has the name and arguments, and its result has the status and text. What links the two "
    "when their order differs?",
    hint="First map each failed result's tool_call_id to its text. "
    "Then loop over the tool_calls of every reply.",
)
def _failed_calls(answer: Any, rng: Random) -> None:
    calls = [call("get_weather", city=f"{town} {rng.randint(10, 99)}") for town in ("Mill", "Port", "Bay")]
    calls.append(call("get_team_members", team=f"team {rng.randint(1, 99)}"))
    texts = [f"{word} {rng.randint(10, 99)}." for word in ("Reply", "Text", "Error", "Note")]
    for failing in ([1], [], [0, 2, 3]):
        results = [
            ToolMessage(
                text, name=c["name"], tool_call_id=c["id"], status="error" if n in failing else "success"
            )
            for n, (c, text) in enumerate(zip(calls, texts, strict=True))
        ]
        messages = [HumanMessage("Hello"), AIMessage("", tool_calls=calls[:3]), *results[2::-1]]
        messages += [AIMessage("", tool_calls=calls[3:]), results[3], AIMessage("Done.")]
        given = tr(
            "four calls in two rounds, the first three answered in reverse order; "
            "failing positions: {failing}",
            failing=failing,
        )
        with trying(given):
            expect(
                given,
                [(calls[n]["name"], calls[n]["args"], texts[n]) for n in failing],
                answer(messages),
                tr("Pair results with calls by id, and keep only the failures, in the order of the calls."),
            )


def salary_tool_for(user: str, salaries: dict[str, int], managers: dict[str, str]) -> BaseTool:
    @tool
    def get_salary(name: str) -> int:
        """Look up a person's salary."""
        allowed = name == user or managers.get(name) == user
        if not allowed or name not in salaries:
            raise ToolException("Not allowed.")
        return salaries[name]

    get_salary.handle_tool_error = True
    return get_salary


@exercise(
    "11_salary_tool",
    salary_tool_for,
    idea="The user's identity must not be an argument of the tool. Find the two cases that are allowed, "
    "and refuse all others in the same way.",
    hint="Follow my_salary_tool. The inner function can see `user`. Compare it with managers.get(name).",
)
def _salary_tool(answer: Any, rng: Random) -> None:
    head, lead, junior, peer = (f"{name} {rng.randint(10, 99)}" for name in ("Dan", "Cleo", "Finn", "Eva"))
    salaries = dict(zip([head, lead, junior, peer], rng.sample(range(1000, 9999), 4), strict=True))
    managers = {lead: head, peer: head, junior: lead}
    visible = {lead: {lead, junior}, head: {head, lead, peer}, junior: {junior}}
    tools = {}
    for user in visible:  # all are made before any is used, so that they cannot share one `user`
        with trying(f"salary_tool_for({user!r}, {salaries}, {managers})"):
            made = tools[user] = answer(user, dict(salaries), dict(managers))
        require(isinstance(made, BaseTool), tr("Return a tool: decorate the inner function with @tool."))
        expect(tr("the tool's name and arguments"), ("get_salary", ["name"]), (made.name, list(made.args)))
    for user, made in tools.items():
        for name in [*salaries, "Nobody"]:
            given = tr(
                "{user} asks about {name}; managers = {managers}", user=user, name=name, managers=managers
            )
            with trying(given):
                try:
                    message = made.invoke(call("get_salary", name=name))
                except ToolException:
                    require(
                        False,
                        tr("The ToolException was not handled. Set handle_tool_error = True on the tool."),
                    )
            got = (message.status, message.text)
            if name in visible[user]:
                expect(given, ("success", str(salaries[name])), got, tr("This user may see that salary."))
            else:
                expect(
                    given, ("error", "Not allowed."), got, tr("This request must be refused, as an error.")
                )


def expense_tool_for(user: str, path: Path) -> BaseTool:
    @tool
    def my_expenses(category: str) -> dict[str, Any]:
        """Summarise the user's expenses in one category: travel, meals or books. The total is in cents."""
        category = category.strip().lower()
        if category not in ("travel", "meals", "books"):
            raise ToolException("There is no such category. Choose travel, meals or books.")
        sql = "SELECT item, cents FROM expenses WHERE person = ? AND category = ? ORDER BY cents DESC"
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as db:
            rows = db.execute(sql, [user, category]).fetchall()
        largest = [item for item, _ in rows[:3]]
        return {"count": len(rows), "total": sum(cents for _, cents in rows), "largest": largest}

    my_expenses.handle_tool_error = True
    return my_expenses


@exercise(
    "11_expense_tool",
    expense_tool_for,
    idea="Decide what the model may choose, and what your code must set. Then handle three cases: some "
    "rows, no rows, and no such category. Remember which thread runs a tool.",
    hint="Give the inner tool only `category`, and open the connection inside it. Bind user and category, "
    "order by cents, and cut the list to three only after you have counted and added every row.",
)
def _expense_tool(answer: Any, rng: Random) -> None:
    user, prices = f"Kit O'Sample {rng.randint(10, 99)}", sorted(rng.sample(range(100, 9999), 6))
    rows = [(user, "travel", f"trip {n}", prices[n]) for n in (1, 4, 0, 2, 3)]
    rows += [
        (user, "meals", "lunch", prices[5]),
        ("Ada", "travel", "flight", 20000),
        ("Ada", "books", "map", 1),
    ]
    travel = {"count": 5, "total": sum(prices[:5]), "largest": ["trip 4", "trip 3", "trip 2"]}
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder, ThreadPoolExecutor(1) as thread:
        with closing(sqlite3.connect(path := Path(folder, "expenses.db"))) as db, db:
            db.execute("CREATE TABLE expenses (person TEXT, category TEXT, item TEXT, cents INTEGER)")
            db.executemany(
                "INSERT INTO expenses VALUES (?, ?, ?, ?)", [*rows, (UNQUOTABLE, "books", "pen", 7)]
            )
        with trying(f"expense_tool_for({user!r}, path)"):
            made = answer(user, path)
            require(isinstance(made, BaseTool), tr("Return a tool: decorate the inner function with @tool."))
        expect(
            tr("the tool's arguments"),
            ["category"],
            list(made.args),
            tr("The model chooses only the category."),
        )
        for category, wanted, why in [
            ("travel", travel, tr("Count and add all of this user's rows, and list the three largest.")),
            (
                " Meals ",
                {"count": 1, "total": prices[5], "largest": ["lunch"]},
                tr("Ignore case and spaces."),
            ),
            (
                "books",
                {"count": 0, "total": 0, "largest": []},
                tr("Having no expenses is a success, with a total of 0."),
            ),
            ("hotels", None, tr("An unknown category is an error that names the three real ones.")),
            ("x' or '1'='1", None, tr("An unknown category is an error that names the three real ones.")),
        ]:
            given = tr(
                "{user} asks about {category!r}, from another thread. The rows: {rows}",
                user=user,
                category=category,
                rows=rows,
            )
            with trying(given):
                try:
                    message = thread.submit(made.invoke, call(made.name, category=category)).result()
                except ToolException:
                    require(
                        False,
                        tr("The ToolException was not handled. Set handle_tool_error = True on the tool."),
                    )
                expect(given, "success" if wanted else "error", message.status, why)
                if wanted:
                    require(message.text.startswith('{"'), tr("Return a dictionary from the tool."))
                    expect(given, wanted, json.loads(message.text), why)
                else:
                    require(all(name in message.text.lower() for name in ("travel", "meals", "books")), why)
        with _needing_a_parameter(given := f"expense_tool_for({UNQUOTABLE!r}, path)"):
            message = answer(UNQUOTABLE, path).invoke(call(made.name, category="books"))
            require('"pen"' in message.text, tr(BIND))
