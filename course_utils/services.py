"""`service(name)`: the address of a service, sample or live, as keyword arguments for its client."""

from typing import Any

from . import session, settings
from .errors import CourseError
from .language import tr
from .models import on_own_server
from .providers import clients
from .waiting import SignOfLife

# name: (its path on the sample server, the setting that moves the live one, its real address)
SERVICES = {
    "tavily": ("/tavily", "COURSE_TAVILY_URL", "https://api.tavily.com"),
    "arxiv": ("/arxiv/api/query", "COURSE_ARXIV_URL", "https://export.arxiv.org/api/query"),
    "weather": ("/meteo/v1/forecast", "COURSE_WEATHER_URL", "https://api.open-meteo.com/v1/forecast"),
    "geocoding": (
        "/meteo/v1/search",
        "COURSE_GEOCODING_URL",
        "https://geocoding-api.open-meteo.com/v1/search",
    ),
}


def service(name: str, *, sample: bool = False) -> dict[str, Any]:
    """How to reach a service. With `sample=True` it is the sample one, whatever the settings say.

    "tavily" gives the arguments of `TavilySearch`; "ollama" and "openai" those of `ChatOllama` and
    `ChatOpenAI`; "google" gives `url`, `key` and `cx`; "arxiv", "weather" and "geocoding" give `url`.
    """
    settings.load()
    if name in ("ollama", "openai"):
        return _model_server(name)
    if name == "google":  # closed to new customers, so always a sample
        return {"url": session.server().url + "/google/customsearch/v1", "key": "sample-key", "cx": "sample"}
    if name not in SERVICES:
        raise CourseError(
            "There is no service {name!r}. Choose from {services}, google, ollama, openai.",
            name=name,
            services=", ".join(SERVICES),
        )
    path, setting, real = SERVICES[name]
    live = not sample and settings.live_services()
    url = settings.url(setting, real).rstrip("/") if live else session.server().url + path
    if name == "tavily":
        return {
            "api_base_url": url,
            "tavily_api_key": settings.key("TAVILY_API_KEY") if live else "sample-key",
        }
    return {"url": url}


def _model_server(client: str) -> dict[str, Any]:
    provider, name = session.current().direct or ("", "")
    if clients.protocol(provider) == client:
        options = clients.arguments(provider, name)
    else:
        options = on_own_server(client)
        if provider:  # even Ollama, which in OpenAI's protocol would cut a long prompt silently
            print(
                tr(
                    "Note: the course's server converts this client's requests for {model}.",
                    model=f"{provider}:{name}",
                )
            )
    return options | {"callbacks": [*options["callbacks"], SignOfLife()]}
