"""The models that the settings name."""

import re
from typing import Any

from langchain.chat_models import init_chat_model
from langchain.embeddings import init_embeddings
from langchain_core.embeddings import Embeddings
from langchain_core.language_models import BaseChatModel

from .settings import Settings

# OpenAI's models from gpt-5.6 on take tools only on the Responses API. The client knows only some of them.
RESPONSES_ONLY = re.compile(r"(openai:)?gpt-(5\.[6-9]|[6-9])")


def chat_model(settings: Settings) -> BaseChatModel:
    defaults: dict[str, Any] = {"use_responses_api": True} if RESPONSES_ONLY.match(settings.model) else {}
    return init_chat_model(settings.model, **defaults | settings.model_options)


def embedding_model(settings: Settings) -> Embeddings | None:
    if not settings.embeddings:
        return None
    # By default, OpenAI's client downloads a tokenizer and sends token ids, which other servers refuse.
    defaults: dict[str, Any] = (
        {"check_embedding_ctx_length": False} if settings.embeddings.startswith("openai:") else {}
    )
    return init_embeddings(settings.embeddings, **defaults | settings.embeddings_options)
