"""`arxiv_search`: papers by id or by keywords, through `arxiv.Client`, within arXiv's rules."""

import re
import threading
import time
from datetime import date
from types import SimpleNamespace
from xml.etree import ElementTree

import arxiv
from langchain_core.tools import ToolException

from course_runtime.turns import turn

from ..errors import shorten
from ..services import service
from ..settings import live_services
from .base import course_tool
from .fetch import fetch, not_its_data

MAX_RESULTS = 2
MAX_IDS = 5
GAP = 3.0  # seconds that arXiv asks for between requests, from all of your programs together

# 1706.03762 since 2007, and hep-th/9711200 or math.GT/0309136 before; either may end in a version.
ID = re.compile(
    r"(?<!\d)(?:(\d\d(?:0[1-9]|1[0-2])\.\d{4,5})|([a-z][a-z-]+)(?:\.[a-z]{2})?(/\d{7}))(v\d+)?(?![a-z\d])",
    re.ASCII,
)
MEANT_AS_ID = re.compile(r"arxiv:|arxiv\.org/|\b\d{4}\.\d|^\d+\.[\d.v]+$|^[a-z.-]+/\d+$")

lock = threading.Lock()
cache: dict[tuple[str, str, date], list[arxiv.Result]] = {}


def is_feed(body: bytes) -> bool:
    """The client reads a web page as "no results", and skips a paper that has no id."""
    try:
        root = ElementTree.fromstring(body)
    except (ElementTree.ParseError, LookupError, ValueError):  # the last two: an unusable encoding
        return False
    ids = [entry.find("{*}id") for entry in root.findall("{*}entry")]
    return None not in [root.find("{*}totalResults"), *ids]


class PoliteSession:
    """Stands in for the client's own session, which has no timeout and knows nothing of other kernels."""

    def get(self, url: str, headers: dict[str, str]) -> SimpleNamespace:
        if live_services():
            with turn():  # other kernels take turns too, and on a hub so does the whole class
                time.sleep(GAP)  # another kernel's request may have ended just now
                body = fetch("arXiv", url, pause=GAP, headers=headers)
        else:
            body = fetch("arXiv", url, pause=0, headers=headers)
        if not is_feed(body):
            raise not_its_data("arXiv", body)
        return SimpleNamespace(status_code=200, content=body)


def find_ids(text: str) -> list[str]:
    """The arXiv ids in a text, however they were pasted."""
    return list(dict.fromkeys("".join(parts) for parts in ID.findall(text.lower())))


def find_papers(search: arxiv.Search) -> list[arxiv.Result]:
    client = arxiv.Client(page_size=search.max_results or MAX_RESULTS, delay_seconds=0, num_retries=0)
    client.query_url_format = service("arxiv")["url"] + "?{}"
    client._session = PoliteSession()  # type: ignore[assignment]
    key = (client.query_url_format, repr(search), date.today())  # arXiv's listings change once a day
    with lock:  # parallel tool calls take turns
        try:
            if key not in cache or not live_services():
                cache[key] = list(client.results(search))
        except TimeoutError:
            raise ToolException("Other notebooks on this machine are using arXiv. Try again later.") from None
        except (arxiv.ArxivError, AttributeError, TypeError, ValueError):  # a garbled field, or a lost page
            raise ToolException("arXiv sent an incomplete list of papers.") from None
        return cache[key]


def bare(id: str) -> str:
    return re.sub(r"v\d+$", "", id)


def describe(paper: arxiv.Result, asked_for: list[str]) -> str:
    id = paper.get_short_id() if paper.get_short_id() in asked_for else bare(paper.get_short_id())
    authors = "".join(a.name for a in paper.authors[:1]) + (" et al." if len(paper.authors) > 1 else "")
    heading = f"[arXiv:{id}] {shorten(paper.title, 250)} ({shorten(authors, 80)}, {paper.published.year})"
    return f"{heading}\n{shorten(' '.join(paper.summary.split()), 1200)}"


@course_tool
def arxiv_search(query: str) -> str:
    """Find research papers on arXiv.

    Args:
        query: Keywords, or an arXiv id.
    """
    query = query.strip()
    if len(query) > 300 or not (words := re.findall(r"\w+", query.lower())):
        raise ToolException("Give keywords or an arXiv id, in at most 300 characters.")
    ids = find_ids(query)
    where = "arXiv" if live_services() else "The sample of arXiv"
    if not ids and MEANT_AS_ID.search(query.lower()):
        raise ToolException(f"{query!r} is not an arXiv id. Ids look like 1706.03762 or hep-th/9711200.")
    if len(ids) > MAX_IDS:
        raise ToolException(f"Ask for at most {MAX_IDS} ids at a time.")
    if ids:
        papers = find_papers(arxiv.Search(id_list=ids, max_results=len(ids)))
    else:  # words only: colons, quotes and brackets are operators to arXiv
        papers = find_papers(arxiv.Search(" ".join(words), max_results=MAX_RESULTS))
    found = {id for paper in papers for id in (paper.get_short_id(), bare(paper.get_short_id()))}
    missing = [
        f"{where} has no paper with the id {id}." + ("" if id == bare(id) else f" Try {bare(id)}.")
        for id in ids
        if id not in found
    ]
    if missing and not papers:
        raise ToolException(" ".join(missing))
    lines = [describe(paper, ids) for paper in papers] + missing
    return "\n\n".join(lines) or f"{where} has no papers that match {query!r}."
