"""The sample pages, in the wire formats of Tavily and of Google's Custom Search JSON API."""

from ..wire import Request, Response, as_json
from .rows import Rows
from .subjects import results

# A lesson brings on a service's errors by using one of these as its key.
FAILURES = {
    "": (401, "Unauthorized: missing or invalid API key."),
    "refused-key": (401, "Unauthorized: missing or invalid API key."),
    "busy-key": (429, "Too many requests. Slow down."),
    "spent-key": (432, "This request is over your plan's usage limit."),
    "broken-key": (500, "Internal Server Error"),
}


def _korean(text: str) -> bool:
    return any("가" <= letter <= "힣" for letter in text)


def _matches(request: Request, query: str, pages: Rows) -> Rows:
    texts = tuple((page["title"], page["content"]) for page in pages)
    return [pages[position] for position in results(query, texts, request.recording)]


def _pages(request: Request, query: str, pages: Rows, limit: int) -> Rows:
    """As a search engine does, prefer pages in the language of the query."""
    alike = [page for page in pages if _korean(page["title"]) == _korean(query)]
    found = _matches(request, query, alike) or _matches(request, query, pages)
    return [page | {"title": f"{page['title']} (sample page)"} for page in found[:limit]]


def tavily(request: Request, pages: Rows) -> Response:
    query = request.body.get("query") or ""
    status, reason = FAILURES.get(request.key, (200, ""))
    if status == 200 and not 0 < len(query.strip()) <= 400:
        status, reason = 400, "The query must have between 1 and 400 characters."
    if status != 200:
        response = as_json({"detail": {"error": reason}}, status)
        response.headers = {"Retry-After": "60"} if status == 429 else {}
        return response
    pages = _pages(request, query, pages, request.body.get("max_results") or 5)
    found = [page | {"score": round(1 / rank, 2), "raw_content": None} for rank, page in enumerate(pages, 1)]
    return as_json(
        {
            "query": query,
            "follow_up_questions": None,
            "answer": None,
            "images": [],
            "results": found,
            "response_time": 0.0,
            "request_id": "sample",
        }
    )


def google(request: Request, pages: Rows) -> Response:
    query = request.query
    status = FAILURES.get(query.get("key", ""), (200, ""))[0]
    if status != 200 or not query.get("q") or not query.get("cx"):
        code, name, message = {
            200: (400, "INVALID_ARGUMENT", "The request needs both q and cx."),
            401: (400, "INVALID_ARGUMENT", "API key not valid."),
            500: (500, "INTERNAL", "Internal error."),
        }.get(status, (429, "RESOURCE_EXHAUSTED", "Quota exceeded."))
        return as_json({"error": {"code": code, "message": message, "status": name}}, code)
    pages = _pages(request, query["q"], pages, int(query.get("num", 10)))
    items = [{"title": page["title"], "link": page["url"], "snippet": page["content"]} for page in pages]
    head = {"kind": "customsearch#search", "searchInformation": {"totalResults": str(len(items))}}
    return as_json(head | ({"items": items} if items else {}))
