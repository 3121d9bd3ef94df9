"""A failed request as one message: the server's own reason, then what to do about it."""

import html
import json
import re
import ssl
from contextlib import suppress
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from pydantic import ValidationError

from .errors import UNRECORDED, CourseError, hide_logins, redact, shorten
from .language import msg, tr
from .paths import command

EXPLAINED = 424  # the status with which the course's server passes on a failure that it has explained
FAILED = msg("The model request failed")
WEB_PAGE = msg(
    "That is a web page, not a model's reply. If the network or a proxy needs a login, log in "
    "with a browser. Otherwise check the server's address."
)
NO_REPLY = msg(
    "The server answered, but not with a model's reply. It may have sent a web page, such as a "
    "login page; `{doctor}` shows what it sends."
)
# Servers give these causes no status of their own, so only their words tell them apart.
BY_WORDS = {
    r"more (system |gpu )?memory|out of memory|(unable|failed) to allocate|signal: killed": (
        msg("The model does not fit in memory. Close other programs, or choose a smaller model or num_ctx.")
    ),
    r"does not support tools": msg("Set COURSE_MODEL to a model that supports tools."),
    r"use /v1/responses": msg("Set COURSE_MODEL to the model's own name, or pass use_responses_api=True."),
    r"(unsupported|not support|deprecated).*temperature|temperature.*(not support|deprecated)": (
        msg("This model takes no temperature. Pass temperature=None.")
    ),
    r"context (length|window|size)|prompt is too long": msg("Shorten the conversation or the tool results."),
    r"^No (generations? |data received)": NO_REPLY,  # LangChain's words for a stream with nothing in it
}
BY_STATUS = {
    200: NO_REPLY,
    401: msg("The server refused the key. Check it; `{doctor}` says where it is set."),
    402: msg("The account has no credit left. Add credit, or choose another model."),
    403: msg("Access is not allowed. The cause can be the account's permissions, your region or a firewall."),
    404: msg("Check the model's name in COURSE_MODEL, and the server's address."),
    407: msg("The proxy needs a login. Put it in HTTPS_PROXY, as http://USER:PASSWORD@HOST:PORT."),
    413: msg("Shorten the conversation or the tool results."),
    429: msg("You have reached a rate limit or run out of credit."),
}


def explain(error: BaseException) -> str:
    """A failed model request, as a cause and a fix."""
    if isinstance(error, CourseError):
        return str(error)
    status, body = answer(error)
    ours = (UNRECORDED, FAILED, tr(UNRECORDED), tr(FAILED))
    if (words := _words(body)).startswith(ours) or status == EXPLAINED:
        return redact(words)
    kind = type(error).__name__
    if body is None and ("Timeout" in kind or _is_connection_failure(error)):
        slow = tr("It took too long. Try a smaller model, or get_model(timeout=900).")
        down = tr("Check that the model's server is running; `{doctor}` tests it.", doctor=command("doctor"))
        said, fix = root_cause(error), network_advice(error) or (slow if "Timeout" in kind else down)
    else:
        said = _one_line(str(error)) if body is None else server_reason(body)
        fix = advice(status, said, body)
    label = f"HTTP {status}" if status else kind
    said = said or tr("no reason was given")
    return f"{tr(FAILED)} ({label}): {said}. {fix}".strip()


def advice(status: int | None, said: str, body: Any = None) -> str:
    """What to do about an answer from a model's server."""
    if status in (None, 200, 511) and is_web_page(body):
        return tr(WEB_PAGE)
    by_words = (fix for words, fix in BY_WORDS.items() if re.search(words, said, re.I))
    broken = (
        msg("The server has a problem. Try again later, or read its log.") if (status or 0) >= 500 else ""
    )
    return tr(next(by_words, BY_STATUS.get(status or 0, broken)), doctor=command("doctor"))


def network_advice(error: BaseException, setting: str = "SSL_CERT_FILE") -> str:
    """What to do about a failed connection, if the cause is not just a server that is down."""
    causes = _causes(error)
    if any(isinstance(cause, ssl.SSLCertVerificationError) for cause in causes):
        return tr(
            "The server's certificate is not trusted. If your school or company has its own "
            "certificates, set {setting} to the path of its CA file.",
            setting=setting,
        )
    if any(type(cause) is ssl.SSLError for cause in causes):
        return tr("The secure connection failed. Check whether the address should start with http://.")
    if any(type(cause).__name__ == "ProxyError" for cause in causes):
        return tr("The proxy did not make the connection. Check HTTPS_PROXY, and the login in it.")
    return ""


def root_cause(error: BaseException) -> str:
    """The words of the first error in a chain. Clients replace them with their own, which say less."""
    below = [c for c in _causes(error) if isinstance(c, OSError) or type(c).__module__.startswith("http")]
    texts = [text for text in map(str, [error, *below]) if text]
    return _one_line(texts[-1]) if texts else type(error).__name__


def server_reason(body: Any, limit: int = 400) -> str:
    """The words in a server's answer, which may be JSON, a web page or plain text, with no key in them."""
    text = _words(body)
    if is_web_page(text) or re.match(r"\W*<[?a-z]", text):
        if text.lstrip().startswith(("<?xml", "<feed")):  # arXiv's error is a feed, and this is its reason
            text = text.rpartition("<summary>")[2].partition("</summary>")[0]
        text = re.sub(r"<(script|style)\b.*?(</\1>|\Z)|<[^<>]*>", " ", text, flags=re.I | re.S)
        text = html.unescape(text)
    return _one_line(text, limit)


def is_web_page(body: Any) -> bool:
    return isinstance(body, str) and bool(re.match(r"\W*<(!doctype html|!--|html|head|body)", body, re.I))


def _words(body: Any) -> str:
    if isinstance(body, str):
        with suppress(ValueError, RecursionError):
            body = json.loads(body)
    if isinstance(body, dict):  # a gateway puts its provider's reason under metadata.raw
        found = [body.get(name) for name in ("error", "detail", "message", "reason", "metadata", "raw")]
        if parts := [_words(part) for part in found if part and part is not True]:
            return ": ".join(dict.fromkeys(parts))
    if isinstance(body, str):
        return body
    return json.dumps(body, ensure_ascii=False, default=str) if body else ""


def _one_line(text: str, limit: int = 400) -> str:
    text = re.sub(r"\x1b\[[\d;]*\w|[\x00-\x1f\x7f-\x9f]|\(_ssl\.c:\d+\)", " ", redact(text)[:5000])
    return shorten(hide_logins(" ".join(text.split()).rstrip(".")), limit)


def _causes(error: BaseException | None) -> list[BaseException]:
    chain: list[BaseException] = []
    while error is not None and error not in chain:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return chain


def _is_connection_failure(error: BaseException) -> bool:
    """By name, because each provider's client has its own HTTP library and its own classes."""
    return any(re.search("Connection|Transport|SSL", kind.__name__) for kind in type(error).__mro__)


def answer(error: Any) -> tuple[int | None, Any]:
    """The status and the body that the server sent, as far as the client kept them."""
    if isinstance(error, json.JSONDecodeError):
        return 200, error.doc
    if quoted := re.match(r"Unexpected response type .*? got str: ['\"](.*?)['\"]?\.?$", str(error), re.S):
        return 200, re.sub(r"\\[nrt]", " ", quoted[1])  # ChatOpenAI keeps the answer only in its message
    if isinstance(error, ValidationError) and error.title == "ChatResponse":  # JSON, but not Ollama's
        return 200, error.errors()[0]["input"]
    if getattr(error, "error", None) is not None and hasattr(error, "status_code"):  # Ollama's client
        return (error.status_code if error.status_code > 0 else None), error.error  # -1 in mid-stream
    # Ollama's client raises AttributeError while it handles an error whose body is a JSON list.
    holder: Any = (isinstance(error, AttributeError) and error.__context__) or error
    with suppress(AttributeError, RuntimeError):  # no response, or a stream that was not read
        status, text = holder.response.status_code, holder.response.text
        if status >= 300 or is_web_page(text):
            return status, text
    in_args = next((arg for arg in error.args if isinstance(arg, dict)), None)  # an error inside a 200
    return getattr(error, "status_code", None), getattr(error, "body", None) or in_args


class ShortErrors(BaseCallbackHandler):
    """Keeps the library's own exception, but has a notebook show it as one message."""

    def on_llm_error(self, error: BaseException, **kwargs: Any) -> None:
        if isinstance(error, Exception):
            error.args = tuple(redact(arg) if isinstance(arg, str) else arg for arg in error.args)
            if said := vars(error).get("error"):  # Ollama's error prints this, and not its args
                vars(error)["error"] = redact(said if isinstance(said, str) else _words(said))
            vars(error)["_render_traceback_"] = lambda: [self.describe(error)]

    def describe(self, error: BaseException) -> str:
        return explain(error)
