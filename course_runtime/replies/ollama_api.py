"""One request, and its reply, in Ollama's protocol."""

import json
import time
from collections.abc import Iterator
from datetime import datetime

from ..errors import Failure
from . import meaning
from .meaning import Json
from .sources import Chat, Piece


class OllamaChat:
    stream_type = "application/x-ndjson"

    def __init__(self, body: Json, now: datetime) -> None:
        refuse_logprobs(body)
        options = (body.get("options") or {}) | {name: body.get(name) for name in ("think", "logprobs")}
        request = meaning.request(
            body["messages"], body.get("tools"), body.get("format"), options, body["model"]
        )
        self.chat = Chat(request, meaning.as_openai(request))
        self.streams = body.get("stream", True)
        self.head = {"model": body["model"], "created_at": now.isoformat()}
        self.began = time.monotonic_ns()

    def whole(self, last: Piece) -> Json:
        broken, calls = _calls(last.whole)
        content, thinking = last.whole["content"] + broken, last.whole.get("thinking")
        return self._line(content, thinking=thinking, tool_calls=calls) | self._ending(last)

    def events(self, pieces: Iterator[Piece]) -> Iterator[Json]:
        while not (piece := next(pieces)).whole:
            yield self._line(piece.text, thinking=piece.thinking)
        broken, calls = _calls(piece.whole)
        if broken or calls:
            yield self._line(broken, tool_calls=calls)
        yield self._line("") | self._ending(piece)

    def _line(self, content: str, **parts: object) -> Json:
        present = {name: part for name, part in parts.items() if part}
        return self.head | {"message": {"role": "assistant", "content": content} | present, "done": False}

    def _ending(self, last: Piece) -> Json:
        return {
            "done": True,
            "done_reason": "length" if last.whole.get("cut_short") else "stop",
            # A replayed reply took no time, and that is how `show` knows one.
            "total_duration": max(time.monotonic_ns() - self.began, 1) if last.kind == "live" else 0,
            "prompt_eval_count": last.whole["input_tokens"],
            "eval_count": last.whole["output_tokens"],
        }

    @staticmethod
    def encode(event: Json | str) -> bytes:
        return f"{json.dumps(event)}\n".encode()

    @staticmethod
    def error(text: str) -> Json:
        return {"error": text}


def refuse_logprobs(body: Json) -> None:
    if body.get("logprobs"):
        raise Failure(
            "The course's server does not support the option `logprobs` with Ollama or its client. Use "
            "ChatOpenAI and COURSE_MODEL=local, or COURSE_MODEL=ollama:NAME with no `recorded+`."
        )


def _calls(whole: Json) -> tuple[str, list[Json]]:
    """This protocol has no place for an invalid call. Like Ollama, give those as text."""
    broken, good = [], []
    for call in whole.get("calls", []):
        if isinstance(call["args"], str):
            broken.append(f'{{"name": "{call["name"]}", "arguments": {call["args"]}')
        else:
            good.append({"function": {"name": call["name"], "arguments": call["args"]}})
    return "\n".join(broken), good
