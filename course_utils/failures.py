"""A failed request as one message: the server's own reason, then what to do about it."""

import ssl
from typing import Any

import httpx
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.exceptions import (
    ContextOverflowError,
    IncompleteStreamError,
    ModelConnectionError,
    ModelTimeoutError,
)

from course_runtime import reasons
from course_runtime.errors import EngineUnreachable, Failure
from course_runtime.reasons import root_cause as root_cause
from course_runtime.reasons import server_reason as server_reason
from course_runtime.replies.sources import Refusal, Unrecorded
from course_runtime.text import redact

from . import unrecorded
from .errors import CourseError
from .language import msg, tr
from .paths import command

SHORTEN = msg("Shorten the conversation or the tool results.")
SLOW = msg("It took too long. Try a smaller model, or get_model(timeout=900).")
DOWN = msg("Check that the model's server is running; `{doctor}` tests it.")
NO_REPLY = msg(
    "The server may have sent a web page, such as a login page, in place of a model's reply; `{doctor}` "
    "shows what it sends."
)
BY_TYPE: dict[type | tuple[type, ...], str] = {
    ContextOverflowError: SHORTEN,
    (ModelTimeoutError, httpx.TimeoutException, TimeoutError): SLOW,
    (ModelConnectionError, httpx.TransportError, ConnectionError): DOWN,
    IncompleteStreamError: NO_REPLY,
}
BY_PARAMETER = {  # which OpenAI's errors name
    "temperature": msg("This model takes no temperature. Pass temperature=None."),
    "reasoning_effort": msg("Set COURSE_MODEL to the model's own name, or pass use_responses_api=True."),
}
BY_STATUS = {
    200: NO_REPLY,
    401: msg("The server refused the key. Check it; `{doctor}` says where it is set."),
    402: msg("The account has no credit left. Add credit, or choose another model."),
    403: msg("Access is not allowed. The cause can be the account's permissions, your region or a firewall."),
    404: msg("Check the model's name in COURSE_MODEL, and the server's address."),
    407: msg("The proxy needs a login. Put it in HTTPS_PROXY, as http://USER:PASSWORD@HOST:PORT."),
    413: SHORTEN,
    429: msg("You have reached a rate limit or run out of credit."),
    500: msg("The server has a problem. Try again later, or read its log."),
}


def explain(error: BaseException) -> str:
    """A failed model request, as a cause and a fix."""
    if said := getattr(error, "explanation", ""):
        return said
    if isinstance(error, CourseError | Refusal):
        return str(error)
    if isinstance(error, Unrecorded):
        return unrecorded.message(error)
    if isinstance(error, Failure):
        said = redact(tr(error.text, **error.values))
        if isinstance(error, EngineUnreachable):
            return f"{said} {tr('Ask your teacher to start it, or remove the setting COURSE_ENGINE_URL.')}"
        return said
    status, body = reasons.answer(error)
    return tr(
        "The model request failed ({kind}): {reason}. {fix}",
        kind=f"HTTP {status}" if status else type(error).__name__,
        reason=(root_cause(error) if body is None else server_reason(body)) or tr("no reason was given"),
        fix=network_advice(error) or _advice_by_type(error) or advice(status, body),
    ).strip()


def _advice_by_type(error: BaseException) -> str:
    found = [fix for kinds, fix in BY_TYPE.items() if isinstance(error, kinds)]
    if type(error) is ValueError and not reasons.answer(error)[1]:  # a client could not read an answer
        found.append(NO_REPLY)
    fix = found[0] if found else BY_PARAMETER.get(getattr(error, "param", ""), "")
    return tr(fix, doctor=command("doctor"))


def advice(status: int | None, body: Any = None) -> str:
    """What to do about an answer from a model's server."""
    if status in (None, 200, 511) and reasons.is_web_page(body):
        return tr(
            "That is a web page, not a model's reply. If the network or a proxy needs a login, log in "
            "with a browser. Otherwise check the server's address."
        )
    return tr(BY_STATUS.get(min(status or 0, 500), ""), doctor=command("doctor"))


def network_advice(error: BaseException, setting: str = "SSL_CERT_FILE") -> str:
    """What to do about a failed connection, if the cause is not just a server that is down."""
    causes = reasons.causes(error)
    if any(isinstance(cause, ssl.SSLCertVerificationError) for cause in causes):
        return tr(
            "The server's certificate is not trusted. If your school or company has its own "
            "certificates, set {setting} to the path of its CA file.",
            setting=setting,
        )
    if any(type(cause) is ssl.SSLError for cause in causes):
        return tr("The secure connection failed. Check whether the address should start with http://.")
    if any(type(cause).__name__ == "ProxyError" for cause in causes):  # each HTTP library has its own
        return tr("The proxy did not make the connection. Check HTTPS_PROXY, and the login in it.")
    return ""


class ShortErrors(BaseCallbackHandler):
    """Keeps the library's own exception, but has a notebook show it as one message."""

    def __init__(self, *, on_own_server: bool = False) -> None:
        self.on_own_server = on_own_server  # which sends its errors already explained

    def on_llm_error(self, error: BaseException, **kwargs: Any) -> None:
        if isinstance(error, Exception):
            error.args = tuple(redact(arg) if isinstance(arg, str) else arg for arg in error.args)
            if said := vars(error).get("error"):  # Ollama's error prints this, and not its args
                vars(error)["error"] = redact(reasons.words(said))
            if self.on_own_server:
                vars(error)["explanation"] = reasons.words(reasons.answer(error)[1])
            vars(error)["_render_traceback_"] = lambda: [explain(error)]
