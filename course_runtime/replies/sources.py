"""Where replies come from. Each source is `reply(chat)`, which gives a stream of pieces."""

import threading
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Protocol

from . import meaning
from .meaning import Json
from .recordings import Recording


@dataclass(frozen=True)
class Chat:
    request: Json  # what it means: the form that a recording keeps and matches
    body: Json  # in OpenAI's protocol: as it left the client, if the client speaks that


@dataclass(frozen=True)
class Piece:
    """More of a reply. The last piece holds the whole of it, and an empty one means "still working"."""

    kind: Literal["recorded", "live"]
    text: str = ""
    thinking: str = ""
    whole: Json = field(default_factory=dict)  # in the form that a recording keeps


Pieces = Generator[Piece, None, None]


class Refusal(Exception):
    """A model's answer to this very request is an error, HTTP 400. A recording keeps it, untranslated."""


@dataclass
class Unrecorded(Exception):
    request: Json
    recorded: list[Json]  # the requests that the recording does have


class Source(Protocol):
    @property
    def about(self) -> Recording:
        """The model's name and capabilities."""

    def reply(self, chat: Chat) -> Pieces: ...


@dataclass
class Replay:
    """What a real model answered to the same request. Nothing is ever made up."""

    about: Recording

    def reply(self, chat: Chat) -> Pieces:
        if (reply := self.about.replies.get(meaning.key(chat.request))) is None:
            raise Unrecorded(chat.request, [exchange["request"] for exchange in self.about.exchanges])
        yield from replayed(reply)


def replayed(reply: Json) -> Pieces:
    """The text is cut where the model's own stream cut it."""
    if "error" in reply:
        raise Refusal(reply["error"])
    yield Piece("recorded", thinking=reply.get("thinking", ""))
    text = reply["content"]
    for length in map(int, reply.get("piece_lengths", "").split()):
        yield Piece("recorded", text[:length])
        text = text[length:]
    yield Piece("recorded", text)
    yield Piece("recorded", whole=reply)


@dataclass
class Fallback:
    """The first source's reply where it has one, and otherwise the second's."""

    first: Source
    second: Source

    @property
    def about(self) -> Recording:
        return self.first.about if self.first.about.model else self.second.about

    def reply(self, chat: Chat) -> Pieces:
        try:
            yield from self.first.reply(chat)
            return
        except Unrecorded:
            pass
        yield from self.second.reply(chat)


class Record:
    """Sends each new request to a source, keeps the reply in a draft, and gives it as replay will."""

    def __init__(self, draft: Recording, path: Path, source: Source) -> None:
        self.about, self.path, self.source = draft, path, source
        self.used: dict[str, Json] = {}  # the exchanges that this run has asked for
        self.failures: list[Exception] = []
        self._lock = threading.Lock()  # the same request, asked twice at once, must get one reply

    def reply(self, chat: Chat) -> Pieces:
        key = meaning.key(chat.request)
        with self._lock:
            if (reply := self.about.replies.get(key)) is None:
                reply = yield from self._ask(chat)
                exchanges = [*self.about.exchanges, {"request": chat.request, "reply": reply}]
                self.about = replace(self.about, exchanges=exchanges)
                self.about.save(self.path)
            self.used[key] = reply
        yield from replayed(reply)

    def _ask(self, chat: Chat) -> Generator[Piece, None, Json]:
        try:
            with closing(self.source.reply(chat)) as pieces:
                while not (whole := next(pieces).whole):
                    yield Piece("recorded")
                return whole
        except Refusal as refusal:
            return {"error": str(refusal), "status": 400}
        except Exception as failure:
            self.failures.append(failure)
            raise

    def finished(self) -> Recording:
        """The draft, less the replies that this run did not use."""
        kept = [each for each in self.about.exchanges if meaning.key(each["request"]) in self.used]
        return replace(self.about, exchanges=kept)
