"""Sending a stored request to any provider's model, through its LangChain client."""

from collections.abc import AsyncIterator
from typing import Any

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, convert_to_messages

from course_runtime.replies import meaning
from course_runtime.replies.meaning import Json

from ..errors import CourseError
from . import clients

TAG = "course-recorder"  # marks the requests that are passed on, so that nobody counts one twice
CHOICE = {"tool_choice", "parallel_tool_calls"}
# Only these become arguments of a client. Its other arguments, such as its address, are not a request's.
SAMPLING = {
    *("temperature", "top_p", "top_k", "seed", "stop", "presence_penalty", "frequency_penalty"),
    *("max_tokens", "reasoning_effort"),
}


def ask(provider: str, name: str, request: Json) -> AsyncIterator[AIMessageChunk]:
    """Each option is passed on, for the model's server to judge, or is refused by name."""
    options = dict(request.get("options", {}))
    options |= {"stop": [options["stop"]]} if isinstance(options.get("stop"), str) else {}
    tools = [{"type": "function", "function": tool} for tool in request.get("tools", [])]
    history = list(map(_message, meaning.as_openai(request["messages"])))
    output = request.get("format")
    if provider == "ollama" and clients.thinks_only_if_asked(name) and "reasoning_effort" not in options:
        options.setdefault("think", False)
    model: Any
    has_invalid = any(getattr(message, "invalid_tool_calls", None) for message in history)
    if provider == "ollama" and not (has_invalid or options.keys() & {*CHOICE, "reasoning_effort"}):
        model = clients.build(provider, name, reasoning=options.pop("think", None), format=output)
        return model.bind(options=options, tools=tools or None).astream(history, {"tags": [TAG]})

    if "num_predict" in options:
        options["max_tokens"] = options.pop("num_predict")
    if (think := options.pop("think", None)) is not None:
        options["reasoning_effort"] = {True: "medium", False: "none"}.get(think, think)
    if provider != "ollama" and options.get("temperature") == 0:
        del options["temperature"]  # the course's default, which `clients` gives where it is allowed
    choice = {each: options.pop(each) for each in options.keys() & CHOICE if tools}
    if provider in ("ollama", "openai"):
        model = _by_openais_protocol(provider, name, options)
    else:
        model = _by_own_client(provider, name, options)
        tools, choice = _in_langchains_words(tools, choice)
    model = model.bind_tools(tools, **choice) if tools else model
    model = model.bind(response_format=meaning.openai_format(output)) if output else model
    return model.astream(history, {"tags": [TAG]})


def _by_openais_protocol(provider: str, name: str, options: Json) -> Any:
    """Ollama supports it too, and its own protocol has no place for a tool choice or an invalid call."""
    named = SAMPLING - {"top_k", *["max_tokens"] * (provider == "ollama")}  # Ollama knows only that spelling
    arguments = {each: options[each] for each in options.keys() & named}
    extra = {each: options[each] for each in options.keys() - named}
    arguments |= {"stream_usage": True, "extra_body": extra or None}
    if provider == "openai":
        return clients.build(provider, name, **arguments)
    address = clients.ollama_options(name)["base_url"] + "/v1"
    defaults = {"model": name, "base_url": address, "api_key": "none", "timeout": clients.TIMEOUT}
    return clients.create("openai", defaults, arguments)


def _by_own_client(provider: str, name: str, options: Json) -> Any:
    known = SAMPLING & clients.option_names(clients.build(provider, name))
    if unknown := ", ".join(sorted(options.keys() - known)):  # many clients would ignore it
        raise CourseError(
            "The option {option} cannot be sent to {provider}:{name}. Remove it.",
            option=unknown,
            provider=provider,
            name=name,
        )
    return clients.build(provider, name, **options)


def _in_langchains_words(tools: list[Json], choice: Json) -> tuple[list[Json], Json]:
    """Other clients take OpenAI's words "required" and "none" for the names of tools."""
    wanted = choice.get("tool_choice")
    if isinstance(wanted, dict):
        return tools, choice | {"tool_choice": wanted["function"]["name"]}
    if wanted == "required":
        return tools, choice | {"tool_choice": "any"}
    return ([], {}) if wanted == "none" else (tools, choice)


def _message(entry: Json) -> BaseMessage:
    if "tool_calls" not in entry:
        return convert_to_messages([entry])[0]
    calls = [meaning.call(**each["function"]) | {"id": each["id"]} for each in entry["tool_calls"]]
    return AIMessage(
        entry["content"],
        tool_calls=[call for call in calls if isinstance(call["args"], dict)],
        invalid_tool_calls=[call for call in calls if isinstance(call["args"], str)],
    )
