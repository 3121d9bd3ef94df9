"""A source's replies in OpenAI's chat completions protocol."""

import json
from collections.abc import Iterator
from itertools import chain
from uuid import uuid4

from ..wire import Request, Response, as_json
from . import meaning
from .meaning import Json
from .sources import Piece, Refusal, Source

# Everything else in a request may change the answer, and so counts as an option.
NOT_OPTIONS = {
    "model",
    "messages",
    "tools",
    "response_format",
    "stream",
    "stream_options",
    "user",
    "metadata",
}


def reply(request: Request, source: Source) -> Response:
    body = request.body
    options = {name: value for name, value in body.items() if name not in NOT_OPTIONS}
    if limit := options.pop("max_completion_tokens", None) or options.pop("max_tokens", None):
        options["num_predict"] = limit
    wanted = body.get("response_format") or {}
    output = "json" if wanted.get("type") == "json_object" else wanted.get("json_schema", {}).get("schema")
    pieces = filter(None, source.reply(meaning.request(body["messages"], body.get("tools"), output, options)))
    head = {"id": f"chatcmpl-{uuid4()}", "created": int(request.clock().timestamp()), "model": body["model"]}
    try:
        first = next(pieces)
        head["system_fingerprint"] = first.kind  # which is how `show` knows a recorded reply
        if body.get("stream"):
            with_usage = bool((body.get("stream_options") or {}).get("include_usage"))
            chunks = _chunks(chain([first], pieces), with_usage)
            events = (json.dumps(head | {"object": "chat.completion.chunk"} | chunk) for chunk in chunks)
            return Response(
                (f"data: {e}\n\n".encode() for e in chain(events, ["[DONE]"])), "text/event-stream"
            )
        *_, last = first, *pieces
    except Refusal as refusal:
        return as_json(_error(refusal), refusal.status)
    assert last.whole
    calls, finish, usage = _ending(last.whole)
    message = {"role": "assistant", "content": last.whole["content"]} | calls
    choice = {"index": 0, "message": message, "finish_reason": finish}
    return as_json(head | {"object": "chat.completion", "choices": [choice], "usage": usage})


def _chunks(pieces: Iterator[Piece], with_usage: bool) -> Iterator[Json]:
    def chunk(delta: Json, finish: str | None = None) -> Json:
        return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    yield chunk({"role": "assistant"})
    try:
        while (piece := next(pieces)).whole is None:
            parts = {"content": piece.text, "reasoning_content": piece.thinking}
            yield chunk({name: part for name, part in parts.items() if part})
    except Refusal as refusal:
        yield _error(refusal)
        return
    calls, finish, usage = _ending(piece.whole)
    yield from [chunk(calls)] * bool(calls)
    yield chunk({}, finish)
    yield from [{"choices": [], "usage": usage}] * with_usage


def _ending(whole: Json) -> tuple[Json, str, Json]:
    calls = [
        {"index": index} | meaning.openai_call(call, f"call_{uuid4()}")
        for index, call in enumerate(whole.get("calls", []))
    ]
    finish = "length" if whole.get("cut_short") else "tool_calls" if calls else "stop"
    usage = {"prompt_tokens": whole["input_tokens"], "completion_tokens": whole["output_tokens"]}
    return {"tool_calls": calls} if calls else {}, finish, usage | {"total_tokens": sum(usage.values())}


def _error(refusal: Refusal) -> Json:
    return {"error": {"message": str(refusal), "type": "invalid_request_error"}}
