"""One run of a check: in a thread of its own, with a deadline, and with no real model in reach."""

import io
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from contextvars import ContextVar
from types import CodeType, FrameType
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import ToolMessage
from langchain_core.tracers.context import register_configure_hook

from course_runtime import threads

from .. import slips
from ..errors import shorten
from ..language import msg, pad, tr

PRINTED = 1000  # characters of the learner's prints that are kept
ENDED_AT = msg("Ended at line {line}, in {function}: {code}")
TOO_SLOW = msg("Your code was still running after {seconds} seconds. Does every loop end?")
REAL_MODEL = msg(
    "Use the model that is passed in, or the agent or graph that holds it. Your code asked another model, "
    "perhaps through a variable or a function from an earlier cell. Nothing was sent to it."
)


class Wrong(Exception):
    """The answer ran, and did not do what the exercise asks."""


class Trial(io.TextIOBase):
    """What happened in the run. It also takes the place of standard output."""

    def __init__(self) -> None:
        self.inputs: list[str] = []  # the open `trying` blocks
        self.raised_in: dict[int, tuple[BaseException, str]] = {}
        self.printed = ""
        self.handled = ""  # the latest error that did not reach the check, and may be the real cause
        self.ended = ""
        self.error: BaseException | None = None
        self.failure = ""
        self.over = threading.Event()

    def write(self, text: str) -> int:
        self.printed = (self.printed + text)[: PRINTED + 1]
        return len(text)

    def fail(self, why: str, given: str, line: str) -> None:
        """End the run. Only the first failure counts."""
        if not self.over.is_set():
            lines = [why]
            if given and f"\n{tr('Input')}: " not in why:
                lines.append(row(tr("Input"), shorten(given, 600)))
            lines += filter(None, [self.handled, line])
            if self.printed.strip():
                lines += [tr("You printed:"), shorten(self.printed, PRINTED).rstrip()]
            self.failure = "\n".join(lines)
            self.over.set()

    def fail_at(self, why: str, frame: FrameType | None) -> None:
        self.fail(
            why, "".join(self.inputs[-1:]), slips.quote(slips.AT, frame, frame.f_lineno) if frame else ""
        )

    def fail_with(self, error: BaseException) -> None:
        _, given = self.raised_in.get(id(error), (error, ""))
        if isinstance(error, Wrong):
            self.fail(str(error), given, self.ended)
        else:
            self.handled = ""
            raised = tr("Trying your answer raised {error}", error=slips.headline(error))
            why = f"{slips.advice(error)}\n{raised}".lstrip()
            self.fail(why, given, slips.learners_line(error) or self.ended)

    def note_result(self, result: Any) -> None:
        if isinstance(result, ToolMessage) and result.status == "error":
            self.handled = tr("The last error result was: {text}", text=shorten(result.text, 400))

    def follow(self, code: CodeType) -> None:
        """In this thread, note how each call of this code ends, and each bug that its `except` may hide."""

        def inside(frame: FrameType, event: str, arg: Any) -> Any:
            if event == "return":
                self.ended = slips.quote(ENDED_AT, frame, frame.f_lineno)
                self.note_result(arg)
            elif event == "exception" and isinstance(arg[1], NameError | AttributeError | TypeError):
                self.handled = tr("Your code caught {error}", error=slips.headline(arg[1]))
            return inside

        sys.settrace(lambda frame, event, arg: inside if frame.f_code is code else None)


def row(label: str, text: str) -> str:
    return f"{pad(label + ':', 9)} {text}"


_trial: ContextVar[Trial | None] = ContextVar("course_trial", default=None)


@contextmanager
def trying(description: str) -> Iterator[None]:
    """Name the input that the block gives to the answer. If the block fails, the learner sees it.

    The prints that a failure shows are those since the latest outermost block began.
    """
    trial = _trial.get() or Trial()
    if not trial.inputs:
        trial.printed = trial.handled = trial.ended = ""
    trial.inputs.append(description)
    try:
        yield
    except BaseException as error:
        trial.raised_in.setdefault(id(error), (error, description))  # holding the error keeps its id unique
        raise
    finally:
        trial.inputs.pop()


class RealModel(BaseException):
    """Not an Exception, so that error handling and retries let it through."""


class Watch(BaseCallbackHandler):
    """LangChain calls this for every model and tool, in every thread. Outside a run it does nothing."""

    run_inline = True
    trial: Trial | None = None

    def on_chat_model_start(self, serialized: Any, messages: Any, **about: Any) -> None:
        if (trial := self.trial) and (about.get("invocation_params") or {}).get("_type") != "scripted":
            trial.fail_at(tr(REAL_MODEL), next(threads.learners_frames(sys._getframe()), None))
            raise RealModel

    def on_llm_start(self, serialized: Any, prompts: Any, **about: Any) -> None:
        self.on_chat_model_start(serialized, prompts, **about)

    def on_tool_end(self, output: Any, **about: Any) -> None:
        if trial := self.trial:
            trial.note_result(output)


_watch = Watch()
register_configure_hook(ContextVar("course_watch", default=_watch), inheritable=True)  # noqa: B039


def run(check: Callable[[], None], code: CodeType | None, seconds: float) -> Trial:
    """The result's `failure` is "" if the check passed. `code` is that of the answer, if it is a function."""
    trial = Trial()

    def work() -> None:
        _trial.set(trial)
        if code:
            trial.follow(code)
        try:
            check()
        except BaseException as error:
            trial.error = error
            trial.fail_with(error)
        trial.over.set()

    _watch.trial = trial
    try:
        with redirect_stdout(trial), threads.supervised(work) as older:  # type: ignore[type-var]
            if not threads.wait(trial.over, seconds, older):
                why = tr(TOO_SLOW, seconds=seconds)
                trial.fail_at(why, [None, *threads.running(older).values()][-1])
    finally:
        _watch.trial = None
    return trial
