"""One HTTP request for a tool: it ends in time, and every failure becomes a short, true sentence."""

import json
import math
import threading
import time
from concurrent.futures import Future
from typing import Any, TypeVar
from urllib.parse import unquote

import requests
from langchain_core.tools import ToolException
from pydantic import BaseModel
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from ..failures import network_advice, root_cause, server_reason
from ..language import for_model

TIMEOUT = 10.0  # seconds of silence that count as a stall
DEADLINE = 20.0  # seconds for all the tries together
TRIES = 3
MAX_BYTES = 1_000_000
MAX_REASON_BYTES = 100_000  # of an error page
WORTH_RETRYING = {429, 500, 502, 503, 504}
REASONS = {
    401: "refused the API key",
    402: "says that the account has no credit left",
    403: "refused access",
    429: "is getting too many requests",
    432: "says that the plan's limit is used up",
    433: "says that the plan's limit is used up",
}

Shape = TypeVar("Shape", bound=BaseModel)


def fetch(name: str, url: str, *, method: str = "GET", pause: float = 0.25, **options: Any) -> bytes:
    """The body of a good reply from the service called `name`. The options go to `requests`.

    A busy or failing service is tried again after `pause` seconds, then twice that, or later if it
    says so. A message keeps the service's own reason, with any key removed.
    """
    end = time.monotonic() + DEADLINE
    for attempt in range(TRIES):
        asked = 0.0
        try:
            response, body = _request_until(end, name, method, url, options)
        except (TimeoutError, requests.Timeout):
            raise ToolException(f"{name} did not answer in time.") from None
        except (requests.ConnectionError, requests.exceptions.ChunkedEncodingError) as error:
            problem = f"The connection to {name} failed or stalled: {root_cause(error)}."
            with for_model():  # a lesson's own tool may call this too
                fix = network_advice(error, "REQUESTS_CA_BUNDLE")
            if fix:  # such as an untrusted certificate
                raise ToolException(f"{problem} {fix}") from None
        except requests.RequestException as error:
            raise ToolException(f"The request to {name} failed ({type(error).__name__}).") from None
        else:
            status = response.status_code
            if status == 200:
                return body
            reason = REASONS.get(status, "has a server error" if status >= 500 else "rejected the request")
            problem = f"{name} {reason} (HTTP {status}).{_quote(body)}"
            if status not in WORTH_RETRYING:
                break
            if asked := _retry_after(response):
                problem += f" Try again in {math.ceil(asked)} s."
        wait = max(asked, pause * 2**attempt)
        if attempt == TRIES - 1 or time.monotonic() + wait >= end:
            break
        time.sleep(wait)
    raise ToolException(problem)


def fetch_json(name: str, url: str, shape: type[Shape], **options: Any) -> Shape:
    """Like `fetch`, for a reply that must be JSON of a known shape."""
    body = fetch(name, url, **options)
    try:
        return shape.model_validate(json.loads(body))
    except (ValueError, RecursionError):
        raise not_its_data(name, body) from None


def not_its_data(name: str, body: bytes) -> ToolException:
    return ToolException(f"{name} sent something other than its data, such as a web page.{_quote(body)}")


def _quote(body: bytes) -> str:
    said = server_reason(body.decode(errors="replace"), 200)
    return f' It said: "{said}".' if said else ""


def _retry_after(response: requests.Response) -> float:
    try:
        return Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
    except (InvalidHeader, ValueError):
        return 0


def _request_until(
    end: float, name: str, method: str, url: str, options: dict[str, Any]
) -> tuple[requests.Response, bytes]:
    """The timeout of `requests` starts again with every byte, so only a thread can keep a deadline."""
    outcome: Future[tuple[requests.Response, bytes]] = Future()

    def work() -> None:
        try:
            with requests.request(method, url, timeout=TIMEOUT, stream=True, **options) as response:
                if fault := response.headers.get("Sample-Error"):  # a bad line in one of our sample files
                    raise ToolException(unquote(fault)[:1000])
                body = bytearray()
                for piece in response.iter_content(4096):
                    body += piece
                    if response.status_code != 200 and len(body) > MAX_REASON_BYTES:
                        break
                    if len(body) > MAX_BYTES:
                        raise ToolException(f"{name} sent more than {MAX_BYTES:,} bytes.")
                    if time.monotonic() > end:
                        raise TimeoutError
            outcome.set_result((response, bytes(body)))
        except Exception as error:  # raised again in the caller's thread
            outcome.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return outcome.result(timeout=end - time.monotonic())
