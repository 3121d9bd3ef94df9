"""The sample papers, as arXiv's Atom feed."""

import re
from datetime import UTC, datetime
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

from ..wire import Request, Response
from .rows import ARXIV_ID, Rows
from .subjects import about

NAMESPACES = {
    "xmlns": "http://www.w3.org/2005/Atom",
    "xmlns:opensearch": "http://a9.com/-/spec/opensearch/1.1/",
    "xmlns:arxiv": "http://arxiv.org/schemas/atom",
}
VERSION = re.compile(r"v\d+$")
WELL_FORMED = re.compile(ARXIV_ID)


def query(request: Request, papers: Rows) -> Response:
    ids = [id for id in request.query.get("id_list", "").split(",") if id]
    if malformed := [id for id in ids if not WELL_FORMED.fullmatch(id)]:
        return _feed([_error(f"incorrect id format for {malformed[0]}")], total=1, status=400)
    if ids:
        papers = [p | {"id": id} for id in ids for p in papers if _has(p, id)]
    words = re.sub(r"\b(ti|au|abs|cat|all):|\b(AND|OR)\b", " ", request.query.get("search_query", ""))
    if words.strip() or not ids:
        texts = tuple((p["title"], " ".join([p["summary"], p["category"], *p["authors"]])) for p in papers)
        papers = [papers[number] for number in about(words, texts)]
    if request.query.get("sortBy", "relevance") != "relevance":
        papers.sort(key=lambda p: p["published"], reverse=request.query.get("sortOrder") != "ascending")
    start, size = int(request.query.get("start", 0)), int(request.query.get("max_results", 10))
    return _feed([_entry(paper) for paper in papers[start : start + size]], len(papers), start, size)


def _has(paper: dict[str, Any], id: str) -> bool:
    """Whether the id is that of this paper, in a version that it is known to have."""
    (own, listed), (wanted, version) = WELL_FORMED.findall(f"{paper['id']} {id}")
    return own == wanted and 1 <= int(version or 1) <= max(int(listed or 1), paper.get("versions", 1))


def _fill(element: Element, texts: dict[str, Any]) -> Element:
    for tag, text in texts.items():
        SubElement(element, tag).text = str(text)
    return element


def _entry(paper: dict[str, Any]) -> Element:
    version = paper["id"] if VERSION.search(paper["id"]) else f"{paper['id']}v1"
    date = f"{paper['published']}T00:00:00Z"
    summary = f"(Sample summary, not the authors' abstract.) {paper['summary']}"
    texts = {"id": f"http://arxiv.org/abs/{version}", "title": paper["title"], "updated": date}
    entry = _fill(Element("entry"), texts | {"summary": summary, "published": date})
    SubElement(entry, "link", href=f"https://arxiv.org/abs/{version}", rel="alternate", type="text/html")
    pdf = f"https://arxiv.org/pdf/{version}"
    SubElement(entry, "link", href=pdf, rel="related", type="application/pdf", title="pdf")
    SubElement(entry, "category", term=paper["category"], scheme=NAMESPACES["xmlns:arxiv"])
    SubElement(entry, "arxiv:primary_category", term=paper["category"])
    for name in paper["authors"]:
        _fill(SubElement(entry, "author"), {"name": name})
    return entry


def _error(reason: str) -> Element:
    id = "https://arxiv.org/api/errors#" + reason.replace(" ", "_")
    entry = _fill(Element("entry"), {"id": id, "title": "Error", "updated": _now(), "summary": reason})
    SubElement(entry, "link", href=id, rel="alternate", type="text/html")
    _fill(SubElement(entry, "author"), {"name": "sample service"})
    return entry


def _now() -> str:
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"


def _feed(entries: list[Element], total: int, start: int = 0, size: int = 1, status: int = 200) -> Response:
    counts = {"itemsPerPage": size, "totalResults": total, "startIndex": start}
    head = {"id": "https://arxiv.org/api/sample", "title": "Sample results", "updated": _now()}
    feed = _fill(Element("feed", NAMESPACES), head)
    SubElement(feed, "link", href="https://arxiv.org/api/query", type="application/atom+xml")
    _fill(feed, {f"opensearch:{name}": count for name, count in counts.items()}).extend(entries)
    return Response(
        tostring(feed, "utf-8", xml_declaration=True), "application/atom+xml; charset=utf-8", status
    )
