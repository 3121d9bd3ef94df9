"""Making Ollama refuse a request that is longer than its context window. By default it drops the start."""

import asyncio
import json
from contextlib import suppress
from typing import Any

import httpx
import ollama


def client_options(timeout: float) -> dict[str, Any]:
    """Arguments of `ChatOllama`. Ollama's client has no field for `truncate`, so it is added on the way."""
    return {
        "client_kwargs": {"timeout": timeout, "auth": _without_truncation},
        "sync_client_kwargs": {"event_hooks": {"response": [_check]}},
        "async_client_kwargs": {"event_hooks": {"response": [_check_async]}},
    }


def _without_truncation(request: httpx.Request) -> httpx.Request:
    if not request.url.path.endswith("/api/chat"):
        return request
    body = json.loads(request.content) | {"truncate": False, "shift": False}
    del request.headers["Content-Length"]
    return httpx.Request(
        request.method, request.url, headers=request.headers, json=body, extensions=request.extensions
    )


def _check(response: httpx.Response) -> None:
    """Ollama's refusal may give neither size, so add both wherever the length can be the cause."""
    if response.status_code != 400 or not response.url.path.endswith("/api/chat"):
        return
    response.read()
    size = len(response.request.content)
    if (window := _window(response.request)) and size > window:  # a token is at least one byte
        reason = ollama.ResponseError(response.text).error
        sizes = f"The request has roughly {size // 4} tokens, and the context window holds {window}"
        raise ollama.ResponseError(f"{reason}. {sizes}", 400)


async def _check_async(response: httpx.Response) -> None:
    if response.status_code == 400:
        await response.aread()
        await asyncio.to_thread(_check, response)


def _window(request: httpx.Request) -> int | None:
    """The context window with which the request's model is loaded now."""
    host, name = str(request.url).removesuffix("/api/chat"), json.loads(request.content)["model"]
    with suppress(OSError, httpx.HTTPError, ollama.ResponseError), ollama.Client(host, timeout=10) as client:
        loaded = (model for model in client.ps().models if model.model in (name, f"{name}:latest"))
        return next((model.context_length for model in loaded), None)
    return None
