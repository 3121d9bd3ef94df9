"""Lesson 10: research papers from arXiv."""

import re
from collections.abc import Callable, Iterator
from random import Random
from typing import Any
from unittest.mock import patch

import arxiv
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.tools import BaseTool, ToolException, tool

from course_utils.exercises.checker import Wrong, exercise, expect, require, trying
from course_utils.language import tr
from course_utils.scripted import call
from course_utils.tools import papers


def _ids(rng: Random, count: int) -> list[str]:
    """Different ids, in sorted order on every draw."""
    return [f"23{month:02}.{rng.randint(1, 20000):05}" for month in range(1, count + 1)]


def make_search(query: str, limit: int) -> arxiv.Search:
    if ids := papers.find_ids(query):
        return arxiv.Search(id_list=ids, max_results=len(ids))
    return arxiv.Search(query, max_results=limit, sort_by=arxiv.SortCriterion.SubmittedDate)


@exercise(
    "10_make_search",
    make_search,
    idea="There are two kinds of search, and the query decides which one. Look at how arxiv_search chooses.",
    hint="papers.find_ids(query) is empty for keywords. arxiv.Search takes query, id_list, max_results "
    "and sort_by.",
)
def _make_search(answer: Any, rng: Random) -> None:
    first, second = _ids(rng, 2)
    for query, limit, ids in [
        (first, 5, [first]),
        (f"compare arXiv:{second}v2 with https://arxiv.org/abs/{first}", 1, [first, f"{second}v2"]),
        ("see hep-th/9711200", 3, ["hep-th/9711200"]),
        (f"tool use {rng.randint(10, 99)}", 2, []),
        (f"small agents {rng.randint(10, 99)}", rng.randint(11, 19), []),
    ]:
        ran = Wrong(tr("Return the Search without running it: no Client is needed."))
        given = f"make_search({query!r}, {limit})"
        with trying(given), patch.object(arxiv.Client, "results", side_effect=ran):
            search = answer(query, limit)
            require(isinstance(search, arxiv.Search), tr("Return an arxiv.Search, without running it."))
            expect(
                given,
                ids,
                sorted(search.id_list),
                tr("id_list must hold exactly the ids that find_ids gives."),
            )
            expect(
                given,
                "" if ids else query,
                search.query or "",
                tr("Give keywords only when there are no ids."),
            )
            expect(
                given,
                len(ids) or limit,
                search.max_results,
                tr("max_results is one for each id, or the limit."),
            )
            if not ids:
                order = (search.sort_by.value, search.sort_order.value)
                expect(given, ("submittedDate", "descending"), order, tr("Put the newest submissions first."))


def invented_ids(messages: list[Any]) -> list[str]:
    def ids_in(text: str) -> set[str]:
        return {re.sub(r"v\d+$", "", id) for id in papers.find_ids(text)}

    results = [m.text for m in messages if m.type == "tool" and m.status == "success"]
    return sorted(ids_in(messages[-1].text) - ids_in(" ".join(results)))


@exercise(
    "10_invented_ids",
    invented_ids,
    idea="Compare two groups of ids: those that the answer cites, and those that the tools really "
    "returned. First put both in the same format.",
    hint=r'Make two sets of ids and subtract one from the other. re.sub(r"v\d+$", "", id) removes a version.',
)
def _invented_ids(answer: Any, rng: Random) -> None:
    many = _ids(rng, 12)
    first, second, asked, failed, made_up, guessed = many[:6]
    messages: list[Any] = [HumanMessage(f"What came after {asked} and {second}?")]
    for status, text in [
        ("success", f"[arXiv:{first}] A paper"),
        ("error", f"arXiv has no paper with the id {failed} or {second}v9."),
        ("success", f"[arXiv:{second}v1] Another paper"),
    ]:
        request = call("arxiv_search", query=guessed)
        messages += [
            AIMessage(f"It may be {guessed}." if status == "error" else "", tool_calls=[request]),
            ToolMessage(text, tool_call_id=request["id"], status=status),
        ]
    trace = "; ".join(f"{getattr(m, 'status', m.type)}: {m.text}" for m in messages if m.text)
    unseen = many[2:]  # so many that a set is not in sorted order by chance
    for text, wanted, why in [
        ("I found nothing.", [], tr("Only the last message's ids count as cited.")),
        (f"See {first} and {made_up}.", [made_up], tr("Compare the answer with every tool result.")),
        (f"See {second}.", [], tr("Ignore versions in results. One successful result is enough.")),
        (f"See {first}v12 and {made_up}v2.", [made_up], tr("Ignore versions in the answer.")),
        (f"See {asked}.", [asked], tr("An id in the question was not retrieved.")),
        (f"See {failed}.", [failed], tr("An id in an error message was not retrieved.")),
        (f"See {guessed}.", [guessed], tr("An id that only the model wrote was not retrieved.")),
        (
            "See hep-th/9711200v3.",
            ["hep-th/9711200"],
            tr("Ids in the old style count too: use papers.find_ids."),
        ),
        (", ".join([f"{made_up}v2", *unseen[1::2], *unseen[::2]]), unseen, tr("Give each id once, sorted.")),
    ]:
        with trying(given := tr("answer: {text} Before it: {trace}", text=text, trace=trace)):
            expect(given, wanted, answer([*messages, AIMessage(text)]), why)


def cached_search(download: Callable[[str, int], Iterator[str]]) -> BaseTool:
    cache: dict[tuple[str, int], list[str]] = {}

    @tool
    def find_titles(topic: str, year: int) -> str:
        """List the papers of one year on a topic."""
        key = (topic, year)
        if key not in cache:
            try:
                # A generator does its work when it is read, and it can be read only once.
                cache[key] = list(download(topic, year))
            except ConnectionError:
                raise ToolException("The search failed. Try again.") from None
        return "\n".join(cache[key]) or "No papers match."

    find_titles.handle_tool_error = True
    return find_titles


@exercise(
    "10_cached_search",
    cached_search,
    idea="Both faults have one cause. What does `download` return, and on which line does its body "
    "really run?",
    hint="A generator runs only when it is read, and is empty after that. Read it into a list inside the "
    "`try` block, and keep the list.",
)
def _cached_search(answer: Any, rng: Random) -> None:
    year, number = rng.randint(2015, 2024), rng.randint(100, 999)
    downloads: list[tuple[str, int]] = []

    def titles(topic: str, year: int) -> list[str]:
        return [] if topic == "volcanoes" else [f"Paper {number + n} on {topic}, {year}" for n in range(2)]

    def download(topic: str, year: int) -> Iterator[str]:
        downloads.append((topic, year))
        if topic == "memory" and downloads.count((topic, year)) == 1:
            raise ConnectionError("No answer")
        yield from titles(topic, year)

    with trying("cached_search(download)"):
        made = answer(download)
        require(isinstance(made, BaseTool), tr("Return a tool: decorate the inner function with @tool."))
    expect(
        tr("the tool's name and arguments"), ("find_titles", ["topic", "year"]), (made.name, list(made.args))
    )
    asked = []
    for topic, when, status, count, why in [
        ("agents", year, "success", 1, tr("Return the titles that download gives.")),
        ("agents", year + 1, "success", 1, tr("Another year is another search.")),
        ("vision", year, "success", 1, tr("Another topic is another search.")),
        (
            "agents",
            year,
            "success",
            1,
            tr(
                "A generator can be read only once. A repeated search needs the same titles, and no download."
            ),
        ),
        ("memory", year, "error", 1, tr("A failed download is an error.")),
        ("memory", year, "success", 2, tr("After a failure, the next call must download again.")),
        ("volcanoes", year, "success", 1, tr("Finding nothing is a success.")),
        (
            "volcanoes",
            year,
            "success",
            1,
            tr("A search that found nothing also succeeded. Download it only once."),
        ),
    ]:
        asked.append((topic, when))
        given = tr("the last of the searches {asked}; the first download of 'memory' fails", asked=asked)
        with trying(given):
            try:
                message = made.invoke(call("find_titles", topic=topic, year=when))
            except (ToolException, ConnectionError):
                raise Wrong(
                    tr("The exception was not handled. Raise ToolException, and set handle_tool_error.")
                ) from None
        got = {"status": message.status, "downloads": downloads.count((topic, when))}
        expect(given, {"status": status, "downloads": count}, got, why)
        if status == "success":
            expect(given, "\n".join(titles(topic, when)) or "No papers match.", message.text, why)
