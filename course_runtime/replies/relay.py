"""Asking a provider's model through its LangChain client. Each option is passed on, or refused by name."""

from collections.abc import AsyncIterator, Callable
from typing import Any

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, convert_to_messages

from ..errors import Failure
from . import meaning
from .meaning import Json
from .ollama_api import refuse_logprobs
from .openai_api import NOT_OPTIONS
from .sources import Chat

Build = Callable[..., Any]  # makes the client, with more arguments
TAG = "course-recorder"  # marks the requests that are passed on, so that nobody counts one twice
CHOICE = {"tool_choice", "parallel_tool_calls"}
# Only these become arguments of a client. Its other arguments, such as its address, are not a request's.
SAMPLING = {
    "temperature",
    "top_p",
    "seed",
    "stop",
    "presence_penalty",
    "frequency_penalty",
    "max_tokens",
    "reasoning_effort",
}


def to_ollama(build: Build, chat: Chat) -> AsyncIterator[AIMessageChunk]:
    """Always in Ollama's own protocol, because only there can it be told to refuse a long prompt."""
    refuse_logprobs(chat.body)
    options = _options(chat.request.get("options", {}))
    think = options.pop("reasoning_effort", options.pop("think", None))
    thinking = {} if think is None else {"reasoning": False if think == "none" else think}
    model = build(format=chat.request.get("format"), **thinking)
    return _send(model.bind(options=options, tools=chat.body.get("tools")), chat)


def to_openai(build: Build, chat: Chat) -> AsyncIterator[AIMessageChunk]:
    """The server judges the options that the client does not know."""
    options, choice = _hosted_options(chat)
    known = {name: options.pop(name) for name in options.keys() & SAMPLING}
    return _send(_bound(build(**known, stream_usage=True, extra_body=options or None), chat, choice), chat)


def to_other(build: Build, chat: Chat) -> AsyncIterator[AIMessageChunk]:
    """Many clients ignore what they do not know, and take "required" or "none" for the name of a tool."""
    options, choice = _hosted_options(chat)
    if unknown := ", ".join(sorted(options.keys() - ({*SAMPLING, "top_k"} & option_names(build())))):
        raise Failure("The option {option} cannot be sent to this model. Remove it.", option=unknown)
    wanted = choice.get("tool_choice")
    if isinstance(wanted, dict):
        choice["tool_choice"] = wanted["function"]["name"]
    elif wanted == "required":
        choice["tool_choice"] = "any"
    return _send(_bound(build(**options), chat, choice, with_tools=wanted != "none"), chat)


def _options(given: Json) -> Json:
    options = {name: value for name, value in given.items() if name not in NOT_OPTIONS and value is not None}
    return options | {"stop": [options["stop"]]} if isinstance(options.get("stop"), str) else options


def _hosted_options(chat: Chat) -> tuple[Json, Json]:
    """The client's options, and those of `bind_tools`."""
    options = _options(chat.body)
    if "max_completion_tokens" in options:
        options["max_tokens"] = options.pop("max_completion_tokens")
    if options.get("temperature") == 0:
        del options["temperature"]  # the course's default, which the client has where the model allows it
    return options, {name: options.pop(name) for name in options.keys() & CHOICE}


def _bound(model: Any, chat: Chat, choice: Json, with_tools: bool = True) -> Any:
    if with_tools and (tools := chat.body.get("tools")):
        model = model.bind_tools(tools, **choice)
    return model.bind(response_format=output) if (output := chat.body.get("response_format")) else model


def _send(model: Any, chat: Chat) -> AsyncIterator[AIMessageChunk]:
    return model.astream(list(map(_message, chat.body["messages"])), {"tags": [TAG]})


def _message(entry: Json) -> BaseMessage:
    if not entry.get("tool_calls"):
        return convert_to_messages([entry])[0]
    calls = [meaning.call(**each["function"]) | {"id": each["id"]} for each in entry["tool_calls"]]
    return AIMessage(
        entry.get("content") or "",
        tool_calls=[call for call in calls if isinstance(call["args"], dict)],
        invalid_tool_calls=[call for call in calls if isinstance(call["args"], str)],
    )


def option_names(model: Any) -> set[str]:
    """The arguments that a client's class takes."""
    return {each for name, field in type(model).model_fields.items() for each in (name, field.alias or name)}
