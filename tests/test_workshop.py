"""The lessons as a book, and the teacher's pages that must agree with them."""

import re
from pathlib import Path

import pytest

from course_cli import index, notebooks

ROOT = Path(__file__).resolve().parent.parent
LESSONS = {path.stem[:2]: notebooks.read(path) for path in notebooks.of_the_course(ROOT)}
GUIDE = (ROOT / "docs/instructors.md").read_text(encoding="utf-8")
IDIOMS = re.compile(
    r"\b(mend(s|ed|ing)?|on cue|afresh|cloakroom|is content|its fronts|that may pass|time-outs?|set-up)\b",
    re.I,
)
DAYS = ["One day", "A second day", "A third day"]
each_lesson = pytest.mark.parametrize("number", LESSONS)


def prose(number):
    return "\n\n".join(cell.source for cell in LESSONS[number].cells if cell.cell_type == "markdown")


def section(text, heading):
    return re.search(rf"^{heading}\n(.*?)(?=^#{{1,{heading.count('#')}}} |\Z)", text, re.M | re.S)[1]


def linked(text):
    return re.findall(r"(\d\d)_\w+\.ipynb", text)


def minutes(number):
    return int(re.search(r"About (\d+) minutes", prose(number))[1])


def builds_on(number):
    return linked("".join(re.findall(r"\*\*Builds on:\*\*.*", prose(number))))


def assert_in_order(lessons, known=()):
    for place, number in enumerate(lessons):
        assert set(builds_on(number)) <= {*known, *lessons[:place]}, f"lesson {number} comes too early"


@each_lesson
def test_a_lesson_builds_on_earlier_ones(number):
    assert number == "00" or "00" <= max(builds_on(number)) < number


@each_lesson
def test_a_lesson_ends_with_links_to_documentation(number):
    assert 2 <= section(prose(number), "## Learn more").count("](https://") <= 3


def test_the_diagrams_are_saved_in_their_lessons():
    drawn = {}
    for number, notebook in LESSONS.items():
        for cell in notebook.cells:
            if name := notebooks.notes(cell).get("diagram"):
                assert {"image/svg+xml", "image/png"} <= cell.outputs[0].data.keys()
                points = int(re.search(r'width="(\d+)pt"', cell.outputs[0].data["image/svg+xml"])[1])
                assert points <= 555, f"JupyterLab cuts {name} off in a window of 1,200 pixels"
                drawn[number] = name
    assert {"00", "03", "13", "14", "15", "16", "21", "26"} <= drawn.keys()
    assert set(drawn.values()) == {path.stem for path in ROOT.glob("data/diagrams/*.dot")}


def test_lessons_docs_and_messages_avoid_known_idioms():
    files = [*ROOT.glob("docs/*.md"), *ROOT.glob("data/translations/*/*/*.po"), ROOT / "README.md"]
    assert {path.name: found for path in files if (found := IDIOMS.findall(path.read_text("utf-8")))} == {}


@pytest.mark.parametrize("name", ["90 minutes", "Half a day", *DAYS])
def test_an_agenda_adds_up_and_gives_each_lesson_its_own_minutes(name):
    agenda = section(GUIDE, f"### {name}")
    rows = re.findall(r"^\| (\d+):(\d\d) \| (\d*) ?\| (.*) \|", agenda, re.M)
    starts = [int(hour) * 60 + int(minute) for hour, minute, _, _ in rows]
    assert len(rows) > 3 and rows[-1][3] == "End"
    for (_, _, length, what), start, following in zip(rows, starts, starts[1:], strict=False):
        assert start + int(length) == following, what
        assert [minutes(number) for number in linked(what)] in ([], [int(length)]), what
    earlier = DAYS[: DAYS.index(name)] if name in DAYS else []
    assert_in_order(linked(agenda), linked("".join(section(GUIDE, f"### {day}") for day in earlier)))


def test_a_track_holds_all_that_its_lessons_build_on():
    tracks = re.findall(r"^\| [^|]+ \| ([\d, ]+) \| (\d+) h ?(\d*)", section(GUIDE, "## Tracks"), re.M)
    assert len(tracks) == 4
    for listed, hours, rest in tracks:
        assert_in_order(lessons := listed.split(", "))
        assert sum(map(minutes, lessons)) == int(hours) * 60 + int(rest or 0)


@each_lesson
def test_a_lesson_has_its_notes_for_the_readme_and_the_workshop_kit(number):
    notes = LESSONS[number].metadata["course"]
    assert [key for key in index.NOTES if not notes.get(key)] == []
    assert notes["question"].endswith("?") and len(notes["answer"]) >= 80
