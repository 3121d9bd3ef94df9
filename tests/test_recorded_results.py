"""A tool's result is part of the next request, so each tool must still give what the recordings hold."""

import json
import re

import pytest

from course_utils import call, session, tools
from course_utils.paths import SHIPPED

NAMES = ("arxiv_search", "calculator", "get_weather", "local_search", "web_search")


def recorded(name):
    """Each result of the course's own tool, by its arguments."""
    tool, found = getattr(tools, name), set()
    for path in (SHIPPED / "data/recordings").rglob("*.json"):
        for exchange in json.loads(path.read_text(encoding="utf-8"))["exchanges"]:
            request, calls = exchange["request"], []
            offered = [(each["name"], each["description"]) for each in request.get("tools", [])]
            for message in request["messages"] if (name, tool.description) in offered else []:
                calls = list(message.get("calls") or calls)
                if message["role"] == "tool" and (made := calls.pop(0))["name"] == name:
                    found.add((path, json.dumps(made["args"]), message["content"]))
    return found


def timeless(text):
    return re.sub(r"\d\d:\d\d local", "local", text)


@pytest.mark.parametrize("name", NAMES)
def test_results_are_as_recorded(name):
    # Lesson 16 makes a web_search of its own, which does not mark its pages as samples.
    cases = [case for case in recorded(name) if name != "web_search" or "sample page" in case[2]]
    assert cases
    for path, arguments, result in sorted(cases):
        session.select(path.stem, path.parent.name)
        assert timeless(getattr(tools, name).invoke(call(name, **json.loads(arguments))).text) == timeless(
            result
        )


@pytest.mark.parametrize(
    ("name", "query", "other"),
    [
        ("web_search", "height of Mount Everest in metres", "Eiffel"),
        ("local_search", "parking cost", "icket"),
    ],
)
def test_no_other_subject_follows_a_match_for_a_learners_own_query(name, query, other):
    session.select("09_web_search", session.SET)
    found = getattr(tools, name).invoke(query)
    assert "(sample" in found and other not in found
