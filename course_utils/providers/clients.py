"""A LangChain client for each provider, with a timeout and short errors."""

import re
import sys
from typing import Any

from langchain.chat_models import init_chat_model
from langchain_core.language_models import BaseChatModel

from course_runtime import ollama_context
from course_runtime.replies.relay import option_names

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
OPENAI_SETTINGS = {
    "openai": ("OPENAI_BASE_URL", "OPENAI_API_KEY"),
    "class": ("COURSE_CLASS_URL", "COURSE_CLASS_API_KEY"),
}


def build(provider: str, name: str, **options: Any) -> BaseChatModel:
    """A client that talks to the provider's own server."""
    defaults = arguments(provider, name, options.pop("timeout", TIMEOUT))
    return create(protocol(provider), defaults, options)


def protocol(provider: str) -> str:
    return "openai" if provider == "class" else provider


def arguments(provider: str, name: str, timeout: float = TIMEOUT) -> dict[str, Any]:
    common = {"model": name, "callbacks": [ShortErrors()]}
    if provider == "ollama":
        return common | _for_ollama(name, timeout)
    if provider in OPENAI_SETTINGS:
        return common | {"timeout": timeout} | _for_openai(name, *OPENAI_SETTINGS[provider])
    return common | {"timeout": timeout}


def create(provider: str, defaults: dict[str, Any], options: dict[str, Any]) -> BaseChatModel:
    if notice := settings.tracing_notice(only_if_new=True):  # a script or a command has no setup cell
        print(tr("Tracing: {notice}", notice=notice), file=sys.stderr)
    callbacks = [*defaults["callbacks"], *(options.get("callbacks") or [])]
    chosen: dict[str, Any] = defaults | options | {"callbacks": callbacks}
    try:
        model = init_chat_model(model_provider=provider, **chosen)
    except (ImportError, ValueError) as error:
        name = f"{provider}:{defaults['model']}"
        raise CourseError("Cannot set up {model}. {error}", model=name, error=error) from None
    if provider == "ollama":  # it ignores what it does not know
        for name in sorted(options.keys() - option_names(model)):
            warning = tr("Warning: ChatOllama has no option {name}, so it has no effect.", name=name)
            print(
                f"{warning} {tr('Use num_predict.')}" if name.endswith("_tokens") else warning,
                file=sys.stderr,
            )
    return model


def _for_ollama(name: str, timeout: float) -> dict[str, Any]:
    capabilities = ollama_server.capabilities(name)
    if capabilities and "tools" not in capabilities:  # with no list, the first request will tell
        raise CourseError(
            "The model {name} does not support tools. Choose one that does, such as "
            "COURSE_MODEL=ollama:qwen3:4b-instruct, then run `{command}`.",
            name=name,
            command=command("pull"),
        )
    options = {"base_url": ollama_server.address(), "temperature": 0} | ollama_context.client_options(timeout)
    if name.removesuffix(":latest") == "course-smollm3":  # Ollama would make it think, unlike the recordings
        options["reasoning"] = False
    return options


def _for_openai(name: str, address_setting: str, key_setting: str) -> dict[str, Any]:
    options: dict[str, Any] = {"use_responses_api": True} if NEEDS_RESPONSES_API.search(name) else {}
    if address := settings.url(address_setting):
        options["base_url"] = address
        if OPEN_WEIGHTS.search(name):
            options["temperature"] = 0
    elif address_setting == "COURSE_CLASS_URL":
        raise CourseError(
            "COURSE_CLASS_URL is not set. Ask your teacher for the address of the class's server."
        )
    needs_key = not address or settings.get(key_setting)
    return options | {"api_key": settings.key(key_setting) if needs_key else "none"}
