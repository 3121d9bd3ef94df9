"""A Korean query, with its particles, finds the Korean sample that is about it, and no other subject."""

import re

import pytest

from course_runtime.samples import search
from course_runtime.wire import Request
from course_utils import read_markdown
from course_utils.paths import SHIPPED
from course_utils.sample_rows import samples
from course_utils.tools import local_search


def found(query):
    pages = search._pages(Request({}, {}, "key"), query, samples("pages"), 1)
    return [page["url"].removeprefix("https://example.org/") for page in pages]


@pytest.mark.parametrize(
    ("query", "page"),
    [
        ("에펠탑 높이", "ko-eiffel-tower"),
        ("에펠탑의 높이는 얼마인가요?", "ko-eiffel-tower"),
        ("에베레스트 산 높이", "ko-mount-everest"),
        ("제임스 웹 우주 망원경은 언제 발사되었나요?", "ko-james-webb-space-telescope"),
        ("서울 인구", "ko-seoul"),
        ("인셉션 감독", "ko-inception"),
        ("프롬프트 인젝션이 뭐야?", "ko-prompt-injection"),
        ("에베레스트산에 처음 오른 사람은 누구야", "ko-mount-everest"),
        ("에펠탑을 지은 사람", "ko-eiffel-tower"),
        ("첫 번째 에베레스트산에 오른 사람은 누구인가", "ko-mount-everest"),
        ("앨런 튜링이 죽은 해", "ko-alan-turing"),
        ("화성이 붉은 이유", "ko-mars"),
        ("Eiffel Tower height", "eiffel-tower"),
    ],
)
def test_a_page_is_found_in_the_language_of_the_query(query, page):
    assert found(query) == [page]


@pytest.mark.parametrize(
    "query",
    [
        "후지산 높이",
        "부산 인구",
        "남산타워의 높이는 얼마인가요?",
        "후지산에 처음 오른 사람",
        "목성이 붉은 이유",
        "서울 해물탕",
    ],
)
def test_another_subject_is_not_given_in_its_place(query):
    assert found(query) == []


@pytest.mark.parametrize(
    ("query", "fact"),
    [("티켓 가격은 얼마인가요?", "35달러"), ("주차 요금", "4달러"), ("워크숍 장소", "단풍실")],
)
def test_the_notes_answer_in_korean(query, fact):
    assert fact in local_search.invoke({"query": query})


def test_the_korean_shop_pages_have_the_sections_and_figures_of_the_english_ones():
    english, korean = (
        read_markdown(SHIPPED / "data/samples" / name) for name in ("shop_docs", "shop_docs_ko")
    )
    assert list(english) == list(korean)
    for name, text in english.items():
        assert text.count("\n## ") == korean[name].count("\n## "), name
        assert set(re.findall(r"\d+", text)) <= set(re.findall(r"\d+", korean[name])), name
