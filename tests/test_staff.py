import json
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import pytest
from mock_service import use

from course_utils import sample_rows
from course_utils.tools import get_team_members, staff


@pytest.fixture
def add(tmp_path, monkeypatch):
    """Adds people, each a name and a team, to a copy of the sample file."""
    path = tmp_path / "staff.jsonl"
    path.write_bytes(sample_rows.data_path("samples/staff.jsonl").read_bytes())
    monkeypatch.setattr(sample_rows, "data_path", lambda name: path)

    def append(*people):
        with path.open("a", encoding="utf-8") as file:
            for name, team in people:
                print(json.dumps({"name": name, "team": team, "role": "intern"}), file=file)

    return append


@pytest.mark.parametrize(
    "team",
    ["development", " The  Development Team ", "DEV", "development_team", "개발팀", "개발 팀", "개발부"]
    + ["Development Dept.", "developer", unicodedata.normalize("NFD", "개발팀")],
)
def test_team_names_work_as_written(team):
    assert use(get_team_members, team).text == (
        "The development team: Ada Example (team lead), Ben Sample (backend developer), "
        "Cleo Placeholder (frontend developer). Source: fictional sample directory."
    )


def test_korean_is_not_escaped():
    assert "홍길동" in use(get_team_members, "고객 지원팀").text


@pytest.mark.parametrize("team", ["design", "디자인팀"])
def test_a_team_with_nobody(team):
    message = use(get_team_members, team)
    assert message.status == "success" and message.text.startswith("Nobody is listed on the design team.")


@pytest.mark.parametrize(
    "team", ["markting", "sales and marketing", "x' OR '1'='1", "sales'; DROP TABLE staff; --"]
)
def test_an_unknown_team_is_not_an_empty_one(team):
    message = use(get_team_members, team)
    assert message.status == "error"
    assert "The teams are: design, development, marketing, sales, support." in message.text
    assert "Finn Fictional" in use(get_team_members, "sales").text


def test_added_rows_are_found_at_once_and_replace_nobody(add):
    assert "Nobody" in use(get_team_members, "design").text
    add(("Ada Example", "Design"), ("Ida", "디자인팀"), ("Jo", "R&D Team"))
    assert "team: Ada Example (intern), Ida (intern)." in use(get_team_members, "design").text
    assert "Ada Example (team lead)" in use(get_team_members, "development").text
    assert use(get_team_members, "r&d").text.startswith("The R&D Team team: Jo (intern).")
    assert "marketing, R&D Team, sales" in use(get_team_members, "legal").text


def test_each_team_is_found_as_it_was_typed(add):
    teams = [
        "C",
        "C++",
        "C#",
        "재무팀",
        "Team A",
        "Team B",
        "A/B tests",
        ".NET",
        "Team",
        "팀",
        "디자인팀",
        "🚀",
    ]
    add(*((f"P{number}", team) for number, team in enumerate(teams)))
    for number, team in enumerate(teams):
        assert use(get_team_members, team).text.startswith(f"The {team} team: P{number} (intern). Source")
        assert staff.team_name(team) == team  # lesson 11 looks this up in its own table
    others = ["the c++ team", "재무", "재무 팀", "team a", "the Team B"]
    assert [staff.team_name(team) for team in others] == ["C++", "재무팀", "재무팀", "Team A", "Team B"]
    assert use(get_team_members, "F#").status == "error"


@pytest.mark.parametrize("team", ["", " % ", "x" * 101, ["sales"]])
def test_bad_names_are_refused(team):
    assert use(get_team_members, team).status == "error"


def test_parallel_calls_agree():
    with ThreadPoolExecutor(8) as pool:
        (text,) = set(pool.map(lambda team: use(get_team_members, team).text, ["sales"] * 8))
    assert text.count("Finn Fictional") == 1


def test_a_long_list_says_that_it_is_cut(add):
    add(*((f"P{number}", "big") for number in range(25)))
    text = use(get_team_members, "big").text
    assert text.count("(intern)") == 20 and "and 5 more" in text
