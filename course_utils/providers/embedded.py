"""Sending a stored request to the embedded model, in llama.cpp's form of OpenAI's protocol."""

import asyncio
import json
from collections.abc import AsyncGenerator, AsyncIterator
from functools import partial

import httpx
from langchain_core.messages import AIMessageChunk
from langchain_core.messages.tool import tool_call_chunk

from course_runtime.engine import process
from course_runtime.replies import meaning
from course_runtime.replies.meaning import Json
from course_runtime.replies.sources import Refusal

from .. import failures
from ..embedded import about, connect
from ..errors import CourseError
from ..language import tr
from . import bare_calls

REPLY_LIMIT, THINKING_LIMIT = 1024, 4096  # tokens, unless the request sets its own
# Options of Ollama's that llama.cpp would ignore: it fixes them when it starts, or no longer has them.
OLLAMA_ONLY = {"num_gpu", "num_thread", "num_batch", "num_keep", "main_gpu", "use_mmap", "tfs_z"}


def body_of(request: Json) -> Json:
    options = dict(request.get("options", {}))  # llama.cpp knows most by Ollama's names and by OpenAI's
    if unknown := ", ".join(sorted(options.keys() & OLLAMA_ONLY)):
        raise CourseError(
            "The embedded model cannot take the option {option}. Remove it, or use Ollama.", option=unknown
        )
    think = options.pop("think", None) or options.pop("reasoning_effort", "none") != "none"
    tools, choice = request.get("tools", []), options.pop("tool_choice", "auto")
    if isinstance(choice, dict):  # llama.cpp ignores a named tool, so offer only that one
        tools, choice = [tool for tool in tools if tool["name"] == choice["function"]["name"]], "required"
        if not tools:
            raise Refusal("tool_choice names a tool that is not among the tools.")
    body = {
        "messages": meaning.as_openai(request["messages"]),
        "max_tokens": options.pop("num_predict", THINKING_LIMIT if think else REPLY_LIMIT),
        "chat_template_kwargs": {"enable_thinking": bool(think)},
        "stream": True,
        "stream_options": {"include_usage": True},
    }
    if tools and choice != "none":  # a model that sees tools under "none" writes its call as text
        body |= {"tools": [{"type": "function", "function": tool} for tool in tools], "tool_choice": choice}
    if "format" in request:
        body["response_format"] = meaning.openai_format(request["format"])
    return body | options


async def ask(name: str, request: Json) -> AsyncIterator[AIMessageChunk]:
    body, smollm3 = body_of(request), about(name).modelfile_sha256
    for last_try in (False, True):  # the engine may have crashed, or ended just now because it was idle
        engine = await asyncio.to_thread(connect, name)
        began = False
        try:
            send = partial(_stream, engine)
            async for chunk in bare_calls.prevent(send, body) if smollm3 else send(body):
                began = True
                yield chunk
            return
        except httpx.TransportError as error:
            if not engine.pid:
                raise CourseError(
                    "The class's model at {url} does not answer ({reason}). Ask your teacher to "
                    "start it, or remove the setting COURSE_ENGINE_URL.",
                    url=engine.url,
                    reason=failures.root_cause(error),
                ) from None
            await asyncio.to_thread(engine.stop)
            if began or last_try:
                raise CourseError(
                    "The embedded model stopped before its reply was complete. Run the cell "
                    "again, and it will start again. If that keeps happening, close other "
                    "programs to free memory."
                ) from None


async def _stream(engine: process.Engine, body: Json) -> AsyncGenerator[AIMessageChunk]:
    headers, patient = {"Authorization": f"Bearer {engine.key}"}, httpx.Timeout(None, connect=10)
    plain = engine.url.startswith("http://")  # loading certificates would cost every request 50 ms
    async with httpx.AsyncClient(
        base_url=engine.url, headers=headers, timeout=patient, trust_env=False, verify=not plain
    ) as client:
        if window := body.get("num_ctx"):  # the engine's window is fixed, so keep a smaller one by counting
            count = (await client.post("/v1/chat/completions/input_tokens", json=body)).json()
            if count.get("input_tokens", 0) >= window:
                raise _too_long(count["input_tokens"], window)
        async with client.stream("POST", "/v1/chat/completions", json=body) as response:
            if response.is_error:
                raise _failure(response.status_code, (await response.aread()).decode(errors="replace"))
            async for line in response.aiter_lines():
                if line.startswith("data: {"):
                    if "error" in (event := json.loads(line[6:])):
                        raise _failure(500, line[6:])
                    yield _chunk(event)


def _chunk(event: Json) -> AIMessageChunk:
    choice = (event["choices"] or [{}])[0]
    delta = choice.get("delta", {})
    chunk = AIMessageChunk(
        content=delta.get("content") or "",
        additional_kwargs={"reasoning_content": delta.get("reasoning_content") or ""},
        response_metadata={"finish_reason": choice.get("finish_reason") or ""},
        tool_call_chunks=[
            tool_call_chunk(
                name=c["function"].get("name"), args=c["function"].get("arguments"), index=c["index"]
            )
            for c in delta.get("tool_calls") or []
        ],
    )
    if usage := event.get("usage"):
        read, wrote = usage["prompt_tokens"], usage["completion_tokens"]
        chunk.usage_metadata = {"input_tokens": read, "output_tokens": wrote, "total_tokens": read + wrote}
    return chunk


def _too_long(tokens: int, window: int) -> Refusal:
    """In English, like every refusal with status 400, because a recording keeps it as the model's reply."""
    return Refusal(
        f"The request has {tokens} tokens, and the context window holds {window}. Nothing was read."
    )


def _failure(status: int, text: str) -> Exception:
    if "exceed_context_size_error" in text:
        error = json.loads(text)["error"]
        return _too_long(error["n_prompt_tokens"], error["n_ctx"])
    if status == 400:
        return Refusal(failures.server_reason(text))
    fix = (" " + tr("Check COURSE_ENGINE_API_KEY.")) * (status == 401)
    return CourseError(
        "The embedded model answered HTTP {status}: {reason}.{fix}",
        status=status,
        reason=failures.server_reason(text),
        fix=fix,
    )
