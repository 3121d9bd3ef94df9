"""The one place that turns the settings into a source of replies, a source of vectors and a clock."""

import os
import threading
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

from course_runtime.replies import recordings, vectors
from course_runtime.replies.recordings import Recording
from course_runtime.replies.sources import Fallback, Replay, Source
from course_runtime.server import ABOUT, VECTORS, Loopback, Served, ask_server
from course_runtime.wire import now

from . import settings, unrecorded
from .errors import CourseError, explained
from .paths import data_path
from .sample_rows import sample_routes

SET = "smollm3"  # the set of recordings that the lessons ship with
SELECTED = "COURSE_SELECTED_RECORDING"  # not a setting: it is how a lesson's programs learn its set


@dataclass
class Session(Served):
    recording: Recording | None = None  # what is replayed, if anything is
    live: tuple[str, str] | None = None  # the live model's provider and name, if there is one
    recorder: str = ""  # under `course record`, that command's server, which answers in place of ours

    @property
    def direct(self) -> tuple[str, str] | None:
        """The model whose own server clients talk to. All others are behind the course's server."""
        return self.live if self.live and self.live[0] != "local" and not self.recording else None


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


@explained()
def current() -> Session:
    """What the settings choose now. Models that already exist follow it, since their server does."""
    provider, name = settings.model()
    if provider == "recorded" and name:
        saved = _recorder(name)
        chosen = Session(Replay(saved), saved.time, partial(_ask_recorder, name), saved, recorder=name)
    else:
        # The embedding model never changes, so recorded vectors serve with any chat model.
        saved = recording()
        embed = partial(
            vectors.replay, saved, unrecorded.refuse_texts if settings.recorded() else live_vectors
        )
        if provider == "recorded":
            chosen = Session(Replay(saved), saved.time, embed, saved)
        elif settings.replays():
            if (provider, name) == ("local", ""):
                from . import embedded

                name = embedded.as_recorded(saved)
            source = Fallback(Replay(saved), live_source(provider, name))
            chosen = Session(source, saved.time, embed, saved, (provider, name))
        else:
            chosen = Session(live_source(provider, name), now, embed, None, (provider, name))
    with _lock:
        if _server:
            _server.served = chosen
    return chosen


def with_a_model() -> Session:
    """The session, unless nothing at all could answer."""
    chosen = current()
    if not (_lesson or chosen.live or chosen.recorder):
        raise CourseError(
            "The setup cell has not run since this kernel started, so no lesson is selected. Run the "
            "notebook from the top, including the cell that calls setup(...).\nIf this is your own "
            "notebook or script, choose its model with COURSE_MODEL in .env."
        )
    return chosen


def server() -> Loopback:
    """This process's server, which starts on first use and ends with the process."""
    from .failures import explain

    global _server
    with _lock:
        chosen = current()
        _server = _server or Loopback(chosen, sample_routes(), explain)
        return _server


def live_source(provider: str, name: str) -> Source:
    from .providers import live  # slow, and a recorded lesson does not need it

    return live.source(provider, name)


def live_vectors(texts: list[str]) -> list[str]:
    from . import embedded

    return embedded.embed(texts)


def interrupt() -> None:
    """End the replies that are on their way."""
    if _server:
        _server.interrupts += 1


def recording() -> Recording:
    """The selected lesson's recording. It is empty if there is none."""
    path = data_path(_lesson) if _lesson else None
    return _read(path, path.stat().st_mtime_ns) if path and path.exists() else Recording()


@lru_cache(maxsize=1)
def _read(path: Path, version: int) -> Recording:
    return recordings.read(path)


@lru_cache(maxsize=1)
def _recorder(url: str) -> Recording:
    return Recording(**ask_server(url + ABOUT))


def _ask_recorder(url: str, texts: list[str]) -> list[str]:
    return ask_server(url + VECTORS, {"texts": texts})
