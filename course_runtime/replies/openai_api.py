"""One request, and its reply, in OpenAI's chat completions protocol."""

import json
from collections.abc import Iterator
from datetime import datetime
from uuid import uuid4

from . import meaning
from .meaning import Json
from .sources import Chat, Piece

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


class OpenAIChat:
    stream_type = "text/event-stream"

    def __init__(self, body: Json, time: datetime) -> None:
        options = {name: value for name, value in body.items() if name not in NOT_OPTIONS}
        if limit := options.pop("max_completion_tokens", None) or options.pop("max_tokens", None):
            options["num_predict"] = limit
        wanted = body.get("response_format") or {}
        schema = wanted.get("json_schema", {}).get("schema")
        output = "json" if wanted.get("type") == "json_object" else schema
        request = meaning.request(body["messages"], body.get("tools"), output, options, body["model"])
        self.chat = Chat(request, body)
        self.streams = bool(body.get("stream"))
        self.with_usage = (body.get("stream_options") or {}).get("include_usage")
        self.head = {"id": f"chatcmpl-{uuid4()}", "created": int(time.timestamp()), "model": body["model"]}

    def whole(self, last: Piece) -> Json:
        calls, finish, usage = _ending(last.whole)
        message = {"role": "assistant", "content": last.whole["content"]} | calls
        choice = {"index": 0, "message": message, "finish_reason": finish} | _logprobs(last.whole)
        return self._head(last, "chat.completion") | {"choices": [choice], "usage": usage}

    def events(self, pieces: Iterator[Piece]) -> Iterator[Json | str]:
        def chunk(delta: Json, finish: str | None = None) -> Json:
            choice = {"index": 0, "delta": delta, "finish_reason": finish}
            return head | {"choices": [choice | _logprobs(piece.whole) if finish else choice]}

        piece = next(pieces)
        head = self._head(piece, "chat.completion.chunk")
        yield chunk({"role": "assistant"})
        while not piece.whole:
            parts = {"content": piece.text, "reasoning_content": piece.thinking}
            yield chunk({name: part for name, part in parts.items() if part})
            piece = next(pieces)
        calls, finish, usage = _ending(piece.whole)
        if calls:
            yield chunk(calls)
        yield chunk({}, finish)
        if self.with_usage:
            yield head | {"choices": [], "usage": usage}
        yield "[DONE]"

    def _head(self, piece: Piece, kind: str) -> Json:
        return self.head | {"system_fingerprint": piece.kind, "object": kind}  # how `show` knows a replay

    @staticmethod
    def encode(event: Json | str) -> bytes:
        return f"data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode()

    @staticmethod
    def error(text: str) -> Json:
        return {"error": {"message": text, "type": "invalid_request_error"}}


def _ending(whole: Json) -> tuple[Json, str, Json]:
    calls = [
        {"index": index} | meaning.openai_call(call, f"call_{uuid4()}")
        for index, call in enumerate(whole.get("calls", []))
    ]
    finish = "length" if whole.get("cut_short") else "tool_calls" if calls else "stop"
    usage = {"prompt_tokens": whole["input_tokens"], "completion_tokens": whole["output_tokens"]}
    usage["total_tokens"] = sum(usage.values())
    if "cached_tokens" in whole:
        usage["prompt_tokens_details"] = {"cached_tokens": whole["cached_tokens"]}
    return {"tool_calls": calls} if calls else {}, finish, usage


def _logprobs(whole: Json) -> Json:
    return {"logprobs": whole["logprobs"]} if "logprobs" in whole else {}
