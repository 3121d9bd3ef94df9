"""What the server's routes take and give."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from .replies.recordings import Recording


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


@dataclass
class Request:
    query: dict[str, str]
    body: dict[str, Any]
    key: str
    clock: Callable[[], datetime] = now
    recording: Recording = field(default_factory=Recording)  # the one that is replayed


@dataclass
class Response:
    body: bytes | Iterator[bytes]  # a stream is sent as it comes
    kind: str
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


def as_json(value: Any, status: int = 200) -> Response:
    return Response(json.dumps(value).encode(), "application/json", status)
