"""Tavily, Google, arXiv and Open-Meteo, played in their real wire formats over small corpora."""

from collections.abc import Callable
from functools import partial
from urllib.parse import quote

from ..wire import Request, Response, as_json
from . import arxiv, search, weather
from .rows import Rows

# path: (what answers there, the sample file that it answers from)
SERVICES: dict[str, tuple[Callable[[Request, Rows], Response], str]] = {
    "/tavily/search": (search.tavily, "pages"),
    "/google/customsearch/v1": (search.google, "pages"),
    "/arxiv/api/query": (arxiv.query, "papers"),
    "/meteo/v1/search": (weather.geocoding, "cities"),
    "/meteo/v1/forecast": (weather.forecast, "cities"),
}


def routes(read: Callable[[str], Rows]) -> dict[str, Callable[[Request], Response]]:
    """The services by their paths. `read` gives a sample file's rows, and is asked for each request."""
    return {path: partial(_answer, path, read) for path in SERVICES}


def _answer(path: str, read: Callable[[str], Rows], request: Request) -> Response:
    service, file = SERVICES[path]
    try:
        rows = read(file)
    except Exception as error:  # the request was good. Each client looks for the cause in its own place
        response = as_json({"error": True, "reason": str(error), "detail": {"error": str(error)}}, 500)
        response.headers = {"Sample-Error": quote(str(error), " /:,\"'")}
        return response
    return service(request, rows)
