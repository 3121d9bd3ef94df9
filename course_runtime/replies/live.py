"""`Live`: the source that asks a model which is running now."""

import asyncio
import queue
import threading
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from langchain_core.messages import AIMessageChunk

from .. import reasons
from ..errors import Failure
from . import meaning
from .meaning import Json
from .recordings import Recording
from .sources import Chat, Piece, Pieces, Refusal

# Where the providers say why a reply ended. `status` is that of OpenAI's Responses API.
ENDINGS = ("done_reason", "finish_reason", "stop_reason", "status")


@dataclass
class Live:
    about: Recording
    ask: Callable[[Chat], AsyncIterator[AIMessageChunk]]
    marks_end: bool = True  # its replies always say why they ended, so one that does not was cut off

    def reply(self, chat: Chat) -> Pieces:
        """The model is asked in an event loop, where closing this stream can cancel it at any moment."""
        arrived: queue.SimpleQueue[Piece | Exception] = queue.SimpleQueue()
        if chat.body.get("n", 1) != 1:
            raise Failure(
                "The course's server returns one reply, so it does not support the option `n`. It needs "
                "COURSE_MODEL=provider:model, with no `recorded+`."
            )
        task = asyncio.run_coroutine_threadsafe(_gather(self.ask(chat), arrived.put, self.marks_end), _loop())
        try:
            piece: Piece | Exception = Piece("live")
            while isinstance(piece, Piece):
                yield piece
                if piece.whole:
                    return
                try:
                    piece = arrived.get(timeout=0.2)
                except queue.Empty:
                    piece = Piece("live")
            raise piece
        finally:
            task.cancel()


@cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="course-live", daemon=True).start()
    return loop


async def _gather(
    chunks: AsyncIterator[AIMessageChunk], put: Callable[[Piece | Exception], None], marks_end: bool
) -> None:
    try:
        whole, lengths = AIMessageChunk(content=""), []
        async for chunk in chunks:
            whole += chunk
            if chunk.text:
                lengths.append(len(chunk.text))
            put(Piece("live", str(chunk.text), _thinking(chunk)))
        if marks_end and not _endings(whole):
            raise Failure("The model's server stopped before its reply was complete. Try again.")
        put(Piece("live", whole=_as_stored(whole, lengths)))
    except Exception as error:
        status, body = reasons.answer(error)
        put(Refusal(reasons.server_reason(body)) if status == 400 else error)


def _endings(whole: AIMessageChunk) -> set[str]:
    return {str(reason).lower() for name in ENDINGS if (reason := whole.response_metadata.get(name))}


def _thinking(message: AIMessageChunk) -> str:
    blocks: list[Any] = message.content_blocks
    found = "".join(block.get("reasoning", "") for block in blocks if block["type"] == "reasoning")
    return message.additional_kwargs.get("reasoning_content") or found


def _as_stored(whole: AIMessageChunk, lengths: list[int]) -> Json:
    usage: Any = whole.usage_metadata or {}
    optional = {
        "thinking": _thinking(whole),
        # Not `tool_calls`, where LangChain completes arguments that were cut off, and drops broken ones.
        "calls": [meaning.call(call["name"], call["args"]) for call in whole.tool_call_chunks],
        "piece_lengths": " ".join(map(str, lengths)),
        "cut_short": bool(_endings(whole) & {"length", "max_tokens", "incomplete"}),
        "cached_tokens": usage.get("input_token_details", {}).get("cache_read"),
        "logprobs": _brief(whole.response_metadata.get("logprobs")),
    }
    return {
        "content": str(whole.text),
        **{name: value for name, value in optional.items() if value},
        "input_tokens": usage.get("input_tokens", 0),
        "output_tokens": usage.get("output_tokens", 0),
    }


def _brief(logprobs: Any) -> Any:
    """Without each token's id and bytes, which would double the size of a recording."""
    if isinstance(logprobs, dict):
        return {name: _brief(value) for name, value in logprobs.items() if name not in ("id", "bytes")}
    return list(map(_brief, logprobs)) if isinstance(logprobs, list) else logprobs
