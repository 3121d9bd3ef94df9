"""The one place that turns the settings into a source of replies, a source of vectors and a clock."""

import json
import os
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache, partial
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

from course_runtime.replies import recordings, vectors
from course_runtime.replies.recordings import Recording
from course_runtime.replies.sources import Fallback, Replay, Source
from course_runtime.server import ABOUT, VECTORS, Loopback
from course_runtime.wire import now

from . import settings
from .errors import CourseError
from .language import msg, tr
from .paths import data_path
from .sample_rows import sample_routes

SET = "smollm3"  # the set of recordings that the lessons ship with
SELECTED = "COURSE_SELECTED_RECORDING"  # not a setting: it is how a lesson's programs learn its set
NO_SETUP = msg(
    "The setup cell has not run since this kernel started, so no lesson is selected. Run the "
    "notebook from the top, including the cell that calls setup(...).\nIf this is your own "
    "notebook or script, choose its model with COURSE_MODEL in .env."
)


@dataclass(frozen=True)
class Session:
    source: Source  # what the course's server answers with
    clock: Callable[[], datetime]
    recording: Recording | None  # what is replayed, if anything is
    live: tuple[str, str] | None  # the live model's provider and name, if there is one
    elsewhere: str = ""  # the server to use in place of this process's own

    @property
    def direct(self) -> tuple[str, str] | None:
        """The model whose own server clients talk to. All others are behind the course's server."""
        return self.live if self.live and self.live[0] != "local" and not self.recording else None

    def options(self, timeout: float) -> dict[str, Any]:
        """The arguments of a `ChatOllama` on the course's server."""
        limit = None if self.elsewhere else timeout  # the recorder is silent until a reply is complete
        return {
            "model": self.source.about.model_name,
            "base_url": self.elsewhere or address(),
            "temperature": 0,
            "client_kwargs": {"timeout": limit, "trust_env": False},  # httpx trips over some proxies
        }


_lock = threading.RLock()
_lesson: str | None = None  # its recording's place under data/
_server: Loopback | None = None


def select(lesson: str | None, set_name: str = "") -> None:
    global _lesson
    _lesson = lesson and recordings.file_name(lesson, set_name)
    os.environ[SELECTED] = _lesson or ""
    if _server:
        current()


def inherited_set(default: str) -> str:
    """For a program that a lesson starts: that lesson's set of recordings. With no lesson, `default`."""
    selected = os.environ.get(SELECTED)
    return "/".join(selected.split("/")[1:-1]) if selected else default


def current() -> Session:
    """What the settings choose now. Models that already exist follow it, since their server does."""
    provider, name = settings.model()
    source: Source
    if provider == "recorded":
        replay = Replay(_from_recorder(name) if name else recording(), "" if _lesson else tr(NO_SETUP))
        chosen = Session(replay, replay.about.time, replay.about, None, elsewhere=name)
    elif settings.replays():
        replay = Replay(recording(), "It goes to the live model.")  # so the nearest is not searched for
        source = Fallback(replay, live_source(provider, name))
        chosen = Session(source, replay.about.time, replay.about, (provider, name))
    else:
        chosen = Session(live_source(provider, name), now, None, (provider, name))
    with _lock:
        if _server:
            _server.source, _server.clock = chosen.source, chosen.clock
    return chosen


def address() -> str:
    """This process's server, which starts on first use and ends with the process."""
    global _server
    with _lock:
        chosen = current()
        _server = _server or Loopback(chosen.source, chosen.clock, sample_routes())
        return _server.url


def interrupt() -> None:
    """End the replies that are on their way."""
    if _server:
        _server.interrupts += 1


def live_source(provider: str, name: str) -> Source:
    from course_runtime.replies.live import Live

    if provider == "local":
        from .embedded import about as describe
        from .providers import embedded

        return Live(describe(name), partial(embedded.ask, name))
    from .providers import relay

    about = Recording(
        model=f"{provider}:{name.removesuffix(':latest')}", capabilities=["completion", "tools"]
    )
    return Live(about, partial(relay.ask, provider, name), marks_end=provider in ("ollama", "openai"))


def embed(texts: list[str]) -> list[str]:
    """Packed vectors. The embedding model never changes, so recorded ones serve with any chat model."""
    chosen = current()
    if chosen.elsewhere:
        return _vectors_from_recorder(chosen.elsewhere, texts)
    if not (_lesson or chosen.live):
        raise CourseError(NO_SETUP)
    otherwise = live_vectors if chosen.live else vectors.refuse
    return vectors.replay(recording() if _lesson else Recording(), otherwise, texts)


def live_vectors(texts: list[str]) -> list[str]:
    from . import embedded

    return embedded.embed(texts)


def recording() -> Recording:
    """The selected lesson's recording. Outside any lesson, all of the first set together."""
    paths = [data_path(_lesson)] if _lesson else data_path("recordings").glob("*.json")
    return _merged(tuple((path, path.stat().st_mtime_ns) for path in sorted(paths) if path.exists()))


@lru_cache(maxsize=1)
def _merged(files: tuple[tuple[Path, int], ...]) -> Recording:
    each = [recordings.read(path) for path, _ in files] or [Recording()]
    return replace(each[0], exchanges=[exchange for one in each for exchange in one.exchanges])


@lru_cache(maxsize=1)
def _from_recorder(url: str) -> Recording:
    """Under `course record`, replies come from that command's server."""
    try:
        with build_opener(ProxyHandler({})).open(url + ABOUT, timeout=60) as answer:
            return Recording(**json.load(answer))
    except (OSError, ValueError, TypeError) as error:
        raise CourseError(
            "No `course record` answers at {url} ({error}). Check COURSE_MODEL.", url=url, error=error
        ) from None


def _vectors_from_recorder(url: str, texts: list[str]) -> list[str]:
    body = json.dumps({"texts": texts}).encode()
    try:
        with build_opener(ProxyHandler({})).open(url + VECTORS, body) as answer:
            return json.load(answer)
    except HTTPError as error:
        raise CourseError(json.load(error)["error"]) from None
