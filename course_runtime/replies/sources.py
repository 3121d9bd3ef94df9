"""Where replies come from. Each source is `reply(request)`, which gives a stream of pieces."""

import threading
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Protocol

from course_utils.errors import unrecorded
from course_utils.language import msg, tr

from . import meaning, recordings
from .meaning import Json
from .recordings import Recording

GO_LIVE = msg(
    "To ask anything you like, run this in a cell, then run your cell again:\n    from "
    "course_utils import go_live; go_live()\nIt downloads the model once (about 2 GB), and needs "
    "no key. Lesson 00 shows other live models."
)


@dataclass(frozen=True)
class Piece:
    """More of a reply. The last piece holds the whole of it, and an empty one means "still working"."""

    kind: Literal["recorded", "live"]
    text: str = ""
    thinking: str = ""
    whole: Json | None = None  # in the form that a recording keeps

    def __bool__(self) -> bool:
        return bool(self.text or self.thinking or self.whole)


Pieces = Generator[Piece, None, None]


class Refusal(Exception):
    """No reply. Status 400 is a model's answer to this very request; any other is a failure on the way."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status


class Unrecorded(Refusal):
    """The recording has no such request."""


class Source(Protocol):
    @property
    def about(self) -> Recording:
        """The model's name and capabilities."""

    def reply(self, request: Json) -> Pieces: ...


@dataclass
class Replay:
    """What a real model answered to the same request. Nothing is ever made up."""

    about: Recording
    otherwise: str = ""  # what to say about an unknown request, in place of how it differs

    def reply(self, request: Json) -> Pieces:
        if (reply := self.about.replies.get(meaning.key(request))) is None:
            raise Unrecorded(f"{unrecorded()} {self.otherwise or self._why(request)}")
        yield from replayed(reply)

    def _why(self, request: Json) -> str:
        known = [exchange["request"] for exchange in self.about.exchanges]
        nearest = meaning.difference(request, known) if known else tr("Nothing is recorded for this lesson.")
        why = tr("The recorded model can answer only the requests that were recorded from a real model.")
        return f"{why}\n{nearest}\n{tr(GO_LIVE)}"


def replayed(reply: Json) -> Pieces:
    if "error" in reply:
        raise Refusal(reply["error"], reply["status"])
    yield Piece("recorded", thinking=reply.get("thinking", ""))
    yield from (Piece("recorded", text) for text in recordings.pieces(reply))
    yield Piece("recorded", whole=reply)


@dataclass
class Fallback:
    """The first source's reply where it has one, and otherwise the second's."""

    first: Source
    second: Source

    @property
    def about(self) -> Recording:
        return self.first.about if self.first.about.model else self.second.about

    def reply(self, request: Json) -> Pieces:
        try:
            yield from self.first.reply(request)
            return
        except Unrecorded:
            pass
        yield from self.second.reply(request)


class Record:
    """Sends each new request to a source, keeps the reply in a draft, and gives it as replay will."""

    def __init__(self, draft: Recording, path: Path, source: Source) -> None:
        self.about, self.path, self.source = draft, path, source
        self.used: dict[str, Json] = {}  # the exchanges that this run has asked for
        self.failures: list[str] = []
        self._lock = threading.Lock()  # the same request, asked twice at once, must get one reply

    def reply(self, request: Json) -> Pieces:
        key = meaning.key(request)
        with self._lock:
            if (reply := self.about.replies.get(key)) is None:
                reply = yield from self._ask(request)
                exchanges = [*self.about.exchanges, {"request": request, "reply": reply}]
                self.about = replace(self.about, exchanges=exchanges)
                self.about.save(self.path)
            self.used[key] = reply
        yield from replayed(reply)

    def _ask(self, request: Json) -> Generator[Piece, None, Json]:
        try:
            with closing(self.source.reply(request)) as pieces:
                while (whole := next(pieces).whole) is None:
                    yield Piece("recorded")
                return whole
        except Refusal as refusal:
            if refusal.status == 400:
                return {"error": str(refusal), "status": 400}
            self.failures.append(str(refusal))
            raise

    def finished(self) -> Recording:
        """The draft, less the replies that this run did not use."""
        kept = [each for each in self.about.exchanges if meaning.key(each["request"]) in self.used]
        return replace(self.about, exchanges=kept)
