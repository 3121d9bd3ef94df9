"""`get_model()`: a real LangChain chat model, at the address that the settings choose."""

from typing import Any

from langchain_core.language_models import BaseChatModel

from . import session, settings
from .providers import clients
from .waiting import SignOfLife


def get_model(**options: Any) -> BaseChatModel:
    """The model that COURSE_MODEL names. The options go to `init_chat_model`."""
    settings.load()
    settings.live_services()
    chosen = session.current()
    options["callbacks"] = [SignOfLife(), *(options.get("callbacks") or [])]
    if chosen.direct:
        return clients.build(*chosen.direct, **options)
    return clients.create("ollama", chosen.options(options.pop("timeout", clients.TIMEOUT)), options)
