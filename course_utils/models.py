"""`get_model()`: a real LangChain chat model, at the address that the settings choose."""

from typing import Any

from langchain_core.language_models import BaseChatModel

from course_runtime.replies.meaning import FORMS

from . import session, settings
from .errors import CourseError
from .failures import ShortErrors
from .providers import clients
from .waiting import SignOfLife

OLLAMAS_OPTIONS = {"reasoning", "num_predict", "num_ctx", "top_k", "repeat_penalty", "format", "keep_alive"}


def get_model(form: str = "", /, **options: Any) -> BaseChatModel:
    """The model that COURSE_MODEL names. The options go to `init_chat_model`.

    `form` is "tuned" for the course's own model with its adapter, or "base" for that model without it.
    Any other live model has only one form, which answers in both cases.
    """
    if form not in ("", *FORMS):
        raise CourseError(
            'get_model takes "tuned", "base" or nothing. To use another model, set COURSE_MODEL in .env.'
        )
    settings.load()
    settings.live_services()
    chosen = session.with_a_model()
    options["callbacks"] = [SignOfLife(), *(options.get("callbacks") or [])]
    if chosen.direct:
        return clients.build(*chosen.direct, **options)
    # The course's server speaks both protocols. A recording replays through the client that made it.
    client = "ollama" if options.keys() & OLLAMAS_OPTIONS else chosen.source.about.client
    defaults = on_own_server(client, options.pop("timeout", clients.TIMEOUT))
    defaults["model"] = form or defaults["model"]
    return clients.create(client, defaults | ({"stream_usage": True} if client == "openai" else {}), options)


def on_own_server(client: str, timeout: float = clients.TIMEOUT) -> dict[str, Any]:
    """The arguments of a `ChatOllama` or a `ChatOpenAI` on the course's server."""
    chosen = session.with_a_model()
    address = chosen.recorder or session.server().model_url
    limit = None if chosen.recorder else timeout  # the recorder is silent until a reply is complete
    options = {
        "model": chosen.source.about.model_name,
        "temperature": 0,
        "callbacks": [ShortErrors(on_own_server=True)],
    }
    if client == "openai":
        return options | {"base_url": f"{address}/v1", "api_key": "none", "timeout": limit}
    return options | {"base_url": address, "client_kwargs": {"timeout": limit, "trust_env": False}}
