"""The reason for a failed request, in the server's own words, with no key in them."""

import html
import json
import re
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from .text import hide_logins, redact, shorten


def answer(error: BaseException) -> tuple[int | None, Any]:
    """The status and the body that the server sent, as far as the client's error keeps them."""
    import ollama

    if isinstance(error, AttributeError) and error.__context__:  # Ollama's client fails on a JSON list
        error = error.__context__
    if isinstance(error, ollama.ResponseError):  # its status is -1 in the middle of a stream
        return (error.status_code if error.status_code > 0 else None), error.error
    if isinstance(error, json.JSONDecodeError):
        return 200, error.doc
    if isinstance(error, ValidationError) and error.title == ollama.ChatResponse.__name__:  # other JSON
        return 200, error.errors()[0]["input"]
    response: Any = getattr(error, "response", None)  # as in httpx, and the SDKs of OpenAI and Anthropic
    if getattr(response, "status_code", 200) >= 300:
        return response.status_code, response.text
    inside_a_200 = next((part for part in error.args if isinstance(part, dict)), None)
    return None, getattr(error, "body", None) or inside_a_200


def server_reason(body: Any, limit: int = 400) -> str:
    """The words in a server's answer, which may be JSON, a web page or plain text."""
    text = words(body)
    if is_web_page(text) or re.match(r"\W*<[?a-z]", text):
        if text.lstrip().startswith(("<?xml", "<feed")):  # arXiv's error is a feed, and this is its reason
            text = text.rpartition("<summary>")[2].partition("</summary>")[0]
        text = re.sub(r"<(script|style)\b.*?(</\1>|\Z)|<[^<>]*>", " ", text, flags=re.I | re.S)
        text = html.unescape(text)
    return one_line(text, limit)


def is_web_page(body: Any) -> bool:
    return isinstance(body, str) and bool(re.match(r"\W*<(!doctype html|!--|html|head|body)", body, re.I))


def words(body: Any) -> str:
    """The message inside an error's JSON."""
    if isinstance(body, str):
        with suppress(ValueError, RecursionError):
            body = json.loads(body)
    if isinstance(body, dict):  # a gateway puts its provider's reason under metadata.raw
        found = [body.get(name) for name in ("error", "detail", "message", "reason", "metadata", "raw")]
        if parts := [words(part) for part in found if part and part is not True]:
            return ": ".join(dict.fromkeys(parts))
    if isinstance(body, str):
        return body
    return json.dumps(body, ensure_ascii=False, default=str) if body else ""


def one_line(text: str, limit: int = 400) -> str:
    text = re.sub(r"\x1b\[[\d;]*\w|[\x00-\x1f\x7f-\x9f]|\(_ssl\.c:\d+\)", " ", redact(text)[:5000])
    return shorten(hide_logins(" ".join(text.split()).rstrip(".")), limit)


def causes(error: BaseException | None) -> list[BaseException]:
    chain: list[BaseException] = []
    while error is not None and error not in chain:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return chain


def root_cause(error: BaseException) -> str:
    """The words of the first error in a chain. Clients replace them with their own, which say less."""
    below = [c for c in causes(error) if isinstance(c, OSError) or type(c).__module__.startswith("http")]
    texts = [text for text in map(str, [error, *below]) if text]
    return one_line(texts[-1]) if texts else type(error).__name__
