"""An HTTP request with a deadline and a size limit. urllib3 does the retrying."""

import threading
import time
from concurrent.futures import Future
from typing import Any, Self, cast

import requests
from requests.adapters import HTTPAdapter
from urllib3.exceptions import InvalidHeader, MaxRetryError, ProtocolError
from urllib3.util import Retry

TIMEOUT = 10.0  # seconds of silence that count as a stall
Reply = tuple[requests.Response, bytes]


class Backoff(Retry):
    """urllib3's `Retry`, but it also waits before the second try, and never waits past the deadline."""

    end = 0.0
    wait = 0.0

    def increment(self, method: Any = None, url: Any = None, *others: Any, **named: Any) -> Self:
        retry = super().increment(method, url, *others, **named)
        retry.end = self.end
        retry.wait = max(self.backoff_factor * 2 ** len(self.history), retry_after(named.get("response")))
        if time.monotonic() + retry.wait >= self.end:
            raise MaxRetryError(named["_pool"], url, named.get("error"))
        return retry

    def sleep(self, response: object = None) -> None:
        time.sleep(self.wait)


def retry_after(response: Any) -> float:
    """The seconds that a response asks the client to wait."""
    try:
        return 0 if response is None else Retry().get_retry_after(response) or 0
    except InvalidHeader:
        return 0


def request(method: str, url: str, retry: Backoff, seconds: float, max_bytes: int, **options: Any) -> Reply:
    """The last response and its body, which is read until it passes `max_bytes`.

    The timeout of `requests` starts again with every byte, so only a thread can keep a deadline.
    """
    retry.end = time.monotonic() + seconds
    outcome: Future[Reply] = Future()

    def work() -> None:
        try:
            outcome.set_result(_download(method, url, retry, max_bytes, options))
        except Exception as error:  # raised again in the caller's thread
            outcome.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return outcome.result(timeout=seconds)


def _download(method: str, url: str, retry: Backoff, max_bytes: int, options: dict[str, Any]) -> Reply:
    with requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=retry))
        with session.request(method, url, timeout=TIMEOUT, stream=True, **options) as response:
            try:
                return response, _body(response, max_bytes, retry.end)
            except (requests.ConnectionError, requests.exceptions.ChunkedEncodingError) as error:
                used = cast(Backoff, response.raw.retries)  # urllib3 retries only until the headers arrive
                try:
                    retry = used.increment(method, url, error=ProtocolError(), _pool=None)
                except MaxRetryError:
                    raise requests.ConnectionError(error) from error
    retry.sleep()
    return _download(method, url, retry, max_bytes, options)


def _body(response: requests.Response, max_bytes: int, end: float) -> bytes:
    body = bytearray()
    for piece in response.iter_content(4096):
        body += piece
        if len(body) > max_bytes:
            break
        if time.monotonic() > end:
            raise TimeoutError
    return bytes(body)
