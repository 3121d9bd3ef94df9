import sqlite3
from contextlib import closing

from langchain_core.tools import ToolException, tool


def query(path, sql, values=()):
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as db:
        return db.execute(sql, values).fetchall()


def puts_the_role_in_quotes(path, role):
    rows = query(path, f"SELECT name FROM staff WHERE role = '{role.strip().lower()}'")
    return sorted(name for (name,) in rows)


def quotes_the_role_with_repr(path, role):
    rows = query(path, f"SELECT name FROM staff WHERE role = {role.strip().lower()!r}")
    return sorted(name for (name,) in rows)


def filters_in_python(path, role):
    rows = query(path, "SELECT name, role FROM staff")
    return sorted(name for name, their_role in rows if their_role == role.strip().lower())


def hides_a_missing_file(path, role):
    return filters_in_python(path, role) if path.exists() else []


def says_who_does_not_exist(user, salaries, managers):
    @tool
    def get_salary(name: str) -> int:
        """Look up a person's salary."""
        if name not in salaries:
            raise ToolException("No such person.")
        if user not in (name, managers.get(name)):
            raise ToolException("Not allowed.")
        return salaries[name]

    get_salary.handle_tool_error = True
    return get_salary


def escapes_the_user(user, path):
    @tool
    def my_expenses(category: str) -> dict:
        """Summarise the user's expenses in one category."""
        category, person = category.strip().lower(), user.replace("'", "''")
        if category not in ("travel", "meals", "books"):
            raise ToolException("Choose travel, meals or books.")
        where = f"person = '{person}' AND category = '{category}'"
        rows = query(path, f"SELECT item, cents FROM expenses WHERE {where} ORDER BY cents DESC")
        largest = [item for item, _ in rows[:3]]
        return {"count": len(rows), "total": sum(cents for _, cents in rows), "largest": largest}

    my_expenses.handle_tool_error = True
    return my_expenses


WRONG = {
    "11_people_with_role": [
        (puts_the_role_in_quotes, "bound parameter"),
        (quotes_the_role_with_repr, "not an f-string"),
        ("?mode=ro", "", "read-only"),
        (".strip().lower()", "", "Ignore the case"),
        ("role = ?", "role LIKE ?", "wildcard"),
        ("mode=ro", "mode=rw", "allowed to write"),
        (hides_a_missing_file, "not an empty list"),
    ],
    "11_failed_calls": [
        (' and m.status == "error"', "", "only the failures"),
        ('"tool_calls", [])', '"tool_calls", [])[::-1]', "order of the calls"),
    ],
    "11_salary_tool": [
        ("managers.get(name) == user", "managers.get(user) == name", "must be refused"),
        ("name == user or ", "", "may see that salary"),
        ('raise ToolException("Not allowed.")', 'return "Not allowed."', "as an error"),
        (says_who_does_not_exist, "must be refused"),
    ],
    "11_expense_tool": [
        ("cents DESC", "cents DESC LIMIT 3", "Count and add all"),
        (escapes_the_user, "not an f-string"),
        ("for _, cents in rows)", "for _, cents in rows) or None", "a total of 0"),
        (" Choose travel, meals or books.", "", "names the three"),
    ],
}

RIGHT = {
    "11_people_with_role": [
        ('?", [role.strip().lower()]', 'lower(trim(:role)) ORDER BY name", {"role": role}'),
        ('?", [role.strip().lower()]', '? COLLATE NOCASE", [role.strip()]'),
        filters_in_python,
    ],
    "11_failed_calls": [('m.status == "error"', 'm.status != "success"')],
    "11_salary_tool": [
        (" or name not in salaries", ""),
        ("return salaries[name]", "return str(salaries[name])"),
    ],
    "11_expense_tool": [
        ("my_expenses", "summarise"),
        ("cents DESC", "-cents"),
    ],
}
