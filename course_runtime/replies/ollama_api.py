"""A source's replies in Ollama's protocol."""

import json
import time
from collections.abc import Iterator

from ..wire import Request, Response, as_json
from . import meaning
from .meaning import Json
from .sources import Piece, Refusal, Source


def reply(request: Request, source: Source) -> Response:
    body, began = request.body, time.monotonic_ns()
    options = (body.get("options") or {}) | {name: body.get(name) for name in ("think", "logprobs")}
    asked = meaning.request(body["messages"], body.get("tools"), body.get("format"), options)
    head = {"model": body["model"], "created_at": request.clock().isoformat()}

    def line(message: Json, last: Piece | None = None) -> Json:
        said = {"role": "assistant", "content": ""} | {name: part for name, part in message.items() if part}
        if not (whole := last and last.whole):
            return head | {"message": said, "done": False}
        return head | {
            "message": said,
            "done": True,
            "done_reason": "length" if whole.get("cut_short") else "stop",
            # A replayed reply took no time, and that is how `show` knows one.
            "total_duration": max(time.monotonic_ns() - began, 1) if last and last.kind == "live" else 0,
            "prompt_eval_count": whole["input_tokens"],
            "eval_count": whole["output_tokens"],
        }

    def lines(first: Piece, rest: Iterator[Piece]) -> Iterator[Json]:
        try:
            while first.whole is None:
                yield line({"content": first.text, "thinking": first.thinking})
                first = next(rest)
        except Refusal as refusal:
            yield {"error": str(refusal)}
            return
        if any((calls := _calls(first.whole)).values()):
            yield line(calls)
        yield line({}, first)

    pieces = filter(None, source.reply(asked))
    try:
        first = next(pieces)
        if body.get("stream", True):
            encoded = (f"{json.dumps(each)}\n".encode() for each in lines(first, pieces))
            return Response(encoded, "application/x-ndjson")
        *_, last = first, *pieces
    except Refusal as refusal:
        return as_json({"error": str(refusal)}, refusal.status)
    assert last.whole
    message = _calls(last.whole) | {"thinking": last.whole.get("thinking")}
    return as_json(line(message | {"content": last.whole["content"] + message["content"]}, last))


def _calls(whole: Json) -> Json:
    """This protocol has no place for an invalid call. Like Ollama, give it as text."""
    calls = whole.get("calls", [])
    broken = (
        f'{{"name": "{c["name"]}", "arguments": {c["args"]}' for c in calls if isinstance(c["args"], str)
    )
    good = [{"name": c["name"], "arguments": c["args"]} for c in calls if isinstance(c["args"], dict)]
    return {"content": "\n".join(broken), "tool_calls": [{"function": call} for call in good]}


def describe(request: Request, source: Source) -> Response:
    name = request.body.get("model", "")
    if name.removesuffix(":latest") != source.about.model_name:
        return as_json({"error": f"model '{name}' not found"}, 404)
    return as_json({"capabilities": source.about.capabilities, "model_info": {}})


def list_models(request: Request, source: Source) -> Response:
    name = source.about.model_name
    name += "" if ":" in name else ":latest"
    return as_json({"models": [{"name": name, "model": name}]})
