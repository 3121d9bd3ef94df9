"""`get_team_members`: one fixed, read-only query on a fictional staff directory in SQLite."""

import re
import sqlite3
from contextlib import closing

from langchain_core.tools import ToolException

from course_runtime.samples.keywords import folded

from ..errors import did_you_mean, shorten
from ..sample_rows import samples
from .base import course_tool

MAX_PEOPLE = 20
TEAMS = ["design", "development", "marketing", "sales", "support"]  # these exist even with nobody listed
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


def directory() -> sqlite3.Connection:
    """A read-only database of the people who are in the sample file now."""
    rows = [(row["name"], team_key(row["team"]), row["role"]) for row in samples("staff")]
    db = sqlite3.connect(":memory:")
    db.execute("CREATE TABLE staff (name TEXT, team TEXT, role TEXT)")
    db.executemany("INSERT INTO staff VALUES (?, ?, ?)", rows)
    db.execute("PRAGMA query_only = ON")
    return db


def all_teams() -> list[str]:
    return list(dict.fromkeys([*(row["team"] for row in samples("staff")), *TEAMS]))


def team_key(text: str) -> str:
    """What the ways to write one team have in common. Signs stay, because C++ is not C#."""
    name = " ".join(re.split(r"[\s_-]+", folded(text))).strip(" .,?!'\"")
    name = re.sub(r"^(the |our )?(team )?| (team|department|dept)$|(?<=.)(팀|부서|부)$", "", name).strip()
    return OTHER_NAMES.get(name.replace(" ", ""), name)


def team_name(text: str) -> str:
    """The team as the directory spells it: ' The Development Team ' and '개발팀' are 'development'."""
    same = [team for team in all_teams() if team_key(team) == team_key(text)]
    exact = [team for team in same if folded(team) == folded(text)]
    return (exact or same or [text.strip()])[0]


@course_tool
def get_team_members(team: str) -> str:
    """List the people on a team of the company.

    Args:
        team: The name of the team.
    """
    if not 0 < len(team.strip()) <= 100:
        raise ToolException("Give the name of one team, in at most 100 characters.")
    name, teams = team_name(team), sorted(all_teams(), key=folded)
    if name not in teams:
        advice = f"The teams are: {shorten(', '.join(teams), 500)}.{did_you_mean(team_key(name), teams)}"
        raise ToolException(f"There is no team called {name!r}. Ask for one team at a time. {advice}")
    with closing(directory()) as db:
        rows = db.execute("SELECT name, role FROM staff WHERE team = ? ORDER BY name", [team_key(name)])
        people = [f"{person} ({role})" for person, role in rows]
    if len(people) > MAX_PEOPLE:
        people[MAX_PEOPLE:] = [f"and {len(people) - MAX_PEOPLE} more"]
    if not people:
        return f"Nobody is listed on the {name} team. Source: fictional sample directory."
    return f"The {name} team: {', '.join(people)}. Source: fictional sample directory."
