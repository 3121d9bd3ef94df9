"""What a chat request means, apart from its protocol, ids, line ends and Python version."""

import json
from contextlib import suppress
from itertools import groupby
from typing import Any

Json = dict[str, Any]
# The two forms of the reference model: without its adapter, and with it. A request may name one as its model.
BASE, TUNED = FORMS = "base", "tuned"


def request(
    messages: list[Json], tools: list[Json] | None, output: Any, options: Json, model: str = ""
) -> Json:
    """The form in which a request is stored and matched."""
    parts = {
        "model": model if model in FORMS else "",
        "messages": _messages(messages),
        "tools": [_tidy(tool["function"]) for tool in tools or []],
        "format": _tidy(output),
        "options": {name: value for name, value in options.items() if value is not None},
    }
    return {name: part for name, part in parts.items() if part}


def key(meaning: Json) -> str:
    """Equal for requests that mean the same. JSON does not tell 2 from 2.0, so neither does this."""
    plain = json.loads(
        json.dumps(meaning), parse_float=lambda s: int(f) if (f := float(s)).is_integer() else f
    )
    return json.dumps(plain, sort_keys=True, ensure_ascii=False)


def _messages(messages: list[Json]) -> list[Json]:
    result = []
    for message in _results_in_call_order(messages):
        content, images = message.get("content") or "", message.get("images") or []
        if isinstance(content, list):
            images = [image for block in content if (image := _image(block))]
            content = "\n".join(b.get("text", json.dumps(b)) for b in content if not _image(b))
        role = "system" if message["role"] == "developer" else message["role"]
        entry = {"role": role, "content": content.replace("\r\n", "\n")}
        if calls := [each["function"] for each in message.get("tool_calls") or []]:
            entry["calls"] = [call(each["name"], each.get("arguments")) for each in calls]
        if images:
            entry["images"] = images
        result.append(entry)
    return result


def _image(block: Json) -> str:
    """An image as base64, which is how Ollama's protocol has it."""
    return (block.get("image_url") or {}).get("url", "").partition(";base64,")[2]


def _results_in_call_order(messages: list[Json]) -> list[Json]:
    """Ids are not stored, so put each result where its id says. Ollama's client sends no ids at all."""
    ordered: list[Json] = []
    calls: list[Json] = []
    places: dict[str, int] = {}
    for is_result, group in groupby(messages, lambda message: message["role"] == "tool"):
        run = list(group)
        if is_result:
            if unknown := [
                m.get("tool_call_id") for m in run if places and m.get("tool_call_id") not in places
            ]:
                raise ValueError(f"the tool_call_id {unknown[0]!r} matches no call")
            run.sort(key=lambda message: places.get(message.get("tool_call_id", ""), 0))
            answered = [message.get("tool_call_id") for message in run]
            if len(places) == len(calls) > 1 and answered != list(places)[: len(run)]:  # they would shift
                raise ValueError(f"each of the calls {list(places)} needs one result, not {answered}")
        else:
            calls = run[-1].get("tool_calls") or []
            places = {c["id"]: n for n, c in enumerate(calls) if c.get("id")}
        ordered += run
    return ordered


def call(name: str | None, arguments: Json | str | None) -> Json:
    """A call as it is stored. Arguments that are not a JSON object stay text: it is an invalid call."""
    if isinstance(arguments, str):
        with suppress(ValueError):
            arguments = parsed if isinstance(parsed := json.loads(arguments), dict) else arguments
    return {"name": name or "", "args": arguments or {}}


def as_openai(request: Json) -> Json:
    """A stored request in OpenAI's protocol. llama.cpp knows most other options by Ollama's names too."""
    body = request.get("options", {}) | {"messages": _openai_messages(request.get("messages", []))}
    if "model" in request:
        body["model"] = request["model"]
    if "num_predict" in body:
        body["max_tokens"] = body.pop("num_predict")
    if (think := body.pop("think", None)) is not None:
        body["reasoning_effort"] = {True: "medium", False: "none"}.get(think, think)
    if tools := request.get("tools"):
        body["tools"] = [{"type": "function", "function": tool} for tool in tools]
    if output := request.get("format"):
        named = {"type": "json_schema", "json_schema": {"name": "output", "schema": output}}
        body["response_format"] = {"type": "json_object"} if output == "json" else named
    return body


def _openai_messages(messages: list[Json]) -> list[Json]:
    """Each call gets an id, and each result that of the next call."""
    result: list[Json] = []
    waiting: list[str] = []
    for number, message in enumerate(messages):
        entry = {"role": message["role"], "content": message["content"]}
        if images := message.get("images"):
            kinds = {"/9j/": "jpeg", "R0lG": "gif", "UklG": "webp"}
            urls = [f"data:image/{kinds.get(image[:4], 'png')};base64,{image}" for image in images]
            entry["content"] = [{"type": "text", "text": message["content"]}]
            entry["content"] += [{"type": "image_url", "image_url": {"url": url}} for url in urls]
        if calls := message.get("calls"):
            waiting = [f"call_{number}_{index}" for index in range(len(calls))]
            entry["tool_calls"] = [openai_call(each, id) for each, id in zip(calls, waiting, strict=True)]
        elif message["role"] == "tool":
            entry["tool_call_id"] = waiting.pop(0) if waiting else "none"
        result.append(entry)
    return result


def openai_call(call: Json, id: str) -> Json:
    text = call["args"] if isinstance(call["args"], str) else json.dumps(call["args"], ensure_ascii=False)
    return {"id": id, "type": "function", "function": {"name": call["name"], "arguments": text}}


def _tidy(value: Any) -> Any:
    """Python 3.13 strips a docstring's indentation and earlier ones keep it: strip it everywhere."""
    if isinstance(value, list):
        return [_tidy(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        name: "\n".join(line.strip() for line in item.splitlines())
        if name == "description" and isinstance(item, str)
        else _tidy(item)
        for name, item in value.items()
    }
