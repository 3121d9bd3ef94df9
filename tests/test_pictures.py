from pathlib import Path
from xml.etree import ElementTree

import pytest
from langgraph.graph import START, MessagesState, StateGraph

from course_runtime.files import write_whole
from course_utils import CourseError, language, pictures
from course_utils.paths import MANIFEST, SHIPPED

DIAGRAMS = sorted(path.stem for path in SHIPPED.glob("data/diagrams/*.dot"))


def texts(picture):
    svg = ElementTree.fromstring(picture["image/svg+xml"])
    return [each.text for each in svg.iter("{http://www.w3.org/2000/svg}text")]


@pytest.mark.parametrize("name", ["날씨 조회", "<b>a</b>", 'a "b" &amp; c', r"a\nb"])
def test_a_name_is_drawn_as_it_is_written(name):
    builder = StateGraph(MessagesState).add_node(name, lambda state: {})
    builder.add_conditional_edges(START, lambda state: "네 & <아니요>", {"네 & <아니요>": name})
    drawn = texts(pictures.of_graph(builder.compile().get_graph()))
    assert name in drawn and "네 & <아니요>" in drawn


@pytest.mark.parametrize("name", DIAGRAMS)
def test_a_diagram_is_drawn_and_described_in_each_language(name):
    english = pictures.of_diagram(name)
    with language.speaking("ko"):
        korean = pictures.of_diagram(name)
    assert len(english["text/plain"]) > 80 and english["text/plain"] != korean["text/plain"]
    assert texts(english) != texts(korean)
    assert korean["image/png"].startswith(b"\x89PNG") and 'fill="white"' not in korean["image/svg+xml"]


def test_a_wrong_name_or_file_is_named():
    with pytest.raises(CourseError, match="call_sequence"):
        pictures.of_diagram("call_sequense")
    write_whole(Path(MANIFEST), "{}")
    write_whole(Path("data/diagrams/mine.dot"), "digraph { a -> }")
    with pytest.raises(CourseError, match="mine.dot is not a graph"):
        pictures.of_diagram("mine")
