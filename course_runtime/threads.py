"""Finds the learner's code in running threads, and ends it.

Python cannot kill a thread, and a signal reaches only the main one. It can raise an exception in a
thread, though. A bare `except:` would catch that, so the exception also sets a trace function, which
raises it again at the learner's next line.
"""

import asyncio
import ctypes
import inspect
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import copy_context
from types import FrameType
from typing import Any

GRACE = 2  # seconds to wait for threads to end. One that is asleep ends later, when it wakes.
PACKAGES = {*sys.stdlib_module_names, "course_utils", "course_runtime"}


def is_learners(frame: FrameType) -> bool:
    package = str(frame.f_globals.get("__name__")).partition(".")[0]
    file = frame.f_code.co_filename
    return package not in PACKAGES and "-packages" not in file and file != "<string>"


def learners_frames(frame: FrameType | None) -> Iterator[FrameType]:
    """The learner's part of a stack, innermost first."""
    while frame:
        if is_learners(frame):
            yield frame
        frame = frame.f_back


def running(older: set[threading.Thread]) -> dict[threading.Thread, FrameType]:
    """Each thread that is in the learner's code, except the `older` ones, and where it is. Newest last."""
    stacks = sys._current_frames()
    return {
        thread: frame
        for thread in threading.enumerate()
        if thread not in older and (frame := next(learners_frames(stacks.get(thread.ident or 0)), None))
    }


def wait(event: threading.Event, seconds: float, older: set[threading.Thread]) -> bool:
    """Whether the event was set in time. The clock stops while a newer thread imports a library."""
    before = time.monotonic()
    while seconds > 0 and not event.wait(0.1):  # in short waits, because Interrupt cannot end one on Windows
        stacks, now = sys._current_frames(), time.monotonic()
        if not any(_is_importing(stacks.get(t.ident or 0)) for t in {*threading.enumerate()} - older):
            seconds -= now - before
        before = now
    return event.is_set()


def _is_importing(frame: FrameType | None) -> bool:
    while frame and not is_learners(frame):
        if frame.f_code.co_name == "<module>" and frame.f_code.co_filename != "<string>":
            return True
        frame = frame.f_back
    return False


class Stopped(SystemExit, asyncio.CancelledError):
    """Python makes this in the thread that is to stop, and drops it there when an `except:` block ends.

    With these two bases, threads and asyncio tasks end without printing a traceback.
    """

    def __init__(self) -> None:
        self.thread = threading.current_thread()
        self.trace()

    def __del__(self) -> None:  # a trace function that raises is switched off, so switch it on again
        if self.thread.ident == threading.get_ident() and self.thread.is_alive():
            self.trace()

    def trace(self) -> None:
        sys.settrace(_trace_coroutines)
        for frame in learners_frames(sys._getframe()):
            frame.f_trace = _stop_at_next_line


def _trace_coroutines(frame: FrameType, event: str, arg: Any) -> Any:
    """A waiting coroutine is on no stack, so it gets its trace function when it resumes."""
    return _stop_at_next_line if frame.f_code.co_flags & inspect.CO_COROUTINE and is_learners(frame) else None


def _stop_at_next_line(frame: FrameType, event: str, arg: Any) -> Any:
    if event == "line":
        raise Stopped
    return _stop_at_next_line


@contextmanager
def supervised(work: Callable[[], None]) -> Iterator[set[threading.Thread]]:
    """Run `work` in a thread, and give the older threads. After the block, end all that it left running."""
    older = set(threading.enumerate())
    worker = threading.Thread(target=copy_context().run, args=[work], daemon=True)
    try:
        worker.start()
        yield older
        worker.join(0.25)
    finally:
        until = time.monotonic() + GRACE
        while time.monotonic() < until and (worker.is_alive() or running(older)):
            for thread in filter(threading.Thread.is_alive, {worker, *running(older)}):
                ident = ctypes.c_ulong(thread.ident or 0)
                ctypes.pythonapi.PyThreadState_SetAsyncExc(ident, ctypes.py_object(Stopped))
            time.sleep(0.25)
