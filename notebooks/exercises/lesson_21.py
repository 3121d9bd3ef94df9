"""Exercises of lesson 21: retrieval."""

import math
import re
from collections.abc import Callable
from random import Random
from typing import Any

from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from langchain_core.tools import BaseTool, tool
from langchain_core.vectorstores import InMemoryVectorStore

from course_utils.exercises.checker import exercise, expect, require, trying
from course_utils.language import tr
from course_utils.scripted import call


def mean_reciprocal_rank(search: Callable[[str], list[Document]], cases: list[dict[str, Any]]) -> float:
    scores = []
    for case in cases:
        if case["source"] is not None:
            found = [chunk.metadata["source"] for chunk in search(case["question"])]
            scores.append(1 / (found.index(case["source"]) + 1) if case["source"] in found else 0)
    return sum(scores) / len(scores)


@exercise(
    "21_mean_reciprocal_rank",
    mean_reciprocal_rank,
    idea="Score one question first: at which position, counted from 1, does its source first appear? Then "
    "decide which questions belong in the mean. Include a miss, and skip a question with no source.",
    hint='For each case with a source, list chunk.metadata["source"] for the chunks that search returns. '
    "The score is 1 / (found.index(source) + 1), or 0 if the source is not in the list.",
)
def _mean_reciprocal_rank(answer: Any, rng: Random) -> None:
    right, other = (f"page{number}.md#Cost" for number in rng.sample(range(100), 2))
    rank = rng.randint(4, 7)
    results = {
        "first": [right, other],
        "later": [other] * (rank - 1) + [right],
        "twice": [other, right, right],
        "missed": [other],
        "empty": [],
        "no answer": [other],
    }

    def search(question: str) -> list[Document]:
        return [Document("Some text.", metadata={"source": source}) for source in results[question]]

    for questions, mean, why in [
        (["first"], 1, tr("First place scores 1.")),
        (["later"], 1 / rank, tr("Place {rank} scores 1/{rank}.", rank=rank)),
        (["twice"], 1 / 2, tr("Only the first chunk with the right source counts.")),
        (
            ["first", "later", "missed", "empty"],
            (1 + 1 / rank) / 4,
            tr("A miss scores 0, and is in the mean."),
        ),
        (["first", "no answer"], 1, tr("Skip a case whose source is None.")),
    ]:
        cases = [{"question": each, "source": None if each == "no answer" else right} for each in questions]
        given = tr(
            "{cases}, and a search that finds {value}",
            cases=cases,
            value={each: results[each] for each in questions},
        )
        with trying(given):
            got = answer(search, cases)
            if not (isinstance(got, int | float) and math.isclose(got, mean)):
                expect(given, mean, got, why)


def invented_sources(messages: list[BaseMessage]) -> set[str]:
    results = "\n".join(message.text for message in messages if isinstance(message, ToolMessage))
    cited = re.findall(r"\[(.+?)\]", messages[-1].text)
    return {source for source in cited if f"[{source}]" not in results}


@exercise(
    "21_invented_sources",
    invented_sources,
    idea="Collect two things: what the last message cites, and what the tool gave. Only a tool's result is "
    "evidence, and the whole source must match.",
    hint=r'Find the citations with re.findall(r"\[(.+?)\]", messages[-1].text). Keep those for which '
    'f"[{source}]" is in the text of no ToolMessage.',
)
def _invented_sources(answer: Any, rng: Random) -> None:
    a, b, c, asked, made_up = (f"page{number}.md" for number in rng.sample(range(100, 999), 5))
    two = [f"[{a}#Time limit] 30 days.\n[{b}#주차] Free.", f"[{c}#Cost] $4."]
    cases: list[tuple[list[str], list[str], set[str], str]] = [
        (two, [f"{c}#Cost"], set(), tr("The last search gave this source.")),
        (two, [f"{a}#Time limit", f"{b}#주차"], set(), tr("An earlier search gave both of these sources.")),
        (
            two,
            [f"{c}#Cost", f"{made_up}#Sales tax"],
            {f"{made_up}#Sales tax"},
            tr("No search gave the second."),
        ),
        (two, [f"{a}#Time"], {f"{a}#Time"}, tr("A part of a longer source does not count.")),
        (two, [asked], {asked}, tr("Only the user named this source. No tool gave it.")),
        ([], [a, b], {a, b}, tr("With no search, every citation is invented.")),
        (two, [], set(), tr("This answer cites nothing.")),
    ]
    for results, cited, invented, why in cases:
        messages: list[BaseMessage] = [HumanMessage(f"What does [{asked}] say?")]
        for result in results:
            made = call("search_docs", query="rules")
            messages += [AIMessage("", tool_calls=[made]), ToolMessage(result, tool_call_id=made["id"])]
        messages.append(AIMessage("It says so" + "".join(f" [{source}]" for source in cited) + "."))
        given = str([f"{message.type}: {message.text}" for message in messages if message.text])
        with trying(given):
            got = answer(messages)
            require(
                isinstance(got, set | frozenset), tr("Return a set, not a {name}.", name=type(got).__name__)
            )
            expect(given, invented, got, why)


def customer_search(store: InMemoryVectorStore) -> BaseTool:
    def is_public(chunk: Document) -> bool:
        return chunk.metadata.get("audience") == "public"

    @tool
    def search_docs(query: str) -> str:
        """Search the shop's help pages."""
        found = store.similarity_search_with_score(query, k=3, filter=is_public)
        lines = [f"[{each.metadata['source']}] {each.page_content}" for each, score in found if score >= 0.3]
        return "\n".join(lines) or "Nothing found."

    return search_docs


class _Scores(Embeddings):
    """Scripted vectors: each chunk has the given similarity to the query, and none to any other query."""

    def __init__(self, query: str, scores: dict[str, float]) -> None:
        self.query, self.scores = query, scores

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return [[self.scores[text], math.sqrt(1 - self.scores[text] ** 2), 0] for text in texts]

    def embed_query(self, text: str) -> list[float]:
        return [1, 0, 0] if text == self.query else [0, 0, 1]


@exercise(
    "21_customer_search",
    customer_search,
    idea="For the first search, work out which three chunks the store returns, and what happens to them "
    "next. For the second, compare the metadata of the leaked note with that of the other notes.",
    hint="Filter before the best three are chosen: similarity_search_with_score takes filter=, a function "
    'from a Document to True or False. Allow only metadata.get("audience") == "public".',
)
def _customer_search(answer: Any, rng: Random) -> None:
    query = f"product {rng.randint(100, 999)}"
    cases: list[tuple[list[float], list[str | None], str]] = [
        (
            [0.8, 0.7, 0.6, 0.5],
            [],
            tr("Return the three nearest public chunks, best first, one on each line."),
        ),
        ([0.8, 0.31, 0.29], [], tr("Drop chunks with scores below 0.3, and no others.")),
        ([0.1], [], tr('With no chunk left, return "Nothing found."')),
        ([0.8], ["staff"], tr("A customer must not see a staff note.")),
        ([0.8], [None], tr("A chunk with no audience is not public.")),
        ([0.8], ["managers"], tr('Only the audience "public" is allowed.')),
        ([0.8, 0.7, 0.6], ["staff"] * 1200, tr("Nearer internal notes must not push out the public chunks.")),
    ]
    for public, hidden, why in cases:
        numbers = rng.sample(range(100, 999), len(public))
        scores = {f"Help page {number}.": score for number, score in zip(numbers, public, strict=True)}
        lines = [f"[help.md] {text}" for text, score in scores.items() if score >= 0.3][:3]
        chunks = [Document(text, metadata={"source": "help.md", "audience": "public"}) for text in scores]
        for audience in hidden:
            label = {"audience": audience} if audience else {}
            chunks.append(Document("Internal note.", metadata={"source": "notes.md", **label}))
        rng.shuffle(chunks)
        store = InMemoryVectorStore.from_documents(chunks, _Scores(query, scores | {"Internal note.": 0.9}))
        given = tr("a store of public chunks that score {public}", public=public)
        if hidden:
            given = tr(
                "a store of public chunks that score {public}, and {count} with audience {audience!r} at 0.9",
                public=public,
                count=len(hidden),
                audience=hidden[0],
            )
        with trying(given):
            made = answer(store)
            require(isinstance(made, BaseTool), tr("Return the tool itself: a function with @tool above it."))
            expect(given, "\n".join(lines) or "Nothing found.", made.invoke({"query": query}), why)
