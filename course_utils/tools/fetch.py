"""One HTTP request for a tool: it ends in time, and every failure becomes a short, true sentence."""

import json
import math
from typing import Any, TypeVar
from urllib.parse import unquote

import requests
from langchain_core.tools import ToolException
from pydantic import BaseModel

from course_runtime.http_client import Backoff, request, retry_after

from ..failures import network_advice, root_cause, server_reason
from ..language import for_model

DEADLINE = 20.0  # seconds for all the tries together
RETRIES = 2
MAX_BYTES = 1_000_000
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
    retry = Backoff(
        total=RETRIES,
        backoff_factor=pause,
        status_forcelist=WORTH_RETRYING,
        allowed_methods=None,  # POST too: a search changes nothing
        other=0,  # an untrusted certificate is not a transient error
        raise_on_status=False,
    )
    try:
        response, body = request(method, url, retry, DEADLINE, MAX_BYTES, **options)
    except (TimeoutError, requests.Timeout):
        raise ToolException(f"{name} did not answer in time.") from None
    except requests.ConnectionError as error:
        reason = getattr(error.args[0], "reason", None) or error  # the error's own text holds the URL
        with for_model():  # a lesson's own tool may call this too
            cause = f"{root_cause(reason)}. {network_advice(error, 'REQUESTS_CA_BUNDLE')}"
        raise ToolException(f"The connection to {name} failed or stalled: {cause.strip()}") from None
    except requests.RequestException as error:
        raise ToolException(f"The request to {name} failed ({type(error).__name__}).") from None
    if response.status_code != 200:
        raise ToolException(_refusal(name, response, body))
    if len(body) > MAX_BYTES:
        raise ToolException(f"{name} sent more than {MAX_BYTES:,} bytes.")
    return body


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
    said = server_reason(body[:100_000].decode(errors="replace"), 200)
    return f' It said: "{said}".' if said else ""


def _refusal(name: str, response: requests.Response, body: bytes) -> str:
    if fault := response.headers.get("Sample-Error"):  # a bad line in one of our sample files
        return unquote(fault)[:1000]
    status = response.status_code
    reason = REASONS.get(status, "has a server error" if status >= 500 else "rejected the request")
    advice = f" Try again in {math.ceil(wait)} s." if (wait := retry_after(response)) else ""
    return f"{name} {reason} (HTTP {status}).{_quote(body)}{advice}"
