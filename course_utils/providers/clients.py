"""A LangChain client for each provider, with a timeout and short errors."""

import re
import sys
from typing import Any

from langchain.chat_models import init_chat_model
from langchain_core.language_models import BaseChatModel

from .. import settings
from ..errors import CourseError
from ..failures import ShortErrors
from ..language import tr
from ..paths import command
from . import ollama_server

TIMEOUT = 300  # seconds: enough for a small model on a slow laptop to read a full context window
# Reasoning models refuse a temperature, and a gateway can give them any name. So temperature 0, which
# makes a small model's calls more reliable, goes only to the families that are known to accept it.
OPEN_WEIGHTS = re.compile(
    r"smollm|qwen|llama|gemma|m[a-z]+tral|granite|hermes|exaone|gpt-oss|\bphi-?\d|\.gguf$", re.I
)
# These refuse tools on Chat Completions. ChatOpenAI knows that only for a name that starts with gpt-6.
NEEDS_RESPONSES_API = re.compile(r"gpt-5\.[6-9]|.gpt-6", re.I)


def build(provider: str, name: str, **options: Any) -> BaseChatModel:
    timeout = options.pop("timeout", TIMEOUT)
    if provider == "ollama":
        return create(provider, ollama_options(name, timeout), options)
    if provider == "openai":
        return create(provider, openai_options(name, timeout), options)
    return create(provider, {"model": name, "timeout": timeout}, options)


def create(provider: str, defaults: dict[str, Any], options: dict[str, Any]) -> BaseChatModel:
    if notice := settings.tracing_notice(only_if_new=True):  # a script or a command has no setup cell
        print(tr("Tracing: {notice}", notice=notice), file=sys.stderr)
    callbacks = [ShortErrors(), *(options.get("callbacks") or [])]
    arguments: dict[str, Any] = {**defaults, **options, "callbacks": callbacks}
    try:
        model = init_chat_model(model_provider=provider, **arguments)
    except (ImportError, ValueError) as error:
        raise CourseError(
            "Cannot set up {provider}:{model}. {error}",
            provider=provider,
            model=defaults["model"],
            error=error,
        ) from None
    if provider == "ollama" and isinstance(model, BaseChatModel):  # it ignores what it does not know
        for name in sorted(options.keys() - option_names(model)):
            hint = (" " + tr("Use num_predict.")) * name.endswith("_tokens")
            print(
                tr(
                    "Warning: ChatOllama has no option {name}, so it has no effect.{hint}",
                    name=name,
                    hint=hint,
                ),
                file=sys.stderr,
            )
    return model


def option_names(model: BaseChatModel) -> set[str]:
    """The arguments that a client's class takes."""
    return {each for name, field in type(model).model_fields.items() for each in (name, field.alias or name)}


def ollama_options(name: str, timeout: float = TIMEOUT) -> dict[str, Any]:
    capabilities = ollama_server.capabilities(name)
    if capabilities and "tools" not in capabilities:  # with no list, the first request will tell
        raise CourseError(
            "The model {name} does not support tools. Choose one that does, such as "
            "COURSE_MODEL=ollama:qwen3:4b-instruct, then run `{command}`.",
            name=name,
            command=command("pull"),
        )
    address = ollama_server.address()
    options = {"model": name, "base_url": address, "temperature": 0, "client_kwargs": {"timeout": timeout}}
    return options | ({"reasoning": False} if thinks_only_if_asked(name) else {})


def thinks_only_if_asked(name: str) -> bool:
    """Ollama makes a model think by default if it can. The reference model must act as in its recordings."""
    return name.removesuffix(":latest") == "course-smollm3"


def openai_options(name: str, timeout: float = TIMEOUT) -> dict[str, Any]:
    options: dict[str, Any] = {"model": name, "timeout": timeout}
    if NEEDS_RESPONSES_API.search(name):
        options["use_responses_api"] = True
    address = settings.url("OPENAI_BASE_URL")
    if address:
        options["base_url"] = address
    if address and OPEN_WEIGHTS.search(name):
        options["temperature"] = 0
    needs_key = not address or settings.get("OPENAI_API_KEY")
    return options | {"api_key": settings.key("OPENAI_API_KEY") if needs_key else "none"}
