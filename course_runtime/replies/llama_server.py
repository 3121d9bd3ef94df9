"""Asking the embedded engine: llama.cpp's server, which speaks OpenAI's protocol."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from functools import partial
from typing import Any

import httpx2
import openai
from langchain_core.messages import AIMessageChunk
from langchain_core.messages.tool import tool_call_chunk
from openai.types.chat import ChatCompletionChunk
from openai.types.chat.chat_completion_chunk import ChoiceDelta

from ..engine import adapter
from ..engine.process import Engine
from ..errors import EngineUnreachable, Failure
from ..reasons import root_cause
from . import bare_calls
from .bare_calls import Send
from .meaning import BASE, TUNED, Json
from .sources import Chat, Refusal

Way = Callable[[Send, Json], AsyncIterator[AIMessageChunk]]  # of asking one kind of model
REPLY_LIMIT, THINKING_LIMIT = 1024, 4096  # tokens, unless the request sets its own
# Options of Ollama's that llama.cpp would ignore: it fixes them when it starts, or no longer has them.
OLLAMA_ONLY = {"num_gpu", "num_thread", "num_batch", "num_keep", "main_gpu", "use_mmap", "tfs_z"}


def adjusted(request: Json) -> Json:
    """The client's request, changed only where llama.cpp would ignore a part or has an unsafe default."""
    if unknown := ", ".join(sorted(request.keys() & OLLAMA_ONLY)):
        raise Failure(
            "The embedded model cannot take the option {option}. Remove it, or use Ollama.", option=unknown
        )
    body = dict(request)
    think = body.pop("reasoning_effort", "none") != "none"
    body["chat_template_kwargs"] = {"enable_thinking": think} | body.get("chat_template_kwargs", {})
    if "max_completion_tokens" not in body:
        body.setdefault("max_tokens", THINKING_LIMIT if think else REPLY_LIMIT)
    tools, choice = body.pop("tools", None) or [], body.pop("tool_choice", "auto")
    if isinstance(choice, dict):  # llama.cpp ignores a named tool, so offer only that one
        tools = [tool for tool in tools if tool["function"]["name"] == choice["function"]["name"]]
        choice = "required"
        if not tools:
            raise Refusal("tool_choice names a tool that is not among the tools.")
    if tools and choice != "none":  # a model that sees tools under "none" writes its call as text
        body |= {"tools": tools, "tool_choice": choice}
    return body | {"stream": True, "stream_options": {"include_usage": True}}


def as_it_is(send: Send, body: Json) -> AsyncIterator[AIMessageChunk]:
    return send(body)


def as_adapted(send: Send, body: Json) -> AsyncIterator[AIMessageChunk]:
    """SmolLM3 with an adapter, whose calls need no repair."""
    body = adapter.switched(body, on=True)
    return send(bare_calls.forced(body) if body.get("tool_choice") == "required" else body)


def as_base(send: Send, body: Json) -> AsyncIterator[AIMessageChunk]:
    """SmolLM3 with no adapter."""
    return bare_calls.prevent(send, adapter.switched(body, on=False))


def as_named(otherwise: Way, send: Send, body: Json) -> AsyncIterator[AIMessageChunk]:
    """SmolLM3 in the form that the request names, if it names one."""
    return {BASE: as_base, TUNED: as_adapted}.get(body.get("model", ""), otherwise)(send, body)


async def ask(connect: Callable[[], Engine], way: Way, chat: Chat) -> AsyncIterator[AIMessageChunk]:
    body = adjusted(chat.body)
    for last_try in (False, True):  # the engine may have crashed, or ended just now because it was idle
        engine, began = await asyncio.to_thread(connect), False
        try:
            async for chunk in way(partial(_stream, engine), body):
                began = True
                yield chunk
            return
        except (openai.APIConnectionError, httpx2.TransportError) as error:
            if not engine.pid:
                raise EngineUnreachable(
                    "The class's model at {url} does not answer ({reason}).",
                    url=engine.url,
                    reason=root_cause(error),
                ) from None
            await asyncio.to_thread(engine.stop)
            if began or last_try:
                raise Failure(
                    "The embedded model stopped before its reply was complete. Run the cell again, and it "
                    "will start again. If that keeps happening, close other programs to free memory."
                ) from None


async def _stream(engine: Engine, body: Json) -> AsyncGenerator[AIMessageChunk]:
    secure = engine.url.startswith("https://")  # loading certificates would cost every request 50 ms
    http = httpx2.AsyncClient(timeout=httpx2.Timeout(None, connect=10), trust_env=False, verify=secure)
    async with openai.AsyncOpenAI(
        base_url=f"{engine.url}/v1", api_key=engine.key, max_retries=0, http_client=http
    ) as client:
        if window := body.get("num_ctx"):  # the engine's window is fixed, so keep a smaller one by counting
            count: Any = await client.post("/chat/completions/input_tokens", body=body, cast_to=object)
            if count["input_tokens"] >= window:
                raise _too_long(count["input_tokens"], window)
        try:
            if body.get("logprobs"):
                yield await _with_logprobs(client, engine.url, body)
                return
            stream = await client.chat.completions.create(model="", messages=[], stream=True, extra_body=body)
        except openai.BadRequestError as error:
            if error.type == "exceed_context_size_error" and isinstance(error.body, dict):
                raise _too_long(error.body["n_prompt_tokens"], error.body["n_ctx"]) from None
            raise
        async for event in stream:
            yield _chunk(event)


async def _with_logprobs(client: openai.AsyncOpenAI, url: str, body: Json) -> AIMessageChunk:
    """The whole reply at once, and the prompt that the model read.

    llama.cpp refuses to stream probabilities with tools, and its other streams leave out some tokens.
    """

    async def post(path: str, sent: Json) -> Any:
        return await client.post(url + path, body=sent, cast_to=object)

    body = body | {"stream": False}
    reply = await post("/v1/chat/completions", body)
    text = (await post("/apply-template", body))["prompt"]
    split = await post("/tokenize", {"content": text, "add_special": True, "with_pieces": True})
    pieces = [token["piece"] for token in split["tokens"]]  # a part of a character is a list of bytes
    tokens = [p if isinstance(p, str) else bytes(p).decode(errors="backslashreplace") for p in pieces]

    [choice] = reply["choices"]
    calls = [call | {"index": n} for n, call in enumerate(choice["message"].get("tool_calls", []))]
    delta = choice["message"] | {"tool_calls": calls}
    chunk = _chunk(ChatCompletionChunk.construct(choices=[choice | {"delta": delta}], usage=reply["usage"]))
    prompt = {"text": text, "tokens": tokens}
    chunk.response_metadata["logprobs"] = choice.get("logprobs", {"content": []}) | {"prompt": prompt}
    return chunk


def _chunk(event: ChatCompletionChunk) -> AIMessageChunk:
    """ChatOpenAI does this too, but drops the model's thinking."""
    delta = event.choices[0].delta if event.choices else ChoiceDelta()
    chunk = AIMessageChunk(
        content=delta.content or "",
        additional_kwargs={"reasoning_content": getattr(delta, "reasoning_content", None) or ""},
        response_metadata={"finish_reason": event.choices and event.choices[0].finish_reason or ""},
        tool_call_chunks=[
            tool_call_chunk(name=call.function.name, args=call.function.arguments, index=call.index)
            for call in delta.tool_calls or []
            if call.function
        ],
    )
    if event.usage:
        read, wrote = event.usage.prompt_tokens, event.usage.completion_tokens
        chunk.usage_metadata = {"input_tokens": read, "output_tokens": wrote, "total_tokens": read + wrote}
        if details := event.usage.prompt_tokens_details:
            chunk.usage_metadata["input_token_details"] = {"cache_read": details.cached_tokens or 0}
    return chunk


def _too_long(tokens: int, window: int) -> Refusal:
    return Refusal(
        f"The request has {tokens} tokens, and the context window holds {window}. Nothing was read."
    )
