"""The sample services, as their real clients see them."""

import arxiv
import pytest
import requests
from langchain_tavily import TavilySearch

from course_utils import service
from course_utils.sample_rows import samples


def get(name, /, **params):
    return requests.get(service(name)["url"], params=params, timeout=10)


def search_arxiv(**options):
    client = arxiv.Client(page_size=3, delay_seconds=0, num_retries=0)
    client.query_url_format = service("arxiv")["url"] + "?{}"
    return list(client.results(arxiv.Search(**options)))


def test_tavily_prefers_the_language_of_the_query():
    tavily = TavilySearch(max_results=3, **service("tavily"))
    for query, page in [("LangGraph", "langgraph"), ("LangGraph란?", "ko-langgraph")]:
        assert tavily.invoke(query)["results"][0]["url"] == f"https://example.org/{page}"


@pytest.mark.parametrize(
    ("key", "tavily", "google"),
    [("refused-key", 401, 400), ("busy-key", 429, 429), ("spent-key", 432, 429), ("broken-key", 500, 500)],
)
def test_keys_bring_errors_on_cue(key, tavily, google):
    result = TavilySearch(**service("tavily") | {"tavily_api_key": key}).invoke("Mars")
    assert str(result["error"]).startswith(f"Error {tavily}: ")
    response = get("google", key=key, cx="sample", q="Mars")
    assert response.status_code == response.json()["error"]["code"] == google


def test_google_has_items_only_when_something_matches():
    (item,) = get("google", key="k", cx="c", q="planet Mars", num=1).json()["items"]
    assert item["link"] == "https://example.org/mars" and item["title"] and "Phobos" in item["snippet"]
    assert "items" not in get("google", key="k", cx="c", q="zzyzx").json()
    assert get("google", key="k", q="Mars").status_code == 400


def test_the_arxiv_client_reads_every_paper_across_pages():
    wanted = samples("papers")
    found = search_arxiv(id_list=[paper["id"] for paper in wanted])
    assert [(p.get_short_id(), p.title, [a.name for a in p.authors]) for p in found] == [
        (p["id"] + "v1", p["title"], p["authors"]) for p in wanted
    ]
    assert all(p.summary.startswith("(Sample summary") and p.pdf_url for p in found)


def test_arxiv_tells_an_unknown_id_from_a_malformed_one():
    assert search_arxiv(id_list=["0000.0000"]) == []
    with pytest.raises(arxiv.HTTPError, match="HTTP 400"):
        search_arxiv(id_list=["abc"])


def test_arxiv_sorts_by_date_when_asked():
    found = search_arxiv(query="all:language", sort_by=arxiv.SortCriterion.SubmittedDate)
    dates = [paper.published for paper in found]
    assert len(dates) > 5 and dates == sorted(dates, reverse=True)


def test_geocoding_matches_two_letters_only_exactly():
    assert "results" not in get("geocoding", name="Se").json()
    assert [get("geocoding", name=n).json()["results"][0]["name"] for n in ("Seo", "서울")] == ["Seoul"] * 2


@pytest.mark.parametrize(
    "params", [{}, {"latitude": 91, "longitude": 0}, {"latitude": 0, "longitude": 0, "timezone": "Nowhere"}]
)
def test_forecast_errors_have_open_meteos_shape(params):
    response = get("weather", **params)
    assert response.status_code == 400 and response.json()["error"] is True and response.json()["reason"]
