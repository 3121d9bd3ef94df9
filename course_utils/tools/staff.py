"""`get_team_members`: one fixed, read-only query on a fictional staff directory in SQLite."""

import hashlib
import re
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

from langchain_core.tools import ToolException

from course_runtime.samples.keywords import folded

from ..errors import did_you_mean, shorten
from ..paths import scratch
from ..sample_rows import samples
from .base import course_tool

MAX_PEOPLE = 20
TEAMS = {"design", "development", "marketing", "sales", "support"}  # these exist even with nobody listed
OTHER_NAMES = {
    "dev": "development",
    "developer": "development",
    "developers": "development",
    "개발": "development",
    "마케팅": "marketing",
    "영업": "sales",
    "지원": "support",
    "고객지원": "support",
    "디자인": "design",
}
_creating = threading.Lock()


def staff_database() -> Path:
    """This kernel's copy of the directory, made on first use and after each edit of the sample file."""
    rows = [(row["name"], team_name(row["team"]), row["role"]) for row in samples("staff")]
    path = scratch(f"staff-{hashlib.sha256(ascii(rows).encode()).hexdigest()[:16]}.db")
    with _creating:
        if not path.exists():
            draft = path.with_suffix(".draft")
            draft.unlink(missing_ok=True)
            with closing(sqlite3.connect(draft)) as db, db:
                db.execute("CREATE TABLE staff (name TEXT, team TEXT, role TEXT)")  # names can repeat
                db.executemany("INSERT INTO staff VALUES (?, ?, ?)", rows)
            draft.replace(path)
    return path


def team_name(text: str) -> str:
    """' The Development Team ' and '개발팀' both become 'development'."""
    name = " ".join(re.findall(r"(?:[^\W_]|&)+", folded(text)))
    name = re.sub(r"^(the|our) |^team | (team|department|dept)$| ?(팀|부서|부)$", "", name)
    return OTHER_NAMES.get(name.replace(" ", ""), name)


@course_tool
def get_team_members(team: str) -> str:
    """List the people on a team of the company.

    Args:
        team: The name of the team.
    """
    if len(team) > 100 or not (name := team_name(team)):
        raise ToolException("Give the name of one team, in at most 100 characters.")
    try:
        with closing(sqlite3.connect(f"{staff_database().as_uri()}?mode=ro", uri=True)) as db:
            sql = "SELECT name, role FROM staff WHERE team = ? ORDER BY name"
            people = [f"{person} ({role})" for person, role in db.execute(sql, (name,))]
            teams = sorted(TEAMS.union(known for (known,) in db.execute("SELECT team FROM staff")))
    except sqlite3.Error as error:
        raise ToolException(f"The staff directory could not be read: {error}.") from None
    if name not in teams:
        advice = f"The teams are: {shorten(', '.join(teams), 500)}.{did_you_mean(name, teams)}"
        raise ToolException(f"There is no team called {name!r}. Ask for one team at a time. {advice}")
    if len(people) > MAX_PEOPLE:
        people[MAX_PEOPLE:] = [f"and {len(people) - MAX_PEOPLE} more"]
    if not people:
        return f"Nobody is listed on the {name} team. Source: fictional sample directory."
    return f"The {name} team: {', '.join(people)}. Source: fictional sample directory."
