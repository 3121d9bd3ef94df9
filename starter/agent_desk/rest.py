"""A client for your REST API. It sends the user's own token, and tells a refusal from a lost answer."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any

import httpx
from langchain_core.tools import ToolException

from .graph.writes import repeating
from .users import User

NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
# The answers to a repeated write that also settle the attempt before it. A gateway can give 401, 403 and
# 404 without asking the API, and 409 can mean that the first attempt is still running.
SETTLING = (400, 402, 422)
REASONS = {401: "The sign-in has expired.", 403: "This is not allowed.", 404: "This was not found."}


class Refusal(ToolException):
    """The API changed nothing. The model is told why."""

    def __init__(self, reason: str, status: int | None = None) -> None:
        super().__init__(reason)
        self.status = status


class NoAnswer(Exception):
    """The API gave no usable answer. A write may or may not have happened."""


def shared_client(base_url: str = "") -> httpx.AsyncClient:
    """A client for all users. It keeps no cookies, and no idle connections: those slow httpx down."""
    return httpx.AsyncClient(
        base_url=base_url,
        timeout=10,
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
        limits=httpx.Limits(max_connections=None, max_keepalive_connections=0),
    )


class Api:
    def __init__(self, http: httpx.AsyncClient, waits: Sequence[float] = (0, 0.5, 2)) -> None:
        self.http, self.waits = http, waits  # the seconds to wait before each attempt

    async def request(self, user: User, method: str, path: str, key: str = "", **options: Any) -> Any:
        """The answer's JSON. A failure is retried only where that is safe: a read, or a write with a key."""
        headers = {"Authorization": f"Bearer {user.token.get_secret_value()}"}
        if key:
            headers["Idempotency-Key"] = key
        is_write = method.upper() != "GET"
        in_doubt = repeating.get()  # may an earlier attempt have happened?
        for wait in self.waits if key or not is_write else [0]:
            await asyncio.sleep(wait)
            try:
                response = await self.http.request(method, path, headers=headers, **options)
            except httpx.TransportError as error:
                problem = type(error).__name__
                in_doubt |= is_write and not isinstance(error, NEVER_SENT)
                continue
            status, problem = response.status_code, f"HTTP {response.status_code}"
            if response.is_success:
                return response.json() if response.content else None
            if not response.is_client_error or status == 408:
                in_doubt |= is_write
            elif status != 429 and (not in_doubt or (key and status in SETTLING)):
                raise Refusal(reason_of(response), status)
        if is_write and not in_doubt:
            raise Refusal("The service is not available now, and nothing was changed.")
        raise NoAnswer(f"{method} {path} failed: {problem}")


def reason_of(response: httpx.Response) -> str:
    with suppress(ValueError, KeyError, TypeError):  # the answer need not be JSON, or have a detail
        if isinstance(detail := response.json()["detail"], str) and detail:
            return detail[:300]
    return REASONS.get(response.status_code, f"The request was refused (HTTP {response.status_code}).")
