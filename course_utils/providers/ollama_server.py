"""Asking Ollama about itself: where it is, which models it has, and what they can do."""

from urllib.parse import urlsplit

import httpx
import ollama

from .. import failures, settings
from ..errors import CourseError
from ..language import tr
from ..paths import command

SHOW_TIMEOUT = 10  # seconds for Ollama to describe a model, which it does without loading it


def address() -> str:
    """OLLAMA_HOST as a full address. As in Ollama, the port is 11434 only if no scheme is written."""
    value = settings.get("OLLAMA_HOST")
    try:
        parts = urlsplit(value if "://" in value else f"//{value}")
        port = parts.port or {"http": 80, "https": 443}.get(parts.scheme, 11434)
    except ValueError as error:
        raise CourseError(
            "OLLAMA_HOST is not an address such as 127.0.0.1:11434 ({error}).", error=error
        ) from None
    host = parts.hostname or "127.0.0.1"
    host = f"[{host}]" if ":" in host else host
    return f"{parts.scheme or 'http'}://{host}:{port}{parts.path.rstrip('/')}"


def down(reason: str = "") -> CourseError:
    where = f"{address()} ({reason})" if reason else address()
    return CourseError(
        "No Ollama answers at {url}. Start the Ollama app or run `ollama serve`; if it runs "
        "elsewhere, set OLLAMA_HOST. To work without it, set COURSE_MODEL=recorded.",
        url=where,
    )


def show(name: str) -> ollama.ShowResponse | None:
    """What Ollama knows of a model, or None if it has no such model."""
    answers: list[httpx.Response] = []  # the client's errors do not keep an answer that it cannot parse
    try:
        with ollama.Client(
            address(), timeout=SHOW_TIMEOUT, event_hooks={"response": [answers.append]}
        ) as client:
            return client.show(name)
    except (OSError, httpx.HTTPError, httpx.InvalidURL) as error:
        if not (advice := failures.network_advice(error)):
            raise down(failures.root_cause(error)) from None
        reason = f"{failures.root_cause(error)}. {advice}"
    except (ollama.ResponseError, ValueError, TypeError, AttributeError, ImportError) as error:
        reason = str(error)  # such as the package that a SOCKS proxy needs
    if not answers:
        raise CourseError("Cannot connect to Ollama at {url}: {reason}", url=address(), reason=reason)
    status, text = answers[-1].status_code, answers[-1].text
    if status == 404 and "json" in answers[-1].headers.get("Content-Type", ""):  # any server can say 404
        return None
    raise CourseError(
        "A request about the model {name} failed. The server at {url} answered HTTP {status}: "
        "{reason} Check that OLLAMA_HOST is Ollama's address.",
        name=name,
        url=address(),
        status=status,
        reason=f"{failures.server_reason(text) or tr('no text')}. {failures.advice(status, text)}".rstrip(),
    )


def capabilities(name: str) -> list[str]:
    """What a model can do. An old Ollama does not say, and then the list is empty."""
    if (model := show(name)) is None:
        raise CourseError(
            "Ollama cannot find the model {name}. Check the spelling in COURSE_MODEL, then run `{command}`.",
            name=name,
            command=command("pull"),
        )
    return model.capabilities or []
